# The loops that make random numbers: their arguments, and their table.
from libc.stdint cimport int64_t, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Family, family_loops, loops
from cyops._loops.base.xoroshiro cimport Stream, step


cdef struct RngLoops:
    void (*words)(Stream, uint64_t*, intp) noexcept nogil
    void (*gumbels)(const uint64_t*, double*, intp) noexcept nogil
    void (*alias_draws)(const uint64_t*, int, const uint64_t*, int64_t*, intp) noexcept nogil


cdef inline RngLoops* rng_loops() noexcept nogil:
    return <RngLoops*>family_loops[<int>Family.RNG]


cdef inline uint64_t next_word(Stream* stream) noexcept nogil:
    return loops.pinned_word if loops.pinned else step(&stream.s0, &stream.s1)
