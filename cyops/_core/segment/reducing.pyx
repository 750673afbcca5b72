"""Turns a call's ops into tracks and outputs, runs them, and gives each op its result."""
cimport cython
cimport numpy as cnp

from cyops._core.base.arguments cimport as_array, as_size, number_kind, scratch, shape_of
from cyops._core.base.conversions cimport (
    as_dtype,
    converted,
    may_wrap,
    require_convertible,
    unwrapped,
    value_as,
)
from cyops._core.base.dtypes cimport (
    REAL,
    array_kind,
    dtype_of,
    is_complex,
    is_half,
    is_inexact,
    is_integer,
    is_time,
    kind_of,
    rank_of,
    size_of,
    widest,
)
from cyops._core.scatter.ops cimport rules_of
from cyops._core.scatter.stages cimport Recipe
from cyops._core.scatter.strategy cimport scatter_into
from cyops._core.segment.binding cimport add_output, begin_tracks, bind_tracks, note_needs
from cyops._core.segment.by_ids cimport (
    finish_table,
    new_table,
    records_of,
    start_table,
    walk_ids,
)
from cyops._core.segment.by_offsets cimport walk_offsets
from cyops._core.segment.reductions cimport FROM_COUNTS, FROM_SORTING, LONG_RUN, reduction_for
from cyops._core.segment.sorting cimport quantiles_of
from cyops._core.segment.tracks cimport REDUCING, SCANNING, Track
from cyops._loops.base cimport table
from cyops._loops.base.table cimport Kind
from cyops._loops.segment cimport table as states

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.base.shapes import check_broadcast

cnp.import_array()

cdef enum:
    # Entries in the mean segment. With fewer, a new extreme is no rare case, and several ops are
    # quicker in the cells of a scatter.
    FEWEST_FLAT = 64
    FEWEST_SUMMED_TWICE = 1 << 17  # int64, which outgrow L2

cdef cnp.dtype INT64 = np.dtype(np.int64), FLOAT64 = np.dtype(np.float64)
cdef cnp.ndarray HALF = np.array([0.5])
cdef Reduction COUNTING = reduction_for("count", None, None)


@cython.final
@cython.no_gc
cdef class Wish:
    """One op of a call."""


