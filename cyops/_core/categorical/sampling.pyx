"""Draws from a batch of rows, one row at a time, by the method of its plan."""

cdef enum:
    ALIAS_DRAWS = 2048  # that share a stream
    MOST_TRIES = 1024  # so many rejections in a row have a chance below 2**-95

cdef struct Weighed:
    intp block, size
    double weights[CLASS_BLOCK]

cdef struct RowDraws:
    Draws* job
    Row row
    intp number
    Stream key
    uint64_t* columns
    int bits


cdef void emit(const void* context, intp first, const int64_t* ids, intp count) noexcept nogil:
    cdef const RowDraws* draws = <const RowDraws*>context
    cdef const Draws* job = draws.job
    cdef intp at = draws.number * job.count + first
    loops.convert[<int>Kind.I64][<int>job.out_kind](
        job.out + at * size_of(job.out_kind), ids, count)
    if job.logprobs and setting_of(&job.temperature, draws.number):
        log_chances(&draws.row, ids, count, job.logprobs + at)
    elif job.logprobs:
        memset(job.logprobs + at, 0, count * sizeof(double))


cdef intp draw_block(const Row* row, Stream* stream) noexcept nogil:
    """The first block whose running sum exceeds a random goal. It cannot be one without weight."""
    cdef intp half, first = 0, count = row.blocks
    cdef double goal = unit_interval(next_word(stream)) * row.cumulative[count - 1]
    while count > 1:
        half = count // 2
        first += half if row.cumulative[first + half - 1] <= goal else 0
        count -= half
    return first


cdef intp draw_block_by_rejection(const Row* row, Stream* stream) noexcept nogil:
    """Draw by the bounds, and keep a block with the chance that makes up for its bound's excess."""
    cdef intp block = 0, weighed = -1
    cdef double fraction = 0
    for _ in range(MOST_TRIES):
        block = draw_block(row, stream)
        if block != weighed:
            fraction, weighed = fraction_of_bound(row, block), block
        if unit_interval(next_word(stream)) < fraction:
            break
    return block


cdef inline int64_t search_one(const Row* row, Stream* stream, Weighed* last) noexcept nogil:
    """One uniform picks a block and another a class in it, so rare classes keep all 53 bits."""
    cdef intp block = 0
    note(BY_REJECTION if row.rough and row.blocks > 1 else BY_SEARCH)
    if row.blocks > 1:
        block = draw_block_by_rejection(row, stream) if row.rough else draw_block(row, stream)
    if block != last.block:
        last.size, last.block = weigh_block(row, block, row.tops[block], last.weights), block
    return block * CLASS_BLOCK + categorical_loops().pick(
        last.weights, last.size, unit_interval(next_word(stream)))


cdef void search_chunk(void* context, intp chunk, Worker* worker) noexcept nogil:
    cdef RowDraws* draws = <RowDraws*>context
    cdef Stream stream = substream(draws.key, chunk) if chunk else draws.key
    cdef Weighed last
    cdef int64_t[FEW_DRAWS] ids
    cdef intp i, count = min(<intp>FEW_DRAWS, draws.job.count - chunk * FEW_DRAWS)
    last.block = -1
    for i in range(count):
        ids[i] = search_one(&draws.row, &stream, &last)
    emit(draws, chunk * FEW_DRAWS, ids, count)
    stopped(worker, count * last.size)


cdef void draw_by_search(RowDraws* draws, Worker* worker) noexcept nogil:
    cdef Row* row = &draws.row
    cdef double total = row.total
    if (draws.job.plan.bounds_serve and row.law.logits and row.law.floor == -INFINITY
            and not row.rough):
        # The log-probabilities needed the exact total, but must change no draw.
        sum_blocks(row, worker, True)
        row.total = total
    spread(search_chunk, draws, ceil_div(draws.job.count, FEW_DRAWS), row.threads, worker)


cdef void draw_from_nucleus(
    RowDraws* draws, double top_p, double min_p, Sieve* sieves, Worker* worker
) noexcept nogil:
    """One draw under top_p, by rejection. Each miss rules out all the classes no likelier."""
    cdef Row* row = &draws.row
    cdef double value, goal = top_p * row.total, floor = row.law.floor
    cdef Weighed last
    cdef int64_t drawn
    apply_filters(row, INFINITY, 1, min_p, sieves, worker)
    while True:
        last.block = -1
        drawn = search_one(row, &draws.key, &last)
        value = value_of(row, drawn)
        if not value < row.top:
            break
        raise_floor(row, nextafter(value, INFINITY))
        sum_blocks(row, worker)
        if not row.total >= goal or stopped(worker, CLASS_BLOCK):
            break
    if draws.job.logprobs:  # only these need the whole nucleus
        row.law.floor = floor
        sum_blocks(row, worker)
        apply_filters(row, INFINITY, top_p, min_p, sieves, worker)
    emit(draws, 0, &drawn, 1)


