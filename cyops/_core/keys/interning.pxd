cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from cyops._core.base.walking cimport Operand
from cyops._core.keys.codebook cimport Codebook
from cyops._loops.base.support cimport intp


cdef enum:
    INTERNED = 256  # keys at a time


cdef class Interner:
    cdef str name
    cdef Codebook codebook
    cdef uint64_t salt
    cdef bint colliding

    cdef int number_stretch(self, object keys, intp start, cnp.ndarray numbers) except -1
    cdef intp number_hashes(self, uint64_t* hashes, intp count, intp* out, intp* added) noexcept
    cdef int intern(
        self, cnp.ndarray keys, const Operand* items, intp start, intp count, int64_t* out
    ) except -1


cdef Interner interner_for(cnp.ndarray keys, str name, intp attempt)
