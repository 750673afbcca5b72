# Draws from many short rows at once, with the vectors across the rows.
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from cyops._loops.base.elementary cimport exact_double
from cyops._loops.base.fetching cimport STREAM_AHEAD, prefetch_span
from cyops._loops.base.lanes cimport clear_lanes
from cyops._loops.base.numbers cimport either, real_t
from cyops._loops.base.striding cimport can_transpose, transpose_rows
from cyops._loops.base.support cimport (
    as_double,
    bit_length,
    ceil_div,
    double_bits,
    intp,
    prefetch,
    usually,
)
from cyops._loops.base.table cimport Kind, Span, loops
from cyops._loops.base.xoroshiro cimport Stream, row_stream, step
from cyops._loops.categorical.table cimport (
    CLASS_BLOCK,
    FOLDED_LANES,
    MOST_RANKED,
    TILE_ROWS,
    Law,
    Tile,
    TileFilters,
    categorical_loops,
    filter_loop,
    fold_loop,
    tile_loop,
    top_loop,
)
from cyops._loops.categorical.weights cimport (
    largest,
    logit_weight,
    rate_at,
    scale_below,
    valid_or_nan,
)


cdef inline void transpose(
    const real_t* values, intp rows, intp classes, real_t* columns
) noexcept nogil:
    cdef intp r, c, size = sizeof(real_t)
    if can_transpose(size, rows, classes):
        transpose_rows(<char*>columns, <char*>values, classes * size, size, rows, classes, False)
        return
    for c in range(classes):
        for r in range(rows):
            columns[c * rows + r] = values[r * classes + c]


cdef inline void cumulate_rows(
    const real_t* values, intp rows, const Law* law, const Tile* tile
) noexcept nogil:
    cdef real_t[TILE_ROWS] peaks, rates, weights
    cdef double[TILE_ROWS] totals, scales
    cdef real_t* columns = <real_t*>tile.columns
    cdef double* sums = tile.sums
    cdef real_t rate = <real_t>rate_at(law.temperature)
    cdef intp r, c, classes = tile.classes
    cdef bint logits = law.logits
    if values:
        transpose(values, rows, classes, columns)
    for r in range(rows):
        peaks[r], rates[r], totals[r] = columns[r], rate, 0
    for r in range(rows if tile.temperatures else 0):
        rates[r] = <real_t>rate_at(tile.temperatures[r])
    for c in range(1, classes):
        for r in range(rows):
            peaks[r] = max(peaks[r], columns[c * rows + r])
    for r in range(0 if logits else rows):
        scales[r] = scale_below(peaks[r])
    for c in range(classes):
        if values:
            prefetch_span(values + rows * (classes + c), rows * sizeof(real_t))
        for r in range(rows if logits else 0):
            weights[r] = logit_weight(columns[c * rows + r], peaks[r], rates[r])
        for r in range(0 if logits else rows):
            weights[r] = valid_or_nan(columns[c * rows + r])
        for r in range(rows):
            totals[r] += weights[r] if logits else weights[r] * scales[r]
            sums[c * rows + r] = totals[r]
    for r in range(rows):
        tile.tops[r] = peaks[r]


