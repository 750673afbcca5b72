"""Checks the edges, and moves them exactly onto the values that `x` can hold."""

# An edge, by the nearest ordinal that a measurement can have, and the sign of the edge less that.
cdef struct Near:
    int64_t ordinal
    int64_t side


cdef Kind measured_as(cnp.ndarray array, str name) except? Kind.OPAQUE:
    """The kind of 64 bits that holds each value exactly."""
    if is_time(array.descr):
        return Kind.I64
    cdef Kind kind = array_kind(array)
    if category_of(kind) > REAL:
        raise TypeError(f"{name} has dtype {array.dtype}, but must hold real numbers or times")
    return Kind.F64 if is_inexact(kind) else Kind.U64 if kind == Kind.U64 else Kind.I64


cdef cnp.ndarray as_edges(object value, str name, bint zoned):
    """`zoned` says whether the values that they are for are times with a zone."""
    cdef cnp.ndarray edges = None if is_column(value) else as_array(value, name)
    cdef bint own_zone = False
    if edges is None or edges.descr.kind == c"O":
        column = column_reader().read_measurements(value if edges is None else edges, name)
        edges = as_array(column_reader().values_of(column, name).copy(), name)
        own_zone = column.zoned
    # Integers that NumPy has rounded are at least 2**53, so an end of the edges is too.
    elif edges is not value and array_kind(edges) == Kind.F64 and cnp.PyArray_SIZE(edges) and (
            edges.item(0) <= -2.0 ** 53 or edges.item(-1) >= 2.0 ** 53):
        edges = column_reader().lists.unrounded(value, edges)
    if is_time(edges.descr) and zoned != own_zone:
        column_reader().times.require_same_zoning(zoned, "x", own_zone, name)
    return edges


cdef cnp.ndarray even_edges(double low, double high, intp bins, str name):
    """With the roundings of `np.linspace`, which would take most of a small call."""
    cdef intp count = bins + 1
    cdef cnp.ndarray edges = allocate(1, &count, dtype_of(Kind.F64), False, "bins is {}", bins)
    cdef double* out = <double*>edges.data
    cdef double whole = 1 if isfinite(high - low) else 2
    cdef double first = low / whole, step = (high / whole - first) / bins
    out[0], out[bins] = low + 0, high
    if not bin_loops().even_edges(out, count, first, step, whole):
        raise ValueError(
            f"{name} is {bins}, but float64 has no room for so many bins between {low} and "
            f"{high}; pass fewer, a wider range, or the edges")
    return edges


cdef Near integer_near(double edge, Kind kind) noexcept:
    cdef double least = 0 if kind == Kind.U64 else -2.0 ** 63, whole = floor(edge)
    if edge < least:
        return Near(INT64_MIN, -1)
    if edge >= least + 2.0 ** 64:
        return Near(INT64_MAX, 1)
    return Near(
        ordinal_of(<uint64_t>whole) if kind == Kind.U64 else <int64_t>whole, edge > whole)


cdef inline Near near(int64_t ordinal, Kind own, Kind kind) noexcept:
    """For an edge that has this ordinal in its `own` kind."""
    cdef Near back
    cdef double rounded
    if own == kind:
        return Near(ordinal, 0)
    if own == Kind.F64:
        return integer_near(real_of_ordinal(ordinal), kind)
    if kind == Kind.F64:
        rounded = value_of_ordinal(ordinal, own)
        back = integer_near(rounded, own)
        return Near(ordinal_of(rounded),
                    -back.side if ordinal == back.ordinal else 1 if ordinal > back.ordinal else -1)
    if own == Kind.I64:
        return Near(INT64_MIN, -1) if ordinal < 0 else Near(ordinal ^ INT64_MIN, 0)
    return Near(ordinal ^ INT64_MIN, 0) if ordinal < 0 else Near(INT64_MAX, 1)


cdef int refuse_edge(edges, str name, intp j, bint present) except -1:
    demand = f"must be above the edge before it, {edges[j - 1]}" if present else (
        "no edge may be missing")
    raise about_item(ValueError, name, (j,), f"= {edges[j]}, but {demand}")


cdef bint edge_ordinals(cnp.ndarray edges, Kind own, bint strict, int64_t* ordinals) except -1:
    """False if any falls, or with `strict` repeats."""
    cdef cnp.ndarray wide = edges
    if array_kind(edges) != own or not cnp.PyArray_IS_C_CONTIGUOUS(edges):
        wide = cnp.PyArray_Cast(edges, dtype_of(own).type_num)
    return bin_loops().edge_ordinals(wide.data, wide.shape[0], own, strict, ordinals)


