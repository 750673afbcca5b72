"""Turns a call's ops into tracks and outputs, runs them, and gives each op its result."""
cimport cython
cimport numpy as cnp
from libc.string cimport memcpy

from cyops._core.base.arguments cimport as_array, as_size, number_kind, scratch, shape_of
from cyops._core.base.conversions cimport (
    as_dtype,
    converted,
    require_convertible,
    unwrapped,
    value_as,
)
from cyops._core.base.dtypes cimport (
    REAL,
    array_kind,
    dtype_of,
    is_complex,
    is_inexact,
    is_integer,
    is_time,
    kind_of,
    rank_of,
    require_conversion,
    size_of,
    widest,
)
from cyops._core.scatter.ops cimport rules_of
from cyops._core.scatter.planning cimport (
    find_apply,
    group_planes,
    lies_ready,
    require_stages,
    scales_rows,
    source_lead,
)
from cyops._core.scatter.stages cimport STAGED, Plan, Recipe
from cyops._core.scatter.strategy cimport scatter_into
from cyops._core.segment.by_ids cimport (
    finish_table,
    new_table,
    records_of,
    start_table,
    walk_ids,
)
from cyops._core.segment.by_offsets cimport walk_offsets
from cyops._core.segment.reductions cimport FROM_COUNTS, FROM_SORTING, reduction_for
from cyops._core.segment.sorting cimport quantiles_of
from cyops._core.segment.tracks cimport REDUCING, SCANNING, Track
from cyops._loops.base cimport table
from cyops._loops.base.table cimport Kind, Op
from cyops._loops.segment cimport table as states
from cyops._loops.segment.table cimport StateLoops, segment_loops

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.base.shapes import check_broadcast

cnp.import_array()

cdef enum:
    TILE_RECORD_BYTES = 16 << 10  # half of a small L1, where a run of rows then finds its record
    UNSTAGED_CELLS = 1 << 20  # between two looks for Ctrl-C

cdef cnp.dtype INT64 = np.dtype(np.int64), FLOAT64 = np.dtype(np.float64)
cdef Reduction COUNTING = reduction_for("count", None, None)


cdef int fill_in(Track* track) except -1:
    """What follows from the track's state."""
    cdef const StateLoops* loops = &segment_loops.states[<int>track.state]
    cdef cnp.ndarray identity
    track.fields, track.size = loops.fields, 8
    track.update, track.merge = loops.update, loops.merge
    memcpy(track.start, loops.start, sizeof(track.start))
    if track.state == states.SCATTERED:
        track.fields, track.size = 1, size_of(track.cell)
        track.update = find_apply(track.op, track.cell, track.loaded)
        track.merge = find_apply(track.op, track.cell, track.cell)
        if track.op != table.ADD:
            dtype = dtype_of(track.cell)
            identity = np.array(rules_of(track.op).identity(dtype), dtype)
            memcpy(track.start, identity.data, track.size)
    return 0


cdef int choose_loading(Track* track, const Tracks* tracks) except -1:
    cdef const Plan* plan = &tracks.plan
    cdef Op scaled = table.ADD_SCALED if track.state == states.SCATTERED else table.NO_OP
    require_stages(plan, track.product, track.loaded)
    track.unstaged = (tracks.width > 1 and lies_ready(plan, track.loaded) and not tracks.weighted
                      and track.state != states.EXPS)
    if track.unstaged and track.product != table.OPAQUE:
        track.unstaged = scales_rows(plan, scaled, track.cell)
        if track.unstaged:
            track.update = find_apply(scaled, track.cell, track.loaded)
    return 0


cdef inline bint is_exact(const Track* track) noexcept:
    return not (is_inexact(track.cell) or track.state == states.WHOLE_MOMENTS) or (
        track.state in (states.BEST, states.EDGE)
        or track.state == states.SCATTERED and track.op != table.ADD)


@cython.final
@cython.no_gc
cdef class Wish:
    """One op of a call."""


