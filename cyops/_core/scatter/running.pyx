"""Carries out the plan of a scatter: its tasks, its private copies, and their merge."""


cdef void run_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Schedule* schedule = <Schedule*>context
    cdef const Walk* walk = schedule.walk
    cdef intp parts = schedule.sharing.parts, part = task % parts, number = task // parts
    cdef Partition partition = Partition(
        walk.target.data, cut(walk.decoder.count, number, schedule.sharing.targets),
        cut(walk.decoder.count, number + 1, schedule.sharing.targets), 0, walk.planes, 0,
        walk.width, 0, walk.decoder.slots, NULL, NULL)
    if number and schedule.copies:
        partition.target = schedule.copies + (number - 1) * schedule.copy_step
        if parts == 1 and schedule.clear:
            schedule.clear(schedule, number - 1, worker)
    if schedule.sharing.split == BY_PLANES:
        partition.first_plane = cut(walk.planes, part, parts)
        partition.end_plane = cut(walk.planes, part + 1, parts)
    elif schedule.sharing.split == BY_COLUMNS:
        partition.first_column = cut(walk.width, part, parts)
        partition.end_column = cut(walk.width, part + 1, parts)
    else:
        partition.first_slot = schedule.sharing.first_slots[part]
        partition.end_slot = schedule.sharing.first_slots[part + 1]
    run_partition(walk, &partition, worker)


cdef void clear_copy(void* context, intp number, Worker* worker) noexcept nogil:
    cdef Schedule* schedule = <Schedule*>context
    loops.fill(schedule.copies + number * schedule.copy_step, schedule.identity,
               schedule.walk.target.size, schedule.sharing.size // schedule.walk.target.size)


cdef void merge_part(void* context, intp part, Worker* worker) noexcept nogil:
    """Fold the copies into a stretch of the target, in the order of their entries."""
    cdef Schedule* schedule = <Schedule*>context
    cdef const Walk* walk = schedule.walk
    cdef intp cells = schedule.sharing.size // walk.target.size, first = cut(
        cells, part, schedule.sharing.threads)
    cdef intp offset = first * walk.target.size
    cdef Batch batch = plain_batch(
        Rows(walk.target.data + offset, counting_numbers, 0, 0),
        Rows(schedule.copies + offset, counting_numbers, schedule.copy_step, 0),
        schedule.sharing.targets - 1, cut(cells, part + 1, schedule.sharing.threads) - first)
    schedule.merge(NULL, NULL, &batch)


cdef void begin_schedule(Schedule* schedule, const Walk* walk, Sharing sharing) noexcept:
    schedule.walk, schedule.sharing, schedule.copies, schedule.clear = walk, sharing, NULL, NULL


cdef cnp.ndarray make_copies(Schedule* schedule):
    """Returns what the caller must keep alive."""
    # The copies start on cache lines, and the padding keeps one thread's prefetcher off the next.
    schedule.copy_step = (ceil_div(schedule.sharing.size, LINE) + 4) * LINE
    cdef cnp.ndarray copies = new_scratch(
        (schedule.sharing.targets - 1) * schedule.copy_step, False)
    schedule.copies = copies.data + -<size_t>copies.data % LINE
    note(BY_COPIES)
    return copies


cdef int run_schedule(Schedule* schedule) except -1:
    """Returns 1 at a bad index."""
    cdef const Sharing* sharing = &schedule.sharing
    note(BY_DIRECT_LOOP if schedule.walk.loop.direct else BY_STAGES)
    if schedule.walk.loop.method != FREE:
        note(schedule.walk.loop.method)
    if schedule.walk.loop.crossing:
        note(BY_CROSSING)
    if sharing.parts > 1 or sharing.split == BY_QUEUES:
        note(sharing.split)
    if sharing.split == BY_QUEUES:
        return run_queued(schedule.walk, sharing.threads, sharing.cost)
    if schedule.clear and sharing.parts > 1:
        run(schedule.clear, schedule, sharing.targets - 1, sharing.threads,
            (sharing.targets - 1) * sharing.size)
    return run(run_part, schedule, sharing.targets * sharing.parts, sharing.threads, sharing.cost)


cdef bint run_scatter(const Walk* walk, Sharing sharing) except -1:
    """False at a bad index."""
    cdef Schedule schedule
    begin_schedule(&schedule, walk, sharing)
    if sharing.targets == 1:
        return not run_schedule(&schedule)
    cdef OpRules rules = rules_of(walk.recipe.op)
    _copies = make_copies(&schedule)
    schedule.clear, schedule.identity = clear_copy, rules.identity_bits(walk.target.kind)
    schedule.merge = find_apply(rules.merge, walk.target.kind, walk.target.kind)
    if run_schedule(&schedule):
        return False
    cdef double cost = 0.05 * sharing.targets * schedule.copy_step  # at 20 GB/s
    schedule.sharing.threads = threads_for(cost)
    run(merge_part, &schedule, schedule.sharing.threads, schedule.sharing.threads, cost)
    return True


cdef int add_counts(Op op, cnp.ndarray target, Indices indices, cnp.ndarray step) except -1:
    counts = np.zeros(shape_of(target), np.int64)
    count_into(counts, 0, indices)
    rules_of(op).ufunc(target, counts.astype(target.dtype) * step.astype(target.dtype), out=target)
    return 0


cdef int scatter_into(
    const Recipe* recipe, cnp.ndarray target, int axis, Indices indices,
    cnp.ndarray source, str source_name, cnp.ndarray scale
) except -1:
    """Lay out, plan and run a scatter whose arrays are aligned, native and apart."""
    cdef Walk walk
    cdef const intp* sizes = <intp*>target.shape + axis
    _storage = lay_out_scatter(&walk, recipe, target, axis, indices, source, source_name, scale)
    if walk.decoder.count == 0 or cnp.PyArray_NBYTES(target) == 0:
        return indices.verify(sizes)
    cdef ScatterPlan plan = plan_scatter(&walk, indices, target, source)
    if tuning.printing:
        report("scatter", plan_text(&walk, &plan))
    if plan.counting:
        return add_counts(recipe.op, target, indices, source)
    if plan.guard == CHECK_FIRST:
        indices.verify(sizes)
    backup = cnp.PyArray_NewCopy(target, cnp.NPY_KEEPORDER) if plan.guard == BACKUP else None
    walk.loop = plan.loop
    if run_scatter(&walk, plan.sharing):
        return 0
    if backup is not None:
        cnp.PyArray_CopyInto(target, backup)
    return indices.explain_failure(sizes)
