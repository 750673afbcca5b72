# The states of the reductions: how each starts, takes a value, and merges with another.
from libc.math cimport INFINITY, NAN, copysign, fabs, frexp, isfinite, ldexp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from cyops._loops.base.elementary cimport exp_double, whole_distance
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport as_double, double_bits, intp, unfused, usually
from cyops._loops.segment.table cimport Rules


cdef extern from *:
    const int64_t NO_SHIFT "INT64_C(0x5555555555555555)"  # a value that data seldom has

cdef extern from "cyops/_loops/base/peaks.h" nogil:
    void widen_pair "cyops_widen_pair"(double* pair, double value)
    void add_present "cyops_add_present"(double* pair, double value, uint64_t skipna)

cdef struct Sum:
    double total
cdef struct WholeSum:
    uint64_t total
# A product is total * 2**exponent, so that no partial one leaves the range of float64.
cdef struct Product:
    double total
    int64_t exponent
cdef struct WholeProduct:
    uint64_t total
cdef struct ComplexProduct:
    double total, imaginary
    int64_t exponent

cdef struct Average:
    double weight, total
cdef struct ComplexAverage:
    double weight, total, imaginary

# Sums of the distances from a shift, which is the first value, and of their squares.
cdef struct Moments:
    double linear, squares, weight
    double shift
cdef struct WholeMoments:
    double linear, squares, weight
    int64_t shift
# With the extremes too, which takes half the time of three states.
cdef struct Summary:
    double linear, squares, weight
    double shift, low, high

# The first of the highest keys, and the first or last value. Without one, the position is -1.
cdef struct Best:
    int64_t position
    double key
cdef struct WholeBest:
    int64_t position
    int64_t key
cdef struct Edge:
    int64_t position
    double key
cdef struct WholeEdge:
    int64_t position
    int64_t key

# A sum of times in 128 bits, since a float64 cannot tell their ticks apart.
cdef struct Ticks:
    uint64_t low
    int64_t high, count, missing

# The sum of exp(value - peak). exponentials.pyx has its update.
cdef struct Exps:
    double peak, total

ctypedef fused state_t:
    Sum
    WholeSum
    Product
    WholeProduct
    ComplexProduct
    Average
    ComplexAverage
    Moments
    WholeMoments
    Summary
    Best
    WholeBest
    Edge
    WholeEdge
    Ticks
    Exps

ctypedef fused moments_t:
    Moments
    WholeMoments
    Summary

ctypedef fused picking_t:
    Best
    WholeBest
    Edge
    WholeEdge

ctypedef fused whole_t:
    WholeSum
    WholeProduct
    WholeMoments
    WholeBest
    WholeEdge
    Ticks

# One value on its way into a state, which reads only the members that it needs.
cdef struct Entry:
    double real, imaginary
    int64_t whole
    double weight
    int64_t position


cdef inline void start(state_t* state) noexcept nogil:
    memset(state, 0, sizeof(state_t))
    if state_t is Product or state_t is WholeProduct or state_t is ComplexProduct:
        state.total = 1
    elif state_t is Moments:
        state.shift = NAN
    elif state_t is WholeMoments:
        state.shift = NO_SHIFT
    elif state_t is Summary:
        state.shift, state.low, state.high = NAN, INFINITY, -INFINITY
    elif state_t in picking_t:
        state.position = -1
        if state_t is Best:
            state.key = NAN
    elif state_t is Exps:
        state.peak = -INFINITY


cdef inline int64_t whole_key(int64_t value, const Rules* rules) noexcept nogil:
    return <int64_t>((<uint64_t>value + rules.bias) ^ rules.flip)


# Masks of all ones or 0 stand for conditions here, since a compiler may turn a select into a
# branch, which stops it vectorising.
cdef inline uint64_t mask_of(bint condition) noexcept nogil:
    return -<uint64_t>condition


cdef inline double masked(double value, uint64_t mask) noexcept nogil:
    return as_double(double_bits(value) & mask)


cdef inline uint64_t blend(uint64_t mask, uint64_t chosen, uint64_t other) noexcept nogil:
    return other ^ (other ^ chosen) & mask


