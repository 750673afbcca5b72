# From a block of logits or probabilities to weights. A bad value makes a sum NaN.
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from cyops._loops.base.elementary cimport log_double
from cyops._loops.base.fetching cimport prefetch_span
from cyops._loops.base.lanes cimport SUM_LANES, lane_total, sum_lanes
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.peaks cimport SHORTEST_PEAKED, first_place, peak_of
from cyops._loops.base.support cimport ceil_div, float_bits, intp
from cyops._loops.base.table cimport Kind, loops
from cyops._loops.categorical.table cimport (
    CLASS_BLOCK,
    Law,
    block_sum_loop,
    categorical_loops,
    contend_loop,
    find_loop,
    sift_loop,
    weigh_loop,
)
from cyops._loops.categorical.weights cimport largest, linear_weight, logit_weight, rate_at

cdef enum:
    SIFT_GROUP = 32


cdef void weigh(
    const real_t* values, intp count, const Law* law, double top, double* out
) noexcept nogil:
    """The weights, on a scale where that of `top` is about 1."""
    cdef real_t rate, floor = <real_t>law.floor
    cdef double weight
    cdef intp i
    if law.logits:
        rate = <real_t>rate_at(law.temperature)
        for i in range(count):
            weight = logit_weight(values[i], <real_t>top, rate)
            out[i] = 0.0 if values[i] < floor else weight
    else:
        for i in range(count):
            weight = linear_weight(values[i], top)
            out[i] = 0.0 if values[i] < floor else weight


cdef inline double survey_block(
    const real_t* values, intp count, const Law* law, double* top, bint streaming
) noexcept nogil:
    """The largest value, and the sum of the weights on its scale."""
    cdef float[CLASS_BLOCK] narrow
    cdef double[CLASS_BLOCK] wide
    cdef real_t rate, floor = <real_t>law.floor, peak = largest(values, count)
    cdef float weight
    cdef intp i
    top[0] = peak
    if streaming:  # now, since what follows reads only L1 and need not queue behind these
        prefetch_span(values + 2 * count, count * sizeof(real_t))
    if not law.logits:
        weigh(values, count, law, peak, wide)
        return lane_total(&wide[0], count)
    rate = <real_t>rate_at(law.temperature)
    if peak == -INFINITY:
        peak = 0
    if floor == -INFINITY:
        for i in range(count):
            narrow[i] = logit_weight(values[i], peak, rate)
    else:
        for i in range(count):
            weight = logit_weight(values[i], peak, rate)
            narrow[i] = <float>0.0 if values[i] < floor else weight
    return lane_total(&narrow[0], count)


cdef double sum_block(const real_t* values, intp count, const Law* law, double* top) noexcept nogil:
    return survey_block(values, count, law, top, True)


