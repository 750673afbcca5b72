cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._loops.base.support cimport intp


cdef cnp.ndarray count_values(cnp.ndarray x, cnp.ndarray weights, object minlength)
cdef cnp.ndarray count_small(object x, object weights, intp shortest, intp longest, bint floats)
cdef cnp.dtype accumulator_for(cnp.ndarray weights)
cdef int add_up(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, bint ordered) except -1
