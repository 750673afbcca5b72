"""Turns a call's ops into accumulators and outputs, runs them, and gives each op its result."""

cdef enum:
    # Entries in the mean segment. With fewer, a new extreme is no rare case, and several ops are
    # quicker in the cells of a scatter.
    FEWEST_FLAT = 64

cdef cnp.ndarray HALF = np.array([0.5])
cdef Reduction COUNTING = reduction_for("count", None, None)


@cython.final
@cython.no_gc
@cython.internal
cdef class Aggregate:
    """One op of a call."""
    cdef Reduction reduction
    cdef cnp.dtype natural, wanted
    cdef bint filled
    cdef intp output
    cdef bint may_wrap  # it is a sum or a product in 64 bits
    cdef intp guard  # the output that shows where it has, or -1


@cython.final
@cython.no_gc
@cython.internal
cdef class Reducer:
    cdef Aggregation* agg
    cdef Needs needs
    cdef Segments segments
    cdef bint whole  # it is given all the entries, and not a chunk
    cdef list aggregates
    cdef list dtypes  # of the outputs
    cdef cnp.ndarray memory  # for the accumulators and their outputs
    cdef intp emptiness  # the output that is True in an empty segment
    cdef OverflowCheck overflow
    cdef cnp.ndarray q
    cdef object storage, table

    cdef intp place_output(self, Output output, cnp.dtype dtype) except? -9:
        """Floats are rounded to their dtype as they are written. Integers keep what they fit."""
        if output.acc < 0:
            return output.acc
        if is_time(dtype):
            dtype = INT64
        elif is_inexact(output.read) and not cnp.PyArray_ISNBO(dtype.byteorder):
            dtype = dtype_of(output.read)
        self.dtypes.append(dtype)
        return add_output(self.agg, output, dtype)

    cdef intp add_guard(self, Reduction reduction) except -1:
        """An output that shows where the op's result has wrapped. Returns its number.

        That is the same result in float64, or for times the carry out of their 64 bits.
        """
        if self.segments.kind != Kind.TIME:
            return self.place_output(reduction.source(&self.needs, Kind.F64), FLOAT64)
        cdef Output output = reduction.source(&self.needs, Kind.I64)
        output.statistic = Statistic.CARRY
        return self.place_output(output, BOOL)

    cdef bint is_in_doubt(self, Aggregate aggregate) except -1:
        """Whether a result that has been reduced may have wrapped."""
        cdef Segments segments = self.segments
        if aggregate.reduction.name == "prod":
            return True
        if self.agg.walk.recipe.overflow:
            return atomic_load(&self.overflow.suspected)
        cdef double factor = 1 if segments.factors is None else largest_magnitude(segments.factors)
        return may_wrap(segments.values, factor * segments.entries)

    cdef Aggregate add_aggregate(self, Reduction reduction, object dtype, bint filled):
        cdef Aggregate aggregate = Aggregate.__new__(Aggregate)
        cdef Kind kind = self.segments.kind
        reduction.require_takes(self.segments)
        aggregate.reduction, aggregate.guard = reduction, -1
        aggregate.natural = reduction.dtype(self.segments.dtype, &self.needs)
        aggregate.wanted = aggregate.natural if dtype is None else as_dtype(dtype)
        self.needs.widened = aggregate.wanted.itemsize > aggregate.natural.itemsize
        if not is_time(aggregate.natural):
            number_kind(aggregate.wanted, "dtype")
        require_convertible(aggregate.natural, aggregate.wanted, "the result")
        cdef Output output = reduction.source(
            &self.needs, Kind.I64 if kind == Kind.TIME else
            widest(Kind.F64 if self.segments.weighted and not is_complex(kind) else kind))
        cdef bint rounds = is_inexact(output.read) and not is_half(output.read)
        aggregate.output = self.place_output(
            output, aggregate.wanted if rounds else aggregate.natural)
        aggregate.may_wrap = is_integer(output.read) and "wraps" in reduction.traits
        if aggregate.may_wrap and not self.whole:  # the chunks cannot be read again
            aggregate.guard = self.add_guard(reduction)
        aggregate.filled = filled or dtype is not None and not is_time(aggregate.natural) and (
            aggregate.wanted != aggregate.natural and reduction.is_extreme)
        if aggregate.filled and self.emptiness == FROM_SORTING:
            output = COUNTING.source(&self.needs, Kind.I64)
            output.statistic, output.read = Statistic.EMPTY, Kind.I64
            self.emptiness = self.place_output(output, BOOL)
        self.aggregates.append(aggregate)
        return aggregate

    cdef int bind(self, cnp.ndarray sink) except -1:
        """Lay the arrays out, and choose how each accumulator gets its values. No op may follow."""
        self.storage = self.segments.lay_out(&self.agg.walk, sink, True)
        cdef Aggregate aggregate
        for aggregate in self.aggregates if self.whole and self.segments.factors is None else ():
            if aggregate.may_wrap and aggregate.reduction.name == "sum" and (
                    size_of(self.segments.kind) == 8):
                begin_overflow_check(
                    &self.overflow, array_kind(self.segments.values), self.segments.entries)
                self.agg.walk.recipe.overflow = &self.overflow
                self.agg.each[self.agg.outputs[aggregate.output].acc].checked = True
        return bind_accumulators(self.agg, &self.needs, self.segments.are_slots())

    cdef bint has_cells(self) noexcept:
        return self.agg.count and self.agg.rows and self.agg.width

    cdef list new_outputs(self):
        cdef intp k
        cdef list arrays = [self.segments.new_result(dtype, False) for dtype in self.dtypes]
        for k in range(self.agg.output_count):
            self.agg.outputs[k].data = (<cnp.ndarray>arrays[k]).data
        return arrays

    cdef cnp.ndarray quantiles(self):
        """The quantiles at `q`, and then the median. None if no op wants any."""
        cdef Aggregate aggregate
        cdef cnp.ndarray levels = self.q
        for aggregate in self.aggregates:
            if aggregate.output == FROM_SORTING and not aggregate.reduction.needs_q:
                levels = HALF if self.q is None else np.append(self.q, HALF)
        return None if levels is None else quantiles_of(
            self.segments, levels.ravel(), self.needs.skipna)

    cdef Records start(self) except *:
        """Allocate the table of states, and give each its starting value."""
        self.table = new_table(
            self.agg, self.agg.rows, self.segments.cause, self.segments.cause_value)
        cdef Records records = records_of(self.agg, self.table, self.agg.rows)
        start_table(self.agg, records, self.agg.rows)
        return records

    cdef int scatter(self, list arrays) except -1:
        """Scatter into the table of a lone SCATTERED state, which may be the output itself."""
        cdef Aggregation* agg = self.agg
        cdef const Accumulator* acc = &agg.each[0]
        cdef Segments segments = self.segments
        cdef bint direct = (
            len(arrays) == 1 and agg.outputs.kind == acc.cell and not agg.divides)
        # Few entries leave most pages of zeros untouched.
        cdef bint sparse = acc.op == Op.ADD and segments.entries < segments.length // 256
        cdef cnp.ndarray cells = (arrays[0] if direct and not sparse
                                  else segments.new_result(dtype_of(acc.cell), sparse))
        cdef Records records = Records(cells.data, 0, agg.width, 0, 0)
        cdef Recipe recipe = Recipe(
            acc.op, acc.product, acc.loaded, False, True, agg.walk.recipe.overflow)
        if not sparse:
            start_table(agg, records, agg.rows)
        scatter_into(&recipe, cells, segments.axis, segments.ids, segments.values, segments.name,
                     segments.factors)
        if not direct:
            return self.finish(records)
        arrays[0] = cells
        return 0

    cdef int finish(self, Records records) except -1:
        return finish_table(self.agg, records, self.agg.rows,
                            self.segments.counts() if self.agg.divides else None)

    cdef list reduce(self, SegmentMethod method):
        """Run the method, and return the outputs."""
        cdef Records records
        cdef list arrays = self.new_outputs()
        if method == WITHOUT_STATES:
            self.segments.verify()
        elif method == IN_SEGMENT_RUNS:
            if walk_offsets(self.agg, self.segments.offsets, self.segments.entries):
                self.segments.explain_failure()
        elif method == AS_SCATTER:
            self.scatter(arrays)
        else:
            records = self.start()
            walk_ids(self.agg, self.segments, REDUCING, records)
            self.finish(records)
            self.table = None
        return arrays

    cdef cnp.ndarray guard_for(self, Aggregate aggregate, list arrays):
        """See `add_guard`. None where the result cannot have wrapped."""
        if aggregate.guard >= 0:
            return arrays[aggregate.guard]
        if not (aggregate.may_wrap and self.is_in_doubt(aggregate)):
            return None
        cdef Reducer again = new_reducer(self.segments, REDUCING, self.needs.skipna, True, 1)
        again.add_guard(aggregate.reduction)
        again.bind(None)
        return again.reduce(plan_reduction(again.agg, self.segments))[0]

    cdef cnp.ndarray exact_result(self, Aggregate aggregate, cnp.ndarray result, cnp.ndarray guard):
        cdef int axis = self.segments.axis, axes = <int>len(self.segments.ids.arrays)
        subject = f"the {'sum' if aggregate.reduction.name == 'sum' else 'product'} of segment"
        if is_time(aggregate.natural):
            refuse_overflow(guard, subject, aggregate.natural, "", axis, axes)
            return result
        return exact_totals(
            result, guard, aggregate.wanted, subject, "; pass dtype=float", axis, axes)

    cdef cnp.ndarray read_fill(self, Aggregate aggregate, object fill_value):
        if fill_value is None and aggregate.filled and self.needs.skipna:
            fill_value = np.nan
        elif fill_value is None and aggregate.filled:
            fill_value = rules_of(
                Op.MIN if "highest" in aggregate.reduction.traits else Op.MAX
            ).identity(FLOAT64 if is_complex(kind_of(aggregate.wanted)) else aggregate.wanted)
        return None if fill_value is None else value_as(fill_value, aggregate.wanted, "fill_value")

    cdef int fill_empty(self, cnp.ndarray result, cnp.ndarray fill, list arrays) except -1:
        if self.emptiness < 0:
            return self.segments.write_counts(result, result.ndim - self.segments.ndim, fill)
        np.copyto(result, fill, where=self.segments.transpose_back(arrays[self.emptiness]))
        return 0

    cdef cnp.ndarray deliver(
        self, Aggregate aggregate, list arrays, cnp.ndarray quantiles, cnp.ndarray fill
    ):
        cdef Segments segments = self.segments
        cdef cnp.ndarray guard, result
        if aggregate.output == FROM_COUNTS:
            result = segments.new_result(INT64, False)
        elif aggregate.output == FROM_TAKING:
            result = segments.edge_rows(aggregate.reduction.name == "last")
        elif aggregate.output == FROM_SORTING:
            if not aggregate.reduction.needs_q:
                result = quantiles[len(quantiles) - 1]
            else:
                result = quantiles[:len(self.q)] if self.q.ndim else quantiles[0]
            result = result.copy() if len(self.aggregates) > 1 else result
        else:
            result, guard = arrays[aggregate.output], self.guard_for(aggregate, arrays)
            result = result if guard is None else self.exact_result(aggregate, result, guard)
        result = segments.transpose_back(result, result.ndim - segments.ndim)
        if aggregate.output == FROM_COUNTS:
            segments.write_counts(result, 0, None)
        if fill is not None:
            check_broadcast("fill_value", shape_of(fill), shape_of(result))
        if is_time(aggregate.natural):
            result = value_as(result.view(aggregate.natural), aggregate.wanted, "the result")
        elif result.descr != aggregate.wanted:
            if fill is not None and is_integer(array_kind(result)):
                # What stands in an empty segment need not fit the dtype.
                self.fill_empty(result, np.zeros((), result.dtype), arrays)
            result = converted(result, aggregate.wanted, "the result")
        if fill is not None:
            self.fill_empty(result, fill, arrays)
        return result


