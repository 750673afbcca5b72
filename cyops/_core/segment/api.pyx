"""Reductions, scans and softmax over segments, which are given as ids or as offsets."""
cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY

from cyops._core.base.arguments cimport as_index_array, as_mode, as_size, shape_of
from cyops._core.base.dtypes cimport is_complex
from cyops._core.base.foreign cimport is_column, require_same_units
from cyops._core.segment.by_ids cimport close_table, walk_ids
from cyops._core.segment.by_offsets cimport walk_offsets
from cyops._core.segment.offsets cimport offsets_if_sorted
from cyops._core.segment.reducing cimport (
    Reducer,
    Wish,
    new_reducer,
    one_for_each,
    read_ops,
    reducer_for,
)
from cyops._core.segment.reductions cimport (
    WIDEST_REDUCED_APART,
    Reduction,
    reduction_for,
    widest_turned,
)
from cyops._core.segment.segments cimport Segments, read_segments
from cyops._core.segment.shortcuts cimport reduce_by_shortcut, take_rows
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
from cyops._loops.base.table cimport RAISE
from cyops._loops.segment.table cimport MOST_FIELDS

import numpy as np

cnp.import_array()

cdef enum:
    WIDEST_SCANNED_APART = 8  # cells in a row; the columns of a narrower one are taken apart
    FEWEST_TAKEN = 3072  # values or results, which repay a second call

cdef cnp.ndarray ONE = np.ones((), np.int64)
cdef slice BACKWARD = slice(None, None, -1)
cdef Reduction LOG_SUM = reduction_for("logsumexp", None, None)


cdef cnp.ndarray edges_by_ids(Segments segments, str op, size, mode, ignore):
    """The first or last values by one vector of ids. None where their states are quickest."""
    ids = segments.ids.arrays[0]
    cdef double cells = <double>segments.before * segments.width
    if is_complex(segments.kind) or not segments.entries or (
            cells * max(segments.entries, segments.length) < FEWEST_TAKEN):
        return None
    values = segments.values.view(segments.dtype)
    # No other rows are read, but those of empty segments are written twice.
    if cells >= 4 and segments.entries >= (1 if op == "first" else 2) * segments.length:
        numbers = segment_reduce(
            np.arange(1, segments.entries + 1), ids, size, op, mode=mode, ignore=ignore)
        return take_rows(values, numbers - 1, segments.axis)  # an empty segment gives 0
    if op == "first" and segments.entries < 16 * segments.length:  # backward, it is a scatter
        segments.verify()
        return segment_reduce(values[(slice(None),) * segments.axis + (BACKWARD,)], ids[BACKWARD],
                              size, "last", axis=segments.axis, mode=mode, ignore=ignore)
    return None


cdef bint is_quicker_as_given(Segments segments, str op) except -1:
    """Planes share their counts, and `last` by ids is a scatter that only long runs would beat."""
    return op == "count" and segments.before > 1 or op == "last" and not (
        segments.offsets_given or segments.entries >= 16 * segments.length)


cdef cnp.ndarray of_nothing(Reducer reducer):
    """The lone output of an empty segment."""
    cdef double[MOST_FIELDS] state, buffer
    cdef Records records = Records(<char*>state, 1, 1, 0, 0)
    cdef cnp.ndarray value = np.empty((), reducer.dtypes[0])
    start_records(reducer.tracks, records, 1, 1)
    read_records(
        reducer.tracks, reducer.tracks.outputs, records, 1, 1, NULL, <char*>buffer, value.data)
    return value


