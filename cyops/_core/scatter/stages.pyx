"""One thread's work in a scatter: decode a block of indices, load its updates, apply them."""

cdef enum:
    DIRECT_BLOCK = 16 * BLOCK  # it needs no buffers, so only the look for Ctrl-C bounds it
    TRANSPOSED_COLUMNS = 32  # in a patch, which then takes whole lines of a Fortran source
    LONGEST_FETCHED = 16 << 10  # bytes of a plane: half of a small L1
    CROSSING_ENTRIES = 32
    CROSSED_PLANES = 512  # their lines stay in the cache from one entry to the next


cdef inline intp entry_step_of(const Walk* walk) noexcept nogil:
    """The bytes between neighbouring rows of the source, in either direction."""
    return magnitude(walk.gather_step if walk.decoder.gathering
                     else walk.source.entries.strides[walk.source.entries.ndim - 1])


cdef inline bint owns_all(const Walk* walk, const Partition* partition) noexcept nogil:
    return partition.end_slot - partition.first_slot == walk.decoder.slots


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
    const Walk* walk, const Partition* partition, Block* block, intp plane
) noexcept nogil:
    cdef Decoded found = ALL_KEPT
    block.count, block.kept, block.picks = block.size, counting_numbers, block.slots
    if walk.unscreened and owns_all(walk, partition):
        block.picks = <const intp*>read_block(
            &walk.decoder.coordinates.index, 0, block.start, block.size, Kind.I64, block.slots)
    else:
        found = decode(
            &walk.decoder, plane, block.start, block.size, block.slots, block.source.offsets)
    if found == SOME_BAD:
        return False
    if found != ALL_KEPT or not owns_all(walk, partition):
        block.kept = block.positions
        block.count = loops.compact(block.slots, block.positions, block.size,
                                    partition.first_slot, partition.end_slot - partition.first_slot)
    block.target = Rows(partition.target + walk.decoder.origin, &block.slots[0], walk.decoder.unit,
                        walk.loop.far * block.count)
    find_upcoming(block, walk.decoder.coordinates, plane)
    pick_operands(walk, block)
    return True


cdef void pick_operands(const Walk* walk, Block* block) noexcept nogil:
    """With `gather`, the caller must have decoded its indices into `block.source.offsets`."""
    if walk.decoder.gathering:
        keep_only(block.source.offsets, block)
        block.source.rows = Rows(walk.source.data, &block.source.offsets[0], walk.gather_step, 0)
        block.source.consecutive, block.source.start = False, -1
    else:
        pick(&block.source, &walk.source, block)
    block.source.rows.reach = block.count if walk.loop.far_source else 0
    if walk.scale.data:
        pick(&block.scale, &walk.scale, block)
    if walk.sink.data:
        pick(&block.sink, &walk.sink, block)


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
    c_assert(patch.count * patch.width * size_of(kind) <= 16 * STAGED)
    loops.convert[<int>operand.kind][<int>kind](buffer, packed, patch.count * patch.width)
    return <char*>buffer


cdef const char* load_product(
    const Walk* walk, Block* block, const Patch* patch, Kind product, Kind loaded
) noexcept nogil:
    """source * scale, rounded as NumPy's product is. The result is in buffer 0."""
    cdef Kind working = working_kind(product)
    cdef intp n = patch.count * patch.width
    cdef void* result = block.buffers[0]
    cdef void* spare = block.buffers[2]
    cdef void* values = result if working == loaded else <void*>block.buffers[1]
    cdef void* factors = <void*>block.buffers[1] if working == loaded else result
    load(&walk.source, &block.source, patch, working, values, spare, True)
    factors = <void*>load(&walk.scale, &block.scale, patch, working, factors, spare, False)
    cdef Batch batch = plain_batch(packed_rows(values, 0), packed_rows(factors, 0), 1, n)
    loops.apply[<int>Op.MUL][<int>working][<int>working](NULL, NULL, &batch)
    if working != product:
        loops.convert[<int>working][<int>product](spare, values, n)
        loops.convert[<int>product][<int>working](values, spare, n)
    if working != loaded:
        loops.convert[<int>working][<int>loaded](result, values, n)
    return <char*>result


cdef inline bint repeats_one_row(const Walk* walk, const Block* block) noexcept nogil:
    return block.source.rows.step == 0 and not walk.scale.data


