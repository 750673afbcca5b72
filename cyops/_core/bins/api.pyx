"""bucketize and histogram. A histogram is a count whose indices are decoded by binning."""

cdef enum:
    BYTES_FOR_AN_EDGE = 40  # itself, its checked copy, its start and two zones


cdef struct BinningPass:
    Operand values
    Binning binning
    intp count
    intp tasks
    intp* ids
    intp outside  # what a value in no bin gets


cdef cnp.ndarray without_units(cnp.ndarray x):
    return x.view(INT64) if is_time(x.descr) else x


cdef void bucketize_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef BinningPass* job = <BinningPass*>context
    cdef intp start = cut(job.count, task, job.tasks)
    cdef intp i, n, end = cut(job.count, task + 1, job.tasks)
    cdef intp* ids
    while start < end and not stopped(worker, BLOCK):
        n, ids = min(end - start, <intp>BLOCK), job.ids + start
        if loops.bin(&job.binning,
                     read_block(&job.values, 0, start, n, job.binning.kind, ids), n, ids):
            for i in range(n):
                ids[i] = job.outside if ids[i] < 0 else ids[i]
        start += n


cdef double rounded_toward(int64_t ordinal, Kind kind, double direction) except? -1:
    """A large integer must not round to the inside of the range that it bounds."""
    cdef double value = value_of_ordinal(ordinal, kind)
    if kind == Kind.F64 or -2.0 ** 53 < value < 2.0 ** 53:
        return value
    exact = <object>ordinal + (<object>1 << 63 if kind == Kind.U64 else 0)
    inside = int(value) < exact if direction > 0 else int(value) > exact
    return nextafter(value, direction) if inside else value


cdef (double, double) finite_range(cnp.ndarray x) except *:
    cdef Kind kind = measured_as(x, "x")
    cdef int64_t low, high
    low, high = finite_ordinals(x, kind)
    if low > high:
        return 0, 1
    return rounded_toward(low, kind, -INFINITY), rounded_toward(high, kind, INFINITY)


cdef (double, double) given_range(object pair, str name) except *:
    cdef cnp.ndarray ends = as_array(pair, name)
    if ends.ndim != 1 or ends.shape[0] != 2:
        raise ValueError(f"{name} must be a pair, low and high, not {pair!r}")
    if category_of(array_kind(ends)) > REAL:
        raise TypeError(f"{name} must be a pair of real numbers, not {pair!r}")
    cdef double low = ends.item(0), high = ends.item(1)
    if not (isfinite(low) and isfinite(high) and low <= high):
        raise ValueError(f"{name} is ({low}, {high}), but must be finite and must not decrease")
    return low, high


cdef object read_bins(object bins, object ends, cnp.ndarray x, str suffix):
    """The number of bins as an int, or their edges as an array."""
    name = "bins" + suffix
    edges = None if type(bins) is int else as_edges(bins, name, False)
    if edges is not None and edges.ndim:
        if ends is not None:
            raise ValueError(f"range{suffix} goes only with a number of bins, but {name} has edges")
        return edges
    if as_size(bins, name) == 0:
        raise ValueError(f"{name} must be at least 1, not 0")
    if is_time(x.descr):
        raise TypeError(
            f"x{suffix} has dtype {x.dtype}, so {name} must be edges that are times, not a number")
    return int(bins)


cdef cnp.ndarray edges_for(object bins, object ends, cnp.ndarray x, str suffix):
    cdef double low, high
    if type(bins) is not int:
        return bins
    low, high = finite_range(x) if ends is None else given_range(ends, "range" + suffix)
    if low == high:
        low, high = low - 0.5, high + 0.5
    return even_edges(low, high, bins, "bins" + suffix)


cdef tuple count_patterns(cnp.ndarray x, double highest):
    """Each value that a narrow array holds, and its count. Binning those is far less work."""
    cdef intp size = cnp.PyArray_ITEMSIZE(x), patterns = 1 << 8 * size
    cdef cnp.dtype unsigned = dtype_of(kind_for(c"u", size))
    if x.descr.kind == c"u" and 0 <= highest < patterns:  # larger values need no counters
        patterns = <intp>highest + 1
    cdef cnp.ndarray counts = allocate(1, &patterns, INT64, True, None, None)
    add_up(counts, -1, new_indices("x", x.view(unsigned), False, True, Mode.DROP, None), None,
           False)
    held = counts.astype(bool).nonzero()[0]  # NumPy searches only bools in vectors
    note(BY_PATTERNS)
    if tuning.printing:
        report("histogram", "the patterns of bits are counted first")
    return held.astype(unsigned).view(x.dtype), counts[held]


