# Counts equal neighbours in sorted numbers.
from libc.stdint cimport int64_t

from cyops._loops.base.numbers cimport unsigned_t
from cyops._loops.base.support cimport intp


cdef enum:
    LEAP = 64  # values, within a long run


cdef inline intp count_runs(unsigned_t* values, intp count, int64_t* out) noexcept nogil:
    """As `squeeze_runs` for the lengths of integers' runs, which are found from their ends."""
    cdef intp i, n = 0, start = 0
    cdef unsigned_t last = values[0]
    while start < count:
        for i in range(start if values[min(start + LEAP, count) - 1] != last else count,
                       min(start + LEAP, count)):
            out[n] = i
            n += values[i] != last
            values[n] = last = values[i]
        start += LEAP
    out[n] = count
    for i in range(n, 0, -1):
        out[i] -= out[i - 1]
    return n + 1


cdef inline intp squeeze_runs(
    unsigned_t* values, intp count, bint signed_zeros, const intp* order, int64_t* out, bint coding
) noexcept nogil:
    """Keep one value of each run, at the front, and return how many. `count` is not 0.

    `out` gets the runs' lengths. Or with `coding` each value's run, at its place in any `order`.
    The two zeros are one run, which keeps its sign only if all have it.
    """
    cdef unsigned_t value, last = values[0], zero = 0
    cdef intp i = 0, n = 0, length = 0
    cdef bint new, unsigned_zero = False
    if not (signed_zeros or coding):
        return count_runs(values, count, out)
    if signed_zeros:
        zero = <unsigned_t>1 << 8 * sizeof(unsigned_t) - 1
    last = 0 if last == zero else last
    while i < count:
        if not coding and i + LEAP <= count and values[i + LEAP - 1] == last != 0:
            i, length = i + LEAP - 1, length + LEAP - 1
        unsigned_zero |= values[i] == 0
        value = 0 if values[i] == zero else values[i]
        new = value != last
        n += new
        values[n], last = value if (value != 0) | unsigned_zero else zero, value
        if coding:
            out[order[i] if order else i] = n
        else:
            length = (length & <intp>new - 1) + 1
            out[n] = length
        i += 1
    return n + 1
