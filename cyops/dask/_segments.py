"""Reads the arguments of a segment reduction, and cuts them into matching chunks."""

from __future__ import annotations

import functools
import itertools
import math
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
from dask import is_dask_collection
from dask.base import tokenize

from cyops._core.base import shapes
from cyops._core.base.ext import (
    check_weight_values,
    is_column,
    read_array,
    read_labels,
    read_offsets,
    read_scale,
    read_size,
)
from cyops._core.columns import nullable
from cyops._core.segment.ext import check_fill_units, check_form, checked_offsets, one_for_each
from cyops._segments import segment_reduce
from cyops.dask import _trees
from cyops.dask._chunks import (
    Grid,
    Origin,
    broadcast,
    empty_like,
    is_lazy,
    lazy,
    located,
    stretch,
    token_of,
)
from cyops.dask._partials import Keys, Reduction, is_ranked

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cyops._types import Array


def _keys_of_offsets(first: int, bounds: Array) -> tuple[Array]:
    return (np.arange(first, first + len(bounds) - 1).repeat(np.diff(bounds)),)


def _cut_offsets(offsets: Array, places: Sequence[slice]) -> Keys:
    """The entries outside the offsets get ids outside the segments."""
    (place,) = places
    first, end = offsets.searchsorted(place.start, "right"), offsets.searchsorted(place.stop)
    bounds = np.concatenate([[place.start], offsets[first:end], [place.stop]])
    return functools.partial(_keys_of_offsets, first - 1, bounds)


def _cut_keys(keys: Sequence[Array], places: Sequence[slice]) -> Keys:
    return functools.partial(tuple, [key[tuple(places)].copy() for key in keys])


def _read_keys(given: Sequence[Any]) -> list[Any]:
    """They stay in memory if all are."""
    if any(map(is_lazy, given)):
        return broadcast([lazy(key, "segment_ids", read_labels) for key in given], "segment_ids")
    keys = [read_labels(key, "segment_ids") for key in given]
    shape = shapes.broadcast_shape([key.shape for key in keys], "segment_ids")
    return [np.broadcast_to(key, shape) for key in keys]


def _checked_weights(weights: Any) -> da.Array:
    def check(origin: Origin, chunk: Array) -> Array:
        with located(origin):
            return check_weight_values(chunk)

    given = lazy(weights, "weights")
    return Grid([given]).map(check, given.dtype, {}) if given.ndim else given


def _lay_out(
    values: da.Array,
    keys: list[da.Array],
    entries: tuple[float, ...],
    axis: int,
    gather: da.Array | None,
    scale: Any,
    weights: Any,
    ranked: bool,
) -> Grid:
    """The values, what they gather, their factors and any lazy keys, at one rank."""
    axes = range(axis, axis + len(entries))
    if gather is not None:
        shapes.check_gather(gather.shape, "segment_ids", entries)
        values = values[(slice(None),) * (axis + 1) + (None,) * (len(entries) - 1)]
    else:
        shapes.check_cover("values", values.shape, entries, axis)
    before, after, factors = values.shape[:axis], values.shape[axes.stop :], None
    if scale is not None:
        factors = lazy(scale, "scale", lambda given, _: read_scale(given, values.dtype))
        shapes.check_scale(factors.shape, (*before, *entries, *after))
        factors = stretch(factors, "scale", (*before, *entries, *after))
    elif weights is not None:
        factors = _checked_weights(weights)
        factors = factors[shapes.check_weights(factors.shape, before, entries, after)]
    place = tuple(slice(None) if d in axes else None for d in range(values.ndim))
    arrays = [values, None if gather is None else gather[place], factors]
    arrays += [key[place] for key in keys]
    if ranked and gather is None and all(values.numblocks[d] == 1 for d in axes):
        arrays = [a if a is None else a.rechunk(dict.fromkeys(axes, -1)) for a in arrays]
    return Grid(arrays, () if gather is None else axes)


def _keys_by_block(
    grid: Grid, axes: Sequence[int], cut: Callable[[Sequence[slice]], Keys] | None
) -> dict[_trees.Block, Keys | None]:
    blocks = np.ndindex(*(len(grid.chunks[d]) for d in axes))
    if cut is None:
        return dict.fromkeys(blocks)
    if math.isnan(sum(sum(grid.chunks[d]) for d in axes)):
        raise ValueError("values has chunks of unknown size; call compute_chunk_sizes() first")
    ends = [itertools.pairwise(itertools.accumulate(grid.chunks[d], initial=0)) for d in axes]
    places = itertools.product(*(itertools.starmap(slice, pairs) for pairs in ends))
    return dict(zip(blocks, map(cut, places), strict=True))


