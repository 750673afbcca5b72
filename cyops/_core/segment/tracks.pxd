from libc.stdint cimport int64_t, uint64_t

from cyops._core.scatter.stages cimport Plan
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Kind, Op, Rows, apply_loop, counting_numbers
from cyops._loops.segment.table cimport (
    MOST_FIELDS,
    Feed,
    Reading,
    Rules,
    StateKind,
    Statistic,
    state_loop,
)


cdef enum:
    MOST_RECENTRINGS = 3  # each wins back about 50 bits; only extreme weights need a second
    MOST_TRACKS = 16  # more than all the ops together need

# What becomes of each entry.
cdef enum Purpose:
    REDUCING
    SCANNING  # the sink gets the result so far
    SHARING  # the states are done, and the sink gets the softmax
    LOG_SHARING
    SHARING_AT_ONCE  # the block has whole segments, whose states have only been started
    SUMMING_AT_ONCE  # the block has whole segments, and the records are the result

# One state that a call keeps for every cell of its result.
cdef struct Track:
    StateKind state
    Op op  # of a SCATTERED state
    Kind cell
    Kind product  # OPAQUE without a scale
    Kind loaded, loaded_in_runs
    Rules rules
    intp fields
    intp size  # of a field
    intp offset  # the bytes that a cell takes in the tracks before
    uint64_t start[MOST_FIELDS]
    state_loop update, merge  # or NULL, where the next two take their place
    apply_loop apply, apply_merge  # the loops of a scatter
    bint watched  # it sums integers of 64 bits, which the plan's watch must see
    bint unstaged  # `update` reads rows, and any factors, where they lie

# One array that is read from a track.
cdef struct Output:
    intp track
    Statistic statistic
    bint divided  # by the number of entries in each segment
    int64_t empty
    Kind read  # what the state gives
    Kind kind
    char* data

# All that the walks need of a call.
cdef struct Tracks:
    Plan plan
    Track each[MOST_TRACKS]
    intp count
    intp cell_bytes  # in all the tracks
    Output* outputs
    intp output_count
    intp length, width  # as in Segments
    intp rows  # of a whole table
    Purpose purpose  # of the walk in hand
    double ddof
    bint weighted
    bint in_runs  # every track can take runs
    bint exact  # every track has the same bits in any grouping
    bint recentres  # some track has moments
    bint divides  # some output is divided
    intp tile_width  # columns that take a block's entries before the next ones do
    intp patch_cells
    bint sums_at_once  # the output is sums of rows, in the values' own kind
    bint in_place  # a patch may be longer than a block: the grouping is free, and nothing is staged

# A table holds one track after another, each as rows of records. This is a place in it.
cdef struct Records:
    char* data
    intp cells  # that a track has room for
    intp width
    intp row, column

cdef void start_records(
    const Tracks* tracks, Records records, intp count, intp width) noexcept nogil
cdef bint recentre(
    const Tracks* tracks, Records records, intp count, intp width, bint restart) noexcept nogil
cdef void close_totals(const Tracks* tracks, Records records, intp count, intp width) noexcept nogil
cdef void merge_records(
    const Tracks* tracks, Records records, const intp* picks, Records others,
    intp count) noexcept nogil
cdef void read_records(
    const Tracks* tracks, const Output* output, Records records, intp count, intp width,
    const intp* counts, char* buffer, char* out) noexcept nogil
cdef void finish_records(
    const Tracks* tracks, Records records, intp count, intp width, intp cell, const intp* counts,
    char* buffer) noexcept nogil


cdef inline void update_track(const Track* track, const Feed* feed) noexcept nogil:
    if track.update:
        track.update(NULL, feed)
    else:
        track.apply(NULL, NULL, &feed.batch)


cdef inline intp padded(intp cells) noexcept nogil:
    """Room for so many cells, after which the next track starts on a cache line."""
    return (cells + 63) & -64


cdef inline Records moved(Records records, intp rows, intp columns) noexcept nogil:
    records.row += rows
    records.column += columns
    return records


cdef inline Rows rows_in(const Track* track, Records records) noexcept nogil:
    cdef intp step = track.fields * records.width * track.size
    return Rows(records.data + track.offset * records.cells + records.row * step
                + records.column * track.size, counting_numbers, step, 0)


cdef inline Reading reading_of(
    const Track* track, Records records, intp count, intp width
) noexcept nogil:
    cdef Rows rows = rows_in(track, records)
    return Reading(rows.data, rows.step, records.width * track.size, count, width, track.rules,
                   Statistic.VALUE, 0, 0)