cdef double bound_block(
    const real_t* values, intp count, const Law* law, double* top
) noexcept nogil:
    """A quick upper bound on `sum_block` of logits: each counts as the largest of its lane."""
    cdef real_t[SUM_LANES] peaks, sums
    cdef intp j, step
    cdef int suspect = count < CLASS_BLOCK
    if not suspect:
        prefetch_span(values + 2 * CLASS_BLOCK, CLASS_BLOCK * sizeof(real_t))
        for j in range(SUM_LANES):
            peaks[j] = sums[j] = values[j] + <real_t>0  # a mere copy would go through memory
        for step in range(1, CLASS_BLOCK // SUM_LANES):
            for j in range(SUM_LANES):
                peaks[j] = max(peaks[j], values[step * SUM_LANES + j])
                sums[j] += values[step * SUM_LANES + j]  # a maximum would lose a NaN
        for j in range(SUM_LANES):
            suspect |= sums[j] != sums[j]
    if suspect:
        return survey_block(values, count, law, top, False)
    return survey_block(&peaks[0], SUM_LANES, law, top, False) * (CLASS_BLOCK // SUM_LANES)


cdef intp find_top(const real_t* values, intp count, bint logits, double* top) noexcept nogil:
    """Raise `top` to the largest value, or to +inf for a bad one. Returns its first place if so."""
    cdef real_t value, peak = -INFINITY
    cdef int j, first = 0, negative = 0
    for j in range(0 if logits else <int>count):
        negative |= values[j] < 0
    if count < SHORTEST_PEAKED:
        for j in range(count):
            value = values[j] if values[j] == values[j] else INFINITY
            first, peak = max(first, j & -<int>(value > peak)), value if value > peak else peak
    else:
        peak = peak_of(values, count, False, False)
        if peak > top[0]:
            first = <int>first_place(values, count, peak)
    top[0] = INFINITY if negative or peak != peak else max(top[0], peak)
    return first


cdef inline intp scan(const double* weights, intp count, intp step, double* goal) noexcept nogil:
    """Where the running sum passes the goal. If rounding runs past the end: the last weight."""
    cdef intp i = 0, last = 0
    while i < count:
        if goal[0] < weights[i]:
            return i
        goal[0] -= weights[i]
        last = i if weights[i] > 0 else last
        i += step
    goal[0] = weights[last]
    return last


cdef intp pick(const double* weights, intp count, double uniform) noexcept nogil:
    """Draw one position: first its lane, then its place in the lane."""
    cdef double[SUM_LANES] lanes
    cdef double goal = 0
    cdef intp lane, used = min(count, <intp>SUM_LANES)
    sum_lanes(weights, count, &lanes[0])
    for lane in range(used):
        goal += lanes[lane]
    goal *= uniform
    lane = scan(lanes, used, 1, &goal)
    return lane + scan(weights + lane, count - lane, SUM_LANES, &goal)


cdef intp sift(
    const real_t* values, intp count, double low, double high, double* out
) noexcept nogil:
    """Copy out the values in [low, high]."""
    cdef real_t value, least = <real_t>low, most = <real_t>high
    cdef intp j, g, group, start, n = 0
    cdef int hits
    for g in range(ceil_div(count, SIFT_GROUP)):
        start = g * SIFT_GROUP
        group = min(<intp>SIFT_GROUP, count - start)
        if group == SIFT_GROUP:
            hits = 0
            for j in range(SIFT_GROUP):
                hits |= (values[start + j] >= least) & (values[start + j] <= most)
            if not hits:
                continue
        for j in range(group):
            value = values[start + j]
            out[n] = value
            n += (value >= least) & (value <= most)
    return n


cdef intp contend(
    const real_t* values, const uint64_t* words, intp count, const Law* law, double cutoff,
    intp* out
) noexcept nogil:
    """The classes whose Gumbel key may reach the cutoff, by a bound that needs no logarithm."""
    cdef unsigned char[CLASS_BLOCK + 8] hopeful
    cdef real_t spread = <real_t>(law.temperature * (0.6932 / 8388608.0))
    cdef real_t least = <real_t>cutoff, floor = <real_t>law.floor
    cdef int32_t surprise
    cdef uint64_t eight
    cdef intp i, j, n = 0
    for i in range(count):
        # A key exceeds its value by at most -ln(u), and a float's bits are a lower bound on its
        # log2. A word too small for that reads as 2**-158.
        surprise = (158 << 23) + 4096 - float_bits(<float><int32_t>(words[i] >> 33))
        hopeful[i] = ((values[i] + spread * <real_t>surprise >= least)
                      & (values[i] >= floor) & (values[i] > -INFINITY))
    for i in range(count, count + 8):
        hopeful[i] = 0
    for i in range(0, count, 8):
        memcpy(&eight, hopeful + i, 8)
        if eight:
            for j in range(i, min(i + 8, count)):
                out[n] = j
                n += hopeful[j]
    return n


cdef void log_in_place(double* values, intp count) noexcept nogil:
    cdef intp i
    for i in range(count):
        values[i] = log_double(values[i])


cdef void enter_weighing(real_t* types, int kind) noexcept:
    categorical_loops().sum_block[kind] = <block_sum_loop>sum_block[real_t]
    categorical_loops().bound_block[kind] = <block_sum_loop>bound_block[real_t]
    categorical_loops().find_top[kind] = <find_loop>find_top[real_t]
    categorical_loops().weigh[kind] = <weigh_loop>weigh[real_t]
    categorical_loops().sift[kind] = <sift_loop>sift[real_t]
    categorical_loops().contend[kind] = <contend_loop>contend[real_t]


cdef void install_weighing() noexcept:
    enter_weighing(<float*>NULL, Kind.F32)
    enter_weighing(<double*>NULL, Kind.F64)
    categorical_loops().pick = pick
    loops.log = log_in_place
