# xoroshiro128++ 1.0 (Blackman and Vigna), and the streams that a call derives from its key.
from libc.stdint cimport uint64_t

from cyops._loops.base.elementary cimport log_positive
from cyops._loops.base.support cimport as_double, multiply_high


cdef struct Stream:
    uint64_t s0
    uint64_t s1


cdef inline uint64_t rotate(uint64_t x, int k) noexcept nogil:
    return x << k | x >> (64 - k)


cdef inline uint64_t step(uint64_t* s0, uint64_t* s1) noexcept nogil:
    cdef uint64_t word = rotate(s0[0] + s1[0], 17) + s0[0]
    cdef uint64_t mixed = s0[0] ^ s1[0]
    s0[0] = rotate(s0[0], 49) ^ mixed ^ (mixed << 21)
    s1[0] = rotate(mixed, 28)
    return word


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """The output function of SplitMix64 (Steele, Lea and Flood; Stafford's constants)."""
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL
    x = (x ^ x >> 27) * 0x94d049bb133111ebULL
    return x ^ x >> 31


cdef inline Stream substream(Stream key, uint64_t number) noexcept nogil:
    """An unrelated stream for each number. It can serve as a key in turn."""
    cdef Stream stream
    stream.s0 = scramble(key.s0 + (number + 1) * 0x9e3779b97f4a7c15ULL)
    stream.s1 = scramble(key.s1 + (number + 1) * 0xd1b54a32d192ed03ULL) | 1  # never all zeros
    return stream


cdef inline Stream row_stream(Stream key, const Stream* row_keys, uint64_t row) noexcept nogil:
    """A row with its own seed draws what it would draw alone, as row 0."""
    return substream(row_keys[row], 0) if row_keys else substream(key, row)


cdef inline double unit_interval(uint64_t word) noexcept nogil:
    """53 bits in [0, 1)."""
    return <double><long long>(word >> 11) * 1.1102230246251565e-16


cdef inline double open_interval(uint64_t word) noexcept nogil:
    """52 bits in (0, 1), without the integer conversion that AVX2 lacks."""
    return as_double(word >> 12 | 0x3ff0000000000000ULL) - 0.99999999999999989


cdef inline uint64_t below(uint64_t bound, uint64_t word, uint64_t more) noexcept nogil:
    """floor(bound * u) for the 128-bit fraction u: uniform to 2**-75, with no rejection."""
    cdef uint64_t fraction = word * bound
    return multiply_high(word, bound) + (fraction + multiply_high(more, bound) < fraction)


cdef inline double exponential(uint64_t word) noexcept nogil:
    return -log_positive(1.0 - open_interval(word))
