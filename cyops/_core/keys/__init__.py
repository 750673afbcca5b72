"""factorize and value_counts."""
