# Looks at 64-bit terms while they are in the cache, for one so large that their sum might wrap.
cdef struct OverflowCheck:
    uint64_t bias  # with it, each small term is below the limit as an unsigned number
    uint64_t limit
    atomic_llong suspected

cdef void begin_overflow_check(OverflowCheck* overflow, Kind kind, intp terms) noexcept
cdef void check_terms(OverflowCheck* overflow, Rows rows, intp count, intp width) noexcept nogil
cdef double largest_magnitude(cnp.ndarray integers) except -1
cdef bint may_wrap(cnp.ndarray integers, double factor) except -1
cdef cnp.ndarray has_wrapped(cnp.ndarray wrapped, cnp.ndarray rounded)
cpdef int refuse_overflow(
    cnp.ndarray lost, str subject, object dtype, str advice, int axis, int axes) except -1
cdef cnp.ndarray exact_totals(
    cnp.ndarray wrapped, cnp.ndarray rounded, cnp.dtype dtype, str subject, str advice, int axis,
    int axes)
