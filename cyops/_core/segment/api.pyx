"""Reductions, scans and softmax over segments, which are given as ids or as offsets."""
cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, NAN

from cyops._core.base.arguments cimport allocate, as_index_array, as_mode, as_size, shape_of
from cyops._core.base.conversions cimport converted
from cyops._core.base.dtypes cimport (
    INTEGER,
    REAL,
    Rank,
    array_kind,
    is_complex,
    is_inexact,
    rank_of,
)
from cyops._core.base.walking cimport extent_of
from cyops._core.bincount.api cimport count_small
from cyops._core.scatter.api cimport scatter_small
from cyops._core.segment.binding cimport reduce_vector
from cyops._core.segment.by_ids cimport close_table, walk_ids
from cyops._core.segment.by_offsets cimport walk_offsets
from cyops._core.segment.offsets cimport edge_places, end_to_end, lengths_of, offsets_if_sorted
from cyops._core.segment.reducing cimport (
    Reducer,
    Wish,
    new_reducer,
    one_for_each,
    read_ops,
    reducer_for,
)
from cyops._core.segment.reductions cimport Reduction, reduction_for
from cyops._core.segment.segments cimport FEWEST_TURNED, Segments, read_segments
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
from cyops._loops.base cimport table
from cyops._loops.base.support cimport bit_length, intp
from cyops._loops.base.table cimport BLOCK, BOOL, RAISE
from cyops._loops.segment.table cimport MOST_FIELDS

import numpy as np

cnp.import_array()

cdef enum:
    # Cells in a row; the columns of a narrower one are taken apart.
    WIDEST_SCANNED_APART = 8
    WIDEST_REDUCED_APART = 7
    WIDEST_MOMENTS_APART = 15
    LONG_RUN = 256  # rows, in the mean
    SHORTEST_SKIPPED = 3  # values in the mean segment, of which only the first or last is read
    FEWEST_TAKEN = 8192  # values, which repay a second call

cdef cnp.ndarray ONE = np.ones((), np.int64)
cdef frozenset EDGES = frozenset(["first", "last"])
cdef Reduction LOG_SUM = reduction_for("logsumexp", None, None)


cdef inline bint is_plain(object value, int ndim, Rank highest) noexcept:
    return (cnp.PyArray_CheckExact(value) and (<cnp.ndarray>value).ndim == ndim
            and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>value)
            and rank_of(array_kind(<cnp.ndarray>value)) <= highest)


