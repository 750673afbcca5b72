"""one_hot. Pickles of release 0.1.0 name it by this package."""

from cyops._core.one_hot.ext import one_hot

__all__ = ["one_hot"]
