cimport cython


@cython.final
@cython.no_gc
cdef class Coordinates:
    cdef readonly list arrays, bins, ranges, suffixes
    cdef readonly bint several  # x was given as a tuple of them
    cdef readonly bint flagged  # the last one was added, to leave out nulls

    cpdef tuple result(self, counts, edges, axis)


cpdef Coordinates read_coordinates(object x, object bins, object ranges, object is_lazy)
cpdef tuple read_measured(object x, object edges, object is_lazy)
