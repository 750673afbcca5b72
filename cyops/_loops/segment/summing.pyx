# Sums of runs, whose totals stay in registers. Rows are added in the order of a scatter.
from cyops._loops.base.fetching cimport prefetch_span, prefetch_span_near
from cyops._loops.base.lanes cimport SUM_LANES
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport intp, prefetch, prefetch_near
from cyops._loops.base.table cimport F32, Batch, apply_loop, row_at
from cyops._loops.segment.table cimport WHOLE_ROWS, Feed, segment_loops, windows_loop

cdef enum:
    HELD_COLUMNS = 64  # eight AVX-512 registers
    FAR_ROWS = 64  # ahead, into L2; from a sweep on Zen 4
    NEAR_ROWS = 8  # into L1

cdef double[HELD_COLUMNS] no_totals


cdef inline intp add_columns(
    real_t* types, const Feed* feed, intp k, intp column, intp count
) noexcept nogil:
    """Those of run k. Returns the column after them."""
    cdef double[HELD_COLUMNS] held
    cdef const Batch* b = &feed.batch
    cdef char* record = row_at(b.target, k)
    cdef const real_t* row
    cdef intp i, j
    cdef const double* before = (
        &no_totals[0] if feed.walk == WHOLE_ROWS else <double*>record + column)
    for j in range(count):
        held[j] = before[j]
    for i in range(feed.ends[k - 1] if k else 0, feed.ends[k]):
        if i + FAR_ROWS < b.source.reach:
            row = <const real_t*>row_at(b.source, i + FAR_ROWS) + column
            prefetch_span(row, count * sizeof(real_t))
            prefetch(row + count - 1)
        if i + NEAR_ROWS < b.source.reach:
            row = <const real_t*>row_at(b.source, i + NEAR_ROWS) + column
            prefetch_span_near(row, count * sizeof(real_t))
            prefetch_near(row + count - 1)
        row = <const real_t*>row_at(b.source, i) + column
        if b.factors.data:
            for j in range(count):
                held[j] += row[j] * (<const real_t*>row_at(b.factors, i))[0]
        else:
            for j in range(count):
                held[j] += row[j]
    if feed.walk == WHOLE_ROWS:
        for j in range(count):
            (<real_t*>record)[column + j] = <real_t>held[j]
    else:
        for j in range(count):
            (<double*>record)[column + j] = held[j]
    return column + count


cdef inline void add_runs_of_rows(real_t* types, Feed feed) noexcept nogil:
    cdef intp k, column, width = feed.batch.width
    for k in range(feed.runs):
        column = 0
        while column + HELD_COLUMNS <= width:
            column = add_columns(types, &feed, k, column, HELD_COLUMNS)
        if width & 32:
            column = add_columns(types, &feed, k, column, 32)
        while column + 8 <= width:
            column = add_columns(types, &feed, k, column, 8)
        if width & 4:
            column = add_columns(types, &feed, k, column, 4)
        if width & 2:
            column = add_columns(types, &feed, k, column, 2)
        if width & 1:
            add_columns(types, &feed, k, column, 1)


cdef void add_rows(void* unused, void* also_unused, const Feed* feed) noexcept nogil:
    if feed.kind == F32:
        add_runs_of_rows(<float*>NULL, feed[0])
    else:
        add_runs_of_rows(<double*>NULL, feed[0])


cdef inline void fetch_window(const real_t* values, intp lead) noexcept nogil:
    prefetch_span_near(<const char*>values + lead, SUM_LANES * sizeof(real_t))


cdef void add_windows(double* totals, const real_t* values, intp count, intp lead) noexcept nogil:
    """Called through the table: inlined in a larger loop, its lanes stay out of registers."""
    cdef double[SUM_LANES] lanes
    cdef intp j, i = SUM_LANES
    fetch_window(values, lead)
    fetch_window(values + count, lead)
    for j in range(SUM_LANES):
        lanes[j] = values[j]
    while i < count:
        fetch_window(values + i, lead)
        for j in range(SUM_LANES):
            lanes[j] += values[i + j]
        i += SUM_LANES
    for j in range(SUM_LANES):
        totals[j] = lanes[j]


cdef void install_summing() noexcept:
    segment_loops.add_windows[0] = <windows_loop>add_windows[float]
    segment_loops.add_windows[1] = <windows_loop>add_windows[double]
    segment_loops.add_rows = <apply_loop>add_rows
