"""Fills rows of draws: shares them between threads, and keeps each from its excluded ids."""

cdef enum:
    MOST_SCANNED = 32  # draws; for more, a set of the excluded ids is quicker than scans of them
    MOST_COMPARED = 64  # pairs of a draw and an id, where those are too few for a window


cdef void draw_with_repeats(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Drawing* job = <Drawing*>context
    cdef intp block, total = job.rows * job.count, blocks = ceil_div(total, BLOCK)
    for block in range(cut(blocks, task, job.plan.tasks), cut(blocks, task + 1, job.plan.tasks)):
        propose(job.source, substream(job.key, block), job.out + block * BLOCK,
                min(<intp>BLOCK, total - block * BLOCK), worker)
        if stopped(worker, BLOCK):
            return


cdef inline Span excluded_in(const Drawing* job, intp row) noexcept nogil:
    if job.spans.items:
        return job.spans.items[row]
    return Span(row * job.excluded, (row + 1) * job.excluded)


cdef intp draw_while_clear(
    const Drawing* job, Selector* selector, intp row, intp end, Worker* worker
) noexcept nogil:
    """Serve rows by a scan of their ids, and return the first that must take the longer way.

    A scan of histories may run on into other rows' ids, since a false alarm only does that.
    """
    cdef int64_t* buffer = <int64_t*>scratch_for(worker, 8 * BLOCK)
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
            ids = <const int64_t*>read_block(&job.exclude, 0, span.start, read, Kind.I64, buffer)
        if not select_if_clear(selector, job.out + row * job.count, job.count, ids, length):
            break
        row, ids, read = row + 1, ids + length, read - length
    return row


cdef intp exclude_row(
    const Drawing* job, Selector* selector, Span span, Worker* worker
) noexcept nogil:
    """Begin a row. Returns how many ids with weight it may get."""
    cdef int64_t[BLOCK] buffer
    cdef intp n, left = job.source.support
    cdef IdSet taken = id_set_for(job.source.size, span.end - span.start + job.unique * job.count)
    selector.taken.length, selector.taken.hash_shift = taken.length, taken.hash_shift
    begin_row(selector)
    while span.start < span.end:
        n = min(<intp>BLOCK, span.end - span.start)
        if stopped(worker, n):
            break
        left -= exclude_ids(selector, <const int64_t*>read_block(
            &job.exclude, 0, span.start, n, Kind.I64, buffer), n)
        span.start += n
    return left


cdef void draw_selectively(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Drawing* job = <Drawing*>context
    cdef Selector selector
    cdef IdSet taken = job.sets
    cdef Span span, held = Span(-1, -1)
    cdef intp left = 0
    cdef intp piece, row, start, end, first = task * job.plan.pieces_per_task
    cdef intp last = min(first + job.plan.pieces_per_task, job.rows * job.plan.pieces)
    taken.words += worker.thread * (taken.length + 16)
    open_selector(&selector, job.source, job.unique, taken, substream(job.key, task),
                  (last - first) * ceil_div(job.count, job.plan.pieces))
    piece = first
    while piece < last:
        if job.plan.pieces == 1 and not job.grouped:
            piece = draw_while_clear(job, &selector, piece, last, worker)
            if piece == last:
                break
        row = piece // job.plan.pieces
        span = excluded_in(job, row)
        if stopped(worker, 0):  # the last row may be unfinished
            break
        if job.grouped and span.start == held.start and span.end == held.end:
            repeat_row(&selector, job.out + (piece - 1) * job.count, job.count * job.unique)
        else:
            left, held = exclude_row(job, &selector, span, worker), span
        if left < (job.count if job.unique else 1):
            if row < job.short_rows[worker.thread]:
                job.short_rows[worker.thread], job.short_counts[worker.thread] = row, left
            break
        start = cut(job.count, piece % job.plan.pieces, job.plan.pieces)
        end = cut(job.count, piece % job.plan.pieces + 1, job.plan.pieces)
        select(&selector, job.out + row * job.count + start, end - start, span.end - span.start,
               worker)
        piece += 1
    job.out_of_memory[worker.thread] |= selector.out_of_memory
    close_selector(&selector)


cdef cnp.ndarray make_sets(Drawing* job, int threads, intp lookups):
    cdef intp size = job.source.size
    # Enough lookups repay a bit for every id, which is read without a branch.
    job.sets = id_set_for(
        size, size if size // 64 < 4 * lookups else job.excluded + job.unique * job.count)
    cdef cnp.ndarray words = new_scratch(8 * threads * (job.sets.length + 16), False)
    job.sets.words = <uint64_t*>words.data
    return words


cdef int fill_draws(Drawing* job, tuple shape, order) except -1:
    """Any `order` gives the caller's row for each of the job's."""
    job.plan = plan_candidates(job)
    cdef int thread, first = 0, threads = job.plan.threads
    cdef double cost = job.plan.cost
    if tuning.printing:
        report("candidates", ("selection" if job.plan.selective else "independent draws")
               + ", with equal rows together" * job.grouped)
    if not job.plan.selective:
        return run(draw_with_repeats, job, job.plan.tasks, threads, cost)
    _words = make_sets(job, threads, 0)
    for thread in range(threads):
        job.short_rows[thread], job.out_of_memory[thread] = job.rows, False
    if run(draw_selectively, job, job.plan.tasks, threads, cost):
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
