# A table with a cell for each key of a few bits. Such a key is its own hash, and needs no probe.
from libc.stdint cimport int32_t, uint64_t

from cyops._loops.base.support cimport intp, prefetch
from cyops._loops.keys.probing cimport ABSENT


cdef inline intp find_directly(
    const int32_t* cells, const uint64_t* hashes, intp count, intp* codes, intp* places,
    const char* upcoming
) noexcept nogil:
    """As `find_hashes`."""
    cdef intp i, a, b, c, d, n = 0, signs = 0
    for i in range(0, count - 3, 4):
        prefetch(upcoming + 8 * i)
        a, b, c, d = cells[
            hashes[i]], cells[hashes[i + 1]], cells[hashes[i + 2]], cells[hashes[i + 3]]
        codes[i], codes[i + 1], codes[i + 2], codes[i + 3] = a, b, c, d
        signs |= a + 1 | b + 1 | c + 1 | d + 1  # ABSENT is the only code below -1
    for i in range(count - count % 4, count):
        codes[i] = cells[hashes[i]]
        signs |= codes[i] + 1
    for i in range(count if signs < 0 else 0):
        places[n] = i
        n += codes[i] == ABSENT
    return n


cdef inline intp add_directly(
    int32_t* cells, intp known, const uint64_t* hashes, intp count, intp* codes, intp* places,
    const char* upcoming
) noexcept nogil:
    """As `add_hashes`, where so many keys are `known`."""
    cdef intp i, j, new, n = 0
    for j in range(find_directly(cells, hashes, count, codes, places, upcoming)):
        i = places[j]
        new, places[n] = cells[hashes[i]] == ABSENT, i
        codes[i] = cells[hashes[i]] + ((known + n - ABSENT) & -new)
        cells[hashes[i]] = <int32_t>codes[i]
        n += new
    return n
