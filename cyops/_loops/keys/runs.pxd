# Counts equal neighbours in sorted numbers.
from libc.stdint cimport int64_t

from cyops._loops.base.numbers cimport unsigned_t
from cyops._loops.base.support cimport intp


cdef inline intp squeeze_runs(
    unsigned_t* values, intp count, bint signed_zeros, int64_t* lengths
) noexcept nogil:
    """Keep one value of each run, at the front, and return how many. `count` is not 0."""
    cdef unsigned_t value, last = values[0], zero = 0
    cdef intp i, n = 0, length = 0
    cdef bint new
    if signed_zeros:
        zero = <unsigned_t>1 << 8 * sizeof(unsigned_t) - 1
    last = 0 if last == zero else last
    for i in range(count):
        value = 0 if values[i] == zero else values[i]
        new = value != last
        n += new
        length = (length & <intp>new - 1) + 1
        values[n], lengths[n], last = value, length, value
    return n + 1