cdef int check_edges(
    cnp.ndarray edges, Kind own, str name, bint strict, int64_t* ordinals
) except -1:
    """Only the ordinals are used from here on, so no other thread can change what was checked."""
    cdef int64_t highest = INFINITE_ORDINAL if own == Kind.F64 else INT64_MAX
    cdef int64_t lowest = -highest - (own != Kind.F64 and not is_time(edges.descr))
    cdef intp j, last = edges.shape[0] - 1
    if edge_ordinals(
            edges, own, strict, ordinals) and lowest <= ordinals[0] and ordinals[last] <= highest:
        return 0
    for j in range(last + 1):
        if not lowest <= ordinals[j] <= highest or j and (
                ordinals[j] < ordinals[j - 1] or strict and ordinals[j] == ordinals[j - 1]):
            refuse_edge(edges, name, j, lowest <= ordinals[j] <= highest)
    return 0


cdef void find_starts(
    Binning* b, int64_t* starts, intp bins, Kind own, const int64_t* sides, bint right
) noexcept:
    """Turn the edges' ordinals into the starts and the range of the bins that can hold a value."""
    cdef Kind kind = b.kind
    cdef intp j, moved = bins if own == kind and not sides else 0
    cdef bint above
    cdef Near edge
    for j in range(1, moved if right else 0):
        starts[j] += 1
    j = moved
    while True:
        edge = near(starts[j], own, kind)
        edge.side = sides[j] if sides else edge.side
        above = edge.side + (right and j > 0) > 0
        if j == bins or above and edge.ordinal == INT64_MAX:  # no value can reach this bin
            break
        starts[j] = edge.ordinal + above
        j += 1
    if j == 0 or edge.side < 0 and edge.ordinal == INT64_MIN:
        b.low, b.high, b.last = 1, 0, 0
    else:
        b.low, b.high, b.last = starts[0], edge.ordinal - (edge.side < 0), j - 1


cdef bint are_exact_as_floats(cnp.ndarray integers) except -1:
    if cnp.PyArray_ITEMSIZE(integers) < 8:
        return True
    cdef Extent seen = extent_of(integers, NULL)
    return -(1LL << 53) <= seen.low and seen.high <= 1ULL << 53


cdef object prepare_binning(
    Binning* b, cnp.ndarray x, cnp.ndarray edges, str name, bint right, bint strict
):
    """Unless `strict`, an edge may repeat. Returns what the caller must keep alive."""
    b.kind = measured_as(x, "x")
    if (is_time(x.descr) or is_time(edges.descr)) and x.dtype.kind != edges.dtype.kind:
        raise TypeError(
            f"{name} has dtype {edges.dtype}, but x has dtype {x.dtype}; both must be numbers, "
            "datetime64 or timedelta64")
    if edges.ndim != 1 or edges.shape[0] < 2:
        raise ValueError(
            f"{name} has shape {shape_of(edges)}, but must have one axis with at least two edges")
    cdef intp bins = edges.shape[0] - 1, values = cnp.PyArray_SIZE(x)
    cdef intp zones = count_zones(bins, values)
    cdef cnp.ndarray storage = new_scratch((zones + bins + 1) * sizeof(intp), False), sides = None
    cdef int64_t* starts = <int64_t*>storage.data + zones
    cdef Kind own = b.kind
    if edges.descr.kind == c"O":
        edges, sides = nearest_numbers(edges, dtype_of(own), name)
        edge_ordinals(edges, own, False, starts)
    else:
        own = measured_as(edges, name)
        # Beside few values, to move each edge between the kinds would take most of the call.
        if zones == 1 and own != b.kind and Kind.F64 in (own, b.kind) and are_exact_as_floats(
                x if own == Kind.F64 else edges):
            b.kind = own = Kind.F64
        check_edges(edges, own, name, strict, starts)
    if is_time(x.descr) and x.dtype != edges.dtype:
        edges, sides = nearest_ticks(
            storage.view(dtype_of(own))[zones:].view(edges.dtype), x.dtype, name)
        edge_ordinals(edges, own, False, starts)
    b.starts, b.margin = starts, 0
    find_starts(b, starts, bins, own, NULL if sides is None else <int64_t*>sides.data, right)
    if is_time(x.descr):
        b.low = max(b.low, INT64_MIN + 1)
    b[0] = plan_search(b[0], <intp*>storage.data, zones, values)
    if tuning.printing:
        report(name, f"binary search of {b.steps} steps" if b.first_bins else "bins of equal width")
    return storage
