"""gather_dot."""