cdef inline double blend_real(uint64_t mask, double chosen, double other) noexcept nogil:
    return as_double(blend(mask, double_bits(chosen), double_bits(other)))


cdef inline uint64_t kept_mask(state_t* state, Entry entry, const Rules* rules) noexcept nogil:
    """Missing values are left out under skipna, and so are those that weigh nothing."""
    cdef double real = masked(entry.real, rules.skipna)
    cdef double imaginary = masked(entry.imaginary, rules.skipna)
    cdef uint64_t weighty = mask_of(entry.weight != 0)
    if state_t in whole_t:
        return weighty & mask_of(<int64_t>(entry.whole & rules.skipna) != NAT)
    else:
        return weighty & mask_of(real == real) & mask_of(imaginary == imaginary)


cdef inline double distance_of(moments_t* state, Entry entry, const Rules* rules) noexcept nogil:
    if moments_t is WholeMoments:
        return whole_distance(whole_key(entry.whole, rules), state.shift)
    else:
        return entry.real - state.shift


cdef inline void add_distance(moments_t* state, double distance, double weight) noexcept nogil:
    state.weight += weight
    state.linear += distance * weight
    state.squares += distance * weight * distance


cdef inline void widen(Summary* state, double low, double high, uint64_t kept) noexcept nogil:
    cdef uint64_t missing = mask_of(low != low)
    state.low = blend_real(kept & (missing | mask_of(low < state.low)), low, state.low)
    state.high = blend_real(kept & (missing | mask_of(high > state.high)), high, state.high)


cdef inline void update(state_t* state, Entry entry, const Rules* rules) noexcept nogil:
    """Every case, without a branch."""
    cdef uint64_t wins, kept = kept_mask(state, entry, rules)
    cdef int64_t whole = whole_key(entry.whole, rules)
    cdef double key = entry.real * rules.sign
    if state_t is Sum:
        state.total += entry.real
    elif state_t is WholeSum:
        state.total += <uint64_t>entry.whole
    elif state_t is Product:
        multiply_real(state, blend_real(kept, entry.real, 1))
    elif state_t is WholeProduct:
        state.total *= <uint64_t>entry.whole
    elif state_t is ComplexProduct:
        if kept:
            multiply(state, entry.real, entry.imaginary)
    elif state_t is Average or state_t is ComplexAverage:
        state.weight += masked(entry.weight, kept)
        state.total += masked(entry.real * entry.weight, kept)
        if state_t is ComplexAverage:
            state.imaginary += masked(entry.imaginary * entry.weight, kept)
    elif state_t in moments_t:
        if state_t is Summary:
            widen(state, entry.real, entry.real, kept)
        if state_t is not WholeMoments:
            state.shift = blend_real(kept & mask_of(state.shift != state.shift), masked(
                entry.real, mask_of(fabs(entry.real) < INFINITY)), state.shift)
        else:
            state.shift = blend(
                kept & mask_of(state.shift == NO_SHIFT), whole + (whole == NO_SHIFT), state.shift)
        add_distance(state, masked(distance_of(state, entry, rules), kept),
                     masked(entry.weight, kept))
    elif state_t in picking_t:
        if state_t is Best:  # the first NaN stays
            wins = mask_of(not key <= state.key) & mask_of(state.key == state.key)
        elif state_t is WholeBest:
            wins = mask_of(whole > state.key)
        else:
            wins = mask_of(rules.last)
        wins = kept & (wins | mask_of(state.position < 0))
        state.position = blend(wins, entry.position, state.position)
        if state_t in whole_t:
            state.key = blend(wins, whole, state.key)
        else:
            state.key = blend_real(wins, key, state.key)
    elif state_t is Ticks:
        whole &= mask_of(entry.whole != NAT)
        state.low += <uint64_t>whole
        state.high += (whole >> 63) + (state.low < <uint64_t>whole)
        state.count += kept & 1
        state.missing += kept & (entry.whole == NAT)


cdef inline bint is_often_new(state_t* state, const Rules* rules) noexcept nogil:
    """Whether many values are the first of their state, which is a rare case for these."""
    return (state_t in moments_t or state_t in picking_t and not rules.last) and rules.sparse


