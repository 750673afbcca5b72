cimport numpy as cnp

from cyops._loops.base.support cimport intp


cdef cnp.ndarray count_values(cnp.ndarray x, cnp.ndarray weights, object minlength)
cdef cnp.ndarray count_small(object x, object weights, intp shortest, intp longest)
