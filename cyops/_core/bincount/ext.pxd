# What other families may use of this one.
cimport numpy as cnp

from cyops._core.base.ext cimport Indices


cdef cnp.ndarray count_as_numpy(cnp.ndarray x, cnp.ndarray weights, object minlength)
cdef cnp.dtype accumulator_for(cnp.ndarray weights)
cdef int add_up(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, bint ordered) except -1
cdef cnp.ndarray add_up_exactly(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, cnp.dtype dtype)
