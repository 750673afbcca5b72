cimport cython
cimport numpy as cnp

from cyops._core.base.overflow cimport Watch
from cyops._core.segment.planning cimport SegmentMethod
from cyops._core.segment.reductions cimport Needs, Reduction
from cyops._core.segment.segments cimport Segments
from cyops._core.segment.tracks cimport Output, Purpose, Records, Tracks
from cyops._loops.base.support cimport intp


@cython.final
@cython.no_gc
cdef class Wish:
    cdef Reduction reduction
    cdef cnp.dtype natural, wanted
    cdef bint filled
    cdef intp output
    cdef bint may_wrap  # it is a sum or a product in 64 bits
    cdef intp guard  # the output that shows where it has, or -1


@cython.final
@cython.no_gc
cdef class Reducer:
    cdef Tracks* tracks
    cdef Needs needs
    cdef Segments segments
    cdef bint whole  # it is given all the entries, and not a chunk
    cdef list wishes
    cdef list dtypes  # of the outputs
    cdef cnp.ndarray memory  # for the tracks and their outputs
    cdef intp emptiness  # the output that is True in an empty segment
    cdef Watch watch
    cdef cnp.ndarray q
    cdef object storage, table

    cdef intp place_output(self, Output output, cnp.dtype dtype) except? -3
    cdef intp add_guard(self, Reduction reduction) except -1
    cdef bint is_in_doubt(self, Wish wish) except -1
    cdef Wish add_wish(self, Reduction reduction, object dtype, bint filled)
    cdef int bind(self, cnp.ndarray sink) except -1
    cdef bint has_cells(self) noexcept
    cdef list new_outputs(self)
    cdef cnp.ndarray quantiles(self)
    cdef Records start(self) except *
    cdef int scatter(self, list arrays) except -1
    cdef int finish(self, Records records) except -1
    cdef list reduce(self, SegmentMethod method)
    cdef cnp.ndarray guard_for(self, Wish wish, list arrays)
    cdef cnp.ndarray exact_result(self, Wish wish, cnp.ndarray result, cnp.ndarray guard)
    cdef cnp.ndarray read_fill(self, Wish wish, object fill_value)
    cdef int fill_empty(self, cnp.ndarray result, cnp.ndarray fill, list arrays) except -1
    cdef cnp.ndarray deliver(self, Wish wish, list arrays, cnp.ndarray quantiles, cnp.ndarray fill)

cdef Reducer new_reducer(Segments segments, Purpose purpose, bint skipna, bint whole, intp ops)
cdef Reducer reducer_for(
    Segments segments, list reductions, tuple dtypes, tuple fills, object skipna, object ddof,
    object q, bint whole)
cdef list read_ops(object op, bint scaled, bint weighted, bint has_q)
cpdef tuple one_for_each(object value, str name, object op)
cpdef int check_fill_units(object values, object op, tuple fills) except -1
