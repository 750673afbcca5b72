"""Reductions, scans and softmax over segments, which are given as ids or as offsets."""

cdef cnp.ndarray ONE = np.ones((), np.int64)
cdef Reduction LOG_SUM = reduction_for("logsumexp", None, None)


cdef cnp.ndarray of_nothing(Reducer reducer):
    """The lone output of an empty segment."""
    cdef double[MOST_FIELDS] state, buffer
    cdef Records records = Records(<char*>state, 1, 1, 0, 0)
    cdef cnp.ndarray value = np.empty((), reducer.dtypes[0])
    start_records(reducer.agg, records, 1, 1)
    read_records(
        reducer.agg, reducer.agg.outputs, records, 1, 1, NULL, <char*>buffer, value.data)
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
        The length of the axis that replaces those, or of one axis for each key. None, also as an
        item, means the largest id plus 1.
    op : str, or a tuple of str
        A tuple gives a tuple of results, from one pass over the values.

        | op               | dtype            | empty segment                                   |
        | ---------------- | ---------------- | ----------------------------------------------- |
        | sum, prod        | as `np.sum`      | 0, 1                                            |
        | count            | int64            | 0                                               |
        | mean, var, std   | as `np.mean`     | NaN                                             |
        | min, max         | that of `values` | +inf, -inf (NaN with `skipna`); an int's limits |
        | argmin, argmax   | int64            | -1                                              |
        | first, last      | that of `values` | NaN; 0 for integers                             |
        | median, quantile | as `np.mean`     | NaN                                             |
        | logsumexp        | as `np.mean`     | -inf                                            |

        argmin and argmax give a flat position in `segment_ids`, and so in `gather` if there is one:
        the first on a tie, or the first NaN. Only sum, prod, count and mean take complex values.
        Times take all but prod, var, std and logsumexp, and datetime64 has no sum. NaT acts as NaN,
        and stands in an empty segment.
    offsets : array_like of int
        In place of `segment_ids`: segment j is ``offsets[j]:offsets[j + 1]`` along `axis`, or
        along `gather`. They never decrease. Entries outside them are skipped. They include the
        last segment's end, so the starts that `np.add.reduceat` takes become
        ``offsets=np.append(starts, len(values))``.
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

    Raises
    ------
    OverflowError
        For a sum or a product of integers or durations that does not fit 64 bits. Integers may ask
        for a float `dtype` instead.

    Examples
    --------
    >>> segment_reduce([-7.0, -3.0, -5.0], [0, 0, 2], op="max")
    array([ -3., -inf,  -5.])
    >>> segment_reduce([1, 100, 4], [1, -1, 1], op="mean", ignore=-1, fill_value=0)
    array([0. , 2.5])
    >>> segment_reduce([4, 5, 9, 6], offsets=[0, 3, 4], op=("count", "median"))
    (array([3, 1]), array([5., 6.]))
    """
    cdef list reductions = read_ops(op, scale is not None, weights is not None, q is not None)
    cdef tuple fill_values = one_for_each(fill_value, "fill_value", op)
    cdef tuple dtypes = one_for_each(dtype, "dtype", op)
    if fill_value is not None:
        check_fill_units(values, op, fill_values)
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
    segments.take_factors(scale, weights)
    segments.find_offsets()
    if sorting_pays(segments, reductions, skipna):
        put_in_order(segments)
    segments.transpose(axes_to_transpose(segments, reductions, skipna or segments.weighted, False))
    cdef Reducer reducer = reducer_for(
        segments, reductions, dtypes, fill_values, skipna, ddof, q, True)
    cdef intp k, count = len(reductions)
    fills = [reducer.read_fill(reducer.aggregates[k], fill_values[k]) for k in range(count)]
    cdef cnp.ndarray quantiles = reducer.quantiles()
    cdef SegmentMethod method = plan_reduction(reducer.agg, segments)
    report_plan("segment_reduce", method, segments, quantiles is not None)
    cdef bint only_sorted = quantiles is not None and not reducer.dtypes
    cdef list arrays = [] if only_sorted else reducer.reduce(method)
    results = [
        reducer.deliver(reducer.aggregates[k], arrays, quantiles, fills[k]) for k in range(count)]
    return results[0] if isinstance(op, str) else tuple(results)


cdef int walk_entries(Reducer reducer, str function) except -1:
    """Give each entry that is not skipped its result."""
    cdef Segments segments = reducer.segments
    cdef Purpose purpose = reducer.agg.purpose
    cdef SegmentMethod method = plan_reduction(reducer.agg, segments)
    report_plan(function, method, segments, False)
    if method == WITHOUT_STATES:
        return segments.verify()
    if method == IN_SEGMENT_RUNS:
        if walk_offsets(reducer.agg, segments.offsets, segments.entries):
            segments.explain_failure()
        return 0
    cdef Records records = reducer.start()
    if purpose != SCANNING:
        walk_ids(reducer.agg, segments, REDUCING, records)
        reducer.agg.purpose = purpose
        close_table(reducer.agg, records, reducer.agg.rows)
    return walk_ids(reducer.agg, segments, purpose, records)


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
    segments.find_offsets()
    segments.drop_empty()
    segments.transpose(axes_to_transpose(segments, [LOG_SUM], False, False))
    cdef Reducer reducer = new_reducer(segments, LOG_SOFTMAX if log else SOFTMAX, False, True, 1)
    cdef cnp.ndarray out = segments.new_entries(reducer.add_aggregate(LOG_SUM, None, False).natural)
    reducer.bind(out)
    if segments.may_skip():
        out.fill(-np.inf if log else 0)
    walk_entries(reducer, "segment_softmax")
    return segments.transpose_back(out)


cdef cnp.ndarray scanned(Reducer reducer, cnp.dtype dtype):
    """The reducer's only output, for each entry."""
    cdef cnp.ndarray out = reducer.segments.new_entries(dtype)
    reducer.bind(out)
    if reducer.segments.may_skip():
        out.view(reducer.dtypes[0])[...] = of_nothing(reducer)
    walk_entries(reducer, "segment_scan")
    return out