@cython.binding(True)
def segment_reduce(
    values, segment_ids=None, num_segments=None, op="sum", *, offsets=None, weights=None, q=None,
    axis=0, mode="raise", ignore=None, gather=None, scale=None, fill_value=None, skipna=False,
    ddof=0, dtype=None
):
    """Reduce the values of each segment. Floats accumulate in float64.

    Parameters
    ----------
    values : array_like
    segment_ids : array_like of int or bool, or a tuple of them
        Covers the axes of `values` from `axis` on, and need not be sorted. With a tuple as
        `num_segments`, it is a tuple of keys that broadcast together.
    num_segments : int, or a tuple of int
        The length of the axis that replaces those, or of one axis for each key. By default, the
        largest id plus 1.
    op : str, or a tuple of str
        A tuple gives a tuple of results, from one pass over the values.

        ======================= ================== =======================================
        op                      dtype              empty segment
        ======================= ================== =======================================
        sum, prod               as ``np.sum``      0, 1
        count                   int64              0
        mean, var, std          as ``np.mean``     NaN
        min, max                that of `values`   +inf, -inf; the extremes for integers
        argmin, argmax          int64              -1
        first, last             that of `values`   NaN; 0 for integers
        median, quantile        as ``np.mean``     NaN
        logsumexp               as ``np.mean``     -inf
        ======================= ================== =======================================

        argmin and argmax give a flat position among the entries: the first on a tie, or the first
        NaN. Only sum, prod, count and mean take complex values. Times take all but prod, var, std
        and logsumexp, and datetime64 has no sum. NaT acts as NaN, and stands in an empty segment.
    offsets : array_like of int
        In place of `segment_ids`: segment j is ``offsets[j]:offsets[j + 1]`` along `axis`, or
        along `gather`. They never decrease. Entries outside them are skipped.
    weights : array_like
        For sum, count, mean, var and std: each value counts that many times, and not at all for
        0. They are finite and non-negative: one for each entry, or of the values' full rank.
        The count is then float64, and so are the results of integers.
    q : float, or a vector of them
        For quantile, from 0 to 1, with NumPy's linear rule. A vector adds a first axis.
    axis, mode, ignore, gather, scale
        As in `scatter_add`. `mode` and `ignore` go only with ids, and `scale` only with sum.
    fill_value : array_like
        Broadcasts to the result, and replaces that of an empty segment.
    skipna : bool
        Leave nulls, NaN and NaT out. Otherwise they propagate. Integers with nulls are read as
        float64, but with this and an integer `dtype` they stay integers.
    ddof : int
        var and std divide by the count less this, and are NaN if that is not positive.
    dtype : data-type
        The result is converted to this once, from the accumulator. With several ops, it and
        `fill_value` are each None, or a tuple with an item or None for each op.

    Returns
    -------
    ndarray, or a tuple of them

    Examples
    --------
    >>> segment_reduce([-7.0, -3.0, -5.0], [0, 0, 2], op="max")
    array([ -3., -inf,  -5.])
    >>> segment_reduce([1, 100, 4], [1, -1, 1], op="mean", ignore=-1, fill_value=0)
    array([0. , 2.5])
    >>> segment_reduce([4, 5, 9, 6], offsets=[0, 3, 4], op=("count", "median"))
    (array([3, 1]), array([5., 6.]))
    """
    cdef bint plain = (
        type(op) is str and skipna is False and type(ddof) is int and ddof == 0
        and weights is q is gather is scale is fill_value is None)
    if plain and type(axis) is int and 0 <= axis <= 1 and ignore is None and (
            as_mode(mode) == RAISE):
        result = reduce_by_shortcut(values, segment_ids, num_segments, op, offsets, axis, dtype)
        if result is not None:
            return result
    plain &= dtype is None
    cdef list reductions = read_ops(op, scale is not None, weights is not None, q is not None)
    cdef Reduction reduction
    cdef bint placed = False
    for reduction in reductions:
        placed |= reduction.is_placed
    cdef tuple fill_values = one_for_each(fill_value, "fill_value", op)
    cdef tuple dtypes = one_for_each(dtype, "dtype", op)
    for fill in () if fill_value is None else fill_values:
        require_same_units(values, "values", fill, "fill_value")
    if skipna and is_column(values):
        from cyops._core.columns import nullable
        values, nulls = nullable.read_values(values, dtypes)
        if nulls is not None:
            return nullable.reduce_present(
                segment_reduce, segment_reduce, values, nulls, segment_ids, num_segments, op,
                offsets=offsets, weights=weights, q=q, axis=axis, mode=mode, ignore=ignore,
                gather=gather, scale=scale, fills=fill_values, ddof=ddof, dtypes=dtypes)
    cdef Segments segments = read_segments(
        "values", values, True, segment_ids, num_segments, offsets, axis, mode, ignore, gather)
    if plain and (op == "first" or op == "last") and not (
            segments.offsets_given or segments.ids.tupled) and segments.ids.arrays[0].ndim == 1:
        result = edges_by_ids(segments, op, num_segments, mode, ignore)
        if result is not None:
            return result
    segments.take_factors(scale, weights)
    if not (plain and is_quicker_as_given(segments, op)):
        segments.simplify(True, placed, 0 if gather is not None else widest_turned(
            reductions, segments.sizes(), segments.values, segments.axis,
            skipna or segments.weighted, dtype is not None))
    cdef Reducer reducer = reducer_for(
        segments, reductions, dtypes, fill_values, skipna, ddof, q, True)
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
        if walk_offsets(reducer.tracks, segments.offsets, segments.entries):
            segments.explain_failure()
        return 0
    cdef Records records = reducer.start()
    if purpose != SCANNING:
        walk_ids(reducer.tracks, segments, REDUCING, records)
        reducer.tracks.purpose = purpose
        close_table(reducer.tracks, records, reducer.tracks.rows)
    return walk_ids(reducer.tracks, segments, purpose, records)


