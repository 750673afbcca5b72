# From random words to the candidate samplers' draws and expected counts.
from libc.stdint cimport int64_t, uint32_t, uint64_t

from cyops._loops.base.elementary cimport exact_double, exp2_float, exp_double, log_of_ratio
from cyops._loops.base.fetching cimport STREAM_AHEAD, prefetch_span
from cyops._loops.base.lanes cimport lane_total
from cyops._loops.base.support cimport as_double, double_bits, intp, usually
from cyops._loops.base.table cimport BLOCK
from cyops._loops.base.xoroshiro cimport exponential, open_interval, unit_interval
from cyops._loops.candidates.table cimport MET_WINDOW, candidate_loops


cdef inline void descend_tree(
    const double* sums, int depth, const uint64_t* words, int64_t* out, intp count, bint wary
) noexcept nogil:
    """A level at a time, so that the misses overlap. Unless `wary`, a leaf may have no weight."""
    cdef double[BLOCK] goals
    cdef double left, scale = 2.0 ** 600 if sums[1] < 1e-200 else 1  # subnormals have too few bits
    cdef int64_t right
    cdef intp i
    for i in range(count):
        goals[i], out[i] = unit_interval(words[i]) * (sums[1] * scale), 1
    for _ in range(depth):
        for i in range(count):
            left = sums[2 * out[i]] * scale
            right = -<int64_t>((goals[i] >= left) & (not wary or sums[2 * out[i] + 1] > 0))
            goals[i] -= as_double(double_bits(left) & right)
            out[i] = 2 * out[i] - right


cdef void tree_draws(
    const double* sums, int depth, const uint64_t* words, int64_t* out, intp count
) noexcept nogil:
    """From a sum tree. A draw that rounding has led astray is made again, from the same word."""
    cdef intp i
    descend_tree(sums, depth, words, out, count, False)
    for i in range(count):
        if not usually(sums[out[i]] > 0):
            descend_tree(sums, depth, words + i, out + i, 1, True)
        out[i] -= <int64_t>1 << depth


cdef void log_uniform_draws(
    double log_range, int64_t size, const uint64_t* words, int64_t* out, intp count
) noexcept nogil:
    """floor(exp(u * log_range)) - 1, by shifting the mantissa: AVX2 cannot convert to int64."""
    cdef double[BLOCK] powers
    cdef uint64_t bits, mantissa
    cdef intp i
    # Three short loops overlap their steps better than one long one.
    for i in range(count):
        powers[i] = open_interval(words[i]) * log_range
    for i in range(count):
        powers[i] = exp_double(powers[i])
    for i in range(count):
        bits = double_bits(powers[i])
        mantissa = bits << 11 | <uint64_t>1 << 63
        out[i] = min(<int64_t>(mantissa >> (1086 - (bits >> 52))), size) - 1


cdef void log_uniform_weights(const int64_t* ids, double* out, intp count) noexcept nogil:
    """ln((id + 2) / (id + 1)). The first two lie beyond the series."""
    cdef double weight
    cdef intp i
    for i in range(count):  # apart, so that each loop's chain of steps is short enough to overlap
        out[i] = 0.5 / (exact_double(ids[i]) + 1.5)
    for i in range(count):
        weight = log_of_ratio(out[i])  # the ratios of ids 0, 1 and 2 are 1/3, 1/5 and 1/7
        weight = 0.4054651081081644 if out[i] > 0.19 else weight
        out[i] = 0.6931471805599453 if out[i] > 0.3 else weight


cdef void divide(double* values, intp count, double divisor) noexcept nogil:
    cdef intp i
    for i in range(count):
        values[i] /= divisor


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


cdef bint may_meet(const int64_t* many, intp count, const int64_t* few, intp n) noexcept nogil:
    """False only if the two share no id. The many are whole windows; low halves are compared."""
    cdef uint32_t[MET_WINDOW] halves, nearest
    cdef uint32_t least = 1
    cdef intp i, j, k
    for j in range(MET_WINDOW):
        nearest[j] = 1
    for i in range(count // MET_WINDOW):
        prefetch_span(<char*>(many + i * MET_WINDOW) + <intp>STREAM_AHEAD, 8 * MET_WINDOW)
        for j in range(MET_WINDOW):
            halves[j] = <uint32_t>many[i * MET_WINDOW + j]
        for k in range(n):
            for j in range(MET_WINDOW):
                nearest[j] = min(nearest[j], halves[j] ^ <uint32_t>few[k])
    for j in range(MET_WINDOW):
        least = min(least, nearest[j])
    return least == 0


cdef void install_drawing() noexcept:
    candidate_loops().tree_draws = tree_draws
    candidate_loops().log_uniform_draws = log_uniform_draws
    candidate_loops().log_uniform_weights = log_uniform_weights
    candidate_loops().arrival_time = arrival_time
    candidate_loops().arrival_chances = arrival_chances
    candidate_loops().may_meet = may_meet
    candidate_loops().divide = divide