cdef bint cumulate_tile(const real_t* values, const Law* law, const Tile* tile) noexcept nogil:
    """With no values, the columns are there already. False unless every total is positive."""
    cdef intp c, r, good = 0, rows = tile.rows, classes = tile.classes
    cdef double* sums = tile.sums
    if rows == 1:
        if values:
            memcpy(tile.columns, values, classes * sizeof(real_t))
        else:
            values = <real_t*>tile.columns
        tile.tops[0] = largest(values, classes)
        categorical_loops().weigh[<int>(Kind.F32 if real_t is float else Kind.F64)](
            values, classes, law, tile.tops[0], sums)
        for c in range(1, classes):
            sums[c] += sums[c - 1]
    elif rows == TILE_ROWS:
        cumulate_rows(values, TILE_ROWS, law, tile)
    elif rows == TILE_ROWS // 2:
        cumulate_rows(values, TILE_ROWS // 2, law, tile)
    else:
        cumulate_rows(values, rows, law, tile)
    sums += (classes - 1) * rows
    for r in range(rows):
        good += sums[r] > 0
    return good == rows


cdef void keep_up_to(
    real_t* columns, real_t nothing, const Tile* tile, const double* goals
) noexcept nogil:
    """A class stays if the larger ones' masses, which are in `sums`, are short of the row's goal.

    As in a quickselect, each round tries one of the values that are still in doubt.
    """
    cdef real_t[TILE_ROWS] kept, dropped, tried
    cdef double[TILE_ROWS] ahead
    cdef const double* masses = tile.sums
    cdef real_t value
    cdef double mass
    cdef intp c, j, r, rows = tile.rows, span = <intp>1 << bit_length(tile.classes - 1)
    cdef int doubts = 1
    for r in range(rows):
        kept[r], dropped[r] = <real_t>tile.tops[r], nothing
    while True:
        for r in range(rows):
            tried[r], ahead[r] = kept[r], 0
        for j in range(span):
            # An odd step visits every class. In their order, a sorted row would take many rounds.
            c = (j * (span * 5 // 8 | 1)) & (span - 1)
            if c >= tile.classes:
                continue
            for r in range(rows):
                value = columns[c * rows + r]
                tried[r] = either((dropped[r] < value) & (value < kept[r]), value, tried[r])
        doubts = 0
        for r in range(rows):
            doubts |= tried[r] < kept[r]
        if not doubts:
            break
        for c in range(tile.classes):
            for r in range(rows):
                mass = masses[c * rows + r]
                ahead[r] += mass if columns[c * rows + r] > tried[r] else 0.0
        for r in range(rows):
            value = tried[r]
            dropped[r] = either((ahead[r] >= goals[r]) & (value < kept[r]), value, dropped[r])
            kept[r] = either(value > dropped[r], value, kept[r])
    for c in range(tile.classes):
        for r in range(rows):
            value = columns[c * rows + r]
            columns[c * rows + r] = either(value < kept[r], nothing, value)


cdef inline void keep_shares(
    real_t* columns, real_t nothing, const Law* law, const Tile* tile, const double* fractions
) noexcept nogil:
    """Logits are halved, so that their difference cannot overflow.

    Weights are scaled to their top, since a fraction of a subnormal one would round.
    """
    cdef double[TILE_ROWS] scales, origins, floors
    cdef real_t value
    cdef intp c, r, rows = tile.rows
    memcpy(floors, fractions, rows * sizeof(double))
    loops.log(floors, rows if law.logits else 0)
    for r in range(rows):
        origins[r] = 0.5 * tile.tops[r] if law.logits else 0
        scales[r] = 0.5 if law.logits else scale_below(tile.tops[r])
        floors[r] *= scales[r] * (tile.tops[r] if not law.logits else
                                  tile.temperatures[r] if tile.temperatures else law.temperature)
    for c in range(tile.classes):
        for r in range(rows):
            value = columns[c * rows + r]
            columns[c * rows + r] = either(
                scales[r] * value - origins[r] < floors[r], nothing, value)


cdef void filter_tile(
    real_t* columns, const Law* law, const Tile* tile, const TileFilters* filters
) noexcept nogil:
    """Filter a tile that has been cumulated, and leave it so."""
    cdef double[TILE_ROWS] goals
    cdef double one = 1
    cdef real_t nothing = -INFINITY if law.logits else 0
    cdef intp i, rows = tile.rows, cells = rows * tile.classes
    if filters.top_k:
        loops.fill(<char*>tile.sums, <char*>&one, sizeof(one), cells)
        keep_up_to(columns, nothing, tile, filters.top_k)
    if filters.top_p:
        if filters.top_k:
            cumulate_tile(<const real_t*>NULL, law, tile)
        for i in range(rows):
            goals[i] = tile.sums[cells - rows + i] * (
                filters.top_p[i] if filters.top_p[i] < 1 else 2)
        for i in range(cells - 1, rows - 1, -1):
            tile.sums[i] -= tile.sums[i - rows]
        keep_up_to(columns, nothing, tile, goals)
    if filters.min_p:
        keep_shares(columns, nothing, law, tile, filters.min_p)
    cumulate_tile(<const real_t*>NULL, law, tile)


cdef void find_tops(const real_t* columns, const Tile* tile, int64_t* out) noexcept nogil:
    """Each row's first largest class, among those that are not NaN."""
    cdef real_t[TILE_ROWS] peaks, places
    cdef real_t value
    cdef intp c, r, rows = tile.rows
    for r in range(rows):
        peaks[r], places[r] = -INFINITY, tile.classes - 1
    for c in range(tile.classes - 1, -1, -1):
        for r in range(rows):
            value = columns[c * rows + r]
            places[r] = either(value >= peaks[r], <real_t>c, places[r])
            peaks[r] = value if value > peaks[r] else peaks[r]
    for r in range(rows):
        out[r] = <int>places[r]


cdef inline void search_rows(
    const Tile* tile, intp rows, Stream key, const Stream* row_keys, intp first, intp made,
    intp count, int64_t* out
) noexcept nogil:
    cdef uint64_t[TILE_ROWS] s0, s1
    cdef double[TILE_ROWS] goals
    cdef int64_t[TILE_ROWS] drawn
    cdef const double* sums = tile.sums
    cdef const double* totals = sums + (tile.classes - 1) * rows
    cdef Stream stream
    cdef uint64_t word, pinned_word = loops.pinned_word
    cdef bint pinned = loops.pinned
    cdef intp r, c, draw
    for r in range(rows):
        stream = row_stream(key, row_keys, first + r)
        s0[r], s1[r] = stream.s0, stream.s1
    for _ in range(made):
        for r in range(rows):
            step(&s0[r], &s1[r])
    for draw in range(count):
        for r in range(rows):
            word = pinned_word if pinned else step(&s0[r], &s1[r])
            goals[r] = exact_double(word >> 11) * 1.1102230246251565e-16 * totals[r]
            drawn[r] = sums[r] <= goals[r]
        for c in range(1, tile.classes - 1):
            for r in range(rows):
                drawn[r] += sums[c * rows + r] <= goals[r]
        if count == 1:
            memcpy(out, drawn, rows * sizeof(int64_t))
        for r in range(rows if count > 1 else 0):
            out[r * count + draw] = drawn[r]


cdef void search_tile(
    const Tile* tile, Stream key, const Stream* row_keys, intp first, intp made, intp count,
    int64_t* out
) noexcept nogil:
    """`count` draws from each row, after those `made`. The tile starts at row `first`."""
    if tile.rows == 1:
        search_rows(tile, 1, key, row_keys, first, made, count, out)
    elif tile.rows == TILE_ROWS:
        search_rows(tile, TILE_ROWS, key, row_keys, first, made, count, out)
    elif tile.rows == TILE_ROWS // 2:
        search_rows(tile, TILE_ROWS // 2, key, row_keys, first, made, count, out)
    else:
        search_rows(tile, tile.rows, key, row_keys, first, made, count, out)


cdef inline void fold_window(
    real_t* lanes, const real_t* values, int count, int width
) noexcept nogil:
    """Reads a whole window, of which only `count` values are added. A negative one gives NaN."""
    cdef real_t value
    cdef int j
    for j in range(width):
        value = values[j]
        value = value if value >= <real_t>0 else <real_t>NAN
        lanes[j] += value if <real_t>j < <real_t>count else <real_t>0


cdef inline void fold_rows(
    const real_t* values, intp entries, const Span* spans, intp rows, intp used, real_t* out,
    int width
) noexcept nogil:
    cdef real_t[FOLDED_LANES] lanes, last
    cdef intp r, j, at, end
    for r in range(rows):
        if r + 8 < rows:
            prefetch_span(values + spans[r + 8].start, width * sizeof(real_t))
        at, end = spans[r].start, spans[r].end
        prefetch(<char*>(values + at) + <intp>STREAM_AHEAD)
        clear_lanes(&lanes[0], width)
        if end - at > CLASS_BLOCK:
            lanes[0], end = NAN, at
        while True:  # once for an empty span too, which then is no surprise
            if usually(at + width <= entries):
                fold_window(&lanes[0], values + at, <int>(end - at), width)
            else:
                memset(last, 0, sizeof(last))
                memcpy(last, values + at, (end - at) * sizeof(real_t))
                fold_window(&lanes[0], &last[0], width, width)
            at += width
            if at >= end:
                break
        for j in range(width):
            out[r * used + j] = lanes[j] + <real_t>0  # a mere copy would go through memory


cdef void fold(
    const real_t* values, intp entries, const Span* spans, intp rows, intp used, real_t* out
) noexcept nogil:
    """Sum each span's weights by their place modulo FOLDED_LANES. One too long for that is NaN.

    The rows are `used` apart, which no span exceeds unless that is all the lanes.
    """
    if used <= 8:
        fold_rows(values, entries, spans, rows, used, out, 8)
    else:
        fold_rows(values, entries, spans, rows, used, out, FOLDED_LANES)


cdef inline void count_higher(
    const double* keys, intp count, const double* eight, intp* ranks
) noexcept nogil:
    cdef intp[8] higher
    cdef intp j, k
    memset(higher, 0, sizeof(higher))
    for j in range(count):
        for k in range(8):
            higher[k] += keys[j] > eight[k]
    for k in range(8):
        ranks[k] = higher[k]


cdef intp rank_sums(
    const double* logs, const double* noise, intp count, intp* order
) noexcept nogil:
    """List the places from the highest sum down. Returns how many are not -inf.

    -1 if one is NaN or +inf. Each key has its place in its last bits, so that no two tie.
    """
    cdef double[MOST_RANKED] keys
    cdef intp[MOST_RANKED] ranks
    cdef intp i, bad = 0, possible = 0
    for i in range(count):
        bad |= not logs[i] < INFINITY
        possible += logs[i] > -INFINITY
        keys[i] = as_double(double_bits(max(logs[i] + noise[i], -1e9)) & -<intp>MOST_RANKED | i)
    if bad:
        return -1
    for i in range(ceil_div(count, 8)):
        count_higher(keys, count, keys + 8 * i, ranks + 8 * i)
    for i in range(count):
        order[ranks[i]] = i
    return possible


cdef void enter_tiling(real_t* types, int kind) noexcept:
    categorical_loops().cumulate_tile[kind] = <tile_loop>cumulate_tile[real_t]
    categorical_loops().filter_tile[kind] = <filter_loop>filter_tile[real_t]
    categorical_loops().find_tops[kind] = <top_loop>find_tops[real_t]
    categorical_loops().fold[kind] = <fold_loop>fold[real_t]


cdef void install_tiling() noexcept:
    enter_tiling(<float*>NULL, Kind.F32)
    enter_tiling(<double*>NULL, Kind.F64)
    categorical_loops().search_tile, categorical_loops().rank_sums = search_tile, rank_sums
