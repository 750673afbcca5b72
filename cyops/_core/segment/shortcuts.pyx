"""One op on plain arrays, with hardly an option, needs none of the objects that slow a small call.

Each function gives None for a call that must take the long way, which also words its errors.
"""
cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.string cimport memset

from cyops._core.base.arguments cimport allocate
from cyops._core.base.conversions cimport as_dtype, converted
from cyops._core.base.cyops_pool cimport tuning
from cyops._core.base.dtypes cimport (
    COMPLEX,
    INTEGER,
    REAL,
    Rank,
    array_kind,
    dtype_of,
    is_inexact,
    is_time,
    kind_of,
    rank_of,
    widest,
)
from cyops._core.base.walking cimport Frame, attach, attach_strides, extent_of
from cyops._core.bincount.api cimport count_small
from cyops._core.scatter.api cimport scatter_small
from cyops._core.scatter.planning cimport take_row
from cyops._core.scatter.stages cimport Plan
from cyops._core.segment.binding cimport add_output, begin_tracks, bind_tracks, note_needs
from cyops._core.segment.by_offsets cimport walk_offsets
from cyops._core.segment.offsets cimport checked_offsets, edge_places, end_to_end, lengths_of
from cyops._core.segment.reductions cimport Needs, Reduction, reduction_for, widest_turned
from cyops._core.segment.segments cimport AS_GIVEN, PLANES_JOINED, Reshaping, Sizes, reshaping_for
from cyops._core.segment.tracks cimport REDUCING, Output, Tracks
from cyops._loops.base cimport table
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BLOCK, BOOL, Kind, Rows, loops

import numpy as np

cnp.import_array()

cdef enum:
    FEWEST_SKIPPED = 512  # entries of a vector, or a quarter as many segments, which repay a list
    MOST_SEGMENTS = 1 << 16  # by ids

cdef frozenset EDGES = frozenset(["first", "last"])


cdef inline bint is_plain(object value) noexcept:
    return cnp.PyArray_CheckExact(value) and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>value)


cdef inline Kind value_kind(cnp.ndarray values) noexcept:
    return table.TIME if is_time(values.descr) else array_kind(values)


cdef void lay_out(Plan* plan, cnp.ndarray values, int axis, intp length) noexcept:
    """As `Segments.lay_out` would, for a vector or a matrix."""
    cdef Frame frame
    cdef intp[2] shape = [values.shape[0], values.shape[values.ndim - 1]]
    cdef intp[2] strides = [length, 1]
    frame.first, frame.last, frame.ndim = axis, axis + 1, values.ndim
    frame.shape[0], frame.shape[1], shape[axis] = shape[0], shape[1], 1
    attach(&plan.source, &frame, frame.ndim, values)
    attach_strides(&plan.target, &frame, frame.ndim, frame.ndim, shape, strides)
    plan.source.kind = table.I64 if is_time(values.descr) else plan.source.kind
    plan.target.kind, plan.target.size = table.U8, 1
    plan.scale.data = plan.sink.data = NULL
    plan.decoder.gathering = plan.decoder.batched = False
    plan.decoder.count, plan.decoder.slots = values.shape[axis], length
    take_row(plan, axis)


cdef cnp.ndarray reduce_as_given(
    Reduction reduction, cnp.ndarray values, cnp.ndarray offsets, int axis
):
    cdef Tracks tracks
    cdef Needs needs
    cdef Output entered
    cdef intp[2] shape = [values.shape[0], values.shape[1] if values.ndim == 2 else 1]
    shape[axis] = offsets.shape[0] - 1
    begin_tracks(&tracks, &entered, REDUCING, shape[0] if axis else 1, shape[axis],
                 1 if axis else shape[1])
    memset(&needs, 0, sizeof(needs))
    needs.tracks, needs.kind = &tracks, value_kind(values)
    needs.flat, needs.by_offsets = tracks.width == 1, True
    note_needs(&needs, reduction)
    cdef Output output = reduction.source(
        &needs, table.I64 if needs.kind == table.TIME else widest(needs.kind))
    cdef cnp.ndarray result = allocate(values.ndim, shape, reduction.dtype(values.descr, &needs),
                                       False, "offsets has {} items", tracks.length + 1)
    output.data = result.data
    add_output(&tracks, output, dtype_of(table.I64) if is_time(result.descr) else result.descr)
    lay_out(&tracks.plan, values, axis, tracks.length)
    bind_tracks(&tracks, &needs, False)
    return None if walk_offsets(&tracks, offsets, values.shape[axis]) else result


cdef cnp.ndarray reduce_matrix(
    Reduction reduction, cnp.ndarray values, cnp.ndarray offsets, int axis
):
    """Reshaped as `Segments.simplify` would, since that sets the order of the additions."""
    cdef Sizes sizes = Sizes(values.shape[0] if axis else 1, values.shape[axis],
                             offsets.shape[0] - 1, 1 if axis else values.shape[1])
    cdef Reshaping reshaping = reshaping_for(sizes, True, not reduction.is_placed, widest_turned(
        [reduction], sizes, values, axis, False, False) if sizes.width > 1 else 0)
    cdef intp[2] shape = [sizes.before, sizes.length]
    cdef cnp.PyArray_Dims dims
    cdef cnp.ndarray result
    if reshaping == AS_GIVEN:
        return reduce_as_given(reduction, values, offsets, axis)
    if reshaping != PLANES_JOINED:
        result = reduce_as_given(reduction, cnp.PyArray_Transpose(values, NULL), offsets, 1 - axis)
        return None if result is None else cnp.PyArray_GETCONTIGUOUS(
            cnp.PyArray_Transpose(result, NULL))
    if not (cnp.PyArray_IS_C_CONTIGUOUS(values) or cnp.PyArray_SIZE(values) <= 256 * BLOCK):
        return None  # they would be copied
    offsets = end_to_end(checked_offsets(offsets, sizes.entries), sizes.before)
    result = None if offsets.item(-1) < cnp.PyArray_SIZE(values) else reduce_as_given(
        reduction, cnp.PyArray_Ravel(values, cnp.NPY_CORDER), offsets, 0)
    dims.ptr, dims.len = <cnp.npy_intp*>&shape[0], 2
    return None if result is None else cnp.PyArray_Newshape(result, &dims, cnp.NPY_CORDER)


