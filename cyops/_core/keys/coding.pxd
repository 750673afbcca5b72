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
    cdef cnp.ndarray totals, counters, aside
    cdef intp done  # entries that were learnt
    cdef double new_share, expected  # of the last round's entries, and of the keys in the end

    cdef int look_up(self, list arrays, cnp.ndarray codes) except -1
    cdef int learn(self, intp end, cnp.ndarray codes, object weights) except -1
    cdef int note_firsts(self, intp known, intp start) except -1
    cdef int64_t* totals_for(self, intp keys) except NULL
    cdef int count_round(self, void* context, int threads) except -1
    cdef int add_totals(self, cnp.ndarray codes, object weights) except -1
    cdef cnp.ndarray firsts(self)
    cdef tuple first_strings(self, intp key)


cdef Coder new_coder(list arrays, list names, bint dropna, intp attempt, bint packed)
cpdef int renumber(cnp.ndarray codes, cnp.ndarray numbers) except -1
