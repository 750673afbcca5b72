"""Chooses how a measurement finds its bin: by its place on a line, or by a search in its zone."""

cdef enum:
    FEWEST_ZONES = 2048  # their table takes half of a small L1
    STEPS_FOR_AN_EDGE = 12  # of a plain binary search, which cost as much as its planning does
    REPEATS = 4  # values for each pattern of bits, from which it pays to count the patterns first
    FEWEST_PATTERNED = 8192  # further values, which repay a second count


cdef bint has_few_patterns(cnp.ndarray x) noexcept:
    cdef intp size = cnp.PyArray_ITEMSIZE(x)
    return size <= 2 and (tuning.strategy == BY_PATTERNS or (
        tuning.strategy == FREE
        and cnp.PyArray_SIZE(x) >= (REPEATS << 8 * size) + FEWEST_PATTERNED))


cdef intp count_zones(intp bins, intp values) noexcept:
    """With one zone the search is a plain binary one, which needs no table."""
    if tuning.strategy == FREE and values < STEPS_FOR_AN_EDGE * bins // bit_length(bins):
        return 1
    return max(2 * bins, min(values // 4, <intp>FEWEST_ZONES))


cdef bint fit_line(Binning* b) noexcept:
    """See how far the bins are from equal. False if a place may be a whole bin off."""
    # Integers leave half a unit to spare on each side.
    cdef double spare = 0 if b.kind == Kind.F64 else 0.5
    cdef double low = value_of_ordinal(b.low, b.kind) - spare
    cdef double width = (value_of_ordinal(b.high, b.kind) + spare - low) / (b.last + 1)
    cdef int64_t start
    cdef intp j
    cdef double sure = 0.5  # a value whose place is nearer than this to k is in bin k
    b.origin, b.scale = low + width / 2, 1 / width
    if not (0 < b.scale and isfinite(b.scale) and INT64_MIN < b.low <= b.high < INT64_MAX):
        return False
    for j in range(b.last + 2):
        start = b.low if j == 0 else b.starts[j] if j <= b.last else b.high + 1
        sure = min(sure, j - place_of(b, value_of_ordinal(max(start, b.low) - 1, b.kind)),
                   place_of(b, value_of_ordinal(start, b.kind)) - (j - 1))
        if sure < 0.01:
            return False
    if sure >= 0.4999:  # or a block would seldom be free of doubt
        b.fraction_bits = 51 - bit_length(b.last + 2)
        b.margin = <intp>ldexp(0.5 - sure, b.fraction_bits) + 2
    return True


cdef intp list_first_bins(const Binning* b, intp* first_bins) noexcept:
    """Returns the most bins that start within one zone."""
    cdef intp j, zone, starting, listed = 0, crowd = 0
    memset(first_bins, 0, (b.last_zone + 1) * sizeof(intp))
    for j in range(1, b.last + 1):  # for now, the last bin that starts in each
        first_bins[zone_of_value(b, real_of_ordinal(b.starts[j])) if b.by_value
                   else zone_of_ordinal(b, b.starts[j])] = j
    for zone in range(b.last_zone + 1):
        starting, first_bins[zone] = first_bins[zone] - listed, listed
        crowd, listed = max(crowd, starting), max(listed, listed + starting)
    return crowd


cdef void cut_zones(Binning* b, intp* first_bins, intp zones) noexcept:
    """Zones of ordinals suit edges that grow by a factor, and zones of values those around zero."""
    cdef int steps
    b.first_bins, b.last_zone, b.by_value = first_bins, zones - 1, False
    b.zone_low, b.zone_high = b.starts[min(1, b.last)], b.starts[b.last]
    if zones == 1:
        b.zone_high, b.zone_shift, b.steps, first_bins[0] = b.zone_low, 0, bit_length(b.last), 0
        return
    b.zone_shift = bit_length((<uint64_t>b.zone_high - <uint64_t>b.zone_low) // zones)
    b.zone_origin = real_of_ordinal(b.zone_low)
    b.zone_scale = b.last_zone / (real_of_ordinal(b.zone_high) - b.zone_origin)
    b.by_value = b.kind == Kind.F64
    b.steps = bit_length(list_first_bins(b, first_bins))
    if b.by_value and b.steps > 1 and tuning.strategy != BY_VALUE_ZONES:
        b.by_value, steps = False, b.steps
        b.steps = bit_length(list_first_bins(b, first_bins))
        if b.steps > steps:
            b.by_value = True
            b.steps = bit_length(list_first_bins(b, first_bins))
    note(BY_VALUE_ZONES if b.by_value else BY_ORDINAL_ZONES)


cdef Binning plan_search(Binning b, intp* first_bins, intp zones, intp values) noexcept:
    """The bins, with the way to search them. `first_bins` has an item for each zone."""
    if tuning.direct and tuning.strategy != BY_VALUE_ZONES and (
            zones > 1 or 4 * values > b.last) and fit_line(&b):
        b.first_bins, b.steps = NULL, 1
        note(BY_WIDTH)
    else:
        cut_zones(&b, first_bins, zones)
    return b
