"""Chooses how a count finds its length, and whether it is short enough for one direct loop."""

cdef enum:
    FEWEST_TO_GUESS = 1 << 17  # shorter input is still in the cache for a second pass
    LONGEST_GUESS = 1 << 16  # bins; their 32-bit counters stay in L2
    LONGEST_SHORT = 1 << 20  # bins of a short call, which need no check of the machine's memory
    SAMPLED_VALUES = 256

cdef struct Request:
    intp shortest
    intp longest
    int axis  # -1 flattens
    bint ordered  # weights are summed as NumPy does: in float64, in input order
    bint binary

cdef enum CountMethod:
    SHORT_COUNT  # one block of values, and of real weights, in one direct loop
    GUESSED_LENGTH  # one pass, into more bins than a sample needs
    MEASURED_LENGTH  # a pass for the largest value, unless the bounds are equal, and one to count

cdef struct BincountPlan:
    CountMethod method
    intp length  # of the first two


cdef inline bint is_short_array(object value) noexcept:
    return (cnp.PyArray_CheckExact(value) and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>value)
            and 0 < cnp.PyArray_SIZE(<cnp.ndarray>value) <= BLOCK)


cdef inline intp short_length(object x, object weights, const Request* request) except -1:
    """0 unless the call is short, and no sum can wrap."""
    if not (is_short_array(x) and (weights is None or is_short_array(weights)) and tuning.direct):
        return 0
    cdef cnp.ndarray values = <cnp.ndarray>x, amounts = <cnp.ndarray>weights
    if category_of(array_kind(values)) > INTEGER or request.shortest > LONGEST_SHORT:
        return 0
    if weights is not None and (
            category_of(array_kind(amounts)) > REAL or not cnp.PyArray_SAMESHAPE(values, amounts)
            or is_integer(array_kind(amounts)) and may_wrap(amounts, BLOCK)):
        return 0
    if request.shortest == request.longest:
        return request.shortest
    cdef Extent seen = extent_of(values, NULL)
    if seen.high >= <uint64_t>min(request.longest, <intp>LONGEST_SHORT):
        return 0
    return max(request.shortest, <intp>seen.high + 1)


cdef intp guessed_length(cnp.ndarray x, const Request* request) except -1:
    """0 if the counters for so many bins would leave the cache."""
    cdef intp count = cnp.PyArray_SIZE(x)
    if count < FEWEST_TO_GUESS or not request.shortest < min(request.longest, <intp>LONGEST_GUESS):
        return 0
    sample = x.squeeze().flat[::-(count // SAMPLED_VALUES)]
    guess = max(request.shortest, int(sample.max()) * 3 // 2 + 256)
    return max(guess, 0) if guess <= min(<intp>LONGEST_GUESS, request.longest) else 0


cdef bint counts_in_result(
    cnp.ndarray x, const Request* request, intp length, cnp.dtype result
) except -1:
    """Whether most bins stay empty, and the result's own dtype holds any count exactly."""
    if result is None or result is INT64 and not request.binary or not result.isnative:
        return False
    cdef intp entries = cnp.PyArray_SIZE(x) if request.axis < 0 else x.shape[request.axis]
    cdef intp exact = 127 if result.itemsize == 1 else 256 if result.itemsize == 2 else 1 << 24
    return entries < length and (request.binary or entries <= exact)


cdef BincountPlan plan_bincount(
    Indices indices, cnp.ndarray weights, const Request* request
) except *:
    if request.axis >= 0 or indices.ignores is not None:
        return BincountPlan(MEASURED_LENGTH, 0)
    cdef intp length = short_length(indices.arrays[0], weights, request)
    if length:
        return BincountPlan(SHORT_COUNT, length)
    length = guessed_length(indices.arrays[0], request) if weights is None else 0
    return BincountPlan(GUESSED_LENGTH if length else MEASURED_LENGTH, length)