cdef cnp.ndarray reduce_rows(Reduction reduction, cnp.ndarray values, cnp.ndarray offsets):
    """Those of a small matrix, laid end to end as `simplify` would. None for a larger one."""
    cdef intp[2] shape = [values.shape[0], offsets.shape[0] - 1]
    cdef cnp.PyArray_Dims dims
    dims.ptr, dims.len = <cnp.npy_intp*>&shape[0], 2
    if reduction.is_placed or not (0 < shape[0] < FEWEST_TURNED
                                   and max(values.shape[1], shape[1]) <= BLOCK // shape[0]):
        return None
    offsets = end_to_end(offsets, shape[0], values.shape[1])
    flat = None if offsets is None else reduce_vector(
        reduction, cnp.PyArray_Ravel(values, cnp.NPY_CORDER), offsets)
    return None if flat is None else cnp.PyArray_Newshape(flat, &dims, cnp.NPY_CORDER)


cdef inline object empty_edge(cnp.ndarray values):
    """The first or last value of an empty segment."""
    return NAN if is_inexact(array_kind(values)) else False


cdef cnp.ndarray take_rows(cnp.ndarray values, cnp.ndarray places, int axis):
    """Each segment's row of the values. A place of -1 stands for an empty segment."""
    cdef cnp.ndarray rows
    before = (slice(None),) * axis
    if cnp.PyArray_IS_C_CONTIGUOUS(values):  # `take` would copy any others whole
        rows = cnp.PyArray_TakeFrom(values, places, axis, <cnp.ndarray>NULL, cnp.NPY_WRAP)
    else:
        rows = np.ascontiguousarray(values[before + (places,)])
    if extent_of(places, NULL).low < 0:
        rows[before + (places < 0,)] = empty_edge(values)
    return rows


cdef inline bint are_plain_offsets(object offsets) except -1:
    return (is_plain(offsets, 1, INTEGER) and len(offsets) > 1
            and array_kind(<cnp.ndarray>offsets) != BOOL)


cdef cnp.ndarray take_edges(values, ids, size, str op, offsets, int axis):
    """The first or last row of each segment, with no look at the others. None if that is slower."""
    if not (cnp.PyArray_CheckExact(values) and axis < (<cnp.ndarray>values).ndim
            and is_plain(values, (<cnp.ndarray>values).ndim, REAL)):
        return None
    cdef intp entries = (<cnp.ndarray>values).shape[axis], cells = cnp.PyArray_SIZE(values)
    if cells and ids is size is None and are_plain_offsets(offsets) and (
            cells > entries or entries >= SHORTEST_SKIPPED * len(offsets) + 512):
        return take_rows(values, edge_places(offsets, entries, op == "last"), axis)
    if (offsets is None and cells >= max(<intp>FEWEST_TAKEN, 4 * entries)
            and is_plain(ids, 1, INTEGER) and len(ids) == entries and not isinstance(size, tuple)):
        # An empty segment gives 0.
        return take_rows(values, segment_reduce(np.arange(1, entries + 1), ids, size, op) - 1, axis)
    return None


cdef cnp.ndarray reduce_small(
    object values, object ids, object size, str op, object offsets, int axis
):
    """A vector or a few rows by offsets, or the sum, mean or last of a short vector by ids.

    None for anything else.
    """
    cdef Reduction reduction
    cdef cnp.ndarray column
    if axis == 0 and offsets is not None and is_plain(values, 2, REAL) and (
            (<cnp.ndarray>values).shape[1] == 1):
        column = reduce_small(values[:, 0], ids, size, op, offsets, 0)
        return None if column is None else column.reshape(-1, 1)
    if not is_plain(values, axis + 1, REAL):
        return None
    if ids is size is None and are_plain_offsets(offsets):
        reduction = reduction_for(op, None, None)
        if axis:
            return reduce_rows(reduction, values, offsets)
        if op == "count":
            return lengths_of(offsets, len(values))
        return reduce_vector(reduction, values, offsets)
    if not (axis == 0 and offsets is None and type(size) is int and 0 < size < 1 << 16):
        return None
    cdef intp i, length = size
    cdef bint averaged = op == "mean"
    if op == "last" and len(values) <= BLOCK and array_kind(<cnp.ndarray>values) != BOOL:
        column = allocate(1, &length, (<cnp.ndarray>values).descr, False, None, None)
        cnp.PyArray_FillWithScalar(column, empty_edge(column))
        return column if scatter_small(table.ASSIGN, column, ids, values) else None
    if not (averaged or op == "sum"):
        return None
    cdef cnp.ndarray counts, sums = count_small(ids, values, length, length, averaged)
    if sums is None:
        return None
    if averaged:
        counts = count_small(ids, None, length, length, False)
        if counts is None:  # another thread has rewritten the ids
            return None
        for i in range(length):
            (<double*>sums.data)[i] /= (<intp*>counts.data)[i]
    if is_inexact(array_kind(<cnp.ndarray>values)):
        return converted(sums, (<cnp.ndarray>values).descr, "the result")
    return sums.view(np.uint64) if not averaged and values.dtype.kind == "u" else sums


cdef cnp.ndarray of_nothing(Reducer reducer):
    """The lone output of an empty segment."""
    cdef double[MOST_FIELDS] state, buffer
    cdef Records records = Records(<char*>state, 1, 1, 0, 0)
    cdef cnp.ndarray value = np.empty((), reducer.dtypes[0])
    start_records(reducer.tracks, records, 1, 1)
    read_records(
        reducer.tracks, reducer.tracks.outputs, records, 1, 1, NULL, <char*>buffer, value.data)
    return value


cdef intp widest_turned(Segments segments, list reductions, bint skipna, dtype) except -1:
    """The widest row whose columns are better taken apart."""
    cdef Reduction reduction = reductions[0]
    cdef bint sums = len(reductions) == 1 and not (skipna or segments.weighted) and (
        reduction.name in ("sum", "mean"))
    cdef bint rounds = is_inexact(segments.kind) or (
        (reduction.name == "mean" or dtype is not None)  # then integers are summed in float64
        and 8 * segments.dtype.itemsize + bit_length(segments.entries) > 53)
    if segments.ids.gather is not None:
        return 0
    if sums and rounds and (  # such rows are kept in registers, best if they fill them
            segments.width == 4 or segments.entries < LONG_RUN * segments.length):
        return 0
    if (sums and not rounds or all([(<Reduction>each).is_extreme for each in reductions])) and (
            segments.axis < segments.values.ndim) and (
            segments.values.strides[segments.axis] == cnp.PyArray_ITEMSIZE(segments.values)):
        return segments.width  # the columns are packed, and the result is the same in any order
    for reduction in reductions:
        if reduction.has_moments:
            return WIDEST_MOMENTS_APART
    return WIDEST_REDUCED_APART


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
        Leave NaN and NaT out. Otherwise they propagate.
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
        and weights is q is gather is scale is fill_value is dtype is None)
    if plain and type(axis) is int and 0 <= axis <= 1 and ignore is None and (
            as_mode(mode) == RAISE):
        small = None
        if op in EDGES:
            small = take_edges(values, segment_ids, num_segments, op, offsets, axis)
        if small is None:
            small = reduce_small(values, segment_ids, num_segments, op, offsets, axis)
        if small is not None:
            return small
    cdef list reductions = read_ops(op, scale is not None, weights is not None, q is not None)
    cdef Reduction reduction
    cdef bint placed = False
    for reduction in reductions:
        placed |= reduction.is_placed
    cdef tuple fill_values = one_for_each(fill_value, "fill_value", op)
    cdef Segments segments = read_segments(
        "values", values, True, segment_ids, num_segments, offsets, axis, mode, ignore, gather)
    segments.take_factors(scale, weights)
    if not (plain and op == "count" and segments.before > 1):  # planes share their counts
        segments.simplify(placed, widest_turned(segments, reductions, skipna, dtype))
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
    segments.simplify(False, WIDEST_REDUCED_APART)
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
        NaN and NaT add nothing, and get the result so far. So last fills forward.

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
    segments.simplify(False, WIDEST_SCANNED_APART)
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
