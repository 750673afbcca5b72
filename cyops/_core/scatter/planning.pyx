"""Chooses a scatter's loop, its guard against bad indices, and how the threads divide it.

`plan_scatter`, at the end, makes the whole choice. No cell ever has two writers, so none of it
changes the bits of a scatter.
"""

# Sizes of caches.
cdef enum:
    GROUP_BYTES = 256 << 10  # of the target, for a group of planes: half of a small L2
    FAR_BYTES = 1 << 20  # beyond this, prefetching a target's rows pays
    CACHED_PLANES = 32  # of GROUP_BYTES each; a larger source is read from memory
    CACHED_TARGET_BYTES = 6 << 20  # of a larger one, other programs evict much from a shared L3
    DIRECT_BYTES = 8 << 20  # of the target; up to here one pass beats two owners
    QUEUED_BYTES = 1 << 20  # a smaller target stays in the cache without queues

# Amounts of work that repay a start.
cdef enum:
    FEWEST_PREFETCHED = BLOCK // 16  # entries
    FEWEST_CROSSED = 16  # planes; to start on one costs about as much as so many cells
    FEWEST_QUEUED = 1 << 14  # entries for each thread
    ENTRIES_FOR_A_COUNT = 8  # that land on the mean cell
    COLUMN_BYTES = 1024  # of a row, for each thread that takes some of its columns
    SHORTEST_STREAMED = 256  # bytes of a row, most of which then lie on lines of their own
    SHORTEST_HELD = 128  # bytes of a row that is kept in registers
    SMALLEST_OWNED = 16 << 10  # bytes of a target; in less, owners would write to the same lines

# Bounds on the scratch.
cdef enum:
    COPY_BYTES = 8 << 20  # for one thread's private copy, or for a backup
    MOST_COUNTED_CELLS = 1 << 18  # 2 MB of counts

# These set the order of a reduction's additions, so a change alters its bits.
cdef enum:
    MOST_ORDER_FREE_TARGETS = 64
    UPDATES_FOR_A_COPIED_CELL = 64

cdef double LIGHT_ENTRY = 3.45  # nanoseconds; below this, applying an entry beats filtering it
cdef double SLOW_SCAN = 2  # nanoseconds to decode an entry, beyond which owners repeat too much
cdef double SOME_COLD = 0.25, MOST_COLD = 0.5  # fractions of a sample that miss the cache
cdef double MOST_IN_RUNS = 0.75  # of a sample; the mean run then has four entries

# What keeps the target unchanged if an index is bad.
cdef enum Guard:
    UNGUARDED  # the target is the call's own
    CHECK_FIRST
    BACKUP  # a copy is put back

cdef struct ScatterPlan:
    bint counting  # the entries are counted, and each count is then added; the rest is unused
    LoopChoice loop
    Guard guard
    Sharing sharing


cdef bint is_counting(const Walk* walk, cnp.ndarray target, cnp.ndarray source) except -1:
    """Whether one integer is added so often that counting its entries first is faster."""
    cdef intp cells = cnp.PyArray_SIZE(target)
    return (source.ndim == 0 and not (walk.recipe.fresh or walk.scale.data)
            and is_integer(array_kind(target)) and rules_of(walk.recipe.op).linear
            and walk.decoder.axes == target.ndim and not walk.decoder.gathering
            and cells <= MOST_COUNTED_CELLS
            and walk.decoder.count >= ENTRIES_FOR_A_COUNT * cells + tuning.grain)


cdef inline intp plane_step(const Operand* operand) noexcept:
    return magnitude(operand.planes.strides[operand.planes.ndim - 1])


cdef intp planes_in_a_line(const Operand* operand) noexcept:
    cdef intp step = plane_step(operand)
    return LINE // step if 0 < step < LINE else 1


cdef LoopChoice grouped_planes(const Walk* walk) noexcept:
    """The walk's loop, on as many planes at once as fit the cache, or as lie on the same lines."""
    cdef LoopChoice loop = walk.loop
    cdef const Layout* planes = &walk.target.planes
    cdef intp plane_bytes = max(walk.decoder.slots * walk.width * walk.target.size, 1)
    loop.group = 1
    if walk.planes > 1:
        loop.group = max(
            GROUP_BYTES // plane_bytes, planes_in_a_line(&walk.source),
            planes_in_a_line(&walk.decoder.coordinates.index))
        if plane_step(&walk.target) < magnitude(walk.decoder.unit):
            loop.group = max(loop.group, planes.shape[planes.ndim - 1])
        loop.group = min(loop.group, walk.planes)
    loop.far = (
        plane_bytes * <double>loop.group > FAR_BYTES and walk.decoder.count > FEWEST_PREFETCHED)
    return loop


