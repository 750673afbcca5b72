"""Fills rows of draws: shares them between threads, and keeps each from its excluded ids."""
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from cyops._core.base.arguments cimport scratch
from cyops._core.base.cyops_pool cimport (
    Turn,
    cut,
    report,
    room_for,
    run,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.walking cimport is_packed, read_block
from cyops._core.candidates.distributions cimport draw_cost, propose
from cyops._core.candidates.selection cimport (
    IdSet,
    Selector,
    begin_row,
    close_selector,
    exclude_ids,
    id_set_for,
    open_selector,
    repeat_row,
    select,
    select_if_clear,
    starts_by_rejection,
)
from cyops._loops.base cimport table
from cyops._loops.base.fetching cimport prefetch_span
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport BLOCK, MET_WINDOW, Span
from cyops._loops.base.xoroshiro cimport substream

import numpy as np

cnp.import_array()

cdef enum:
    DRAWS_IN_A_PIECE = 1 << 15  # threads share a longer row with repeats
    MOST_SCANNED = 32  # draws; for more, a set of the excluded ids is quicker than scans of them
    MOST_COMPARED = 64  # pairs of a draw and an id, where those are too few for a window


cdef void draw_with_repeats(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Drawing* job = <Drawing*>context
    cdef intp block, total = job.rows * job.count, blocks = ceil_div(total, BLOCK)
    for block in range(cut(blocks, task, job.tasks), cut(blocks, task + 1, job.tasks)):
        propose(job.source, substream(job.key, block), job.out + block * BLOCK,
                min(<intp>BLOCK, total - block * BLOCK), turn)
        if stopped(turn, BLOCK):
            return


cdef inline Span excluded_in(const Drawing* job, intp row) noexcept nogil:
    if job.spans.items:
        return job.spans.items[row]
    return Span(row * job.excluded, (row + 1) * job.excluded)


cdef intp draw_while_clear(
    const Drawing* job, Selector* selector, intp row, intp end, Turn* turn
) noexcept nogil:
    """Serve rows by a scan of their ids, and return the first that must take the longer way.

    A scan of histories may run on into other rows' ids, since a false alarm only does that.
    """
    cdef int64_t* buffer = <int64_t*>room_for(turn, 8 * BLOCK)
    cdef const int64_t* ids = NULL
    cdef intp length = job.excluded, read = 0
    cdef double compared = job.count * (length + 0.5 * job.unique * job.count)
    cdef Span span
    if not (job.count <= MOST_SCANNED and tuning.direct and starts_by_rejection(selector, job.count)
            and (job.spans.items or compared <= MOST_COMPARED)):
        return row
    while row < end:
        span = excluded_in(job, row)
        if job.spans.items:
            length = ceil_div(span.end - span.start, MET_WINDOW) * MET_WINDOW
            if length > BLOCK or span.start + length > job.exclude.entries.shape[0]:
                break
            if row + 4 < job.rows and is_packed(&job.exclude):
                prefetch_span(
                    job.exclude.data + job.spans.items[row + 4].start * job.exclude.size, 256)
        if read <= 0 < length:
            read = length if job.spans.items else length * min(
                end - row, <intp>MOST_COMPARED // length)
            ids = <const int64_t*>read_block(&job.exclude, 0, span.start, read, table.I64, buffer)
        if not select_if_clear(selector, job.out + row * job.count, job.count, ids, length):
            break
        row, ids, read = row + 1, ids + length, read - length
    return row


cdef intp exclude_row(const Drawing* job, Selector* selector, Span span, Turn* turn) noexcept nogil:
    """Begin a row. Returns how many ids with weight it may get."""
    cdef int64_t[BLOCK] buffer
    cdef intp n, left = job.source.support
    cdef IdSet taken = id_set_for(job.source.size, span.end - span.start + job.unique * job.count)
    selector.taken.length, selector.taken.hash_shift = taken.length, taken.hash_shift
    begin_row(selector)
    while span.start < span.end:
        n = min(<intp>BLOCK, span.end - span.start)
        if stopped(turn, n):
            break
        left -= exclude_ids(selector, <const int64_t*>read_block(
            &job.exclude, 0, span.start, n, table.I64, buffer), n)
        span.start += n
    return left


cdef void draw_selectively(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Drawing* job = <Drawing*>context
    cdef Selector selector
    cdef IdSet taken = job.sets
    cdef Span span, held = Span(-1, -1)
    cdef intp left = 0
    cdef intp piece, row, start, end, first = task * job.pieces_per_task
    cdef intp last = min(first + job.pieces_per_task, job.rows * job.pieces)
    taken.words += turn.thread * (taken.length + 16)
    open_selector(&selector, job.source, job.unique, taken, substream(job.key, task),
                  (last - first) * ceil_div(job.count, job.pieces))
    piece = first
    while piece < last:
        if job.pieces == 1 and not job.grouped:
            piece = draw_while_clear(job, &selector, piece, last, turn)
            if piece == last:
                break
        row = piece // job.pieces
        span = excluded_in(job, row)
        if stopped(turn, 0):  # the last row may be unfinished
            break
        if job.grouped and span.start == held.start and span.end == held.end:
            repeat_row(&selector, job.out + (piece - 1) * job.count, job.count * job.unique)
        else:
            left, held = exclude_row(job, &selector, span, turn), span
        if left < (job.count if job.unique else 1):
            if row < job.short_rows[turn.thread]:
                job.short_rows[turn.thread], job.short_counts[turn.thread] = row, left
            break
        start = cut(job.count, piece % job.pieces, job.pieces)
        end = cut(job.count, piece % job.pieces + 1, job.pieces)
        select(&selector, job.out + row * job.count + start, end - start, span.end - span.start,
               turn)
        piece += 1
    job.out_of_memory[turn.thread] |= selector.out_of_memory
    close_selector(&selector)


cdef cnp.ndarray make_sets(Drawing* job, int threads, intp lookups):
    cdef intp size = job.source.size
    # Enough lookups repay a bit for every id, which is read without a branch.
    job.sets = id_set_for(
        size, size if size // 64 < 4 * lookups else job.excluded + job.unique * job.count)
    cdef cnp.ndarray words = scratch(8 * threads * (job.sets.length + 16), False)
    job.sets.words = <uint64_t*>words.data
    return words


cdef int fill_draws(Drawing* job, tuple shape, order) except -1:
    """Any `order` gives the caller's row for each of the job's."""
    cdef double cost = draw_cost(job.source) * job.rows * job.count
    cdef int thread, first = 0, threads = threads_for(cost)
    if tuning.printing:
        report("candidates", ("rejection" if job.unique or job.excluded else "independent draws")
               + ", with equal rows together" * job.grouped)
    if not job.unique and not job.excluded:
        job.tasks = threads
        return run(draw_with_repeats, job, job.tasks, threads, cost)
    cdef double usual = job.spans.total / job.rows if job.spans.items else job.excluded
    cost = 3 * cost + job.rows * (20 + (0 if job.grouped else 3.0 * usual))
    job.pieces = 1 if job.unique else ceil_div(job.count, max(<intp>DRAWS_IN_A_PIECE, job.excluded))
    job.pieces_per_task = max(
        4 * BLOCK // (job.count + (<intp>usual // 16 if job.spans.items else job.excluded)), 1)
    if job.grouped:  # enough draws to repay making the set again
        job.pieces_per_task = max(4 * max(job.excluded, BLOCK) * job.pieces // job.count, 1)
    job.tasks = ceil_div(job.rows * job.pieces, job.pieces_per_task)
    threads = <int>min(threads_for(cost), job.tasks)
    _words = make_sets(job, threads, 0)
    for thread in range(threads):
        job.short_rows[thread], job.out_of_memory[thread] = job.rows, False
    if run(draw_selectively, job, job.tasks, threads, cost):
        raise MemoryError("no memory is left for the ids that remain")
    for thread in range(threads):
        first = thread if job.short_rows[thread] < job.short_rows[first] else first
    if job.short_rows[first] < job.rows:
        short = job.short_rows[first] if order is None else order[job.short_rows[first]]
        row = ", ".join(map(str, np.unravel_index(short, shape))) or "0"
        raise ValueError(
            f"exclude leaves {job.short_counts[first]} ids with weight in row {row}, but size "
            f"asks for {job.count}{' unique ones' if job.unique else ''}")
    return 0
