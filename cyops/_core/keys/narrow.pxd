cimport numpy as cnp


cdef tuple count_narrow(cnp.ndarray keys, bint sort)
