"""Chooses how to draw. It goes by one row's shape, so that the batch cannot change its draws."""

# At each, the other way becomes about as quick on Zen 4.
cdef enum:
    MOST_CLASSES = 128  # and draws
    MOST_REWEIGHED = 1024  # classes times draws, without replacement
    LONGEST_UNSCANNED = 96  # bytes of a row; this one is from Zen 3
    BLOCKS_PER_DRAW = 32  # from here on, bounds on the sums save more than their rejections cost

cdef dict METHOD_NAMES = {
    TILES: "tiles", SEARCH: "search", ALIAS: "alias table", DISTINCT: "Gumbel top-k",
    SYSTEMATIC: "systematic", STRATIFIED: "stratified", LIKELIEST: "top-k"}


cdef inline bint is_scanned(const Draws* job) noexcept nogil:
    """Whether each row's one draw is its top, which needs no weights and no transposition."""
    return (not (job.temperature.values or job.temperature.scalar or job.logprobs)
            and job.count == 1 and job.classes <= BLOCK
            and job.classes * size_of(reading_kind(job.values.kind, 1)) > LONGEST_UNSCANNED)


cdef double tile_cost(const Draws* job) noexcept nogil:
    """Nanoseconds for a row, or 0 if tiles do not suit its shape."""
    cdef double each = 0.1 if job.request == LIKELIEST else 0.25  # for a class in a draw
    if is_scanned(job):
        return 15 + 0.1 * job.classes
    if job.request not in (INDEPENDENT, LIKELIEST) or max(job.classes, job.count) > MOST_CLASSES:
        return 0
    if job.request == INDEPENDENT and not job.replace:
        if job.classes * job.count > MOST_REWEIGHED:
            return 0
        each = 1
    return 3 + 2 * job.count + job.classes * (1 + 3 * job.filtered + each * job.count)


cdef DrawPlan plan_draws(const Draws* job) noexcept nogil:
    """The costs are nanoseconds for one row."""
    cdef double reading = (2.0 if job.filtered else 0.4) * job.classes + 100
    cdef double searching = job.count * (400 if job.classes > CLASS_BLOCK else 70 + job.classes / 8)
    cdef double column = 5 if job.classes > CLASS_BLOCK else 9
    cdef double tabling = 200 + column * (<intp>1 << bit_length(job.classes - 1)) + 2.0 * job.count
    cdef bint free = tuning.strategy not in (BY_SEARCH, BY_REJECTION, BY_ALIAS)
    cdef bint independent = job.request == INDEPENDENT
    cdef double tiling = tile_cost(job) if free and tuning.direct else 0
    if tiling and (tiling < reading + tabling or job.request == LIKELIEST or not job.replace):
        return DrawPlan(TILES, independent, tiling)
    if job.request == LIKELIEST:
        return DrawPlan(LIKELIEST, False, reading + 25.0 * job.count)
    if not independent:
        return DrawPlan(job.request, False, reading + 3.0 * job.classes + 2.0 * job.count)
    if not job.replace and job.count > 1:
        return DrawPlan(DISTINCT, True, reading + job.classes + 100.0 * job.count)
    if tuning.strategy == BY_ALIAS or free and tabling < searching:
        return DrawPlan(ALIAS, True, reading + tabling)
    cdef bint few = job.count <= job.classes // (BLOCKS_PER_DRAW * CLASS_BLOCK)
    return DrawPlan(SEARCH, few or tuning.strategy == BY_REJECTION, reading + searching)
