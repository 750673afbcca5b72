"""NumPy's ``ufunc.at``, ``bincount``, histograms and ``unique``, unchanged but faster.

Replacing ``np.`` with ``compat.`` keeps NumPy's bits, dtypes and exception types. Calls that the
kernels cannot reproduce are handed to NumPy.

>>> a = np.zeros(4)
>>> add.at(a, [-2, 2, -4], [1.0, 2.0, 5.0])
>>> a
array([5., 0., 3., 0.])
"""

from __future__ import annotations

import functools as _functools
import typing as _typing

import numpy as _np

from cyops._core.compat import ext as _kernels
from cyops._core.compat import histograms as _histograms
from cyops._core.compat import uniques as _uniques

if _typing.TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from numpy.typing import ArrayLike

    from cyops._types import Array

__all__ = [
    "add",
    "bincount",
    "divide",
    "histogram",
    "histogram2d",
    "histogramdd",
    "maximum",
    "minimum",
    "multiply",
    "subtract",
    "unique",
]


_Parameters = _typing.ParamSpec("_Parameters")
_Result = _typing.TypeVar("_Result")


class _Ufunc:
    """A NumPy ufunc whose `at` runs on the kernels. All else goes to NumPy's."""

    def __init__(self, ufunc: _np.ufunc) -> None:
        self._ufunc = ufunc
        self.__doc__ = ufunc.__doc__

    def at(self, a: Array, indices: Any, /, *b: Any) -> None:
        """``ufunc.at(a, indices, b)``."""
        return _kernels.at(self._ufunc, a, indices, b)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._ufunc(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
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


def _or_numpy(ours: Callable[_Parameters, _Result | None]) -> Callable[_Parameters, _Result]:
    """Where `ours` gives None, NumPy's function of that name gets the call just as it was made."""
    numpys: Callable[_Parameters, _Result] = getattr(_np, ours.__name__)

    @_functools.wraps(ours)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        found = ours(*args, **kwargs)
        return numpys(*args, **kwargs) if found is None else found

    return call


@_or_numpy
def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array] | None:
    """``np.histogram``, with the same arguments."""
    return _histograms.histogram(a, bins, range, density, weights)


@_or_numpy
def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array] | None:
    """``np.histogram2d``, with the same arguments."""
    return _histograms.histogram2d(x, y, bins, range, density, weights)


@_or_numpy
def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]] | None:
    """``np.histogramdd``, with the same arguments."""
    return _histograms.histogramdd(sample, bins, range, density, weights)


@_or_numpy
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """``np.unique``, with the same arguments."""
    return _uniques.unique(ar, return_index, return_inverse, return_counts, axis, equal_nan, sorted)
