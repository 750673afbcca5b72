"""The states of a reduction as data, for a back end that has its input in chunks."""

cdef struct Merging:
    const Aggregation* agg
    Records records, others
    const intp* picks
    intp count
    intp before


cdef void merge_rows(void* context, intp plane, Worker* worker) noexcept nogil:
    cdef const Merging* job = <Merging*>context
    cdef intp row = 0
    while row < job.count and not stopped(worker, BLOCK * job.agg.width):
        merge_records(
            job.agg, moved(job.records, plane * job.agg.length, 0), job.picks + row,
            moved(job.others, plane * job.count + row, 0), min(job.count - row, <intp>BLOCK))
        row += BLOCK


def segment_numbers(segment_ids, num_segments, mode, ignore, /):
    """Each entry's segment as one int64, or -1 where it is skipped."""
    keys = segment_ids if isinstance(num_segments, tuple) else [segment_ids]
    shape = broadcast_shape(list(map(np.shape, keys)), "segment_ids")
    cdef Segments segments = read_segments("values", np.broadcast_to(0, shape), False, segment_ids,
                                           num_segments, None, 0, mode, ignore, None)
    return segments.numbers()


@cython.final
cdef class Partial:
    """`segment_reduce` in steps. A table of states is an array of bytes.

    Tables fit together if their calls differ only in the entries and in the number of segments.
    """
    cdef Reducer reducer

    def __init__(
        self, values, segment_ids, num_segments, op, *, weights, q, axis, mode="drop", ignore=None,
        gather=None, scale, fill_value, skipna, ddof, dtype
    ):
        """Of `fill_value`, it matters only which items are None."""
        reductions = read_ops(op, scale is not None, weights is not None, q is not None)
        cdef Segments segments = read_segments(
            "values", values, True, segment_ids, num_segments, None, axis, mode, ignore, gather)
        segments.take_factors(scale, weights)
        self.reducer = reducer_for(
            segments, reductions, one_for_each(dtype, "dtype", op),
            one_for_each(fill_value, "fill_value", op), skipna, ddof, q, False)

    @property
    def cell_bytes(self):
        return self.reducer.agg.cell_bytes

    @property
    def placed(self):
        """Whether some op depends on the positions of the entries."""
        return self.reducer.needs.placed

    cdef Records records_in(self, cnp.ndarray table, intp length) except *:
        cdef const Aggregation* agg = self.reducer.agg
        cdef intp cells = padded(self.reducer.segments.before * length * agg.width)
        if not cnp.PyArray_ISCARRAY_RO(table) or <size_t>table.data % 8 or (
                cnp.PyArray_NBYTES(table) != cells * agg.cell_bytes):
            raise ValueError("the chunks' shapes do not match those of their array")
        return Records(table.data, cells, agg.width, 0, 0)

    def summarise(self):
        """The table of the call's entries."""
        cdef Aggregation* agg = self.reducer.agg
        cdef Segments segments = self.reducer.segments
        cdef intp words = padded(agg.rows * agg.width) // 8 * agg.cell_bytes
        cdef cnp.ndarray table = allocate(
            1, &words, np.dtype(np.int64), False, segments.cause, segments.cause_value)
        if self.reducer.has_cells():
            start_table(agg, self.records_in(table, agg.length), agg.rows)
            walk_ids(agg, segments, REDUCING, self.records_in(table, agg.length))
        else:
            segments.verify()
        return table

    def quantiles(self):
        return self.reducer.quantiles()

    def positions(self, cnp.ndarray table not None):
        """Views of the positions that the states hold, which are -1 where they have none."""
        cdef const Aggregation* agg = self.reducer.agg
        cdef intp k, start, cells = self.records_in(table, agg.length).cells
        views = []
        for k in range(agg.count):
            if agg.each[k].state in (
                    StateKind.BEST, StateKind.WHOLE_BEST, StateKind.EDGE, StateKind.WHOLE_EDGE):
                start = agg.each[k].offset * cells // 8
                fields = table[start:start + 2 * agg.rows * agg.width]
                views.append(fields.reshape(agg.rows, 2, agg.width)[:, 0])
        return views

    def merge(self, cnp.ndarray table not None, other, picks):
        """Segment i of the other table goes into segment picks[i] of this one."""
        cdef const Aggregation* agg = self.reducer.agg
        cdef cnp.ndarray rows = np.arange(agg.length)[picks]
        cdef cnp.ndarray others = np.require(other, None, ["C", "A"])
        cdef Merging job = Merging(
            agg, self.records_in(table, agg.length), self.records_in(others, len(rows)),
            <intp*>rows.data, len(rows), self.reducer.segments.before)
        if self.reducer.has_cells():
            run(merge_rows, &job, job.before, 1, cnp.PyArray_SIZE(others))

    def finish(self, table):
        """The outputs, which `deliver` takes."""
        cdef const Aggregation* agg = self.reducer.agg
        cdef cnp.ndarray aligned = np.require(table, None, ["C", "A"])
        cdef list arrays = self.reducer.new_outputs()
        if self.reducer.has_cells():
            self.reducer.finish(self.records_in(aligned, agg.length))
        return arrays

    def deliver(self, intp number, list arrays not None, cnp.ndarray quantiles, fill_value):
        """The result of one op. It may write to the arrays."""
        cdef Aggregate aggregate = self.reducer.aggregates[number]
        fill = self.reducer.read_fill(aggregate, fill_value)
        return self.reducer.deliver(aggregate, arrays, quantiles, fill)
