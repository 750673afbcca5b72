"""Reads the columns of pandas, polars and Arrow, and lists, without losing a value."""
