"""A stable counting sort by segment: of the positions, or of each column for its quantiles."""
cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from cyops._core.base.arguments cimport allocate, scratch
from cyops._core.base.cyops_pool cimport (
    Turn,
    abandon,
    cut,
    room_for,
    run,
    spread,
    stopped,
    threads_for,
)
from cyops._core.base.decoding cimport decode_gather
from cyops._core.base.dtypes cimport array_kind, infinity_bits, is_inexact, is_signed, size_of
from cyops._core.base.walking cimport offset_of
from cyops._core.scatter.planning cimport find_far_source, group_planes
from cyops._core.scatter.stages cimport (
    Block,
    Patch,
    Plan,
    Share,
    load,
    pick_operands,
    run_share,
)
from cyops._core.segment.offsets cimport checked_offsets
from cyops._loops.base cimport table
from cyops._loops.base.fetching cimport STREAM_AHEAD
from cyops._loops.base.support cimport intp, prefetch, read_once
from cyops._loops.base.table cimport BLOCK, MAX_DIMS, Batch, Kind, Rows, counting_numbers
from cyops._loops.segment.table cimport Quantiles, segment_loops

import numpy as np

cnp.import_array()

cdef enum:
    CURSOR_GAP = 16  # two lines
    SELECTIONS_A_THREAD = 16  # tasks, so that segments of unequal length even out

cdef struct Sorter:
    Plan plan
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

cdef cnp.dtype INT64 = np.dtype(np.int64), FLOAT64 = np.dtype(np.float64)


cdef void count_block(
    const Plan* plan, const Share* share, Block* block, intp plane, Turn* turn
) noexcept nogil:
    cdef const intp* picks = block.picks
    cdef intp* counts = <intp*>share.target
    cdef size_t slot, slots = plan.decoder.slots
    cdef intp i
    for i in range(block.count):
        if i % 8 == 0:
            prefetch(block.upcoming + i * block.upcoming_step)
        slot = read_once(picks, i, sizeof(intp))
        if slot >= slots:
            abandon(turn)
            return
        counts[slot] += 1


cdef const char* items_of(const Sorter* sorter, Block* block, intp plane) noexcept nogil:
    cdef Patch patch = Patch(plane, 0, block.count, 0, 1)
    cdef intp i
    if not sorter.of_positions:
        return load(&sorter.plan.source, &block.source, &patch, sorter.kind, block.buffers[0],
                    block.buffers[2], False)
    for i in range(block.count):
        (<intp*>block.buffers[0])[i] = block.start + block.kept[i]
    return <char*>block.buffers[0]


cdef void place_block(
    const Plan* plan, const Share* share, Block* block, intp plane, Turn* turn
) noexcept nogil:
    cdef const Sorter* sorter = <const Sorter*>plan.consumer
    cdef Batch batch
    batch.target = Rows(share.target, block.picks, 0, plan.far * block.count)
    batch.count, batch.lead = block.count, STREAM_AHEAD
    batch.upcoming, batch.upcoming_step = block.upcoming, block.upcoming_step
    if block.count and not segment_loops.place[size_of(sorter.kind)](
            share.items, items_of(sorter, block, plane), &batch, sorter.length,
            sorter.kept - 1):
        abandon(turn)


cdef void walk_chunk(void* context, intp chunk, Turn* turn) noexcept nogil:
    cdef const Column* column = <Column*>context
    cdef const Sorter* sorter = column.sorter
    cdef intp entries = sorter.plan.decoder.count
    cdef Share share = Share(  # whose target is the chunk's cursors
        <char*>(column.cursors + chunk * sorter.spacing), cut(entries, chunk, sorter.chunks),
        cut(entries, chunk + 1, sorter.chunks), column.plane, column.plane + 1, 0, 1, 0,
        sorter.plan.decoder.slots, NULL, column.items)
    run_share(&sorter.plan, &share, turn)


cdef void copy_chunk(void* context, intp chunk, Turn* turn) noexcept nogil:
    cdef const Column* column = <Column*>context
    cdef const Sorter* sorter = column.sorter
    cdef Block* block = <Block*>room_for(turn, sizeof(Block))
    cdef intp size = size_of(sorter.kind), done = cut(sorter.kept, chunk, sorter.chunks)
    cdef intp end = cut(sorter.kept, chunk + 1, sorter.chunks)
    block.kept = counting_numbers
    while done < end and not stopped(turn, BLOCK):
        block.start = sorter.offsets[0] + done
        block.size = block.count = min(end - done, <intp>BLOCK)
        if not decode_gather(&sorter.plan.decoder, block.start, block.size, block.source.offsets):
            abandon(turn)
            return
        pick_operands(&sorter.plan, block)
        memcpy(column.items + done * size, items_of(sorter, block, column.plane), block.size * size)
        done += block.size


