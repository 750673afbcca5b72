"""Lazy counts, reductions, one-hot encoding and sampling on Dask arrays.

Each function has the arguments, results and errors of its namesake in `cyops`, and runs it on each
chunk. An error in the data is raised by ``compute``, with its position in the whole array.
"""

from __future__ import annotations

import functools as _functools
import typing as _typing

import dask.array as _da
import numpy as _np

import cyops as _cyops
from cyops._core.base import errors as _errors
from cyops._core.base import ext as _base
from cyops._core.bins import ext as _bins
from cyops._core.categorical import ext as _categorical
from cyops._core.rng import ext as _rng
from cyops.dask import _chunks, _counts, _segments

if _typing.TYPE_CHECKING:
    from typing import Any

    from numpy.typing import ArrayLike, DTypeLike

    from cyops._types import (
        Array,
        Ignore,
        Indices,
        Mode,
        SamplingMethod,
        Seed,
        SegmentOp,
        SegmentOps,
        Sizes,
    )

__all__ = [
    "bincount",
    "bucketize",
    "categorical",
    "histogram",
    "one_hot",
    "segment_reduce",
    "value_counts",
]


def bincount(
    x: ArrayLike,
    weights: ArrayLike | None = None,
    minlength: int | None = 0,
    maxlength: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    axis: int | None = None,
    binary_output: bool = False,
    ignore: int | None = None,
) -> _da.Array:
    """`cyops.bincount`, with a length of `minlength`, which must be given.

    With an equal `maxlength`, larger values are dropped. Without, they are a `ValueError`.

    Examples
    --------
    >>> import cyops.dask, dask.array as da
    >>> x = da.from_array([0, 6, 1, 1], chunks=2)
    >>> cyops.dask.bincount(x, minlength=3, maxlength=3).compute()
    array([1, 2, 0])
    """
    labels = _chunks.lazy(x, "x", _base.read_labels)
    amounts = None if weights is None else _chunks.stretch(weights, "weights", labels.shape)
    trial = _functools.partial(
        _cyops.bincount, _chunks.empty_like(labels), _chunks.empty_like(amounts), minlength,
        maxlength, axis=axis, binary_output=binary_output, ignore=ignore,
    )  # fmt: skip
    partial, result = trial().dtype, trial(dtype).dtype
    length = _base.read_size(minlength or 0, "minlength")
    if not length and maxlength != 0:
        raise ValueError("minlength must be given, and maxlength too to drop larger values")
    longest = length + (maxlength != length)  # one bin more shows that a value is too large
    if labels.ndim == 0:
        labels, amounts = labels[None], None if amounts is None else amounts[None]
    axes = tuple(range(labels.ndim)) if axis is None else (int(axis) % labels.ndim,)

    def count(origin: _chunks.Origin, x: Array, weights: Array | None) -> Array:
        with _chunks.located(origin):
            counts = _cyops.bincount(x, weights, length, longest, axis=axis, ignore=ignore)
            if counts.shape[axes[0]] > length:
                place = _np.argwhere((x >= length) & (x != ignore))[0].tolist()
                text = f"but must be below minlength = {length}; pass an equal maxlength to drop it"
                raise _errors.about_item(ValueError, "x", place, f"= {x[tuple(place)]}, {text}")
        return counts

    grid = _chunks.Grid([labels, amounts])
    if binary_output:
        return (grid.total(count, partial, axes, [length]) != 0).astype(result)
    return grid.count(count, partial, result, axes, [length])


def histogram(
    x: ArrayLike | tuple[ArrayLike, ...],
    bins: Any = 10,
    range: Any = None,
    weights: ArrayLike | None = None,
    *,
    axis: int | None = None,
) -> tuple[_da.Array, Any]:
    """`cyops.histogram`, with edges or a range, which must be given. The edges are not lazy.

    Examples
    --------
    >>> import cyops.dask, dask.array as da
    >>> counts, edges = cyops.dask.histogram(da.arange(5.0, chunks=2), 2, (0, 4))
    >>> counts.compute(), edges
    (array([2, 3]), array([0., 2., 4.]))
    """
    return _counts.histogram(x, bins, range, weights, axis)


