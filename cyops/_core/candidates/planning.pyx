"""Chooses how candidates are drawn. A selection also watches its rejections, and may change."""

cdef enum:
    DRAWS_IN_A_PIECE = 1 << 15  # threads divide a longer row with repeats
    SHORTEST_SHARED = 256  # excluded ids in the mean row; fewer are read sooner than rows sort
    TREE_NANOS = 600  # for a draw and its removal

cdef struct CandidatePlan:
    bint selective  # some proposals may be rejected
    intp pieces  # of a row
    intp pieces_per_task, tasks
    int threads
    double cost

cdef struct Drawing:
    const Source* source
    Stream key
    int64_t* out
    intp rows, count
    bint unique
    Operand exclude
    intp excluded  # ids given for each row, or for the one that has most
    Spans spans  # each row's ids, if it has `items`
    bint grouped  # rows with the same ids come together, and share one set of them
    CandidatePlan plan
    IdSet sets
    intp short_rows[MAX_THREADS]  # each thread's first row with too few ids left, and how many
    intp short_counts[MAX_THREADS]
    bint out_of_memory[MAX_THREADS]


cdef inline bint is_reread(double total, intp rows, intp stored) noexcept:
    """Whether so many rows have the same long list of excluded ids that they are drawn together."""
    return total > max(4.0 * stored, <double>SHORTEST_SHARED * rows)


cdef bint listing_pays(
    const Selector* selector, intp count, intp done, intp tries, double rate
) noexcept nogil:
    """`rate` is the fraction of the last proposals that was accepted. It can only fall."""
    cdef const Source* source = selector.source
    cdef double size = source.size, each = draw_cost(source) + 1.5
    cdef double listing = size + 3 * count if source.form == UNIFORM else (
        8 * size + 1.5 * bit_length(count) * count + 200)
    if tuning.strategy != FREE:
        return selector.unique and tuning.strategy == BY_LISTING
    if source.form != UNIFORM:  # it falls fast, as the likeliest ids run out
        rate /= 1 + 8 * (count / size) * (count / size)
    rate = min(rate, 1 - 0.98 * count / size)
    return selector.unique and (
        tries * each + (count - done) * min(each / rate, <double>TREE_NANOS) > listing)


cdef bint starts_by_rejection(const Selector* selector, intp count) noexcept nogil:
    return not listing_pays(selector, count, 0, 0, 1)


cdef CandidatePlan plan_candidates(const Drawing* job) noexcept:
    """Each task has a stream of its own, so only the shapes may decide what the tasks are."""
    cdef double cost = draw_cost(job.source) * job.rows * job.count
    if not job.unique and not job.excluded:
        return CandidatePlan(False, 1, 1, threads_for(cost), threads_for(cost), cost)
    cdef double usual = job.spans.total / job.rows if job.spans.items else job.excluded
    cdef intp pieces = 1 if job.unique else ceil_div(
        job.count, max(<intp>DRAWS_IN_A_PIECE, job.excluded))
    cdef intp together = 4 * BLOCK // (
        job.count + (<intp>usual // 16 if job.spans.items else job.excluded))
    if job.grouped:  # enough draws to repay making the set again
        together = 4 * max(job.excluded, BLOCK) * pieces // job.count
    cdef intp tasks = ceil_div(job.rows * pieces, max(together, 1))
    cost = 3 * cost + job.rows * (20 + (0 if job.grouped else 3.0 * usual))
    return CandidatePlan(
        True, pieces, max(together, 1), tasks, <int>min(threads_for(cost), tasks), cost)
