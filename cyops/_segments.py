"""Pickles of release 0.1.0 name these functions by this module."""

from cyops._core.segment.ext import segment_reduce, segment_softmax

__all__ = ["segment_reduce", "segment_softmax"]