cdef void weigh_part(void* context, intp part, Worker* worker) noexcept nogil:
    cdef RowDraws* draws = <RowDraws*>context
    cdef const Row* row = &draws.row
    cdef intp b
    for b in range(cut(row.blocks, part, row.threads), cut(row.blocks, part + 1, row.threads)):
        if stopped(worker, weigh_block(row, b, row.top, <double*>draws.columns + b * CLASS_BLOCK)):
            return


cdef void alias_part(void* context, intp part, Worker* worker) noexcept nogil:
    cdef RowDraws* draws = <RowDraws*>context
    cdef uint64_t* words = <uint64_t*>scratch_for(worker, 2 * ALIAS_DRAWS * sizeof(uint64_t))
    cdef int64_t* ids = <int64_t*>words + <intp>ALIAS_DRAWS
    cdef intp chunk, count, chunks = ceil_div(draws.job.count, ALIAS_DRAWS)
    cdef int parts = draws.row.threads
    for chunk in range(cut(chunks, part, parts), cut(chunks, part + 1, parts)):
        count = min(<intp>ALIAS_DRAWS, draws.job.count - chunk * ALIAS_DRAWS)
        rng_loops().words(substream(draws.key, chunk), words, count)
        rng_loops().alias_draws(draws.columns, draws.bits, words, ids, count)
        emit(draws, chunk * ALIAS_DRAWS, ids, count)
        if stopped(worker, count):
            return


cdef void draw_by_alias(RowDraws* draws, char* workspace, Worker* worker) noexcept nogil:
    cdef int threads = draws.row.threads
    note(BY_ALIAS)
    draws.bits, draws.columns = bit_length(draws.row.classes - 1), <uint64_t*>workspace
    spread(weigh_part, draws, threads, threads, worker)
    if not stopped(worker, 0):
        build_alias(<double*>draws.columns, draws.row.classes, draws.bits, draws.columns,
                    <intp*>draws.columns + (<intp>1 << draws.bits), worker)
    spread(alias_part, draws, threads, threads, worker)


cdef intp draw_without_replacement(RowDraws* draws, Item* items, Worker* worker) noexcept nogil:
    cdef int64_t[BLOCK] ids
    cdef intp i, n, done = 0
    cdef intp count = draw_distinct(
        draws.row, NULL if draws.job.plan.method == LIKELIEST else &draws.key, draws.job.count,
        items, worker)
    while done < count and not stopped(worker, 0):
        n = min(<intp>BLOCK, count - done)
        for i in range(n):
            ids[i] = items[done + i].payload
        emit(draws, done, ids, n)
        done += n
    return count


cdef void draw_by_strata(RowDraws* draws, Worker* worker) noexcept nogil:
    cdef Strata strata = Strata(draws.job.plan.method == SYSTEMATIC, 0, draws.key)
    strata.uniform = unit_interval(next_word(&draws.key))
    cdef Resampling job = Resampling(&draws.row, draws.job.count, strata, emit, draws)
    resample(&job, worker)


cdef intp draw_greedily(RowDraws* draws, int64_t best, Worker* worker) noexcept nogil:
    cdef intp i, count = draws.job.count if draws.job.replace else 1
    for i in range(count):
        emit(draws, i, &best, 1)
        if stopped(worker, 1):
            break
    return count


cdef bint draw_row(RowDraws* draws, char* workspace, Worker* worker) noexcept nogil:
    cdef Draws* job = draws.job
    cdef Row* row = &draws.row
    cdef intp number = draws.number, drawn = job.count, best = 0
    cdef double temperature = setting_of(&job.temperature, number)
    cdef double top_k = setting_of(&job.top_k, number)
    cdef double top_p = setting_of(&job.top_p, number), min_p = setting_of(&job.min_p, number)
    cdef bint needs_total = job.logprobs or top_p < 1 and top_k >= job.classes
    open_row(row, number, job.logits, temperature if temperature else 1)
    if temperature:
        sum_blocks(row, worker, job.plan.bounds_serve and row.law.logits and not needs_total)
    else:
        best = first_largest(row, worker)
    if not row.total > 0:
        note_fault(job, worker, number, BAD_VALUE if row.total else NO_WEIGHT, 0)
        return False
    if job.log_totals:
        job.log_totals[number] = row.top + log_double(row.total)
    if job.count == 0:
        return True
    draws.key = row_stream(job.key, job.row_keys, number)
    cdef bint rejecting = top_p < 1 and job.count == 1 and job.plan.method == SEARCH
    cdef Sieve* sieves = <Sieve*>(workspace + job.sieve_offset)
    if temperature and job.filtered:
        apply_filters(
            row, top_k, 1 if rejecting else top_p, 0 if rejecting else min_p, sieves, worker)
    if not temperature:
        drawn = draw_greedily(draws, best, worker)
    elif rejecting:
        draw_from_nucleus(draws, top_p, min_p, sieves, worker)
    elif job.plan.method == SYSTEMATIC or job.plan.method == STRATIFIED:
        draw_by_strata(draws, worker)
    elif job.plan.method == DISTINCT or job.plan.method == LIKELIEST:
        drawn = draw_without_replacement(draws, <Item*>(workspace + job.method_offset), worker)
    elif job.plan.method == ALIAS:
        draw_by_alias(draws, workspace + job.method_offset, worker)
    else:
        draw_by_search(draws, worker)
    if drawn < job.count:
        note_fault(job, worker, number, TOO_FEW, drawn)
    return drawn == job.count and not stopped(worker, 0)


