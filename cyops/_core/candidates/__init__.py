"""The candidate samplers."""
