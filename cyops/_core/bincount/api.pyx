"""bincount: its arguments, and the length of its result."""

cdef str LARGEST = "x holds {}; pass maxlength to drop the larger values"


cdef inline const char* read_whole(cnp.ndarray array, Kind kind, void* buffer) noexcept:
    cdef Operand operand
    if array_kind(array) == kind and cnp.PyArray_IS_C_CONTIGUOUS(array):
        return array.data
    attach_flat(&operand, array)
    return read_block(&operand, 0, 0, cnp.PyArray_SIZE(array), kind, buffer)


cdef cnp.ndarray count_short(cnp.ndarray x, cnp.ndarray weights, intp length, bint ordered):
    """None if some value has no bin."""
    cdef int64_t[BLOCK] widened, amounts
    cdef int64_t one = 1
    cdef Kind cell = Kind.I64
    cdef Run run = Run(NULL, 8, length, read_whole(x, Kind.I64, widened), 8, <char*>&one, 0,
                       cnp.PyArray_SIZE(x), False, NULL, 0, 0)
    if tuning.printing:
        report("bincount", "short")
    if weights is not None:
        cell = Kind.F64 if ordered else accumulator_kind(array_kind(weights))
        run.source, run.source_step = read_whole(weights, cell, amounts), 8
    cdef cnp.ndarray totals = allocate(1, &length, dtype_of(cell), True, None, None)
    run.target = totals.data
    cdef direct_loop loop = direct_loops.flat[<int>Op.ADD][<int>cell][<int>cell][1]
    return totals if loop(NULL, NULL, NULL, &run) == run.count else None


cdef cnp.ndarray count_by_guess(Indices indices, intp guess, intp shortest):
    """None if the bins were too few."""
    cdef cnp.ndarray totals = np.zeros(guess, np.int64)
    count_into(totals, 0, indices)
    if totals.sum() != indices.arrays[0].size:
        return None
    return totals[:max(shortest, np.flatnonzero(totals).max() + 1)].copy()


cdef cnp.ndarray new_totals(
    cnp.ndarray x, int axis, intp length, cnp.dtype dtype, str cause, object value
):
    cdef intp[MAX_DIMS] shape
    cdef int d, ndim = 1 if axis < 0 else x.ndim
    for d in range(ndim):
        shape[d] = length if axis < 0 or d == axis else x.shape[d]
    return allocate_zeros(ndim, shape, dtype, cnp.PyArray_SIZE(x), cause, value)


cdef tuple choose_length(intp shortest, intp longest, largest):
    """The number of bins, and what to blame if they are too many. `largest` may be None."""
    if largest is None or largest < shortest:
        return shortest, "minlength is {}", shortest
    return min(largest + 1, <object>longest), LARGEST, largest


cdef cnp.ndarray clipped(cnp.ndarray totals, const Request* request):
    return np.minimum(totals, 1, out=totals) if request.binary else totals


cdef cnp.ndarray count_by_measure(
    Indices indices, cnp.ndarray weights, cnp.dtype dtype, Request request, cnp.dtype result
):
    """The totals in `dtype`. They are in that of the `result` if they are sparse, or need it."""
    cdef cnp.ndarray totals, x = indices.arrays[0]
    cdef Bounds bounds
    cdef Extent seen
    largest = None
    if request.shortest < request.longest:
        bounds = indices.bounds(0, 0)
        seen = extent_of(x, &bounds)
        if seen.low < 0:
            indices.verify(&request.shortest)
        if seen.found:
            largest = seen.high
    length, cause, value = choose_length(request.shortest, request.longest, largest)
    if weights is None and counts_in_result(x, &request, length, result):
        totals = new_totals(x, request.axis, length, result, cause, value)
        scatter_checked(Op.ASSIGN if request.binary else Op.ADD, totals, max(request.axis, 0),
                        indices.as_batch() if request.axis >= 0 else indices, np.ones((), result),
                        None)
        return totals
    totals = new_totals(x, request.axis, length, dtype, cause, value)
    ignored = indices.ignores and indices.ignores[0]
    cdef bint cleared = ignored is not None and 0 <= ignored < length and (
        weights is None or is_inexact(array_kind(totals)))  # an ignored sum must not overflow
    if cleared:  # to count an entry is quicker than to pick it out
        indices = indices.copy()
        indices.ignores = None
    if request.ordered:
        add_up(totals, request.axis, indices, weights, True)
    else:
        totals = add_up_exactly(totals, request.axis, indices, weights, result)
    if cleared:
        totals[(slice(None),) * max(request.axis, 0) + (ignored,)] = 0
    return clipped(totals, &request)


