cimport cython
cimport numpy as cnp
from libc.stdint cimport uint64_t

from cyops._core.base.walking cimport Operand, is_packed
from cyops._core.columns.strings cimport StringChunks
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BitField


cdef enum:
    RECORD_WORDS = 4096  # in a block's records, which then stay in L1

cdef struct KeyColumn:
    Operand items
    intp origin  # the entry that `items` starts at
    intp first_word, words  # its part of a record
    BitField field
    uint64_t infinity  # its bits, for floats; else 0

cdef struct Keys:
    KeyColumn* columns
    intp column_count
    intp count  # of entries
    StringChunks* strings  # in place of the columns, if the only key is a column of strings
    int direct_bits  # if not 0, a word has only so many, and is not scrambled
    intp width  # words in a record; 0 if one word holds the whole key
    intp block  # entries read at a time
    bint has_strings
    bint dropping
    bint colliding
    uint64_t salt


@cython.final
cdef class Nullable:
    cdef cnp.ndarray integers
    cdef uint64_t missing
    cdef intp codes


@cython.final
cdef class KeyReader:
    cdef Keys keys
    cdef list arrays, interners, interned
    cdef cnp.ndarray storage

    cdef int point_at(self, list arrays) except -1
    cdef int prepare(self, intp start, intp count) except -1


cpdef cnp.ndarray check_keys(object value, str name)
cdef cnp.ndarray array_of(object keys)
cdef KeyReader new_reader(list arrays, list names, bint dropna, intp attempt, bint packed)
cdef uint64_t missing_word(const Keys* keys) noexcept nogil
cdef bint read_keys(
    const Keys* keys, intp start, intp count, uint64_t* words, uint64_t* records, void* spare
) noexcept nogil


cdef inline const char* upcoming_keys(const Keys* keys, intp start, void* cached) noexcept nogil:
    """A packed column is read in bursts, which stall unless it was fetched before."""
    cdef const Operand* items = &keys.columns.items
    if keys.column_count > 1 or keys.width or not is_packed(items):
        return <char*>cached
    return items.data + items.size * (start - keys.columns.origin)
