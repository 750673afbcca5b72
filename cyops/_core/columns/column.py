"""A column as plain data, in one of three forms. Whoever held it is forgotten."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from cyops._core.columns.ext import join

if TYPE_CHECKING:
    from cyops._core.columns.ext import StringBuffers
    from cyops._types import Array, DType

# Makes the caller's own objects, such as decimals, of stored values. None of those is null.
Box: TypeAlias = Callable[["Array"], "Array"]


class Chunk(NamedTuple):
    values: Array
    validity: Array | None = None  # a bitmap as Arrow has it, only if some entry is null
    first_bit: int = 0

    def nulls(self) -> Array:
        return nulls_in(self.validity, self.first_bit, len(self.values))


class StringChunk(NamedTuple):
    length: int
    locators: Array
    heaps: list[Array]
    validity: Array | None
    first_bit: int


def unpacked(bitmap: Array, first_bit: int, count: int) -> Array:
    skipped = first_bit % 8
    bits = np.unpackbits(bitmap[first_bit // 8 :], count=skipped + count, bitorder="little")
    return bits[skipped:].view(bool)


def nulls_in(validity: Array | None, first_bit: int, count: int) -> Array:
    return np.zeros(count, bool) if validity is None else ~unpacked(validity, first_bit, count)


def validity_for(nulls: Array) -> Array:
    return ~np.packbits(nulls, bitorder="little")


def missing_value(dtype: DType) -> Any:
    """NaN or NaT, or None for a dtype that has neither."""
    return np.nan if dtype.kind in "fc" else "NaT" if dtype.kind in "Mm" else None


def with_none(objects: Array, nulls: Array) -> Array:
    """The objects, in order, at the places that are not null."""
    whole = np.empty(nulls.shape, object)
    whole[~nulls] = objects
    return whole


@dataclasses.dataclass
class Primitive:
    """Values of a NumPy dtype. A lone chunk without nulls may have any shape and strides."""

    chunks: list[Chunk]
    shape: tuple[int, ...]
    zoned: bool = False  # the values are instants, in UTC
    box: Box | None = None
    type: str | None = None  # its name, if the stored values mean nothing without the box
    is_numpys: bool = False  # it was given as an array or a list, which cannot have a zone

    @classmethod
    def of(cls, values: Array, nulls: Array | None = None, **more: Any) -> Primitive:
        if nulls is None or not nulls.any():
            return cls([Chunk(values)], values.shape, **more)
        return cls([Chunk(values.ravel(), validity_for(nulls))], values.shape, **more)

    @property
    def dtype(self) -> DType:
        return self.chunks[0].values.dtype

    @property
    def has_nulls(self) -> bool:
        return any(chunk.validity is not None for chunk in self.chunks)

    @property
    def is_nullable_integer(self) -> bool:
        """Whether it has nulls that its own dtype cannot show. Bools count as integers."""
        return self.dtype.kind in "biu" and self.has_nulls

    def nulls(self) -> Array:
        if not self.has_nulls:
            return np.zeros(self.shape, bool)
        return np.concatenate([chunk.nulls() for chunk in self.chunks]).reshape(self.shape)

    def filled(self, fill: Any = None, dtype: Any = None) -> Array:
        """One array, in which a null is `fill`: by default NaN, NaT or else 0. It may be a view."""
        if len(self.chunks) == 1 and not self.has_nulls and dtype is None:
            return self.chunks[0].values.reshape(self.shape)
        dtype = self.dtype if dtype is None else np.dtype(dtype)
        fill = missing_value(dtype) or 0 if fill is None else fill
        return join(self.chunks, np.array(fill, dtype)).reshape(self.shape)

    def take(self, positions: Array) -> Array:
        """Those of a vector, where -1 is a null. Nulls make objects of integers."""
        nulls = positions < 0
        if self.has_nulls:
            nulls |= self.nulls()[positions]
        return self.presented(self.filled()[positions[~nulls]], nulls)

    def presented(self, present: Array, nulls: Array) -> Array:
        """The stored values of the places that are not null, as the caller knows them."""
        if self.box is not None and not self.zoned:
            present = self.box(present)
        if not nulls.any():
            return present
        if missing_value(present.dtype) is None:
            return with_none(present.astype(object), nulls)
        whole = np.full(nulls.shape, missing_value(present.dtype), present.dtype)
        whole[~nulls] = present
        return whole


@dataclasses.dataclass
class Strings:
    """Strings or bytes. With a box, they are the bytes of something else."""

    buffers: StringBuffers
    type: str
    box: Box | None = None
    zoned = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.buffers.size,)

    def take(self, positions: Array) -> Array:
        objects = self.buffers.take(positions)
        if self.box is None:
            return objects
        nulls = np.array([item is None for item in objects], bool)
        return with_none(self.box(objects[~nulls]), nulls)


@dataclasses.dataclass
class Dictionary:
    """Entry i is item ``codes[i]`` of the categories, or null where that is -1."""

    codes: Array
    categories: Primitive | Strings
    distinct: bool  # no category is null or repeated
    # If they are ordered: where each chunk's own categories end, as those ascend.
    ordered: list[int] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    @property
    def zoned(self) -> bool:
        return self.categories.zoned


Column: TypeAlias = Primitive | Strings | Dictionary
Named: TypeAlias = list[tuple[str, Column]]  # a frame's columns, each with its name in messages


def stored_in(column: Column) -> Primitive | Strings:
    """Where its values are kept."""
    return column.categories if isinstance(column, Dictionary) else column
