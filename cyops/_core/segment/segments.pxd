cimport cython
cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._core.scatter.stages cimport Plan
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport MAX_DIMS, Kind


@cython.final
@cython.no_gc
cdef class Segments:
    cdef str name
    cdef cnp.ndarray values  # times are seen as int64
    cdef cnp.dtype dtype  # of the values, once scaled
    cdef Kind kind
    cdef cnp.ndarray factors  # the scale, or the weights
    cdef bint weighted
    cdef Indices ids  # beside given offsets, a stand-in that carries `gather`
    cdef cnp.ndarray offsets  # given, or found in sorted ids
    cdef bint offsets_given
    cdef str cause
    cdef object cause_value
    cdef int axis, ndim
    cdef intp shape[2 * MAX_DIMS]  # of a reduction's result
    cdef intp before, length, width  # its cells before, along and after the segments' axes
    cdef intp entries
    cdef int transposed  # how many axes were moved to the end, or if negative to the front
    cdef cnp.ndarray known_counts

    cdef int read_values(self, str name, object values, bint times) except -1
    cdef int read_ids(self, object ids, object sizes, object mode, object ignore) except -1
    cdef int take_offsets(self, object offsets, object gather, object axis) except -1
    cdef int read_shape(self, object sizes, object gather, object axis) except -1
    cdef intp read_length(self, intp key, object size) except -1
    cdef int take_factors(self, object scale, object weights) except -1
    cdef int weigh_by(self, object weights) except -1
    cdef bint scale_fits(self) noexcept
    cdef int find_offsets(self) except -1
    cdef cnp.ndarray numbers(self)
    cdef int drop_empty(self) except -1
    cdef int transpose(self, int axes) except -1
    cdef cnp.ndarray transpose_back(self, cnp.ndarray array, int first=*)
    cdef bint may_skip(self) except -1
    cdef bint are_slots(self) noexcept
    cdef cnp.ndarray new_result(self, cnp.dtype dtype, bint zeroed)
    cdef cnp.ndarray new_entries(self, cnp.dtype dtype)
    cdef object lay_out(self, Plan* plan, cnp.ndarray sink, bint rows)
    cdef cnp.ndarray counts(self)
    cdef int write_counts(self, cnp.ndarray result, int first, cnp.ndarray fill) except -1
    cdef cnp.ndarray lengths(self, intp start, intp end)
    cdef int verify(self) except -1
    cdef int explain_failure(self) except -1

cdef Segments read_segments(
    str name, object values, bint times, object ids, object sizes, object offsets, object axis,
    object mode, object ignore, object gather)
cpdef int check_form(ids, sizes, offsets, mode, ignore) except -1
