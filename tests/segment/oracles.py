"""Plain NumPy twins of the segment functions: a loop over the segments."""

import math

import numpy as np

from tests.oracles import accumulator, kind, length_of, native, operand, resolve


def reduced_dtype(op, dtype, weighted=False):
    if weighted and (op == "count" or kind(dtype) in "biu"):
        return np.dtype(np.float64)
    if op in ("count", "argmin", "argmax"):
        return np.dtype(np.int64)
    if op in ("min", "max", "first", "last"):
        return np.dtype(dtype)
    return (np.sum if op in ("sum", "prod") else np.mean)(np.ones(1, dtype)).dtype


def _identity(op, dtype):
    if kind(dtype) == "f":
        low, high = -np.inf, np.inf
    elif kind(dtype) == "b":
        low, high = 0, 1
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return high if op.endswith("min") else low


def _is_nan_when_empty(op, dtype, skipna):
    return skipna and op in ("min", "max") and kind(dtype) == "f"


def _quantile(values, q):
    """NumPy's linear rule, which NumPy itself spoils beside an infinity."""
    if not len(values) or np.isnan(values).any():
        return np.nan
    rank, share = divmod(q * (len(values) - 1), 1)
    low, high = np.sort(values)[[int(rank), math.ceil(rank + share)]]
    return low if low == high else low * (1 - share) + high * share


def _first(hit, choices, otherwise):
    if not len(hit):
        return otherwise
    chosen = np.take_along_axis(np.broadcast_to(choices, hit.shape), hit.argmax(0)[None], 0)[0]
    return np.where(hit.any(0), chosen, np.array(otherwise).astype(chosen.dtype))


def _reduce(op, rows, valid, positions, weights=None, ddof=0, q=0.5):
    """Reduce one segment's rows, of shape (entries, columns), down each column."""
    wide = rows.astype(accumulator(rows.dtype))
    weights = 1 if weights is None else weights
    count = np.sum(valid * weights, axis=0)
    if op == "count":
        return count
    if op == "prod":  # whose partial results must not leave the range
        wider = np.longdouble if wide.dtype.kind == "f" else None
        return np.prod(wide, axis=0, where=valid, dtype=wider).astype(wide.dtype)
    if op == "sum":
        return np.sum(wide if np.ndim(weights) == 0 else wide * weights, axis=0, where=valid)
    if op in ("first", "last"):
        order = slice(None, None, 1 if op == "first" else -1)
        return _first(valid[order], wide[order], np.nan if wide.dtype.kind == "f" else 0)
    if op.endswith(("min", "max")):
        best = getattr(np, op[-3:])(wide, axis=0, where=valid, initial=_identity(op, rows.dtype))
        if op in ("min", "max"):
            return best
        return _first(valid & ((wide == best) | (wide != wide)), positions[:, None], -1)
    wide = wide * 1.0
    if op in ("median", "quantile"):
        return [_quantile(column[kept], q) for column, kept in zip(wide.T, valid.T, strict=True)]
    if op == "logsumexp":
        top = np.max(wide, axis=0, where=valid, initial=-np.inf)
        top = np.where(np.isfinite(top), top, 0)
        return top + np.log(np.sum(np.exp(wide - top), axis=0, where=valid))
    mean = np.sum(wide * weights, axis=0, where=valid) / count
    if op == "mean":
        return mean
    squares = np.sum(weights * (wide - mean) ** 2, axis=0, where=valid)
    var = np.where(count > ddof, squares / (count - ddof), np.nan)
    return var if op == "var" else np.sqrt(var)


def _as_rows(values, axis, rank):
    """Return values as (entries, columns), and the shapes on either side of the entries."""
    before, after = values.shape[:axis], values.shape[axis + rank :]
    entries = math.prod(values.shape[axis : axis + rank])
    rows = np.moveaxis(values.reshape(*before, entries, *after), axis, 0)
    return rows.reshape(entries, math.prod(before + after)), before, after


def _slots(entries, segment_ids, num_segments, offsets, mode, ignore):
    """Each entry's segment or -1, and the shape of the segments."""
    if offsets is not None:
        slots = np.full(entries, -1)
        for segment in range(len(offsets) - 1):
            slots[offsets[segment] : offsets[segment + 1]] = segment
        return slots, (len(offsets) - 1,)
    if not isinstance(num_segments, tuple):
        n = length_of(segment_ids, ignore) if num_segments is None else num_segments
        return resolve(segment_ids, n, mode, ignore), (n,)
    keys = zip(segment_ids, num_segments, ignore or [None] * len(num_segments), strict=True)
    each = np.broadcast_arrays(*(resolve(ids, n, mode, k) for ids, n, k in keys))
    flat = np.ravel_multi_index(each, num_segments, "clip")
    return np.where(np.min(each, 0) < 0, -1, flat), num_segments


