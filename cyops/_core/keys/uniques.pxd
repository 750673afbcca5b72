cimport numpy as cnp

from cyops._core.keys.coding cimport Coder
from cyops._loops.base.support cimport intp


cdef cnp.ndarray new_codes(cnp.ndarray keys)
cdef cnp.ndarray keys_at(cnp.ndarray keys, cnp.ndarray positions)
cdef Coder learnt(
    list arrays, list names, bint dropna, cnp.ndarray codes, cnp.dtype totals=*, weights=*,
    intp most=*, list others=*, cnp.ndarray other_codes=*)
cdef tuple distinct(
    list arrays, list names, bint sort, bint dropna, cnp.ndarray codes, cnp.dtype totals, weights,
    intp most)
cdef tuple distinct_by_any_means(list arrays, list names, bint sort, bint dropna, cnp.ndarray codes)
cdef bint seems_in_order(cnp.ndarray keys) except -1
cdef bint ascends(values) except -1
