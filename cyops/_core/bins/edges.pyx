"""Checks the edges, moves them exactly onto the values that `x` can hold, and plans the search."""
cimport numpy as cnp
from libc.math cimport floor, isfinite, ldexp
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t
from libc.string cimport memset

from cyops._core.base cimport cyops_pool as pool
from cyops._core.base.arguments cimport allocate, as_array, scratch, shape_of
from cyops._core.base.cyops_pool cimport note, report, tuning
from cyops._core.base.dtypes cimport REAL, array_kind, dtype_of, is_inexact, is_time, rank_of
from cyops._core.base.foreign cimport column_reader, is_column
from cyops._core.base.walking cimport extent_of
from cyops._loops.base cimport table
from cyops._loops.base.support cimport bit_length, intp
from cyops._loops.base.table cimport Binning, Extent, Kind, loops
from cyops._loops.bins.places cimport (
    INFINITE_RANK,
    place_of,
    rank_of_measure,
    real_of_rank,
    value_of_rank,
    zone_of_rank,
    zone_of_value,
)

from cyops._core.base.errors import about_item
from cyops._core.base.ticks import nearest_ticks
from cyops._core.bins.mixed import nearest_numbers

cnp.import_array()

cdef enum:
    FEWEST_ZONES = 2048  # their table takes half of a small L1
    STEPS_FOR_AN_EDGE = 12  # of a plain binary search, which cost as much as its planning does

# An edge, by the nearest rank that a measurement can have, and the sign of the edge less that.
cdef struct Near:
    int64_t rank
    int64_t side


cdef Kind measured_as(cnp.ndarray array, str name) except? Kind.OPAQUE:
    """The kind of 64 bits that holds each value exactly."""
    if is_time(array.descr):
        return table.I64
    cdef Kind kind = array_kind(array)
    if rank_of(kind) > REAL:
        raise TypeError(f"{name} has dtype {array.dtype}, but must hold real numbers or times")
    return table.F64 if is_inexact(kind) else table.U64 if kind == table.U64 else table.I64


cdef cnp.ndarray as_edges(object value, str name, bint zoned):
    """`zoned` says whether the values that they are for are times with a zone."""
    cdef cnp.ndarray edges = None if is_column(value) else as_array(value, name)
    cdef bint own_zone = False
    if edges is None or edges.descr.kind == c"O":
        column = column_reader().read_measurements(value if edges is None else edges, name)
        edges = as_array(column_reader().values_of(column, name).copy(), name)
        own_zone = column.zoned
    # Integers that NumPy has rounded are at least 2**53, so an end of the edges is too.
    elif edges is not value and array_kind(edges) == table.F64 and cnp.PyArray_SIZE(edges) and (
            edges.item(0) <= -2.0 ** 53 or edges.item(-1) >= 2.0 ** 53):
        edges = column_reader().lists.unrounded(value, edges)
    if is_time(edges.descr) and zoned != own_zone:
        column_reader().times.require_same_zoning(zoned, "x", own_zone, name)
    return edges


cdef cnp.ndarray even_edges(double low, double high, intp bins, str name):
    """With the roundings of `np.linspace`, which would take most of a small call."""
    cdef intp count = bins + 1
    cdef cnp.ndarray edges = allocate(1, &count, dtype_of(table.F64), False, "bins is {}", bins)
    cdef double* out = <double*>edges.data
    cdef double whole = 1 if isfinite(high - low) else 2
    cdef double first = low / whole, step = (high / whole - first) / bins
    out[0], out[bins] = low + 0, high
    if not loops.even_edges(out, count, first, step, whole):
        raise ValueError(
            f"{name} is {bins}, but float64 has no room for so many bins between {low} and "
            f"{high}; pass fewer, a wider range, or the edges")
    return edges


cdef Near integer_near(double edge, Kind kind) noexcept:
    cdef double least = 0 if kind == table.U64 else -2.0 ** 63, whole = floor(edge)
    if edge < least:
        return Near(INT64_MIN, -1)
    if edge >= least + 2.0 ** 64:
        return Near(INT64_MAX, 1)
    return Near(
        rank_of_measure(<uint64_t>whole) if kind == table.U64 else <int64_t>whole, edge > whole)


