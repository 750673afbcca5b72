"""bucketize and histogram."""
