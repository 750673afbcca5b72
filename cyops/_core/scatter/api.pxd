cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._loops.base.table cimport Op


cdef bint scatter_small(Op op, object target, object indices, object updates) except -1
cdef int scatter_checked(
    Op op, cnp.ndarray target, int axis, Indices indices, cnp.ndarray updates, cnp.ndarray scale
) except -1
