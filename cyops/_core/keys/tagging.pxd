cimport numpy as cnp


cdef tuple count_by_tags(cnp.ndarray keys, list names, bint dropna)
