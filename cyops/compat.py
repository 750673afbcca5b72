"""NumPy's ``ufunc.at``, counts, histograms and searches, unchanged but faster.

Replacing ``np.`` with ``compat.`` keeps NumPy's bits, dtypes and exception types. Calls that the
kernels cannot reproduce, or would not speed up, are handed to NumPy. `patch` needs no edit at all.

`add`, `subtract`, `multiply`, `divide`, `minimum` and `maximum` each have NumPy's ``at``.

>>> from cyops import compat
>>> a = np.zeros(4)
>>> compat.add.at(a, [-2, 2, -4], [1.0, 2.0, 5.0])
>>> a
array([5., 0., 3., 0.])
"""

from __future__ import annotations

import inspect as _inspect
import typing as _typing

import numpy as _np

from cyops._core.compat import ext as _kernels
from cyops._core.compat.routes import ROUTES as _ROUTES
from cyops._core.compat.uniques import HAS_SORTED as _HAS_SORTED
from cyops._patching import Patch
from cyops._recording import Log as _Log

if _typing.TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from numpy.typing import ArrayLike

    from cyops._types import Array

__all__ = [
    "Patch",
    "add",
    "bincount",
    "digitize",
    "divide",
    "histogram",
    "histogram2d",
    "histogramdd",
    "isin",
    "maximum",
    "minimum",
    "multiply",
    "patch",
    "searchsorted",
    "subtract",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


_Function = _typing.TypeVar("_Function", bound="Callable[..., Any]")


class _Ufunc:
    """A NumPy ufunc whose `at` runs on the kernels. All else goes to NumPy's."""

    def __init__(self, ufunc: _np.ufunc) -> None:
        self._ufunc = ufunc
        self.__doc__ = ufunc.__doc__

    def at(self, a: Array, indices: Any, /, *b: Any) -> None:
        """``ufunc.at(a, indices, b)``."""
        if _kernels.at(self._ufunc, a, indices, *b) is None:
            return None
        if isinstance(a, _np.ndarray) and not a.flags.writeable:
            raise ValueError("a is read-only, but must be writable")
        return self._ufunc.at(a, indices, *b)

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
    """``np.bincount``, with the same arguments.

    Examples
    --------
    >>> compat.bincount([0, 2, 2], [1, 4, 8])
    array([ 1.,  0., 12.])
    """
    found = _kernels.bincount(x, weights, minlength)
    return _np.bincount(x, weights, minlength) if isinstance(found, str) else found


def _drop_in(numpys: _Function, example: str, answer: str) -> _Function:
    """Where its route gives a reason for a result, NumPy gets the call just as it was made."""
    name = numpys.__name__
    route = _ROUTES[name]

    def call(*args: Any, **kwargs: Any) -> Any:
        found = route.attempt(args, kwargs)
        if type(found) is not str:
            return found
        if not _HAS_SORTED:
            kwargs.pop("sorted", None)
        return numpys(*args, **kwargs)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = (
        f"``np.{name}``, with the same arguments.\n\n"
        f"Examples\n--------\n>>> compat.{name}{example}\n{answer}\n"
    )
    signature = _inspect.signature(route.ours)
    vars(call)["__signature__"] = signature.replace(return_annotation=signature.empty)
    return _typing.cast(_Function, call)


digitize = _drop_in(_np.digitize, "([0.5, 1, 9], [0, 1, 2])", "array([1, 2, 3])")
histogram = _drop_in(_np.histogram, "([0, 1, 4], 2)", "(array([2, 1]), array([0., 2., 4.]))")
histogram2d = _drop_in(_np.histogram2d, "([0, 1, 4], [5, 5, 6], (1, 2))[0]", "array([[2., 1.]])")
histogramdd = _drop_in(_np.histogramdd, "(np.eye(2), (1, 2))[0]", "array([[1., 1.]])")
isin = _drop_in(_np.isin, "([7, 3], [3, 10**9])", "array([False,  True])")
searchsorted = _drop_in(_np.searchsorted, "([0, 10, 20], [5, 20])", "array([1, 2])")
unique = _drop_in(_np.unique, "([[7, 3], [7, 3]], axis=0)", "array([[7, 3]])")
unique_all = _drop_in(_np.unique_all, "([7, 3, 7]).indices", "array([1, 0])")
unique_counts = _drop_in(_np.unique_counts, "([7, 3, 7]).counts", "array([1, 2])")
unique_inverse = _drop_in(_np.unique_inverse, "([7, 3, 7]).inverse_indices", "array([1, 0, 1])")
unique_values = _drop_in(_np.unique_values, "([7, 7])", "array([7])")
Patch.__module__ = __name__


def patch(*, record: bool = False) -> Patch:
    """Run the calls that this module covers on the kernels, wherever in the process they are made.

    It is in force at once, also in libraries that were imported before it. Patches nest.

    Parameters
    ----------
    record : bool
        Time each call, for the patch's `report`. That costs a call a few microseconds.

    Examples
    --------
    >>> with compat.patch(record=True) as patched:
    ...     rows = np.unique(np.arange(30_000).reshape(-1, 3) % 6, axis=0)
    >>> patched.report().endswith("kernels")
    True
    """
    return Patch(_Log() if record else None)