cdef inline bint update_if_usual(
    state_t* state, Entry entry, const Rules* rules, bint in_registers
) noexcept nogil:
    """A quicker `update` of one value, with the same bits. False leaves a rare case to that."""
    cdef double term
    if state_t is Average:
        if entry.weight == 1 and not in_registers:
            add_present(&state.weight, entry.real, rules.skipna)
            return True
        term = entry.real * entry.weight
        if not usually(term == term):
            return False
        state.weight += entry.weight
        state.total += term
    elif is_often_new(state, rules):
        update(state, entry, rules)
    elif state_t is WholeMoments:
        if not usually((state.shift != NO_SHIFT) & (entry.weight != 0) & (not rules.skipna)):
            return False
        add_distance(state, distance_of(state, entry, rules), entry.weight)
    elif state_t in moments_t:
        term = distance_of(state, entry, rules)
        if not usually(term * entry.weight == term * entry.weight):
            return False
        if state_t is Summary:
            if in_registers:
                state.low, state.high = min(state.low, entry.real), max(state.high, entry.real)
            else:
                widen_pair(&state.low, entry.real)
        add_distance(state, term, entry.weight)
    elif state_t is Product:
        if not usually(entry.real == entry.real):
            return False
        multiply_real(state, entry.real)
    elif state_t is Best:
        return usually(entry.real * rules.sign <= state.key)
    elif state_t is WholeBest:
        return usually((whole_key(entry.whole, rules) <= state.key) & (state.position >= 0))
    elif state_t in picking_t and not rules.last:
        return usually(state.position >= 0)
    elif state_t in picking_t and not rules.skipna:
        state.position = entry.position
        if state_t is Edge:
            state.key = entry.real
        elif state_t is WholeEdge:
            state.key = entry.whole
    else:
        update(state, entry, rules)
    return True


cdef inline bint is_moderate(double size) noexcept nogil:
    """The product of two such numbers is far from both ends of the range."""
    return (1e-140 < size) & (size < 1e140)


cdef inline int exponent_of(double size) noexcept nogil:
    """0 for what scaling cannot change."""
    cdef int exponent = 0
    if 0 < size < INFINITY:
        frexp(size, &exponent)
    return exponent


cdef inline double scaled(double total, int64_t exponent) noexcept nogil:
    return ldexp(total, <int>max(min(exponent, 4096), -4096)) if exponent else total


cdef inline void multiply_real(Product* state, double factor) noexcept nogil:
    cdef double product = state.total * factor
    cdef int own, other
    if not (usually(is_moderate(fabs(product))) or state.total == 0):
        own, other = exponent_of(fabs(state.total)), exponent_of(fabs(factor))
        product = ldexp(state.total, -own) * ldexp(factor, -other)
        state.exponent += own + other
    state.total = product


cdef inline void moderate(double* real, double* imaginary, int64_t* exponent) noexcept nogil:
    cdef double size = max(fabs(real[0]), fabs(imaginary[0]))
    cdef int own
    if not usually(is_moderate(size)):
        own = exponent_of(size)
        real[0], imaginary[0] = ldexp(real[0], -own), ldexp(imaginary[0], -own)
        exponent[0] += own


cdef inline void multiply(ComplexProduct* state, double real, double imaginary) noexcept nogil:
    moderate(&state.total, &state.imaginary, &state.exponent)
    moderate(&real, &imaginary, &state.exponent)
    state.total, state.imaginary = (
        unfused(state.total * real) - unfused(state.imaginary * imaginary),
        unfused(state.total * imaginary) + unfused(state.imaginary * real))


cdef inline double centred_squares(const moments_t* state) noexcept nogil:
    """The sum of the squared distances from the mean."""
    cdef double squares = state.squares - state.linear * (state.linear / state.weight)
    cdef uint64_t overflowed = (
        mask_of(state.squares == INFINITY) & mask_of(fabs(state.linear) < INFINITY))
    return blend_real(overflowed, INFINITY, masked(squares, mask_of(not squares < 0)))


