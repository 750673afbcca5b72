# Prefetching of rows that lie beyond the cache. The distances come from sweeps on Zen 3 to 5.
from cyops._loops.base.support cimport intp, prefetch, prefetch_near
from cyops._loops.base.table cimport Rows


cdef enum:
    LINE = 64
    ROW_PREFIX = 512  # past this much of a row, the hardware's prefetcher has caught on
    ROWS_IN_FLIGHT = 8192  # bytes
    FAR_ROWS = 96  # ahead, into L2, where rows are summed in registers
    NEAR_ROWS = 16  # into L1
    STREAM_AHEAD = 8192  # bytes, for input that is read in order
    ENTRIES_AHEAD = STREAM_AHEAD // 8

# While row i is used, row i + ahead is fetched into L2, as long as i is below the limit. If rows
# take a few lines, row i + near is moved on into L1.
cdef struct Lookahead:
    const char* data
    const intp* picks
    intp step
    intp size
    intp ahead
    intp limit
    intp near
    intp near_limit


cdef inline void prefetch_span(const void* start, intp size) noexcept nogil:
    cdef intp line
    for line in range((size + LINE - 1) // LINE):
        prefetch(<const char*>start + line * LINE)


cdef inline void prefetch_span_near(const void* start, intp size) noexcept nogil:
    cdef intp line
    for line in range((size + LINE - 1) // LINE):
        prefetch_near(<const char*>start + line * LINE)


cdef inline void prefetch_row_near(const char* row, intp size) noexcept nogil:
    prefetch_span_near(row, size)
    prefetch_near(row + size - 1)  # the row may straddle one line more


cdef inline Lookahead look_ahead(Rows rows, intp row_size) noexcept nogil:
    cdef intp size = min(row_size, <intp>ROW_PREFIX)
    cdef intp ahead = ROWS_IN_FLIGHT // (size + LINE) if rows.reach else 0
    return Lookahead(rows.data, rows.picks, rows.step, size, ahead, rows.reach - ahead,
                     ahead // 4, rows.reach - ahead // 4 if 2 * LINE <= size < ROW_PREFIX else 0)


cdef inline void fetch_row(const Lookahead* look, intp i) noexcept nogil:
    cdef const char* row = look.data + look.picks[i] * look.step
    cdef intp offset = LINE
    prefetch(row)
    if look.size > 8:
        while offset < look.size:
            prefetch(row + offset)
            offset += LINE
        prefetch(row + look.size - 1)  # the row may straddle one line more


cdef inline void fetch_ahead(const Lookahead* look, intp i) noexcept nogil:
    cdef const char* row
    cdef intp offset = 0
    if i < look.limit:
        fetch_row(look, i + look.ahead)
    if i < look.near_limit:
        row = look.data + look.picks[i + look.near] * look.step
        while offset < look.size:
            prefetch_near(row + offset)
            offset += LINE
        prefetch_near(row + look.size - 1)
