# Counts equal neighbours in sorted numbers.
from libc.stdint cimport int64_t

from cyops._loops.base.numbers cimport unsigned_t
from cyops._loops.base.support cimport intp


cdef enum:
    LEAP = 64  # values, within a long run


cdef inline intp squeeze_runs(
    unsigned_t* values, intp count, bint signed_zeros, const intp* order, int64_t* out, bint coding
) noexcept nogil:
    """Keep one value of each run, at the front, and return how many. `count` is not 0.

    Any `out` gets the runs' lengths. Or with `coding` each value's run, at its place in `order`.
    The two zeros are one run, whose value is the positive one.
    """
    cdef unsigned_t zero = <unsigned_t>signed_zeros << 8 * sizeof(unsigned_t) - 1
    cdef unsigned_t value, last = 0 if values[0] == zero else values[0]
    cdef intp i, end, n = 0, start = 0
    cdef bint counting = out and not coding
    while start < count:
        end = min(start + LEAP, count)
        if not coding and values[end - 1] == last and (last or not signed_zeros):
            start = end
        for i in range(start, end):
            value = 0 if values[i] == zero else values[i]
            if counting:
                out[n] = i  # for now, where the run ends
            n += value != last
            values[n] = last = value
            if coding:
                out[order[i] if order else i] = n
        start = end
    if counting:
        out[n] = count
        for i in range(n, 0, -1):
            out[i] -= out[i - 1]
    return n + 1
