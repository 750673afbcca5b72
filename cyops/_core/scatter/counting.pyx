"""Counts in private tables of 8 or 32 bits, which are smaller and faster than the result."""

cdef enum:
    MOST_BINS = 12 << 20  # a byte each, for each thread
    MOST_WORD_BINS = 1 << 17  # a larger table of 32-bit counters would outgrow L2
    MOST_COPIED_BINS = 4096  # their copies take 128 KiB
    SPARE_ENTRIES = 256  # beyond one for each bin, which repay the making of tables
    BYTE_CHUNK = 8192  # entries, each of which may carry; the list must fit a worker's scratch
    CHUNK = 1 << 19  # entries in one task
    ROUND = 1 << 30  # entries between flushes, so that no counter overflows

cdef cnp.ndarray ONE = np.ones((), np.int64)

cdef struct CountPlan:
    intp counter_size  # in bytes; 0 if the entries are too few for tables, and are scattered
    bint direct  # the loops read the caller's indices, with no decoding
    intp bins  # in a table; the one after them takes whatever is not counted
    intp copy_step  # in counters; 0 if a table has no copies
    bint by_plane  # each thread takes whole planes, and not a part of each
    int threads
    double cost

cdef struct Tally:
    Decoder decoder
    CountPlan plan
    char* tables
    intp table_step
    int64_t* totals
    intp total_bins
    intp plane, planes
    intp start, end
    intp tasks
    atomic_llong spilled


