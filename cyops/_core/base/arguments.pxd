cimport numpy as cnp

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BF16, BOOL, C128, C64, F16, I64, I8, U64, Kind, Mode


cdef Kind kind_of(cnp.dtype dtype) noexcept
cdef Kind number_kind(cnp.dtype dtype, str name) except? BOOL
cdef int require_fixed_width(cnp.dtype dtype, str name) except -1
cdef cnp.ndarray as_array(object value, str name)
cdef cnp.ndarray as_index_array(object value, str name, bint labels)
cdef cnp.ndarray as_writable(object value, str name)
cdef cnp.ndarray unbroadcast(cnp.ndarray array)
cdef bint may_overlap(cnp.ndarray a, cnp.ndarray b) noexcept
cdef cnp.ndarray apart_from(cnp.ndarray array, cnp.ndarray target)
cdef object as_integer(object value, str name)
cdef intp as_size(object value, str name) except -1
cdef int as_axis(object value, int ndim) except -1
cdef int as_mode(object value) except -1
cdef int require_room(double size, str cause, object value) except -1
cdef cnp.ndarray allocate(
    int ndim, const intp* shape, cnp.dtype dtype, bint zeroed, str cause, object value)
cdef cnp.ndarray scratch(intp size, bint zeroed)


cdef inline Kind array_kind(cnp.ndarray array) noexcept:
    return kind_of(<cnp.dtype>cnp.PyArray_DESCR(array))


cdef inline bint is_integer(Kind kind) noexcept nogil:
    return I8 <= kind <= U64


cdef inline bint is_signed(Kind kind) noexcept nogil:
    return I8 <= kind <= I64


cdef inline bint is_half(Kind kind) noexcept nogil:
    return kind == F16 or kind == BF16


cdef inline bint is_inexact(Kind kind) noexcept nogil:
    return F16 <= kind <= C128


cdef inline bint is_complex(Kind kind) noexcept nogil:
    return kind == C64 or kind == C128


cdef inline intp size_of(Kind kind) noexcept nogil:
    return (<const char*>b"\1\1\2\4\10\1\2\4\10\2\2\4\10\10\20\0")[<int>kind]


cdef inline tuple shape_of(cnp.ndarray array):
    return (<object>array).shape


cdef inline bint can_fail(Mode mode, intp size) noexcept nogil:
    """Whether some index would be an error in this mode, on an axis of this size."""
    return mode != Mode.DROP and not (size and (mode == Mode.CLIP or mode == Mode.WRAP))