@np.errstate(all="ignore")
def segment_reduce(
    values,
    segment_ids=None,
    num_segments=None,
    op="sum",
    *,
    offsets=None,
    weights=None,
    q=0.5,
    axis=0,
    mode="raise",
    ignore=None,
    gather=None,
    scale=None,
    fill_value=None,
    skipna=False,
    ddof=0,
    dtype=None,
):
    """For one op, and one q."""
    values = native(values)
    axis %= values.ndim
    entries = values.shape[axis] if gather is None else np.size(gather)
    slots, sizes = _slots(entries, segment_ids, num_segments, offsets, mode, ignore)
    values, numpys = operand(values, slots >= 0, axis, gather, scale, None)
    rows, before, after = _as_rows(values, axis, slots.ndim)
    valid = rows == rows if skipna else np.full(rows.shape, True)
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        if weights.shape == slots.shape:
            weights = weights.reshape(weights.shape + (1,) * len(after))
        weights = _as_rows(np.broadcast_to(weights, values.shape), axis, slots.ndim)[0]
        valid &= weights != 0
    dtype = dtype or reduced_dtype(op, numpys, weights is not None)
    result = np.empty((math.prod(sizes), rows.shape[1]), dtype)
    empty = np.empty(result.shape, bool)
    for segment in range(len(result)):
        at = np.flatnonzero(slots == segment)
        own = None if weights is None else weights[at]
        result[segment] = _reduce(op, rows[at], valid[at], at, own, ddof, q)
        empty[segment] = ~valid[at].any(axis=0)
    result, empty = (
        np.moveaxis(a.reshape(len(a), *before, *after), 0, axis).reshape(*before, *sizes, *after)
        for a in (result, empty)
    )
    if fill_value is None and _is_nan_when_empty(op, values.dtype, skipna):
        fill_value = np.nan
    if fill_value is not None:
        result = np.where(empty, np.asarray(fill_value).astype(result.dtype), result)
    return result


def _for_each_entry(compute, values, segment_ids, num_segments, offsets, axis, mode, ignore):
    values = native(values)
    axis %= values.ndim
    slots, _ = _slots(values.shape[axis], segment_ids, num_segments, offsets, mode, ignore)
    rows, before, after = _as_rows(values, axis, slots.ndim)
    result = compute(rows, slots.ravel())
    return np.moveaxis(result.reshape(len(rows), *before, *after), 0, axis).reshape(values.shape)


@np.errstate(all="ignore")
def segment_softmax(
    scores,
    segment_ids=None,
    num_segments=None,
    *,
    offsets=None,
    axis=0,
    mode="raise",
    ignore=None,
    log=False,
):
    def compute(rows, slots):
        wide, result = rows.astype(np.float64), np.full(rows.shape, -np.inf)
        for segment in np.unique(slots[slots >= 0]):
            shifted = wide[slots == segment] - wide[slots == segment].max(axis=0)
            result[slots == segment] = shifted - np.log(np.exp(shifted).sum(axis=0))
        result[wide == -np.inf] = -np.inf
        return (result if log else np.exp(result)).astype(reduced_dtype("mean", rows.dtype))

    return _for_each_entry(compute, scores, segment_ids, num_segments, offsets, axis, mode, ignore)


def _running(op, rows, valid, start):
    wide = rows.astype(accumulator(rows.dtype))
    if op == "count":
        return valid.cumsum(0)
    if op == "last":
        latest = np.maximum.accumulate(np.where(valid, np.arange(len(rows))[:, None], -1))
        return np.where(latest < 0, start, np.take_along_axis(wide, latest, 0))
    ufunc = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}[op]
    return ufunc.accumulate(np.where(valid, wide, start))


@np.errstate(all="ignore")
def segment_scan(
    values,
    segment_ids=None,
    num_segments=None,
    op="sum",
    *,
    offsets=None,
    axis=0,
    mode="raise",
    ignore=None,
    skipna=False,
):
    def compute(rows, slots):
        valid = rows == rows if skipna else np.full(rows.shape, True)
        start = _reduce(op, rows[:0], valid[:0], None)
        result = np.full(rows.shape, start, reduced_dtype(op, rows.dtype))
        seen = np.full(rows.shape, False)
        for segment in np.unique(slots[slots >= 0]):
            members = slots == segment
            result[members] = _running(op, rows[members], valid[members], start)
            seen[members] = np.logical_or.accumulate(valid[members])
        if _is_nan_when_empty(op, rows.dtype, skipna):
            result[~seen] = np.nan
        return result

    return _for_each_entry(compute, values, segment_ids, num_segments, offsets, axis, mode, ignore)
