"""One thread's work in a scatter: decode a block of indices, load its updates, apply them."""
from cyops._core.base.cyops_pool cimport Turn, abandon, room_for, stopped
from cyops._core.base.decoding cimport ALL_KEPT, SOME_BAD, Coordinate, Decoded, decode
from cyops._core.base.dtypes cimport size_of, working_kind
from cyops._core.base.overflow cimport watch_rows
from cyops._core.base.walking cimport (
    Operand,
    collect_entries,
    locate,
    offset_of,
    read_block,
)
from cyops._loops.base cimport table
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport (
    BLOCK,
    Batch,
    GridRun,
    Kind,
    Rows,
    Run,
    counting_numbers,
    loops,
    plain_batch,
    row_at,
)

cdef enum:
    DIRECT_BLOCK = 16 * BLOCK  # it needs no buffers, so only the look for Ctrl-C bounds it
    TRANSPOSED_COLUMNS = 32  # in a patch, which then takes whole lines of a Fortran source
    CROSSING_ENTRIES = 32
    CROSSED_PLANES = 512  # their lines stay in the cache from one entry to the next


cdef inline bint owns_all(const Plan* plan, const Share* share) noexcept nogil:
    return share.end_slot - share.first_slot == plan.decoder.slots


cdef void keep_only(intp* values, const Block* block) noexcept nogil:
    cdef intp i
    if block.count < block.size:
        for i in range(block.count):
            values[i] = values[block.kept[i]]


cdef void pick(Picked* picked, const Operand* operand, const Block* block) noexcept nogil:
    picked.rows.data = operand.data
    picked.rows.reach, picked.start = 0, -1
    picked.consecutive = locate(
        &picked.rows, &operand.entries, block.start, block.size, picked.offsets)
    if picked.consecutive:
        picked.rows.picks = block.kept
        picked.consecutive = block.count == block.size
    elif block.count < block.size:
        keep_only(picked.offsets, block)
    elif operand.entries.ndim == 2:
        picked.start = block.start


cdef inline const char* indices_from(const Coordinate* axis, intp plane, intp start) noexcept nogil:
    return (axis.index.data + offset_of(&axis.index.planes, plane)
            + start * axis.index.entries.strides[0])


cdef void find_upcoming(Block* block, const Coordinate* axis, intp plane) noexcept nogil:
    """Reading a block of indices stalls, unless they were fetched during the block before."""
    block.upcoming, block.upcoming_step = axis.index.data, 0
    if axis.index.entries.ndim == 1 and block.size == BLOCK and block.count:
        block.upcoming = indices_from(axis, plane, block.start + BLOCK)
        block.upcoming_step = axis.index.entries.strides[0] * BLOCK // block.count


cdef bint decode_block(
    const Plan* plan, const Share* share, Block* block, intp plane
) noexcept nogil:
    cdef Decoded found = ALL_KEPT
    block.count, block.kept, block.picks = block.size, counting_numbers, block.slots
    if plan.unscreened and owns_all(plan, share):
        block.picks = <const intp*>read_block(
            &plan.decoder.coordinates.index, 0, block.start, block.size, table.I64, block.slots)
    else:
        found = decode(
            &plan.decoder, plane, block.start, block.size, block.slots, block.source.offsets)
    if found == SOME_BAD:
        return False
    if found != ALL_KEPT or not owns_all(plan, share):
        block.kept = block.positions
        block.count = loops.compact(block.slots, block.positions, block.size,
                                    share.first_slot, share.end_slot - share.first_slot)
    block.target = Rows(share.target + plan.decoder.origin, &block.slots[0], plan.decoder.unit,
                        plan.far * block.count)
    find_upcoming(block, plan.decoder.coordinates, plane)
    pick_operands(plan, block)
    return True


cdef void pick_operands(const Plan* plan, Block* block) noexcept nogil:
    """What the block gathers must be in the offsets of its source."""
    if plan.decoder.gathering:
        keep_only(block.source.offsets, block)
        block.source.rows = Rows(plan.source.data, &block.source.offsets[0], plan.gather_step, 0)
        block.source.consecutive, block.source.start = False, -1
    else:
        pick(&block.source, &plan.source, block)
    block.source.rows.reach = block.count if plan.far_source else 0
    if plan.scale.data:
        pick(&block.scale, &plan.scale, block)
    if plan.sink.data:
        pick(&block.sink, &plan.sink, block)


