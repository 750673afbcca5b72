"""Chooses how a segment function lays its values out, and by which method it reduces them.

The layout sets the order of the additions, so it depends only on shapes, dtypes and ops.
"""
from cyops._core.base.cyops_pool cimport report, tuning
from cyops._core.base.dtypes cimport is_inexact
from cyops._core.segment.reductions cimport Reduction
from cyops._loops.segment.table cimport SCATTERED

cdef enum:
    # Starting on a plane costs about as much as transposing this many of its cells.
    LARGEST_TRANSPOSED_PLANE = 72
    FEWEST_TRANSPOSED_PLANES = 64
    # A vector loop along a run beats a loop across a row of fewer cells than these.
    WIDEST_SPLIT_ROW = 7
    WIDEST_SPLIT_MOMENTS = 15  # whose loop across a row is slower
    SHORTEST_SPLIT_RUN = 8  # rows in the mean segment
    FEWEST_SPLIT_CELLS = 512  # which repay two transpositions
    SHORTEST_SPLIT_SUM = 256  # rows; those of a shorter float sum stay in registers as they are

cdef dict METHOD_NAMES = {
    WITHOUT_STATES: "no states", AS_SCATTER: "scatter", IN_TABLE: "table of states",
    IN_SEGMENT_RUNS: "runs by offsets"}


cdef intp widest_split_row(Segments segments, list reductions, bint uneven, bint scanning) except -1:
    cdef Reduction reduction = reductions[0]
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


cdef SegmentMethod method_for(const Tracks* tracks, Segments segments) noexcept:
    if not (tracks.count and tracks.rows and tracks.width):
        return WITHOUT_STATES
    if segments.offsets is not None:
        return IN_SEGMENT_RUNS
    return AS_SCATTER if tracks.count == 1 and tracks.each[0].state == SCATTERED else IN_TABLE


cdef int report_plan(str function, SegmentMethod method, Segments segments, bint sorts) except -1:
    if tuning.printing:
        report(function, METHOD_NAMES[method] + "".join([
            ", of sorted ids" * (segments.offsets is not None and not segments.offsets_given),
            ", with the planes as a row" * (segments.transposed > 0),
            ", a column at a time" * (segments.transposed < 0),
            ", and a sort for quantiles" * sorts]))
    return 0
