"""Reads keys and edges from sequences, of which NumPy would pad strings and round integers."""

from __future__ import annotations

import collections.abc
from typing import TYPE_CHECKING, Any

import numpy as np

from cyops._core.base.ext import is_column, is_missing, read_array, refuse_hidden
from cyops._core.columns.column import Primitive

if TYPE_CHECKING:
    from cyops._types import Array

_LONGEST_PADDED = 64  # characters; padded to so few, a string takes little more than its object
_DEEPEST = 64  # NumPy's limit on axes


def _is_sequence(kind: type) -> bool:
    return issubclass(kind, collections.abc.Sequence) and not issubclass(
        kind, str | bytes | bytearray | memoryview
    )


def _kinds_within(value: Any, depth: int = 0) -> set[type]:
    kinds = set(map(type, value))
    nested = set(filter(_is_sequence, kinds)) if depth < _DEEPEST else set()
    if not nested:
        return kinds
    return (kinds - nested).union(
        *(_kinds_within(x, depth + 1) for x in value if type(x) in nested)
    )


def _padded_if_short(strings: Array) -> Array:
    """Distinct strings get the dtype that NumPy gives a list of them, if that loses nothing."""
    items = strings.tolist()
    if not items or max(map(len, items)) > _LONGEST_PADDED:
        return strings
    padded = np.array(items)
    return padded if padded.tolist() == items else strings  # padding hides a NUL at the end


def unrounded(value: Any, read: Array) -> Array:
    """As objects, if an integer was rounded when NumPy made floats of a list."""
    if read.dtype != np.float64 or not (np.isfinite(read) & (np.abs(read) >= 2.0**53)).any():
        return read
    items = np.array(value, object)
    integers = (item for item in items.ravel() if isinstance(item, int | np.integer))
    return items if any(int(item) != float(item) for item in integers) else read


def integers_among(objects: Array) -> Primitive | None:
    """None unless they are integers of one dtype, but for missing ones."""
    nulls = np.array([is_missing(item) for item in objects.ravel()], bool).reshape(objects.shape)
    present = objects[~nulls].tolist()
    if not all(isinstance(item, int | np.integer) for item in present):
        return None
    integers = np.array(present or np.zeros(0, int))
    if integers.dtype.kind not in "iu":
        return None
    values = np.zeros(objects.shape, integers.dtype)
    values[~nulls] = integers
    return Primitive.of(values, nulls)


def read_exactly(value: Any, name: str) -> Primitive:
    """Anything but a column."""
    if isinstance(value, collections.abc.Iterator | collections.abc.MappingView | set | dict):
        raise TypeError(f"{name} is a {type(value).__name__}, but must be an array or a list")
    listed = _is_sequence(type(value))
    kinds = _kinds_within(value if listed else [value])
    if any(issubclass(kind, str | bytes) for kind in kinds):
        objects = np.array(value, object)
        refuse_hidden(value, objects, name)
        for title, own in ("string", {str, np.str_}), ("binary", {bytes, np.bytes_}):
            if kinds <= own and type(objects.item(0)) in own:  # rows of unequal lengths stay lists
                return Primitive.of(objects, box=_padded_if_short, type=title)
        return Primitive.of(objects)
    read = read_array(value, name)
    return Primitive.of(unrounded(value, read) if listed else read, is_numpys=True)


def are_scalars(items: tuple[Any, ...]) -> bool:
    """A plain array without axes is still an array, but a quantity has no other scalars."""
    samples = {type(item): item for item in items}
    return bool(items) and not any(
        type(item) is np.ndarray or _is_sequence(kind) or is_column(item)
        or getattr(item, "ndim", 0)
        for kind, item in samples.items()
    )  # fmt: skip
