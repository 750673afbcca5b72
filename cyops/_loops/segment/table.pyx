"""Holds the table of the segment family's loops."""
