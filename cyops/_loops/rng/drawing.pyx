# Random words in bulk, and the distributions that are made from them.
from libc.stdint cimport int64_t, uint64_t

from cyops._loops.base.elementary cimport exp2_float, exp_double, log_of_ratio, log_positive
from cyops._loops.base.support cimport as_double, double_bits, intp
from cyops._loops.base.table cimport BLOCK, loops, next_word
from cyops._loops.rng.xoroshiro cimport Stream, open_interval, step, substream, unit_interval

cdef enum:
    LANES = 32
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


cdef inline double exponential(uint64_t word) noexcept nogil:
    return -log_positive(1.0 - open_interval(word))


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
    for i in range(count):
        word = words[i]
        column = columns[word & mask]
        out[i] = (column ^ ((word ^ column) & (0 - <uint64_t>((word | mask) < (column & ~mask))))
                  ) & mask


cdef void tree_draws(
    const double* sums, int depth, const uint64_t* words, int64_t* out, intp count
) noexcept nogil:
    """Descend a sum tree with a block of draws a level at a time, so that their misses overlap."""
    cdef double[BLOCK] goals
    cdef double left
    cdef bint right
    cdef intp i
    for i in range(count):
        goals[i], out[i] = unit_interval(words[i]) * sums[1], 1
    for _ in range(depth):
        for i in range(count):
            left = sums[2 * out[i]]
            right = (goals[i] >= left) & (sums[2 * out[i] + 1] > 0)
            goals[i] -= left * right
            out[i] = 2 * out[i] + right
    for i in range(count):
        out[i] -= <int64_t>1 << depth


cdef void log_uniform_draws(
    double log_range, int64_t size, const uint64_t* words, int64_t* out, intp count
) noexcept nogil:
    """floor(exp(u * log_range)) - 1, by shifting the mantissa: AVX2 cannot convert to int64."""
    cdef double[BLOCK] powers
    cdef uint64_t bits, mantissa
    cdef intp i
    # Three short loops overlap their turns better than one long one.
    for i in range(count):
        powers[i] = open_interval(words[i]) * log_range
    for i in range(count):
        powers[i] = exp_double(powers[i])
    for i in range(count):
        bits = double_bits(powers[i])
        mantissa = bits << 11 | <uint64_t>1 << 63
        out[i] = min(<int64_t>(mantissa >> (1086 - (bits >> 52))), size) - 1


cdef inline double exact_double(uint64_t number) noexcept nogil:
    """A number up to 2**53, in two halves that each fit a mantissa."""
    return ((as_double(number >> 32 | 0x4530000000000000ULL) - 19342813118337666422669312.0)
            + as_double(number & 0xffffffffULL | 0x4330000000000000ULL))


cdef void log_uniform_weights(const int64_t* ids, double* out, intp count) noexcept nogil:
    """ln((id + 2) / (id + 1)). The first two lie beyond the series."""
    cdef double weight
    cdef intp i
    for i in range(count):
        weight = log_of_ratio(0.5 / (exact_double(ids[i]) + 1.5))
        weight = 0.4054651081081644 if ids[i] == 1 else weight
        out[i] = 0.6931471805599453 if ids[i] == 0 else weight


cdef double arrival_time(
    const uint64_t* words, double base, const double* rates, intp count
) noexcept nogil:
    """The sum of exponential waits at `base` plus these rates, for at most a block of them."""
    cdef double[BLOCK] waits
    cdef intp i
    for i in range(count):
        waits[i] = exponential(words[i]) / (base + rates[i])
    return lane_total(&waits[0], count)


cdef void arrival_chances(const double* rates, double time, float* out, intp count) noexcept nogil:
    """1 - exp(-rate * time), and 0 for a rate of 0 even if the time is infinite."""
    cdef float x, series
    cdef intp i
    for i in range(count):
        out[i] = <float>(rates[i] * time if rates[i] > 0.0 else 0.0)
    for i in range(count):
        x = out[i]
        # Below a half the subtraction would cancel digits, so sum the Taylor series there.
        series = x - x * x * ((<float>(1 / 2.) - x * <float>(1 / 6.)) + x * x * (
            (<float>(1 / 24.) - x * <float>(1 / 120.))
            + x * x * (<float>(1 / 720.) - x * <float>(1 / 5040.))))
        out[i] = series if x < <float>0.5 else <float>1.0 - exp2_float(x * <float>-1.44269504)


cdef void install_drawing() noexcept:
    loops.words = random_words
    loops.gumbels = gumbels
    loops.alias_draws = alias_draws
    loops.tree_draws = tree_draws
    loops.log_uniform_draws = log_uniform_draws
    loops.log_uniform_weights = log_uniform_weights
    loops.arrival_time = arrival_time
    loops.arrival_chances = arrival_chances