cdef const char* load(
    const Operand* operand, const Picked* picked, const Patch* patch, Kind kind,
    void* buffer, void* spare, bint writable
) noexcept nogil:
    """The patch, packed and of this kind. It stays in place if it can and need not be written."""
    cdef Rows rows = rows_of(operand, picked.rows, patch)
    cdef char* packed
    if (picked.consecutive and not (writable and kind == operand.kind)
            and (patch.count == 1 or rows.step == patch.width * operand.size)
            and (patch.width == 1 or operand.column_step == operand.size)):
        packed = rows.data + patch.first * rows.step
    else:
        packed = <char*>(buffer if kind == operand.kind else spare)
        if picked.start >= 0 and patch.width == 1:  # by its rows, which can be fetched ahead
            collect_entries(
                operand, rows.data - operand.data, picked.start + patch.first, patch.count, packed)
        else:
            loops.collect[operand.size](
                packed, &rows, patch.count, patch.width, operand.column_step)
    if kind == operand.kind:
        return packed
    loops.convert[<int>operand.kind][<int>kind](buffer, packed, patch.count * patch.width)
    return <char*>buffer


cdef const char* load_product(
    const Plan* plan, Block* block, const Patch* patch, Kind product, Kind loaded
) noexcept nogil:
    """source * scale, rounded as NumPy's product is. The result is in buffer 0."""
    cdef Kind working = working_kind(product)
    cdef intp n = patch.count * patch.width
    cdef void* result = block.buffers[0]
    cdef void* spare = block.buffers[2]
    cdef void* values = result if working == loaded else <void*>block.buffers[1]
    cdef void* factors = <void*>block.buffers[1] if working == loaded else result
    load(&plan.source, &block.source, patch, working, values, spare, True)
    factors = <void*>load(&plan.scale, &block.scale, patch, working, factors, spare, False)
    cdef Batch batch = plain_batch(packed_rows(values, 0), packed_rows(factors, 0), 1, n)
    loops.apply[<int>table.MUL][<int>working][<int>working](NULL, NULL, &batch)
    if working != product:
        loops.convert[<int>working][<int>product](spare, values, n)
        loops.convert[<int>product][<int>working](values, spare, n)
    if working != loaded:
        loops.convert[<int>working][<int>loaded](result, values, n)
    return <char*>result


cdef inline bint repeats_one_row(const Plan* plan, const Block* block) noexcept nogil:
    return block.source.rows.step == 0 and not plan.scale.data


cdef void apply_patch(
    const Plan* plan, const Share* share, Block* block, const Patch* patch
) noexcept nogil:
    cdef Batch batch
    cdef Patch distinct = patch[0]
    cdef const char* values
    batch.count, batch.width, batch.lead = patch.count, patch.width, plan.lead
    batch.upcoming_step = block.upcoming_step
    batch.upcoming = block.upcoming + patch.first * block.upcoming_step
    batch.target = rows_of(&plan.target, block.target, patch)
    if plan.unstaged:
        batch.source = rows_of(&plan.source, block.source.rows, patch)
        if plan.scale.data:
            batch.factors = rows_of(&plan.scale, block.scale.rows, patch)
    else:
        if repeats_one_row(plan, block):
            distinct.count = 1
        if plan.scale.data:
            values = load_product(plan, block, patch, plan.recipe.product, plan.recipe.loaded)
        else:
            values = load(&plan.source, &block.source, &distinct, plan.recipe.loaded,
                          block.buffers[0], block.buffers[2], False)
        batch.source = packed_rows(
            values, (distinct.count > 1) * patch.width * size_of(plan.recipe.loaded))
    if share.queues:
        loops.enqueue(share.queues, &batch)
    else:
        plan.apply(NULL, NULL, &batch)
    if plan.recipe.watch:
        watch_rows(plan.recipe.watch, batch.source, batch.count, batch.width)


