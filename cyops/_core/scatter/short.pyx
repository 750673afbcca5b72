"""Short, plain vectors go straight to a direct loop. To lay them out would take longer than it."""


cdef inline bint is_vector(object value) noexcept:
    return (cnp.PyArray_CheckExact(value) and (<cnp.ndarray>value).ndim == 1
            and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>value))


cdef inline bint are_plain_indices(object value, cnp.ndarray cells, int axis) noexcept:
    """Whether they are a short, packed vector, in range on that axis."""
    if not is_vector(value):
        return False
    cdef cnp.ndarray index = <cnp.ndarray>value
    cdef Kind kind = array_kind(index)
    cdef Bounds bounds = Bounds(0, Mode.RAISE, False, 0, False)
    cdef Extent seen = Extent(0, 0, False)
    if not (kind in (Kind.I32, Kind.I64) and index.shape[0] <= 4 * BLOCK
            and cnp.PyArray_IS_C_CONTIGUOUS(index)) or may_overlap(cells, index):
        return False
    loops.extent[<int>kind](index.data, index.shape[0], &bounds, &seen)
    return seen.low >= 0 and seen.high < <size_t>cells.shape[axis]


cdef direct_loop plan_short(
    Run* run, void* scalar, Op op, object target, object indices, object updates
) except? NULL:
    """The loop for the `run`, or NULL for any other call. A matrix takes a pair of vectors."""
    cdef bint paired = type(indices) is tuple and len(<tuple>indices) == 2
    if not (cnp.PyArray_CheckExact(target) and (<cnp.ndarray>target).ndim == 1 + paired
            and cnp.PyArray_ISBEHAVED(<cnp.ndarray>target) and tuning.direct):
        return NULL
    rows = (<tuple>indices)[0] if paired else indices
    columns = (<tuple>indices)[1] if paired else None
    cdef cnp.ndarray source, cells = <cnp.ndarray>target
    if not (are_plain_indices(rows, cells, 0) and not overlaps_itself(cells)
            and (not paired or are_plain_indices(columns, cells, 1))):
        return NULL
    cdef cnp.ndarray index = <cnp.ndarray>rows
    cdef Kind cell = array_kind(cells), update = cell
    run[0] = Run(cells.data, cells.strides[0], cells.shape[0], index.data, index.strides[0],
                 <char*>scalar, 0, index.shape[0], False, NULL, 0, 0)
    if is_vector(updates):
        source = <cnp.ndarray>updates
        if source.shape[0] != run.count or may_overlap(cells, source):
            return NULL
        run.source, run.source_step, update = source.data, source.strides[0], array_kind(source)
    elif not write_plain_scalar(updates, cells.descr, scalar):
        return NULL
    if op == Op.ASSIGN and cell != update:  # a value may not fit
        return NULL
    cdef bint wide = cnp.PyArray_ITEMSIZE(index) == 8
    if not paired:
        return direct_loops.flat[<int>op][<int>cell][<int>update][wide]
    if len(columns) != run.count or array_kind(<cnp.ndarray>columns) != array_kind(index):
        return NULL
    run.columns = (<cnp.ndarray>columns).data
    run.column_step, run.column_count = cells.strides[1], cells.shape[1]
    return direct_loops.grid[<int>op][<int>cell][<int>update][wide]


cdef bint scatter_if_short(Op op, object target, object indices, object updates) except -1:
    cdef Run run
    cdef double[2] scalar
    cdef direct_loop loop = plan_short(&run, scalar, op, target, indices, updates)
    if loop == NULL:
        return False
    if tuning.printing:
        report("scatter", "short")
    loop(NULL, NULL, NULL, &run)
    return True