cdef CountPlan plan_count(const Decoder* decoder, intp planes, Mode mode) noexcept:
    """`planes` is 0 if the bins are not the last axes of the result."""
    cdef const Coordinate* axis = decoder.coordinates
    cdef CountPlan plan = CountPlan(0, False, decoder.slots, 0, False, 1, 0)
    cdef intp count = decoder.count
    cdef bint dense = plan.bins <= MOST_BINS and count >= plan.bins + SPARE_ENTRIES
    if not (planes and (dense if tuning.strategy == FREE else tuning.strategy == BY_COPIES)):
        return plan
    plan.direct = (tuning.direct and decoder.axes == 1 and axis.index.kind != Kind.BOOL
                   and not axis.binning and mode in (Mode.RAISE, Mode.DROP, Mode.DROP_ABOVE))
    if plan.direct and axis.index.size < 4:  # read as unsigned, a negative value must spill
        plan.bins = min(plan.bins, 1 << (8 * axis.index.size - is_signed(axis.index.kind)))
    plan.counter_size = 1 if plan.bins > MOST_WORD_BINS else 4
    if plan.bins <= MOST_COPIED_BINS and count >= 2 * COUNT_COPIES * plan.bins:
        # An odd number of cache lines apart, the copies of a bin do not compete for one set.
        plan.copy_step = (plan.bins // 16 + 1 | 1) * 16
    plan.cost = (0.4 if plan.direct and plan.counter_size == 4 else 1) * count * planes
    plan.threads = threads_for(plan.cost)
    plan.by_plane = planes >= 4 * plan.threads and count <= ROUND
    if not plan.by_plane and tuning.strategy == FREE:  # each table must repay its own flush
        plan.threads = <int>min(threads_for(plan.cost / planes),
                                max(4 * count // (plan.bins * plan.counter_size), 1))
    return plan


cdef void count_block(
    Tally* tally, intp plane, const void* values, intp size, intp count, Worker* worker
) noexcept nogil:
    cdef char* bins = tally.tables + worker.thread * tally.table_step
    cdef atomic_llong* totals = <atomic_llong*>tally.totals + plane * tally.total_bins
    cdef uint32_t* carries = <uint32_t*>scratch_for(worker, BYTE_CHUNK * sizeof(uint32_t))
    cdef intp i
    if tally.plan.counter_size == 4:
        scatter_loops().count[size](values, count, <uint32_t*>bins, tally.plan.bins,
                                    tally.plan.copy_step, <uint8_t*>scratch_for(worker, BYTE_PAIRS))
        return
    for i in range(scatter_loops().count_in_bytes[size](
            values, count, <uint8_t*>bins, tally.plan.bins, carries)):
        atomic_fetch_add(
            &totals[carries[i]] if carries[i] < tally.plan.bins else &tally.spilled, 256)


cdef void count_entries(
    Tally* tally, intp plane, intp start, intp end, Worker* worker
) noexcept nogil:
    cdef const Operand* index = &tally.decoder.coordinates.index
    cdef intp[BLOCK] slots, spare
    cdef intp n, offset = offset_of(&index.planes, plane), most = BLOCK
    if tally.plan.direct and is_packed(index):
        most = CHUNK if tally.plan.counter_size == 4 else BYTE_CHUNK
    while start < end:
        n = min(end - start, most)
        if tally.plan.direct:
            count_block(tally, plane, read_block(index, offset, start, n, index.kind, slots),
                        index.size, n, worker)
        else:
            decode(&tally.decoder, plane, start, n, slots, spare)
            count_block(tally, plane, slots, sizeof(intp), n, worker)
        if stopped(worker, n):
            return
        start += n


cdef void flush_table(Tally* tally, int thread, intp plane, intp first, intp end) noexcept nogil:
    cdef char* bins = tally.tables + thread * tally.table_step
    cdef flush_loop flush = scatter_loops().flush[tally.plan.counter_size]
    cdef int64_t spilled = 0
    flush(tally.totals + plane * tally.total_bins + first, bins + first * tally.plan.counter_size,
          end - first, tally.plan.copy_step)
    if first == 0 and end:
        flush(&spilled, bins + tally.plan.bins * tally.plan.counter_size, 1, tally.plan.copy_step)
        if spilled:
            atomic_store(&tally.spilled, 1)


cdef void count_chunk(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Tally* tally = <Tally*>context
    cdef intp count = tally.end - tally.start
    count_entries(tally, tally.plane, tally.start + cut(count, task, tally.tasks),
                  tally.start + cut(count, task + 1, tally.tasks), worker)


cdef void flush_stretch(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Tally* tally = <Tally*>context
    cdef intp first = cut(tally.plan.bins, task, tally.tasks)
    cdef intp n, end = cut(tally.plan.bins, task + 1, tally.tasks)
    cdef int thread
    while first < end:
        n = min(end - first, 2 * BLOCK)  # these totals stay in L1 for all the tables
        for thread in range(tally.plan.threads):
            flush_table(tally, thread, tally.plane, first, first + n)
        first += n


cdef void count_planes(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Tally* tally = <Tally*>context
    cdef intp plane
    for plane in range(cut(tally.planes, task, tally.tasks),
                       cut(tally.planes, task + 1, tally.tasks)):
        count_entries(tally, plane, 0, tally.decoder.count, worker)
        flush_table(tally, worker.thread, plane, 0, tally.plan.bins)
        if stopped(worker, 0):
            return


cdef int count_long_plane(Tally* tally, intp plane, double cost) except -1:
    tally.plane, tally.end = plane, 0
    while tally.end < tally.decoder.count:
        tally.start, tally.end = tally.end, min(tally.end + ROUND, tally.decoder.count)
        tally.tasks = max(ceil_div(tally.end - tally.start, CHUNK), tally.plan.threads)
        run(count_chunk, tally, tally.tasks, tally.plan.threads, cost)
        tally.tasks = threads_for(<double>tally.plan.bins * tally.plan.threads)
        run(flush_stretch, tally, tally.tasks, <int>tally.tasks, tally.plan.bins)
    return 0


cdef int count_in_tables(Tally* tally, cnp.ndarray totals, int axis, Indices indices) except -1:
    cdef const CountPlan* plan = &tally.plan
    cdef const Bounds* bounds = &tally.decoder.coordinates.bounds
    cdef intp plane
    note(BY_COUNTERS)
    tally.table_step = (max(plan.bins, COUNT_COPIES * plan.copy_step) + 256) * plan.counter_size
    cdef cnp.ndarray tables = new_scratch(tally.table_step * plan.threads, True)
    tally.tables, tally.totals, tally.spilled = tables.data, <int64_t*>totals.data, 0
    if plan.by_plane:
        tally.tasks = min(tally.planes, 8 * plan.threads)
        run(count_planes, tally, tally.tasks, plan.threads, plan.cost)
    else:
        for plane in range(tally.planes):
            count_long_plane(tally, plane, plan.cost / tally.planes)
    if atomic_load(&tally.spilled):
        indices.verify(<intp*>totals.shape + axis)
    if plan.direct and bounds.ignoring and 0 <= bounds.ignore < plan.bins:
        for plane in range(tally.planes):
            tally.totals[plane * tally.total_bins + bounds.ignore] = 0
    return 0


cdef int count_into(cnp.ndarray totals, int axis, Indices indices) except -1:
    """Add the entries' counts to a C-contiguous int64 array of the call's own, from `axis` on."""
    cdef Recipe recipe = plain_recipe(Op.ADD, Kind.I64, False, True)
    cdef intp cells = cnp.PyArray_SIZE(totals)
    cdef Tally tally
    cdef Frame frame
    frame_around(&frame, indices, totals, axis)
    _storage = prepare_decoder(
        &tally.decoder, indices, &frame, <intp*>totals.shape + axis, <intp*>totals.strides + axis)
    if tally.decoder.axes == 1 and frame.first == 0 and frame.last == frame.ndim:
        attach_unordered(&tally.decoder.coordinates.index, indices.arrays[0])
    tally.total_bins = tally.decoder.slots
    tally.planes = cells // tally.total_bins if cells and frame.last == frame.ndim else 0
    tally.plan = plan_count(&tally.decoder, tally.planes, indices.mode)
    if tally.plan.counter_size == 0:
        return scatter_into(&recipe, totals, axis, indices, ONE, "1", None)
    if tuning.printing:
        report("count", f"counters of {8 * tally.plan.counter_size} bits, on {tally.plan.threads} "
               + ("threads that take whole planes" if tally.plan.by_plane else "threads"))
    return count_in_tables(&tally, totals, axis, indices)
