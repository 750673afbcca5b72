"""Writes a one-hot array: by a fill and a poke that meet in the cache, or a channel at a time."""
cimport numpy as cnp
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from cyops._core.base.arguments cimport allocate
from cyops._core.base.cyops_pool cimport Turn, abandon, cut, run, stopped, threads_for, tuning
from cyops._core.base.decoding cimport (
    SOME_BAD,
    SOME_SKIPPED,
    Coordinate,
    Decoded,
    Decoder,
    Indices,
    decode,
    is_ignored_inside,
    prepare_decoder,
)
from cyops._core.base.dtypes cimport array_kind
from cyops._core.base.walking cimport Frame, Operand, attach_strides, is_packed, locate, offset_of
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
    # From this size allocators map fresh pages, so zeros cost nothing until they are touched.
    FRESH_PAGE_BYTES = 32 << 20
    MOST_MARKED_BYTES = 128  # for each label; beyond this, a poke costs less than comparing
    MARKED_RUN = 1 << 18  # labels, which stay in L2 as bytes
    NO_CLASS = 255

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


cdef table.label_loop direct_loop_for(Kind labels, intp item_size) noexcept:
    """For packed labels and a C-contiguous result with the new axis last. May be NULL."""
    if labels not in (table.I32, table.I64) or item_size > 16 or not tuning.direct:
        return NULL
    return loops.poke_labels[item_size][labels == table.I64]


cdef inline bint poke_directly(Writing* job, intp start, intp count) noexcept nogil:
    """False if some labels are out of range, and their mode has yet to be applied."""
    cdef const Coordinate* axis = job.decoder.coordinates
    return job.direct(
        job.out.data + start * job.depth * job.out.size, axis.index.data + start * axis.index.size,
        count, job.depth, job.on) or axis.bounds.mode == table.DROP


cdef void poke_entries(Writing* job, intp start, intp end, Turn* turn) noexcept nogil:
    cdef intp[BLOCK] slots, offsets
    cdef Rows rows
    cdef intp n
    while start < end and not stopped(turn, BLOCK):
        n = min(<intp>BLOCK, end - start)
        if not (job.direct and poke_directly(job, start, n)):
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
        n = min(end - start, 1 << 20)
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


cdef void mark_channels(Writing* job, intp start, intp count, Turn* turn) noexcept nogil:
    """Write a run of each channel in turn, so that a fresh page is filled while in the cache."""
    cdef intp[BLOCK] slots, spare
    cdef uint8_t[BLOCK] held
    cdef intp i, n, label, done = 0, size = job.out.size, last = job.depth - 1
    cdef char* first = job.out.data + offset_of(&job.out.entries, start)
    cdef char* final = first + last * job.decoder.unit
    # The labels wait as bytes at the end of the last channel's run, which overwrites them last.
    cdef uint8_t* labels = <uint8_t*>final + count * (size - 1)
    cdef Decoded found
    while done < count:
        n = min(<intp>BLOCK, count - done)
        found = decode(&job.decoder, 0, start + done, n, slots, spare)
        if found == SOME_BAD:
            abandon(turn)
            return
        for i in range(n if found == SOME_SKIPPED else 0):
            slots[i] = min(<size_t>slots[i], <size_t>NO_CLASS)
        loops.convert[<int>table.I64][<int>table.U8](labels + done, slots, n)
        done += n
    for label in range(last):
        loops.mark[size](first + label * job.decoder.unit, labels, count, label, job.on, job.off)
    for i in range(ceil_div(count, BLOCK)):
        n = min(<intp>BLOCK, count - i * BLOCK)
        memcpy(held, labels + i * BLOCK, n)
        loops.mark[size](final + i * BLOCK * size, held, n, last, job.on, job.off)


