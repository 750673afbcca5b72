"""The entry points of the segment family."""
cimport numpy as cnp

from cyops._core.base.arguments cimport as_index_array, as_mode, as_size, shape_of
from cyops._core.base.conversions cimport converted
from cyops._core.base.dtypes cimport is_complex
from cyops._core.bincount.api cimport count_small
from cyops._core.segment.by_ids cimport claim_pages, take_logs, walk_ids
from cyops._core.segment.by_offsets cimport walk_offsets
from cyops._core.segment.reducing cimport (
    Reducer,
    Wish,
    new_reducer,
    one_for_each,
    read_ops,
    reducer_for,
)
from cyops._core.segment.reductions cimport Reduction, reduction_for
from cyops._core.segment.segments cimport Segments, read_segments
from cyops._core.segment.sorting cimport sort_entries
from cyops._core.segment.tracks cimport (
    LOG_SHARING,
    REDUCING,
    SCANNING,
    SHARING,
    Purpose,
    Records,
    read_records,
    start_records,
)
from cyops._loops.base.support cimport intp
from cyops._loops.segment.table cimport MOST_FIELDS

import numpy as np

cnp.import_array()

cdef Reduction LOG_SUM = reduction_for("logsumexp", None, None)


cdef cnp.ndarray reduce_small(object values, object ids, intp length, bint averaged):
    """The sums or means of a short, plain vector of floats. None for anything else."""
    cdef cnp.ndarray counts, sums = count_small(ids, values, length, length)
    cdef intp i
    if sums is None or (<cnp.ndarray>values).ndim != 1:
        return None
    if averaged:
        counts = count_small(ids, None, length, length)
        if counts is None:  # another thread has rewritten the ids
            return None
        for i in range(length):
            (<double*>sums.data)[i] /= (<intp*>counts.data)[i]
    return converted(sums, (<cnp.ndarray>values).descr, "the result")


def segment_reduce(
    values, segment_ids, num_segments, op, offsets, weights, q, axis, mode, ignore, gather, scale,
    fill_value, skipna, ddof, dtype, /
):
    if (type(op) is str and op in ("sum", "mean") and values is not None
            and type(num_segments) is int and 0 < num_segments < 1 << 16
            and type(axis) is int and axis == 0 and skipna is False
            and offsets is weights is q is ignore is gather is scale is fill_value is dtype is None
            and as_mode(mode) >= 0 and as_size(ddof, "ddof") >= 0):
        small = reduce_small(values, segment_ids, num_segments, op == "mean")
        if small is not None:
            return small
    cdef list reductions = read_ops(op, scale is not None, weights is not None, q is not None)
    cdef tuple fill_values = one_for_each(fill_value, "fill_value", op)
    cdef Segments segments = read_segments(
        "values", values, True, segment_ids, num_segments, offsets, axis, mode, ignore, gather)
    segments.take_factors(scale, weights)
    segments.simplify()
    cdef Reducer reducer = reducer_for(
        segments, reductions, one_for_each(dtype, "dtype", op), fill_values, skipna, ddof, q, True)
    cdef intp k, count = len(reductions)
    fills = [reducer.read_fill(reducer.wishes[k], fill_values[k]) for k in range(count)]
    cdef cnp.ndarray quantiles = reducer.quantiles()
    cdef list arrays = [] if quantiles is not None and not reducer.dtypes else reducer.reduce()
    results = [
        reducer.deliver(reducer.wishes[k], arrays, quantiles, fills[k]) for k in range(count)]
    return results[0] if isinstance(op, str) else tuple(results)


cdef int walk_entries(Reducer reducer) except -1:
    """Give each entry that is not skipped its result."""
    cdef Segments segments = reducer.segments
    cdef Purpose purpose = reducer.tracks.purpose
    if not reducer.has_cells():
        return segments.verify()
    if segments.offsets is not None:
        return walk_offsets(&reducer.tracks, segments, purpose)
    cdef Records records = reducer.start()
    if purpose != SCANNING:
        walk_ids(&reducer.tracks, segments, REDUCING, records)
        take_logs(&reducer.tracks, records, reducer.tracks.rows)
    return walk_ids(&reducer.tracks, segments, purpose, records)


def segment_softmax(scores, segment_ids, num_segments, offsets, axis, mode, ignore, log, /):
    cdef Segments segments = read_segments(
        "scores", scores, False, segment_ids, num_segments, offsets, axis, mode, ignore, None)
    if is_complex(segments.kind):
        raise TypeError(f"scores has dtype {segments.dtype}, but must be real")
    segments.simplify()
    cdef Reducer reducer = new_reducer(segments, LOG_SHARING if log else SHARING, False, True, 1)
    cdef cnp.ndarray out = segments.new_entries(reducer.add_wish(LOG_SUM, None, False).natural)
    reducer.bind(out)
    if segments.may_skip():
        out.fill(-np.inf if log else 0)
    walk_entries(reducer)
    return segments.turn_back(out)


cdef cnp.ndarray of_nothing(Reducer reducer):
    """The lone output of an empty segment."""
    cdef double[MOST_FIELDS] state, buffer
    cdef Records records = Records(<char*>state, 1, 1, 0, 0)
    cdef cnp.ndarray value = np.empty((), reducer.dtypes[0])
    start_records(&reducer.tracks, records, 1, 1)
    read_records(
        &reducer.tracks, reducer.tracks.outputs, records, 1, 1, NULL, <char*>buffer, value.data)
    return value


def segment_scan(values, segment_ids, num_segments, op, offsets, axis, mode, ignore, skipna, /):
    cdef Reduction reduction = reduction_for(op, "scan", None)
    cdef Segments segments = read_segments(
        "values", values, True, segment_ids, num_segments, offsets, axis, mode, ignore, None)
    segments.simplify()
    cdef Reducer reducer = new_reducer(segments, SCANNING, skipna, True, 1)
    cdef Wish wish = reducer.add_wish(reduction, None, False)
    cdef cnp.ndarray out = segments.new_entries(wish.natural)
    reducer.bind(out)
    if segments.may_skip():
        out.view(reducer.dtypes[0])[...] = of_nothing(reducer)
    elif segments.offsets is None:
        claim_pages(out)
    walk_entries(reducer)
    return segments.turn_back(out)


def segment_sort(segment_ids, num_segments, mode, ignore, /):
    cdef cnp.ndarray ids = as_index_array(segment_ids, "segment_ids", True)
    if ids.ndim != 1:
        raise ValueError(f"segment_ids has shape {shape_of(ids)}, but must have one axis")
    if num_segments is not None:
        as_size(num_segments, "num_segments")
    cdef Segments segments = read_segments(
        "segment_ids", ids, False, ids, num_segments, None, 0, mode, ignore, None)
    segments.simplify()
    return sort_entries(segments)
