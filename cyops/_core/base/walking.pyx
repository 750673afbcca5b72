"""Walks arrays of any strides in C order, a block at a time, without copying them whole."""

cdef enum:
    COLLECTED = 512  # strided entries read at a time; a whole block would take 16 KiB of stack
    SHORTEST_WALKED = 64  # entries in a row; those of shorter ones are found by their offsets


cdef bint attach_strides(
    Operand* operand, const Frame* frame, int end, int ndim, const intp* shape, const intp* strides
) noexcept:
    """Broadcast to the frame, with the last axis just before axis `end`. False if it cannot."""
    cdef Layout* layout
    cdef intp stride
    cdef int d, own
    if ndim > end:
        return False
    operand.entries.ndim = operand.planes.ndim = 0
    operand.column_step = 0
    for d in range(frame.ndim):
        own = d - (end - ndim)
        stride = 0
        if 0 <= own < ndim and shape[own] != 1:
            if shape[own] != frame.shape[d]:
                return False
            stride = strides[own]
        layout = &operand.entries if frame.first <= d < frame.last else &operand.planes
        layout.shape[layout.ndim] = frame.shape[d]
        layout.strides[layout.ndim] = stride
        layout.ndim += 1
    coalesce(&operand.entries)
    return True


cdef bint attach(Operand* operand, const Frame* frame, int end, cnp.ndarray array) noexcept:
    operand.data = array.data
    operand.kind = array_kind(array)
    operand.size = cnp.PyArray_ITEMSIZE(array)
    return attach_strides(
        operand, frame, end, array.ndim, <intp*>array.shape, <intp*>array.strides)


cdef void attach_flat(Operand* operand, cnp.ndarray array) noexcept:
    """Take every element of the array as an entry."""
    cdef Frame frame
    cdef int d
    frame.first, frame.last, frame.ndim = 0, array.ndim, array.ndim
    for d in range(array.ndim):
        frame.shape[d] = array.shape[d]
    attach(operand, &frame, frame.ndim, array)


cdef void attach_unordered(Operand* operand, cnp.ndarray array) noexcept:
    """As `attach_flat`, for work that has no order: a Fortran or reversed array is read forward."""
    cdef Layout* axes = &operand.entries
    cdef int d, e
    attach_flat(operand, array)
    for d in range(axes.ndim):
        if axes.strides[d] < 0 and axes.shape[d]:
            operand.data += axes.strides[d] * (axes.shape[d] - 1)
            axes.strides[d] = -axes.strides[d]
        for e in range(d, 0, -1):
            if 0 < axes.strides[e - 1] < axes.strides[e]:
                axes.strides[e - 1], axes.strides[e] = axes.strides[e], axes.strides[e - 1]
                axes.shape[e - 1], axes.shape[e] = axes.shape[e], axes.shape[e - 1]
    coalesce(axes)
    coalesce(&operand.planes)


cdef void coalesce(Layout* layout) noexcept:
    """Merge the axes that one stride can walk. At least one axis is left."""
    cdef int d, n = 0
    for d in range(layout.ndim):
        if layout.shape[d] == 1:
            continue
        if n and layout.strides[n - 1] == layout.shape[d] * layout.strides[d]:
            layout.shape[n - 1] *= layout.shape[d]
        else:
            layout.shape[n] = layout.shape[d]
            n += 1
        layout.strides[n - 1] = layout.strides[d]
    if n == 0:
        layout.shape[0], layout.strides[0] = 1, 0
    layout.ndim = max(n, 1)


cdef bint locate(
    Rows* rows, const Layout* layout, intp start, intp count, intp* offsets
) noexcept nogil:
    """Advance `rows` to a block of entries. True if one stride walks it, with no offsets."""
    cdef int last = layout.ndim - 1
    if is_linear(layout, start, count):
        rows.data += offset_of(layout, start)
        rows.picks, rows.step = counting_numbers, layout.strides[last]
        return True
    loops.offsets(layout, start, count, offsets)
    rows.picks, rows.step = offsets, 1
    return False