def bucketize(x: ArrayLike, edges: ArrayLike, *, right: bool = False) -> _da.Array:
    """`cyops.bucketize`. The edges are read into memory.

    Examples
    --------
    >>> import cyops.dask, dask.array as da
    >>> cyops.dask.bucketize(da.arange(4, chunks=2), [0, 1, 2]).compute()
    array([ 0,  1,  1, -1])
    """
    given, nulls, bounds = _bins.read_measured(x, edges, _chunks.is_lazy)
    values, bounds = _chunks.lazy(given, "x"), bounds.copy()
    meta = _cyops.bucketize(_chunks.empty_like(values), bounds)
    ids = values.map_blocks(
        _functools.partial(_cyops.bucketize, edges=bounds, right=right), meta=meta
    )
    return ids if nulls is None else _da.where(_chunks.lazy(nulls, "x"), -1, ids)


def value_counts(
    keys: ArrayLike | tuple[ArrayLike, ...],
    weights: ArrayLike | None = None,
    *,
    sort: bool = False,
    dropna: bool = True,
) -> tuple[Any, _da.Array]:
    """`cyops.value_counts`. Each result is one chunk, whose length is unknown until it is computed.

    Examples
    --------
    >>> import cyops.dask, dask, dask.array as da
    >>> dask.compute(*cyops.dask.value_counts(da.from_array(["b", "a", "b"], chunks=2)))
    (array(['b', 'a'], dtype='<U1'), array([2, 1]))
    """
    return _counts.value_counts(keys, weights, sort, dropna)


def segment_reduce(
    values: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    op: SegmentOp | SegmentOps = "sum",
    *,
    offsets: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    q: ArrayLike | None = None,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    gather: ArrayLike | None = None,
    scale: ArrayLike | None = None,
    fill_value: Any = None,
    skipna: bool = False,
    ddof: int = 0,
    dtype: Any = None,
) -> Any:
    """`cyops.segment_reduce`. With ids, `num_segments` must be given.

    A median or a quantile needs each segment within one chunk. With `gather`, the chunks of
    `values` are joined along `axis`, so that axis must fit in memory.

    Examples
    --------
    >>> import cyops.dask, dask.array as da
    >>> cyops.dask.segment_reduce(da.arange(4.0, chunks=3), [0, 1, 0, 1], 2, "mean").compute()
    array([1., 2.])
    """
    return _segments.reduce(
        values, segment_ids, num_segments, op, offsets=offsets, weights=weights, q=q, axis=axis,
        mode=mode, ignore=ignore, gather=gather, scale=scale, fill_value=fill_value, skipna=skipna,
        ddof=ddof, dtype=dtype,
    )  # fmt: skip


def one_hot(
    indices: ArrayLike,
    depth: int,
    on_value: object = None,
    off_value: object = None,
    axis: int | None = -1,
    dtype: DTypeLike | None = None,
    *,
    mode: Mode = "drop",
    ignore: int | None = None,
    out: None = None,
) -> _da.Array:
    """`cyops.one_hot`, without `out`. The new axis is one chunk.

    Examples
    --------
    >>> import cyops.dask, dask.array as da
    >>> cyops.dask.one_hot(da.arange(2, chunks=1), 2, dtype=bool).compute()
    array([[ True, False],
           [False,  True]])
    """
    if out is not None:
        raise NotImplementedError("a lazy result has no out; pass it to dask.array.store")
    labels = _chunks.lazy(indices, "indices", _base.read_labels)
    options: dict[str, Any] = {"axis": axis, "dtype": dtype, "mode": mode, "ignore": ignore}

    def encode(origin: _chunks.Origin, chunk: Array) -> Array:
        with _chunks.located(origin):
            return _cyops.one_hot(chunk, depth, on_value, off_value, **options)

    _cyops.one_hot([], depth, mode=mode, ignore=ignore)
    trial = _cyops.one_hot(_chunks.empty_like(labels), depth, on_value, off_value, axis, dtype)
    at = labels.ndim if axis is None else int(axis) % trial.ndim
    return _chunks.Grid([labels]).map(encode, trial.dtype, {}, at, [trial.shape[at]])