cdef tuple count_bins(
    list arrays, list bins, list ranges, list suffixes, object weights, object axis, bint strict,
    bint ordered
):
    """The counts, and a list of the edges."""
    cdef Indices indices = Indices.__new__(Indices)
    cdef cnp.ndarray amounts = None if weights is None else as_array(weights, "weights")
    cdef cnp.dtype dtype = accumulator_for(amounts)
    cdef intp[MAX_DIMS] shape
    cdef intp d, dims = len(arrays)
    indices.name, indices.mode, indices.arrays = "x", Mode.DROP, tuple(arrays)
    entries = tuple([shape[d] for d in range(indices.read_shape(shape))])
    cdef int along = -1 if axis is None else as_axis(axis, <int>len(entries))
    for d in range(dims):
        measured_as(arrays[d], "x" + suffixes[d])
        bins[d] = read_bins(bins[d], ranges[d], arrays[d], suffixes[d])
    sizes = [each if type(each) is int else max(len(each) - 1, 0) for each in bins]
    lengths = sizes if along < 0 else [*entries[:along], *sizes, *entries[along + 1:]]
    if len(lengths) >= MAX_DIMS:
        raise ValueError(f"the result would have {len(lengths)} axes, but NumPy allows 64")
    cdef double needed = dtype.itemsize
    for d in range(len(lengths)):
        shape[d] = as_size(lengths[d], "bins")
        needed *= shape[d]
    needed += BYTES_FOR_AN_EDGE * <double>min(sum(sizes), <object>INT64_MAX)
    require_memory(needed, "bins asks for {} bins", sizes[0] if dims == 1 else tuple(sizes))

    if dims == 1 and along < 0 and amounts is None and has_few_patterns(arrays[0]):
        arrays[0], amounts = count_patterns(
            arrays[0], INFINITY if ranges[0] is None else
            given_range(ranges[0], "range" + suffixes[0])[1] + 0.5)
    cdef cnp.ndarray binnings = new_scratch(dims * sizeof(Binning), False)
    kept = []
    for d in range(dims):
        bins[d] = edges_for(bins[d], ranges[d], arrays[d], suffixes[d])
        if along >= 0 and shape_of(arrays[d]) != entries:
            arrays[d] = np.broadcast_to(arrays[d], entries)
        kept.append(prepare_binning(
            <Binning*>binnings.data + d, arrays[d], bins[d], "bins" + suffixes[d], False, strict))
    indices.arrays = tuple([without_units(array) for array in arrays])
    indices.binnings = <Binning*>binnings.data
    counts = allocate_zeros(<int>len(lengths), shape, dtype, math.prod(entries), None, None)
    if not strict:  # NumPy's sums wrap
        add_up(counts, along, indices, amounts, ordered)
        return counts, bins
    return add_up_exactly(counts, along, indices, amounts, None), bins


def count_between(list arrays, list edges, weights, bint ordered, /):
    """For NumPy's histograms, whose edges may repeat. `ordered` adds the weights in input order."""
    arrays = [as_array(array, "x") for array in arrays]
    dims = len(arrays)
    return count_bins(
        arrays, list(edges), [None] * dims, [""] * dims, weights, None, False, ordered)[0]


cdef cnp.ndarray bins_of(
    cnp.ndarray values, cnp.ndarray edges, bint right, bint strict, intp outside
):
    cdef BinningPass job
    _storage = prepare_binning(&job.binning, values, edges, "edges", right, strict)
    cdef cnp.ndarray ids = allocate(
        values.ndim, <intp*>values.shape, INT64, False, "x has shape {}", shape_of(values))
    values = without_units(values)
    attach_flat(&job.values, values)
    job.count, job.ids, job.outside = cnp.PyArray_SIZE(values), <intp*>ids.data, outside
    job.tasks = threads_for(job.count)
    run(bucketize_part, &job, job.tasks, <int>job.tasks, job.count)
    return ids


