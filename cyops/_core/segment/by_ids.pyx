"""Drives the states by ids, on the scatters' walk and their ways of sharing it between threads."""
cimport numpy as cnp

from cyops._core.base.arguments cimport HUGE_PAGE, allocate
from cyops._core.base.cyops_pool cimport (
    FREE,
    Task,
    Turn,
    abandon,
    room_for,
    run,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.walking cimport offset_of
from cyops._core.scatter.stages cimport STAGED, Block, Patch, Plan, Share
from cyops._core.scatter.strategy cimport (
    Schedule,
    begin_schedule,
    count_tables,
    make_copies,
    run_schedule,
)
from cyops._core.segment.feeding cimport feed_block
from cyops._core.segment.tracks cimport (
    MOST_RECENTRINGS,
    REDUCING,
    SCANNING,
    close_totals,
    finish_records,
    merge_records,
    moved,
    padded,
    recentre,
    start_records,
)
from cyops._loops.base.fetching cimport LINE
from cyops._loops.base.support cimport ceil_div
from cyops._loops.base.table cimport BLOCK, counting_numbers

import numpy as np

cnp.import_array()

# One step over every row of a table and of its copies.
cdef struct Sweep:
    const Tracks* tracks
    Records records
    intp rows
    intp height  # rows for each task
    const Schedule* schedule
    const intp* counts
    bint restart

cdef cnp.dtype BYTES = np.dtype(np.uint8)


cdef cnp.ndarray new_table(const Tracks* tracks, intp rows, str cause, object value):
    cdef intp[2] shape = [padded(rows * tracks.width) + LINE, tracks.cell_bytes]
    return allocate(2, shape, BYTES, False, cause, value)


cdef Records records_of(const Tracks* tracks, cnp.ndarray table, intp rows) noexcept:
    return Records(
        table.data + -<size_t>table.data % LINE, padded(rows * tracks.width), tracks.width, 0, 0)


cdef inline Records in_copy(const Schedule* schedule, Records records, intp number) noexcept nogil:
    records.data = schedule.copies + number * schedule.copy_step
    return records


cdef int sweep(Task task, Sweep job, double cell_cost) except -1:
    cdef intp tables = job.schedule.tables if job.schedule else 1
    cdef double cost = cell_cost * job.rows * job.tracks.width * job.tracks.cell_bytes * tables
    cdef int threads = threads_for(cost)
    # With a page each, two threads seldom wait for the same one.
    job.height = max(min(HUGE_PAGE // max(job.tracks.width * job.tracks.cell_bytes, 1),
                         ceil_div(job.rows, threads)), 1)
    return run(task, &job, ceil_div(job.rows, job.height), threads, cost)


cdef inline intp rows_from(const Sweep* job, intp piece) noexcept nogil:
    return min(job.height, job.rows - piece * job.height)


cdef inline Records piece_of(const Sweep* job, intp piece, Turn* turn) noexcept nogil:
    stopped(turn, job.height * job.tracks.width)
    return moved(job.records, piece * job.height, 0)


cdef void start_piece(void* context, intp piece, Turn* turn) noexcept nogil:
    cdef Sweep* job = <Sweep*>context
    start_records(job.tracks, piece_of(job, piece, turn), rows_from(job, piece), job.tracks.width)


cdef int start_table(const Tracks* tracks, Records records, intp rows) except -1:
    # The system clears fresh pages at about 20 GB/s.
    return sweep(start_piece, Sweep(tracks, records, rows, 0, NULL, NULL, False), 0.05)


cdef void close_piece(void* context, intp piece, Turn* turn) noexcept nogil:
    cdef Sweep* job = <Sweep*>context
    close_totals(job.tracks, piece_of(job, piece, turn), rows_from(job, piece), job.tracks.width)


cdef int close_table(const Tracks* tracks, Records records, intp rows) except -1:
    return sweep(close_piece, Sweep(tracks, records, rows, 0, NULL, NULL, False), 0.2)


cdef void start_copy(void* context, intp number, Turn* turn) noexcept nogil:
    cdef const Schedule* schedule = <Schedule*>context
    cdef const Tracks* tracks = <const Tracks*>schedule.plan.consumer
    cdef Records records = Records(NULL, padded(tracks.rows * tracks.width), tracks.width, 0, 0)
    start_records(tracks, in_copy(schedule, records, number), tracks.rows, tracks.width)


cdef void recentre_piece(void* context, intp piece, Turn* turn) noexcept nogil:
    """Unless it restarts them, it abandons the call at a variance that has lost digits."""
    cdef Sweep* job = <Sweep*>context
    cdef Records records = piece_of(job, piece, turn)
    cdef intp number
    for number in range(job.schedule.tables):
        if recentre(job.tracks, in_copy(job.schedule, records, number - 1) if number else records,
                    rows_from(job, piece), records.width, job.restart) and not job.restart:
            abandon(turn)


cdef void merge_piece(void* context, intp piece, Turn* turn) noexcept nogil:
    cdef Sweep* job = <Sweep*>context
    cdef Records records = piece_of(job, piece, turn)
    cdef intp block, row, number, rows = rows_from(job, piece)
    for block in range(ceil_div(rows, BLOCK)):
        row = block * BLOCK
        for number in range(job.schedule.tables - 1):
            merge_records(job.tracks, moved(records, row, 0), counting_numbers,
                          in_copy(job.schedule, moved(records, row, 0), number),
                          min(rows - row, <intp>BLOCK))


cdef void finish_piece(void* context, intp piece, Turn* turn) noexcept nogil:
    cdef Sweep* job = <Sweep*>context
    cdef Records records = piece_of(job, piece, turn)
    cdef intp count, segment = 0, end = records.row + rows_from(job, piece)
    while records.row < end:
        count = end - records.row
        if job.counts:  # they start again in each plane
            segment = records.row % job.tracks.length
            count = min(count, job.tracks.length - segment)
        finish_records(
            job.tracks, records, count, records.width, records.row * records.width,
            job.counts + segment if job.counts else NULL, <char*>room_for(turn, 16 * STAGED))
        records.row += count


cdef int finish_table(
    const Tracks* tracks, Records records, intp rows, cnp.ndarray counts
) except -1:
    cdef Sweep job = Sweep(tracks, records, rows, 0, NULL, NULL, False)
    if counts is not None:
        job.counts = <intp*>counts.data
    return sweep(finish_piece, job, 0.1)


cdef void feed_share(
    const Plan* plan, const Share* share, Block* block, intp plane, Turn* turn
) noexcept nogil:
    cdef const Tracks* tracks = <const Tracks*>plan.consumer
    cdef intp cell = offset_of(&plan.target.planes, plane)
    cdef Records records = Records(share.target, padded(tracks.rows * tracks.width), tracks.width,
                                   cell // tracks.width, cell % tracks.width)
    cdef Patch columns = Patch(plane, 0, 0, share.first_column, 0)
    while columns.column < share.end_column and block.count:
        columns.width = min(share.end_column - columns.column, tracks.tile_width)
        feed_block(tracks, tracks.purpose, moved(records, 0, columns.column), block, NULL,
                   columns, turn)
        columns.column += columns.width


cdef int walk_ids(Tracks* tracks, Segments segments, Purpose purpose, Records records) except -1:
    """Bring every entry to its record, in a table that has been started."""
    cdef Schedule schedule
    cdef intp cells = tracks.rows * tracks.width
    cdef Sweep job = Sweep(tracks, records, tracks.rows, 0, &schedule, NULL, False)
    tracks.purpose, tracks.plan.consume, tracks.plan.target.data = purpose, feed_share, records.data
    begin_schedule(&schedule, &tracks.plan, records.cells * tracks.cell_bytes)
    if purpose == REDUCING:
        cells *= ceil_div(tracks.cell_bytes, 16)
        schedule.tables = count_tables(&schedule, cells, tracks.exact)
        if schedule.tables > 4 and tracks.recentres and tracks.width == 1:
            # In each table, a cell's first value sets its shift by a mispredicted branch.
            schedule.tables = max(count_tables(&schedule, 8 * cells, False), 4)
        if schedule.tables > 1:
            _copies = make_copies(&schedule)
            schedule.clear = start_copy
    elif purpose != SCANNING:  # the records are only read
        schedule.tables = schedule.threads
    elif tracks.width == 1 and tracks.plan.planes == 1 and tuning.strategy == FREE:
        schedule.threads = 1  # owners would write to the same lines of the result
    if run_schedule(&schedule):
        segments.explain_failure()
    for _ in range(MOST_RECENTRINGS if tracks.recentres else 0):
        job.restart = False
        if not sweep(recentre_piece, job, 0.05):
            break
        job.restart, schedule.clear = True, NULL
        sweep(recentre_piece, job, 0.05)
        if run_schedule(&schedule):
            segments.explain_failure()
    return sweep(merge_piece, job, 0.1) if schedule.copies else 0
