"""Chooses how to draw within segments."""

cdef enum:
    MOST_READINGS = 4  # of the mean weight; if repeated rows would need more, they are grouped
    SHORTEST_GROUPED = 192  # weights in the mean row; fewer are read sooner than a row is sorted
    SHORTEST_BY_RADIX = 24  # the same where the rows fit 16 bits, and so sort by radix
    FEWEST_BY_RADIX = 32  # rows of the mean segment, which then repay its start
    FEWEST_REREAD = 1 << 15  # weights, which take as long as building a sampler for a row does

cdef enum RaggedMethod:
    UNIFORM_DRAWS
    UNIFORM_SELECTION  # without replacement, as the candidate samplers select
    LANE_TILES  # a few weighted draws from each of many short segments at once
    KEY_TILES  # the same without replacement, by Gumbel top-k
    SINGLE_ROWS  # each segment as a row of `categorical`; long ones go this way from tiles too

cdef struct RaggedPlan:
    RaggedMethod method
    bint sorted  # the rows are sorted first, so that equal ones read their weights once
    double row_cost

cdef struct SegmentDraws:
    Spans spans
    intp count  # for each row
    bint replace
    RaggedPlan plan
    Stream key
    int64_t* out

cdef dict METHOD_NAMES = {
    UNIFORM_DRAWS: "uniform", UNIFORM_SELECTION: "uniform selection", LANE_TILES: "tiles",
    KEY_TILES: "Gumbel top-k in tiles", SINGLE_ROWS: "rows"}


cdef bint grouping_pays(const Spans* spans, intp segments, intp entries) noexcept:
    cdef bint by_radix = segments <= INT16_MAX and spans.count >= FEWEST_BY_RADIX * (segments + 8)
    return spans.total > max(<double>MOST_READINGS * entries, <double>spans.count * (
        SHORTEST_BY_RADIX if by_radix else SHORTEST_GROUPED))


cdef RaggedPlan plan_segment_draws(
    const SegmentDraws* draws, intp segments, cnp.ndarray weights, bint chosen
) noexcept:
    """Only rows that were `chosen` can repeat."""
    cdef intp count = draws.count
    if weights is None:
        return (RaggedPlan(UNIFORM_DRAWS, False, 2.0 * count) if draws.replace
                else RaggedPlan(UNIFORM_SELECTION, False, 50 + 15.0 * count))
    cdef bint sort = chosen and tuning.direct and grouping_pays(
        &draws.spans, segments, weights.shape[0])
    if tuning.direct and draws.replace and not sort and 0 < count <= FEW_DRAWS:
        return RaggedPlan(LANE_TILES, False, 15 + 5.0 * count)
    if tuning.direct and not draws.replace and count <= BLOCK:
        return RaggedPlan(KEY_TILES, sort, 30.0 + count)
    return RaggedPlan(SINGLE_ROWS, sort, 300 + 10.0 * count)


cdef inline bint draws_for_equal_rows(const SegmentDraws* draws) noexcept nogil:
    """Whether the first row of each segment draws for all that follow it."""
    return draws.plan.sorted and draws.replace
