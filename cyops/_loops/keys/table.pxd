# The loops that turn keys into hashes: their arguments, and their table.
from libc.stdint cimport uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Family, family_loops


# How a key becomes a few bits of a word. A missing key is 0 there, and the others count from 1.
cdef struct BitField:
    uint64_t origin
    uint64_t inverse  # of the odd part of the step between keys, modulo 2**64
    int rotation  # the twos in that step
    uint64_t below  # steps from the origin to just below the least key
    uint64_t missing  # the bits that a missing key is read as
    bint nullable
    int bits  # 64 for a key that is left as it is
    int shift  # to its place in the word

cdef struct FieldRange:
    uint64_t least, most  # in steps from the origin
    bint has_missing

cdef struct KeyLoops:
    void (*canonical_floats)(uint64_t*, intp, uint64_t, uint64_t) noexcept nogil
    void (*measure_field)(const uint64_t*, intp, const BitField*, FieldRange*) noexcept nogil
    void (*pack_field)(uint64_t*, const uint64_t*, intp, const BitField*) noexcept nogil
    void (*scramble)(uint64_t*, const uint64_t*, intp, uint64_t) noexcept nogil


cdef inline KeyLoops* key_loops() noexcept nogil:
    return <KeyLoops*>family_loops[<int>Family.KEYS]
