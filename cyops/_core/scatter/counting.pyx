"""Counts in private tables of 8 or 32 bits, which are smaller and faster than the result."""
cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint32_t

from cyops._core.base.arguments cimport scratch
from cyops._core.base.cyops_pool cimport (
    BY_COPIES,
    BY_COUNTERS,
    FREE,
    Turn,
    atomic_fetch_add,
    atomic_llong,
    atomic_load,
    atomic_store,
    cut,
    note,
    room_for,
    run,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.decoding cimport (
    Coordinate,
    Decoder,
    Indices,
    decode,
    frame_around,
    prepare_decoder,
)
from cyops._core.base.dtypes cimport is_signed
from cyops._core.base.walking cimport (
    Frame,
    Operand,
    attach_unordered,
    is_packed,
    offset_of,
    read_block,
)
from cyops._core.scatter.stages cimport Recipe, plain_recipe
from cyops._core.scatter.strategy cimport scatter_into
from cyops._loops.base cimport table
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport BLOCK, BYTE_PAIRS, COUNT_COPIES, loops

import numpy as np

cnp.import_array()

cdef enum:
    MOST_BINS = 12 << 20  # a byte each, for each thread
    MOST_WORD_BINS = 1 << 17  # a larger table of 32-bit counters would outgrow L2
    MOST_COPIED_BINS = 4096  # their copies take 128 KiB
    BYTE_CHUNK = 8192  # entries, each of which may carry; the list must fit a thread's room
    CHUNK = 1 << 19  # entries in one task
    ROUND = 1 << 30  # entries between flushes, so that no counter overflows

cdef cnp.ndarray ONE = np.ones((), np.int64)

cdef struct Tally:
    Decoder decoder
    bint direct  # the loops read the caller's indices, with no decoding
    intp bins  # in a table; the one after them takes whatever is not counted
    intp counter_size
    intp copy_step  # in counters; 0 if a table has no copies
    char* tables
    intp table_step
    int threads
    int64_t* totals
    intp total_bins
    intp plane, planes
    intp start, end
    intp tasks
    atomic_llong spilled


cdef void count_block(
    Tally* tally, intp plane, const void* values, intp size, intp count, Turn* turn
) noexcept nogil:
    cdef char* bins = tally.tables + turn.thread * tally.table_step
    cdef atomic_llong* totals = <atomic_llong*>tally.totals + plane * tally.total_bins
    cdef uint32_t* carries = <uint32_t*>room_for(turn, BYTE_CHUNK * sizeof(uint32_t))
    cdef intp i
    if tally.counter_size == 4:
        loops.count[size](values, count, <uint32_t*>bins, tally.bins, tally.copy_step,
                          <uint8_t*>room_for(turn, BYTE_PAIRS))
        return
    for i in range(loops.count_in_bytes[size](values, count, <uint8_t*>bins, tally.bins, carries)):
        atomic_fetch_add(&totals[carries[i]] if carries[i] < tally.bins else &tally.spilled, 256)


cdef void count_entries(
    Tally* tally, intp plane, intp start, intp end, Turn* turn
) noexcept nogil:
    cdef const Operand* index = &tally.decoder.coordinates.index
    cdef intp[BLOCK] slots, spare
    cdef intp n, offset = offset_of(&index.planes, plane), most = BLOCK
    if tally.direct and is_packed(index):
        most = CHUNK if tally.counter_size == 4 else BYTE_CHUNK
    while start < end:
        n = min(end - start, most)
        if tally.direct:
            count_block(tally, plane, read_block(index, offset, start, n, index.kind, slots),
                        index.size, n, turn)
        else:
            decode(&tally.decoder, plane, start, n, slots, spare)
            count_block(tally, plane, slots, sizeof(intp), n, turn)
        if stopped(turn, n):
            return
        start += n


cdef void flush_table(Tally* tally, int thread, intp plane, intp first, intp end) noexcept nogil:
    cdef char* bins = tally.tables + thread * tally.table_step
    cdef table.flush_loop flush = loops.flush[tally.counter_size]
    cdef int64_t spilled = 0
    flush(tally.totals + plane * tally.total_bins + first, bins + first * tally.counter_size,
          end - first, tally.copy_step)
    if first == 0 and end:
        flush(&spilled, bins + tally.bins * tally.counter_size, 1, tally.copy_step)
        if spilled:
            atomic_store(&tally.spilled, 1)


cdef void count_chunk(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Tally* tally = <Tally*>context
    cdef intp count = tally.end - tally.start
    count_entries(tally, tally.plane, tally.start + cut(count, task, tally.tasks),
                  tally.start + cut(count, task + 1, tally.tasks), turn)


cdef void flush_stretch(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Tally* tally = <Tally*>context
    cdef intp first = cut(tally.bins, task, tally.tasks)
    cdef intp n, end = cut(tally.bins, task + 1, tally.tasks)
    cdef int thread
    while first < end:
        n = min(end - first, 2 * BLOCK)  # these totals stay in L1 for all the tables
        for thread in range(tally.threads):
            flush_table(tally, thread, tally.plane, first, first + n)
        first += n


cdef void count_planes(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Tally* tally = <Tally*>context
    cdef intp plane
    for plane in range(cut(tally.planes, task, tally.tasks),
                       cut(tally.planes, task + 1, tally.tasks)):
        count_entries(tally, plane, 0, tally.decoder.count, turn)
        flush_table(tally, turn.thread, plane, 0, tally.bins)
        if stopped(turn, 0):
            return


cdef int count_long_plane(Tally* tally, intp plane, double cost) except -1:
    tally.plane, tally.end = plane, 0
    while tally.end < tally.decoder.count:
        tally.start, tally.end = tally.end, min(tally.end + ROUND, tally.decoder.count)
        tally.tasks = max(ceil_div(tally.end - tally.start, CHUNK), tally.threads)
        run(count_chunk, tally, tally.tasks, tally.threads, cost)
        tally.tasks = threads_for(<double>tally.bins * tally.threads)
        run(flush_stretch, tally, tally.tasks, <int>tally.tasks, tally.bins)
    return 0


cdef int count_in_tables(Tally* tally, cnp.ndarray totals, int axis, Indices indices) except -1:
    cdef Coordinate* first = tally.decoder.coordinates
    cdef intp plane, count = tally.decoder.count
    tally.direct = (
        tuning.direct and tally.decoder.axes == 1 and first.index.kind != table.BOOL
        and not first.binning and indices.mode in (table.RAISE, table.DROP, table.DROP_ABOVE))
    tally.bins = tally.total_bins
    if tally.direct and first.index.size < 4:  # read as unsigned, a negative value must spill
        tally.bins = min(tally.bins, 1 << (8 * first.index.size - is_signed(first.index.kind)))
    tally.counter_size = 1 if tally.bins > MOST_WORD_BINS else 4
    cdef bint copied = tally.bins <= MOST_COPIED_BINS and count >= 2 * COUNT_COPIES * tally.bins
    # An odd number of cache lines apart, the copies of a bin do not compete for one set.
    tally.copy_step = (tally.bins // 16 + 1 | 1) * 16 if copied else 0
    cdef double each = 0.4 if tally.direct and tally.counter_size == 4 else 1  # ns for an entry
    cdef double cost = each * count * tally.planes
    tally.threads = threads_for(cost)
    cdef bint by_plane = tally.planes >= 4 * tally.threads and count <= ROUND
    if not by_plane and tuning.strategy == FREE:  # each table must repay its own flush
        tally.threads = <int>min(threads_for(cost / tally.planes),
                                 max(4 * count // (tally.bins * tally.counter_size), 1))
    tally.table_step = (max(tally.bins, COUNT_COPIES * tally.copy_step) + 256) * tally.counter_size
    cdef cnp.ndarray tables = scratch(tally.table_step * tally.threads, True)
    tally.tables, tally.totals, tally.spilled = tables.data, <int64_t*>totals.data, 0
    if by_plane:
        tally.tasks = min(tally.planes, 8 * tally.threads)
        run(count_planes, tally, tally.tasks, tally.threads, cost)
    else:
        for plane in range(tally.planes):
            count_long_plane(tally, plane, cost / tally.planes)
    if atomic_load(&tally.spilled):
        indices.verify(<intp*>totals.shape + axis)
    if tally.direct and first.bounds.ignoring and 0 <= first.bounds.ignore < tally.bins:
        for plane in range(tally.planes):
            tally.totals[plane * tally.total_bins + first.bounds.ignore] = 0
    return 0


cdef bint count_if_dense(cnp.ndarray totals, int axis, Indices indices) except -1:
    """False, with nothing done, unless the entries repay the clearing and flushing of tables."""
    cdef Tally tally
    cdef Frame frame
    cdef cnp.ndarray array = indices.arrays[0]
    cdef intp cells = cnp.PyArray_SIZE(totals)
    frame_around(&frame, indices, totals, axis)
    _storage = prepare_decoder(
        &tally.decoder, indices, &frame, <intp*>totals.shape + axis, <intp*>totals.strides + axis)
    if tally.decoder.axes == 1 and frame.first == 0 and frame.last == frame.ndim:
        attach_unordered(&tally.decoder.coordinates.index, array)
    if cells and frame.last == frame.ndim:
        tally.total_bins = tally.decoder.slots
        tally.planes = cells // tally.total_bins
        if tuning.strategy == BY_COPIES or (
            tuning.strategy == FREE and tally.total_bins <= MOST_BINS
            and tally.decoder.count >= tally.total_bins + 256
        ):
            note(BY_COUNTERS)
            count_in_tables(&tally, totals, axis, indices)
            return True
    return False


cdef int count_into(cnp.ndarray totals, int axis, Indices indices) except -1:
    """Add the entries' counts to a C-contiguous int64 array of the call's own, from `axis` on."""
    cdef Recipe recipe = plain_recipe(table.ADD, table.I64, False, True)
    if count_if_dense(totals, axis, indices):
        return 0
    return scatter_into(&recipe, totals, axis, indices, ONE, "1", None)