cdef intp collect_some(
    const Operand* operand, intp offset, intp start, intp count, char* out
) noexcept nogil:
    """Pack some of them, and return how many: whole rows of the last axis, or the rest of one."""
    cdef intp[COLLECTED] offsets
    cdef const Layout* layout = &operand.entries
    cdef intp last = layout.ndim - 1, width = layout.shape[last]
    cdef Rows rows = Rows(operand.data + offset, counting_numbers, 0, 0)
    if last == 1 and start % width == 0 and count >= width:
        rows.data, rows.step = rows.data + offset_of(layout, start), layout.strides[0]
        rows.reach = min(layout.shape[0] - start // width, <intp>BLOCK)
        count = min(count // width, <intp>BLOCK)
        loops.collect[operand.size](out, &rows, count, width, layout.strides[1])
        return count * width
    if last <= 1 or width >= SHORTEST_WALKED:
        count = min(count, width - start % width, <intp>BLOCK)
    else:
        count = min(count, <intp>COLLECTED)
    locate(&rows, layout, start, count, offsets)
    loops.collect[operand.size](out, &rows, count, 1, 0)
    return count


cdef void collect_entries(
    const Operand* operand, intp offset, intp start, intp count, char* out
) noexcept nogil:
    cdef intp done = 0
    while done < count:
        done += collect_some(operand, offset, start + done, count - done, out + done * operand.size)


cdef const char* read_block(
    const Operand* operand, intp offset, intp start, intp count, Kind kind, void* buffer
) noexcept nogil:
    """Some real entries, packed and of this kind: in place if they are, else in `buffer`."""
    cdef double[COLLECTED] collected
    cdef const Layout* layout = &operand.entries
    cdef const char* packed
    cdef char* out = <char*>buffer
    cdef intp n, end = start + count
    if is_integer(kind) and is_integer(operand.kind) and size_of(kind) == operand.size:
        kind = operand.kind  # the bits are the same
    if layout.strides[layout.ndim - 1] == operand.size and is_linear(layout, start, count):
        packed = operand.data + offset + offset_of(layout, start)
        if kind == operand.kind:
            return packed
        loops.convert[<int>operand.kind][<int>kind](buffer, packed, count)
        return out
    if kind == operand.kind:
        collect_entries(operand, offset, start, count, out)
        return out
    while start < end:
        n = min(end - start, <intp>COLLECTED)
        collect_entries(operand, offset, start, n, <char*>collected)
        loops.convert[<int>operand.kind][<int>kind](out, collected, n)
        start, out = start + n, out + n * size_of(kind)
    return <char*>buffer


cdef void copy_integers(
    const Operand* operand, intp offset, intp start, intp count, intp* out
) noexcept nogil:
    """Once they are copied, no other thread can change them."""
    cdef const char* wide = read_block(operand, offset, start, count, Kind.I64, out)
    if wide != <char*>out:  # at this size, memcpy's string instruction is slower on Zen
        loops.convert[<int>Kind.I64][<int>Kind.I64](out, wide, count)


cdef struct ExtentScan:
    Operand values
    Bounds bounds
    intp count
    intp tasks
    Extent seen[MAX_THREADS]


cdef void scan_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef ExtentScan* scan = <ExtentScan*>context
    cdef Operand* values = &scan.values
    cdef void* buffer = scratch_for(worker, BLOCK * sizeof(intp))
    cdef Extent seen = Extent(0, 0, False)
    cdef intp start = cut(scan.count, task, scan.tasks)
    cdef intp n, end = cut(scan.count, task + 1, scan.tasks)
    while start < end and not stopped(worker, BLOCK):
        n = min(end - start, 32 * BLOCK if is_packed(values) else BLOCK)
        loops.extent[<int>values.kind](
            read_block(values, 0, start, n, values.kind, buffer), n, &scan.bounds, &seen)
        start += n
    scan.seen[task] = seen


cdef Extent extent_of(cnp.ndarray integers, const Bounds* bounds) except *:
    """The range of the values, less the one that `bounds` ignores."""
    return extent_as(integers, array_kind(integers), bounds)


cdef Extent extent_as(cnp.ndarray integers, Kind kind, const Bounds* bounds) except *:
    """The same, with their bits read as this kind."""
    cdef ExtentScan scan
    cdef Extent seen = Extent(0, 0, False)
    cdef intp task
    scan.bounds.ignoring = bounds != NULL and bounds.ignoring
    scan.bounds.ignore = bounds.ignore if scan.bounds.ignoring else 0
    scan.count = cnp.PyArray_SIZE(integers)
    if scan.count <= 8 * BLOCK and cnp.PyArray_ISONESEGMENT(integers):
        loops.extent[<int>kind](integers.data, scan.count, &scan.bounds, &seen)
        return seen
    integers = unbroadcast(integers)
    scan.count = cnp.PyArray_SIZE(integers)
    attach_unordered(&scan.values, integers)
    scan.values.kind = kind
    cdef double each = 0.04 * scan.values.size if is_packed(&scan.values) else 1  # 25 GB/s
    cdef double cost = each * scan.count
    scan.tasks = threads_for(cost)
    run(scan_part, &scan, scan.tasks, <int>scan.tasks, cost)
    for task in range(scan.tasks):
        seen.low = min(seen.low, scan.seen[task].low)
        seen.high = max(seen.high, scan.seen[task].high)
        seen.found |= scan.seen[task].found
    return seen


cdef struct RangeScan:
    Operand values
    Kind kind
    intp count
    intp tasks
    int64_t spans[MAX_THREADS][2]


cdef void scan_range(void* context, intp task, Worker* worker) noexcept nogil:
    cdef RangeScan* job = <RangeScan*>context
    cdef void* buffer = scratch_for(worker, BLOCK * sizeof(double))
    cdef int64_t[2] span = [INT64_MAX, INT64_MIN]
    cdef intp start = cut(job.count, task, job.tasks)
    cdef intp n, end = cut(job.count, task + 1, job.tasks)
    while start < end and not stopped(worker, BLOCK):
        n = min(end - start, <intp>BLOCK)
        loops.span(read_block(&job.values, 0, start, n, job.kind, buffer), n, job.kind, span)
        start += n
    job.spans[task][0], job.spans[task][1] = span[0], span[1]


cdef (int64_t, int64_t) finite_ordinals(cnp.ndarray reals, Kind kind) except *:
    """The ordinals of the least and the greatest finite value, read as F64, I64 or U64.

    With none, the first is the larger. A float's is the bits of its magnitude, with its sign.
    """
    cdef RangeScan job
    cdef int64_t low = INT64_MAX, high = INT64_MIN
    cdef intp task
    reals = unbroadcast(reals)
    attach_unordered(&job.values, reals)
    job.kind, job.count = kind, cnp.PyArray_SIZE(reals)
    job.tasks = threads_for(0.3 * job.count)
    run(scan_range, &job, job.tasks, <int>job.tasks, 0.3 * job.count)
    for task in range(job.tasks):
        low, high = min(low, job.spans[task][0]), max(high, job.spans[task][1])
    return low, high
