"""NumPy's ``ufunc.at`` and ``bincount``, unchanged but faster.

Replacing ``np.`` with ``compat.`` keeps NumPy's bits, dtypes and exception types. Calls that the
kernels cannot reproduce are handed to NumPy.

>>> a = np.zeros(4)
>>> add.at(a, [-2, 2, -4], [1.0, 2.0, 5.0])
>>> a
array([5., 0., 3., 0.])
"""

from __future__ import annotations

import typing as _typing

import numpy as _np

from cyops._core.compat import api as _kernels

if _typing.TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from cyops._types import Array

__all__ = ["add", "bincount", "divide", "maximum", "minimum", "multiply", "subtract"]


class _Ufunc:
    """A NumPy ufunc whose `at` runs on the kernels. All else goes to NumPy's."""

    def __init__(self, ufunc: _np.ufunc) -> None:
        self._ufunc = ufunc
        self.__doc__ = ufunc.__doc__

    def at(self, a: Array, indices: _typing.Any, /, *b: _typing.Any) -> None:
        """``ufunc.at(a, indices, b)``."""
        return _kernels.at(self._ufunc, a, indices, b)

    def __call__(self, *args: _typing.Any, **kwargs: _typing.Any) -> _typing.Any:
        return self._ufunc(*args, **kwargs)

    def __getattr__(self, name: str) -> _typing.Any:
        return getattr(self._ufunc, name)

    def __reduce__(self) -> str:
        return self._ufunc.__name__

    def __repr__(self) -> str:
        return f"<cyops.compat.{self._ufunc.__name__}>"


add = _Ufunc(_np.add)
subtract = _Ufunc(_np.subtract)
multiply = _Ufunc(_np.multiply)
divide = _Ufunc(_np.divide)
minimum = _Ufunc(_np.minimum)
maximum = _Ufunc(_np.maximum)


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """``np.bincount(x, weights, minlength)``."""
    return _kernels.bincount(x, weights, minlength)