@cython.final
@cython.no_gc
cdef class Reducer:
    cdef intp place_output(self, Output output, cnp.dtype dtype) except? -3:
        """Floats are rounded to their dtype as they are written. Integers keep what they fit."""
        if output.track < 0:
            return output.track
        if is_time(dtype):
            dtype = INT64
        elif is_inexact(output.read) and not cnp.PyArray_ISNBO(dtype.byteorder):
            dtype = dtype_of(output.read)
        self.dtypes.append(dtype)
        return add_output(self.tracks, output, dtype)

    cdef bint needs_rounded(self, Reduction reduction) except -1:
        """Whether integers must be reduced in floats too, to show how often they wrapped."""
        cdef Segments segments = self.segments
        if self.needs.by_offsets and self.needs.flat and size_of(segments.kind) == 8 and (
                segments.entries > max(FEWEST_SUMMED_TWICE, LONG_RUN * segments.length)):
            return True  # to sum long runs twice is quicker than to read them twice
        return not (self.whole and reduction.name == "sum" and segments.factors is None
                    and segments.ids.gather is None) or may_wrap(segments.values, segments.entries)

    cdef Wish add_wish(self, Reduction reduction, object dtype, bint filled):
        cdef Wish wish = Wish.__new__(Wish)
        cdef Kind kind = self.segments.kind
        reduction.require_takes(self.segments)
        wish.reduction, wish.rounded = reduction, -1
        wish.natural = reduction.dtype(self.segments.dtype, &self.needs)
        wish.wanted = wish.natural if dtype is None else as_dtype(dtype)
        self.needs.widened = wish.wanted.itemsize > wish.natural.itemsize
        if not is_time(wish.natural):
            number_kind(wish.wanted, "dtype")
        require_convertible(wish.natural, wish.wanted, "the result")
        cdef Output output = reduction.source(
            &self.needs, table.I64 if kind == table.TIME else
            widest(table.F64 if self.segments.weighted and not is_complex(kind) else kind))
        cdef bint rounds = is_inexact(output.read) and not is_half(output.read)
        wish.output = self.place_output(output, wish.wanted if rounds else wish.natural)
        if is_integer(output.read) and is_inexact(kind_of(wish.wanted)) and (
                "wraps" in reduction.traits) and self.needs_rounded(reduction):
            wish.rounded = self.place_output(reduction.source(&self.needs, table.F64), FLOAT64)
        wish.filled = filled or dtype is not None and not is_time(wish.natural) and (
            wish.wanted != wish.natural and reduction.is_extreme)
        if wish.filled and self.presence == FROM_SORTING:
            self.presence = self.place_output(
                COUNTING.source(&self.needs, table.I64),
                COUNTING.dtype(self.segments.dtype, &self.needs))
        self.wishes.append(wish)
        return wish

    cdef int bind(self, cnp.ndarray sink) except -1:
        """Lay the arrays out, and choose how each track gets its values. No op may follow."""
        self.storage = self.segments.lay_out(&self.tracks.plan, sink, True)
        return bind_tracks(self.tracks, &self.needs, self.segments.are_slots())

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
        cdef cnp.ndarray shares = self.q
        for wish in self.wishes:
            if wish.output == FROM_SORTING and not wish.reduction.needs_q:
                shares = HALF if self.q is None else np.append(self.q, HALF)
        return None if shares is None else quantiles_of(
            self.segments, shares.ravel(), self.needs.skipna)

    cdef Records start(self) except *:
        """A new table."""
        self.table = new_table(
            self.tracks, self.tracks.rows, self.segments.cause, self.segments.cause_value)
        cdef Records records = records_of(self.tracks, self.table, self.tracks.rows)
        start_table(self.tracks, records, self.tracks.rows)
        return records

    cdef int scatter(self, list arrays) except -1:
        """A lone SCATTERED track is a scatter into its table, which may be the output itself."""
        cdef Tracks* tracks = self.tracks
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
        return finish_table(self.tracks, records, self.tracks.rows,
                            self.segments.counts() if self.tracks.divides else None)

    cdef list reduce(self):
        """The outputs."""
        cdef Tracks* tracks = self.tracks
        cdef Records records
        cdef list arrays = self.new_outputs()
        if not self.has_cells():
            self.segments.verify()
        elif self.segments.offsets is not None:
            if walk_offsets(tracks, self.segments.offsets, self.segments.entries):
                self.segments.explain_failure()
        elif tracks.count == 1 and tracks.each[0].state == states.SCATTERED:
            self.scatter(arrays)
        else:
            records = self.start()
            walk_ids(tracks, self.segments, REDUCING, records)
            self.finish(records)
            self.table = None
        return arrays

    cdef cnp.ndarray read_fill(self, Wish wish, object fill_value):
        if fill_value is None and wish.filled:
            fill_value = rules_of(
                table.MIN if "highest" in wish.reduction.traits else table.MAX
            ).identity(FLOAT64 if is_complex(kind_of(wish.wanted)) else wish.wanted)
        return None if fill_value is None else value_as(fill_value, wish.wanted, "fill_value")

    cdef cnp.ndarray deliver(self, Wish wish, list arrays, cnp.ndarray quantiles, cnp.ndarray fill):
        cdef cnp.ndarray result
        if wish.output == FROM_COUNTS and len(self.wishes) == 1 == (
                self.segments.before * self.segments.width):
            result = self.segments.counts()
        elif wish.output == FROM_COUNTS:
            result = self.segments.new_result(INT64, False)
            result[...] = self.segments.counts()
        elif wish.output == FROM_SORTING:
            if not wish.reduction.needs_q:
                result = quantiles[len(quantiles) - 1]
            else:
                result = quantiles[:len(self.q)] if self.q.ndim else quantiles[0]
            result = result.copy() if len(self.wishes) > 1 else result
        else:
            result = arrays[wish.output]
        if wish.rounded >= 0:
            result = unwrapped(result, arrays[wish.rounded], wish.wanted)
        result = self.segments.as_result(result, result.ndim - self.segments.ndim)
        if fill is not None:
            check_broadcast("fill_value", shape_of(fill), shape_of(result))
            empty = self.segments.as_result(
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
    reducer.memory = scratch(sizeof(Tracks) + (2 * ops + 1) * sizeof(Output), False)
    cdef Tracks* tracks = <Tracks*>reducer.memory.data
    begin_tracks(
        tracks, <Output*>(tracks + 1), purpose, segments.before, segments.length, segments.width)
    reducer.tracks, reducer.segments, reducer.wishes, reducer.dtypes = tracks, segments, [], []
    tracks.weighted, reducer.presence, reducer.whole = segments.weighted, FROM_SORTING, whole
    skipna &= is_inexact(segments.kind) or segments.kind == table.TIME
    reducer.needs = Needs(
        tracks, segments.kind, segments.factors is not None and not segments.weighted, skipna,
        skipna or segments.weighted or purpose == SCANNING or not whole,
        segments.width == 1 and (
            segments.offsets is not None or not whole
            or ops > 1 and segments.entries >= FEWEST_FLAT * <double>segments.length),
        segments.offsets is not None, purpose == SCANNING,
        purpose == REDUCING and ops == 1 and whole and segments.offsets is None,
        False, False, False, False)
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
        note_needs(&reducer.needs, reduction)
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
        needs_q |= reduction.needs_q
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
