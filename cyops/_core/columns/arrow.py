"""Turns each of Arrow's types into a column, with views of its buffers."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import functools
import itertools
import sys
import uuid
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.columns.column import (
    Chunk,
    Dictionary,
    Primitive,
    StringChunk,
    Strings,
    nulls_in,
    unpacked,
    validity_for,
)
from cyops._core.columns.ext import StringBuffers, has_null, lie_within, malformed, take_over

if TYPE_CHECKING:
    from collections.abc import Callable

    from cyops._core.columns.column import Box, Column, Named
    from cyops._core.columns.ext import ArrayData, Field
    from cyops._types import Array

_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_DTYPES = {
    "c": "i1", "s": "i2", "i": "i4", "l": "i8", "C": "u1", "S": "u2", "I": "u4", "L": "u8",
    "e": "f2", "f": "f4", "g": "f8", "tdm": "M8[ms]",
    **{f"tD{letter}": f"m8[{unit}]" for letter, unit in _UNITS.items()},
    **{f"ts{letter}": f"M8[{unit}]" for letter, unit in _UNITS.items()},
}  # fmt: skip
_STRING_LAYOUTS = {
    "u": "small", "z": "small", "U": "large", "Z": "large", "vu": "views", "vz": "views",
}  # fmt: skip
_TICKS_A_SECOND = {"tts": 1, "ttm": 10**3, "ttu": 10**6, "ttn": 10**9}
_UNREADABLE = {
    "+l": "list", "+L": "large list", "+vl": "list view", "+vL": "large list view", "+m": "map",
    "+w": "fixed-size list", "+s": "struct", "+ud": "dense union", "+us": "sparse union",
    "tiM": "interval", "tiD": "interval", "tin": "interval",
}  # fmt: skip
# Any other extension gives its storage a meaning that is not known here.
_EXTENSIONS = None, "arrow.bool8", "arrow.json", "arrow.uuid"


class _Slice(NamedTuple):
    """The entries of one chunk that are read. A parent may have narrowed them, and added nulls."""

    data: ArrayData
    offset: int
    length: int
    validity: Array | None
    first_bit: int

    def items(self, dtype: str, more: int = 0) -> Array:
        return self.data.buffer(1, dtype, self.offset + self.length + more)[self.offset :]

    def chunk(self, values: Array) -> Chunk:
        return Chunk(values, self.validity, self.first_bit)

    def nulls(self) -> Array:
        return nulls_in(self.validity, self.first_bit, self.length)


def _slice_of(data: ArrayData, start: int = 0, length: int | None = None) -> _Slice:
    offset, length = data.offset + start, data.length if length is None else length
    validity = None
    if data.null_count and data.addresses and data.addresses[0]:  # -1 says that it is unknown
        validity = data.buffer(0, np.uint8, (offset + length + 7) // 8)
        validity = validity if has_null(validity, offset, length) else None
    return _Slice(data, offset, length, validity, offset)


def _child(parent: _Slice, number: int, name: str, each: int = 1) -> _Slice:
    """It has `each` entries for one of the parent, and they are null where that one is."""
    data = parent.data.child(number)
    if data.length < (parent.offset + parent.length) * each:
        raise malformed(name, "a child is shorter than its parent")
    child = _slice_of(data, parent.offset * each, parent.length * each)
    if parent.validity is None:
        return child
    nulls = child.nulls() | parent.nulls().repeat(each)
    return child._replace(validity=validity_for(nulls), first_bit=0)


def _primitive(slices: list[_Slice], dtype: str, read: Callable[[_Slice], Array]) -> Primitive:
    chunks = [part.chunk(read(part)) for part in slices] or [Chunk(np.zeros(0, dtype))]
    return Primitive(chunks, (sum(part.length for part in slices),))


def _numbers(slices: list[_Slice], dtype: str) -> Primitive:
    return _primitive(slices, dtype, lambda part: part.items(dtype))


def _bools(part: _Slice) -> Array:
    bitmap = part.data.buffer(1, np.uint8, (part.offset + part.length + 7) // 8)
    return unpacked(bitmap, part.offset, part.length)


def _string_chunk(part: _Slice, layout: str, width: int) -> StringChunk:
    if layout == "fixed":
        locators = part.data.buffer(1, np.uint8, (part.offset + part.length) * width)
        locators = locators[part.offset * width :]
        heaps = [locators]
    elif layout == "views":
        locators = part.items("c16")  # for its size, and an alignment that suits a view
        last = len(part.data.addresses) - 1
        sizes = part.data.buffer(last, np.int64, last - 2).tolist()
        heaps = [locators, *(part.data.buffer(2 + k, np.uint8, n) for k, n in enumerate(sizes))]
    else:
        # Only the last offset says how long the buffer is, so every other is held to it.
        locators = part.items("i4" if layout == "small" else "i8", 1)
        heaps = [part.data.buffer(2, np.uint8, max(int(locators[-1]), 0))]
    return StringChunk(part.length, locators, heaps, part.validity, part.first_bit)


def _strings(
    slices: list[_Slice], name: str, layout: str, binary: bool, width: int = 0
) -> StringBuffers:
    chunks = [_string_chunk(part, layout, width) for part in slices]
    return StringBuffers(name, layout, binary, chunks)


def _each(convert: Callable[..., object]) -> Box:
    return lambda stored: np.fromiter(map(convert, stored.tolist()), object, len(stored))


def _integer(stored: bytes, signed: bool = True) -> int:
    return int.from_bytes(stored, sys.byteorder, signed=signed)


def _time_of_day(ticks: int, per_second: int, name: str) -> datetime.time:
    microseconds, rest = divmod(ticks * 10**6, per_second)
    if rest:
        raise TypeError(f"{name} has type time, with nanoseconds that Python's times do not hold")
    if not 0 <= ticks < 86_400 * per_second:
        raise malformed(name, "a time of day is not within a day")
    return (datetime.datetime.min + datetime.timedelta(microseconds=microseconds)).time()


def _fixed_size(field: Field, slices: list[_Slice], name: str) -> Strings:
    """Bytes, or the bytes of a value that NumPy has no dtype for."""
    code, _, parameters = field.format.partition(":")
    box: Box | None = None
    if code == "d":
        _, scale, bits, *_ = *map(int, parameters.split(",")), 128
        title, width = "decimal", bits // 8
        box = _each(lambda stored: decimal.Decimal(f"{_integer(stored)}e{-scale}"))
    elif code != "w":
        title, width = "128-bit integer", 16
        box = _each(functools.partial(_integer, signed=code == "_pli128"))
    elif field.extension == "arrow.uuid":
        title, width, box = "uuid", 16, _each(lambda stored: uuid.UUID(bytes=stored))
    else:
        title, width = "fixed-size binary", int(parameters)
    return Strings(_strings(slices, name, "fixed", True, width), title, box)


def _categories(field: Field, slices: list[_Slice], name: str) -> Primitive | Strings:
    column = _column(field, slices, name)
    if isinstance(column, Dictionary) or len(column.shape) > 1:
        raise TypeError(f"{name} has categories of a nested type, which cannot be read")
    return column


def _check_codes(codes: Array, part: _Slice, size: int, start: int, name: str) -> None:
    if lie_within(codes, 0, size):
        return
    # Under a null there may be anything.
    for at in np.flatnonzero(((codes < 0) | (codes >= size)) & ~part.nulls())[:1]:
        text = f"is not valid Arrow data: its dictionary index {codes[at]} is not in [0, {size})"
        raise about_item(ValueError, name, (start + at,), text)


def _dictionary(field: Field, values: Field, slices: list[_Slice], name: str) -> Dictionary:
    """The chunks' dictionaries are laid end to end, but one that several share is taken once."""
    dictionaries: list[_Slice] = []
    bases: dict[object, int] = {}
    chunks, start, total = [], 0, 0
    for part in slices:
        own, codes = part.data.dictionary(), part.items(_DTYPES[field.format])
        _check_codes(codes, part, own.length, start, name)
        identity = own.addresses, own.offset, own.length
        if identity not in bases:
            bases[identity], total = total, total + own.length
            dictionaries.append(_slice_of(own))
        if bases[identity]:
            codes = np.add(codes, bases[identity], dtype=np.int64, casting="unsafe")
        chunks.append(part.chunk(codes))
        start += part.length
    joined = Primitive(chunks or [Chunk(np.zeros(0, int))], (start,))
    as_given = len(chunks) == 1 and joined.dtype.kind == "i"
    codes = joined.filled(-1, None if as_given else np.int32 if total < 2**31 else np.int64)
    ends = list(itertools.accumulate(part.length for part in dictionaries))
    categories = _categories(values, dictionaries, name)
    return Dictionary(codes, categories, False, ends if field.ordered else None)


