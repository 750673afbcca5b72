cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.keys.probing cimport HashTable


cdef struct Book:
    HashTable table
    int32_t* direct  # a direct table's cells, beside which the hash table only counts the codes
    intp capacity
    intp* firsts  # where each code's key was first seen
    uint64_t* records  # each code's key, unless its word is the key
    intp width  # words in a record, or 0


@cython.final
@cython.no_gc
cdef class Codebook:
    cdef Book book
    cdef cnp.ndarray buckets, cells, firsts, records

    cdef int make_direct(self, int bits) except -1
    cdef int grow_table(self, int bits) except -1
    cdef int reserve(self, intp more, double expected) except -1
    cdef void leave_out(self, uint64_t word) noexcept


cdef int touch_pages(char* data, intp size) except -1
cdef Codebook new_codebook(intp width)
cdef uint64_t salt_for(intp attempt) noexcept
cdef void collide(uint64_t* words, intp count) noexcept nogil
cdef int report_collision() except -1