cdef void apply_patch(
    const Walk* walk, const Partition* partition, Block* block, const Patch* patch
) noexcept nogil:
    cdef Batch batch
    cdef Patch distinct = patch[0]
    cdef const char* values
    batch.count, batch.width, batch.prefetch_distance = (patch.count, patch.width,
                                                         walk.loop.prefetch_distance)
    batch.upcoming_step = block.upcoming_step
    batch.upcoming = block.upcoming + patch.first * block.upcoming_step
    batch.target = rows_of(&walk.target, block.target, patch)
    if walk.loop.unstaged:
        batch.source = rows_of(&walk.source, block.source.rows, patch)
        if walk.scale.data:
            batch.factors = rows_of(&walk.scale, block.scale.rows, patch)
    else:
        if repeats_one_row(walk, block):
            distinct.count = 1
        if walk.scale.data:
            values = load_product(walk, block, patch, walk.recipe.product, walk.recipe.loaded)
        else:
            values = load(&walk.source, &block.source, &distinct, walk.recipe.loaded,
                          block.buffers[0], block.buffers[2], False)
        batch.source = packed_rows(
            values, (distinct.count > 1) * patch.width * size_of(walk.recipe.loaded))
    if partition.queues:
        scatter_loops().enqueue(partition.queues, &batch)
    else:
        walk.loop.apply(NULL, NULL, &batch)
    if walk.recipe.overflow:
        check_terms(walk.recipe.overflow, batch.source, batch.count, batch.width)


cdef void apply_block(
    const Walk* walk, const Partition* partition, Block* block, intp plane, Worker* worker
) noexcept nogil:
    # Unstaged patches are bounded too, so that Ctrl-C is seen however wide the rows are.
    cdef intp capacity = 1 << 20 if walk.loop.unstaged else STAGED
    cdef intp width = min(partition.end_column - partition.first_column, capacity)
    cdef intp height = block.count
    if not walk.loop.unstaged and height >= 8 and block.source.rows.step == walk.source.size and (
            block.source.consecutive and walk.source.size in (4, 8) and walk.source.column_step):
        width = min(width, <intp>TRANSPOSED_COLUMNS)
    if height * width > capacity and (walk.loop.unstaged or not repeats_one_row(walk, block)):
        height = capacity // width
    cdef Patch patch = Patch(plane, 0, 0, partition.first_column, 0)
    cdef Rows rows
    if walk.loop.far:
        rows = rows_of(&walk.target, block.target, &patch)
        loops.fetch_first(&rows, width * walk.target.size)
    if walk.loop.far_source:
        rows = rows_of(&walk.source, block.source.rows, &patch)
        loops.fetch_first(&rows, width * walk.source.size)
    while patch.first < block.count:
        patch.count = min(height, block.count - patch.first)
        patch.column = partition.first_column
        while patch.column < partition.end_column:
            patch.width = min(width, partition.end_column - patch.column)
            apply_patch(walk, partition, block, &patch)
            if stopped(worker, patch.count * patch.width):
                return
            patch.column += width
        patch.first += height


cdef inline intp unsigned_bound(const Coordinate* axis) noexcept nogil:
    """Read as unsigned, a negative index must stay outside."""
    return min(axis.bounds.size, 1LL << 31) if axis.index.kind == Kind.I32 else axis.bounds.size


cdef intp run_direct_loop(
    const Walk* walk, const Partition* partition, Block* block, intp plane, intp start, intp count
) noexcept nogil:
    cdef void* buffer = block.buffers
    cdef const Coordinate* axes = walk.decoder.coordinates
    cdef Run run
    run.target, run.target_step = partition.target, walk.decoder.unit
    run.target += offset_of(&walk.target.planes, plane)
    if walk.loop.decodes_first:
        run.target += walk.decoder.origin
        run.indices, run.index_step, run.size = <char*>block.slots, sizeof(intp), walk.decoder.slots
    else:
        run.indices, run.size = indices_from(&axes[0], plane, start), unsigned_bound(&axes[0])
        run.index_step = axes[0].index.entries.strides[0]
        if walk.decoder.axes == 2:
            run.target_step *= axes[0].factor
            run.column_step = axes[1].factor * walk.decoder.unit
            run.columns = indices_from(&axes[1], plane, start)
            run.column_count = unsigned_bound(&axes[1])
    run.source_step = walk.source.entries.strides[0]
    run.source = walk.source.data + offset_of(&walk.source.planes, plane) + start * run.source_step
    run.count, run.far = count, walk.loop.far_direct
    if not walk.loop.unstaged:
        loops.convert[<int>walk.source.kind][<int>walk.recipe.loaded](buffer, run.source, count)
        run.source, run.source_step = <char*>buffer, size_of(walk.recipe.loaded)
    cdef intp done = walk.loop.direct(NULL, NULL, NULL, &run)
    if walk.recipe.overflow:
        check_terms(
            walk.recipe.overflow, packed_rows(run.source, run.source_step), done, walk.width)
    return done


cdef bint run_entries(
    const Walk* walk, const Partition* partition, Block* block, intp plane, intp start, intp end,
    Worker* worker
) noexcept nogil:
    cdef intp done, size
    cdef bint direct = (walk.loop.direct
                        and partition.end_column - partition.first_column == walk.width)
    while start < end:
        if direct and not walk.loop.decodes_first and owns_all(walk, partition):
            done = run_direct_loop(walk, partition, block, plane, start, end - start)
            start += done
            if start == end:
                return not stopped(worker, done)
        size = min(<intp>BLOCK, end - start)
        if walk.decoder.batched or block.start != start or block.size != size:
            block.start, block.size = start, size
            if not decode_block(walk, partition, block, plane):
                abandon(worker)
                return False
        if direct and walk.loop.decodes_first and block.count == size:
            if stopped(worker, run_direct_loop(walk, partition, block, plane, start, size)):
                return False
        else:
            walk.consume(walk, partition, block, plane, worker)
        start += size
    return not stopped(worker, BLOCK)


