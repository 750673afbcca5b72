"""Segment reductions and softmax."""
