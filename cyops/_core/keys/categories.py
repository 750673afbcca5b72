"""Brings categories to the dtype and the zone of the keys, so that equal values have equal bits."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import numpy as np

from cyops._core.base.ext import is_missing
from cyops._core.base.ticks import nearest_ticks
from cyops._core.columns import times
from cyops._core.columns.column import Primitive, Strings, stored_in
from cyops._core.columns.reader import all_values

if TYPE_CHECKING:
    from cyops._core.columns.column import Column
    from cyops._types import Array, DType

_FAMILIES = {"S": "bytes", "U": "str", "T": "str", "M": "datetime64", "m": "timedelta64"}
_STRING_FAMILIES = {"string": "str", "binary": "bytes", "fixed-size binary": "bytes"}


def _from_objects(items: Array, dtype: DType) -> tuple[Array, Array]:
    cast, exact = np.zeros(len(items), dtype), np.zeros(len(items), bool)
    for k, item in enumerate(items):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if is_missing(item):
                cast[k] = getattr(dtype, "na_object", "NaT" if dtype.kind in "Mm" else np.nan)
                exact[k] = dtype.kind in "fVMm" or hasattr(dtype, "na_object")
            elif dtype.kind in "Mm":
                time = np.array([times.as_numpy_time(item)])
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


def starts_with_zone(objects: Array) -> bool:
    return times.is_aware(next((item for item in objects.ravel() if not is_missing(item)), None))


def _as_instants(column: Column, name: str) -> Column:
    """Python's equality fails between zones in the hour that a change of the clocks repeats."""
    if isinstance(column, Primitive) and column.dtype == object:
        objects = column.filled()
        return (starts_with_zone(objects) and times.from_objects(objects, name)) or column
    return column


def _family(column: Column) -> str | None:
    """What it can be compared with. None if that depends on its objects."""
    stored = stored_in(column)
    if isinstance(stored, Strings) or stored.type:
        return _STRING_FAMILIES.get(stored.type or "")
    return None if stored.dtype == object else _FAMILIES.get(stored.dtype.kind, "numbers")


def _has_values(column: Column) -> bool:
    """Without any, a column need not have a type to speak of."""
    stored = stored_in(column)
    if isinstance(stored, Strings):
        return stored.buffers.size > 0
    if stored.dtype == object:
        return not all(map(is_missing, stored.filled().ravel()))
    return not stored.nulls().all()


def comparable(keys: Column, name: str, given: Column, own: str) -> tuple[Column, Array, Array]:
    """The keys, the categories to compare them with, and the categories as they are returned."""
    shown = all_values(given)
    if (box := stored_in(given).box) and given.zoned:
        shown = box(shown)
    keys, categories = _as_instants(keys, name), _as_instants(given, own)
    if _has_values(keys) and _has_values(categories):
        family, own_family = _family(keys), _family(categories)
        if family and own_family and family != own_family:
            raise TypeError(
                f"{own} has dtype {shown.dtype}, which cannot be compared with {name}: it holds "
                f"{own_family}, and that holds {family}"
            )
        # NumPy's times have no zone, so those that a call on zoned keys has returned count as UTC.
        in_utc = isinstance(given, Primitive) and given.is_numpys and given.dtype.kind == "M"
        if not (keys.zoned and in_utc):
            times.require_same_zoning(keys.zoned, name, categories.zoned, own)
    return keys, all_values(categories) if categories.zoned else shown, shown
