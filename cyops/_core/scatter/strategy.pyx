"""Shares a scatter between threads so that no cell has two writers and the bits do not change."""
cimport numpy as cnp

from cyops._core.base cimport cyops_pool as pool
from cyops._core.base.arguments cimport can_fail, scratch
from cyops._core.base.cyops_pool cimport Turn, cut, report, run, threads_for, tuning
from cyops._core.base.decoding cimport Coordinate, Indices
from cyops._core.base.dtypes cimport is_half, is_integer, size_of
from cyops._core.base.walking cimport is_packed
from cyops._core.scatter.ops cimport OpRules, rules_of
from cyops._core.scatter.planning cimport find_apply, make_plan
from cyops._core.scatter.probing cimport cold_share, cut_evenly
from cyops._core.scatter.queueing cimport can_queue, run_queued
from cyops._core.scatter.stages cimport Plan, Recipe, Share, run_share
from cyops._loops.base cimport table
from cyops._loops.base.fetching cimport LINE
from cyops._loops.base.support cimport ceil_div, intp, magnitude
from cyops._loops.base.table cimport BLOCK, Batch, Rows, counting_numbers, loops, plain_batch

cnp.import_array()

cdef enum:
    COPY_BYTES = 8 << 20  # the most for one thread's private copy, or for a backup
    CACHED_TARGET_BYTES = 6 << 20  # of a larger one, other programs evict much from a shared L3
    DIRECT_BYTES = 8 << 20  # up to here one pass beats two owners
    FEWEST_QUEUED = 1 << 14  # entries for each thread
    QUEUED_BYTES = 1 << 20  # a smaller target stays in the cache anyway
    MAX_ORDER_FREE_TABLES = 64  # part of the order of additions: a change alters the bits