cdef cnp.ndarray empty_edges(cnp.dtype dtype, intp count):
    """The first or last values of so many empty segments."""
    cdef double missing = NAN
    cdef int64_t item = NAT if is_time(dtype) else 0
    cdef cnp.ndarray edges = allocate(1, &count, dtype, False, None, None)
    if is_inexact(kind_of(dtype)):
        loops.convert[<int>table.F64][<int>kind_of(dtype)](&item, &missing, 1)
    loops.fill(edges.data, <char*>&item, dtype.itemsize, count)
    return edges


cdef cnp.ndarray take_rows(cnp.ndarray values, cnp.ndarray places, int axis):
    """Each segment's row of the values. A place of -1 stands for an empty segment.

    The places are used up.
    """
    cdef cnp.ndarray rows, empty
    cdef intp* each = <intp*>places.data
    cdef intp d, k, place, plane, count = 0, length = places.shape[0], width = 1
    # `take` first copies any others whole, which pays only beside a larger result.
    if cnp.PyArray_IS_C_CONTIGUOUS(values) or values.shape[axis] < length:
        rows = cnp.PyArray_TakeFrom(values, places, axis, <cnp.ndarray>NULL, cnp.NPY_CLIP)
    else:
        rows = np.ascontiguousarray(values[(slice(None),) * axis + (places,)])
    for k in range(length if extent_of(places, NULL).low < 0 else 0):
        place, each[count] = each[k], k
        count += place < 0
    for d in range(axis + 1, values.ndim):
        width *= values.shape[d]
    if count:
        empty = empty_edges(values.descr, width)
    cdef Rows empties = Rows(rows.data, each, width * cnp.PyArray_ITEMSIZE(rows), 0)
    for plane in range(cnp.PyArray_SIZE(rows) // (length * width) if count else 0):
        empties.data = rows.data + plane * length * empties.step
        loops.poke(&empties, each, count, 0, empty.data, empties.step)
    return rows


cdef cnp.ndarray reduce_by_offsets(cnp.ndarray values, str op, cnp.ndarray offsets, int axis):
    cdef Reduction reduction = reduction_for(op, None, None)
    cdef intp entries = values.shape[axis], cells = cnp.PyArray_SIZE(values)
    if not reduction.takes(values.descr):
        return None
    if "stateless" in reduction.traits:
        return lengths_of(offsets, entries) if op == "count" and values.ndim == 1 else None
    if op in EDGES and cells and (cells > entries or entries + 4 * len(offsets) > FEWEST_SKIPPED):
        return take_rows(values, edge_places(offsets, entries, op == "last"), axis)
    if values.ndim == 1:
        return reduce_as_given(reduction, values, offsets, 0)
    return reduce_matrix(reduction, values, offsets, axis) if values.ndim == 2 and cells else None


cdef cnp.ndarray reduce_by_ids(cnp.ndarray values, object ids, object size, str op, bint widened):
    """The sum, mean or last of a short vector. A `widened` sum or mean is float64."""
    cdef cnp.ndarray counts, sums = None
    cdef bint averaged = op == "mean"
    cdef intp i
    if op == "last" and size is not None and len(values) <= 4 * BLOCK and (
            array_kind(values) != BOOL):
        lasts = empty_edges(values.descr, size)
        return lasts if scatter_small(table.ASSIGN, lasts, ids, values) else None
    if averaged or op == "sum":
        sums = (count_small(ids, values, 0, MOST_SEGMENTS, averaged or widened) if size is None
                else count_small(ids, values, size, size, averaged or widened))
    if sums is None:
        return None
    if averaged:
        counts = count_small(ids, None, len(sums), len(sums), False)
        if counts is None:  # another thread has rewritten the ids
            return None
        for i in range(len(sums)):
            (<double*>sums.data)[i] /= (<intp*>counts.data)[i]
    if widened:
        return sums
    if is_inexact(array_kind(values)):
        return converted(sums, values.descr, "the result")
    return sums.view(np.uint64) if not averaged and values.descr.kind == c"u" else sums


cdef cnp.ndarray reduce_by_shortcut(
    object values, object ids, object size, str op, object offsets, int axis, object dtype
):
    if not (is_plain(values) and axis < (<cnp.ndarray>values).ndim and tuning.direct):
        return None
    cdef cnp.ndarray array = <cnp.ndarray>values
    cdef Rank rank = rank_of(array_kind(array))
    if ids is size is dtype is None and is_plain(offsets) and (<cnp.ndarray>offsets).ndim == 1 and (
            len(offsets) > 1 and rank_of(array_kind(<cnp.ndarray>offsets)) == INTEGER
            and (rank <= COMPLEX or is_time(array.descr))):
        return reduce_by_offsets(array, op, offsets, axis)
    if array.ndim == 1 and rank <= REAL and offsets is None and (
            size is None or type(size) is int and 0 < size < MOST_SEGMENTS):
        if dtype is None or as_dtype(dtype) is dtype_of(table.F64) and (
                op == "mean" or op == "sum" and (rank == REAL or array.itemsize < 8)):
            return reduce_by_ids(array, ids, size, op, dtype is not None)
    return None
