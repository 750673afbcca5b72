# The decode stage for measurements: turn a block of them into the numbers of their bins.
from libc.stdint cimport INT64_MAX, UINT64_MAX, int64_t, uint64_t

from cyops._loops.base cimport fetching
from cyops._loops.base.elementary cimport ROUNDER, exact_double
from cyops._loops.base.fetching cimport prefetch_span
from cyops._loops.base.support cimport double_bits, intp
from cyops._loops.base.table cimport SKIPPED, Binning, Kind, loops
from cyops._loops.bins.places cimport (
    INFINITE_ORDINAL,
    bin_below,
    measure_t,
    ordinal_of,
    place_of,
    zone_of_ordinal,
    zone_of_value,
)
from cyops._loops.bins.table cimport bin_loops

cdef enum:
    BINNED = 128  # values at a time, between which the next ones are fetched
    DOUBTFUL = 1


cdef inline intp bin_by_width(
    const Binning* b, const measure_t* values, intp count, intp* slots
) noexcept nogil:
    """Returns the marks, or DOUBTFUL if a value lies so near an edge that its slot may be wrong.

    Each place is rounded to fixed point, and raised by half a bin and the margin. One that is out
    of reach, or NaN, then has bits that are far above any bin.
    """
    cdef uint64_t fixed, unit = <uint64_t>1 << b.fraction_bits
    cdef double rounder = ROUNDER / unit
    cdef uint64_t raised = unit // 2 + b.margin - double_bits(rounder)
    cdef intp i, slot, doubts = 0, marks = 0
    for i in range(count):  # in signs, since gcc does not vectorise the comparisons
        fixed = double_bits(place_of(b, <double>values[i]) + rounder) + raised
        slot = fixed >> b.fraction_bits
        doubts |= <intp>(fixed & unit - 1) - 2 * b.margin & slot - (b.last + 2)
        marks |= b.last - slot
        slots[i] = SKIPPED if b.last - slot < 0 else slot
    return DOUBTFUL if doubts < 0 else marks & SKIPPED


cdef inline intp bin_by_search(
    const Binning* b, const measure_t* values, intp count, intp* out
) noexcept nogil:
    """Each step is a pass over the values, so that none waits for another. Returns the marks."""
    cdef int64_t[BINNED] ordinals
    cdef intp[BINNED] slots
    cdef intp i, further, marks = 0, reach = <intp>1 << b.steps >> 1
    for i in range(count):
        ordinals[i] = ordinal_of(values[i])
    if b.first_bins == NULL:
        for i in range(count):
            slots[i] = bin_below(b, <double>values[i])
    elif measure_t is double and b.by_value:
        for i in range(count):
            slots[i] = zone_of_value(b, <double>values[i])
    else:
        for i in range(count):
            slots[i] = zone_of_ordinal(b, ordinals[i])
    for i in range(count if b.first_bins else 0):
        slots[i] = b.first_bins[slots[i]]
    while reach:
        for i in range(count):
            further = min(slots[i] + reach, b.last)
            slots[i] += further - slots[i] & -<intp>(ordinals[i] >= b.starts[further])
        reach >>= 1
    for i in range(count):
        out[i] = SKIPPED if (ordinals[i] < b.low) | (ordinals[i] > b.high) else slots[i]
        marks |= out[i]
    return marks


cdef inline intp bin_values(
    Binning b, const measure_t* values, intp count, intp* out
) noexcept nogil:
    cdef intp[BINNED] spare
    cdef intp* slots
    cdef intp i, n, found, marks = 0
    cdef int doubted = 0 if b.margin else 2  # rounded data is often on an edge, and stays so
    while count:
        n, slots = min(count, <intp>BINNED), &spare[0] if <intp*>values == out else out
        prefetch_span(<char*>values + <intp>fetching.STREAM_AHEAD, BINNED * 8)
        found = bin_by_width(&b, values, n, slots) if doubted < 2 else DOUBTFUL
        if found == DOUBTFUL:
            doubted, found = doubted + 1, bin_by_search(&b, values, n, out)
        elif slots != out:
            for i in range(n):
                out[i] = spare[i]
        marks |= found
        values, out, count = values + n, out + n, count - n
    return marks & SKIPPED


cdef intp bin_block(const Binning* b, const void* values, intp count, intp* out) noexcept nogil:
    """The values may lie in `out`. Returns the marks that any slot carries."""
    if b.kind == Kind.F64:
        return bin_values(b[0], <const double*>values, count, out)
    if b.kind == Kind.I64:
        return bin_values(b[0], <const int64_t*>values, count, out)
    return bin_values(b[0], <const uint64_t*>values, count, out)


cdef inline void span_values(const measure_t* values, intp count, int64_t* span) noexcept nogil:
    """Measured from the ends of the finite ordinals, any other lies further than all of them."""
    cdef uint64_t ordinal, above = UINT64_MAX, below = UINT64_MAX
    cdef uint64_t top = INFINITE_ORDINAL - 1 if measure_t is double else INT64_MAX
    cdef uint64_t bottom = -top if measure_t is double else top + 1
    cdef intp i
    for i in range(count):
        ordinal = ordinal_of(values[i])
        above, below = min(above, ordinal - bottom), min(below, top - ordinal)
    if count and above <= top - bottom:
        span[0] = min(span[0], <int64_t>(bottom + above))
        span[1] = max(span[1], <int64_t>(top - below))


cdef void span_block(const void* values, intp count, Kind kind, int64_t* span) noexcept nogil:
    """Widen a pair of ordinals to cover the finite values. Without any, it stays as it is."""
    if kind == Kind.F64:
        span_values(<const double*>values, count, span)
    elif kind == Kind.I64:
        span_values(<const int64_t*>values, count, span)
    else:
        span_values(<const uint64_t*>values, count, span)


cdef inline bint ordinals_rise(
    const measure_t* edges, intp count, bint strict, int64_t* starts
) noexcept nogil:
    cdef intp j, falls = 0
    for j in range(count):
        starts[j] = ordinal_of(edges[j])
    for j in range(1, count if strict else 0):
        falls |= -<intp>(starts[j] <= starts[j - 1])
    for j in range(1, 0 if strict else count):
        falls |= -<intp>(starts[j] < starts[j - 1])
    return not falls


cdef bint edge_ordinals(
    const void* edges, intp count, Kind kind, bint strict, int64_t* ordinals
) noexcept nogil:
    """False if any falls, or with `strict` repeats."""
    if kind == Kind.F64:
        return ordinals_rise(<const double*>edges, count, strict, ordinals)
    if kind == Kind.I64:
        return ordinals_rise(<const int64_t*>edges, count, strict, ordinals)
    return ordinals_rise(<const uint64_t*>edges, count, strict, ordinals)


cdef bint even_edges(
    double* edges, intp count, double first, double step, double factor
) noexcept nogil:
    """Those between the two ends, which are given. False unless they all rise."""
    cdef intp j, stalls = 0
    for j in range(1, count - 1):
        edges[j] = (exact_double(j) * step + first) * factor
    for j in range(1, count):
        stalls |= ordinal_of(edges[j]) <= ordinal_of(edges[j - 1])
    return not stalls


cdef void install_binning() noexcept:
    loops.bin, loops.span = bin_block, span_block
    bin_loops().edge_ordinals, bin_loops().even_edges = edge_ordinals, even_edges
