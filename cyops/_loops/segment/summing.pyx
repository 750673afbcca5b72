# Sums of runs, whose totals stay in registers. Rows are added in the order of a scatter.
from libc.string cimport memset

from cyops._loops.base.fetching cimport FAR_ROWS, LINE, NEAR_ROWS, prefetch_span, prefetch_span_near
from cyops._loops.base.lanes cimport SUM_LANES
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport (
    as_double,
    as_float,
    double_bits,
    float_bits,
    intp,
    prefetch,
    prefetch_near,
    usually,
)
from cyops._loops.base.table cimport F32, Batch, row_at
from cyops._loops.base.widening cimport WIDENED, add_widened
from cyops._loops.segment.table cimport WHOLE_ROWS, Updates, runs_loop, segment_loops, windows_loop
from cyops._loops.segment.windows cimport window_at


cdef extern from "cyops/_loops/segment/folding.h" nogil:
    void fold_lanes "cyops_fold_lanes"(double* folded, const double* lanes)

cdef enum:
    HELD_COLUMNS = 64  # eight AVX-512 registers
    FOLDED_RUNS = 64

cdef double[HELD_COLUMNS] no_totals
cdef double[2 * SUM_LANES] run_masks  # all bits are set up to the middle, and then none


cdef inline void add_row(
    double* totals, const real_t* values, intp count, const real_t* factor
) noexcept nogil:
    cdef intp j
    if real_t is float and WIDENED > 1 and count % WIDENED == 0:
        for j in range(count // WIDENED):
            add_widened(totals + WIDENED * j, values + WIDENED * j, factor)
    elif factor:
        for j in range(count):
            totals[j] += values[j] * factor[0]
    else:
        for j in range(count):
            totals[j] += values[j]


cdef inline intp add_columns(
    real_t* types, const Updates* updates, intp k, intp column, intp count, bint scaled
) noexcept nogil:
    """Those of run k. Returns the column after them."""
    cdef double[HELD_COLUMNS] held
    cdef const Batch* b = &updates.batch
    cdef char* record = row_at(b.target, k)
    cdef const real_t* row
    cdef real_t factor = 1
    cdef intp i, j
    cdef const double* before = (
        &no_totals[0] if updates.pattern == WHOLE_ROWS else <double*>record + column)
    for j in range(count):
        held[j] = before[j] + 0.0  # a mere copy would go through memory
    for i in range(updates.ends[k - 1] if k else 0, updates.ends[k]):
        if i + FAR_ROWS < b.source.reach:
            row = <const real_t*>row_at(b.source, i + FAR_ROWS) + column
            prefetch_span(row, count * sizeof(real_t))
            prefetch(row + count - 1)
        if i + NEAR_ROWS < b.source.reach:
            row = <const real_t*>row_at(b.source, i + NEAR_ROWS) + column
            prefetch_span_near(row, count * sizeof(real_t))
            prefetch_near(row + count - 1)
        row = <const real_t*>row_at(b.source, i) + column
        if scaled:
            factor = (<const real_t*>row_at(b.factors, i))[0]
        add_row(held, row, count, &factor if scaled else <real_t*>NULL)
    if updates.pattern == WHOLE_ROWS:
        for j in range(count):
            (<real_t*>record)[column + j] = <real_t>held[j]
    else:
        for j in range(count):
            (<double*>record)[column + j] = held[j]
    return column + count


cdef inline void add_runs_of_rows(real_t* types, Updates updates, bint scaled) noexcept nogil:
    cdef intp k, column, width = updates.batch.width
    for k in range(updates.runs):
        column = 0
        while column + HELD_COLUMNS <= width:
            column = add_columns(types, &updates, k, column, HELD_COLUMNS, scaled)
        if width & 32:
            column = add_columns(types, &updates, k, column, 32, scaled)
        while column + 8 <= width:
            column = add_columns(types, &updates, k, column, 8, scaled)
        if width & 4:
            column = add_columns(types, &updates, k, column, 4, scaled)
        if width & 2:
            column = add_columns(types, &updates, k, column, 2, scaled)
        if width & 1:
            add_columns(types, &updates, k, column, 1, scaled)


cdef inline void add_rows_of(real_t* types, const Updates* updates) noexcept nogil:
    if updates.batch.factors.data:
        add_runs_of_rows(types, updates[0], True)
    else:
        add_runs_of_rows(types, updates[0], False)


cdef void add_rows(void* unused, const Updates* updates) noexcept nogil:
    if updates.kind == F32:
        add_rows_of(<float*>NULL, updates)
    else:
        add_rows_of(<double*>NULL, updates)


cdef inline real_t masked_item(const real_t* values, const real_t* masks, int j) noexcept nogil:
    if real_t is float:
        return as_float(float_bits(values[j]) & float_bits(masks[j]))
    else:
        return as_double(double_bits(values[j]) & double_bits(masks[j]))


cdef inline void fold_last(
    const double* before, const real_t* last, intp count, double* folded
) noexcept nogil:
    """Add `count` values to the lanes, which start from any `before`, and fold those into four."""
    cdef const real_t* masks = <const real_t*>&run_masks[<intp>SUM_LANES] - count
    cdef double[SUM_LANES] lanes
    cdef int j
    for j in range(SUM_LANES):
        lanes[j] = masked_item(last, masks, j)
        if before:
            lanes[j] += before[j]
    fold_lanes(folded, lanes)


cdef inline void fetch_window(const real_t* values, intp prefetch_distance) noexcept nogil:
    prefetch_span_near(<const char*>values + prefetch_distance, SUM_LANES * sizeof(real_t))


cdef void fold_windows(
    double* folded, const real_t* values, intp count, intp prefetch_distance, const real_t* last,
    intp left
) noexcept nogil:
    """Called through the table: inlined in a larger loop, its lanes stay out of registers."""
    cdef double[SUM_LANES] lanes
    cdef intp j, i = SUM_LANES
    fetch_window(values, prefetch_distance)
    fetch_window(values + count, prefetch_distance)
    for j in range(SUM_LANES):
        lanes[j] = values[j] + 0.0  # a mere copy would go through memory
    while i < count:
        fetch_window(values + i, prefetch_distance)
        for j in range(SUM_LANES):
            lanes[j] += values[i + j]
        i += SUM_LANES
    fold_last(&lanes[0], last, left, folded)


cdef inline void fold_run(
    const real_t* values, intp first, intp end, const Batch* batch, double* folded
) noexcept nogil:
    """One of any length."""
    cdef real_t[SUM_LANES] spare
    cdef intp whole = max(end - first - 1, 0) & -SUM_LANES, left = end - first - whole
    cdef const real_t* last = <const real_t*>window_at(
        values, sizeof(real_t), end - left, SUM_LANES, batch.count, spare)
    if whole:
        segment_loops().fold_windows[real_t is double](
            folded, values + first, whole, batch.prefetch_distance, last, left)
    else:
        fold_last(&no_totals[0], last, left, folded)


cdef inline void fold_runs(
    const real_t* values, const Updates* updates, intp done, intp count, double* folded
) noexcept nogil:
    cdef intp k, end, first = updates.ends[done - 1] if done else 0
    for k in range(count):
        prefetch(<const char*>(values + first) + updates.batch.prefetch_distance)
        prefetch_near(<const char*>(values + first) + 8 * <intp>LINE)
        end = updates.ends[done + k]
        if usually(end <= first + SUM_LANES <= updates.batch.count):
            fold_last(<double*>NULL, values + first, end - first, folded + 4 * k)
        else:
            fold_run(values, first, end, &updates.batch, folded + 4 * k)
        first = end


cdef void add_runs(
    double* totals, intp fields, const real_t* values, const Updates* given
) noexcept nogil:
    """Their records follow one another. The last four lanes of many runs are added up at once."""
    cdef Updates updates = given[0]
    cdef double[FOLDED_RUNS][4] folded
    cdef const double* lanes
    cdef intp k, count, done = 0
    totals += updates.batch.target.picks[0] * fields
    while done < updates.runs:
        count = min(updates.runs - done, <intp>FOLDED_RUNS)
        fold_runs(values, &updates, done, count, folded[0])
        for k in range(count):
            lanes = folded[k]
            totals[(done + k) * fields] += (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
        done += count


cdef void install_summing() noexcept:
    memset(run_masks, 255, sizeof(run_masks) // 2)
    segment_loops().add_runs[0] = <runs_loop>add_runs[float]
    segment_loops().add_runs[1] = <runs_loop>add_runs[double]
    segment_loops().fold_windows[0] = <windows_loop>fold_windows[float]
    segment_loops().fold_windows[1] = <windows_loop>fold_windows[double]
    segment_loops().add_rows = add_rows
