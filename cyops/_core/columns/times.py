"""Reads times from Python's objects. NumPy would drop zones and nanoseconds, and let ticks wrap."""

from __future__ import annotations

import collections
import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from cyops._core.base.ext import is_missing
from cyops._core.columns.column import Primitive

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cyops._types import Array, DType

_PYTHON_TIMES = datetime.date, datetime.timedelta


def is_aware(item: object) -> bool:
    return isinstance(item, datetime.datetime) and item.tzinfo is not None


def as_numpy_time(item: Any) -> Any:
    """A time as NumPy's scalar in its own unit, and in UTC. Anything else stays as it is."""
    if not isinstance(item, _PYTHON_TIMES):
        return item
    if hasattr(item, "to_numpy"):  # pandas' scalars
        return item.to_numpy() if item == item else "NaT"
    if isinstance(item, datetime.timedelta):
        ticks = item // datetime.timedelta(microseconds=1)
        return (
            np.timedelta64(ticks, "us")
            if item.microseconds
            else np.timedelta64(ticks // 10**6, "s")
        )
    if isinstance(item, datetime.datetime) and (offset := item.utcoffset()) is not None:
        return np.datetime64(item.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.datetime64(item)


def _as_numpy_times(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_numpy_times(item) for item in value]
    item = as_numpy_time(value)
    # Beside other times, NumPy 2.5 warns that this text has no unit. It does not of None.
    return None if isinstance(item, str) and item.lower() in ("nat", "") else item


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | collections.deque):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def in_unit(times: Array, dtype: DType, name: str) -> Array:
    """The times in a finer unit, which may not reach as far."""
    try:
        cast = times.astype(dtype, copy=False)
        lost = times[(cast.astype(times.dtype) != times) & ~np.isnat(times)]
    except OverflowError as error:
        raise ValueError(f"{name} holds times that do not fit dtype {dtype}: {error}") from None
    if lost.size:
        raise ValueError(
            f"{name} holds {lost[0]}, which does not fit {dtype}, the finest unit in it"
        )
    return cast


def check_list(value: Any, read: Array, name: str) -> None:
    """Raise if a time wrapped when NumPy gave all those in the list the finest of their units."""
    by_dtype = collections.defaultdict(list)
    for item in _leaves(value):
        if isinstance(item, str | bytes) and read.dtype.kind == "M" and item[3:]:
            item = np.datetime64(item[: _whole_seconds(item)])  # its own digits may make it wrap
        if isinstance(item, np.ndarray | np.generic) and item.dtype != read.dtype:
            by_dtype[item.dtype].append(item)
    for dtype, items in by_dtype.items():
        if dtype.kind in "Mm" and np.datetime_data(dtype.str)[0] != "generic":
            in_unit(np.concatenate(items, axis=None), read.dtype, name)


def _whole_seconds(text: str | bytes) -> int:
    point = text.find(".") if isinstance(text, str) else text.find(b".")
    return len(text) if point < 0 else point


def _has_no_unit(item: object, dtype: DType) -> bool:
    return item is None or (dtype.kind == "m" and isinstance(item, int))


def read_times(value: Any, dtype: DType, name: str) -> Array:
    """Scalars or lists of the kind of `dtype`. They keep their own unit, and so any fraction."""
    try:
        items = _as_numpy_times(value)
        # NumPy 2.5 warns of a time that is left without a unit.
        unitless = all(_has_no_unit(item, dtype) for item in _leaves(items))
        read = np.asarray(items, dtype if unitless else dtype.type)
    except (ValueError, OverflowError) as error:
        kind = TypeError if isinstance(value, float | complex) else ValueError
        raise kind(f"{name} cannot be read as dtype {dtype}: {error}") from None
    check_list(items, read, name)
    return read


def from_objects(objects: Array, name: str) -> Primitive | None:
    """None unless they are all dates or all durations, but for missing ones."""
    items = objects.ravel().tolist()
    is_time = [isinstance(x, (*_PYTHON_TIMES, np.datetime64, np.timedelta64)) for x in items]
    present = [item for item, timed in zip(items, is_time, strict=True) if timed and item == item]
    durations = {isinstance(item, datetime.timedelta | np.timedelta64) for item in present}
    others = (item for item, timed in zip(items, is_time, strict=True) if not timed)
    if len(durations) != 1 or not all(map(is_missing, others)):
        return None
    zones = set(map(is_aware, present))
    if len(zones) > 1:
        raise TypeError(f"{name} holds times with a zone and times without, which do not compare")
    items = [x if timed and x == x else None for x, timed in zip(items, is_time, strict=True)]
    read = read_times(items, np.dtype("m8[us]" if durations.pop() else "M8[us]"), name)
    return Primitive.of(read.reshape(objects.shape), zoned=zones.pop())


def require_same_zoning(zoned: bool, name: str, other_zoned: bool, other_name: str) -> None:
    if zoned != other_zoned:
        aware, naive = (name, other_name) if zoned else (other_name, name)
        raise TypeError(
            f"{aware} holds times with a zone, but {naive} does not, so they cannot be compared; "
            "give both a zone, or neither"
        )
