# Random words in bulk, and the draws that both kinds of sampler make from them.
from libc.stdint cimport int64_t, uint64_t

from cyops._loops.base.elementary cimport log_positive
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport loops
from cyops._loops.base.xoroshiro cimport Stream, exponential, step, substream
from cyops._loops.rng.table cimport next_word, rng_loops

cdef enum:
    LANES = 32  # compilers did not vectorise 16
    FEWEST_FOR_LANES = 256  # below this, seeding the lanes costs more than they save


cdef void random_words(Stream stream, uint64_t* out, intp count) noexcept nogil:
    cdef uint64_t[LANES] s0, s1
    cdef Stream lane
    cdef intp j, i = 0
    if count >= FEWEST_FOR_LANES and not loops.pinned:
        for j in range(LANES):
            lane = substream(stream, j)
            s0[j], s1[j] = lane.s0, lane.s1
        while i + LANES <= count:
            for j in range(LANES):
                out[i + j] = step(&s0[j], &s1[j])
            i += LANES
    for j in range(i, count):
        out[j] = next_word(&stream)


cdef void gumbels(const uint64_t* words, double* out, intp count) noexcept nogil:
    cdef intp i
    for i in range(count):
        out[i] = exponential(words[i])
    for i in range(count):
        out[i] = -log_positive(out[i])


cdef void alias_draws(
    const uint64_t* columns, int bits, const uint64_t* words, int64_t* out, intp count
) noexcept nogil:
    """A column holds its threshold in the high bits, and its alias in the low `bits`."""
    cdef uint64_t word, column, mask = (<uint64_t>1 << bits) - 1
    cdef intp i
    for i in range(count):  # in so short a loop many misses overlap, and the next one has vectors
        out[i] = columns[words[i] & mask]
    for i in range(count):
        word, column = words[i], out[i]
        out[i] = (column ^ ((word ^ column) & (0 - <uint64_t>((word | mask) < (column & ~mask))))
                  ) & mask


cdef void install_words() noexcept:
    rng_loops().words = random_words
    rng_loops().gumbels = gumbels
    rng_loops().alias_draws = alias_draws
