"""Turns a call's ops into tracks and outputs, runs them, and gives each op its result."""
cimport cython
cimport numpy as cnp

from cyops._core.base.arguments cimport as_array, as_size, number_kind, scratch, shape_of
from cyops._core.base.conversions cimport (
    as_dtype,
    converted,
    require_convertible,
    value_as,
)
from cyops._core.base.cyops_pool cimport atomic_load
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
from cyops._core.base.foreign cimport require_same_units
from cyops._core.base.overflow cimport (
    begin_watch,
    exact_totals,
    largest_magnitude,
    may_wrap,
    refuse_overflow,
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
from cyops._core.segment.planning cimport (
    AS_SCATTER,
    IN_SEGMENT_RUNS,
    WITHOUT_STATES,
    method_for,
)
from cyops._core.segment.reductions cimport FROM_COUNTS, FROM_SORTING, reduction_for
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

cdef cnp.dtype INT64 = np.dtype(np.int64), FLOAT64 = np.dtype(np.float64), BOOL = np.dtype(bool)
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

    cdef intp add_guard(self, Reduction reduction) except -1:
        """An output that shows where the op's result has wrapped. Returns its number.

        That is the same result in float64, or for times the carry out of their 64 bits.
        """
        if self.segments.kind != table.TIME:
            return self.place_output(reduction.source(&self.needs, table.F64), FLOAT64)
        cdef Output output = reduction.source(&self.needs, table.I64)
        output.statistic = states.CARRY
        return self.place_output(output, BOOL)

    cdef bint is_in_doubt(self, Wish wish) except -1:
        """Whether a result that has been reduced may have wrapped."""
        cdef Segments segments = self.segments
        if wish.reduction.name == "prod":
            return True
        if self.tracks.plan.recipe.watch:
            return atomic_load(&self.watch.alarmed)
        cdef double factor = 1 if segments.factors is None else largest_magnitude(segments.factors)
        return may_wrap(segments.values, factor * segments.entries)

    cdef Wish add_wish(self, Reduction reduction, object dtype, bint filled):
        cdef Wish wish = Wish.__new__(Wish)
        cdef Kind kind = self.segments.kind
        reduction.require_takes(self.segments)
        wish.reduction, wish.guard = reduction, -1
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
        wish.may_wrap = is_integer(output.read) and "wraps" in reduction.traits
        if wish.may_wrap and not self.whole:  # the chunks cannot be read again
            wish.guard = self.add_guard(reduction)
        wish.filled = filled or dtype is not None and not is_time(wish.natural) and (
            wish.wanted != wish.natural and reduction.is_extreme)
        if wish.filled and self.emptiness == FROM_SORTING:
            output = COUNTING.source(&self.needs, table.I64)
            output.statistic, output.read = states.EMPTY, table.I64
            self.emptiness = self.place_output(output, BOOL)
        self.wishes.append(wish)
        return wish

    cdef int bind(self, cnp.ndarray sink) except -1:
        """Lay the arrays out, and choose how each track gets its values. No op may follow."""
        self.storage = self.segments.lay_out(&self.tracks.plan, sink, True)
        cdef Wish wish
        for wish in self.wishes if self.whole and self.segments.factors is None else ():
            if wish.may_wrap and wish.reduction.name == "sum" and size_of(self.segments.kind) == 8:
                begin_watch(&self.watch, array_kind(self.segments.values), self.segments.entries)
                self.tracks.plan.recipe.watch = &self.watch
                self.tracks.each[self.tracks.outputs[wish.output].track].watched = True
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
        cdef Recipe recipe = Recipe(
            track.op, track.product, track.loaded, False, True, tracks.plan.recipe.watch)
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

    cdef list reduce(self, SegmentMethod method):
        """The outputs."""
        cdef Records records
        cdef list arrays = self.new_outputs()
        if method == WITHOUT_STATES:
            self.segments.verify()
        elif method == IN_SEGMENT_RUNS:
            if walk_offsets(self.tracks, self.segments.offsets, self.segments.entries):
                self.segments.explain_failure()
        elif method == AS_SCATTER:
            self.scatter(arrays)
        else:
            records = self.start()
            walk_ids(self.tracks, self.segments, REDUCING, records)
            self.finish(records)
            self.table = None
        return arrays

    cdef cnp.ndarray guard_for(self, Wish wish, list arrays):
        """See `add_guard`. None where the result cannot have wrapped."""
        if wish.guard >= 0:
            return arrays[wish.guard]
        if not (wish.may_wrap and self.is_in_doubt(wish)):
            return None
        cdef Reducer again = new_reducer(self.segments, REDUCING, self.needs.skipna, True, 1)
        again.add_guard(wish.reduction)
        again.bind(None)
        return again.reduce(method_for(again.tracks, self.segments))[0]

    cdef cnp.ndarray exact_result(self, Wish wish, cnp.ndarray result, cnp.ndarray guard):
        cdef int axis = self.segments.axis, axes = <int>len(self.segments.ids.arrays)
        subject = f"the {'sum' if wish.reduction.name == 'sum' else 'product'} of segment"
        if is_time(wish.natural):
            refuse_overflow(guard, subject, wish.natural, "", axis, axes)
            return result
        return exact_totals(result, guard, wish.wanted, subject, "; pass dtype=float", axis, axes)

    cdef cnp.ndarray read_fill(self, Wish wish, object fill_value):
        if fill_value is None and wish.filled and self.needs.skipna:
            fill_value = np.nan
        elif fill_value is None and wish.filled:
            fill_value = rules_of(
                table.MIN if "highest" in wish.reduction.traits else table.MAX
            ).identity(FLOAT64 if is_complex(kind_of(wish.wanted)) else wish.wanted)
        return None if fill_value is None else value_as(fill_value, wish.wanted, "fill_value")

    cdef int fill_empty(self, cnp.ndarray result, cnp.ndarray fill, list arrays) except -1:
        if self.emptiness < 0:
            return self.segments.write_counts(result, result.ndim - self.segments.ndim, fill)
        np.copyto(result, fill, where=self.segments.transpose_back(arrays[self.emptiness]))
        return 0

    cdef cnp.ndarray deliver(self, Wish wish, list arrays, cnp.ndarray quantiles, cnp.ndarray fill):
        cdef Segments segments = self.segments
        cdef cnp.ndarray guard, result
        if wish.output == FROM_COUNTS:
            result = segments.new_result(INT64, False)
        elif wish.output == FROM_SORTING:
            if not wish.reduction.needs_q:
                result = quantiles[len(quantiles) - 1]
            else:
                result = quantiles[:len(self.q)] if self.q.ndim else quantiles[0]
            result = result.copy() if len(self.wishes) > 1 else result
        else:
            result, guard = arrays[wish.output], self.guard_for(wish, arrays)
            result = result if guard is None else self.exact_result(wish, result, guard)
        result = segments.transpose_back(result, result.ndim - segments.ndim)
        if wish.output == FROM_COUNTS:
            segments.write_counts(result, 0, None)
        if fill is not None:
            check_broadcast("fill_value", shape_of(fill), shape_of(result))
        if is_time(wish.natural):
            result = value_as(result.view(wish.natural), wish.wanted, "the result")
        elif result.descr != wish.wanted:
            if fill is not None and is_integer(array_kind(result)):
                # What stands in an empty segment need not fit the dtype.
                self.fill_empty(result, np.zeros((), result.dtype), arrays)
            result = converted(result, wish.wanted, "the result")
        if fill is not None:
            self.fill_empty(result, fill, arrays)
        return result


cdef Reducer new_reducer(Segments segments, Purpose purpose, bint skipna, bint whole, intp ops):
    """Unless it is given the `whole` input, it can count only in its states."""
    cdef Reducer reducer = Reducer.__new__(Reducer)
    reducer.memory = scratch(sizeof(Tracks) + (2 * ops + 1) * sizeof(Output), False)
    cdef Tracks* tracks = <Tracks*>reducer.memory.data
    begin_tracks(
        tracks, <Output*>(tracks + 1), purpose, segments.before, segments.length, segments.width)
    reducer.tracks, reducer.segments, reducer.wishes, reducer.dtypes = tracks, segments, [], []
    tracks.weighted, reducer.emptiness, reducer.whole = segments.weighted, FROM_SORTING, whole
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


cpdef int check_fill_units(object values, object op, tuple fills) except -1:
    for name, fill in zip(op if isinstance(op, (tuple, list)) else [op], fills):
        if name not in ("var", "prod"):  # whose results are in a power of the unit
            require_same_units(values, "values", fill, "fill_value")
    return 0
