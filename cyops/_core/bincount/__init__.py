"""bincount. Pickles of release 0.1.0 name it by this package."""

from cyops._core.bincount.ext import bincount

__all__ = ["bincount"]
