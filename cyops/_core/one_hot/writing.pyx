"""Writes a one-hot array: by a fill and a poke that meet in the cache, or a channel at a time."""
cimport numpy as cnp
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from cyops._core.base.arguments cimport HUGE_PAGE, allocate
from cyops._core.base.cyops_pool cimport (
    BY_MARKING,
    Turn,
    abandon,
    cut,
    note,
    room_for,
    run,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.decoding cimport (
    SOME_BAD,
    Coordinate,
    Decoder,
    Indices,
    decode,
    is_ignored_inside,
    prepare_decoder,
)
from cyops._core.base.dtypes cimport array_kind, size_of
from cyops._core.base.walking cimport (
    Frame,
    Operand,
    attach_flat,
    attach_strides,
    copy_integers,
    is_packed,
    locate,
    read_block,
)
from cyops._loops.base cimport table
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport (
    BAD,
    BLOCK,
    MAX_DIMS,
    Bounds,
    Kind,
    Mode,
    Rows,
    counting_numbers,
    loops,
)

cnp.import_array()

cdef enum:
    TILE_BYTES = 128 << 10  # filled and then poked while still in the cache
    L1_TILE_BYTES = 16 << 10  # better still, if it holds enough entries to repay their decoding
    FILLED_BYTES = 64 << 20  # at a time; a memset must see that it outruns the cache to bypass it
    MOST_CACHED_BYTES = 16 << 20
    SPARSE_BYTES = 2048  # for each label, beside which a poke's miss costs little
    # From this size allocators map fresh pages, so zeros cost nothing until they are touched.
    # The system then takes half the time to clear them, however they are aligned or fetched.
    FRESH_PAGE_BYTES = 32 << 20
    MOST_MARKED_BYTES = 128  # for each label; beyond this, a poke costs less than comparing
    CHANNEL_BYTES = 768  # that are marked in the time it takes to start on a channel
    MARKED_RUN = 1 << 16  # labels

cdef struct Writing:
    Decoder decoder
    Operand out
    const char* on
    const char* off
    intp depth
    intp tile  # entries whose cells are one stretch of the result; 0 if it is filled apart
    intp inner  # entries in one channel
    intp tasks
    table.label_loop direct
    const char* given  # to that loop


cdef inline Kind poked_kind(Kind labels) noexcept nogil:
    return table.I32 if size_of(labels) <= 4 else table.I64


cdef table.label_loop direct_loop_for(Kind labels, intp item_size) noexcept:
    """For a C-contiguous result with the new axis last. May be NULL."""
    if item_size > 16 or not tuning.direct:
        return NULL
    return loops.poke_labels[item_size][poked_kind(labels) == table.I64]


cdef inline bint poke_directly(Writing* job, intp start, intp count, void* buffer) noexcept nogil:
    """False if some labels are out of range, and their mode has yet to be applied."""
    cdef const Coordinate* axis = job.decoder.coordinates
    cdef const char* labels = read_block(
        &axis.index, 0, start, count, poked_kind(axis.index.kind), buffer)
    return job.direct(job.out.data + start * job.depth * job.out.size, labels, count, job.depth,
                      job.given) or axis.bounds.mode == table.DROP


cdef void poke_entries(Writing* job, intp start, intp end, Turn* turn) noexcept nogil:
    cdef intp[BLOCK] slots, offsets
    cdef Rows rows
    cdef intp n
    while start < end and not stopped(turn, BLOCK):
        n = min(<intp>BLOCK, end - start)
        if not (job.direct and poke_directly(job, start, n, slots)):
            if decode(&job.decoder, 0, start, n, slots, offsets) == SOME_BAD:
                abandon(turn)
                return
            rows.data = job.out.data
            locate(&rows, &job.out.entries, start, n, offsets)
            loops.poke(&rows, slots, n, job.decoder.unit, job.on, job.out.size)
        start += n


cdef void fill_cells(Writing* job, intp start, intp end, Turn* turn) noexcept nogil:
    cdef intp n
    while start < end and not stopped(turn, 0):
        n = min(end - start, ceil_div(FILLED_BYTES, job.out.size))
        loops.fill(job.out.data + start * job.out.size, job.off, job.out.size, n)
        stopped(turn, n)
        start += n


cdef void fill_part(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef intp cells = job.decoder.count * job.depth
    fill_cells(job, cut(cells, task, job.tasks), cut(cells, task + 1, job.tasks), turn)


cdef void poke_part(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef intp count = job.decoder.count
    poke_entries(job, cut(count, task, job.tasks), cut(count, task + 1, job.tasks), turn)


cdef void write_part(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef intp tile, start, end, tiles = ceil_div(job.decoder.count, job.tile)
    for tile in range(cut(tiles, task, job.tasks), cut(tiles, task + 1, job.tasks)):
        start = tile * job.tile
        end = min(start + job.tile, job.decoder.count)
        fill_cells(job, start * job.depth, end * job.depth, turn)
        poke_entries(job, start, end, turn)


cdef bint read_as_bytes(Writing* job, intp start, intp count, uint8_t* labels) noexcept nogil:
    """A block of labels. False at a bad one."""
    cdef const Coordinate* axis = job.decoder.coordinates
    cdef Kind kind = table.U8 if axis.index.kind == table.BOOL else axis.index.kind
    cdef intp[BLOCK] slots, spare
    if tuning.direct and not is_ignored_inside(axis) and (
            loops.saturate[axis.index.size](
                labels, read_block(&axis.index, 0, start, count, kind, slots), count, job.depth)
            or axis.bounds.mode == table.DROP):
        return True
    if decode(&job.decoder, 0, start, count, slots, spare) == SOME_BAD:
        return False
    loops.saturate[sizeof(intp)](labels, slots, count, job.depth)
    return True


cdef void mark_channels(
    const Writing* job, const uint8_t* labels, intp start, intp end
) noexcept nogil:
    cdef intp label, count, size = job.out.size
    cdef intp row = start // job.inner, place = start % job.inner
    while start < end:
        count = min(end - start, job.inner - place)
        for label in range(job.depth):
            loops.mark[size](job.out.data + ((row * job.depth + label) * job.inner + place) * size,
                             labels, count, label, job.on, job.off)
        labels, start, row, place = labels + count, start + count, row + 1, 0


cdef void mark_part(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef uint8_t* labels = <uint8_t*>room_for(turn, MARKED_RUN)
    cdef intp n, done, start = cut(job.decoder.count, task, job.tasks)
    cdef intp end = cut(job.decoder.count, task + 1, job.tasks)
    cdef const Coordinate* axis = job.decoder.coordinates
    cdef bint ready = (axis.index.kind in (table.U8, table.I8) and is_packed(&axis.index)
                       and axis.bounds.mode == table.DROP and not is_ignored_inside(axis))
    while start < end:
        n = min(end - start, <intp>MARKED_RUN)
        done = n if ready else 0
        while done < n:
            if not read_as_bytes(job, start + done, min(n - done, <intp>BLOCK), labels + done):
                abandon(turn)
                return
            done += BLOCK
        mark_channels(job, <uint8_t*>axis.index.data + start if ready else labels, start, start + n)
        if stopped(turn, n * job.depth):
            return
        start += n


cdef intp marked_length(int ndim, const intp* shape, int axis, intp size) noexcept:
    """The entries in a channel of a C-contiguous result, if it has a few long ones. Else 0."""
    cdef double inner = 1
    cdef int d
    for d in range(0 if shape[axis] == 1 else axis + 1, ndim):
        inner *= shape[d]
    if size in (1, 2, 4, 8, 16) and (
            shape[axis] * (size + CHANNEL_BYTES / inner) <= MOST_MARKED_BYTES):
        return <intp>min(inner, 2.0 ** 62)
    return 0


cdef int write_into(
    Indices indices, cnp.ndarray out, int axis, cnp.ndarray on, cnp.ndarray off, bint filled
) except -1:
    cdef Writing job
    cdef Frame frame
    cdef intp[MAX_DIMS] strides
    cdef intp slab, inner = 1, size = cnp.PyArray_NBYTES(out)
    cdef int d
    if size == 0:
        return indices.verify(<intp*>out.shape + axis)
    frame.first, frame.last, frame.ndim = 0, out.ndim - 1, out.ndim - 1
    for d in range(frame.ndim):
        frame.shape[d], strides[d] = out.shape[d + (d >= axis)], out.strides[d + (d >= axis)]
        inner *= frame.shape[d] if d >= axis else 1
    job.out.data, job.out.size = out.data, cnp.PyArray_ITEMSIZE(out)
    job.on, job.off, job.depth = on.data, off.data, out.shape[axis]
    attach_strides(&job.out, &frame, frame.ndim, frame.ndim, frame.shape, strides)
    prepare_decoder(&job.decoder, indices, &frame, &job.depth, <intp*>out.strides + axis)
    cdef Coordinate* labels = job.decoder.coordinates
    cdef char[16] pair
    cdef Kind kind = labels.index.kind
    cdef table.label_loop whole_rows = NULL
    job.direct, job.given = NULL, job.on
    if ((inner == 1 or job.depth == 1) and cnp.PyArray_IS_C_CONTIGUOUS(out)
            and job.depth < 1LL << 31 and not is_ignored_inside(labels)):
        job.direct = direct_loop_for(kind, job.out.size)
    if job.direct and (job.depth == 2 or job.depth == 1 and job.out.size >= 4):
        whole_rows = loops.mark_rows[job.out.size][poked_kind(kind) == table.I64]
    if whole_rows:
        memcpy(pair, job.off, job.out.size)
        memcpy(pair + job.out.size, job.on, job.out.size)
        job.direct, job.given, filled = whole_rows, pair, True
    cdef double cost = 0.02 * size + job.decoder.count  # a fill at 50 GB/s, and a poke for each
    cdef int threads = threads_for(cost)
    cdef bint failed
    slab = inner * job.depth * job.out.size
    if filled and not whole_rows:  # threads that meet on a fresh page would each clear one
        threads = <int>min(threads, max(size // slab // 4, inner * job.out.size // HUGE_PAGE, 1))
    job.tasks = threads if threads == 1 else 4 * threads  # page faults cost unevenly
    job.inner = 0 if filled else marked_length(out.ndim, <intp*>out.shape, axis, job.out.size)
    if job.inner:
        note(BY_MARKING)
        failed = run(mark_part, &job, job.tasks, threads, cost)
    elif not filled and slab <= TILE_BYTES and (
            size <= MOST_CACHED_BYTES or job.depth * job.out.size < SPARSE_BYTES):
        job.tile = max(L1_TILE_BYTES // slab, min(TILE_BYTES // slab, 32)) * inner
        failed = run(write_part, &job, job.tasks, threads, cost)
    else:
        if not filled:
            run(fill_part, &job, job.tasks, threads, cost)
        failed = run(poke_part, &job, job.tasks, threads, cost)
    return indices.explain_failure(&job.depth) if failed else 0


cdef cnp.ndarray write_small(
    cnp.ndarray labels, Mode mode, const intp* shape, cnp.dtype dtype, const char* on,
    const char* off
):
    """One block of labels, with the new axis last, needs no plan. None for anything else."""
    cdef intp[BLOCK] slots
    cdef intp count = cnp.PyArray_SIZE(labels), depth = shape[labels.ndim]
    cdef intp size = dtype.itemsize
    cdef Kind kind = array_kind(labels)
    cdef Bounds bounds = Bounds(depth, mode, False, 0, kind == table.U64)
    cdef Operand operand
    if not (count <= BLOCK and 0 < <double>count * depth * size <= TILE_BYTES and tuning.direct):
        return None
    cdef cnp.ndarray result = allocate(labels.ndim + 1, shape, dtype, False, None, None)
    cdef table.label_loop direct = direct_loop_for(kind, size)
    loops.fill(result.data, off, size, count * depth)
    if direct and kind == poked_kind(kind) and cnp.PyArray_IS_C_CONTIGUOUS(labels) and (
            direct(result.data, labels.data, count, depth, on) or mode == table.DROP):
        return result
    attach_flat(&operand, labels)
    copy_integers(&operand, 0, 0, count, slots)
    if loops.screen(slots, count, &bounds) & BAD and loops.any_bad(slots, count):
        return None
    cdef Rows rows = Rows(result.data, counting_numbers, depth * size, 0)
    loops.poke(&rows, slots, count, size, on, size)
    return result


cdef cnp.ndarray write_new(
    Indices labels, int ndim, const intp* shape, int axis, cnp.ndarray on, cnp.ndarray off,
    object depth
):
    cdef intp size = cnp.PyArray_ITEMSIZE(off), count = cnp.PyArray_SIZE(labels.arrays[0])
    cdef bint zeroed = (<double>count * shape[axis] * size >= FRESH_PAGE_BYTES
                        and not any(off.tobytes()) and not marked_length(ndim, shape, axis, size))
    cdef cnp.ndarray result = allocate(ndim, shape, off.dtype, zeroed, "depth is {}", depth)
    write_into(labels, result, axis, on, off, zeroed)
    return result