def count_edges_below(x, cnp.ndarray edges not None, bint or_equal, /):
    """For `np.searchsorted`. The edges are sorted, and have the kind of `x`. NaN is above them all.

    With one more edge at each end of the dtype's range, that count is the number of a bin.
    """
    cdef intp count = edges.shape[0]
    wide = dtype_of(measured_as(edges, "edges"))
    lowest, highest = (-INFINITY, INFINITY) if wide.kind == "f" else (
        np.iinfo(wide).min + is_time(edges.descr), np.iinfo(wide).max)
    padded = np.empty(count + 2, wide)
    padded[0], padded[1:count + 1], padded[count + 1] = lowest, edges, highest
    if not or_equal:  # no bin can start above the highest
        padded = padded[:max(padded.searchsorted(padded[count + 1]), 1) + 1]
    if is_time(edges.descr):
        padded = padded.view(edges.dtype)
    return bins_of(as_array(x, "x"), padded, not or_equal, False, count)


@cython.binding(True)
def histogram(x, bins=10, range=None, weights=None, *, axis=None):
    """Count the values in each bin, or sum their weights.

    Bin j is ``edges[j] <= x < edges[j + 1]``, and the last bin also takes its upper edge. The
    comparison is exact, whatever the two dtypes. Nulls, NaN, NaT and values outside are left out.

    Parameters
    ----------
    x : array_like or tuple of array_like
        Real numbers, or times if the edges are times. A tuple of arrays has one coordinate for
        each dimension, and they broadcast together.
    bins : int or array_like
        The edges, which increase strictly and may be infinite. Or a number of equal bins, whose
        edges are ``np.linspace(*range, bins + 1)``. For a tuple `x`, one number for all the
        dimensions, or an item for each.
    range : pair of float
        It goes only with a number of bins. By default it is that of the finite values, widened by
        0.5 each way if they are equal, and 0 to 1 if there are none. For a tuple `x`, a pair or
        None for each dimension.
    weights : array_like
        As in `bincount`.
    axis : int
        Count along this axis, and replace it with the bins. By default `x` is flattened.

    Returns
    -------
    counts : ndarray
    edges : ndarray, or a tuple of them for a tuple `x`

    Examples
    --------
    >>> histogram([0.5, 1.0, 2.0, 7.0], 2, (0, 2))
    (array([1, 2]), array([0., 1., 2.]))
    >>> histogram(([0, 1, 1], [5, 5, 9]), bins=(2, [0, 6, np.inf]))[0]
    array([[1, 0],
           [1, 1]])
    """
    cdef Coordinates given = read_coordinates(x, bins, range, None)
    counts, edges = count_bins(
        given.arrays, given.bins, given.ranges, given.suffixes, weights, axis, True, False)
    return given.result(counts, edges, axis)


@cython.binding(True)
def bucketize(x, edges, *, right=False):
    """Give the number of each value's bin, and -1 for nulls, NaN, NaT and values outside.

    Parameters
    ----------
    x : array_like
        Real numbers, or times if the edges are times.
    edges : array_like
        At least two, which increase strictly. The first and the last may be infinite. The
        comparison is exact, whatever the two dtypes.
    right : bool
        By default bin j is ``edges[j] <= x < edges[j + 1]``, and the last also takes its upper
        edge. With `right`, bins are closed on the right, and the first also takes its lower edge.

    Returns
    -------
    ndarray of int64
        It has the shape of `x`. Pass it on with ``ignore=-1``. To NumPy, -1 is the last item, so
        look a bin's result up with ``np.append(means, np.nan)[ids]``.

    Examples
    --------
    >>> bucketize([0.0, 1.0, 2.0, 9.0, np.nan], [0, 1, 2])
    array([ 0,  1,  1, -1, -1])
    >>> bucketize([0.0, 1.0, 2.0], [0, 1, 2], right=True)
    array([0, 0, 1])
    """
    values, nulls, bounds = read_measured(x, edges, None)
    ids = bins_of(values, bounds, right, True, -1)
    if nulls is not None:
        ids[nulls] = -1
    return ids
