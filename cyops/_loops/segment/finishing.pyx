# The loops that merge tables of states, and read the statistics from them.
from libc.math cimport INFINITY, NAN, isfinite, sqrt
from libc.stdint cimport int64_t, uint64_t

from cyops._loops.base.elementary cimport log_double
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport as_double, double_bits, intp
from cyops._loops.base.table cimport row_at
from cyops._loops.segment cimport states
from cyops._loops.segment.states cimport (
    Average,
    ComplexAverage,
    ComplexProduct,
    Exps,
    Product,
    Summary,
    Ticks,
    WholeMoments,
    moments_t,
    picking_t,
    state_t,
    whole_t,
)
from cyops._loops.segment.table cimport (
    CARRY,
    COUNT,
    DEVIATION,
    EMPTY,
    HIGHEST,
    LOWEST,
    MEAN,
    POSITION,
    VALUE,
    VARIANCE,
    WEIGHT,
    Reading,
    Statistic,
    Updates,
    finish_loop,
    recentre_loop,
    segment_loops,
    state_loop,
)

cdef enum:
    # Where the squares about the shift outweigh those about the mean by more, a variance has lost
    # over 6 bits. That takes a first value 8 standard deviations out.
    MOST_CANCELLED = 64


cdef void merge_states(state_t* unused, const Updates* given) noexcept nogil:
    cdef Updates updates = given[0]
    cdef state_t state, other
    cdef intp i, j
    for i in range(updates.batch.count):
        for j in range(updates.batch.width):
            states.read_state(&state, row_at(updates.batch.target, i) + 8 * j, updates.gap)
            states.read_state(&other, row_at(updates.batch.source, i) + 8 * j, updates.gap)
            states.merge(&state, <const state_t*>&other, &updates.rules)
            states.write_state(row_at(updates.batch.target, i) + 8 * j, &state, updates.gap)


cdef inline bint has_lost_digits(const moments_t* state) noexcept nogil:
    return ((state.squares > MOST_CANCELLED * states.centred_squares(state))
            | (state.squares == INFINITY))


cdef inline bint any_lost_digits(
    moments_t* unused, const char* cells, intp count
) noexcept nogil:
    """In one column. Unlike the search below, this vectorises."""
    cdef moments_t state
    cdef intp j, lost = 0
    for j in range(count):
        states.read_state(&state, cells + j * sizeof(state), 8)
        lost |= has_lost_digits(<const moments_t*>&state)
    return lost


cdef bint recentre(moments_t* unused, const Reading* reading, bint restart) noexcept nogil:
    """Whether another shift would keep more digits in any. They all `restart` with the best."""
    cdef moments_t state, fresh
    cdef bint found = False
    cdef intp i, j
    cdef char* cell
    if reading.gap == 8 and not (
            restart or any_lost_digits(unused, reading.records, reading.count)):
        return False
    states.start(&fresh)
    for i in range(reading.count):
        for j in range(reading.width):
            cell = reading.records + i * reading.step + 8 * j
            states.read_state(&state, cell, reading.gap)
            fresh.shift = state.shift
            if has_lost_digits(<const moments_t*>&state):
                if isfinite(state.linear):
                    states.move_shift(&fresh, state.linear / state.weight)
                else:
                    fresh.shift = 0
                found |= fresh.shift != state.shift
            if restart:
                states.write_state(cell, &fresh, reading.gap)
    return found


