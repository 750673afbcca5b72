"""A stable counting sort by segment: of the positions, or of each column for its quantiles."""

cdef enum:
    CURSOR_GAP = 16  # two lines
    SELECTIONS_A_THREAD = 16  # tasks, so that segments of unequal length even out

cdef struct Sorter:
    Walk walk
    bint of_positions
    Kind kind  # of the items
    intp length, width  # as in Segments
    const intp* offsets
    intp kept  # entries
    intp chunks  # of the entries; each has its own cursor for every segment
    intp spacing  # of those lists, which must not share a line
    intp* cursors  # NULL if the entries are in order already
    Quantiles quantiles
    char* out
    int threads  # for each column; the columns share the rest
    char* memory  # for each of those columns, its cursors and its items
    intp memory_step
    intp column_tasks

# One column, and the memory in which it is sorted.
cdef struct Column:
    const Sorter* sorter
    intp plane
    intp* cursors
    char* items


cdef void count_block(
    const Walk* walk, const Partition* partition, Block* block, intp plane, Worker* worker
) noexcept nogil:
    cdef const intp* picks = block.picks
    cdef intp* counts = <intp*>partition.target
    cdef size_t slot, slots = walk.decoder.slots
    cdef intp i
    for i in range(block.count):
        if i % 8 == 0:
            prefetch(block.upcoming + i * block.upcoming_step)
        slot = read_once(picks, i, sizeof(intp))
        if slot >= slots:
            abandon(worker)
            return
        counts[slot] += 1


cdef const char* items_of(const Sorter* sorter, Block* block, intp plane) noexcept nogil:
    cdef Patch patch = Patch(plane, 0, block.count, 0, 1)
    cdef intp i
    if not sorter.of_positions:
        return load(&sorter.walk.source, &block.source, &patch, sorter.kind, block.buffers[0],
                    block.buffers[2], False)
    for i in range(block.count):
        (<intp*>block.buffers[0])[i] = block.start + block.kept[i]
    return <char*>block.buffers[0]


cdef void place_block(
    const Walk* walk, const Partition* partition, Block* block, intp plane, Worker* worker
) noexcept nogil:
    cdef const Sorter* sorter = <const Sorter*>walk.consumer
    cdef Batch batch
    batch.target = Rows(partition.target, block.picks, 0, walk.loop.far * block.count)
    batch.count, batch.prefetch_distance = block.count, STREAM_AHEAD
    batch.upcoming, batch.upcoming_step = block.upcoming, block.upcoming_step
    if block.count and not segment_loops().place[size_of(sorter.kind)](
            partition.items, items_of(sorter, block, plane), &batch, sorter.length,
            sorter.kept - 1):
        abandon(worker)


cdef void walk_chunk(void* context, intp chunk, Worker* worker) noexcept nogil:
    cdef const Column* column = <Column*>context
    cdef const Sorter* sorter = column.sorter
    cdef intp entries = sorter.walk.decoder.count
    cdef Partition partition = Partition(  # whose target is the chunk's cursors
        <char*>(column.cursors + chunk * sorter.spacing), cut(entries, chunk, sorter.chunks),
        cut(entries, chunk + 1, sorter.chunks), column.plane, column.plane + 1, 0, 1, 0,
        sorter.walk.decoder.slots, NULL, column.items)
    run_partition(&sorter.walk, &partition, worker)


cdef void copy_chunk(void* context, intp chunk, Worker* worker) noexcept nogil:
    cdef const Column* column = <Column*>context
    cdef const Sorter* sorter = column.sorter
    cdef Block* block = <Block*>scratch_for(worker, sizeof(Block))
    cdef intp size = size_of(sorter.kind), done = cut(sorter.kept, chunk, sorter.chunks)
    cdef intp end = cut(sorter.kept, chunk + 1, sorter.chunks)
    block.kept = counting_numbers
    while done < end and not stopped(worker, BLOCK):
        block.start = sorter.offsets[0] + done
        block.size = block.count = min(end - done, <intp>BLOCK)
        if not decode_gather(&sorter.walk.decoder, block.start, block.size, block.source.offsets):
            abandon(worker)
            return
        pick_operands(&sorter.walk, block)
        memcpy(column.items + done * size, items_of(sorter, block, column.plane), block.size * size)
        done += block.size


