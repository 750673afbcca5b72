# The quantiles of one segment, by selection in place among integers that sort as its values do.
from libc.math cimport NAN, isfinite
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from cyops._loops.base.numbers cimport NAT, unsigned_t
from cyops._loops.base.support cimport intp, multiply_high
from cyops._loops.base.table cimport F64, TIME, loops
from cyops._loops.segment.table cimport Quantiles, quantile_loop, segment_loops

cdef enum:
    FEWEST_PARTITIONED = 8

# Each quantile needs the key at its rank, and the next one.
cdef struct Wanted:
    const double* first
    const double* end
    intp last  # the highest rank


cdef inline void partition(unsigned_t* keys, intp count, unsigned_t pivot) noexcept nogil:
    """Lomuto's, without a branch. Those up to the pivot come first."""
    cdef unsigned_t key
    cdef intp i, low = 0
    for i in range(count):
        key = keys[i]
        keys[i] = keys[low]
        keys[low] = key
        low += key <= pivot


cdef inline intp count_up_to(const unsigned_t* keys, intp count, unsigned_t pivot) noexcept nogil:
    cdef intp i, low = 0
    for i in range(count):
        low += keys[i] <= pivot
    return low


cdef inline void keep_side(
    unsigned_t* keys, intp count, unsigned_t pivot, bint low
) noexcept nogil:
    """As `partition`, but the other side is lost, which halves the moves."""
    cdef unsigned_t key
    cdef intp i, at = 0 if low else count - 1
    for i in range(count):
        key = keys[at] = keys[i if low else count - 1 - i]
        at += <intp>(key <= pivot) - (not low)


cdef inline unsigned_t middle_of(unsigned_t a, unsigned_t b, unsigned_t c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef inline void sort_few(unsigned_t* keys, intp count) noexcept nogil:
    cdef unsigned_t key, other
    cdef intp i, j
    for i in range(1, count):
        key = keys[i]
        for j in range(i):
            other = keys[j]
            keys[j], key = min(key, other), max(key, other)
        keys[i] = key


cdef void select(unsigned_t* keys, intp low, intp high, Wanted wanted) noexcept nogil:
    """Bring the wanted ranks of [low, high) to their places.

    After a poor split the pivot is halfway between the least key and the greatest. So two rounds
    shrink the keys by an eighth or halve their range, and the time is linear on any data.
    """
    cdef bint poor = False
    cdef unsigned_t pivot, least, greatest
    cdef intp i, split, count
    cdef Wanted before
    while wanted.first < wanted.end and high - low >= FEWEST_PARTITIONED:
        count = high - low
        pivot = middle_of(
            keys[low + count // 4], keys[low + count // 2], keys[high - 1 - count // 4])
        if poor:
            least = greatest = pivot
            for i in range(low, high):
                least, greatest = min(least, keys[i]), max(greatest, keys[i])
            if least == greatest:
                return
            pivot = least + (greatest - least) // 2
        split = low + count_up_to(keys + low, count, pivot)
        before = Wanted(wanted.first, wanted.first, wanted.last)
        while before.end < wanted.end and <intp>(before.end[0] * wanted.last) < split:
            before.end += 1
        while wanted.first < wanted.end and <intp>(wanted.first[0] * wanted.last) + 1 < split:
            wanted.first += 1
        if split == high:
            wanted = before
        elif wanted.first == wanted.end:
            keep_side(keys + low, count, pivot, True)
            wanted, high = before, split
        elif before.first == before.end:
            keep_side(keys + low, count, pivot, False)
            low = split
        else:  # the longer side stays in this loop, which bounds the depth of the calls
            partition(keys + low, count, pivot)
            if 2 * split > low + high:
                select(keys, split, high, wanted)
                wanted, high = before, split
            else:
                select(keys, low, split, before)
                low = split
        poor = 8 * (high - low) > 7 * count
    sort_few(keys + low, high - low if wanted.first < wanted.end else 0)


cdef inline intp make_keys(unsigned_t* items, intp count, const Quantiles* job) noexcept nogil:
    """Missing values get the highest key. Returns how many there are."""
    cdef unsigned_t item, sign = job.sign, negative = job.negative, largest = job.largest
    cdef unsigned_t highest = <unsigned_t>-1
    cdef bint timed = job.kind == TIME
    cdef intp i, missing = 0
    cdef bint absent
    for i in range(count):
        item = items[i]
        absent = ((item & ~sign) > largest) | (timed & (item == sign))
        item ^= sign | (negative if item & sign else 0)
        items[i] = highest if absent else item
        missing += absent
    return missing


cdef inline double between(double low, double high, double fraction) noexcept nogil:
    """NumPy's rule, but exact beside an infinity."""
    if fraction == 0 or low == high:
        return low
    if not isfinite(high - low):
        return low * (1 - fraction) + high * fraction
    return low + (high - low) * fraction if fraction < 0.5 else high - (high - low) * (1 - fraction)


cdef inline uint64_t part_of(uint64_t ticks, double fraction) noexcept nogil:
    """To the nearest tick, and down from halfway."""
    cdef uint64_t fixed = <uint64_t>(fraction * 2.0 ** 64)
    return multiply_high(ticks, fixed) + (ticks * fixed > <uint64_t>1 << 63)


cdef void quantiles(unsigned_t* items, intp count, const Quantiles* job, char* out) noexcept nogil:
    """Writes each as a float64, or as the ticks of a time. The items are lost."""
    cdef unsigned_t[2] pair
    cdef double[2] ends
    cdef double fraction
    cdef intp i, k, rank, missing = make_keys(items, count, job)
    cdef intp last = -1 if missing and not job.skipna else count - missing - 1
    if last >= 0:
        select(items, 0, count, Wanted(job.levels, job.levels + job.count, last))
    for k in range(job.count):
        if last < 0:
            if job.kind == TIME:
                (<int64_t*>(out + job.places[k]))[0] = NAT
            else:
                (<double*>(out + job.places[k]))[0] = NAN
            continue
        rank = <intp>(job.levels[k] * last)
        fraction = job.levels[k] * last - rank
        for i in range(2):
            pair[i] = items[min(rank + i, last)] ^ <unsigned_t>job.sign
            pair[i] ^= job.negative if pair[i] & job.sign else 0
        if job.kind == TIME:
            (<uint64_t*>(out + job.places[k]))[0] = pair[0] + part_of(pair[1] - pair[0], fraction)
        else:
            loops.convert[<int>job.kind][<int>F64](ends, pair, 2)
            (<double*>(out + job.places[k]))[0] = between(ends[0], ends[1], fraction)


cdef void install_selecting() noexcept:
    segment_loops().quantiles[1] = <quantile_loop>quantiles[uint8_t]
    segment_loops().quantiles[2] = <quantile_loop>quantiles[uint16_t]
    segment_loops().quantiles[4] = <quantile_loop>quantiles[uint32_t]
    segment_loops().quantiles[8] = <quantile_loop>quantiles[uint64_t]
