"""Chooses how a segment function lays its values out, and by which method it reduces them.

The layout sets the order of the additions, so it depends only on shapes, dtypes and ops.
"""

cdef enum SegmentMethod:
    WITHOUT_STATES  # only counts, quantiles, and rows that can be taken are asked for
    AS_SCATTER  # the only state is one cell, which an op of the scatters updates
    IN_TABLE  # by ids, into a table of all the states
    IN_SEGMENT_RUNS  # by offsets, a few segments at a time

cdef enum:
    # Starting on a plane costs about as much as transposing this many of its cells.
    LARGEST_TRANSPOSED_PLANE = 72
    FEWEST_TRANSPOSED_PLANES = 64
    # A vector loop along a run beats a loop across a row of fewer cells than these.
    WIDEST_SPLIT_ROW = 7
    WIDEST_SPLIT_MOMENTS = 15  # whose loop across a row is slower
    SHORTEST_SPLIT_RUN = 8  # rows in the mean segment
    SMALLEST_SORTED_TABLE = 8 << 20  # bytes; a smaller one may have copies, and stays in the cache
    NARROWEST_SORTED_ROW = 128  # bytes, beside which the sort of an id costs little
    FEWEST_SKIPPED = 4096  # cells, which take longer to read than NumPy takes to pick some out
    FEWEST_SPLIT_CELLS = 512  # which repay two transpositions
    SHORTEST_SPLIT_SUM = 256  # rows; those of a shorter float sum stay in registers as they are

cdef dict METHOD_NAMES = {
    WITHOUT_STATES: "no states", AS_SCATTER: "scatter", IN_TABLE: "table of states",
    IN_SEGMENT_RUNS: "runs by offsets"}


cdef intp widest_split_row(
    Segments segments, list reductions, bint uneven, bint scanning
) except -1:
    cdef Reduction reduction = reductions[0]
    if reduction.name in ("first", "last") and not (uneven or scanning):
        return 0
    if segments.factors is not None and not segments.weighted or segments.ids.gather is not None:
        return 0  # each column would read the factors and the gathered rows again
    if len(reductions) == 1 and reduction.name in ("sum", "mean") and not (uneven or scanning) and (
            is_inexact(segments.kind) or reduction.name == "mean"):
        if segments.width == 4 or segments.entries < SHORTEST_SPLIT_SUM * segments.length:
            return 0
    for reduction in reductions:
        if reduction.has_moments:
            return WIDEST_SPLIT_MOMENTS
    return WIDEST_SPLIT_ROW


cdef int axes_to_transpose(
    Segments segments, list reductions, bint uneven, bint scanning
) except? -99:
    """How many leading axes become part of the row, or if negative how many of the row's leave it.

    `uneven` is for skipna or weights, under which a segment's columns differ in their counts.
    """
    cdef double plane = <double>max(segments.entries, segments.length) * segments.width
    if segments.factors is not None and not segments.weighted and not segments.scale_fits():
        return 0  # its error must give the caller's shapes
    if segments.before >= FEWEST_TRANSPOSED_PLANES and plane <= LARGEST_TRANSPOSED_PLANE:
        return segments.axis
    if (segments.offsets is not None and segments.width > 1
            and segments.before * plane >= FEWEST_SPLIT_CELLS
            and segments.entries >= SHORTEST_SPLIT_RUN * (segments.length + 16)
            and segments.width <= widest_split_row(segments, reductions, uneven, scanning)):
        return segments.axis + <int>len(segments.ids.arrays) - segments.ndim
    return 0


cdef bint sorting_pays(Segments segments, list reductions, bint skipna) except -1:
    """Whether to sort the ids, so that wide rows are reduced a segment at a time.

    A table of that size has no copies. Both then add in input order, so the choice changes no bits.
    """
    cdef cnp.ndarray values = segments.values, factors = segments.factors
    cdef Reduction reduction
    cdef bint wider = skipna or len(reductions) > 1  # the states are wider than the values
    for reduction in reductions:
        if reduction.name not in ("sum", "mean", "min", "max", "argmin", "argmax", "count"):
            return False
        wider |= reduction.is_placed or "weights" in reduction.traits and values.itemsize < 8
    if not (segments.offsets is None and segments.axis == 0 and segments.width > 1
            and len(segments.ids.arrays) == 1 == (<cnp.ndarray>segments.ids.arrays[0]).ndim
            and (factors is None or segments.scale_fits())) or reductions == [COUNTING]:
        return False
    if tuning.strategy != FREE:
        return tuning.strategy == BY_SORTING
    cdef double table = 8.0 * segments.length * segments.width
    cdef double sorted_bytes = 8.0 * segments.entries * (1 + (segments.ids.gather is not None)) + (
        0 if factors is None else cnp.PyArray_NBYTES(factors))
    return (wider and table > SMALLEST_SORTED_TABLE and sorted_bytes <= table
            and segments.width * values.itemsize >= NARROWEST_SORTED_ROW
            and values.strides[values.ndim - 1] == values.itemsize)


cdef bint can_take_rows(Segments segments) noexcept:
    """Whether `first` and `last` copy one row of each segment, and leave the others unread."""
    return (segments.offsets_given and segments.ids.gather is None and segments.width > 1
            and segments.entries > segments.length
            and segments.entries * <double>segments.width >= FEWEST_SKIPPED)


cdef SegmentMethod plan_reduction(const Aggregation* agg, Segments segments) noexcept:
    if not (agg.count and agg.rows and agg.width):
        return WITHOUT_STATES
    if segments.offsets is not None:
        return IN_SEGMENT_RUNS
    return AS_SCATTER if agg.count == 1 and agg.each[0].state == StateKind.SCATTERED else IN_TABLE


cdef Sharing plan_table_walk(const Aggregation* agg, intp size) except *:
    """How the threads divide a walk by ids, over a table of `size` bytes."""
    cdef const Walk* walk = &agg.walk
    cdef Sharing sharing = unshared(walk, &walk.loop, size)
    cdef intp cells = agg.rows * agg.width * ceil_div(agg.cell_bytes, 16)
    if agg.purpose == REDUCING:
        sharing.targets = count_targets(walk, &sharing, cells, agg.exact)
        if sharing.targets > 4 and agg.recentres and agg.width == 1:
            # In each copy, a cell's first value sets its shift by a mispredicted branch.
            sharing.targets = max(count_targets(walk, &sharing, 8 * cells, False), 4)
    elif agg.purpose != SCANNING:  # the records are only read, so every thread has the same table
        sharing.targets = sharing.threads
    elif agg.width == 1 and walk.planes == 1 and tuning.strategy == FREE:
        sharing.threads = 1  # owners would write to the same lines of the result
    return with_split(walk, &walk.loop, sharing)


cdef int report_plan(str function, SegmentMethod method, Segments segments, bint sorts) except -1:
    if tuning.printing:
        report(function, METHOD_NAMES[method] + "".join([
            ", of sorted ids" * (segments.offsets is not None and not segments.offsets_given),
            ", which it sorts first" * (segments.order is not None),
            ", with the planes as a row" * (segments.transposed > 0),
            ", a column at a time" * (segments.transposed < 0),
            ", and a sort for quantiles" * sorts]))
    return 0
