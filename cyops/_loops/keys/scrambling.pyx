# Turns a block of keys into the words that a table holds.
from libc.stdint cimport INT64_MIN, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport loops
from cyops._loops.base.xoroshiro cimport scramble


cdef void canonical_floats(
    uint64_t* words, intp count, uint64_t unsigned_bits, uint64_t infinity
) noexcept nogil:
    """The bits of floats of any format. -0.0 becomes 0.0, and every NaN the bits of NaT."""
    cdef uint64_t size
    cdef intp i
    for i in range(count):
        size = words[i] & unsigned_bits
        words[i] = (<uint64_t>INT64_MIN if <intp>size > <intp>infinity
                    else words[i] & -<uint64_t>(size != 0))


cdef void scramble_words(
    uint64_t* out, const uint64_t* words, intp count, uint64_t salt
) noexcept nogil:
    """One to one, so that equal results mean equal keys."""
    cdef intp i
    for i in range(count):
        out[i] = scramble(words[i] ^ salt)


cdef void install_scrambling() noexcept:
    loops.canonical_floats, loops.scramble = canonical_floats, scramble_words
