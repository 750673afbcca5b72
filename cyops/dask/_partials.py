"""Segment reductions in parts: what each chunk reports, and how the reports are merged."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, cast

import dask.array as da
import numpy as np

from cyops._core.base.arguments import read_labels, read_size
from cyops._core.base.conversions import convert_result, convert_value, read_scale, unwrap_result
from cyops._core.base.shapes import check_gather, check_scale
from cyops._core.segment.api import check_cover, divide_squares, divide_sums, segment_moments
from cyops._segments import segment_reduce
from cyops.dask._chunks import Grid, Origin, empty_like, lazy, located, stretch

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cyops._types import Array, SegmentOp

# A report is a structured array. But for the moments, a field is the result of the op of its name.
_FIELDS = {"mean": ("sum", "count"), "argmin": ("min", "argmin"), "argmax": ("max", "argmax")}
_ROUNDED = "rounded "  # before an op on integers: its float64 result, which shows a wrap
_MOMENTS = {"count": np.int64, "mean": np.float64, "residual": np.float64, "squares": np.float64}
_UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add,
    _ROUNDED + "sum": np.add,
    _ROUNDED + "prod": np.multiply,
    "count": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "logsumexp": np.logaddexp,
}
_NOWHERE = np.iinfo(np.int64).max


def lay_out(
    values: Any, segment_ids: Any, axis: int, gather: Any, scale: Any
) -> tuple[Grid, tuple[int, ...]]:
    """The four arrays at one rank, and the axes that the ids cover."""
    values, ids = lazy(values, "values"), lazy(segment_ids, "segment_ids", read_labels)
    if ids.ndim == 0:
        raise ValueError("segment_ids is a scalar, but must have an axis to be cut into chunks")
    axis = np.lib.array_utils.normalize_axis_index(axis, values.ndim)
    axes = tuple(range(axis, axis + ids.ndim))
    if gather is not None:
        gather = lazy(gather, "gather", read_labels)
        check_gather(gather.shape, "segment_ids", ids.shape)
        values = values[(slice(None),) * (axis + 1) + (None,) * (ids.ndim - 1)]
    else:
        check_cover("values", values.shape, ids.shape, axis)
    if scale is not None:
        scale = lazy(scale, "scale", lambda given, _: read_scale(given, values.dtype))
        shape = (*values.shape[:axis], *ids.shape, *values.shape[axes[-1] + 1 :])
        check_scale(scale.shape, shape)
        scale = stretch(scale, "scale", shape)
    place = tuple(slice(None) if d in axes else None for d in range(values.ndim))
    if gather is None:
        return Grid([values, ids[place], None, scale]), axes
    return Grid([values, ids[place], gather[place], scale], axes), axes


def reduce(
    grid: Grid,
    axes: tuple[int, ...],
    length: int,
    op: str,
    fill_value: Any,
    ddof: int,
    dtype: DTypeLike | None,
    **options: Any,
) -> da.Array:
    length, ids_shape = read_size(length, "num_segments"), [sum(grid.chunks[d]) for d in axes]
    no_values, no_ids, no_gather, no_scale = (empty_like(array, ndim=1) for array in grid.arrays)

    def of_nothing(op: Any, **more: Any) -> Array:
        scale = no_scale if op == "sum" else None
        return segment_reduce(
            no_values, no_ids, 1, op, gather=no_gather, scale=scale, **options, **more
        )

    empty = of_nothing(op, ddof=ddof, dtype=dtype)
    if op.startswith("arg") and math.isnan(sum(ids_shape)):
        raise ValueError(f"{op} needs the sizes of the chunks; call compute_chunk_sizes() first")
    if fill_value is None and dtype is not None and op in ("min", "max"):
        fill_value = empty[0]
    fields = [*_FIELDS.get(op, [op]), *([] if fill_value is None else ["count"])]
    dtypes = {name: _widened(of_nothing(name).dtype) for name in fields}
    if op == "mean":
        dtypes["sum"] = np.promote_types(dtypes["sum"], np.float64)
    elif op in ("sum", "prod") and _is_whole(dtypes[op]) and not _is_whole(empty.dtype):
        dtypes[_ROUNDED + op] = np.float64
    elif op in ("var", "std"):
        dtypes = dict(_MOMENTS)
    report = np.dtype(list(dtypes.items()))

    def summarise(origin: Origin, values: Array, ids: Array, gather: Any, scale: Any) -> Array:
        own = tuple(slice(None) if d in axes else 0 for d in range(ids.ndim))
        shape = (*values.shape[: axes[0]], length, *values.shape[axes[-1] + 1 :])
        if gather is not None:
            values, gather = values.squeeze(axes[1:]), gather[own]
        part = np.empty(shape, report)
        shared = {"axis": axes[0], "gather": gather, **options}
        with located(origin, axes[0]):
            if op in ("var", "std"):
                moments = segment_moments(values, ids[own], length, **shared)
                for name, moment in zip(_MOMENTS, moments, strict=True):
                    part[name] = moment
                return part
            for name in dtypes:
                own_op = cast("SegmentOp", name.removeprefix(_ROUNDED))
                part[name] = segment_reduce(
                    values, ids[own], length, own_op, dtype=report[name],
                    scale=scale if own_op == "sum" else None, **shared,
                )  # fmt: skip
        if op.startswith("arg"):
            starts = [int(origin.starts[d]) for d in axes]
            part[op] = _positions_in_whole(part[op], ids[own].shape, starts, ids_shape)
        return part

    def finish(merged: Array, fill: Array | None) -> Array:
        result = _result_of(op, merged, ddof)
        if fill is None:
            return convert_result(result, empty.dtype)
        is_empty = merged["count"] == 0
        result = convert_result(np.where(is_empty, result.dtype.type(0), result), empty.dtype)
        return np.where(is_empty, convert_value(fill, empty.dtype, "fill_value"), result)

    reports = grid.partials(summarise, report, axes, length)
    merged = da.reduction(
        reports, _merge, _merge, axes, dtype=report, meta=empty_like(reports), name="merge"
    )
    if fill_value is not None:
        given = lazy(fill_value, "fill_value", lambda v, name: convert_value(v, empty.dtype, name))
        merged, fill_value = Grid([merged, stretch(given, "fill_value", merged.shape)]).arrays
    return da.map_blocks(
        finish, merged, fill_value, chunks=merged.chunks, meta=empty_like(merged, empty.dtype)
    )


def _is_whole(dtype: DTypeLike) -> bool:
    return np.dtype(dtype).kind in "iu"


def _widened(dtype: np.dtype[Any]) -> DTypeLike:
    """Reports keep the accumulator's precision, so that the result is rounded once."""
    return dtype if dtype.kind in "biu" else np.complex128 if dtype.kind == "c" else np.float64


