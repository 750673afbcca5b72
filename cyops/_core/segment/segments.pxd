cimport cython
cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._core.scatter.stages cimport Plan
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport MAX_DIMS, Kind


cdef struct Sizes:
    intp before, entries, length, width

# What becomes of planes or rows that are too short.
cdef enum Reshaping:
    AS_GIVEN
    PLANES_TURNED  # into a row
    ROW_TURNED  # into planes
    PLANES_JOINED  # end to end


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
    cdef int turned  # how many axes were moved to the end, or if negative to the front
    cdef tuple joined  # the axes that the first one stands for
    cdef cnp.ndarray known_counts

    cdef int read_values(self, str name, object values, bint times) except -1
    cdef int read_ids(self, object ids, object sizes, object mode, object ignore) except -1
    cdef int take_offsets(self, object offsets, object gather, object axis) except -1
    cdef int read_shape(self, object sizes, object gather, object axis) except -1
    cdef intp read_length(self, intp key, object size) except -1
    cdef int take_factors(self, object scale, object weights) except -1
    cdef int weigh_by(self, object weights) except -1
    cdef Sizes sizes(self) noexcept
    cdef bint scale_fits(self) noexcept
    cdef int simplify(self, bint reducing, bint placed, intp widest_turned=*) except -1
    cdef int turn(self, int axes) except -1
    cdef int join_planes(self, int after, bint reducing) except -1
    cdef cnp.ndarray as_result(self, cnp.ndarray result, int first=*)
    cdef cnp.ndarray turn_back(self, cnp.ndarray array, int first=*)
    cdef bint may_skip(self) except -1
    cdef bint are_slots(self) noexcept
    cdef cnp.ndarray new_result(self, cnp.dtype dtype, bint zeroed)
    cdef cnp.ndarray new_entries(self, cnp.dtype dtype)
    cdef object lay_out(self, Plan* plan, cnp.ndarray sink, bint rows)
    cdef cnp.ndarray counts(self)
    cdef int verify(self) except -1
    cdef int explain_failure(self) except -1

cdef Reshaping reshaping_for(
    Sizes sizes, bint by_offsets, bint joinable, intp widest_turned) noexcept
cdef Segments read_segments(
    str name, object values, bint times, object ids, object sizes, object offsets, object axis,
    object mode, object ignore, object gather)
cpdef int check_form(ids, sizes, offsets, mode, ignore) except -1