cdef inline char* pick_planes(
    Picked* picked, const Operand* operand, char* data, intp first, intp count
) noexcept nogil:
    """Make these planes the rows. Returns where they start."""
    picked.rows.data, picked.rows.reach, picked.start = data, 0, -1
    picked.consecutive = locate(&picked.rows, &operand.planes, first, count, picked.offsets)
    return picked.rows.data


cdef bint cross_planes(
    const Walk* walk, const Partition* partition, Block* block, Worker* worker
) noexcept nogil:
    """Take each entry of a short block in turn, with runs of planes in the place of the entries."""
    cdef intp[CROSSING_ENTRIES] cells, sources, factors
    cdef intp i, entries = block.count, plane = partition.first_plane
    cdef char* target
    cdef char* source
    cdef char* scale = NULL
    cdef bint lone_cells = walk.width == 1 and walk.loop.unstaged and not (
        walk.scale.data or walk.recipe.overflow)
    cdef Batch batch
    for i in range(entries):
        cells[i] = row_at(block.target, i) - partition.target
        sources[i] = row_at(block.source.rows, i) - walk.source.data
        factors[i] = row_at(block.scale.rows, i) - walk.scale.data if walk.scale.data else 0
    while entries and plane < partition.end_plane:
        block.count = min(partition.end_plane - plane, <intp>CROSSED_PLANES)
        target = pick_planes(&block.sink, &walk.target, partition.target, plane, block.count)
        source = pick_planes(&block.source, &walk.source, walk.source.data, plane, block.count)
        if walk.scale.data:
            scale = pick_planes(&block.scale, &walk.scale, walk.scale.data, plane, block.count)
        block.target = block.sink.rows  # a scatter has no sink of its own
        batch = plain_batch(block.target, block.source.rows, block.count, 1)
        for i in range(entries if lone_cells else 0):  # they need no patches
            batch.target.data, batch.source.data = target + cells[i], source + sources[i]
            walk.loop.apply(NULL, NULL, &batch)
        for i in range(0 if lone_cells else entries):
            block.target.data, block.source.rows.data = target + cells[i], source + sources[i]
            block.scale.rows.data = scale + factors[i] if scale else NULL
            apply_block(walk, partition, block, 0, worker)
        if stopped(worker, entries * block.count):
            return False
        plane += block.count
    return True


cdef void run_crossing(
    const Walk* walk, const Partition* partition, Block* block, Worker* worker
) noexcept nogil:
    block.start = partition.first_entry
    while block.start < partition.end_entry:
        block.size = min(partition.end_entry - block.start, <intp>CROSSING_ENTRIES)
        if not decode_block(walk, partition, block, 0):
            abandon(worker)
            return
        if not cross_planes(walk, partition, block, worker):
            return
        block.start += block.size


cdef inline void fetch_plane(
    const Walk* walk, const Partition* partition, intp plane
) noexcept nogil:
    """A short row of the target is cold when it is reached, and gets all its entries at once."""
    cdef intp size = walk.decoder.slots * walk.decoder.unit
    if 0 < size <= min(walk.decoder.count * LINE, <intp>LONGEST_FETCHED):
        prefetch_span(partition.target + offset_of(&walk.target.planes, plane), size)


cdef void run_partition(
    const Walk* walk, const Partition* partition, Worker* worker
) noexcept nogil:
    """Abandons the call at a bad index, before any of its block is written."""
    cdef Block* block = <Block*>scratch_for(worker, sizeof(Block))
    c_assert(0 <= partition.first_entry <= partition.end_entry <= walk.decoder.count)
    c_assert(partition.end_plane <= walk.planes and partition.end_column <= walk.width)
    if walk.loop.crossing:
        run_crossing(walk, partition, block, worker)
        return
    cdef intp stride = BLOCK  # so that the check for overflow reads values that are still in L1
    if (walk.loop.direct and walk.loop.unstaged and walk.loop.group == 1
            and not walk.recipe.overflow):
        stride = DIRECT_BLOCK
    cdef intp plane, start, group_end, group = partition.first_plane
    block.start = block.size = -1
    while group < partition.end_plane:
        group_end = min(group + walk.loop.group, partition.end_plane)
        start = partition.first_entry
        while start < partition.end_entry:
            for plane in range(group, group_end):
                if (walk.decoder.batched and walk.loop.direct and start == 0
                        and plane + 1 < partition.end_plane):
                    fetch_plane(walk, partition, plane + 1)
                if not run_entries(walk, partition, block, plane, start,
                                   min(start + stride, partition.end_entry), worker):
                    return
                if block.start == start and block.count == 0 and not walk.decoder.batched:
                    break  # every entry is skipped, in the other planes too
            start += stride
        group = group_end