@cython.binding(True)
def segment_softmax(
    scores, segment_ids=None, num_segments=None, *, offsets=None, axis=0, mode="raise", ignore=None,
    log=False
):
    """Softmax among the scores of each segment.

    A skipped entry or a score of -inf gets 0. NaN or +inf makes the rest of its segment NaN.

    Parameters
    ----------
    scores : array_like of real numbers
    segment_ids, num_segments, offsets, axis, mode, ignore
        As in `segment_reduce`.
    log : bool
        Give the logarithms, which do not underflow.

    Returns
    -------
    ndarray
        With the shape of `scores`, and the dtype of their ``np.mean``.

    Examples
    --------
    >>> segment_softmax([1000.0, 5.0, 1000.0], [0, 1, 0])
    array([0.5, 1. , 0.5])
    """
    cdef Segments segments = read_segments(
        "scores", scores, False, segment_ids, num_segments, offsets, axis, mode, ignore, None)
    if is_complex(segments.kind):
        raise TypeError(f"scores has dtype {segments.dtype}, but must be real")
    segments.simplify(False, False, WIDEST_REDUCED_APART)
    cdef Reducer reducer = new_reducer(segments, LOG_SHARING if log else SHARING, False, True, 1)
    cdef cnp.ndarray out = segments.new_entries(reducer.add_wish(LOG_SUM, None, False).natural)
    reducer.bind(out)
    if segments.may_skip():
        out.fill(-np.inf if log else 0)
    walk_entries(reducer)
    return segments.turn_back(out)


@cython.binding(True)
def segment_scan(
    values, segment_ids=None, num_segments=None, op="sum", *, offsets=None, axis=0, mode="raise",
    ignore=None, skipna=False
):
    """Give each entry the reduction of its segment's entries up to itself, in input order.

    A skipped entry, or one with nothing so far, gets the result of an empty segment.

    Parameters
    ----------
    values : array_like
    segment_ids, num_segments, offsets, axis, mode, ignore
        As in `segment_reduce`.
    op : {"sum", "prod", "count", "min", "max", "last"}
        With the dtypes and the accumulators of `segment_reduce`.
    skipna : bool
        Nulls, NaN and NaT add nothing, and get the result so far. So last fills forward.

    Returns
    -------
    ndarray
        With the shape of `values`.

    Examples
    --------
    >>> segment_scan([1, 10, 2, 20], [0, 1, 0, 1])
    array([ 1, 10,  3, 30])
    >>> segment_scan([7, np.nan, np.nan, 8], offsets=[0, 2, 4], op="last", skipna=True)
    array([ 7.,  7., nan,  8.])
    """
    cdef Reduction reduction = reduction_for(op, "scan", None)
    cdef Segments segments = read_segments(
        "values", values, True, segment_ids, num_segments, offsets, axis, mode, ignore, None)
    if reduction.name == "count" and not skipna:  # the values need not be read
        reduction = reduction_for("sum", None, None)
        segments.read_values("values", np.broadcast_to(ONE, shape_of(segments.values)), False)
    segments.simplify(False, False, WIDEST_SCANNED_APART)
    cdef Reducer reducer = new_reducer(segments, SCANNING, skipna, True, 1)
    cdef Wish wish = reducer.add_wish(reduction, None, False)
    cdef cnp.ndarray out = segments.new_entries(wish.natural)
    reducer.bind(out)
    if segments.may_skip():
        out.view(reducer.dtypes[0])[...] = of_nothing(reducer)
    walk_entries(reducer)
    return segments.turn_back(out)


@cython.binding(True)
def segment_sort(segment_ids, num_segments=None, *, mode="raise", ignore=None):
    """Sort the positions of a vector of ids by segment, stably and in linear time.

    Parameters
    ----------
    segment_ids, num_segments, mode, ignore
        As in `segment_reduce`. Skipped entries are left out.

    Returns
    -------
    order, offsets : ndarray of int64
        ``order[offsets[j]:offsets[j + 1]]`` lists the positions of segment j in input order.

    Examples
    --------
    >>> segment_sort([2, 0, 2, -1, 0], ignore=-1)
    (array([1, 4, 0, 2]), array([0, 2, 2, 4]))
    """
    cdef cnp.ndarray ids = as_index_array(segment_ids, "segment_ids", True)
    if ids.ndim != 1:
        raise ValueError(f"segment_ids has shape {shape_of(ids)}, but must have one axis")
    if num_segments is not None:
        as_size(num_segments, "num_segments")
    cdef Segments segments = read_segments(
        "segment_ids", ids, False, ids, num_segments, None, 0, mode, ignore, None)
    segments.offsets = offsets_if_sorted(segments.ids, segments.length, INFINITY)
    return sort_entries(segments)
