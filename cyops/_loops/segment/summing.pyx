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
from cyops._loops.base.table cimport C64, C128, F32, Batch, apply_loop, row_at
from cyops._loops.segment.table cimport WHOLE_ROWS, Feed, runs_loop, segment_loops, windows_loop
from cyops._loops.segment.windows cimport window_at


cdef extern from "cyops/_loops/segment/widening.h" nogil:
    const intp WIDENED "CYOPS_WIDENED"
    void add_widened "cyops_add_widened"(double* totals, const float* values, const float* factor)

cdef extern from "cyops/_loops/segment/folding.h" nogil:
    void fold_lanes "cyops_fold_lanes"(double* folded, const double* lanes)

cdef enum:
    HELD_COLUMNS = 64  # eight AVX-512 registers
    FOLDED_RUNS = 64

cdef double[HELD_COLUMNS] no_totals
cdef double[2 * SUM_LANES] run_masks  # all bits are set up to the middle, and then none


cdef inline void add_row(
    double* totals, const real_t* values, intp step, intp count, const real_t* factor
) noexcept nogil:
    cdef intp j
    if real_t is float and WIDENED > 1 and step == 1 and count % WIDENED == 0:
        for j in range(count // WIDENED):
            add_widened(totals + WIDENED * j, values + WIDENED * j, factor)
    elif factor:
        for j in range(count):
            totals[j] += values[j * step] * factor[0]
    else:
        for j in range(count):
            totals[j] += values[j * step]


cdef inline intp add_columns(
    real_t* types, const Feed* feed, intp k, intp column, intp step, intp count, bint scaled
) noexcept nogil:
    """Those of run k. Returns the column after them."""
    cdef double[HELD_COLUMNS] held
    cdef const Batch* b = &feed.batch
    cdef char* record = row_at(b.target, k)
    cdef const real_t* row
    cdef real_t factor = 1
    cdef intp i, j
    cdef const double* before = (
        &no_totals[0] if feed.walk == WHOLE_ROWS else <double*>record + column)
    for j in range(count):
        held[j] = before[j] + 0.0  # a mere copy would go through memory
    for i in range(feed.ends[k - 1] if k else 0, feed.ends[k]):
        if step == 1 and i + FAR_ROWS < b.source.reach:
            row = <const real_t*>row_at(b.source, i + FAR_ROWS) + column
            prefetch_span(row, count * sizeof(real_t))
            prefetch(row + count - 1)
        if step == 1 and i + NEAR_ROWS < b.source.reach:
            row = <const real_t*>row_at(b.source, i + NEAR_ROWS) + column
            prefetch_span_near(row, count * sizeof(real_t))
            prefetch_near(row + count - 1)
        row = <const real_t*>row_at(b.source, i) + column * step
        if scaled:
            factor = (<const real_t*>row_at(b.factors, i))[0]
        add_row(held, row, step, count, &factor if scaled else <real_t*>NULL)
    if feed.walk == WHOLE_ROWS:
        for j in range(count):
            (<real_t*>record)[column + j] = <real_t>held[j]
    else:
        for j in range(count):
            (<double*>record)[column + j] = held[j]
    return column + count


cdef inline void add_runs_of_rows(real_t* types, Feed feed, intp step, bint scaled) noexcept nogil:
    """Columns that lie apart are streams, of which only a few can be followed at once."""
    cdef intp k, column, width = feed.batch.width
    for k in range(feed.runs):
        column = 0
        while step == 1 and column + HELD_COLUMNS <= width:
            column = add_columns(types, &feed, k, column, 1, HELD_COLUMNS, scaled)
        if step == 1 and width & 32:
            column = add_columns(types, &feed, k, column, 1, 32, scaled)
        while column + 8 <= width:
            column = add_columns(types, &feed, k, column, step, 8, scaled)
        if width & 4:
            column = add_columns(types, &feed, k, column, step, 4, scaled)
        if width & 2:
            column = add_columns(types, &feed, k, column, step, 2, scaled)
        if width & 1:
            add_columns(types, &feed, k, column, step, 1, scaled)


cdef inline void add_rows_of(real_t* types, const Feed* feed) noexcept nogil:
    if feed.batch.factors.data:
        add_runs_of_rows(types, feed[0], 1, True)
    elif feed.column_step != sizeof(real_t):
        add_runs_of_rows(types, feed[0], feed.column_step // <intp>sizeof(real_t), False)
    else:
        add_runs_of_rows(types, feed[0], 1, False)


cdef inline intp parts_of(const Feed* feed) noexcept nogil:
    """Complex values are twice as many reals, whose parts keep to the even and the odd places."""
    return 1 + ((feed.kind == C64) | (feed.kind == C128))


cdef void add_rows(void* unused, void* also_unused, const Feed* given) noexcept nogil:
    cdef Feed feed = given[0]
    feed.batch.width *= parts_of(given)
    feed.column_step >>= parts_of(given) - 1
    if feed.kind in (F32, C64):
        add_rows_of(<float*>NULL, &feed)
    else:
        add_rows_of(<double*>NULL, &feed)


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


cdef inline void fetch_window(const real_t* values, intp lead) noexcept nogil:
    prefetch_span_near(<const char*>values + lead, SUM_LANES * sizeof(real_t))


cdef inline void add_spaced(
    double* totals, const real_t* values, intp step, intp count, intp lead
) noexcept nogil:
    """A reversed window is read forward, and its lanes are turned at the end."""
    cdef double[SUM_LANES] lanes
    cdef intp j, i = SUM_LANES, apart = 1 if step == -1 else step
    values -= SUM_LANES - 1 if step == -1 else 0
    fetch_window(values, lead)
    fetch_window(values + count * step, lead)
    for j in range(SUM_LANES):
        lanes[j] = values[j * apart] + 0.0  # a mere copy would go through memory
    while i < count:
        fetch_window(values + i * step, lead)
        for j in range(SUM_LANES):
            lanes[j] += values[i * step + j * apart]
        i += SUM_LANES
    for j in range(SUM_LANES):
        totals[j] = lanes[SUM_LANES - 1 - j if step == -1 else j] + 0.0


cdef inline void add_by_lanes(
    double* totals, const real_t* values, intp step, intp count, intp lead
) noexcept nogil:
    """Eight at a time, since there are no registers for the addresses of more."""
    cdef double[8] lanes
    cdef const real_t* window
    cdef intp _, j, part
    for part in range(SUM_LANES // 8):
        window = values + 8 * part * step
        for j in range(8):
            lanes[j] = window[j * step]
        for _ in range(1, count // SUM_LANES):
            window += SUM_LANES * step
            prefetch_near(<const char*>window + lead)
            prefetch_near(<const char*>(window + 4 * step) + lead)
            for j in range(8):
                lanes[j] += window[j * step]
        for j in range(8):
            totals[8 * part + j] = lanes[j]


cdef void fold_windows(
    double* folded, const real_t* values, intp step, intp count, intp lead, const real_t* last,
    intp left
) noexcept nogil:
    """Called through the table: inlined in a larger loop, its lanes stay out of registers."""
    cdef double[SUM_LANES] lanes, others
    if step == 1:
        add_spaced(lanes, values, 1, count, lead)
        fold_last(&lanes[0], last, left, folded)
        return
    if step == -1:
        add_spaced(others, values, -1, count, lead)
    elif step == 2:
        add_spaced(others, values, 2, count, lead)
    elif step == 3:
        add_spaced(others, values, 3, count, lead)
    else:
        add_by_lanes(others, values, step, count, lead)
    fold_last(&others[0], last, left, folded)


cdef inline void fold_run(
    const real_t* values, intp step, intp first, intp end, const Batch* batch, double* folded
) noexcept nogil:
    """One of any length."""
    cdef real_t[SUM_LANES] spare
    cdef const real_t* last = spare
    cdef intp j, whole = max(end - first - 1, 0) & -SUM_LANES, left = end - first - whole
    if step == 1:
        last = <const real_t*>window_at(
            values, sizeof(real_t), end - left, SUM_LANES, batch.count, spare)
    for j in range(0 if step == 1 else left):
        spare[j] = values[(end - left + j) * step]
    if whole:
        segment_loops.fold_windows[real_t is double](
            folded, values + first * step, step, whole, batch.lead, last, left)
    else:
        fold_last(&no_totals[0], last, left, folded)


cdef inline void fold_runs(
    const real_t* values, intp step, const Feed* feed, intp done, intp count, double* folded
) noexcept nogil:
    cdef intp k, end, first = feed.ends[done - 1] * parts_of(feed) if done else 0
    for k in range(count):
        prefetch(<const char*>(values + first) + feed.batch.lead)
        prefetch_near(<const char*>(values + first) + 8 * <intp>LINE)
        end = feed.ends[done + k] * parts_of(feed)
        if step == 1 and usually(end <= first + SUM_LANES <= feed.batch.count):
            fold_last(<double*>NULL, values + first, end - first, folded + 4 * k)
        else:
            fold_run(values, step, first, end, &feed.batch, folded + 4 * k)
        first = end


cdef void add_runs(
    double* totals, intp fields, const real_t* values, intp step, const Feed* given
) noexcept nogil:
    """Their records follow one another. The last four lanes of many runs are added up at once."""
    cdef Feed feed = given[0]
    cdef double[FOLDED_RUNS][4] folded
    cdef const double* lanes
    cdef intp k, count, done = 0
    totals += feed.batch.target.picks[0] * fields
    feed.batch.count *= parts_of(&feed)
    while done < feed.runs:
        count = min(feed.runs - done, <intp>FOLDED_RUNS)
        if step == 1:
            fold_runs(values, 1, &feed, done, count, folded[0])
        else:
            fold_runs(values, step, &feed, done, count, folded[0])
        for k in range(count):
            lanes = folded[k]
            if parts_of(&feed) == 2:
                totals[(done + k) * fields] += lanes[0] + lanes[2]
                totals[(done + k) * fields + 1] += lanes[1] + lanes[3]
            else:
                totals[(done + k) * fields] += (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
        done += count


cdef void add_complex_runs(void* unused, void* also_unused, const Feed* feed) noexcept nogil:
    segment_loops.add_runs[feed.kind == C128](
        <double*>feed.batch.target.data, 2, feed.batch.source.data, 1, feed)


cdef void install_summing() noexcept:
    memset(run_masks, 255, sizeof(run_masks) // 2)
    segment_loops.add_runs[0] = <runs_loop>add_runs[float]
    segment_loops.add_runs[1] = <runs_loop>add_runs[double]
    segment_loops.fold_windows[0] = <windows_loop>fold_windows[float]
    segment_loops.fold_windows[1] = <windows_loop>fold_windows[double]
    segment_loops.add_rows = <apply_loop>add_rows
    segment_loops.add_complex_runs = <apply_loop>add_complex_runs
