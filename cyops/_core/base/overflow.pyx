"""Tells whether a sum or a product of integers has wrapped.

The loops work modulo 2**64, which is exact for any result that fits. Terms are seldom so large that
one might not. Where they are, the same result in float64 shows whether it does.
"""


cdef void begin_overflow_check(OverflowCheck* overflow, Kind kind, intp terms) noexcept:
    overflow.limit = <uint64_t>1 << 63 - bit_length(terms)
    overflow.bias, overflow.suspected = overflow.limit if is_signed(kind) else 0, 0
    overflow.limit += overflow.bias


cdef void check_terms(OverflowCheck* overflow, Rows rows, intp count, intp width) noexcept nogil:
    """Each row has `width` terms that follow one another."""
    cdef uint64_t bits = 0
    cdef intp i
    if are_evenly_spaced(rows) and rows.step == 8 * width:
        count, width = min(count, 1), count * width
    for i in range(count):
        if width == 1:
            bits |= (<const uint64_t*>row_at(rows, i))[0] + overflow.bias
        else:
            bits |= loops.union_of(<const uint64_t*>row_at(rows, i), width, overflow.bias)
    if bits >= overflow.limit:
        atomic_store(&overflow.suspected, 1)


cdef double largest_magnitude(cnp.ndarray integers) except -1:
    cdef Extent seen = extent_of(integers, NULL)
    return max(-<double>seen.low, <double>seen.high)


cdef bint may_wrap(cnp.ndarray integers, double factor) except -1:
    """Whether a sum of so many of these, or a product by so much, could pass 63 bits."""
    return (factor * 2.0 ** (8 * cnp.PyArray_ITEMSIZE(integers)) >= 2.0 ** 63
            and factor * largest_magnitude(integers) >= 0.99 * 2.0 ** 63)


cdef cnp.ndarray has_wrapped(cnp.ndarray wrapped, cnp.ndarray rounded):
    with np.errstate(all="ignore"):
        return np.asarray(abs(rounded - wrapped) >= 2.0 ** 63)


cpdef int refuse_overflow(
    cnp.ndarray lost, str subject, object dtype, str advice, int axis, int axes
) except -1:
    """Raise for the first result that is `lost`. So many `axes` from `axis` on are its number."""
    if lost.any():
        number = np.unravel_index(lost.argmax(), (<object>lost).shape)[axis:axis + axes]
        opening, closing = "()" if axes > 1 else ("", "")
        raise refusal(OverflowError, f"{subject} {opening}", number,
                      f"{closing} does not fit {dtype}{advice}")
    return 0


cdef cnp.ndarray exact_totals(
    cnp.ndarray wrapped, cnp.ndarray rounded, cnp.dtype dtype, str subject, str advice, int axis,
    int axes
):
    """The results, in an array that converts to `dtype`. Only floats hold those that wrapped."""
    cdef cnp.ndarray result, lost = has_wrapped(wrapped, rounded)
    if not lost.any():
        return wrapped
    if is_inexact(kind_of(dtype)):
        result = converted(wrapped, dtype, "the result")
        np.copyto(result, converted(rounded, dtype, "the result"), where=lost)
        return result
    if kind_of(dtype) == U64:  # it may hold what int64 does not
        wrapped = wrapped.view(np.uint64)
        lost = has_wrapped(wrapped, rounded)
    refuse_overflow(lost, subject, wrapped.dtype, advice, axis, axes)
    return wrapped
