"""Reduces integers that have nulls among them as integers, where float64 and NaN would round."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from cyops._core.base.ext import convert_value, is_column, read_array, read_labels
from cyops._core.base.shapes import broadcast_shape, check_weights
from cyops._core.columns import reader

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cyops._types import Array


def _is_integer(dtype: Any) -> bool:
    try:
        return dtype is not None and np.dtype(dtype).kind in "biu"
    except TypeError:  # for the reduction to word
        return False


def read_values(value: Any, dtypes: tuple[Any, ...]) -> tuple[Array, Array | None]:
    """A column under `skipna`, and its nulls if they must be left out by `reduce_present`."""
    column = reader.read_primitive(value, "values")
    if column.is_nullable_integer and any(map(_is_integer, dtypes)):
        return column.filled(), column.nulls()
    return reader.values_of(column, "values"), None


def _read_fill(fill: Any) -> Any:
    """A scalar stays one, since it takes the dtype of the result."""
    return read_array(fill, "fill_value") if is_column(fill) or np.ndim(fill) else fill


def _with_last_axis(fill: Any) -> Any:
    return fill[..., None] if np.ndim(fill) else fill


def reduce_present(
    reduce: Callable[..., Any],
    check: Callable[..., Array],
    values: Array,
    nulls: Array,
    ids: Any,
    sizes: Any,
    op: Any,
    *,
    offsets: Any,
    axis: int,
    mode: Any,
    ignore: Any,
    gather: Any,
    weights: Any,
    fills: Sequence[Any],
    dtypes: tuple[Any, ...],
    **options: Any,
) -> Any:
    """The nulls become one more key, whose True is ignored. So does each of the values' other axes.

    `check` is `segment_reduce` on arrays in memory, and `reduce` that or its lazy form. `fills` and
    `dtypes` have an item for each op.
    """
    several = isinstance(sizes, tuple) and isinstance(ids, tuple)
    keys: list[Any] = list(ids) if several else [ids]
    keys = [key if key is None else read_labels(key, "segment_ids") for key in keys]
    offsets = None if offsets is None else read_labels(offsets, "offsets")
    gather = None if gather is None else read_labels(gather, "gather")
    # This words any error in the segments as the caller gave them, and finds their number.
    shape = check(
        values, tuple(keys) if several else keys[0], sizes, "count", offsets=offsets, axis=axis,
        mode=mode, ignore=ignore, gather=gather,
    ).shape  # fmt: skip
    scalar_ids = offsets is None and not any(map(np.ndim, keys))
    axis = np.lib.array_utils.normalize_axis_index(axis, values.ndim + scalar_ids)
    if gather is not None:  # only a skipped entry can be out of range by now
        values, nulls = (x.take(gather.astype(np.intp), axis, mode="clip") for x in (values, nulls))
    if offsets is not None:
        lengths = np.diff(offsets.astype(np.intp), prepend=0, append=values.shape[axis])
        keys, mode = [np.arange(-1, len(offsets)).repeat(lengths)], "drop"
    entries = broadcast_shape([key.shape for key in keys], "segment_ids")
    end = axis + len(entries)
    before, after = values.shape[:axis], values.shape[end:]
    if weights is not None:
        weights = read_array(weights, "weights")
        weights = weights[check_weights(weights.shape, before, entries, after)]
    places = np.indices(values.shape, sparse=True)
    keys = [key[(..., *[None] * len(after))] for key in keys]
    ignores = ignore if several and ignore else (ignore,) * len(keys)
    ops = [op] if isinstance(op, str) else op
    fills = list(map(_read_fill, fills))
    # A position in a matrix counts its other axes too, so it is mended before it is filled.
    placed = [name in ("argmin", "argmax") and bool(before or after) for name in ops]
    own_fills = [
        None if is_placed else _with_last_axis(fill)
        for is_placed, fill in zip(placed, fills, strict=True)
    ]
    found = reduce(
        values, (*places[:axis], *keys, *places[end:], nulls), (*shape, 1), tuple(ops), mode=mode,
        ignore=(*[None] * len(before), *ignores, *[None] * len(after), 1), weights=weights,
        fill_value=tuple(own_fills), dtype=dtypes, **options,
    )  # fmt: skip
    results = [result[..., 0] for result in found]
    for k in np.flatnonzero(placed):
        empty = convert_value(-1 if fills[k] is None else fills[k], results[k].dtype, "fill_value")
        within = results[k] // math.prod(after) % math.prod(entries)
        results[k] = np.where(results[k] < 0, empty, within)
    return results[0] if isinstance(op, str) else tuple(results)
