cimport numpy as cnp
from libc.stdint cimport int64_t

from cyops._core.base.walking cimport Operand
from cyops._loops.base.support cimport intp


cdef class Interner:
    cdef str name

    cdef int intern(
        self, cnp.ndarray keys, const Operand* items, intp start, intp count, int64_t* out
    ) except -1


cdef Interner interner_for(cnp.ndarray keys, str name, intp attempt)
cdef bint is_missing(object key) except -1