cdef void count_to_cursors(void* context, intp task, Turn* turn) noexcept nogil:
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
    storage = segments.lay_out(&sorter.plan, None, False)
    sorter.plan.consumer = sorter
    sorter.plan.target.size, sorter.plan.unscreened = sizeof(intp), segments.are_slots()
    group_planes(&sorter.plan)
    find_far_source(&sorter.plan)
    sorter.length, sorter.width, sorter.plan.group = segments.length, segments.width, 1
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
        cursors = offsets[1:] if in_place else scratch(
            sorter.chunks * sorter.spacing * sizeof(intp), True)
        sorter.offsets = <intp*>offsets.data
        sorter.cursors = column.cursors = <intp*>cursors.data
        sorter.plan.consume = count_block
        if run(walk_chunk, &column, sorter.chunks, threads, segments.entries):
            segments.explain_failure()
        run(count_to_cursors, sorter, 1, 1, sorter.chunks * items)
        sorter.plan.consume = place_block
    return offsets, cursors, storage


cdef tuple sort_entries(Segments segments):
    cdef Sorter sorter
    cdef double cost = 4.0 * segments.entries  # a miss for each
    sorter.of_positions, sorter.kind = True, table.I64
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


cdef void select_segments(void* context, intp task, Turn* turn) noexcept nogil:
    cdef const Column* column = <Column*>context
    cdef const Sorter* sorter = column.sorter
    cdef const intp* offsets = sorter.offsets
    cdef char* out = sorter.out + 8 * offset_of(&sorter.plan.target.planes, column.plane)
    cdef intp k, size = size_of(sorter.kind), tasks = selection_tasks(sorter)
    for k in range(segment_at(sorter, task, tasks), segment_at(sorter, task + 1, tasks)):
        if stopped(turn, 8 * (offsets[k + 1] - offsets[k] + 1)):
            return
        segment_loops.quantiles[size](
            column.items + (offsets[k] - offsets[0]) * size, offsets[k + 1] - offsets[k],
            &sorter.quantiles, out + 8 * k * sorter.width)


cdef inline intp cursor_bytes(const Sorter* sorter) noexcept nogil:
    """Of a column's own cursors. A lone column uses up the first ones."""
    if sorter.cursors and sorter.plan.planes > 1:
        return sorter.chunks * sorter.spacing * sizeof(intp)
    return 0


cdef void walk_columns(void* context, intp task, Turn* turn) noexcept nogil:
    cdef const Sorter* sorter = <Sorter*>context
    cdef char* memory = sorter.memory + turn.thread * sorter.memory_step
    cdef Column column = Column(sorter, 0, sorter.cursors, memory + cursor_bytes(sorter))
    for column.plane in range(cut(sorter.plan.planes, task, sorter.column_tasks),
                              cut(sorter.plan.planes, task + 1, sorter.column_tasks)):
        if cursor_bytes(sorter):
            column.cursors = <intp*>memcpy(memory, sorter.cursors, cursor_bytes(sorter))
        if sorter.kept:
            spread(walk_chunk if sorter.cursors else copy_chunk, &column, sorter.chunks,
                   sorter.threads, turn)
        spread(select_segments, &column, selection_tasks(sorter), sorter.threads, turn)
        if stopped(turn, 0):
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


cdef cnp.ndarray quantiles_of(Segments segments, cnp.ndarray shares, bint skipna):
    """With a first axis for the shares, as float64 or as ticks. One column is sorted at a time."""
    cdef Sorter sorter
    cdef intp[2 * MAX_DIMS + 1] shape
    shape[0] = len(shares)
    memcpy(&shape[1], segments.shape, segments.ndim * sizeof(intp))
    cdef cnp.ndarray out = allocate(
        segments.ndim + 1, shape, INT64 if segments.kind == table.TIME else FLOAT64, False,
        segments.cause, segments.cause_value)
    if cnp.PyArray_SIZE(out) == 0:
        segments.verify()
        return out
    cdef cnp.ndarray places = np.argsort(shares), rising = shares[places]
    places *= out.strides[0]
    sorter.of_positions, sorter.out = False, out.data
    sorter.kind = table.U8 if segments.kind == table.BOOL else array_kind(segments.values)
    sorter.quantiles = Quantiles(
        <double*>rising.data, <intp*>places.data, len(shares),
        table.TIME if segments.kind == table.TIME else sorter.kind, skipna, 0, 0, 0)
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
    cdef cnp.ndarray memory = scratch(threads * sorter.memory_step, False)
    sorter.memory = memory.data
    if run(walk_columns, &sorter, sorter.column_tasks, threads, cost):
        segments.explain_failure()
    return out
