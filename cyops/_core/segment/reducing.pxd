cimport cython
cimport numpy as cnp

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
    cdef intp rounded  # the same output in floats, or -1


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
    cdef intp presence  # the output that is 0 in an empty segment
    cdef cnp.ndarray q
    cdef object storage, table

    cdef intp place_output(self, Output output, cnp.dtype dtype) except? -3
    cdef bint needs_rounded(self, Reduction reduction) except -1
    cdef Wish add_wish(self, Reduction reduction, object dtype, bint filled)
    cdef int bind(self, cnp.ndarray sink) except -1
    cdef bint has_cells(self) noexcept
    cdef list new_outputs(self)
    cdef cnp.ndarray quantiles(self)
    cdef Records start(self) except *
    cdef int scatter(self, list arrays) except -1
    cdef int finish(self, Records records) except -1
    cdef list reduce(self)
    cdef cnp.ndarray read_fill(self, Wish wish, object fill_value)
    cdef cnp.ndarray deliver(self, Wish wish, list arrays, cnp.ndarray quantiles, cnp.ndarray fill)

cdef Reducer new_reducer(Segments segments, Purpose purpose, bint skipna, bint whole, intp ops)
cdef Reducer reducer_for(
    Segments segments, list reductions, tuple dtypes, tuple fills, object skipna, object ddof,
    object q, bint whole)
cdef list read_ops(object op, bint scaled, bint weighted, bint has_q)
cpdef tuple one_for_each(object value, str name, object op)
