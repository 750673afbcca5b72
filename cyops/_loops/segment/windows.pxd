# Runs are taken by whole windows that their lengths mask. A loop's last branch would be
# mispredicted for nearly every short run.
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from cyops._loops.base.lanes cimport SUM_LANES
from cyops._loops.base.numbers cimport real_t, unsigned_t
from cyops._loops.base.peaks cimport peak_of
from cyops._loops.base.support cimport as_double, as_float, intp, usually


# From a number's bits to an unsigned key that is highest for the one that wins.
cdef struct Keying:
    uint64_t negative  # the bits that are reversed if the sign is set
    uint64_t flip
    # So many of the lowest keys wrap around and win, or if negative of the highest, which lose.
    uint64_t wrapped  # they are NaN or NaT

ctypedef fused word_t:
    intp
    float
    double


cdef inline const void* window_at(
    const void* values, intp size, intp first, intp lanes, intp readable, void* spare
) noexcept nogil:
    """So many values that can be read. Near the end they are a copy, whose rest must be masked."""
    if usually(first + lanes <= readable):
        return <const char*>values + first * size
    return memcpy(spare, <const char*>values + first * size, (readable - first) * size)


cdef inline unsigned_t key_at(const unsigned_t* values, intp i, Keying keying) noexcept nogil:
    cdef unsigned_t bits
    memcpy(&bits, values + i, sizeof(bits))
    bits ^= -(bits >> 8 * sizeof(bits) - 1) & <unsigned_t>keying.negative
    return (bits ^ <unsigned_t>keying.flip) - <unsigned_t>keying.wrapped


cdef inline unsigned_t higher(unsigned_t a, unsigned_t b) noexcept nogil:
    """Keys of 64 bits are signed, since only those have a comparison before AVX-512."""
    if unsigned_t is uint64_t:
        return max(<int64_t>a, <int64_t>b)
    else:
        return max(a, b)


cdef inline unsigned_t winning_bits(
    const unsigned_t* values, intp first, intp end, intp readable, Keying keying
) noexcept nogil:
    """Unlike that of floats, a maximum of integers is one that compilers vectorise."""
    cdef unsigned_t[SUM_LANES] lanes, spare
    cdef unsigned_t mask, lowest = <uint64_t>(unsigned_t is uint64_t) << 63, peak = lowest
    cdef const unsigned_t* window
    cdef int j
    keying.wrapped += lowest
    if usually(end - first <= SUM_LANES):
        window = <const unsigned_t*>window_at(
            values, sizeof(unsigned_t), first, SUM_LANES, readable, spare)
        for j in range(SUM_LANES):
            mask = -<unsigned_t>(<unsigned_t>j < <unsigned_t>(end - first))
            peak = higher(peak, <unsigned_t>(key_at(window, j, keying) & mask | lowest & ~mask))
    else:
        for j in range(SUM_LANES):  # the last window may overlap the one before
            lanes[j] = key_at(values, end - SUM_LANES + j, keying)
        while first + SUM_LANES < end:
            for j in range(SUM_LANES):
                lanes[j] = higher(lanes[j], key_at(values, first + j, keying))
            first += SUM_LANES
        for j in range(8):
            peak = higher(peak, higher(higher(lanes[j], lanes[j + 8]),
                                       higher(lanes[j + 16], lanes[j + 24])))
    peak = peak + <unsigned_t>keying.wrapped ^ <unsigned_t>keying.flip
    return peak ^ -(peak >> 8 * sizeof(peak) - 1) & <unsigned_t>keying.negative


cdef inline double run_peak(
    const real_t* values, intp first, intp end, intp readable, bint least, bint skipna
) noexcept nogil:
    """The largest value, or the least. NaN if there is one, or under `skipna` nothing else."""
    cdef uint64_t sign = <uint64_t>1 << 8 * sizeof(real_t) - 1
    cdef int64_t nans = (<int64_t>1 << (23 if real_t is float else 52)) - 1  # of each sign
    cdef Keying keying = Keying(sign - 1, sign - least, -nans if skipna else nans)
    cdef real_t peak
    if end - first >= SUM_LANES:
        peak = peak_of(values + first, end - first, least, skipna)
        if peak == peak or not skipna:
            return peak
    if real_t is float:
        return as_float(winning_bits(<const uint32_t*>values, first, end, readable, keying))
    else:
        return as_double(winning_bits(<const uint64_t*>values, first, end, readable, keying))


cdef inline void fill_run(
    word_t* out, intp first, intp end, intp count, word_t value
) noexcept nogil:
    """It may write on past `end`, up to `count`, so the runs must be filled in order."""
    cdef intp j
    while first + SUM_LANES <= count:
        for j in range(SUM_LANES):
            out[first + j] = value
        first += SUM_LANES
        if usually(first >= end):
            return
    for j in range(first, end):
        out[j] = value