cdef void count_to_cursors(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Sorter* sorter = <Sorter*>context
    cdef intp* cursors = sorter.cursors
    cdef intp at, segment, total = 0, length = sorter.length
    cdef intp spacing = sorter.spacing, end = sorter.chunks * spacing
    if sorter.chunks == 1:
        for at in range(length):
            cursors[at], total = total, total + cursors[at]
    else:
        for segment in range(length):
            at = segment
            while at < end:
                cursors[at], total, at = total, total + cursors[at], at + spacing
    if cursors != sorter.offsets + 1:
        memcpy(<intp*>sorter.offsets, cursors, length * sizeof(intp))
        (<intp*>sorter.offsets)[length] = total
    sorter.kept = total


cdef tuple prepare(Sorter* sorter, Segments segments, int threads, intp fewest):
    """Find the offsets and the cursors. A chunk has at least `fewest` entries for each cursor.

    Returns the offsets, and what else the caller must keep alive.
    """
    cdef cnp.ndarray offsets, cursors = None
    cdef Column column = Column(sorter, 0, NULL, NULL)
    cdef intp items = segments.length + 1
    cdef bint in_place
    storage = segments.lay_out(&sorter.walk, None, False)
    sorter.walk.consumer = sorter
    sorter.walk.target.size, sorter.walk.unscreened = sizeof(intp), segments.are_slots()
    sorter.walk.loop = grouped_planes(&sorter.walk)
    sorter.walk.loop.far_source = is_source_far(&sorter.walk)
    sorter.length, sorter.width, sorter.walk.loop.group = segments.length, segments.width, 1
    sorter.chunks, sorter.cursors = threads, NULL
    if segments.offsets is not None:
        offsets = checked_offsets(segments.offsets, segments.entries)
        sorter.offsets = <intp*>offsets.data
        sorter.kept = sorter.offsets[segments.length] - sorter.offsets[0]
    else:
        sorter.chunks = min(threads, 1 + segments.entries // fewest // items)
        sorter.spacing = segments.length + (sorter.chunks > 1) * CURSOR_GAP
        in_place = sorter.of_positions and sorter.chunks == 1  # each cursor ends at the next offset
        offsets = allocate(1, &items, INT64, in_place, segments.cause, segments.cause_value)
        cursors = offsets[1:] if in_place else new_scratch(
            sorter.chunks * sorter.spacing * sizeof(intp), True)
        sorter.offsets = <intp*>offsets.data
        sorter.cursors = column.cursors = <intp*>cursors.data
        sorter.walk.consume = count_block
        if run(walk_chunk, &column, sorter.chunks, threads, segments.entries):
            segments.explain_failure()
        run(count_to_cursors, sorter, 1, 1, sorter.chunks * items)
        sorter.walk.consume = place_block
    return offsets, cursors, storage


cdef tuple sort_entries(Segments segments):
    cdef Sorter sorter
    cdef double cost = 4.0 * segments.entries  # a miss for each
    sorter.of_positions, sorter.kind = True, Kind.I64
    if segments.length == 0:
        segments.verify()
        return np.zeros(0, INT64), np.zeros(1, INT64)
    offsets, _cursors, _storage = prepare(&sorter, segments, threads_for(cost), 2)
    cdef cnp.ndarray order = allocate(1, &sorter.kept, INT64, False, "it has {} items", sorter.kept)
    cdef Column column = Column(&sorter, 0, sorter.cursors, order.data)
    if sorter.kept and run(walk_chunk if sorter.cursors else copy_chunk, &column, sorter.chunks,
                           threads_for(cost), cost):
        segments.explain_failure()
    if sorter.offsets[0]:
        offsets -= offsets[0]
    return order, offsets


cdef int put_in_order(Segments segments) except -1:
    """Sort the entries by their ids. The values stay where they are, and are gathered."""
    cdef cnp.ndarray gather = segments.ids.gather, factors = segments.factors
    cdef intp still = 0, rows = segments.values.shape[0]
    order, segments.offsets = sort_entries(segments)
    if factors is not None and factors.ndim and factors.shape[0] == segments.entries:
        segments.factors = factors.take(order, 0)
    segments.order, segments.entries = order, len(order)
    segments.ids = new_indices(
        "offsets", phantom(1, &segments.entries, &still), False, True, Mode.DROP, None
    ).with_gather(order if gather is None else gather.take(order), rows)
    note(BY_SORTING)
    return 0


cdef intp segment_at(const Sorter* sorter, intp task, intp tasks) noexcept nogil:
    """Where a task starts, if an entry and a segment each weigh 1."""
    cdef intp middle, low = 0, high = sorter.length
    cdef intp goal = sorter.offsets[0] + cut(sorter.kept + sorter.length, task, tasks)
    while low < high:
        middle = (low + high) // 2
        if sorter.offsets[middle] + middle < goal:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline intp selection_tasks(const Sorter* sorter) noexcept nogil:
    return SELECTIONS_A_THREAD * sorter.threads if sorter.threads > 1 else 1


cdef void select_segments(void* context, intp task, Worker* worker) noexcept nogil:
    cdef const Column* column = <Column*>context
    cdef const Sorter* sorter = column.sorter
    cdef const intp* offsets = sorter.offsets
    cdef char* out = sorter.out + 8 * offset_of(&sorter.walk.target.planes, column.plane)
    cdef intp k, size = size_of(sorter.kind), tasks = selection_tasks(sorter)
    for k in range(segment_at(sorter, task, tasks), segment_at(sorter, task + 1, tasks)):
        if stopped(worker, 8 * (offsets[k + 1] - offsets[k] + 1)):
            return
        segment_loops().quantiles[size](
            column.items + (offsets[k] - offsets[0]) * size, offsets[k + 1] - offsets[k],
            &sorter.quantiles, out + 8 * k * sorter.width)


cdef inline intp cursor_bytes(const Sorter* sorter) noexcept nogil:
    """Of a column's own cursors. A lone column uses up the first ones."""
    if sorter.cursors and sorter.walk.planes > 1:
        return sorter.chunks * sorter.spacing * sizeof(intp)
    return 0


cdef void walk_columns(void* context, intp task, Worker* worker) noexcept nogil:
    cdef const Sorter* sorter = <Sorter*>context
    cdef char* memory = sorter.memory + worker.thread * sorter.memory_step
    cdef Column column = Column(sorter, 0, sorter.cursors, memory + cursor_bytes(sorter))
    for column.plane in range(cut(sorter.walk.planes, task, sorter.column_tasks),
                              cut(sorter.walk.planes, task + 1, sorter.column_tasks)):
        if cursor_bytes(sorter):
            column.cursors = <intp*>memcpy(memory, sorter.cursors, cursor_bytes(sorter))
        if sorter.kept:
            spread(walk_chunk if sorter.cursors else copy_chunk, &column, sorter.chunks,
                   sorter.threads, worker)
        spread(select_segments, &column, selection_tasks(sorter), sorter.threads, worker)
        if stopped(worker, 0):
            return


cdef int describe_bits(Quantiles* quantiles, cnp.ndarray values) except -1:
    cdef Kind kind = array_kind(values)
    cdef uint64_t sign = <uint64_t>1 << (8 * size_of(kind) - 1)
    quantiles.sign = sign if is_signed(kind) or is_inexact(kind) else 0
    quantiles.negative, quantiles.largest = 0, ~<uint64_t>0
    if is_inexact(kind):
        quantiles.negative = sign - 1
        quantiles.largest = infinity_bits(kind)
    return 0


cdef cnp.ndarray quantiles_of(Segments segments, cnp.ndarray levels, bint skipna):
    """With a first axis for the levels, as float64 or as ticks. One column is sorted at a time."""
    cdef Sorter sorter
    cdef intp[2 * MAX_DIMS + 1] shape
    shape[0] = len(levels)
    memcpy(&shape[1], segments.shape, segments.ndim * sizeof(intp))
    cdef cnp.ndarray out = allocate(
        segments.ndim + 1, shape, INT64 if segments.kind == Kind.TIME else FLOAT64, False,
        segments.cause, segments.cause_value)
    if cnp.PyArray_SIZE(out) == 0:
        segments.verify()
        return out
    cdef cnp.ndarray places = np.argsort(levels), rising = levels[places]
    places *= out.strides[0]
    sorter.of_positions, sorter.out = False, out.data
    sorter.kind = Kind.U8 if segments.kind == Kind.BOOL else array_kind(segments.values)
    sorter.quantiles = Quantiles(
        <double*>rising.data, <intp*>places.data, len(levels),
        Kind.TIME if segments.kind == Kind.TIME else sorter.kind, skipna, 0, 0, 0)
    describe_bits(&sorter.quantiles, segments.values)

    cdef intp columns = segments.before * segments.width
    cdef double cost = 6.0 * (segments.entries + segments.length) * columns
    cdef int threads = threads_for(cost)
    cdef bint by_columns = columns >= 4 * threads
    sorter.threads = 1 if by_columns else threads
    threads = threads if by_columns else 1
    _kept_alive = prepare(&sorter, segments, sorter.threads, 64)
    sorter.column_tasks = min(columns, 4 * threads) if by_columns else 1
    sorter.memory_step = (cursor_bytes(&sorter) + sorter.kept * size_of(sorter.kind) + 127) & -64
    cdef cnp.ndarray memory = new_scratch(threads * sorter.memory_step, False)
    sorter.memory = memory.data
    if run(walk_columns, &sorter, sorter.column_tasks, threads, cost):
        segments.explain_failure()
    return out