cdef cnp.ndarray accumulate(
    Indices indices, cnp.ndarray weights, cnp.dtype dtype, Request request, cnp.dtype result
):
    """The two quick methods count on every value having a bin. If one has none, they give up."""
    cdef BincountPlan plan = plan_bincount(indices, weights, &request)
    cdef cnp.ndarray totals = None
    if plan.method == SHORT_COUNT:
        totals = count_short(indices.arrays[0], weights, plan.length, request.ordered)
    elif tuning.printing:
        report("bincount", f"guessed length of {plan.length}" if plan.length else "measured length")
    if plan.method == GUESSED_LENGTH:
        totals = count_by_guess(indices, plan.length, request.shortest)
    if totals is None:
        return count_by_measure(indices, weights, dtype, request, result)
    return clipped(totals, &request)


cdef cnp.ndarray count_as_numpy(cnp.ndarray x, cnp.ndarray weights, object minlength):
    """NumPy's bincount: any weights are summed in float64, in input order."""
    cdef Request request = Request(minlength, INT64_MAX, -1, True, False)
    return accumulate(new_indices("x", x, False, True, Mode.DROP_ABOVE, None), weights,
                      INT64 if weights is None else FLOAT64, request, None)


cdef inline Request read_lengths(object minlength, object maxlength) except *:
    cdef Request request = Request(
        0 if minlength is None else as_size(minlength, "minlength"),
        INT64_MAX if maxlength is None else as_size(maxlength, "maxlength"), -1, False, False)
    if request.shortest > request.longest:
        raise ValueError(f"minlength = {minlength} must not exceed maxlength = {maxlength}")
    if request.shortest == INT64_MAX:
        require_memory(8.0 * minlength, "minlength is {}", minlength)
    return request


cdef tuple read_operands(Request* request, x, weights, dtype, axis, bint binary_output, ignore):
    """The values, the weights or None, and the dtypes of the totals and of the result."""
    cdef Indices indices = new_indices("x", x, False, True, Mode.DROP_ABOVE, ignore)
    if axis is not None:
        request.axis = as_axis(axis, (<cnp.ndarray>indices.arrays[0]).ndim)
    cdef cnp.ndarray amounts = None if weights is None else as_array(weights, "weights")
    cdef cnp.dtype accumulator = accumulator_for(amounts)
    cdef cnp.dtype result = accumulator if dtype is None else as_dtype(dtype)
    if binary_output and weights is not None:
        raise ValueError("binary_output gives only 0 or 1, so weights must be None")
    number_kind(result, "dtype")
    if not binary_output:
        require_convertible(accumulator, result, "the result")
    return indices, amounts, accumulator, result


# Public as it is: a Python wrapper would take a third of a small call.
@cython.binding(True)
def bincount(
    x, weights=None, minlength=0, maxlength=None, dtype=None, *, axis=None, binary_output=False,
    ignore=None
):
    """Count each non-negative integer, or sum its weights.

    Parameters
    ----------
    x : array_like of int or bool
        The values, of any shape.
    weights : array_like
        Broadcasts to `x`. Integer and bool weights are summed exactly in int64 (uint64 for
        uint64), floats in float64, and complex numbers in complex128.
    minlength, maxlength : int
        The length is ``min(maxlength, max(minlength, largest + 1))``, and values past it are
        dropped. Equal bounds fix the length.
    dtype : data-type
        The result is converted to this once, at the end. A count that does not fit is an error.
    axis : int
        Count along this axis, and replace it with the bins. By default `x` is flattened.
    binary_output : bool
        Give 1 for a value that occurs, and 0 otherwise. It allows ``dtype=bool``.
    ignore : int
        A value to leave out, which may be negative.

    Returns
    -------
    ndarray

    Raises
    ------
    ValueError
        For a negative value that is not ignored.
    OverflowError
        For a sum of integers that does not fit 64 bits, unless `dtype` is a float.

    Examples
    --------
    >>> bincount([0, 6, 1, 1], maxlength=3)
    array([1, 2, 0])
    >>> bincount([[0, 2, 2], [1, 1, -1]], axis=-1, ignore=-1)
    array([[1, 0, 2],
           [0, 2, 0]])
    """
    cdef Request request = read_lengths(minlength, maxlength)
    cdef intp length
    if dtype is None and axis is None and ignore is None and not binary_output:
        length = short_length(x, weights, &request)  # to read them would double the time
        totals = count_short(
            <cnp.ndarray>x, <cnp.ndarray>weights, length, False) if length else None
        if totals is not None:
            return totals
    indices, amounts, accumulator, result = read_operands(
        &request, x, weights, dtype, axis, binary_output, ignore)
    request.binary = binary_output
    totals = accumulate(indices, amounts, accumulator, request, result)
    if binary_output:
        return totals.astype(result, copy=False)
    return converted(totals, result, "the result")