cdef inline int64_t mean_ticks(const Ticks* state) noexcept nogil:
    """The floor of the quotient: an estimate, mended by its exact remainder."""
    cdef double half = (state.high * 2.0 ** 63 + 0.5 * state.low) / state.count
    cdef uint64_t estimate = 2 * <uint64_t><int64_t>half
    cdef int64_t rest = <int64_t>(state.low - estimate * <uint64_t>state.count)
    return <int64_t>(estimate + <uint64_t>(rest // state.count - (rest % state.count < 0)))


cdef inline double of_moments(const moments_t* state, const Reading* reading) noexcept nogil:
    cdef double shift = state.shift
    if moments_t is Summary:
        if reading.statistic == LOWEST or reading.statistic == HIGHEST:
            if state.weight == 0 and reading.rules.skipna:
                return NAN
            return state.low if reading.statistic == LOWEST else state.high
    if reading.statistic == MEAN:
        if moments_t is WholeMoments and reading.rules.bias:  # unsigned
            shift = <uint64_t>state.shift - reading.rules.bias
        return shift + state.linear / state.weight
    return states.centred_squares(state) / (
        state.weight - reading.ddof if state.weight > reading.ddof else NAN)


cdef inline uint64_t statistic_of(
    const state_t* state, const Reading* reading, bint imaginary
) noexcept nogil:
    """The bits of a float64 or an int64."""
    cdef uint64_t key
    cdef double total
    if state_t is Average or state_t is ComplexAverage or state_t in moments_t:
        if reading.statistic == COUNT:
            return <int64_t>state.weight
        if reading.statistic == WEIGHT:
            return double_bits(state.weight)
        if reading.statistic == EMPTY:
            return state.weight == 0
    if state_t in moments_t:
        return double_bits(of_moments(state, reading))
    elif state_t in picking_t:
        if reading.statistic == POSITION:
            return state.position
        if state_t in whole_t:
            key = (state.key ^ reading.rules.flip) - reading.rules.bias
        else:
            key = double_bits(state.key * reading.rules.sign)
        return reading.empty if state.position < 0 else key
    elif state_t is Ticks:
        if reading.statistic == COUNT:
            return state.count
        if reading.statistic == EMPTY:
            return state.count == 0
        if reading.statistic == CARRY:
            return not state.missing and (
                state.high != <int64_t>state.low >> 63 or <int64_t>state.low == NAT)
        if state.missing or reading.statistic == MEAN and state.count == 0:
            return NAT
        return mean_ticks(state) if reading.statistic == MEAN else state.low
    elif state_t is Exps:
        return double_bits(state.peak + log_double(state.total))
    elif state_t in whole_t:
        return state.total
    else:
        total = state.total
        if state_t is ComplexAverage or state_t is ComplexProduct:
            total = state.imaginary if imaginary else total
        if state_t is Average or state_t is ComplexAverage:
            total /= state.weight if reading.statistic == MEAN else 1.0
        if state_t is Product or state_t is ComplexProduct:
            total = states.scaled(total, state.exponent)
        return double_bits(total)


cdef inline void finish_as(
    state_t* unused, Statistic statistic, Reading reading, const char* cells, intp count, intp step,
    intp gap, uint64_t* out
) noexcept nogil:
    cdef bint paired = (state_t is ComplexAverage or state_t is ComplexProduct) and not (
        statistic in (COUNT, WEIGHT, EMPTY))
    cdef state_t state
    cdef intp j
    reading.statistic = statistic
    for j in range(count):
        states.read_state(&state, cells + j * step, gap)
        out[j << paired] = statistic_of(<const state_t*>&state, &reading, False)
        if paired:
            out[2 * j + 1] = statistic_of(<const state_t*>&state, &reading, True)


cdef inline void finish_cells(
    state_t* unused, Reading reading, const char* cells, intp count, intp step, intp gap,
    uint64_t* out
) noexcept nogil:
    """The divisions vectorise only where the statistic is a constant."""
    cdef intp j
    if state_t in moments_t and reading.statistic in (VARIANCE, DEVIATION):
        finish_as(unused, VARIANCE, reading, cells, count, step, gap, out)
        for j in range(count if reading.statistic == DEVIATION else 0):
            out[j] = double_bits(sqrt(as_double(out[j])))
    elif state_t is Average and reading.statistic == MEAN:
        finish_as(unused, MEAN, reading, cells, count, step, gap, out)
    elif state_t is Average and reading.statistic == VALUE:
        finish_as(unused, VALUE, reading, cells, count, step, gap, out)
    else:
        finish_as(unused, reading.statistic, reading, cells, count, step, gap, out)


cdef void finish_states(
    state_t* unused, const Reading* reading, char* out, intp size
) noexcept nogil:
    """Packed results of `size` bytes."""
    cdef intp i
    if reading.gap == 8:
        finish_cells(unused, reading[0], reading.records, reading.count, sizeof(state_t), 8,
                     <uint64_t*>out)
        return
    for i in range(reading.count):
        finish_cells(unused, reading[0], reading.records + i * reading.step, reading.width, 8,
                     reading.gap, <uint64_t*>(out + i * reading.width * size))


cdef void divide(
    double* means, const double* sums, const intp* counts, intp count, intp width
) noexcept nogil:
    """Each row of sums by its count."""
    cdef intp i, j
    if width == 1:
        for i in range(count):
            means[i] = sums[i] / counts[i]
        return
    for i in range(count):
        for j in range(i * width, (i + 1) * width):
            means[j] = sums[j] / counts[i]


cdef void enter_finish(state_t* state, int code) noexcept:
    segment_loops().states[code].merge = <state_loop>merge_states[state_t]
    segment_loops().states[code].finish = <finish_loop>finish_states[state_t]
    if state_t in moments_t:
        segment_loops().states[code].recentre = <recentre_loop>recentre[state_t]
