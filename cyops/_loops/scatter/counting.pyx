# Counting into narrow tables. Bin `spill` takes every value that is not below it.
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from cyops._loops.base cimport fetching
from cyops._loops.base.numbers cimport unsigned_t
from cyops._loops.base.support cimport intp, prefetch, read_once, usually
from cyops._loops.scatter.table cimport (
    BYTE_PAIRS,
    COUNT_COPIES,
    carry_loop,
    count_loop,
    flush_loop,
    scatter_loops,
)

cdef enum:
    STRETCH = 64  # values that are tested together for being one run
    PROBE_EVERY = 4096
    BINS_AHEAD = 128
    MOST_NEAR_BINS = 3 << 20  # up to here the processor overlaps the misses better by itself
    FEWEST_PAIRED = 1 << 16  # values; fewer do not repay the table of pairs

cdef enum Manner:
    PLAIN  # one table, and a branch for the rare value that spills
    CAREFUL  # a repeated value need not wait for its last store, and a spill is no branch
    BYTES  # as CAREFUL, but nothing can spill


cdef inline bint is_run(const unsigned_t* values) noexcept nogil:
    cdef unsigned_t differences = 0
    cdef intp j
    for j in range(STRETCH):
        differences |= values[j] ^ values[0]
    return differences == 0