cdef void apply_block(
    const Plan* plan, const Share* share, Block* block, intp plane, Turn* turn
) noexcept nogil:
    # Unstaged patches are bounded too, so that Ctrl-C is seen however wide the rows are.
    cdef intp room = 1 << 20 if plan.unstaged else STAGED
    cdef intp width = min(share.end_column - share.first_column, room)
    cdef intp height = block.count
    if not plan.unstaged and height >= 8 and block.source.rows.step == plan.source.size and (
            block.source.consecutive and plan.source.size in (4, 8) and plan.source.column_step):
        width = min(width, <intp>TRANSPOSED_COLUMNS)
    if height * width > room and (plan.unstaged or not repeats_one_row(plan, block)):
        height = room // width
    cdef Patch patch = Patch(plane, 0, 0, share.first_column, 0)
    cdef Rows rows
    if plan.far:
        rows = rows_of(&plan.target, block.target, &patch)
        loops.fetch_first(&rows, width * plan.target.size)
    if plan.far_source:
        rows = rows_of(&plan.source, block.source.rows, &patch)
        loops.fetch_first(&rows, width * plan.source.size)
    while patch.first < block.count:
        patch.count = min(height, block.count - patch.first)
        patch.column = share.first_column
        while patch.column < share.end_column:
            patch.width = min(width, share.end_column - patch.column)
            apply_patch(plan, share, block, &patch)
            if stopped(turn, patch.count * patch.width):
                return
            patch.column += width
        patch.first += height


cdef inline intp unsigned_bound(const Coordinate* axis) noexcept nogil:
    """Read as unsigned, a negative index must stay outside."""
    return min(axis.bounds.size, 1LL << 31) if axis.index.kind == table.I32 else axis.bounds.size


cdef intp apply_direct(
    const Plan* plan, const Share* share, Block* block, intp plane, intp start, intp count
) noexcept nogil:
    cdef void* buffer = block.buffers
    cdef const Coordinate* axes = plan.decoder.coordinates
    cdef GridRun grid
    cdef Run* run = &grid.first
    run.target, run.target_step = share.target, plan.decoder.unit
    run.target += offset_of(&plan.target.planes, plane)
    if plan.decodes_first:
        run.target += plan.decoder.origin
        run.indices, run.index_step, run.size = <char*>block.slots, sizeof(intp), plan.decoder.slots
    else:
        run.indices, run.size = indices_from(&axes[0], plane, start), unsigned_bound(&axes[0])
        run.index_step = axes[0].index.entries.strides[0]
        if plan.decoder.axes == 2:
            run.target_step *= axes[0].factor
            grid.column_step = axes[1].factor * plan.decoder.unit
            grid.columns = indices_from(&axes[1], plane, start)
            grid.column_count = unsigned_bound(&axes[1])
    run.source_step = plan.source.entries.strides[0]
    run.source = plan.source.data + offset_of(&plan.source.planes, plane) + start * run.source_step
    run.count, run.far = count, plan.far_direct
    if not plan.unstaged:
        loops.convert[<int>plan.source.kind][<int>plan.recipe.loaded](buffer, run.source, count)
        run.source, run.source_step = <char*>buffer, size_of(plan.recipe.loaded)
    cdef intp done = plan.direct(NULL, NULL, NULL, run)
    if plan.recipe.watch:
        watch_rows(plan.recipe.watch, packed_rows(run.source, run.source_step), done, plan.width)
    return done


cdef bint run_entries(
    const Plan* plan, const Share* share, Block* block, intp plane, intp start, intp end, Turn* turn
) noexcept nogil:
    cdef intp done, size
    cdef bint direct = plan.direct and share.end_column - share.first_column == plan.width
    while start < end:
        if direct and not plan.decodes_first and owns_all(plan, share):
            done = apply_direct(plan, share, block, plane, start, end - start)
            start += done
            if start == end:
                return not stopped(turn, done)
        size = min(<intp>BLOCK, end - start)
        if plan.decoder.batched or block.start != start or block.size != size:
            block.start, block.size = start, size
            if not decode_block(plan, share, block, plane):
                abandon(turn)
                return False
        if direct and plan.decodes_first and block.count == size:
            if stopped(turn, apply_direct(plan, share, block, plane, start, size)):
                return False
        else:
            plan.consume(plan, share, block, plane, turn)
        start += size
    return not stopped(turn, BLOCK)


