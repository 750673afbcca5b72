"""segment_sample."""