cdef bint is_source_far(const Walk* walk) noexcept:
    cdef double row_bytes = walk.width * walk.source.size
    if walk.decoder.count <= FEWEST_PREFETCHED:
        return False
    if walk.decoder.gathering:  # the misses of lone cells overlap by themselves
        row_bytes *= max(walk.planes // CACHED_PLANES, 1)
        return walk.width > 1 and walk.decoder.gather.bounds.size * row_bytes > GROUP_BYTES
    # In Fortran order, the next rows are on the same lines.
    return (row_bytes > LINE and walk.decoder.count * row_bytes > FAR_BYTES
            and entry_step_of(walk) != walk.source.size)


cdef intp prefetch_distance_for(const Walk* walk, const LoopChoice* loop) noexcept:
    """The hardware's prefetcher loses a stream of narrow rows each time a block is decoded."""
    cdef intp step = walk.source.entries.strides[0]
    if (loop.far_source or not loop.unstaged or walk.source.entries.ndim != 1 or step == 0
            or walk.decoder.count < BLOCK):
        return 0
    return step * (STREAM_AHEAD // min(magnitude(step), <intp>LINE))


cdef bint lies_ready(const Walk* walk, Kind loaded) noexcept:
    """Whether a loop should read the source's rows where they lie.

    Lone cells are gathered first, in a loop so short that many misses overlap.
    """
    return tuning.direct and walk.source.kind == loaded and (
        not walk.decoder.gathering if walk.width == 1
        else walk.source.column_step == walk.source.size)


cdef bint scales_rows(const Walk* walk, Op scaled, Kind cell) noexcept:
    """Whether that op can multiply each row by its factor on the way."""
    return (walk.scale.kind == walk.source.kind and walk.scale.column_step == 0
            and loops.apply[<int>scaled][<int>cell][<int>walk.source.kind] != NULL)


cdef bint crossing_pays(const Walk* walk) noexcept:
    """Whether the planes belong innermost: the entries are few, or lie further apart than they."""
    if walk.decoder.batched or walk.planes == 1:
        return False
    if tuning.strategy != FREE:
        return tuning.strategy == BY_CROSSING
    if walk.planes < FEWEST_CROSSED or walk.width * walk.target.size > 4 * LINE:
        return False
    return walk.decoder.count < FEWEST_CROSSED or (
        walk.width <= WIDEST_DIRECT and plane_step(&walk.target) < magnitude(walk.decoder.unit)
        and plane_step(&walk.source) <= entry_step_of(walk))


cdef bint is_grid(const Decoder* decoder) noexcept:
    cdef const Coordinate* axes = decoder.coordinates
    return (decoder.axes == 2 and not axes.binning and axes[0].index.size == axes[1].index.size >= 4
            and is_packed(&axes[0].index) and is_packed(&axes[1].index)
            and not is_ignored_inside(&axes[1]))


cdef bint suits_direct_loop(const Walk* walk, bint unstaged) noexcept:
    """Whether the updates are one stream, which the hardware prefetches."""
    cdef double step = magnitude(walk.source.entries.strides[0])
    return (tuning.direct and not (walk.scale.data or walk.decoder.gathering)
            and (unstaged or is_packed(&walk.source)) and walk.source.entries.ndim == 1
            and not is_ignored_inside(walk.decoder.coordinates)
            and (step <= 4 * LINE or step * walk.decoder.count <= 8 * FAR_BYTES))


cdef LoopChoice with_direct_loop(const Walk* walk, LoopChoice loop) noexcept:
    cdef const Coordinate* axis = walk.decoder.coordinates
    cdef int op = walk.recipe.op, cell = walk.target.kind, loaded = walk.recipe.loaded
    cdef int wide = axis.index.size == 8
    if walk.width == 1 and is_grid(&walk.decoder) and direct_loops.grid[op][cell][loaded][wide]:
        loop.direct = direct_loops.grid[op][cell][loaded][wide]
        return loop
    loop.decodes_first = (walk.decoder.axes > 1 or axis.index.size < 4
                          or axis.index.entries.ndim > 1 or axis.binning != NULL)
    wide |= loop.decodes_first
    if walk.width == 1:
        loop.direct = direct_loops.flat[op][cell][loaded][wide]
    elif op == Op.ADD and walk.width <= WIDEST_DIRECT and loop.unstaged:
        loop.direct = direct_loops.row_sums[walk.width][cell][loaded][wide]
    return loop


cdef LoopChoice for_far_target(const Walk* walk, LoopChoice loop) except *:
    """A cold target needs prefetching, and a large one the stages, which owners can divide."""
    cdef double span = <double>walk.decoder.slots * max(
        magnitude(walk.decoder.unit), walk.target.size * loop.group)
    cdef bint cold = span > CACHED_TARGET_BYTES and (
        walk.decoder.count < BLOCK or sample_of(&walk.decoder).cold > SOME_COLD)
    cdef bint owned = span > DIRECT_BYTES and walk.decoder.count > (
        32 * BLOCK if span > 2 * DIRECT_BYTES else walk.decoder.slots // 4)
    if cold and (owned or walk.width > 1):  # the direct loop prefetches no rows
        loop.direct = NULL
    else:  # prefetches cost a fifth while the target stays in L3, and save up to 4x once it leaves
        loop.far, loop.far_direct = False, cold
    return loop


cdef bint streaming_pays(const Walk* walk, const LoopChoice* loop) except -1:
    """Whether long rows are assigned as they are, to more of a cold target than the cache holds."""
    cdef intp row_bytes = walk.width * walk.target.size
    if not (walk.recipe.op == Op.ASSIGN and loop.unstaged and is_integer(walk.target.kind)
            and walk.source.kind == walk.target.kind and row_bytes >= SHORTEST_STREAMED):
        return False
    cdef double written = <double>min(walk.decoder.count, walk.decoder.slots) * row_bytes
    return streams_well(written * walk.planes) and (
        tuning.strategy != FREE or sample_of(&walk.decoder).repeated < SOME_COLD)


cdef bint holding_pays(const Walk* walk, const LoopChoice* loop, Op op) except -1:
    """Whether gathered rows are added in runs, as at sorted indices. Other rows gain little."""
    if not (loop.unstaged and walk.width > 1 and walk.source.kind == walk.target.kind
            and scatter_loops().in_runs[<int>op][<int>walk.target.kind]):
        return False
    if tuning.strategy != FREE:
        return tuning.strategy == BY_RUNS
    return (walk.decoder.gathering and walk.width % 8 == 0 and walk.decoder.count >= 4 * BLOCK
            and walk.width * walk.target.size >= SHORTEST_HELD
            and sample_of(&walk.decoder).in_runs > MOST_IN_RUNS)


cdef LoopChoice choose_loop(const Walk* walk) except *:
    cdef LoopChoice loop = grouped_planes(walk)
    cdef Op op = walk.recipe.op
    loop.unstaged = lies_ready(walk, walk.recipe.loaded)
    if loop.unstaged and walk.scale.data:
        loop.unstaged = scales_rows(walk, rules_of(op).scaled, walk.target.kind)
        op = rules_of(op).scaled if loop.unstaged else op
    loop.apply = find_apply(op, walk.target.kind, walk.recipe.loaded)
    if crossing_pays(walk):
        loop.crossing, loop.far = True, False
        return loop
    loop.far_source = is_source_far(walk)
    loop.prefetch_distance = prefetch_distance_for(walk, &loop)
    if streaming_pays(walk, &loop):
        loop.apply, loop.far, loop.method = loops.stream_rows[walk.target.size], False, BY_STREAMING
    elif holding_pays(walk, &loop, op):
        loop.apply, loop.method = scatter_loops().in_runs[<int>op][<int>walk.target.kind], BY_RUNS
    elif suits_direct_loop(walk, loop.unstaged):
        loop = with_direct_loop(walk, loop)
    return for_far_target(walk, loop) if loop.direct and loop.far else loop


cdef Guard choose_guard(const Walk* walk, Indices indices, intp size) noexcept:
    """To copy a small target is quicker than to read many indices twice."""
    cdef bint fallible = walk.decoder.gathering
    cdef intp axis, index_bytes = 0
    if walk.recipe.fresh:
        return UNGUARDED
    for axis in range(walk.decoder.axes):
        fallible |= can_fail(indices.mode, walk.decoder.coordinates[axis].bounds.size)
        index_bytes += cnp.PyArray_NBYTES(<cnp.ndarray>indices.arrays[axis])
    if (fallible and tuning.backups and size <= COPY_BYTES
            and 4 * size + tuning.grain <= index_bytes):
        return BACKUP
    return CHECK_FIRST


cdef double entry_cost(const Walk* walk, const LoopChoice* loop) noexcept:
    """Nanoseconds to apply one entry in one plane: a step, its bytes at 33 GB/s, and misses."""
    cdef double cost = 0.6 + 0.03 * walk.width * (walk.target.size + walk.source.size)
    if not loop.unstaged:
        cost += walk.width * (1.5 if is_half(walk.target.kind) else 0.3)
    return cost + 2 * loop.far + 2 * walk.decoder.gathering


cdef double scan_cost(const Walk* walk) noexcept:
    """Nanoseconds to decode one entry, which every owner pays: 0.3 for a pass over 8 bytes."""
    cdef const Coordinate* axes = walk.decoder.coordinates
    cdef double cost = 0.3 + 0.3 * walk.decoder.gathering
    cdef intp axis
    for axis in range(walk.decoder.axes):
        cost += 0.3 if is_packed(&axes[axis].index) else 1
        cost += 0.5 if axes[axis].binning else 0
    return cost


cdef Sharing unshared(const Walk* walk, const LoopChoice* loop, intp size) noexcept:
    """The cost and the threads that it is worth, with one target of `size` bytes in one part."""
    cdef Sharing sharing
    sharing.cost = walk.decoder.count * (entry_cost(walk, loop) * walk.planes)
    if not loop.direct or loop.decodes_first:
        sharing.cost += walk.decoder.count * scan_cost(walk)
    sharing.threads, sharing.size = threads_for(sharing.cost), size
    sharing.targets, sharing.split, sharing.parts = 1, BY_PLANES, 1
    return sharing


cdef intp count_targets(const Walk* walk, const Sharing* sharing, intp cells, bint exact) noexcept:
    """If the op is `exact` in any grouping, the thread count may decide. Else only shapes may."""
    cdef double work = <double>walk.decoder.count * walk.planes * walk.width
    cdef intp targets = 1
    if exact and tuning.strategy != FREE:
        return sharing.threads if tuning.strategy == BY_COPIES else 1
    if exact:  # each copy is cleared and merged, which takes as long as four updates of each cell
        return 1 if sharing.size > COPY_BYTES else <intp>min(
            <double>sharing.threads, 1 + work / (4 * cells))
    if walk.decoder.coordinates.binning:  # which owners would each do again
        work *= 8
    work = min(work, <double>walk.decoder.count * BLOCK)
    while (targets < MOST_ORDER_FREE_TARGETS and targets * sharing.size <= COPY_BYTES
           and targets * (cells + BLOCK) * UPDATES_FOR_A_COPIED_CELL <= work):
        targets *= 2
    return targets


cdef intp targets_for_op(const Walk* walk, const Sharing* sharing, cnp.ndarray target) except -1:
    cdef OpRules rules = rules_of(walk.recipe.op)
    cdef bint exact = is_integer(walk.target.kind) or walk.target.kind == Kind.BOOL or (
        rules.picks and size_of(walk.recipe.loaded) <= walk.target.size)
    if (rules.merge == Op.NO_OP or is_half(walk.target.kind) or walk.recipe.ordered and not exact
            or not cnp.PyArray_ISONESEGMENT(target)):
        return 1
    return count_targets(walk, sharing, cnp.PyArray_SIZE(target), exact)


cdef bint queues_pay(const Walk* walk, int threads) except -1:
    """Queues double the work, but divide all of it between the threads."""
    cdef intp span = walk.decoder.slots * magnitude(walk.decoder.unit)
    if tuning.strategy != FREE:
        return tuning.strategy == BY_QUEUES
    if threads <= 2 or walk.decoder.count < FEWEST_QUEUED * threads:
        return False
    return scan_cost(walk) > SLOW_SCAN or (
        threads >= 4 and span > QUEUED_BYTES and sample_of(&walk.decoder).cold > MOST_COLD)


cdef double useful_owners(const Walk* walk, const LoopChoice* loop) noexcept:
    """Every owner scans all the indices, so more gain nothing once that outweighs their part."""
    return entry_cost(walk, loop) * (1 if walk.decoder.batched else walk.planes) / scan_cost(walk)


cdef bint planes_pay(const Walk* walk, const LoopChoice* loop, int threads) noexcept:
    """Whether there are enough of them, on cache lines of their own."""
    if walk.decoder.batched and walk.planes * walk.target.size >= 4 * LINE * threads:
        return True
    return (magnitude(walk.target.planes.strides[0]) > magnitude(walk.decoder.unit)
            and walk.planes > 1
            and 2 * walk.planes > min(<double>threads, useful_owners(walk, loop)) + 1)


cdef bint owners_pay(const Walk* walk, const LoopChoice* loop, int threads, intp size) noexcept:
    cdef intp planes = 1 if walk.decoder.batched else walk.planes  # that one scan serves
    cdef bint light = entry_cost(walk, loop) * planes < LIGHT_ENTRY
    # One pass that updates a lone cell, or a small state straight from the ids, beats a few owners.
    if planes == walk.width == 1 and walk.target.size <= 16 and (light or walk.unscreened):
        if threads < 4 and size <= DIRECT_BYTES:
            return False
    return useful_owners(walk, loop) >= 2 and size >= SMALLEST_OWNED and (loop.far or not light)


cdef Sharing with_split(const Walk* walk, const LoopChoice* loop, Sharing sharing) except *:
    """Divide the work on each target between the threads that are left for it."""
    cdef int threads = sharing.threads // sharing.targets
    cdef Path forced = tuning.strategy
    cdef intp owners
    if sharing.targets == 1 and can_queue(walk) and queues_pay(walk, threads):
        sharing.split = BY_QUEUES
    elif threads <= 1:
        pass
    elif forced in (BY_PLANES, BY_BATCHING) or forced == FREE and planes_pay(walk, loop, threads):
        # Planes with indices of their own repeat no work, so small parts can even the threads out.
        sharing.parts = min(walk.planes, threads * (8 if walk.decoder.batched else 1))
    elif forced == BY_COLUMNS or (
            forced == FREE and walk.width * walk.target.size >= COLUMN_BYTES * threads):
        sharing.split, sharing.parts = BY_COLUMNS, min(walk.width, threads)
    elif forced == BY_OWNERS or owners_pay(walk, loop, threads, sharing.size):
        owners = min(threads, <int>MAX_OWNERS)
        if forced != BY_OWNERS:
            owners = <intp>min(<double>owners, 2 * useful_owners(walk, loop))
        if cut_evenly(&walk.decoder, sharing.first_slots, owners) or forced == BY_OWNERS:
            sharing.split, sharing.parts = BY_OWNERS, owners
    return sharing


cdef ScatterPlan plan_scatter(
    const Walk* walk, Indices indices, cnp.ndarray target, cnp.ndarray source
) except *:
    cdef ScatterPlan plan
    plan.counting = is_counting(walk, target, source)
    if plan.counting:
        return plan
    plan.loop = choose_loop(walk)
    plan.guard = choose_guard(walk, indices, cnp.PyArray_NBYTES(target))
    plan.sharing = unshared(walk, &plan.loop, cnp.PyArray_NBYTES(target))
    plan.sharing.targets = targets_for_op(walk, &plan.sharing, target)
    plan.sharing = with_split(walk, &plan.loop, plan.sharing)
    if plan.sharing.split == BY_QUEUES:  # they take the finished updates, in the stages' buffers
        plan.loop.far, plan.loop.direct = False, NULL
        plan.loop.unstaged &= not (walk.scale.data or walk.decoder.gathering)
    return plan


cdef str sharing_text(const Sharing* sharing):
    text = f"; the entries in {sharing.targets} parts" * (sharing.targets > 1)
    if sharing.split == BY_QUEUES:
        return text + f"; queues on {sharing.threads} threads"
    split = {BY_PLANES: "planes", BY_COLUMNS: "columns", BY_OWNERS: "owners"}[sharing.split]
    return text + f"; {sharing.parts} parts, by {split}" * (sharing.parts > 1)


cdef str plan_text(const Walk* walk, const ScatterPlan* plan):
    if plan.counting:
        return "counting"
    loop = "direct loop" if plan.loop.direct else "crossing" if plan.loop.crossing else "stages"
    loop += {BY_STREAMING: ", streamed", BY_RUNS: ", in runs"}.get(plan.loop.method, "")
    guard = {UNGUARDED: "", CHECK_FIRST: "; indices checked first", BACKUP: "; backup"}[plan.guard]
    return (f"{loop}; {walk.decoder.count} entries, rows of {walk.width}, {walk.planes} planes"
            + guard + sharing_text(&plan.sharing))
