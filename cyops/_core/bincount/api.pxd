cimport numpy as cnp

from cyops._core.base.decoding cimport Indices


cdef cnp.ndarray count_values(cnp.ndarray x, cnp.ndarray weights, object minlength)
cdef cnp.dtype accumulator_for(cnp.ndarray weights)
cdef int add_up(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, bint ordered) except -1
cdef cnp.ndarray add_up_exactly(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, cnp.dtype dtype)
