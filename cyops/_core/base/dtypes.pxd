cimport numpy as cnp

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport KINDS, Kind

# A number converts to its own rank or a higher one.
cdef enum Rank:
    TRUTH = 0
    INTEGER = 1
    REAL = 2
    COMPLEX = 3
    NOT_A_NUMBER = 4

cdef struct Traits:
    char letter  # NumPy's
    intp size
    Rank rank

cdef Traits traits[<int>KINDS]

cdef Kind kind_of(cnp.dtype dtype) noexcept
cdef Kind kind_for(char letter, intp size) noexcept nogil
cdef cnp.dtype dtype_of(Kind kind)
cdef Kind promoted(Kind a, Kind b) noexcept
cdef Kind widest(Kind kind) noexcept
cdef void* found(void* loop, Kind source, Kind target) except NULL
cdef int require_conversion(Kind source, Kind target) except -1


cdef inline Kind array_kind(cnp.ndarray array) noexcept:
    return kind_of(<cnp.dtype>cnp.PyArray_DESCR(array))


cdef inline intp size_of(Kind kind) noexcept nogil:
    return traits[<int>kind].size


cdef inline Rank rank_of(Kind kind) noexcept nogil:
    return traits[<int>kind].rank


cdef inline bint is_integer(Kind kind) noexcept nogil:
    return rank_of(kind) == INTEGER


cdef inline bint is_signed(Kind kind) noexcept nogil:
    return traits[<int>kind].letter == c"i"


cdef inline bint is_half(Kind kind) noexcept nogil:
    return rank_of(kind) == REAL and size_of(kind) == 2


cdef inline bint is_inexact(Kind kind) noexcept nogil:
    return rank_of(kind) == REAL or rank_of(kind) == COMPLEX


cdef inline bint is_complex(Kind kind) noexcept nogil:
    return rank_of(kind) == COMPLEX


cdef inline Kind working_kind(Kind kind) noexcept nogil:
    """What the loops compute this kind in."""
    return Kind.F32 if is_half(kind) else kind
