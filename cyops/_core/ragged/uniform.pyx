"""Uniform draws within segments. Their time does not depend on a segment's length."""

cdef struct UniformDraws:
    SegmentDraws draws
    intp tasks
    uint64_t* sets
    intp set_step


cdef void draw_with_repeats(void* context, intp task, Worker* worker) noexcept nogil:
    """Blocks of draws have their own streams, whichever rows they fall in."""
    cdef UniformDraws* job = <UniformDraws*>context
    cdef SegmentDraws draws = job.draws
    cdef uint64_t* words = <uint64_t*>scratch_for(worker, 2 * BLOCK * sizeof(uint64_t))
    cdef intp block, i, n, row, left, total = draws.spans.count * draws.count
    cdef intp length, blocks = ceil_div(total, BLOCK)
    cdef bint fine = draws.spans.longest >> COARSE_BITS != 0
    cdef Span span
    for block in range(cut(blocks, task, job.tasks), cut(blocks, task + 1, job.tasks)):
        n, row = min(<intp>BLOCK, total - block * BLOCK), block * BLOCK // draws.count
        left = (row + 1) * draws.count - block * BLOCK
        rng_loops().words(substream(draws.key, block), words, n << fine)
        for i in range(n):
            span = draws.spans.items[row]
            length, left = span.end - span.start, left - 1
            draws.out[block * BLOCK + i] = -<int64_t>(length == 0) | span.start + (
                below(length, words[i], words[n + i]) if fine else multiply_high(words[i], length))
            row, left = row + (left == 0), left or draws.count
        if stopped(worker, BLOCK):
            return


cdef void draw_without_repeats(void* context, intp task, Worker* worker) noexcept nogil:
    cdef UniformDraws* job = <UniformDraws*>context
    cdef const SegmentDraws* draws = &job.draws
    cdef intp i, row, length, count, rows = draws.spans.count
    cdef Selector selector
    cdef Source source
    cdef IdSet taken
    cdef int64_t* out
    for row in range(cut(rows, task, job.tasks), cut(rows, task + 1, job.tasks)):
        length = draws.spans.items[row].end - draws.spans.items[row].start
        count, out = min(draws.count, length), draws.out + row * draws.count
        if count:
            source = Source(UNIFORM, length, bit_length(length - 1), length, length, NULL, NULL)
            taken = id_set_for(length, count)
            taken.words = job.sets + worker.thread * job.set_step
            open_selector(&selector, &source, True, taken, substream(draws.key, row), count)
            begin_row(&selector)
            select(&selector, out, count, 0, worker)
            close_selector(&selector)
        if stopped(worker, 4 * draws.count):
            return
        for i in range(draws.count):
            out[i] = out[i] + draws.spans.items[row].start if i < count else -1


cdef int draw_uniformly(const SegmentDraws* draws) except -1:
    cdef UniformDraws job
    cdef bint repeats = draws.plan.method == UNIFORM_DRAWS
    cdef double cost = draws.spans.count * draws.plan.row_cost
    cdef int threads = threads_for(cost)
    cdef intp longest = draws.spans.longest
    job.draws, job.tasks = draws[0], 8 * threads if threads > 1 else 1
    if repeats:
        return run(draw_with_repeats, &job, job.tasks, threads, cost)
    threads = <int>min(threads, draws.spans.count)
    job.set_step = id_set_for(longest, min(draws.count, longest)).length + 16
    cdef cnp.ndarray sets = new_scratch(8 * threads * job.set_step, False)
    job.sets = <uint64_t*>sets.data
    if run(draw_without_repeats, &job, job.tasks, threads, cost):
        raise MemoryError("no memory is left for the positions that remain")
    return 0
