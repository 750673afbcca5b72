"""Reductions of input that comes in chunks."""
