"""Writes a one-hot array: by a fill and a poke that meet in the cache, or a channel at a time."""

cdef enum:
    FILLED_BYTES = 64 << 20  # at a time; a memset must see that it outruns the cache to bypass it
    MARKED_RUN = 1 << 16  # labels

cdef struct Writing:
    Decoder decoder
    Operand out
    const char* on
    const char* off
    intp depth
    intp tile  # entries whose cells are one stretch of the result
    intp inner  # entries in one channel
    intp tasks
    label_loop direct


cdef inline Kind poked_kind(Kind labels) noexcept nogil:
    return Kind.I32 if size_of(labels) <= 4 else Kind.I64


cdef label_loop direct_loop_for(Kind labels, intp item_size) noexcept:
    """For a C-contiguous result with the new axis last. May be NULL."""
    if item_size > 16 or not tuning.direct:
        return NULL
    return one_hot_loops().poke_labels[item_size][poked_kind(labels) == Kind.I64]


cdef inline bint poke_directly(Writing* job, intp start, intp count, void* buffer) noexcept nogil:
    """False if some labels are out of range, and their mode has yet to be applied."""
    cdef const Coordinate* axis = job.decoder.coordinates
    cdef const char* labels = read_block(
        &axis.index, 0, start, count, poked_kind(axis.index.kind), buffer)
    return job.direct(job.out.data + start * job.depth * job.out.size, labels, count, job.depth,
                      job.on) or axis.bounds.mode == Mode.DROP


cdef void poke_entries(Writing* job, intp start, intp end, Worker* worker) noexcept nogil:
    cdef intp[BLOCK] slots, offsets
    cdef Rows rows
    cdef intp n
    while start < end and not stopped(worker, BLOCK):
        n = min(<intp>BLOCK, end - start)
        if not (job.direct and poke_directly(job, start, n, slots)):
            if decode(&job.decoder, 0, start, n, slots, offsets) == SOME_BAD:
                abandon(worker)
                return
            rows.data = job.out.data
            locate(&rows, &job.out.entries, start, n, offsets)
            one_hot_loops().poke(&rows, slots, n, job.decoder.unit, job.on, job.out.size)
        start += n


cdef void fill_cells(Writing* job, intp start, intp end, Worker* worker) noexcept nogil:
    cdef intp n
    while start < end and not stopped(worker, 0):
        n = min(end - start, ceil_div(FILLED_BYTES, job.out.size))
        loops.fill(job.out.data + start * job.out.size, job.off, job.out.size, n)
        stopped(worker, n)
        start += n


cdef void fill_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef intp cells = job.decoder.count * job.depth
    fill_cells(job, cut(cells, task, job.tasks), cut(cells, task + 1, job.tasks), worker)


cdef void poke_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef intp count = job.decoder.count
    poke_entries(job, cut(count, task, job.tasks), cut(count, task + 1, job.tasks), worker)


cdef void write_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef intp tile, start, end, tiles = ceil_div(job.decoder.count, job.tile)
    for tile in range(cut(tiles, task, job.tasks), cut(tiles, task + 1, job.tasks)):
        start = tile * job.tile
        end = min(start + job.tile, job.decoder.count)
        fill_cells(job, start * job.depth, end * job.depth, worker)
        poke_entries(job, start, end, worker)


cdef bint read_as_bytes(Writing* job, intp start, intp count, uint8_t* labels) noexcept nogil:
    """A block of labels. False at a bad one."""
    cdef const Coordinate* axis = job.decoder.coordinates
    cdef Kind kind = Kind.U8 if axis.index.kind == Kind.BOOL else axis.index.kind
    cdef intp[BLOCK] slots, spare
    if tuning.direct and not is_ignored_inside(axis) and (
            one_hot_loops().saturate[axis.index.size](
                labels, read_block(&axis.index, 0, start, count, kind, slots), count, job.depth)
            or axis.bounds.mode == Mode.DROP):
        return True
    if decode(&job.decoder, 0, start, count, slots, spare) == SOME_BAD:
        return False
    one_hot_loops().saturate[sizeof(intp)](labels, slots, count, job.depth)
    return True


cdef void mark_channels(
    const Writing* job, const uint8_t* labels, intp start, intp end
) noexcept nogil:
    cdef intp label, count, size = job.out.size
    cdef intp row = start // job.inner, place = start % job.inner
    while start < end:
        count = min(end - start, job.inner - place)
        for label in range(job.depth):
            one_hot_loops().mark[size](
                job.out.data + ((row * job.depth + label) * job.inner + place) * size, labels,
                count, label, job.on, job.off)
        labels, start, row, place = labels + count, start + count, row + 1, 0