cdef inline Near near(int64_t rank, Kind own, Kind kind) noexcept:
    """For an edge that has this rank in its `own` kind."""
    cdef Near back
    cdef double rounded
    if own == kind:
        return Near(rank, 0)
    if own == table.F64:
        return integer_near(real_of_rank(rank), kind)
    if kind == table.F64:
        rounded = value_of_rank(rank, own)
        back = integer_near(rounded, own)
        return Near(rank_of_measure(rounded),
                    -back.side if rank == back.rank else 1 if rank > back.rank else -1)
    if own == table.I64:
        return Near(INT64_MIN, -1) if rank < 0 else Near(rank ^ INT64_MIN, 0)
    return Near(rank ^ INT64_MIN, 0) if rank < 0 else Near(INT64_MAX, 1)


cdef int refuse_edge(edges, str name, intp j, bint present) except -1:
    demand = f"must be above the edge before it, {edges[j - 1]}" if present else (
        "no edge may be missing")
    raise about_item(ValueError, name, (j,), f"= {edges[j]}, but {demand}")


cdef bint rank_edges(cnp.ndarray edges, Kind own, bint strict, int64_t* ranks) except -1:
    """False if any falls, or with `strict` repeats."""
    cdef cnp.ndarray wide = edges
    if array_kind(edges) != own or not cnp.PyArray_IS_C_CONTIGUOUS(edges):
        wide = cnp.PyArray_Cast(edges, dtype_of(own).type_num)
    return loops.rank_edges(wide.data, wide.shape[0], own, strict, ranks)


cdef int check_edges(cnp.ndarray edges, Kind own, str name, bint strict, int64_t* ranks) except -1:
    """Only the ranks are used from here on, so no other thread can change what was checked."""
    cdef int64_t highest = INFINITE_RANK if own == table.F64 else INT64_MAX
    cdef int64_t lowest = -highest - (own != table.F64 and not is_time(edges.descr))
    cdef intp j, last = edges.shape[0] - 1
    if rank_edges(edges, own, strict, ranks) and lowest <= ranks[0] and ranks[last] <= highest:
        return 0
    for j in range(last + 1):
        if not lowest <= ranks[j] <= highest or j and (
                ranks[j] < ranks[j - 1] or strict and ranks[j] == ranks[j - 1]):
            refuse_edge(edges, name, j, lowest <= ranks[j] <= highest)
    return 0


cdef void find_starts(
    Binning* b, int64_t* starts, intp bins, Kind own, const int64_t* sides, bint right
) noexcept:
    """Turn the edges' ranks into the starts of the bins that can hold a value, and their range."""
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
        if j == bins or above and edge.rank == INT64_MAX:  # no value can reach this bin
            break
        starts[j] = edge.rank + above
        j += 1
    if j == 0 or edge.side < 0 and edge.rank == INT64_MIN:
        b.low, b.high, b.last = 1, 0, 0
    else:
        b.low, b.high, b.last = starts[0], edge.rank - (edge.side < 0), j - 1


cdef bint are_exact_as_floats(cnp.ndarray integers) except -1:
    if cnp.PyArray_ITEMSIZE(integers) < 8:
        return True
    cdef Extent seen = extent_of(integers, NULL)
    return -(1LL << 53) <= seen.low and seen.high <= 1ULL << 53


cdef bint fit_line(Binning* b) noexcept:
    """See how far the bins are from equal. False if a place may be a whole bin off."""
    # Integers leave half a unit to spare on each side.
    cdef double spare = 0 if b.kind == table.F64 else 0.5
    cdef double low = value_of_rank(b.low, b.kind) - spare
    cdef double width = (value_of_rank(b.high, b.kind) + spare - low) / (b.last + 1)
    cdef int64_t start
    cdef intp j
    cdef double sure = 0.5  # a value whose place is nearer than this to k is in bin k
    b.origin, b.scale = low + width / 2, 1 / width
    if not (0 < b.scale and isfinite(b.scale) and INT64_MIN < b.low <= b.high < INT64_MAX):
        return False
    for j in range(b.last + 2):
        start = b.low if j == 0 else b.starts[j] if j <= b.last else b.high + 1
        sure = min(sure, j - place_of(b, value_of_rank(max(start, b.low) - 1, b.kind)),
                   place_of(b, value_of_rank(start, b.kind)) - (j - 1))
        if sure < 0.01:
            return False
    if sure >= 0.4999:  # or a block would seldom be free of doubt
        b.fraction_bits = 51 - bit_length(b.last + 2)
        b.margin = <intp>ldexp(0.5 - sure, b.fraction_bits) + 2
    return True


