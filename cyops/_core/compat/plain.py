"""Reads the arguments of NumPy's functions, where they have no rules of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cyops._core.compat.ext import OTHER_DTYPE, OWN_RULES

if TYPE_CHECKING:
    from cyops._types import Array

INTEGERS = "bBhHiIlLqQ"
REALS = f"?{INTEGERS}efd"
NUMBERS = f"{REALS}FD"
TIMES = "Mm"

# A subclass may define these, and still sort, compare and index as an ndarray does.
_HARMLESS = {
    "__array_finalize__", "__array_priority__", "__doc__", "__init__", "__new__", "__reduce__",
    "__repr__", "__setstate__", "__str__",
}  # fmt: skip
_METHODS = set(dir(np.ndarray)) - _HARMLESS


def overrides_nothing(cls: type) -> bool:
    names = {
        name for base in cls.__mro__ if base not in (np.ndarray, object) for name in vars(base)
    }
    return names.isdisjoint(_METHODS)


def plain(value: Any, codes: str) -> Array | None:
    """As an array with one of these type codes. None if the value may have its own rules."""
    if type(value) is not np.ndarray:
        if hasattr(value, "__array_function__") and type(value) is not np.memmap:
            return None
        value = np.asanyarray(value)
        if type(value) not in (np.ndarray, np.memmap):  # such as a masked array, from `__array__`
            return None
        value = np.asarray(value)
    array: Array = value
    return array if array.dtype.char in codes else None


def why_not_plain(*values: Any) -> str:
    foreign = any(
        hasattr(each, "__array_function__") for each in values if type(each) is not np.ndarray
    )
    return OWN_RULES if foreign else OTHER_DTYPE
