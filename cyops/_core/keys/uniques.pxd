cimport numpy as cnp

from cyops._core.keys.coding cimport Coder


cdef cnp.ndarray new_codes(cnp.ndarray keys)
cdef cnp.ndarray keys_at(cnp.ndarray keys, cnp.ndarray positions)
cdef Coder learnt(
    list arrays, list names, bint dropna, cnp.ndarray codes, cnp.dtype totals=*, weights=*,
    list others=*, cnp.ndarray other_codes=*)
cdef tuple distinct(
    list arrays, list names, bint sort, bint dropna, cnp.ndarray codes, cnp.dtype totals, weights,
    bint placed)
