# The sum and the peak of a run, by whole windows that its length masks. A loop's last branch
# would be mispredicted for nearly every short run.
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from cyops._loops.base.fetching cimport STREAM_AHEAD, prefetch_span
from cyops._loops.base.lanes cimport SUM_LANES
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport as_double, as_float, intp, prefetch, usually
from cyops._loops.segment.table cimport Feed


cdef enum:
    FOLDED_RUNS = 64

ctypedef fused bits_t:
    uint32_t
    uint64_t

ctypedef fused word_t:
    intp
    float
    double


cdef inline const real_t* window_at(
    const real_t* values, intp first, intp readable, real_t* spare
) noexcept nogil:
    """SUM_LANES values that can be read. Near the end, they are a copy."""
    if usually(first + SUM_LANES <= readable):
        return values + first
    return <real_t*>memcpy(spare, values + first, (readable - first) * sizeof(real_t))


cdef inline void run_lanes(
    const real_t* values, intp first, intp end, intp readable, real_t* spare, double* folded
) noexcept nogil:
    cdef double[SUM_LANES] lanes
    cdef const real_t* window = window_at(values, first, readable, spare)
    cdef real_t value
    cdef int j, left = <int>(end - first)
    for j in range(SUM_LANES):
        value = window[j]
        lanes[j] = value if j < left else 0
    while not usually(left <= SUM_LANES):
        first, left = first + SUM_LANES, left - SUM_LANES
        prefetch_span(<const char*>(values + first) + STREAM_AHEAD, SUM_LANES * sizeof(real_t))
        window = window_at(values, first, readable, spare)
        for j in range(SUM_LANES):
            value = window[j]
            value = value if j < left else 0
            lanes[j] += value
    for j in range(8):
        folded[j] = (lanes[j] + lanes[j + 8]) + (lanes[j + 16] + lanes[j + 24])


cdef inline void add_runs(
    double* totals, intp step, const real_t* values, Feed feed
) noexcept nogil:
    """Their records follow one another. The last eight lanes of many runs are added up at once."""
    cdef double[FOLDED_RUNS][8] folded
    cdef real_t[SUM_LANES] spare
    cdef const double* lanes
    cdef intp k, count, done = 0, first = 0
    memset(spare, 0, sizeof(spare))
    totals += feed.batch.target.picks[0] * step
    while done < feed.runs:
        count = min(feed.runs - done, <intp>FOLDED_RUNS)
        for k in range(count):
            prefetch(<const char*>(values + first) + feed.batch.lead)
            run_lanes(values, first, feed.ends[done + k], feed.batch.count, &spare[0], folded[k])
            first = feed.ends[done + k]
        for k in range(count):
            lanes = folded[k]
            totals[(done + k) * step] += (((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]))
                                          + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7])))
        done += count


cdef inline bits_t rank_of(bits_t bits, bits_t flip) noexcept nogil:
    """Rises with the value, unless it is flipped. NaN has the highest."""
    cdef int top = 8 * sizeof(bits_t) - 1
    cdef bits_t sign = <bits_t>1 << top
    cdef bits_t infinity = 0x7f800000u if bits_t is uint32_t else <bits_t>0x7ff0000000000000ULL
    return bits ^ (-(bits >> top) | sign) ^ flip | -((infinity - (bits & ~sign)) >> top)


cdef inline bits_t rank_at(const bits_t* values, intp i, bits_t flip) noexcept nogil:
    cdef bits_t bits
    memcpy(&bits, values + i, sizeof(bits))
    return rank_of(bits, flip)


cdef inline bits_t peak_bits(
    const bits_t* values, intp first, intp end, const bits_t* last, bits_t flip
) noexcept nogil:
    """Unlike that of floats, a maximum of integers is one that compilers vectorise.

    `last` is the window that holds what whole ones leave.
    """
    cdef bits_t[SUM_LANES] lanes
    cdef bits_t peak = 0, sign = <bits_t>1 << (8 * sizeof(bits_t) - 1)
    cdef int j, left = <int>(end - first) % SUM_LANES
    for j in range(SUM_LANES):
        lanes[j] = rank_at(last, j, flip) & -<bits_t>(j < left)
    while not usually(first + SUM_LANES > end):
        prefetch_span(<const char*>(values + first) + STREAM_AHEAD, SUM_LANES * sizeof(bits_t))
        for j in range(SUM_LANES):
            lanes[j] = max(lanes[j], rank_at(values, first + j, flip))
        first += SUM_LANES
    for j in range(SUM_LANES):
        peak = max(peak, lanes[j])
    return peak ^ (((peak >> (8 * sizeof(bits_t) - 1)) - 1) | sign)


cdef inline double run_peak(
    const real_t* values, intp first, intp end, intp readable, real_t* spare, bint negated
) noexcept nogil:
    """The largest value, or the largest of their negations. NaN if there is one, or none."""
    cdef const real_t* last = window_at(values, end - (end - first) % SUM_LANES, readable, spare)
    if real_t is float:
        return as_float(peak_bits(
            <const uint32_t*>values, first, end, <const uint32_t*>last, -<uint32_t>negated))
    else:
        return as_double(peak_bits(
            <const uint64_t*>values, first, end, <const uint64_t*>last, -<uint64_t>negated))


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