cdef int require_unwrapped(
    Reducer reducer, Aggregate aggregate, cnp.ndarray out, Indices ids
) except -1:
    """Scan again, for the guard of the result. The `ids` are those that the caller gave."""
    cdef Segments segments = reducer.segments
    cdef Reducer again = new_reducer(segments, SCANNING, reducer.needs.skipna, True, 1)
    again.add_guard(aggregate.reduction)
    guard = scanned(again, again.dtypes[0])
    lost = segments.transpose_back(guard if guard.dtype == bool else has_wrapped(out, guard))
    if not lost.any():
        return 0
    cdef intp[MAX_DIMS] shape
    cdef int d, axis = segments.axis + segments.transposed
    cdef int rank = ids.read_shape(shape)
    place = np.unravel_index(lost.argmax(), shape_of(lost))
    entries = [shape[d] for d in range(rank)]
    entry = place[axis:axis + len(entries)]
    if segments.offsets_given:
        numbers = [segments.offsets.searchsorted(entry[0], "right") - 1]
    else:
        numbers = [np.broadcast_to(array, entries)[entry] for array in ids.arrays]
    raise about_item(
        OverflowError, "values", place,
        f"takes the {'sum' if aggregate.reduction.name == 'sum' else 'product'} of segment "
        f"{', '.join(map(str, numbers))} beyond {aggregate.natural}"
        + "; pass values of dtype=float" * (guard.dtype != bool))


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
    segments.find_offsets()
    ids = segments.ids
    segments.drop_empty()
    segments.transpose(axes_to_transpose(segments, [reduction], skipna, True))
    cdef Reducer reducer = new_reducer(segments, SCANNING, skipna, True, 1)
    cdef Aggregate aggregate = reducer.add_aggregate(reduction, None, False)
    cdef cnp.ndarray out = scanned(reducer, aggregate.natural)
    if aggregate.may_wrap and reducer.is_in_doubt(aggregate):
        require_unwrapped(reducer, aggregate, out, ids)
    return segments.transpose_back(out)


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
    if tuning.printing:
        report("segment_sort", "counting sort" if segments.offsets is None else "in order already")
    return sort_entries(segments)