cdef inline char* pick_planes(
    Picked* picked, const Operand* operand, char* data, intp first, intp count
) noexcept nogil:
    """Make these planes the rows. Returns where they start."""
    picked.rows.data, picked.rows.reach, picked.start = data, 0, -1
    picked.consecutive = locate(&picked.rows, &operand.planes, first, count, picked.offsets)
    return picked.rows.data


cdef bint cross_planes(
    const Plan* plan, const Share* share, Block* block, Turn* turn
) noexcept nogil:
    """Take each entry of a short block in turn, with runs of planes in the place of the entries."""
    cdef intp[CROSSING_ENTRIES] cells, sources, factors
    cdef intp i, entries = block.count, plane = share.first_plane
    cdef char* target
    cdef char* source
    cdef char* scale = NULL
    cdef bint lone_cells = plan.width == 1 and plan.unstaged and not (
        plan.scale.data or plan.recipe.watch)
    cdef Batch batch
    for i in range(entries):
        cells[i] = row_at(block.target, i) - share.target
        sources[i] = row_at(block.source.rows, i) - plan.source.data
        factors[i] = row_at(block.scale.rows, i) - plan.scale.data if plan.scale.data else 0
    while entries and plane < share.end_plane:
        block.count = min(share.end_plane - plane, <intp>CROSSED_PLANES)
        target = pick_planes(&block.sink, &plan.target, share.target, plane, block.count)
        source = pick_planes(&block.source, &plan.source, plan.source.data, plane, block.count)
        if plan.scale.data:
            scale = pick_planes(&block.scale, &plan.scale, plan.scale.data, plane, block.count)
        block.target = block.sink.rows  # a scatter has no sink of its own
        batch = plain_batch(block.target, block.source.rows, block.count, 1)
        for i in range(entries if lone_cells else 0):  # they need no patches
            batch.target.data, batch.source.data = target + cells[i], source + sources[i]
            plan.apply(NULL, NULL, &batch)
        for i in range(0 if lone_cells else entries):
            block.target.data, block.source.rows.data = target + cells[i], source + sources[i]
            block.scale.rows.data = scale + factors[i] if scale else NULL
            apply_block(plan, share, block, 0, turn)
        if stopped(turn, entries * block.count):
            return False
        plane += block.count
    return True


cdef void run_crossing(
    const Plan* plan, const Share* share, Block* block, Turn* turn
) noexcept nogil:
    block.start = share.first_entry
    while block.start < share.end_entry:
        block.size = min(share.end_entry - block.start, <intp>CROSSING_ENTRIES)
        if not decode_block(plan, share, block, 0):
            abandon(turn)
            return
        if not cross_planes(plan, share, block, turn):
            return
        block.start += block.size


cdef void run_share(const Plan* plan, const Share* share, Turn* turn) noexcept nogil:
    """Abandons the call at a bad index, before any of its block is written."""
    cdef Block* block = <Block*>room_for(turn, sizeof(Block))
    if plan.crossing:
        run_crossing(plan, share, block, turn)
        return
    cdef intp stride = BLOCK  # which a watch still finds in L1
    if plan.direct and plan.unstaged and plan.group == 1 and not plan.recipe.watch:
        stride = DIRECT_BLOCK
    cdef intp plane, start, group_end, group = share.first_plane
    block.start = block.size = -1
    while group < share.end_plane:
        group_end = min(group + plan.group, share.end_plane)
        start = share.first_entry
        while start < share.end_entry:
            for plane in range(group, group_end):
                if not run_entries(plan, share, block, plane, start,
                                   min(start + stride, share.end_entry), turn):
                    return
                if block.start == start and block.count == 0 and not plan.decoder.batched:
                    break  # every entry is skipped, in the other planes too
            start += stride
        group = group_end