def _run_ends(field: Field, slices: list[_Slice], name: str) -> Dictionary:
    """Each entry gets the number of its run as a code."""
    codes, values, total = [np.zeros(0, np.int64)], [], 0
    for part in slices:
        ends = _slice_of(part.data.child(0)).items(_DTYPES[field.children[0].format])
        ends = (ends.astype(np.int64) - part.offset).clip(0, part.length)
        lengths = np.diff(ends, prepend=0)
        values.append(_slice_of(part.data.child(1)))
        if (lengths < 0).any() or lengths.sum() < part.length or values[-1].length < len(ends):
            raise malformed(name, "its runs do not cover it in order")
        codes.append(np.where(part.nulls(), -1, (total + np.arange(len(ends))).repeat(lengths)))
        total += values[-1].length
    return Dictionary(np.concatenate(codes), _categories(field.children[1], values, name), False)


def _refuse(field: Field, name: str) -> TypeError:
    title = field.extension or _UNREADABLE.get(field.format.partition(":")[0], "unknown")
    return TypeError(f"{name} has type {title} (Arrow's {field.format!r}), which cannot be read")


def _rows(field: Field, slices: list[_Slice], name: str, width: int) -> Primitive:
    """Lists of one length are the rows of a matrix."""
    cells = _column(field.children[0], [_child(part, 0, name, width) for part in slices], name)
    if not isinstance(cells, Primitive) or cells.type:
        raise _refuse(field, name)
    rows = sum(part.length for part in slices)
    return dataclasses.replace(cells, shape=(rows, width, *cells.shape[1:]))


