"""Reads a list or a column as objects, where `np.asarray` has changed some of its values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from cyops._types import Array


def _objects(value: Any) -> Array:
    if hasattr(value, "to_pylist"):  # Arrow
        value = value.to_pylist()
    elif hasattr(value, "to_list"):  # pandas, polars
        value = value.to_list()
    return np.array(value, object)


def unchanged(value: Any, read: Array) -> Array:
    """NumPy makes strings of what lies among strings, and floats of integers beside a NaN."""
    if isinstance(getattr(value, "dtype", None), np.dtype):
        return read
    if read.dtype.kind in "SU":
        items = _objects(value)
        try:
            return read if items.tolist() == read.tolist() else items
        except TypeError:  # pandas' NA is neither equal nor unequal
            return items
    if read.dtype == np.float64 and (np.isfinite(read) & (np.abs(read) >= 2.0**53)).any():
        items = _objects(value)
        if any(
            isinstance(item, int | np.integer) and int(item) != float(item) for item in items.flat
        ):
            return items
    return read