@cython.final
@cython.no_gc
cdef class Reducer:
    cdef intp add_output(self, Output output, cnp.dtype dtype) except? -3:
        """Floats are rounded to their dtype as they are written. Integers keep what they fit."""
        if output.track < 0:
            return output.track
        if is_time(dtype):
            dtype = INT64
        elif is_inexact(output.read) and not dtype.isnative:
            dtype = dtype_of(output.read)
        output.kind = kind_of(dtype)
        if output.kind == table.BOOL and output.read != table.BOOL:
            output.kind = table.U8
        require_conversion(output.read, output.kind)
        self.tracks.outputs[self.tracks.output_count] = output
        self.tracks.divides |= output.divided
        self.tracks.output_count += 1
        self.dtypes.append(dtype)
        return self.tracks.output_count - 1

    cdef Wish add_wish(self, Reduction reduction, object dtype, bint filled):
        cdef Wish wish = Wish.__new__(Wish)
        cdef Kind kind = self.segments.kind
        reduction.require_takes(self.segments)
        wish.reduction, wish.natural, wish.rounded = reduction, reduction.dtype(self.segments), -1
        wish.wanted = wish.natural if dtype is None else as_dtype(dtype)
        if not is_time(wish.natural):
            number_kind(wish.wanted, "dtype")
        require_convertible(wish.natural, wish.wanted, "the result")
        cdef Output output = reduction.source(
            &self.needs, table.I64 if kind == table.TIME else
            widest(table.F64 if self.segments.weighted and not is_complex(kind) else kind))
        wish.output = self.add_output(
            output, wish.wanted if is_inexact(output.read) else wish.natural)
        if is_integer(output.read) and is_inexact(kind_of(wish.wanted)) and (
                "wraps" in reduction.traits):
            wish.rounded = self.add_output(reduction.source(&self.needs, table.F64), FLOAT64)
        wish.filled = filled or dtype is not None and not is_time(wish.natural) and (
            wish.wanted != wish.natural and reduction.is_extreme())
        if wish.filled and self.presence == FROM_SORTING:
            self.presence = self.add_output(
                COUNTING.source(&self.needs, table.I64), COUNTING.dtype(self.segments))
        self.wishes.append(wish)
        return wish

    cdef int bind(self, cnp.ndarray sink) except -1:
        """Lay the arrays out, and choose how each track gets its values. No op may follow."""
        cdef Tracks* tracks = &self.tracks
        cdef Plan* plan = &tracks.plan
        cdef Track* track
        cdef intp k
        self.kept_alive = [self.segments.lay_out(plan, sink, True)]
        tracks.in_runs = (tracks.width == 1 and tracks.purpose != SCANNING
                          and not is_complex(self.segments.kind))
        plan.unscreened = tracks.width == 1 and self.segments.are_slots()
        tracks.exact = plan.unstaged = True
        for k in range(tracks.count):
            track = &tracks.each[k]
            fill_in(track)
            choose_loading(track, tracks)
            track.offset = tracks.cell_bytes
            tracks.cell_bytes += track.fields * track.size
            tracks.exact &= is_exact(track)
            tracks.recentres |= segment_loops.states[<int>track.state].recentre != NULL
            plan.unstaged &= track.unstaged
            plan.unscreened &= track.state not in (states.SCATTERED, states.EXPS)
            tracks.in_runs &= track.state != states.SCATTERED
        tracks.patch_cells = STAGED if is_complex(self.segments.kind) else 2 * STAGED
        if tracks.purpose == SCANNING:  # the trail takes one buffer
            tracks.patch_cells = 2 * STAGED // tracks.each[0].fields
        elif plan.unstaged and tracks.count == 1:
            tracks.patch_cells = UNSTAGED_CELLS
        tracks.tile_width = min(plan.width, TILE_RECORD_BYTES // max(tracks.cell_bytes, 1) & -16)
        plan.target.size = tracks.cell_bytes
        group_planes(plan)
        plan.lead = source_lead(plan)
        return 0

    cdef bint has_cells(self) noexcept:
        return self.tracks.count and self.tracks.rows and self.tracks.width

    cdef list new_outputs(self):
        cdef intp k
        cdef list arrays = [self.segments.new_result(dtype, False) for dtype in self.dtypes]
        for k in range(self.tracks.output_count):
            self.tracks.outputs[k].data = (<cnp.ndarray>arrays[k]).data
        return arrays

    cdef cnp.ndarray quantiles(self):
        """Those of `q`, and then the median, if an op wants them. Else None."""
        cdef Wish wish
        ranked = [wish.reduction.name for wish in self.wishes if wish.output == FROM_SORTING]
        if not ranked:
            return None
        shares = np.append([] if self.q is None else self.q, [0.5] if "median" in ranked else [])
        return quantiles_of(self.segments, shares, self.needs.skipna)

    cdef Records start(self) except *:
        """A new table."""
        cdef cnp.ndarray memory = new_table(
            &self.tracks, self.tracks.rows, self.segments.cause, self.segments.cause_value)
        cdef Records records = records_of(&self.tracks, memory, self.tracks.rows)
        self.kept_alive.append(memory)
        start_table(&self.tracks, records, self.tracks.rows)
        return records

    cdef int scatter(self, list arrays) except -1:
        """A lone SCATTERED track is a scatter into its table, which may be the output itself."""
        cdef Tracks* tracks = &self.tracks
        cdef const Track* track = &tracks.each[0]
        cdef Segments segments = self.segments
        cdef bint direct = (
            len(arrays) == 1 and tracks.outputs.kind == track.cell and not tracks.divides)
        # Few entries leave most pages of zeros untouched.
        cdef bint sparse = track.op == table.ADD and segments.entries < segments.length // 256
        cdef cnp.ndarray cells = (arrays[0] if direct and not sparse
                                  else segments.new_result(dtype_of(track.cell), sparse))
        cdef Records records = Records(cells.data, 0, tracks.width, 0, 0)
        cdef Recipe recipe = Recipe(track.op, track.product, track.loaded, False, True)
        if not sparse:
            start_table(tracks, records, tracks.rows)
        scatter_into(&recipe, cells, segments.axis, segments.ids, segments.values, segments.name,
                     segments.factors)
        if not direct:
            return self.finish(records)
        arrays[0] = cells
        return 0

    cdef int finish(self, Records records) except -1:
        return finish_table(&self.tracks, records, self.tracks.rows,
                            self.segments.counts() if self.tracks.divides else None)

    cdef list reduce(self):
        """The outputs."""
        cdef Tracks* tracks = &self.tracks
        cdef Records records
        cdef list arrays = self.new_outputs()
        if not self.has_cells():
            self.segments.verify()
        elif self.segments.offsets is not None:
            walk_offsets(tracks, self.segments, REDUCING)
        elif tracks.count == 1 and tracks.each[0].state == states.SCATTERED:
            self.scatter(arrays)
        else:
            records = self.start()
            walk_ids(tracks, self.segments, REDUCING, records)
            self.finish(records)
            self.kept_alive.pop()
        return arrays

    cdef cnp.ndarray read_fill(self, Wish wish, object fill_value):
        if fill_value is None and wish.filled:
            fill_value = rules_of(
                table.MIN if "highest" in wish.reduction.traits else table.MAX
            ).identity(FLOAT64 if is_complex(kind_of(wish.wanted)) else wish.wanted)
        return None if fill_value is None else value_as(fill_value, wish.wanted, "fill_value")

    cdef cnp.ndarray deliver(self, Wish wish, list arrays, cnp.ndarray quantiles, cnp.ndarray fill):
        cdef cnp.ndarray result
        if wish.output == FROM_COUNTS:
            result = self.segments.new_result(INT64, False)
            result[...] = self.segments.counts()
        elif wish.output == FROM_SORTING:
            if "q" not in wish.reduction.traits:
                result = quantiles[len(quantiles) - 1]
            else:
                result = quantiles[:len(self.q)] if self.q.ndim else quantiles[0]
            result = result.copy() if len(self.wishes) > 1 else result
        else:
            result = arrays[wish.output]
        if wish.rounded >= 0:
            result = unwrapped(result, arrays[wish.rounded])
        result = self.segments.turn_back(result, result.ndim - self.segments.ndim)
        if fill is not None:
            check_broadcast("fill_value", shape_of(fill), shape_of(result))
            empty = self.segments.turn_back(
                (self.segments.counts() if self.presence < 0 else arrays[self.presence]) == 0)
            if is_integer(array_kind(result)):  # what stands there need not fit the dtype
                result = np.where(empty, result.dtype.type(0), result)
        if is_time(wish.natural):
            result = value_as(result.view(wish.natural), wish.wanted, "the result")
        else:
            result = converted(result, wish.wanted, "the result")
        if fill is not None:
            np.copyto(result, fill, where=empty)
        return result


cdef Reducer new_reducer(Segments segments, Purpose purpose, bint skipna, bint whole, intp ops):
    """Unless it is given the `whole` input, it can count only in its states."""
    cdef Reducer reducer = Reducer.__new__(Reducer)
    cdef Tracks* tracks = &reducer.tracks
    reducer.segments, reducer.wishes, reducer.dtypes = segments, [], []
    reducer.outputs, reducer.presence = scratch((2 * ops + 1) * sizeof(Output), False), FROM_SORTING
    tracks.outputs, tracks.purpose = <Output*>reducer.outputs.data, purpose
    tracks.length, tracks.width = segments.length, segments.width
    tracks.rows, tracks.weighted = segments.before * segments.length, segments.weighted
    skipna &= is_inexact(segments.kind) or segments.kind == table.TIME
    reducer.needs = Needs(
        tracks, segments.kind, segments.factors is not None and not segments.weighted, skipna,
        skipna or segments.weighted or purpose == SCANNING or not whole,
        segments.width == 1 and (segments.offsets is not None or ops > 1 or not whole),
        segments.offsets is not None, purpose == SCANNING, False, False, False)
    return reducer


cdef cnp.ndarray read_q(object q):
    cdef cnp.ndarray given = as_array(q, "q")
    if rank_of(array_kind(given)) > REAL:
        raise TypeError(f"q has dtype {given.dtype}, but must be real")
    if given.ndim > 1:
        raise ValueError(f"q has shape {shape_of(given)}, but must be a number or have one axis")
    shares = given.astype(np.float64)
    for where in np.argwhere(~((shares >= 0) & (shares <= 1))).tolist():
        raise about_item(
            ValueError, "q", where, f"= {given[tuple(where)]}, but must be from 0 to 1")
    return shares


cdef Reducer reducer_for(
    Segments segments, list reductions, tuple dtypes, tuple fills, object skipna, object ddof,
    object q, bint whole
):
    cdef Reducer reducer = new_reducer(segments, REDUCING, skipna, whole, len(reductions))
    cdef Reduction reduction
    cdef intp k
    reducer.tracks.ddof = as_size(ddof, "ddof")
    reducer.q = None if q is None else read_q(q)
    for reduction in reductions:
        reducer.needs.has_moments |= "moments" in reduction.traits
        reducer.needs.has_extremes |= reduction.is_extreme()
        reducer.needs.placed |= "placed" in reduction.traits
    for k in range(len(reductions)):
        reducer.add_wish(reductions[k], dtypes[k], fills[k] is not None)
    reducer.bind(None)
    return reducer


cdef list read_ops(object op, bint scaled, bint weighted, bint has_q):
    cdef Reduction reduction
    cdef bint needs_q = False
    if scaled and weighted:
        raise ValueError("give scale or weights, but not both")
    trait = "scale" if scaled else "weights" if weighted else None
    reductions = [reduction_for(name, trait, trait)
                  for name in (op if isinstance(op, (tuple, list)) else [op])]
    if not reductions:
        raise ValueError("op is empty, but must name at least one reduction")
    for reduction in reductions:
        needs_q |= "q" in reduction.traits
    if needs_q != has_q:
        raise ValueError("op 'quantile' needs q" if needs_q else
                         f"q goes only with op quantile, and not with {op!r}")
    return reductions


cpdef tuple one_for_each(object value, str name, object op):
    if not isinstance(op, (tuple, list)):
        return (value,)
    if value is None:
        return (None,) * len(op)
    if not isinstance(value, (tuple, list)):
        raise TypeError(
            f"with several ops, {name} must be None or a tuple with one for each, not {value!r}")
    if len(value) != len(op):
        raise ValueError(f"{name} has {len(value)} items, but op has {len(op)}")
    return tuple(value)