def categorical(
    logits: ArrayLike | None = None,
    num_samples: int | None = None,
    dtype: DTypeLike | None = _np.int64,
    seed: Seed | list[Any] | Array = None,
    *,
    probs: ArrayLike | None = None,
    replace: bool = True,
    temperature: ArrayLike = 1.0,
    top_k: ArrayLike | None = None,
    top_p: ArrayLike | None = None,
    min_p: ArrayLike | None = None,
    return_logprobs: bool = False,
    mask: ArrayLike | None = None,
    method: SamplingMethod = "independent",
) -> Any:
    """`cyops.categorical`. The chunks of a row are joined, so a row must fit in memory.

    The seed is read at once, so computing the result again repeats it. The draws depend on the
    seed and the chunks. With an int for each row as `seed` they are those of `cyops.categorical`.

    Examples
    --------
    >>> import cyops.dask, dask.array as da
    >>> cyops.dask.categorical(probs=da.eye(3, chunks=2), seed=0).compute()
    array([0, 1, 2])
    """
    name = _categorical.name_rows(logits, probs)
    rows = _chunks.lazy(logits if probs is None else probs, name)
    _categorical.check_classes(name, rows.ndim)
    if _np.isnan(rows.shape[-1]):
        raise ValueError(f"{name} has an unknown number of classes; call compute_chunk_sizes()")
    batch, last = rows.shape[:-1], rows.ndim - 1
    options: dict[str, Any] = {"dtype": dtype, "replace": replace, "method": method}
    options["num_samples"] = 1 if num_samples is None else num_samples
    by_row = {}
    if mask is not None:
        flags = _chunks.lazy(mask, "mask", lambda value, _: _categorical.read_mask(value))
        flags = _chunks.stretch(flags, "mask", _categorical.mask_shape(flags, rows.shape))
        by_row["mask"] = flags.rechunk({last: -1})
    filters = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "min_p": min_p}
    for setting, value in filters.items():
        if isinstance(value, _da.Array) or _base.is_column(value) or _np.ndim(value):  # type: ignore[arg-type]
            by_row[setting] = _chunks.stretch(value, setting, batch)[..., None]
        else:
            options[setting] = value
    seeds = _categorical.row_seeds(seed, name, rows)
    if seeds is not None:
        by_row["seed"] = _fixed_seeds(seeds, rows)[..., None]
    entropy = _rng.entropy_of(seed) if seeds is None else None
    no_rows: dict[str, Any] = {name: _np.zeros((0, rows.shape[-1]), rows.dtype)}
    _cyops.categorical(num_samples=num_samples, replace=replace, method=method, **no_rows)
    trial = _cyops.categorical(**options, **no_rows)
    pair = _np.dtype([("samples", trial.dtype), ("logprobs", _np.float64)])
    keys = tuple(by_row)

    def draw(origin: _chunks.Origin, chunk: Array, *columns: Array) -> Any:
        more: dict[str, Any] = {
            key: c if key == "mask" else c[..., 0] for key, c in zip(keys, columns, strict=True)
        }
        if entropy is None:
            more["seed"] = more["seed"].tolist()
        else:
            more["seed"] = _np.random.SeedSequence(entropy, spawn_key=origin.block)
        more[name] = chunk
        with _chunks.located(origin):
            drawn = _cyops.categorical(**options, **more, return_logprobs=return_logprobs)
        return _np.rec.fromarrays(drawn, pair).view(pair, _np.ndarray) if return_logprobs else drawn

    grid = _chunks.Grid([rows, *by_row.values()], [last])
    drawn = grid.map(draw, pair if return_logprobs else trial.dtype, {last: trial.shape[-1]})
    drawn = drawn[..., 0] if num_samples is None else drawn
    return (drawn["samples"], drawn["logprobs"]) if return_logprobs else drawn


def _fixed_seeds(seeds: list[Any], rows: _da.Array) -> _da.Array:
    """Seeds that give the same draws whenever and wherever they are used."""
    fixed = _np.empty(len(seeds), object)
    for row, seed in enumerate(seeds):
        entropy = _rng.entropy_of(seed)
        repeatable = isinstance(seed, int | _np.integer | _np.random.SeedSequence)
        fixed[row] = seed if repeatable else entropy
    return _da.from_array(fixed, rows.chunks[:1], name=f"seeds-{_chunks.token_of(fixed)}")
