"""xoroshiro128++ behind NumPy's bit generator interface."""
from libc.stdint cimport uint32_t, uint64_t
from numpy.random cimport BitGenerator

from cyops._loops.base.xoroshiro cimport Stream, step, unit_interval

from numpy.random import SeedSequence

cdef object JUMPED_MARK = int.from_bytes(b"jump", "big")


cdef struct State:
    Stream stream
    bint has_spare
    uint32_t spare


cdef uint64_t next_uint64(void* state) noexcept nogil:
    return step(&(<State*>state).stream.s0, &(<State*>state).stream.s1)


cdef uint32_t next_uint32(void* opaque) noexcept nogil:
    cdef State* state = <State*>opaque
    state.has_spare = not state.has_spare
    if not state.has_spare:
        return state.spare
    cdef uint64_t word = next_uint64(state)
    state.spare = word >> 32
    return <uint32_t>word


cdef double next_double(void* state) noexcept nogil:
    return unit_interval(next_uint64(state))


cdef class Engine(BitGenerator):
    cdef State words

    def __init__(self, seed=None):
        BitGenerator.__init__(self, seed)
        self._bitgen.state = &self.words
        self._bitgen.next_uint64 = self._bitgen.next_raw = next_uint64
        self._bitgen.next_uint32 = next_uint32
        self._bitgen.next_double = next_double
        self._write(*self._seed_seq.generate_state(2, "uint64"), False, 0)

    def _read(self):
        with self.lock:
            return (self.words.stream.s0, self.words.stream.s1, int(self.words.has_spare),
                    self.words.spare)

    def _write(self, uint64_t s0, uint64_t s1, bint has_spare, uint32_t spare):
        with self.lock:
            self.words = State(Stream(s0, s1), has_spare, spare)

    def _leap(self, uint64_t low, uint64_t high):
        """Replace the state by a polynomial of the step, applied to it."""
        cdef Stream now = self.words.stream, total = Stream(0, 0)
        cdef int power
        for power in range(128):
            if (low if power < 64 else high) >> (power & 63) & 1:
                total = Stream(total.s0 ^ now.s0, total.s1 ^ now.s1)
            step(&now.s0, &now.s1)
        self.words = State(total, False, 0)
        # Without the mark, `SeedSequence([s0, s1])` would spawn the same children.
        self._seed_seq = SeedSequence([total.s0, total.s1], spawn_key=[JUMPED_MARK])
