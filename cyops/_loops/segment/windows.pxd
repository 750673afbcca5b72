# The sum and the peak of a run, by whole windows that its length masks. A loop's last branch
# would be mispredicted for nearly every short run.
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from cyops._loops.base.fetching cimport LINE
from cyops._loops.base.lanes cimport SUM_LANES
from cyops._loops.base.numbers cimport real_t, unsigned_t
from cyops._loops.base.peaks cimport peak_of
from cyops._loops.base.support cimport (
    as_double,
    as_float,
    double_bits,
    float_bits,
    intp,
    prefetch,
    prefetch_near,
    usually,
)
from cyops._loops.base.table cimport Batch
from cyops._loops.segment.table cimport Feed, segment_loops


cdef enum:
    FOLDED_RUNS = 64
    SHORT_WINDOW = 16

# From a number's bits to an unsigned key that is highest for the one that wins.
cdef struct Keying:
    uint64_t negative  # the bits that are reversed if the sign is set
    uint64_t flip
    uint64_t wrapped  # so many of the lowest keys wrap around, and win: they are NaN or NaT

ctypedef fused word_t:
    intp
    float
    double


cdef inline const void* window_at(
    const void* values, intp size, intp first, intp lanes, intp readable, void* spare
) noexcept nogil:
    """So many values that can be read. Near the end, they are a copy."""
    if usually(first + lanes <= readable):
        return <const char*>values + first * size
    return memcpy(spare, <const char*>values + first * size, (readable - first) * size)


cdef inline real_t masked_item(const real_t* values, const real_t* masks, int j) noexcept nogil:
    if real_t is float:
        return as_float(float_bits(values[j]) & float_bits(masks[j]))
    else:
        return as_double(double_bits(values[j]) & double_bits(masks[j]))


cdef inline void run_lanes(
    const real_t* values, intp first, intp end, const Batch* batch, real_t* spare,
    const real_t* masks, double* folded, int width
) noexcept nogil:
    """The masks have all their bits set up to the middle, and then none."""
    cdef double[SUM_LANES] lanes
    cdef int j
    cdef intp whole = 0 if usually(end - first <= width) else end - first - 1 & -width
    cdef const real_t* last = <const real_t*>window_at(
        values, sizeof(real_t), first + whole, width, batch.count, spare)
    masks += SUM_LANES - (end - first - whole)
    if usually(whole == 0):
        for j in range(width):
            lanes[j] = masked_item(last, masks, j)
    else:
        segment_loops.add_windows[real_t is double](&lanes[0], values + first, whole, batch.lead)
        for j in range(width):
            lanes[j] += masked_item(last, masks, j)
    for j in range(8):
        folded[j] = lanes[j] + lanes[j + 8]
        if width == SUM_LANES:
            folded[j] += lanes[j + 16] + lanes[j + 24]


cdef inline void fold_runs(
    const real_t* values, const Feed* feed, intp done, intp count, real_t* spare,
    const real_t* masks, double* folded, int width
) noexcept nogil:
    cdef intp k, end, first = feed.ends[done - 1] if done else 0
    for k in range(count):
        prefetch(<const char*>(values + first) + feed.batch.lead)
        prefetch_near(<const char*>(values + first) + 8 * <intp>LINE)
        end = feed.ends[done + k]
        if width == SHORT_WINDOW and usually(end - first <= width):
            run_lanes(values, first, end, &feed.batch, spare, masks, folded + 8 * k, width)
        else:
            run_lanes(values, first, end, &feed.batch, spare, masks, folded + 8 * k, SUM_LANES)
        first = end


cdef inline void add_runs(
    double* totals, intp step, const real_t* values, Feed feed
) noexcept nogil:
    """Their records follow one another. The last eight lanes of many runs are added up at once."""
    cdef double[FOLDED_RUNS][8] folded
    cdef real_t[SUM_LANES] spare
    cdef const double* lanes
    cdef real_t[2][SUM_LANES] masks
    cdef intp k, count, done = 0
    cdef bint brief = 4 * feed.batch.count < 3 * SHORT_WINDOW * feed.runs
    memset(spare, 0, sizeof(spare))
    memset(masks[0], 255, sizeof(spare))
    memset(masks[1], 0, sizeof(spare))
    totals += feed.batch.target.picks[0] * step
    while done < feed.runs:
        count = min(feed.runs - done, <intp>FOLDED_RUNS)
        if brief:
            fold_runs(
                values, &feed, done, count, &spare[0], <real_t*>masks, folded[0], SHORT_WINDOW)
        else:
            fold_runs(values, &feed, done, count, &spare[0], <real_t*>masks, folded[0], SUM_LANES)
        for k in range(count):
            lanes = folded[k]
            totals[(done + k) * step] += (((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]))
                                          + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7])))
        done += count


cdef inline unsigned_t key_at(const unsigned_t* values, intp i, Keying keying) noexcept nogil:
    cdef unsigned_t bits
    memcpy(&bits, values + i, sizeof(bits))
    bits ^= -(bits >> 8 * sizeof(bits) - 1) & <unsigned_t>keying.negative
    return (bits ^ <unsigned_t>keying.flip) - <unsigned_t>keying.wrapped


cdef inline unsigned_t winning_bits(
    const unsigned_t* values, intp first, intp end, intp readable, void* spare, Keying keying
) noexcept nogil:
    """Unlike that of floats, a maximum of integers is one that compilers vectorise."""
    cdef unsigned_t[SUM_LANES] lanes
    cdef unsigned_t key, peak = 0, left = <unsigned_t>((end - first) % SUM_LANES)
    cdef const unsigned_t* last = <const unsigned_t*>window_at(
        values, sizeof(unsigned_t), end - left, SUM_LANES, readable, spare)
    cdef int j
    if not usually(first + SUM_LANES > end):
        for j in range(SUM_LANES):
            lanes[j] = 0
        while first + SUM_LANES <= end:
            for j in range(SUM_LANES):
                lanes[j] = max(lanes[j], key_at(values, first + j, keying))
            first += SUM_LANES
        for j in range(SUM_LANES):
            peak = max(peak, lanes[j])
    for j in range(SUM_LANES):
        key = key_at(last, j, keying) & -<unsigned_t>(<unsigned_t>j < left)
        peak = max(peak, key)
    peak = peak + <unsigned_t>keying.wrapped ^ <unsigned_t>keying.flip
    return peak ^ -(peak >> 8 * sizeof(peak) - 1) & <unsigned_t>keying.negative


cdef inline double run_peak(
    const real_t* values, intp first, intp end, intp readable, real_t* spare, bint least
) noexcept nogil:
    """The largest value, or the least. NaN if there is one."""
    cdef uint64_t sign = <uint64_t>1 << 8 * sizeof(real_t) - 1
    cdef Keying keying = Keying(
        sign - 1, sign - least, (<uint64_t>1 << (23 if real_t is float else 52)) - 1)
    if end - first >= SUM_LANES:
        return peak_of(values + first, end - first, least)
    if real_t is float:
        return as_float(winning_bits(<const uint32_t*>values, first, end, readable, spare, keying))
    else:
        return as_double(winning_bits(<const uint64_t*>values, first, end, readable, spare, keying))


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