def _column(field: Field, slices: list[_Slice], name: str) -> Column:
    slices = [part for part in slices if part.length]  # an empty one need not have buffers
    code, _, parameters = field.format.partition(":")
    if field.extension not in _EXTENSIONS:
        raise _refuse(field, name)
    if field.dictionary:
        return _dictionary(field, field.dictionary, slices, name)
    if field.extension == "arrow.bool8":
        return _primitive(slices, "?", lambda part: part.items("i1") != 0)
    if code in _DTYPES:
        return dataclasses.replace(_numbers(slices, _DTYPES[code]), zoned=bool(parameters))
    if code == "b":
        return _primitive(slices, "?", _bools)
    if code == "tdD":
        return _primitive(slices, "M8[D]", lambda part: part.items("i4").astype("M8[D]"))
    if code == "n":
        length = sum(part.length for part in slices)
        return Primitive.of(np.zeros(length, np.int8), np.ones(length, bool))
    if code in _TICKS_A_SECOND:
        ticks = _numbers(slices, "i4" if code in ("tts", "ttm") else "i8")
        box = _each(functools.partial(_time_of_day, per_second=_TICKS_A_SECOND[code], name=name))
        return dataclasses.replace(ticks, box=box, type="time")
    if code in _STRING_LAYOUTS:
        binary = code[-1] in "zZ"
        buffers = _strings(slices, name, _STRING_LAYOUTS[code], binary)
        return Strings(buffers, "binary" if binary else "string")
    if code in ("w", "d", "_pli128", "_plu128"):  # the last two are polars' own
        return _fixed_size(field, slices, name)
    if code == "+w":
        return _rows(field, slices, name, int(parameters))
    if code == "+r":
        return _run_ends(field, slices, name)
    raise _refuse(field, name)


def read(value: object, name: str) -> Column | Named:
    """A struct is a frame."""
    field, chunks = take_over(value, name)
    slices = [_slice_of(chunk) for chunk in chunks if chunk.length]
    if field.format != "+s" or field.extension:
        return _column(field, slices, name)
    columns = []
    for number, child in enumerate(field.children):
        own = f"{name}[{child.name!r}]"
        columns.append((own, _column(child, [_child(part, number, own) for part in slices], own)))
    return columns