def _try_out(values: da.Array, ids: Any, sizes: Any, op: Any, **options: Any) -> Any:
    """The call on no entries, which checks its options and shows the dtypes of its results."""
    none: Any = np.zeros(0, int)
    if isinstance(sizes, tuple):
        none = (none,) * len(ids) if isinstance(ids, tuple) else none
    zeros = (0,) * len(sizes) if isinstance(sizes, tuple) else 0
    results = segment_reduce(empty_like(values, ndim=1), none, zeros, op, **options)
    return [results] if isinstance(op, str) else results


def _require_positions(ops: Sequence[str], entries: tuple[float, ...]) -> None:
    """Along one axis, first and last need only the order of the chunks."""
    placed = {"argmin", "argmax", *(("first", "last") if entries[1:] else ())}.intersection(ops)
    if placed and math.isnan(sum(entries)):
        raise ValueError(
            f"{min(placed)} needs the sizes of the chunks; call compute_chunk_sizes() first"
        )


def reduce(
    values: Any,
    segment_ids: Any,
    num_segments: Any,
    op: Any,
    *,
    offsets: Any,
    weights: Any,
    axis: int,
    mode: Any,
    ignore: Any,
    gather: Any,
    scale: Any,
    fill_value: Any,
    **options: Any,
) -> Any:
    check_form(segment_ids, num_segments, offsets, mode, ignore)
    options["q"] = None if options["q"] is None else read_array(options["q"], "q").copy()
    several = isinstance(num_segments, tuple)
    if offsets is None and any(n is None for n in (num_segments if several else [num_segments])):
        raise ValueError("num_segments must be given, as it sets the shape of a lazy result")
    fills = one_for_each(fill_value, "fill_value", op)
    dtypes = one_for_each(options["dtype"], "dtype", op)
    for given in values, getattr(values, "_meta", None):  # that is of the type of Dask's chunks
        check_fill_units(given, op, fills)
    if options["skipna"] and is_column(values):
        values, nulls = nullable.read_values(values, dtypes)
        if nulls is not None:
            del options["dtype"]
            return nullable.reduce_present(
                functools.partial(reduce, offsets=None, axis=0, gather=None), segment_reduce,
                values, nulls, segment_ids, num_segments, op, offsets=offsets, weights=weights,
                axis=axis, mode=mode, ignore=ignore, gather=gather, scale=scale,
                fills=fills, dtypes=dtypes, **options,
            )  # fmt: skip
    values = lazy(values, "values")
    axis = np.lib.array_utils.normalize_axis_index(axis, values.ndim)
    gather = None if gather is None else lazy(gather, "gather", read_labels)
    if offsets is None:
        keys = _read_keys(
            segment_ids if several and isinstance(segment_ids, tuple) else [segment_ids]
        )
        entries, cut = keys[0].shape, functools.partial(_cut_keys, keys)
    else:
        entries = values.shape[axis : axis + 1] if gather is None else gather.shape
        shapes.check_gathered_vector(entries)
        longest = np.iinfo(np.intp).max if math.isnan(entries[0]) else entries[0]
        offsets = checked_offsets(read_offsets(offsets), longest)
        keys, cut = [], functools.partial(_cut_offsets, offsets)
        num_segments, mode = len(offsets) - 1, "drop"
    if not entries:
        raise ValueError("segment_ids is a scalar, but must have an axis to be cut into chunks")
    lazy_keys = list(filter(is_dask_collection, keys))
    ops: Any = tuple(op) if isinstance(op, tuple | list) else (op,)
    grid = _lay_out(values, lazy_keys, entries, axis, gather, scale, weights, is_ranked(ops))
    factors = grid.arrays[2]
    factor = "scale" if scale is not None else "weights" if weights is not None else None
    rules = {"mode": mode, "ignore": ignore, factor or "scale": empty_like(factors, ndim=1)}
    trials = _try_out(values, segment_ids, num_segments, op, **rules, **options)
    _require_positions(ops, entries)

    options["fill_value"] = tuple(None if fill is None else 0 for fill in fills)
    options["dtype"] = dtypes
    sizes = num_segments if several else [num_segments]
    job = Reduction(
        ops=ops,
        sizes=tuple(read_size(n, "num_segments") for n in sizes),
        several=several,
        axes=tuple(range(axis, axis + len(entries))),
        entries=entries,
        mode=mode,
        ignore=ignore,
        dtype=values.dtype,
        factor=factor,
        factor_dtype=None if factors is None else factors.dtype,
        unchecked=grid.unchecked,
        options=options,
    )
    by_block = _keys_by_block(grid, job.axes, None if lazy_keys else cut)
    token = tokenize([token_of(each) for each in (*keys, offsets, *fills)], job, grid.arrays)
    results = _trees.build(job, grid, by_block, trials, fills, token)
    return results[0] if isinstance(op, str) else tuple(results)