def _positions_in_whole(
    flat: Array, shape: tuple[int, ...], starts: list[int], whole: list[int]
) -> Array:
    found = flat >= 0
    places = np.unravel_index(flat[found], shape)
    positions = np.full(flat.shape, _NOWHERE)
    positions[found] = np.ravel_multi_index(tuple(map(np.add, places, starts)), whole)
    return positions


def _merge(reports: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    names = reports.dtype.names or ()
    merged = np.empty([1 if d in axis else n for d, n in enumerate(reports.shape)], reports.dtype)
    with np.errstate(all="ignore"):
        for name in _UFUNCS.keys() & names:
            merged[name] = _UFUNCS[name].reduce(reports[name], axis, keepdims=True)
        for name in {"argmin", "argmax"}.intersection(names):
            best = reports[name[3:]]
            wins = (best == merged[name[3:]]) | (best != best)
            merged[name] = reports[name].min(axis, keepdims=True, where=wins, initial=_NOWHERE)
        if "squares" in names:
            _merge_moments(reports, merged, axis)
    return merged if keepdims else merged.squeeze(axis)


def _merge_moments(reports: Array, merged: Array, axis: tuple[int, ...]) -> None:
    """The update of Chan, Golub and LeVeque, about one of the means so that the gaps are exact."""
    used: dict[str, Any] = {"axis": axis, "keepdims": True, "where": reports["count"] > 0}
    merged["mean"] = np.max(reports["mean"], initial=-np.inf, **used)
    gaps = (reports["mean"] - merged["mean"]) + reports["residual"]
    merged["residual"] = np.sum(reports["count"] * gaps, **used) / merged["count"]
    between = reports["count"] * (gaps - merged["residual"]) ** 2
    merged["squares"] = np.sum(reports["squares"] + between, **used)


def _result_of(op: str, merged: Array, ddof: int) -> Array:
    with np.errstate(all="ignore"):
        if op == "mean":
            return divide_sums(merged["sum"].copy(), merged["count"])
        if op in ("var", "std"):
            variance = divide_squares(merged["squares"], merged["count"], ddof)
            return variance if op == "var" else np.sqrt(variance)
    if op.startswith("arg"):
        return np.where(merged[op] == _NOWHERE, -1, merged[op])
    if _ROUNDED + op in (merged.dtype.names or ()):
        return unwrap_result(merged[op], merged[_ROUNDED + op])
    return merged[op].copy()