cdef inline double move_shift(moments_t* state, double offset) noexcept nogil:
    """Move it by about this much, and return the rest."""
    cdef double before = state.shift
    cdef int64_t step
    cdef uint64_t unit
    if moments_t is not WholeMoments:
        if isfinite(before + offset):
            state.shift += offset
        return offset - (state.shift - before)
    else:
        # A long move is an even one, and a little short, so that rounding cannot leave the range.
        if fabs(offset) < 1e12:
            unit, step = 1, <int64_t>(offset + copysign(0.5, offset))
        else:
            unit, step = 2, <int64_t>(offset * 0.49999999999999)
        step += unit * <uint64_t>step + <uint64_t>state.shift == <uint64_t>NO_SHIFT
        state.shift = unit * <uint64_t>step + <uint64_t>state.shift
        return offset - <double>unit * step


cdef inline void merge_moments(moments_t* state, moments_t other) noexcept nogil:
    """The update of Chan, Golub and LeVeque.

    The shift follows the mean from the heavier side, so no digits are lost.
    """
    cdef double apart, gap, squares, offset, weight = state.weight + other.weight
    if other.weight > state.weight:
        state.weight, other.weight = other.weight, state.weight
        state.linear, other.linear = other.linear, state.linear
        state.squares, other.squares = other.squares, state.squares
        state.shift, other.shift = other.shift, state.shift
    if other.weight == 0:
        return
    if moments_t is WholeMoments:
        apart = whole_distance(other.shift, state.shift)
    else:
        apart = other.shift - state.shift
    if apart == 0:
        state.linear += other.linear
        state.squares += other.squares
    else:
        gap = apart + (other.linear / other.weight - state.linear / state.weight)
        squares = (centred_squares(state) + centred_squares(&other)
                   + gap * (state.weight * (other.weight / weight)) * gap)
        offset = move_shift(
            state, (state.linear + other.linear) / weight + apart * (other.weight / weight))
        state.linear, state.squares = offset * weight, squares + offset * weight * offset
    state.weight = weight


cdef inline bint outranks(
    const picking_t* a, const picking_t* b, const Rules* rules
) noexcept nogil:
    if a.position < 0 or b.position < 0:
        return a.position >= 0
    if picking_t is Edge or picking_t is WholeEdge:
        return (a.position > b.position) == rules.last
    else:
        if a.key == b.key or (a.key != a.key and b.key != b.key):
            return a.position < b.position
        return a.key > b.key or a.key != a.key


cdef inline void merge(state_t* state, const state_t* other, const Rules* rules) noexcept nogil:
    """Positions settle ties, so the two may come in either order."""
    cdef double peak
    if state_t is Sum or state_t is WholeSum:
        state.total += other.total
    elif state_t is WholeProduct:
        state.total *= other.total
    elif state_t is Product:
        multiply_real(state, other.total)
        state.exponent += other.exponent
    elif state_t is ComplexProduct:
        multiply(state, other.total, other.imaginary)
        state.exponent += other.exponent
    elif state_t is Average or state_t is ComplexAverage:
        state.weight += other.weight
        state.total += other.total
        if state_t is ComplexAverage:
            state.imaginary += other.imaginary
    elif state_t in moments_t:
        if state_t is Summary:
            widen(state, other.low, other.high, mask_of(True))
        merge_moments(state, other[0])
    elif state_t in picking_t:
        if outranks(other, <const state_t*>state, rules):
            state[0] = other[0]
    elif state_t is Ticks:
        state.low += other.low
        state.high += other.high + (state.low < other.low)
        state.count += other.count
        state.missing += other.missing
    else:
        peak = max(state.peak, other.peak)
        state.total = (state.total * exp_double(below(state.peak, peak))
                       + other.total * exp_double(below(other.peak, peak)))
        state.peak = peak


cdef inline double below(double value, double peak) noexcept nogil:
    """value - peak, in which equal infinities cancel."""
    return 0.0 if value == peak else value - peak


cdef inline void read_state(state_t* state, const char* cell, intp gap) noexcept nogil:
    cdef intp field
    for field in range(<intp>sizeof(state_t) // 8):
        memcpy(<char*>state + 8 * field, cell + field * gap, 8)


cdef inline void write_state(char* cell, const state_t* state, intp gap) noexcept nogil:
    cdef intp field
    for field in range(<intp>sizeof(state_t) // 8):
        memcpy(cell + field * gap, <const char*>state + 8 * field, 8)
