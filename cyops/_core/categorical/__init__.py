"""categorical. Pickles of release 0.1.0 name it by this package."""

from cyops._core.categorical.ext import categorical

__all__ = ["categorical"]