cdef void mark_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef uint8_t* labels = <uint8_t*>scratch_for(worker, MARKED_RUN)
    cdef intp n, done, start = cut(job.decoder.count, task, job.tasks)
    cdef intp end = cut(job.decoder.count, task + 1, job.tasks)
    cdef const Coordinate* axis = job.decoder.coordinates
    cdef bint ready = (axis.index.kind in (Kind.U8, Kind.I8) and is_packed(&axis.index)
                       and axis.bounds.mode == Mode.DROP and not is_ignored_inside(axis))
    while start < end:
        n = min(end - start, <intp>MARKED_RUN)
        done = n if ready else 0
        while done < n:
            if not read_as_bytes(job, start + done, min(n - done, <intp>BLOCK), labels + done):
                abandon(worker)
                return
            done += BLOCK
        mark_channels(job, <uint8_t*>axis.index.data + start if ready else labels, start, start + n)
        if stopped(worker, n * job.depth):
            return
        start += n


cdef int write_into(
    OneHotPlan plan, Indices indices, cnp.ndarray out, int axis, cnp.ndarray on, cnp.ndarray off
) except -1:
    cdef Writing job
    cdef Frame frame
    cdef intp[MAX_DIMS] strides
    cdef int d
    if cnp.PyArray_NBYTES(out) == 0:
        return indices.verify(<intp*>out.shape + axis)
    if tuning.printing:
        report("one_hot", f"{METHOD_NAMES[plan.method]}, on {plan.threads} threads")
    frame.first, frame.last, frame.ndim = 0, out.ndim - 1, out.ndim - 1
    for d in range(frame.ndim):
        frame.shape[d], strides[d] = out.shape[d + (d >= axis)], out.strides[d + (d >= axis)]
    job.out.data, job.out.size = out.data, cnp.PyArray_ITEMSIZE(out)
    job.on, job.off, job.depth = on.data, off.data, out.shape[axis]
    attach_strides(&job.out, &frame, frame.ndim, frame.ndim, frame.shape, strides)
    prepare_decoder(&job.decoder, indices, &frame, &job.depth, <intp*>out.strides + axis)
    job.inner, job.tile, job.direct = plan.inner, plan.tile, NULL
    if plan.rows and cnp.PyArray_IS_C_CONTIGUOUS(out) and not is_ignored_inside(
            job.decoder.coordinates):
        job.direct = direct_loop_for(job.decoder.coordinates.index.kind, job.out.size)
    job.tasks = 1 if plan.threads == 1 else 4 * plan.threads  # page faults cost unevenly
    note(METHOD_PATHS[<int>plan.method])
    if plan.method == FILL_THEN_POKE:
        run(fill_part, &job, job.tasks, plan.threads, plan.cost)
    cdef Task task = (mark_part if plan.method == CHANNELS else write_part
                      if plan.method == POKED_TILES else poke_part)
    if run(task, &job, job.tasks, plan.threads, plan.cost):
        indices.explain_failure(&job.depth)
    return 0


cdef cnp.ndarray write_short(
    cnp.ndarray labels, Mode mode, const intp* shape, cnp.dtype dtype, const char* on,
    const char* off
):
    """For a call that `is_short`. None at a bad label."""
    cdef intp[BLOCK] slots
    cdef intp count = cnp.PyArray_SIZE(labels), depth = shape[labels.ndim]
    cdef intp size = dtype.itemsize
    cdef Kind kind = array_kind(labels)
    cdef Bounds bounds = Bounds(depth, mode, False, 0, kind == Kind.U64)
    cdef Operand operand
    if tuning.printing:
        report("one_hot", "short")
    cdef cnp.ndarray result = allocate(labels.ndim + 1, shape, dtype, False, None, None)
    cdef label_loop direct = direct_loop_for(kind, size)
    loops.fill(result.data, off, size, count * depth)
    if direct and kind == poked_kind(kind) and cnp.PyArray_IS_C_CONTIGUOUS(labels) and (
            direct(result.data, labels.data, count, depth, on) or mode == Mode.DROP):
        return result
    attach_flat(&operand, labels)
    copy_integers(&operand, 0, 0, count, slots)
    if loops.screen(slots, count, &bounds) & BAD and loops.any_bad(slots, count):
        return None
    cdef Rows rows = Rows(result.data, counting_numbers, depth * size, 0)
    one_hot_loops().poke(&rows, slots, count, size, on, size)
    return result


cdef cnp.ndarray write_new(
    Indices labels, int ndim, const intp* shape, int axis, cnp.ndarray on, cnp.ndarray off,
    object depth
):
    cdef OneHotPlan plan = plan_one_hot(ndim, shape, axis, off, NEW)
    cdef cnp.ndarray result = allocate(
        ndim, shape, off.dtype, plan.method == POKE, "depth is {}", depth)
    write_into(plan, labels, result, axis, on, off)
    return result