cdef void mark_part(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef intp n, start = cut(job.decoder.count, task, job.tasks)
    cdef intp end = cut(job.decoder.count, task + 1, job.tasks)
    while start < end:
        n = min(end - start, job.inner - start % job.inner, <intp>MARKED_RUN)
        mark_channels(job, start, n, turn)
        if stopped(turn, n * job.depth):
            return
        start += n


cdef bint suits_marking(int ndim, const intp* shape, int axis, intp size) noexcept:
    """Whether a C-contiguous result has a few long channels."""
    cdef double inner = 1
    cdef int d
    for d in range(axis + 1, ndim):
        inner *= shape[d]
    return (size in (1, 2, 4, 8) and <double>shape[axis] * size <= MOST_MARKED_BYTES
            and inner >= BLOCK)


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
    job.direct = NULL
    if (inner == 1 and cnp.PyArray_IS_C_CONTIGUOUS(out) and is_packed(&labels.index)
            and job.depth < 1LL << 31 and not is_ignored_inside(labels)):
        job.direct = direct_loop_for(labels.index.kind, job.out.size)
    cdef double cost = 0.02 * size + job.decoder.count  # a fill at 50 GB/s, and a poke for each
    cdef int threads = threads_for(cost)
    cdef bint failed
    job.tasks = threads if threads == 1 else 4 * threads  # page faults cost unevenly
    slab = inner * job.depth * job.out.size
    if not filled and suits_marking(out.ndim, <intp*>out.shape, axis, job.out.size):
        job.inner = inner
        failed = run(mark_part, &job, job.tasks, threads, cost)
    elif not filled and slab <= TILE_BYTES:
        job.tile = max(L1_TILE_BYTES // slab, min(TILE_BYTES // slab, 32)) * inner
        failed = run(write_part, &job, job.tasks, threads, cost)
    else:
        if not filled:
            run(fill_part, &job, job.tasks, threads, cost)
        failed = run(poke_part, &job, job.tasks, threads, cost)
    return indices.explain_failure(&job.depth) if failed else 0


cdef cnp.ndarray write_small(
    cnp.ndarray labels, Mode mode, const intp* shape, cnp.ndarray on, cnp.ndarray off
):
    """One block of labels, with the new axis last, needs no plan. None for anything else."""
    cdef intp[BLOCK] slots
    cdef intp count = cnp.PyArray_SIZE(labels), depth = shape[labels.ndim]
    cdef intp size = cnp.PyArray_ITEMSIZE(off)
    cdef Bounds bounds = Bounds(depth, mode, False, 0, array_kind(labels) == table.U64)
    if not (count <= BLOCK and 0 < <double>count * depth * size <= TILE_BYTES
            and cnp.PyArray_IS_C_CONTIGUOUS(labels) and tuning.direct):
        return None
    cdef cnp.ndarray result = allocate(labels.ndim + 1, shape, off.descr, False, None, None)
    cdef table.label_loop direct = direct_loop_for(array_kind(labels), size)
    loops.fill(result.data, off.data, size, count * depth)
    if direct and (direct(result.data, labels.data, count, depth, on.data) or mode == table.DROP):
        return result
    loops.convert[<int>array_kind(labels)][<int>table.I64](slots, labels.data, count)
    if loops.screen(slots, count, &bounds) & BAD and loops.any_bad(slots, count):
        return None
    cdef Rows rows = Rows(result.data, counting_numbers, depth * size, 0)
    loops.poke(&rows, slots, count, size, on.data, size)
    return result


cdef cnp.ndarray write_new(
    Indices labels, int ndim, const intp* shape, int axis, cnp.ndarray on, cnp.ndarray off,
    object depth
):
    cdef intp size = cnp.PyArray_ITEMSIZE(off), count = cnp.PyArray_SIZE(labels.arrays[0])
    cdef bint zeroed = (<double>count * shape[axis] * size >= FRESH_PAGE_BYTES
                        and not any(off.tobytes()) and not suits_marking(ndim, shape, axis, size))
    cdef cnp.ndarray result = allocate(ndim, shape, off.dtype, zeroed, "depth is {}", depth)
    write_into(labels, result, axis, on, off, zeroed)
    return result
