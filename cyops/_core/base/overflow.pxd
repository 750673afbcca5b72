cimport numpy as cnp
from libc.stdint cimport uint64_t

from cyops._core.base.cyops_pool cimport atomic_llong
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Kind, Rows


# Looks at 64-bit terms while they are in the cache, for one so large that their sum might wrap.
cdef struct Watch:
    uint64_t bias  # with it, each small term is below the limit as an unsigned number
    uint64_t limit
    atomic_llong alarmed


cdef void begin_watch(Watch* watch, Kind kind, intp terms) noexcept
cdef void watch_rows(Watch* watch, Rows rows, intp count, intp width) noexcept nogil
cdef double largest_magnitude(cnp.ndarray integers) except -1
cdef bint may_wrap(cnp.ndarray integers, double factor) except -1
cdef cnp.ndarray has_wrapped(cnp.ndarray wrapped, cnp.ndarray rounded)
cpdef int refuse_overflow(
    cnp.ndarray lost, str subject, object dtype, str advice, int axis, int axes) except -1
cdef cnp.ndarray exact_totals(
    cnp.ndarray wrapped, cnp.ndarray rounded, cnp.dtype dtype, str subject, str advice, int axis,
    int axes)
