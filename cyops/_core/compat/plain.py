"""Which arguments mean to NumPy no more than the array that they hold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from cyops._types import Array

INTEGERS = "bBhHiIlLqQ"
REALS = f"?{INTEGERS}efd"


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
