"""The graphs of `histogram` and `value_counts`."""

from __future__ import annotations

import functools
import math
import operator
import uuid
from typing import TYPE_CHECKING, Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

import cyops
from cyops._core.base.ext import is_column
from cyops._core.base.shapes import agree, refuse_shape
from cyops._core.bins.ext import read_coordinates
from cyops._core.columns import reader
from cyops._core.keys.columns import as_key, distinct_rows
from cyops._core.keys.ext import check_keys
from cyops.dask import _limbs
from cyops.dask._chunks import (
    Grid,
    Origin,
    broadcast,
    check_unknown,
    empty_like,
    is_lazy,
    key_at,
    lazy,
    located,
    stretch,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cyops._core.columns.column import Column
    from cyops._types import Array, DType

_FAN_IN = 8


def _require_known(arrays: Sequence[da.Array], subject: str) -> None:
    if any(math.isnan(array.size) for array in arrays):
        raise ValueError(f"{subject} has chunks of unknown size; call compute_chunk_sizes()")


def histogram(x: Any, bins: Any, ranges: Any, weights: Any, axis: Any) -> tuple[da.Array, Any]:
    bins, ranges = dask.compute(bins, ranges)
    read = read_coordinates(x, bins, ranges, is_lazy)
    names = [f"x{suffix}" for suffix in read.suffixes]
    arrays = broadcast(list(map(lazy, read.arrays, names)), "x")
    amounts = None if weights is None else stretch(weights, "weights", arrays[0].shape)
    nothing = tuple(map(empty_like, arrays))
    given: Any = nothing, read.bins, read.ranges
    if not (read.several or read.flagged):
        given = [each[0] for each in given]
    trial, edges = cyops.histogram(given[0], given[1], given[2], empty_like(amounts), axis=axis)
    for name, own, ends in zip(names, read.bins, read.ranges, strict=True):
        if ends is None and not (is_column(own) or np.ndim(own)):
            raise ValueError(
                f"the edges or the range of {name} must be given, since the call is lazy"
            )
    edges = edges if isinstance(edges, tuple) else (edges,)
    bounds = [each.copy() for each in edges]
    if arrays[0].ndim == 0:
        arrays, amounts = [a[None] for a in arrays], None if amounts is None else amounts[None]
    axes = tuple(range(arrays[0].ndim)) if axis is None else (int(axis) % arrays[0].ndim,)

    def count(origin: Origin, *chunks: Any) -> Array:
        counts: Array = cyops.histogram(chunks[:-1], bounds, None, chunks[-1], axis=axis)[0]
        return counts

    lengths = [len(each) - 1 for each in bounds]
    counts = Grid([*arrays, amounts]).count(count, trial.dtype, None, axes, lengths)
    return read.result(counts, edges, axis)


def _count_chunk(
    origin: Origin, unchecked: Any, tupled: bool, dropna: bool, chunks: Sequence[Any]
) -> list[Array]:
    """The uniques, and their totals. Sums of integers have a last axis for their limbs."""
    check_unknown(chunks, unchecked)
    keys: Any = tuple(chunks[:-1]) if tupled else chunks[0]
    weights = chunks[-1]
    uniques: list[Array] = []

    def add_up(own: Array | None) -> Array:
        found, counts = cyops.value_counts(keys, own, dropna=dropna)
        uniques[:] = found if tupled else [found]
        return np.asarray(counts)

    with located(origin):
        exact = weights is not None and weights.dtype.kind in "iu"
        totals = _limbs.sum_in_limbs(add_up, weights, 1) if exact else add_up(weights)
    return [*uniques, totals]


def _merge(sort: bool, tupled: bool, parts: Sequence[Sequence[Array]]) -> list[Array]:
    """The parts are in input order, which keeps the order of first appearance."""
    *columns, counts = map(np.concatenate, zip(*parts, strict=True))
    keys: Any = tuple(columns) if tupled else columns[0]
    if counts.ndim == 1:
        uniques, totals = cyops.value_counts(keys, counts, sort=sort, dropna=False)
    else:
        codes, uniques = cyops.factorize(keys, sort=sort, dropna=False)
        totals = cyops.segment_reduce(counts, codes)
    return [*(uniques if tupled else [uniques]), totals]


def _finish(
    sort: bool, tupled: bool, dtype: DType, parts: Sequence[Sequence[Array]]
) -> list[Array]:
    *uniques, totals = _merge(sort, tupled, parts)
    if totals.ndim == 1:
        return [*uniques, totals]
    for at in np.flatnonzero(_limbs.overflows(totals, 1, dtype))[:1]:
        key = ", ".join(str(each[at]) for each in uniques)
        raise OverflowError(
            f"the sum of key {key} does not fit {dtype}; pass weights of dtype=float"
        )
    return [*uniques, _limbs.joined(totals, 1, dtype)]


def _in_whole_rows(array: da.Array | None) -> Any:
    """First appearance is in C order. The new chunks are about as large as the old."""
    if array is None or array.npartitions == math.prod(array.numblocks[:1]):
        return array
    _require_known([array], "keys, which without sort must be cut into whole rows,")
    rows = math.prod(array.chunksize) // math.prod(array.shape[1:])
    return array.rechunk((max(rows, 1), *array.shape[1:]))


class _Key(NamedTuple):
    name: str
    array: da.Array
    uniques: Array | None = None  # if the array holds their codes


def _in_memory(name: str, column: Column, sort: bool, dropna: bool) -> _Key:
    """Dask holds only arrays, so any other column is coded at once. A dropped key becomes NaN."""
    key = as_key(name, column)
    if key.is_plain:
        return _Key(name, lazy(key.entries, name))
    codes = np.empty(key.shape, np.int64)
    (distinct,), _ = distinct_rows([key], sort, dropna, codes)
    return _Key(name, lazy(np.where(codes < 0, np.nan, codes), name), distinct.uniques())


def _from_lazy(keys: Any, name: str, sort: bool) -> _Key:
    if sort and getattr(getattr(keys, "dtype", None), "ordered", False):
        raise TypeError(
            f"{name} has ordered categories, whose order a Dask array would lose; pass its "
            ".cat.as_known().cat.codes, or sort=False"
        )
    return _Key(name, lazy(keys, name, check_keys))


def _read_keys(keys: Any, sort: bool, dropna: bool) -> tuple[list[_Key], bool]:
    """The keys, and whether they were given as several."""
    lazy_items = isinstance(keys, tuple) and any(map(is_lazy, keys))
    items = reader.split_keys(keys, "keys", lazy_items)
    read, several = [], items is not None
    for name, item in (items or {"keys": keys}).items():
        if is_lazy(item) and hasattr(type(item), "columns") and item.ndim == 2:  # a Dask frame
            read += [_from_lazy(item[label], f"{name}[{label!r}]", sort) for label in item.columns]
            several = True
        elif is_lazy(item):
            read.append(_from_lazy(item, name, sort))
        else:
            columns, is_frame = reader.read_key(item, name)
            read += [_in_memory(own, column, sort, dropna) for own, column in columns]
            several |= is_frame
    return read, several


def _decoded(codes: da.Array, uniques: Array | None) -> da.Array:
    if uniques is None:
        return codes
    name = f"uniques-{uuid.uuid4().hex}"
    return codes.map_blocks(lambda own: uniques[own.astype(np.intp)], name=name, meta=uniques[:0])


def value_counts(keys: Any, weights: Any, sort: bool, dropna: bool) -> tuple[Any, da.Array]:
    read, tupled = _read_keys(keys, sort, dropna)
    arrays = [key.array for key in read]
    for name, array, _ in read:
        if not agree(array.shape, arrays[0].shape):
            refuse_shape(name, array.shape, f"have that of {read[0].name},", arrays[0].shape)
    amounts = None if weights is None else stretch(weights, "weights", arrays[0].shape)
    nothing = [*map(empty_like, arrays), empty_like(amounts)]
    uniques, counts = cyops.value_counts(tuple(nothing[:-1]) if tupled else nothing[0], nothing[-1])
    trials = [*(uniques if tupled else [uniques]), counts]
    if not sort:
        arrays, amounts = list(map(_in_whole_rows, arrays)), _in_whole_rows(amounts)
    grid = Grid([*arrays, amounts])
    token = tokenize(grid.arrays, tupled, sort, dropna)
    name = f"value-counts-{token}"
    tasks: dict[Any, Any] = {}

    def add(*task: Any) -> Any:
        tasks[key := (name, len(tasks))] = task
        return key

    level = [
        add(
            functools.partial(_count_chunk, grid.origin(block), grid.unchecked, tupled, dropna),
            [key_at(array, block) for array in grid.arrays],
        )
        for block in np.ndindex(*map(len, grid.chunks))
    ]
    while len(level) > _FAN_IN:
        merge = functools.partial(_merge, False, tupled)
        level = [add(merge, level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)]
    last = add(functools.partial(_finish, sort, tupled, counts.dtype), level)
    shared = HighLevelGraph.from_collections(name, tasks, [a for a in grid.arrays if a is not None])
    results = []
    for k, trial in enumerate(trials):
        own = f"column-{k}-{token}"
        layers = {**shared.layers, own: {(own, 0): (operator.itemgetter(k), last)}}
        graph = HighLevelGraph(layers, {**shared.dependencies, own: {name}})
        results.append(da.Array(graph, own, ((math.nan,),), meta=trial))
    decoded = tuple(map(_decoded, results, [key.uniques for key in read]))
    return decoded if tupled else decoded[0], results[-1]
