from libc.stdint cimport uint64_t

from cyops._core.columns.strings cimport StringChunks
from cyops._loops.base.support cimport intp


cdef enum:
    STRING_WORDS = 4  # in the record of a string


cdef uint64_t null_word() noexcept nogil
cdef bint record_strings(
    StringChunks* strings, intp start, intp count, uint64_t salt, bint colliding, uint64_t* words,
    uint64_t* records
) noexcept nogil
cdef bint strings_differ(
    const uint64_t* records, const uint64_t* known, const intp* codes, intp count, bint far
) noexcept nogil