cdef intp list_first_bins(const Binning* b, intp* first_bins) noexcept:
    """Returns the most bins that start within one zone."""
    cdef intp j, zone, starting, listed = 0, crowd = 0
    memset(first_bins, 0, (b.last_zone + 1) * sizeof(intp))
    for j in range(1, b.last + 1):  # for now, the last bin that starts in each
        first_bins[zone_of_value(b, real_of_rank(b.starts[j])) if b.by_value
                   else zone_of_rank(b, b.starts[j])] = j
    for zone in range(b.last_zone + 1):
        starting, first_bins[zone] = first_bins[zone] - listed, listed
        crowd, listed = max(crowd, starting), max(listed, listed + starting)
    return crowd


cdef void cut_zones(Binning* b, intp* first_bins, intp zones) noexcept:
    """Zones of ranks suit edges that grow by a factor, and zones of values those around zero."""
    cdef int steps
    b.first_bins, b.last_zone, b.by_value = first_bins, zones - 1, False
    b.zone_low, b.zone_high = b.starts[min(1, b.last)], b.starts[b.last]
    if zones == 1:
        b.zone_high, b.zone_shift, b.steps, first_bins[0] = b.zone_low, 0, bit_length(b.last), 0
        return
    b.zone_shift = bit_length((<uint64_t>b.zone_high - <uint64_t>b.zone_low) // zones)
    b.zone_origin = real_of_rank(b.zone_low)
    b.zone_scale = b.last_zone / (real_of_rank(b.zone_high) - b.zone_origin)
    b.by_value = b.kind == table.F64
    b.steps = bit_length(list_first_bins(b, first_bins))
    if b.by_value and b.steps > 1 and tuning.strategy != pool.BY_VALUE_ZONES:
        b.by_value, steps = False, b.steps
        b.steps = bit_length(list_first_bins(b, first_bins))
        if b.steps > steps:
            b.by_value = True
            b.steps = bit_length(list_first_bins(b, first_bins))
    note(pool.BY_VALUE_ZONES if b.by_value else pool.BY_RANK_ZONES)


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
    cdef bint planned = tuning.strategy != pool.FREE or (
        values >= STEPS_FOR_AN_EDGE * bins // bit_length(bins))
    cdef intp zones = max(2 * bins, min(values // 4, <intp>FEWEST_ZONES)) if planned else 1
    cdef cnp.ndarray storage = scratch((zones + bins + 1) * sizeof(intp), False), sides = None
    cdef int64_t* starts = <int64_t*>storage.data + zones
    cdef Kind own = b.kind
    if edges.descr.kind == c"O":
        edges, sides = nearest_numbers(edges, dtype_of(own), name)
        rank_edges(edges, own, False, starts)
    else:
        own = measured_as(edges, name)
        # Beside few values, to move each edge between the kinds would take most of the call.
        if not planned and own != b.kind and table.F64 in (own, b.kind) and are_exact_as_floats(
                x if own == table.F64 else edges):
            b.kind = own = table.F64
        check_edges(edges, own, name, strict, starts)
    if is_time(x.descr) and x.dtype != edges.dtype:
        edges, sides = nearest_ticks(
            storage.view(dtype_of(own))[zones:].view(edges.dtype), x.dtype, name)
        rank_edges(edges, own, False, starts)
    b.starts, b.margin = starts, 0
    find_starts(b, starts, bins, own, NULL if sides is None else <int64_t*>sides.data, right)
    if is_time(x.descr):
        b.low = max(b.low, INT64_MIN + 1)
    if tuning.direct and tuning.strategy != pool.BY_VALUE_ZONES and (
            planned or 4 * values >= bins) and fit_line(b):
        b.first_bins, b.steps = NULL, 1
        note(pool.BY_WIDTH)
    else:
        cut_zones(b, <intp*>storage.data, zones)
    if tuning.printing:
        report(name, f"binary search of {b.steps} steps" if b.first_bins else "bins of equal width")
    return storage
