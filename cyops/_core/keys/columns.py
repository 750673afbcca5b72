"""Columns as keys. The table sees integers or strings, and only the distinct ones become values."""

from __future__ import annotations

import graphlib
import itertools
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cyops._core.columns.column import Dictionary, Primitive, Strings
from cyops._core.keys.ext import Nullable, check_keys, find_distinct, renumber, take_objects
from cyops._core.keys.ordering import ascending

if TYPE_CHECKING:
    from collections.abc import Callable

    from cyops._core.columns.column import Column
    from cyops._core.columns.ext import StringBuffers
    from cyops._types import Array, DType


class Key(NamedTuple):
    """One key of a call. The table reads its entries, and gives a stand-in for each distinct one.

    That is the entry itself, or for a string its first position.
    """

    name: str
    entries: Array | Nullable | StringBuffers
    shape: tuple[int, ...]
    values: Callable[[Array], Array] | None = None  # from stand-ins, unless those are the values
    ranks: Callable[[Array], Array] | None = None  # the same, if they have an order of their own
    zone: Callable[[Array], Array] | None = None  # gives instants the caller's zone

    @property
    def is_plain(self) -> bool:
        """Whether the entries are an array that says all that there is to say."""
        return self.values is None and self.zone is None


def _unused(column: Primitive) -> tuple[int, DType]:
    """An integer that the column does not hold, and a dtype with room for it."""
    unused = max(int(chunk.values.max()) for chunk in column.chunks) + 1
    if column.dtype.kind != "b" and unused <= np.iinfo(column.dtype).max:
        return unused, column.dtype
    if column.dtype.itemsize < 8:
        return unused, np.dtype(np.int64)
    candidates = np.arange(math.prod(column.shape) + 1, dtype=column.dtype)
    return int(np.setdiff1d(candidates, column.filled())[0]), column.dtype


def _from_primitive(name: str, column: Primitive) -> Key:
    if column.is_nullable_integer:
        missing, dtype = _unused(column)

        def values(stand_ins: Array) -> Array:
            nulls = stand_ins == missing
            return column.presented(stand_ins[~nulls].astype(column.dtype), nulls)

        return Key(name, Nullable(column.filled(missing, dtype), missing), column.shape, values)
    entries = check_keys(column.filled(), name)
    if column.zoned:
        return Key(name, entries, column.shape, zone=column.box)
    return Key(name, entries, column.shape, column.box)


def _own_order(numbers: Array, ends: list[int], name: str) -> Array:
    """Each distinct category's place in an order that agrees with that of every dictionary."""
    chains = [dict.fromkeys(part[part >= 0].tolist()) for part in np.split(numbers, ends[:-1])]
    if all(list(chain) == sorted(chain) for chain in chains):
        return np.arange(numbers.max(initial=-1) + 1)
    sorter = graphlib.TopologicalSorter[int]({number: () for number in range(numbers.max() + 1)})
    for chain in chains:
        for lower, higher in itertools.pairwise(chain):
            sorter.add(higher, lower)
    try:
        return np.argsort(list(sorter.static_order()))
    except graphlib.CycleError:
        raise ValueError(
            f"{name} has chunks that order their categories differently, so pass sort=False"
        ) from None


def _from_dictionary(name: str, column: Dictionary) -> Key:
    """Categories that are equal get one code first, and those that are missing get -1."""
    codes, categories = column.codes, column.categories
    numbers = firsts = np.arange(*categories.shape)
    if not column.distinct:
        key, numbers = as_key(name, categories), np.empty_like(numbers)
        firsts = find_distinct([key.entries], [name], True, numbers, None, None)[2].copy()
    if len(firsts) < len(numbers):
        codes = codes.astype(np.int64)
        renumber(codes, numbers)
    firsts = np.append(firsts, -1)

    def ranks(stand_ins: Array) -> Array:
        places = _own_order(numbers, column.ordered or [], name)
        return np.append(places, len(places))[stand_ins]

    return Key(
        name,
        Nullable(codes, -1, len(firsts) - 1),
        column.shape,
        lambda stand_ins: categories.take(firsts[stand_ins]),
        None if column.ordered is None else ranks,
        categories.box if categories.zoned else None,
    )


def as_key(name: str, column: Column) -> Key:
    if isinstance(column, Strings):
        return Key(name, column.buffers, column.shape, column.take)
    if isinstance(column, Dictionary):
        return _from_dictionary(name, column)
    return _from_primitive(name, column)


def _deduplicated(stand_ins: Array, name: str) -> tuple[Array, Array]:
    codes = np.empty(len(stand_ins), np.int64)
    return find_distinct([stand_ins], [name], False, codes, None, None)[0][0][0], codes


class Distinct(NamedTuple):
    """One key's part of the distinct rows. A value that several rows share is made only once."""

    key: Key
    stand_ins: Array
    values: Array
    picks: Array | None  # each row's value, unless it has its own

    def for_rows(self, each: Array) -> Array:
        if self.picks is None:
            return each
        return take_objects(each, self.picks) if each.dtype == object else each.take(self.picks)

    def sortable(self) -> Array:
        if self.key.ranks is not None:
            return self.for_rows(self.key.ranks(self.stand_ins))
        if self.picks is None:
            return self.values
        return self.for_rows(ascending([self.values], [self.key.name]).argsort())

    def in_order(self, order: Array) -> Distinct:
        if self.picks is not None:
            return self._replace(picks=self.picks[order])
        return self._replace(stand_ins=self.stand_ins[order], values=self.values[order])

    def uniques(self) -> Array:
        return self.for_rows(self.values if self.key.zone is None else self.key.zone(self.values))


def distinct_rows(
    keys: list[Key],
    sort: bool,
    dropna: bool,
    codes: Array | None,
    totals: DType | None = None,
    weights: object = None,
) -> tuple[list[Distinct], Array | None]:
    """Writes any `codes`, and gives any totals of that dtype."""
    names, parts = [key.name for key in keys], []
    entries = [key.entries for key in keys]
    found, sums, _ = find_distinct(entries, names, dropna, codes, totals, weights)
    for key, (stand_ins, picks) in zip(keys, found, strict=True):
        if picks is None and len(keys) > 1 and not key.is_plain:
            stand_ins, picks = _deduplicated(stand_ins, key.name)
        parts.append(
            Distinct(key, stand_ins, key.values(stand_ins) if key.values else stand_ins, picks)
        )
    if not sort:
        return parts, sums
    order = ascending([part.sortable() for part in parts], names)
    if codes is not None:
        renumber(codes, order.argsort())
    return [part.in_order(order) for part in parts], None if sums is None else sums[order]
