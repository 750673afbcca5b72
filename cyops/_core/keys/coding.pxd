cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from cyops._core.keys.codebook cimport Codebook
from cyops._core.keys.reading cimport KeyReader
from cyops._loops.base.support cimport intp


@cython.final
cdef class Coder:
    cdef KeyReader reader
    cdef Codebook codebook
    cdef cnp.ndarray totals, counters

    cdef int look_up(self, list arrays, cnp.ndarray codes) except -1
    cdef bint learn(self, cnp.ndarray codes, object weights, intp most) except -1
    cdef int64_t* totals_for(self, intp keys) except NULL
    cdef int count_round(self, void* context, int threads) except -1
    cdef int add_totals(self, cnp.ndarray codes, object weights) except -1
    cdef cnp.ndarray firsts(self)


cdef Coder new_coder(KeyReader reader)
cdef int renumber(cnp.ndarray codes, cnp.ndarray numbers) except -1
