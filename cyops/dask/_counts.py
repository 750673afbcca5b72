"""The graphs of `histogram` and `value_counts`."""

from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

import cyops
from cyops._core.base.shapes import agree, refuse_shape
from cyops._core.keys.api import read_key_array
from cyops.dask._chunks import (
    Grid,
    Origin,
    check_unknown,
    empty_like,
    key_at,
    lazy,
    located,
    stretch,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cyops._types import Array

_FAN_IN = 8


def _named(value: Any, name: str) -> dict[str, Any]:
    if isinstance(value, tuple):
        return {f"{name}[{k}]": each for k, each in enumerate(value)}
    return {name: value}


def _require_known(arrays: Sequence[da.Array], subject: str) -> None:
    if any(math.isnan(array.size) for array in arrays):
        raise ValueError(f"{subject} has chunks of unknown size; call compute_chunk_sizes()")


def _broadcast(arrays: Sequence[da.Array]) -> list[da.Array]:
    """The first has the whole shape, and the others its rank."""
    if all(agree(array.shape, arrays[0].shape) for array in arrays):
        return list(arrays)
    shapes = [array.shape for array in arrays]
    _require_known(arrays, "x, whose coordinates must be broadcast,")
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            f"x has shapes {', '.join(map(str, shapes))}, which must broadcast"
        ) from None
    return [da.broadcast_arrays(*arrays)[0], *(stretch(a, "x", shape) for a in arrays[1:])]


def _require_ranges(bins: Any, ranges: Any, names: Sequence[str], tupled: bool) -> None:
    for d, name in enumerate(names):
        own = list(bins)[d] if tupled and np.iterable(bins) else bins
        if np.ndim(own) == 0 and (ranges is None or (tupled and ranges[d] is None)):
            raise ValueError(
                f"the edges or the range of {name} must be given, since the call is lazy"
            )


def histogram(x: Any, bins: Any, ranges: Any, weights: Any, axis: Any) -> tuple[da.Array, Any]:
    named, tupled = _named(x, "x"), isinstance(x, tuple)
    arrays = _broadcast([lazy(each, name) for name, each in named.items()]) if named else []
    bins, ranges = dask.compute(bins, ranges)
    amounts = None if weights is None or not named else stretch(weights, "weights", arrays[0].shape)
    nothing = tuple(map(empty_like, arrays))
    given: Any = nothing if tupled else nothing[0], bins, ranges, empty_like(amounts)
    trial, edges = cyops.histogram(*given, axis=axis)
    _require_ranges(bins, ranges, list(named), tupled)
    bounds = [each.copy() for each in (edges if tupled else [edges])]
    if arrays[0].ndim == 0:
        arrays, amounts = [a[None] for a in arrays], None if amounts is None else amounts[None]
    axes = tuple(range(arrays[0].ndim)) if axis is None else (int(axis) % arrays[0].ndim,)

    def count(origin: Origin, *chunks: Any) -> Array:
        counts: Array = cyops.histogram(chunks[:-1], bounds, None, chunks[-1], axis=axis)[0]
        return counts

    lengths = [len(each) - 1 for each in bounds]
    return Grid([*arrays, amounts]).total(count, trial.dtype, axes, lengths), edges


def _count_chunk(
    origin: Origin, unchecked: Any, tupled: bool, dropna: bool, chunks: Sequence[Any]
) -> list[Array]:
    check_unknown(chunks, unchecked)
    keys: Any = tuple(chunks[:-1]) if tupled else chunks[0]
    with located(origin):
        uniques, counts = cyops.value_counts(keys, chunks[-1], dropna=dropna)
    return [*(uniques if tupled else [uniques]), counts]


def _merge(sort: bool, tupled: bool, parts: Sequence[Sequence[Array]]) -> list[Array]:
    """The parts are in input order, which keeps the order of first appearance."""
    *columns, counts = map(np.concatenate, zip(*parts, strict=True))
    keys: Any = tuple(columns) if tupled else columns[0]
    uniques, counts = cyops.value_counts(keys, counts, sort=sort, dropna=False)
    return [*(uniques if tupled else [uniques]), counts]


def _in_whole_rows(array: da.Array | None) -> Any:
    """First appearance is in C order. The new chunks are about as large as the old."""
    if array is None or array.npartitions == math.prod(array.numblocks[:1]):
        return array
    _require_known([array], "keys, which without sort must be cut into whole rows,")
    rows = math.prod(array.chunksize) // math.prod(array.shape[1:])
    return array.rechunk((max(rows, 1), *array.shape[1:]))


def value_counts(keys: Any, weights: Any, sort: bool, dropna: bool) -> tuple[Any, da.Array]:
    named, tupled = _named(keys, "keys"), isinstance(keys, tuple)
    arrays = [lazy(each, name, read_key_array) for name, each in named.items()]
    for name, array in zip(named, arrays, strict=True):
        if not agree(array.shape, arrays[0].shape):
            refuse_shape(name, array.shape, "have that of keys[0],", arrays[0].shape)
    amounts = None if weights is None or not named else stretch(weights, "weights", arrays[0].shape)
    nothing = [*map(empty_like, arrays), empty_like(amounts)]
    trials = _count_chunk(Origin((), ()), (), tupled, dropna, nothing)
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
    last = add(functools.partial(_merge, sort, tupled), level)
    shared = HighLevelGraph.from_collections(name, tasks, [a for a in grid.arrays if a is not None])
    results = []
    for k, trial in enumerate(trials):
        own = f"column-{k}-{token}"
        layers = {**shared.layers, own: {(own, 0): (operator.itemgetter(k), last)}}
        graph = HighLevelGraph(layers, {**shared.dependencies, own: {name}})
        results.append(da.Array(graph, own, ((math.nan,),), meta=trial))
    return tuple(results[:-1]) if tupled else results[0], results[-1]
