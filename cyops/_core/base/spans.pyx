"""Offsets as an argument, and a checked, private copy of the segments that a call chooses."""

cdef enum:
    GROUPED_AT_ONCE = 1 << 20  # rows; NumPy's sort of so many does not keep Ctrl-C waiting

cdef struct SpanPart:
    intp longest
    double total
    intp bad_segment  # the first whose offsets are bad, or -1
    Span bad

cdef struct SpanChoice:
    Operand offsets
    Decoder rows
    bint every
    intp entries
    Span* out
    intp count
    intp tasks
    SpanPart parts[MAX_THREADS]

cdef struct SpanBuffers:
    intp rows[BLOCK]
    intp picks[BLOCK]
    Span collected[BLOCK]


cpdef cnp.ndarray read_offsets(object offsets):
    cdef cnp.ndarray array = as_index_array(offsets, "offsets", False)
    if array.ndim != 1 or array.shape[0] == 0:
        raise ValueError(
            f"offsets has shape {shape_of(array)}, but must have one axis, with one item more "
            "than there are segments")
    return array


cdef int refuse_offset(
    cnp.ndarray offsets, intp at, intp value, intp before, intp entries
) except -1:
    """Raise if the offset at this position is bad."""
    if not 0 <= value <= entries:
        given = <object>value % 2 ** 64 if offsets.descr.kind == c"u" else <object>value
        raise about_item(ValueError, "offsets", (at,), f"= {given} is not in [0, {entries}]")
    if value < before:
        raise about_item(ValueError, "offsets", (at,),
                         f"= {value}, but must not be below the one before, {before}")
    return 0


cdef void choose_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef SpanChoice* job = <SpanChoice*>context
    cdef SpanBuffers* own = <SpanBuffers*>scratch_for(worker, sizeof(SpanBuffers))
    cdef const Operand* offsets = &job.offsets
    cdef SpanPart part = SpanPart(0, 0, -1, Span(0, 0))
    cdef intp i, n, step = offsets.entries.strides[0], start = cut(job.count, task, job.tasks)
    cdef intp end = cut(job.count, task + 1, job.tasks)
    cdef Rows rows
    cdef Span* out
    while start < end and part.bad_segment < 0 and not stopped(worker, BLOCK):
        n, out = min(end - start, <intp>BLOCK), job.out + start
        if job.every:
            rows = Rows(offsets.data + start * step, counting_numbers, step, 0)
        elif decode(&job.rows, 0, start, n, own.rows, own.picks) == SOME_BAD:
            abandon(worker)
            break
        else:
            for i in range(n):
                own.picks[i] = max(own.rows[i], 0)
            rows = Rows(offsets.data, &own.picks[0], step, 0)
        loops.collect[offsets.size](own.collected, &rows, n, 2, step)
        loops.convert[<int>offsets.kind][<int>Kind.I64](out, own.collected, 2 * n)
        for i in range(n):
            if not job.every and own.rows[i] < 0:
                memset(out + i, 0, sizeof(Span))
            if not 0 <= out[i].start <= out[i].end <= job.entries:
                part.bad_segment, part.bad = start + i if job.every else own.rows[i], out[i]
                break
            part.longest = max(part.longest, out[i].end - out[i].start)
            part.total += out[i].end - out[i].start
        start += n
    job.parts[task] = part


cdef cnp.ndarray choose_spans(
    Spans* spans, cnp.ndarray offsets, cnp.ndarray rows, intp entries, object no_row
):
    """The segments of these rows, or all. No other is read, and the row `no_row` is empty.

    Returns what the caller must keep alive.
    """
    cdef SpanChoice job
    cdef Indices chosen
    cdef SpanPart part
    cdef intp task, segments = offsets.shape[0] - 1
    job.every, job.entries = rows is None, entries
    job.count = segments if job.every else cnp.PyArray_SIZE(rows)
    cdef intp[2] shape = [job.count, 2]
    cdef cnp.ndarray storage = allocate(
        2, shape, dtype_of(Kind.I64), False, "there are {} rows", job.count)
    if not job.every:
        chosen = new_indices("rows", rows, False, True, Mode.RAISE, no_row)
        prepare_flat(&job.rows, chosen, &segments)
    attach_flat(&job.offsets, offsets)  # a lone offset has a stride of 0, so it is its own next
    job.out, job.tasks = <Span*>storage.data, threads_for(3 * job.count)
    if run(choose_part, &job, job.tasks, <int>job.tasks, 3 * job.count):
        chosen.explain_failure(&segments)
    spans[0] = Spans(job.out, job.count, 0, 0)
    for task in range(job.tasks):
        part = job.parts[task]
        if part.bad_segment >= 0:
            if not job.every:  # a bad row comes first, at any thread count
                chosen.verify(&segments)
            refuse_offset(offsets, part.bad_segment, part.bad.start, 0, entries)
            refuse_offset(offsets, part.bad_segment + 1, part.bad.end, part.bad.start, entries)
        spans.longest, spans.total = max(spans.longest, part.longest), spans.total + part.total
    return storage


cdef cnp.ndarray group_rows(cnp.ndarray rows, intp segments):
    """An order of their flat positions in which equal rows come together, within each slab."""
    flat = rows.ravel()
    order = np.empty(len(flat), np.intp)
    for start in range(0, len(flat), GROUPED_AT_ONCE):
        PyErr_CheckSignals()
        slab = flat[start:start + GROUPED_AT_ONCE]
        slab = slab.astype(np.int16) if segments <= INT16_MAX else slab  # which sorts by radix
        order[start:start + GROUPED_AT_ONCE] = slab.argsort(stable=True) + start
    return order


cdef int ungroup_rows(cnp.ndarray results, cnp.ndarray order) except -1:
    """Put what was found in that order back into the order of the rows."""
    by_row = results.reshape(len(order), -1 if results.size else 0)
    for start in range(0, len(order), GROUPED_AT_ONCE):
        PyErr_CheckSignals()
        slab = slice(start, start + GROUPED_AT_ONCE)
        by_row[order[slab]] = by_row[slab].copy()
    return 0