cdef void run_part(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Schedule* schedule = <Schedule*>context
    cdef const Plan* plan = schedule.plan
    cdef intp parts = schedule.parts, part = task % parts, number = task // parts
    cdef Share share = Share(
        plan.target.data, cut(plan.decoder.count, number, schedule.tables),
        cut(plan.decoder.count, number + 1, schedule.tables), 0, plan.planes, 0, plan.width,
        0, plan.decoder.slots, NULL, NULL)
    if number and schedule.copies:
        share.target = schedule.copies + (number - 1) * schedule.copy_step
        if parts == 1 and schedule.clear:
            schedule.clear(schedule, number - 1, turn)
    if schedule.split == pool.BY_PLANES:
        share.first_plane = cut(plan.planes, part, parts)
        share.end_plane = cut(plan.planes, part + 1, parts)
    elif schedule.split == pool.BY_COLUMNS:
        share.first_column = cut(plan.width, part, parts)
        share.end_column = cut(plan.width, part + 1, parts)
    else:
        share.first_slot = schedule.first_slots[part]
        share.end_slot = schedule.first_slots[part + 1]
    run_share(plan, &share, turn)


cdef void clear_copy(void* context, intp number, Turn* turn) noexcept nogil:
    cdef Schedule* schedule = <Schedule*>context
    loops.fill(schedule.copies + number * schedule.copy_step, schedule.identity,
               schedule.plan.target.size, schedule.size // schedule.plan.target.size)


cdef void merge_part(void* context, intp part, Turn* turn) noexcept nogil:
    """Fold the copies into a stretch of the target, in the order of their entries."""
    cdef Schedule* schedule = <Schedule*>context
    cdef const Plan* plan = schedule.plan
    cdef intp cells = schedule.size // plan.target.size, first = cut(cells, part, schedule.threads)
    cdef intp offset = first * plan.target.size
    cdef Batch batch = plain_batch(
        Rows(plan.target.data + offset, counting_numbers, 0, 0),
        Rows(schedule.copies + offset, counting_numbers, schedule.copy_step, 0),
        schedule.tables - 1, cut(cells, part + 1, schedule.threads) - first)
    schedule.merge(NULL, NULL, &batch)


cdef double entry_cost(const Plan* plan) noexcept:
    """Nanoseconds to apply one entry in one plane: a step, its bytes at 33 GB/s, and misses."""
    cdef double cost = 0.6 + 0.03 * plan.width * (plan.target.size + plan.source.size)
    if not plan.unstaged:
        cost += plan.width * (1.5 if is_half(plan.target.kind) else 0.3)
    return cost + 2 * plan.far + 2 * plan.decoder.gathering


cdef double scan_cost(const Plan* plan) noexcept:
    """Nanoseconds to decode one entry, which every owner pays: 0.3 for a pass over 8 bytes."""
    cdef const Coordinate* axes = plan.decoder.coordinates
    cdef double cost = 0.3 + 0.3 * plan.decoder.gathering
    cdef intp axis
    for axis in range(plan.decoder.axes):
        cost += 0.3 if is_packed(&axes[axis].index) else 1
        cost += 0.5 if axes[axis].binning else 0
    return cost


cdef void begin_schedule(Schedule* schedule, Plan* plan, intp size) noexcept:
    """With one table, of `size` bytes."""
    schedule.cost = plan.decoder.count * (entry_cost(plan) * plan.planes)
    if not plan.direct or plan.decodes_first:
        schedule.cost += plan.decoder.count * scan_cost(plan)
    schedule.plan, schedule.threads, schedule.size = plan, threads_for(schedule.cost), size
    schedule.tables, schedule.copies, schedule.clear = 1, NULL, NULL


cdef intp count_tables(const Schedule* schedule, intp cells, bint exact) noexcept:
    """How many tables, the target among them, the entries should be divided between."""
    cdef const Plan* plan = schedule.plan
    cdef double work = <double>plan.decoder.count * plan.planes * plan.width
    cdef intp tables = 1
    if exact:  # in any grouping, so the thread count may decide
        if tuning.strategy != pool.FREE:
            return schedule.threads if tuning.strategy == pool.BY_COPIES else 1
        if schedule.size > COPY_BYTES:
            return 1
        return <intp>min(<double>schedule.threads, 1 + work / (4 * cells))
    if plan.decoder.coordinates.binning:  # which owners would each do again
        work *= 8
    # The grouping shows in the rounding, so only the shapes may decide.
    while (tables < MAX_ORDER_FREE_TABLES and tables * schedule.size <= COPY_BYTES
           and tables * (cells + 1024) * 64 <= min(work, plan.decoder.count * 1024.0)):
        tables *= 2
    return tables


cdef intp tables_for_op(const Schedule* schedule, cnp.ndarray target) except -1:
    cdef const Plan* plan = schedule.plan
    cdef OpRules rules = rules_of(plan.recipe.op)
    cdef bint exact = is_integer(plan.target.kind) or plan.target.kind == table.BOOL or (
        rules.picks and size_of(plan.recipe.loaded) <= plan.target.size)
    if (rules.merge == table.NO_OP or is_half(plan.target.kind) or plan.recipe.ordered and not exact
            or not cnp.PyArray_ISONESEGMENT(target)):
        return 1
    return count_tables(schedule, cnp.PyArray_SIZE(target), exact)


cdef void weigh_direct(Plan* plan) except *:
    """A cold target needs prefetching, and a large one the staged loop, which owners share."""
    cdef double span = <double>plan.decoder.slots * max(
        magnitude(plan.decoder.unit), plan.target.size * plan.group)
    cdef bint cold = span > CACHED_TARGET_BYTES and (
        plan.decoder.count < BLOCK or cold_share(&plan.decoder) > 0.25)
    cdef bint shared = span > DIRECT_BYTES and plan.decoder.count > (
        32 * BLOCK if span > 2 * DIRECT_BYTES else plan.decoder.slots // 4)
    if cold and (shared or plan.width > 1):  # the direct loop fetches no rows
        plan.direct = NULL
    else:  # prefetches cost a fifth while the target stays in L3, and save up to 4x once it leaves
        plan.far, plan.far_direct = False, cold


cdef bint queues_pay(const Plan* plan, int threads) except -1:
    """Queues double the work, but divide all of it between the threads."""
    cdef intp span = plan.decoder.slots * magnitude(plan.decoder.unit)
    if tuning.strategy != pool.FREE:
        return tuning.strategy == pool.BY_QUEUES
    if threads <= 2 or plan.decoder.count < FEWEST_QUEUED * threads:
        return False
    return scan_cost(plan) > 2 or (
        threads >= 4 and span > QUEUED_BYTES and cold_share(&plan.decoder) > 0.5)


cdef void choose_split(Schedule* schedule) except *:
    cdef const Plan* plan = schedule.plan
    cdef int threads = schedule.threads
    schedule.split, schedule.parts = pool.BY_PLANES, 1
    if schedule.tables == 1 and can_queue(plan) and queues_pay(plan, threads):
        schedule.split = pool.BY_QUEUES
        return
    threads //= schedule.tables
    if threads <= 1:
        return
    # Every owner pays for the scan, so more owners gain nothing once it outweighs their share.
    cdef intp planes = 1 if plan.decoder.batched else plan.planes  # that one scan serves
    cdef double owners = entry_cost(plan) * planes / scan_cost(plan)
    # One pass that updates a lone cell, or a light state straight from the ids, beats a few owners.
    cdef bint light = planes == plan.width == 1 and plan.target.size <= 16 and (
        plan.unscreened or entry_cost(plan) < 3.5)
    cdef bint apart = magnitude(plan.target.planes.strides[0]) > magnitude(plan.decoder.unit)
    cdef pool.Path forced = tuning.strategy
    if forced == pool.BY_PLANES or forced == pool.FREE and (
        apart and 2 * plan.planes > min(<double>threads, owners) + 1 and plan.planes > 1
        or plan.decoder.batched and plan.planes * plan.target.size >= 4 * LINE * threads
    ):
        schedule.parts = min(plan.planes, threads)
    elif forced == pool.BY_COLUMNS or (
        forced == pool.FREE and plan.width * plan.target.size >= 1024 * threads
    ):
        schedule.split, schedule.parts = pool.BY_COLUMNS, min(plan.width, threads)
    elif forced == pool.BY_OWNERS or (
        # Light entries in the cache take less time than picking them out does.
        owners >= 2 and (plan.far or entry_cost(plan) * planes > 3.4)
        and schedule.size >= 16 << 10
        and not (light and threads < 4 and schedule.size <= DIRECT_BYTES)
    ):
        schedule.split, schedule.parts = pool.BY_OWNERS, min(threads, <int>MAX_OWNERS)
        if forced != pool.BY_OWNERS:
            schedule.parts = <intp>min(<double>schedule.parts, 2 * owners)
        if not cut_evenly(&plan.decoder, schedule.first_slots, schedule.parts) and (
                forced != pool.BY_OWNERS):
            schedule.split, schedule.parts = pool.BY_PLANES, 1


cdef cnp.ndarray make_copies(Schedule* schedule):
    """Returns what the caller must keep alive."""
    # The copies start on cache lines, and the padding keeps one thread's prefetcher off the next.
    schedule.copy_step = (ceil_div(schedule.size, LINE) + 4) * LINE
    cdef cnp.ndarray copies = scratch((schedule.tables - 1) * schedule.copy_step, False)
    schedule.copies = copies.data + -<size_t>copies.data % LINE
    pool.note(pool.BY_COPIES)
    return copies


cdef int report_schedule(const Schedule* schedule) except -1:
    cdef const Plan* plan = schedule.plan
    loop = "direct loop" if plan.direct else "stages, across planes" if plan.crossing else "stages"
    split = {pool.BY_PLANES: "planes", pool.BY_COLUMNS: "columns", pool.BY_OWNERS: "ranges of slots"}
    text = f"{loop}; {plan.decoder.count} entries, rows of {plan.width}, {plan.planes} planes"
    if schedule.tables > 1:
        text += f"; {schedule.tables} tables"
    if schedule.split == pool.BY_QUEUES:
        text += f"; queues on {schedule.threads} threads"
    elif schedule.parts > 1:
        text += f"; {schedule.parts} threads share the {split[schedule.split]}"
    return report("scatter", text)


cdef int run_schedule(Schedule* schedule) except -1:
    """Returns 1 at a bad index."""
    choose_split(schedule)
    pool.note(pool.BY_DIRECT_LOOP if schedule.plan.direct else pool.BY_STAGES)
    if tuning.printing:
        report_schedule(schedule)
    if schedule.parts > 1 or schedule.split == pool.BY_QUEUES:
        pool.note(schedule.split)
    if schedule.split == pool.BY_QUEUES:
        return run_queued(schedule.plan, schedule.threads, schedule.cost)
    if schedule.clear and schedule.parts > 1:
        run(schedule.clear, schedule, schedule.tables - 1, schedule.threads,
            (schedule.tables - 1) * schedule.size)
    return run(
        run_part, schedule, schedule.tables * schedule.parts, schedule.threads, schedule.cost)


cdef bint backup_is_cheaper(const Plan* plan, Indices indices, cnp.ndarray target) noexcept:
    """Whether to copy the target, to put it back at a bad index, rather than check them first."""
    cdef intp size = cnp.PyArray_NBYTES(target), index_bytes = 0
    cdef bint fallible = plan.decoder.gathering
    cdef intp axis
    for axis in range(plan.decoder.axes):
        fallible |= can_fail(indices.mode, plan.decoder.coordinates[axis].bounds.size)
        index_bytes += cnp.PyArray_NBYTES(<cnp.ndarray>indices.arrays[axis])
    return (fallible and tuning.backups and size <= COPY_BYTES
            and 4 * size + tuning.grain <= index_bytes)


cdef int scatter_into(
    const Recipe* recipe, cnp.ndarray target, int axis, Indices indices,
    cnp.ndarray source, str source_name, cnp.ndarray scale
) except -1:
    """Carry out a scatter whose arrays are aligned, native, apart and of kinds that have loops."""
    cdef Plan plan
    cdef Schedule schedule
    cdef cnp.ndarray backup = None
    cdef const intp* sizes = <intp*>target.shape + axis
    _storage = make_plan(&plan, recipe, target, axis, indices, source, source_name, scale)
    if plan.decoder.count == 0 or cnp.PyArray_NBYTES(target) == 0:
        return indices.verify(sizes)
    if plan.direct and plan.far:
        weigh_direct(&plan)
    if recipe.fresh:
        pass
    elif backup_is_cheaper(&plan, indices, target):
        backup = cnp.PyArray_NewCopy(target, cnp.NPY_KEEPORDER)
    else:
        indices.verify(sizes)

    begin_schedule(&schedule, &plan, cnp.PyArray_NBYTES(target))
    schedule.tables = tables_for_op(&schedule, target)
    if schedule.tables > 1:
        _copies = make_copies(&schedule)
        schedule.identity = rules_of(recipe.op).identity_bits(plan.target.kind)
        schedule.clear = clear_copy
        schedule.merge = find_apply(rules_of(recipe.op).merge, plan.target.kind, plan.target.kind)
    if run_schedule(&schedule):
        if backup is not None:
            cnp.PyArray_CopyInto(target, backup)
        indices.explain_failure(sizes)
    if schedule.copies:
        schedule.cost = 0.05 * schedule.tables * schedule.copy_step  # at 20 GB/s
        schedule.threads = threads_for(schedule.cost)
        run(merge_part, &schedule, schedule.threads, schedule.threads, schedule.cost)
    return 0
