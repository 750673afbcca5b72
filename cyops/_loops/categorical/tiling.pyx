# Draws from many short rows at once, with the vectors across the rows.
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from cyops._loops.base cimport table
from cyops._loops.base.elementary cimport exact_double
from cyops._loops.base.fetching cimport STREAM_AHEAD, prefetch_span
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport ceil_div, intp, prefetch, usually
from cyops._loops.base.table cimport CLASS_BLOCK, TILE_CLASSES, TILE_ROWS, Law, Span, Tile, loops
from cyops._loops.base.xoroshiro cimport Stream, row_stream, step
from cyops._loops.categorical.weights cimport largest, linear_weight, logit_weight, rate_of


cdef extern from "cyops/_loops/categorical/transpose.h" nogil:
    void transpose_8x4 "cyops_transpose_8x4"(const float* rows, intp stride, float* out, intp step)


cdef inline void transpose(
    const real_t* values, intp rows, intp classes, real_t* columns
) noexcept nogil:
    cdef intp r, c, first, done = 0
    if real_t is float and classes >= 4:
        done = rows // 8 * 8
        for c in range(ceil_div(classes, 4)):
            first = min(4 * c, classes - 4)
            for r in range(0, done, 8):
                transpose_8x4(values + r * classes + first, classes,
                              columns + first * TILE_ROWS + r, TILE_ROWS)
    for c in range(classes):
        for r in range(done, rows):
            columns[c * TILE_ROWS + r] = values[r * classes + c]


cdef inline void cumulate_rows(
    const real_t* values, intp rows, intp classes, const Law* law, double* sums
) noexcept nogil:
    cdef real_t[TILE_CLASSES][TILE_ROWS] tile
    cdef real_t[TILE_ROWS] peaks
    cdef real_t rate = <real_t>rate_of(law)
    cdef double weight
    cdef intp r, c
    transpose(values, rows, classes, &tile[0][0])
    for r in range(rows):
        peaks[r] = max(tile[0][r], tile[classes - 1][r])
    for c in range(1, classes - 1):
        for r in range(rows):
            peaks[r] = max(peaks[r], tile[c][r])
    for c in range(classes):
        prefetch_span(values + rows * (classes + c), rows * sizeof(real_t))
        if law.logits:
            for r in range(rows):
                tile[c][r] = logit_weight(tile[c][r], peaks[r], rate)
    for c in range(classes):
        for r in range(rows):
            weight = tile[c][r] if law.logits else linear_weight(tile[c][r], peaks[r])
            sums[c * rows + r] = sums[(c - 1) * rows + r] + weight if c else weight


cdef intp cumulate_tile(const real_t* values, const Law* law, const Tile* tile) noexcept nogil:
    """Returns the first row whose total is not positive, or the number of rows."""
    cdef intp c, r, good = 0, rows = tile.rows, classes = tile.classes
    cdef double* sums = tile.sums
    if rows == 1:
        loops.weigh[<int>(table.F32 if real_t is float else table.F64)](
            values, classes, law, largest(values, classes), sums)
        for c in range(1, classes):
            sums[c] += sums[c - 1]
    elif rows == TILE_ROWS:
        cumulate_rows(values, TILE_ROWS, classes, law, sums)
    else:
        cumulate_rows(values, rows, classes, law, sums)
    sums += (classes - 1) * rows
    for r in range(rows):
        good += sums[r] > 0
    if good < rows:
        good = 0
        while sums[good] > 0:
            good += 1
    return good


cdef inline void search_rows(
    const Tile* tile, intp rows, Stream key, const Stream* row_keys, intp first, intp count,
    int64_t* out
) noexcept nogil:
    cdef uint64_t[TILE_ROWS] s0, s1
    cdef double[TILE_ROWS] goals
    cdef int64_t[TILE_ROWS] column
    cdef int64_t* drawn = out if count == 1 else &column[0]
    cdef const double* sums = tile.sums
    cdef const double* totals = sums + (tile.classes - 1) * rows
    cdef Stream stream
    cdef uint64_t word, pinned_word = loops.pinned_word
    cdef bint pinned = loops.pinned
    cdef intp r, c, draw
    for r in range(rows):
        stream = row_stream(key, row_keys, first + r)
        s0[r], s1[r] = stream.s0, stream.s1
    for draw in range(count):
        for r in range(rows):
            word = pinned_word if pinned else step(&s0[r], &s1[r])
            goals[r] = exact_double(word >> 11) * 1.1102230246251565e-16 * totals[r]
            drawn[r] = sums[r] <= goals[r]
        for c in range(1, tile.classes - 1):
            for r in range(rows):
                drawn[r] += sums[c * rows + r] <= goals[r]
        for r in range(rows if count > 1 else 0):
            out[r * count + draw] = drawn[r]


cdef void search_tile(
    const Tile* tile, Stream key, const Stream* row_keys, intp first, intp count, int64_t* out
) noexcept nogil:
    """`count` draws from each row. The tile starts at row `first` of the batch."""
    if tile.rows == 1:
        search_rows(tile, 1, key, row_keys, first, count, out)
    elif tile.rows == TILE_ROWS and count == 1:
        search_rows(tile, TILE_ROWS, key, row_keys, first, 1, out)
    else:
        search_rows(tile, tile.rows, key, row_keys, first, count, out)


cdef inline void fold_window(real_t* lanes, const real_t* values, int count) noexcept nogil:
    """Reads a whole window, of which only `count` values are added. A negative one gives NaN."""
    cdef real_t value
    cdef int j
    for j in range(TILE_CLASSES):
        value = values[j]
        value = value if value >= <real_t>0 else <real_t>NAN
        lanes[j] += value if j < count else <real_t>0


cdef void fold(
    const real_t* values, intp entries, const Span* spans, intp rows, real_t* out
) noexcept nogil:
    """Sum each span's weights by their place modulo TILE_CLASSES. One too long for that is NaN."""
    cdef real_t[TILE_CLASSES] lanes, last
    cdef intp r, j, at, end
    for r in range(rows):
        if r + 8 < rows:
            prefetch_span(values + spans[r + 8].start, TILE_CLASSES * sizeof(real_t))
        at, end = spans[r].start, spans[r].end
        prefetch(<char*>(values + at) + <intp>STREAM_AHEAD)
        for j in range(TILE_CLASSES):
            lanes[j] = 0
        if end - at > CLASS_BLOCK:
            lanes[0], at = NAN, end
        while at < end:
            if usually(at + TILE_CLASSES <= entries):
                fold_window(&lanes[0], values + at, <int>(end - at))
            else:
                memset(last, 0, sizeof(last))
                memcpy(last, values + at, (end - at) * sizeof(real_t))
                fold_window(&lanes[0], &last[0], TILE_CLASSES)
            at += TILE_CLASSES
        memcpy(out + r * TILE_CLASSES, lanes, sizeof(lanes))


cdef void install_tiling() noexcept:
    loops.cumulate_tile[<int>table.F32] = <table.tile_loop>cumulate_tile[float]
    loops.cumulate_tile[<int>table.F64] = <table.tile_loop>cumulate_tile[double]
    loops.search_tile = search_tile
    loops.fold[<int>table.F32] = <table.fold_loop>fold[float]
    loops.fold[<int>table.F64] = <table.fold_loop>fold[double]
