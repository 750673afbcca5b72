"""Writes a one-hot array: by a fill and a poke that meet in the cache, or a channel at a time."""

cdef enum:
    MARKED_RUN = 1 << 16  # labels
    FEWEST_STREAMED = 1024  # bytes of a channel, few of which then lie on a shared line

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
    bint streams


cdef inline Kind poked_kind(Kind labels) noexcept nogil:
    return Kind.I32 if size_of(labels) <= 4 else Kind.I64


cdef label_loop direct_loop_for(Kind labels, intp item_size) noexcept:
    """For a C-contiguous result with the new axis last. May be NULL."""
    if item_size > 16 or not tuning.direct:
        return NULL
    return one_hot_loops().poke_labels[item_size][poked_kind(labels) == Kind.I64]


cdef inline bint poke_directly(
    Writing* job, size_t shift, intp start, intp count, void* buffer
) noexcept nogil:
    """False if some labels are out of range, and their mode has yet to be applied."""
    cdef const Coordinate* axis = job.decoder.coordinates
    cdef const char* labels = read_block(
        &axis.index, 0, start, count, poked_kind(axis.index.kind), buffer)
    cdef char* out = <char*>(<size_t>job.out.data + start * job.depth * job.out.size + shift)
    return job.direct(out, labels, count, job.depth, job.on) or axis.bounds.mode == Mode.DROP


cdef void poke_entries(
    Writing* job, size_t shift, intp start, intp end, Worker* worker
) noexcept nogil:
    """`shift` takes the address of a cell of the result to that of its stand-in."""
    cdef intp[BLOCK] slots, offsets
    cdef Rows rows
    cdef intp n
    while start < end and not stopped(worker, BLOCK):
        n = min(<intp>BLOCK, end - start)
        if not (job.direct and poke_directly(job, shift, start, n, slots)):
            if decode(&job.decoder, 0, start, n, slots, offsets) == SOME_BAD:
                abandon(worker)
                return
            rows.data = <char*>(<size_t>job.out.data + shift)
            locate(&rows, &job.out.entries, start, n, offsets)
            one_hot_loops().poke(&rows, slots, n, job.decoder.unit, job.on, job.out.size)
        start += n


cdef void poke_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef intp count = job.decoder.count
    poke_entries(job, 0, cut(count, task, job.tasks), cut(count, task + 1, job.tasks), worker)


cdef void write_part(void* context, intp task, Worker* worker) noexcept nogil:
    """If the result streams, each tile is made in the scratch, and then copied."""
    cdef Writing* job = <Writing*>context
    cdef intp tile, start, cells, tiles = ceil_div(job.decoder.count, job.tile)
    cdef char* out
    cdef char* made
    for tile in range(cut(tiles, task, job.tasks), cut(tiles, task + 1, job.tasks)):
        start = tile * job.tile
        cells = min(job.tile, job.decoder.count - start) * job.depth
        out = job.out.data + start * job.depth * job.out.size
        made = <char*>scratch_for(worker, STREAMED_TILE) if job.streams else out
        loops.fill(made, job.off, job.out.size, cells)
        poke_entries(job, <size_t>made - <size_t>out, start,
                     min(start + job.tile, job.decoder.count), worker)
        if job.streams:
            loops.stream(out, made, cells * job.out.size)
        if stopped(worker, cells):
            return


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


cdef void mark_channel(
    const Writing* job, char* out, const uint8_t* labels, intp count, intp label, char* tile
) noexcept nogil:
    cdef intp n, done = 0, size = job.out.size
    if not job.streams or count * size < FEWEST_STREAMED:
        one_hot_loops().mark[size](out, labels, count, label, job.on, job.off)
        return
    while done < count:
        n = min(count - done, STREAMED_TILE // size)
        one_hot_loops().mark[size](tile, labels + done, n, label, job.on, job.off)
        loops.stream(out + done * size, tile, n * size)
        done += n


cdef void mark_channels(
    const Writing* job, const uint8_t* labels, intp start, intp end, char* tile
) noexcept nogil:
    cdef intp label, count, size = job.out.size
    cdef intp row = start // job.inner, place = start % job.inner
    while start < end:
        count = min(end - start, job.inner - place)
        for label in range(job.depth):
            mark_channel(job, job.out.data + ((row * job.depth + label) * job.inner + place) * size,
                         labels, count, label, tile)
        labels, start, row, place = labels + count, start + count, row + 1, 0


cdef void mark_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Writing* job = <Writing*>context
    cdef uint8_t* labels = <uint8_t*>scratch_for(worker, MARKED_RUN + STREAMED_TILE)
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
        mark_channels(job, <uint8_t*>axis.index.data + start if ready else labels, start, start + n,
                      <char*>labels + <intp>MARKED_RUN)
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
        report("one_hot", METHOD_NAMES[plan.method] + ", streamed" * plan.streams
               + f", on {plan.threads} threads")
    frame.first, frame.last, frame.ndim = 0, out.ndim - 1, out.ndim - 1
    for d in range(frame.ndim):
        frame.shape[d], strides[d] = out.shape[d + (d >= axis)], out.strides[d + (d >= axis)]
    job.out.data, job.out.size = out.data, cnp.PyArray_ITEMSIZE(out)
    job.on, job.off, job.depth = on.data, off.data, out.shape[axis]
    attach_strides(&job.out, &frame, frame.ndim, frame.ndim, frame.shape, strides)
    prepare_decoder(&job.decoder, indices, &frame, &job.depth, <intp*>out.strides + axis)
    job.inner, job.tile, job.direct, job.streams = plan.inner, plan.tile, NULL, plan.streams
    if plan.rows and cnp.PyArray_IS_C_CONTIGUOUS(out) and not is_ignored_inside(
            job.decoder.coordinates):
        job.direct = direct_loop_for(job.decoder.coordinates.index.kind, job.out.size)
    job.tasks = 1 if plan.threads == 1 else 4 * plan.threads  # page faults cost unevenly
    note(METHOD_PATHS[<int>plan.method])
    if plan.streams:
        note(BY_STREAMING)
    if plan.method == FILL_THEN_POKE:
        fill_all(out.data, job.off, job.out.size, cnp.PyArray_SIZE(out), plan.streams)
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
    cdef cnp.ndarray result = (
        allocate_zeros(ndim, shape, off.dtype, plan.labels, "depth is {}", depth)
        if plan.method == POKE else allocate(ndim, shape, off.dtype, False, "depth is {}", depth))
    write_into(plan, labels, result, axis, on, off)
    return result
