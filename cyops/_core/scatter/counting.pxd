cimport numpy as cnp

from cyops._core.base.decoding cimport Indices


cdef int count_into(cnp.ndarray totals, int axis, Indices indices) except -1