cdef inline bint is_awkward(const unsigned_t* values, uint64_t spill, bint copied) noexcept nogil:
    """Whether a stretch has spills or repeats that the careful loop would be faster on."""
    cdef unsigned_t spills = 0, repeats = 0
    cdef unsigned_t last = <unsigned_t>min(spill - 1, <uint64_t><unsigned_t>-1)
    cdef intp j
    for j in range(STRETCH):
        spills += values[j] > last
        repeats += values[j] == values[j + 1]
    return spills > 1 or repeats > (3 if copied else STRETCH // 2)


cdef inline void count_stretches(
    const unsigned_t* values, intp count, uint32_t* bins, uint64_t spill, intp copy_step,
    Manner manner
) noexcept nogil:
    cdef const unsigned_t* end = values + count
    # Shown a minimum, gcc takes it in an AVX-512 register, which can cost several times as much.
    cdef uint64_t value, spill_again = read_once(&spill, 0, 8)
    cdef intp j, k, at
    while values < end:
        if manner != PLAIN and values[0] == values[STRETCH - 1] and is_run(values):
            bins[min(read_once(values, 0, sizeof(unsigned_t)), spill)] += STRETCH
        else:
            for j in range(STRETCH // 16):
                prefetch(<char*>(values + 16 * j) + <intp>fetching.STREAM_AHEAD)
                if sizeof(unsigned_t) == 8:
                    prefetch(<char*>(values + 16 * j + 8) + <intp>fetching.STREAM_AHEAD)
                for k in range(16):
                    # Far apart, the entries of a short run need not wait for each other either.
                    at = 16 * j + k if manner == PLAIN else 4 * j + k // 4 + 16 * (k % 4)
                    value = read_once(values, at, sizeof(unsigned_t))
                    if manner != PLAIN:
                        value = value if manner == BYTES or value < spill else spill_again
                        (bins + k % COUNT_COPIES * copy_step)[value] += 1
                    elif usually(value < spill):
                        bins[value] += 1
                    else:
                        bins[spill] = 1
        values += STRETCH


cdef void count_values(
    const unsigned_t* values, intp count, uint32_t* bins, uint64_t spill, intp copy_step,
    uint8_t* unused
) noexcept nogil:
    """The table has COUNT_COPIES copies, which are one and the same if `copy_step` is 0."""
    cdef intp i, n
    while count > STRETCH:
        n = min(count // STRETCH * STRETCH, <intp>PROBE_EVERY)
        if sizeof(unsigned_t) == 1 and spill > 255:
            count_stretches(values, n, bins, spill, copy_step, BYTES)
        elif not is_awkward(values, spill, copy_step != 0):
            count_stretches(values, n, bins, spill, 0, PLAIN)
        else:
            count_stretches(values, n, bins, spill, copy_step, CAREFUL)
        values += n
        count -= n
    for i in range(count):
        bins[min(read_once(values, i, sizeof(unsigned_t)), spill)] += 1


cdef inline bint suits_pairs(const uint8_t* values) noexcept nogil:
    """A pair that comes again at once must wait for its own counter."""
    cdef uint8_t repeats = 0
    cdef intp j
    for j in range(STRETCH):
        repeats += (values[j] == values[j + 2]) & (values[j + 1] == values[j + 3])
    return repeats < STRETCH // 8


cdef inline void tally_pairs(
    const uint8_t* values, uint8_t* pairs, uint32_t* totals
) noexcept nogil:
    cdef uint16_t pair
    cdef intp j, k
    for j in range(PROBE_EVERY // 16):
        prefetch(values + 16 * j + <intp>fetching.STREAM_AHEAD)
        for k in range(8):
            memcpy(&pair, values + 16 * j + 2 * k, 2)
            pairs[pair] += 1
            if not usually(pairs[pair] != 0):
                totals[pair & 255] += 256
                totals[pair >> 8] += 256


cdef inline void sum_margins(const uint8_t* pairs, uint32_t* totals) noexcept nogil:
    cdef uint16_t[256] columns
    cdef uint16_t row
    cdef intp i, j
    memset(columns, 0, sizeof(columns))
    for i in range(256):
        row = 0
        for j in range(256):
            row += pairs[256 * i + j]
            columns[j] += pairs[256 * i + j]
        totals[i] += row
    for j in range(256):
        totals[j] += columns[j]


cdef void count_byte_values(
    const uint8_t* values, intp count, uint32_t* bins, uint64_t spill, intp copy_step,
    uint8_t* pairs
) noexcept nogil:
    """Long input is counted two bytes at a time, which halves the stores."""
    cdef uint32_t[256] totals
    cdef intp _, value
    cdef bint cleared = False
    for _ in range(count // PROBE_EVERY if count >= FEWEST_PAIRED else 0):
        if suits_pairs(values):
            if not cleared:
                memset(pairs, 0, BYTE_PAIRS)
                memset(totals, 0, sizeof(totals))
                cleared = True
            tally_pairs(values, pairs, totals)
        else:
            count_values(values, PROBE_EVERY, bins, spill, copy_step, NULL)
        values += <intp>PROBE_EVERY
        count -= PROBE_EVERY
    count_values(values, count, bins, spill, copy_step, NULL)
    if cleared:
        sum_margins(pairs, totals)
        for value in range(256):
            bins[min(<uint64_t>value, spill)] += totals[value]


cdef inline intp count_in_byte(
    const unsigned_t* given, uint8_t* bins, uint64_t spill, uint32_t* carry
) noexcept nogil:
    cdef uint64_t value = min(read_once(given, 0, sizeof(unsigned_t)), spill)
    bins[value] += 1
    if usually(bins[value] != 0):
        return 0
    carry[0] = <uint32_t>value
    return 1


cdef intp count_in_bytes(
    const unsigned_t* values, intp count, uint8_t* bins, uint64_t spill, uint32_t* carries
) noexcept nogil:
    """A table of bytes misses the cache least. Lists each bin that wraps; returns how many did."""
    cdef intp k, i = 0, n = 0
    while i + 8 <= count:
        prefetch(<char*>(values + i) + <intp>fetching.STREAM_AHEAD)
        if spill > MOST_NEAR_BINS and i + 8 + BINS_AHEAD <= count:
            for k in range(8):
                prefetch(bins + min(<uint64_t>values[i + k + BINS_AHEAD], spill))
        for k in range(8):
            n += count_in_byte(values + i + k, bins, spill, carries + n)
        i += 8
    for k in range(i, count):
        n += count_in_byte(values + k, bins, spill, carries + n)
    return n


cdef void flush(int64_t* totals, unsigned_t* bins, intp count, intp copy_step) noexcept nogil:
    """Add the bins to the totals, and clear them."""
    cdef intp i, k
    for k in range(1, COUNT_COPIES if copy_step else 1):
        for i in range(count):
            bins[i] += bins[k * copy_step + i]
            bins[k * copy_step + i] = 0
    for i in range(count):
        totals[i] += bins[i]
        bins[i] = 0


cdef void install_counting() noexcept:
    scatter_loops().count[1] = <count_loop>count_byte_values
    scatter_loops().count[2] = <count_loop>count_values[uint16_t]
    scatter_loops().count[4] = <count_loop>count_values[uint32_t]
    scatter_loops().count[8] = <count_loop>count_values[uint64_t]
    scatter_loops().count_in_bytes[4] = <carry_loop>count_in_bytes[uint32_t]
    scatter_loops().count_in_bytes[8] = <carry_loop>count_in_bytes[uint64_t]
    scatter_loops().flush[1] = <flush_loop>flush[uint8_t]
    scatter_loops().flush[4] = <flush_loop>flush[uint32_t]