cdef Reducer new_reducer(Segments segments, Purpose purpose, bint skipna, bint whole, intp ops):
    """For a chunk, and not the `whole` input, the counts are kept in the states, to be merged."""
    cdef Reducer reducer = Reducer.__new__(Reducer)
    reducer.memory = new_scratch(sizeof(Aggregation) + (2 * ops + 1) * sizeof(Output), False)
    cdef Aggregation* agg = <Aggregation*>reducer.memory.data
    begin_aggregation(
        agg, <Output*>(agg + 1), purpose, segments.before, segments.length, segments.width)
    reducer.agg, reducer.segments, reducer.aggregates, reducer.dtypes = agg, segments, [], []
    agg.weighted, reducer.emptiness, reducer.whole = segments.weighted, FROM_SORTING, whole
    agg.order = NULL if segments.order is None else <intp*>segments.order.data
    skipna &= is_inexact(segments.kind) or segments.kind == Kind.TIME
    reducer.needs = Needs(
        agg, segments.kind, segments.factors is not None and not segments.weighted, skipna,
        skipna or segments.weighted or purpose == SCANNING or not whole,
        segments.width == 1 and (
            segments.offsets is not None or not whole
            or ops > 1 and segments.entries >= FEWEST_FLAT * <double>segments.length),
        segments.offsets is not None,
        purpose == REDUCING and not skipna and can_take_rows(segments), purpose == SCANNING,
        purpose == REDUCING and ops == 1 and whole and segments.offsets is None,
        False, False, False, False, False, False)
    return reducer


cdef cnp.ndarray read_q(object q):
    cdef cnp.ndarray given = as_array(q, "q")
    if category_of(array_kind(given)) > REAL:
        raise TypeError(f"q has dtype {given.dtype}, but must be real")
    if given.ndim > 1:
        raise ValueError(f"q has shape {shape_of(given)}, but must be a number or have one axis")
    levels = given.astype(np.float64)
    for where in np.argwhere(~((levels >= 0) & (levels <= 1))).tolist():
        raise about_item(
            ValueError, "q", where, f"= {given[tuple(where)]}, but must be from 0 to 1")
    return levels


cdef Reducer reducer_for(
    Segments segments, list reductions, tuple dtypes, tuple fills, object skipna, object ddof,
    object q, bint whole
):
    cdef Reducer reducer = new_reducer(segments, REDUCING, skipna, whole, len(reductions))
    cdef Reduction reduction
    cdef intp k
    reducer.agg.ddof = as_size(ddof, "ddof")
    reducer.q = None if q is None else read_q(q)
    for reduction in reductions:
        note_needs(&reducer.needs, reduction)
    for k in range(len(reductions)):
        reducer.add_aggregate(reductions[k], dtypes[k], fills[k] is not None)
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
