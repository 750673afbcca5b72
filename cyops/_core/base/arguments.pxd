cdef Kind number_kind(cnp.dtype dtype, str name) except? OPAQUE
cdef int require_fixed_width(cnp.dtype dtype, str name) except -1
cdef cnp.ndarray as_array(object value, str name)
cdef cnp.ndarray as_index_array(object value, str name, bint labels)
cdef bint overlaps_itself(cnp.ndarray array) except -1
cdef cnp.ndarray as_writable(object value, str name)
cdef cnp.ndarray unbroadcast(cnp.ndarray array)
cdef list stretches_of(cnp.ndarray records)
cdef bint may_overlap(cnp.ndarray a, cnp.ndarray b) noexcept
cdef cnp.ndarray apart_from(cnp.ndarray array, cnp.ndarray target)
cdef intp as_size(object value, str name) except -1
cdef int as_axis(object value, int ndim) except -1
cdef int as_mode(object value) except -1


cdef inline tuple shape_of(cnp.ndarray array):
    return (<object>array).shape


cdef inline bint can_fail(Mode mode, intp size) noexcept nogil:
    """Whether some index would be an error in this mode, on an axis of this size."""
    return mode != Mode.DROP and not (size and (mode == Mode.CLIP or mode == Mode.WRAP))
