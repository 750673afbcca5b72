"""Brings categories to the dtype of the keys, so that equal values have equal bits."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import numpy as np

from cyops._core.base.ticks import nearest_ticks
from cyops._core.keys.interning import is_missing

if TYPE_CHECKING:
    from cyops._types import Array, DType

_FAMILIES = {"S": "bytes", "U": "str", "T": "str", "M": "datetime64", "m": "timedelta64"}


def _from_objects(items: Array, dtype: DType) -> tuple[Array, Array]:
    cast, exact = np.zeros(len(items), dtype), np.zeros(len(items), bool)
    for k, item in enumerate(items):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if is_missing(item):
                cast[k] = getattr(dtype, "na_object", "NaT" if dtype.kind in "Mm" else np.nan)
                exact[k] = dtype.kind in "fVMm" or hasattr(dtype, "na_object")
            elif dtype.kind in "Mm":
                time = np.array([item.to_numpy() if hasattr(item, "to_numpy") else item])
                time = time.astype(dtype.kind) if time.dtype == object else time
                cast[k : k + 1], exact[k : k + 1] = in_dtype(time, dtype, "")
            else:
                cast[k] = item
                exact[k] = cast.item(k) == (item.item() if isinstance(item, np.generic) else item)
    return cast, exact


def in_dtype(categories: Array, dtype: DType, name: str) -> tuple[Array, Array]:
    """The categories in this dtype, and which of them kept their value. No key equals another."""
    every = np.ones(len(categories), bool)
    if categories.dtype == dtype or not len(categories):
        return categories if len(categories) else np.zeros(0, dtype), every
    if dtype.kind == "O":
        return categories.astype(object), every
    with np.errstate(all="ignore"):
        if categories.dtype.kind == "O":
            return _from_objects(categories, dtype)
        if _FAMILIES.get(categories.dtype.kind) != _FAMILIES.get(dtype.kind):
            raise TypeError(
                f"{name} has dtype {categories.dtype}, which cannot be compared with keys of dtype "
                f"{dtype}"
            )
        if dtype.kind in "Mm":
            ticks, sides = nearest_ticks(categories, dtype, name)
            missing = np.isnat(categories)
            return np.where(missing, np.iinfo(np.int64).min, ticks).view(dtype), missing | (
                sides == 0
            )
        if "T" in (categories.dtype.kind, dtype.kind):
            return _from_objects(categories.astype(object), dtype)
        if dtype.kind in "SU":
            return categories.astype(dtype), np.strings.str_len(categories) <= (
                dtype.itemsize // (4 if dtype.kind == "U" else 1)
            )
        if categories.dtype.kind == "V":  # bfloat16 has no cast to float16
            categories = categories.astype(np.float32)
        cast = categories.astype(np.float64 if dtype.kind == "V" else dtype).astype(dtype)
        # Python compares an int and a float exactly.
        same = cast.astype(object) == categories.astype(object)
        return cast, same | (cast != cast) & (categories != categories)