cdef void prepare_rows(RowDraws* draws, Draws* job, char* workspace) noexcept nogil:
    cdef Row* row = &draws.row
    draws.job, row.values, row.mask, row.threads = job, &job.values, &job.mask, job.row_threads
    row.classes, row.blocks = job.classes, ceil_div(job.classes, CLASS_BLOCK)
    row.tops = <double*>workspace
    row.masses, row.cumulative = row.tops + row.blocks, row.tops + 2 * row.blocks


cdef void draw_some_rows(void* context, intp task, Worker* worker) noexcept nogil:
    cdef RowDraws draws
    cdef Draws* job = <Draws*>context
    cdef char* workspace = job.workspace + worker.thread * job.workspace_step
    cdef intp number
    prepare_rows(&draws, job, workspace)
    for number in range(cut(job.rows, task, job.tasks), cut(job.rows, task + 1, job.tasks)):
        draws.number = number
        if not draw_row(&draws, workspace, worker):
            return


cdef Fault draw_lone_row(Draws* job, char* workspace, Worker* worker) noexcept nogil:
    """For a job of one row that is this thread's own. A fault in row 1 is none."""
    cdef RowDraws draws
    job.plan = plan_draws(job)
    draws.number, job.faults[worker.thread].row, job.tasks = 0, 1, 1
    if job.plan.method == TILES:
        draw_tiles(job, 0, worker)
    else:
        prepare_rows(&draws, job, workspace)
        draw_row(&draws, workspace, worker)
    return job.faults[worker.thread]


cdef intp lay_out_workspace(Draws* job) noexcept:
    """Returns the bytes that one thread needs."""
    cdef intp size = 3 * sizeof(double) * ceil_div(job.classes, CLASS_BLOCK)
    job.sieve_offset = size
    if job.filtered:
        size += job.row_threads * sizeof(Sieve)
    job.method_offset = size
    if job.plan.method == ALIAS:
        size += <intp>16 << bit_length(job.classes - 1)
    elif job.plan.method == DISTINCT or job.plan.method == LIKELIEST:
        size += (job.row_threads * sizeof(Item)
                 * items_per_thread(job.classes, job.count, job.row_threads))
    return size + 128  # two threads must not share a cache line


cdef intp workspace_for_any(Draws* job) noexcept:
    """For rows of up to the job's classes, each with the method that suits it."""
    job.classes = max(job.classes, 1)
    job.plan = plan_draws(job)
    cdef intp tabled = min(job.classes, 80 * min(job.count, job.classes))  # no more repay a table
    # Whatever method the longest row takes, a shorter one may take a table.
    return lay_out_workspace(
        job) + (0 if job.plan.method == ALIAS else <intp>16 << bit_length(tabled))


cdef Fault draw_rows(Draws* job) except *:
    """Returns the fault of the first row that has one, or a row past the last."""
    job.plan = plan_draws(job)
    cdef double row_cost = job.plan.row_cost, cost = row_cost * job.rows
    cdef int thread, threads = threads_for(cost)
    cdef cnp.ndarray workspace
    # Threads take whole rows, unless there are too few to go round and each is long.
    job.row_threads = threads_for(row_cost) if job.classes > CLASS_BLOCK or job.count > BLOCK else 1
    if job.rows >= 4 * threads or job.rows % threads == 0 or job.row_threads < job.rows:
        job.row_threads = 1
    threads = <int>min(threads, job.rows) if job.row_threads == 1 else 1
    job.tasks = min(job.rows, 8 * threads) if threads > 1 else 1
    if tuning.printing:
        report("categorical", f"{METHOD_NAMES[job.plan.method]}; {threads} threads take rows, and "
               f"{job.row_threads} work on each")
    for thread in range(threads):
        job.faults[thread].row = job.rows
    if job.plan.method == TILES:
        note(BY_TILES)
        run(draw_tiles, job, job.tasks, threads, cost)
    else:
        job.workspace_step = lay_out_workspace(job)
        workspace = new_scratch(threads * job.workspace_step, False)
        job.workspace = workspace.data
        run(draw_some_rows, job, job.tasks, threads, cost if job.row_threads == 1 else INFINITY)
    cdef Fault first = job.faults[0]
    for thread in range(1, threads):
        first = job.faults[thread] if job.faults[thread].row < first.row else first
    return first
