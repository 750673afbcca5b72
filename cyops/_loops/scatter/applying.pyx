# The apply stage of a scatter: the loops around `combine`.
from cyops._loops.base.fetching cimport (
    LINE,
    NEAR_ROWS,
    ROWS_IN_FLIGHT,
    Lookahead,
    fetch_ahead,
    look_ahead,
    prefetch_row_near,
)
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.striding cimport copy_strided
from cyops._loops.base.support cimport intp, prefetch, read_once
from cyops._loops.base.table cimport Batch, apply_loop, are_evenly_spaced, loops, row_at
from cyops._loops.scatter.table cimport scatter_loops

include "pairing.pyx"

cdef enum:
    HELD_BYTES = 256  # of a row: eight AVX2 registers


cdef inline void combine_pieces(
    op_t* op, common_pair* scale, char* target, char* source, intp width
) noexcept nogil:
    cdef intp j
    for j in range(width // PIECE_CELLS):
        combine_piece(op, scale, target, source, j * PIECE_CELLS, PIECE_CELLS)
    if width % PIECE_CELLS == 0:
        return
    if width & 8:
        combine_piece(op, scale, target, source, width & ~15, 8)
    if width & 4:
        combine_piece(op, scale, target, source, width & ~7, 4)
    if width & 2:
        combine_piece(op, scale, target, source, width & ~3, 2)
    if width & 1:
        combine_piece(op, scale, target, source, width & ~1, 1)


cdef inline void apply_entry(op_t* op, pair_t* types, Batch* b, intp i, intp width) noexcept nogil:
    cdef pair_t scale
    cdef char* target = row_at(b.target, i)
    cdef char* source = row_at(b.source, i)
    cdef intp j, whole = width & -PIECE_CELLS
    if op_t is AddScaled or op_t is SubScaled:
        read(&scale.update, row_at(b.factors, i))
    if pair_t in common_pair and op_t is not Mul and op_t is not Div and (
            pair_t in unsigned_pair or pair_t in signed_pair
            or op_t is Add or op_t is Sub or op_t is AddScaled or op_t is SubScaled
            or pair_t is PairF32 and (op_t is Min or op_t is Max)):
        combine_pieces(op, &scale, target, source, width)
    elif pair_t is PairF16F32:  # past whole vectors, the conversions of lone cells are quicker
        combine_cells(op, &scale, target, source, whole)
        for j in range(whole, width):
            combine_cells(op, &scale, target + 2 * j, source + 4 * j, 1)
    else:  # compilers vectorise a select in a loop, but not in unrolled code
        combine_cells(op, &scale, target, source, width)


cdef inline void fetch_streams(Batch* b, intp i) noexcept nogil:
    prefetch(row_at(b.source, i) + b.prefetch_distance)
    prefetch(b.upcoming + i * b.upcoming_step)


cdef inline void apply_short(op_t* op, common_pair* types, Batch b, intp width) noexcept nogil:
    """Rows of up to two lines. The fewer instructions each takes, the more misses overlap."""
    cdef intp size = width * sizeof(types.cell), ahead = ROWS_IN_FLIGHT // (size + LINE)
    cdef intp _, i = 0, group = 4 if width == 1 else 1
    cdef intp end = min(b.count, b.target.reach - ahead) - group
    while i <= end:
        fetch_streams(&b, i)
        for _ in range(group):
            prefetch(row_at(b.target, i + ahead))
            if size > LINE:
                prefetch(row_at(b.target, i + ahead) + LINE)
            if width > 1:
                prefetch(row_at(b.target, i + ahead) + size - 1)
            apply_entry(op, types, &b, i, width)
            i += 1
    while width == 1 and i + group <= b.count:
        fetch_streams(&b, i)
        for _ in range(group):
            apply_entry(op, types, &b, i, width)
            i += 1
    while i < b.count:
        fetch_streams(&b, i)
        apply_entry(op, types, &b, i, width)
        i += 1


cdef inline void fetch_rows(Batch* b, const Lookahead* looks, intp i) noexcept nogil:
    fetch_streams(b, i)
    fetch_ahead(&looks[0], i)
    fetch_ahead(&looks[1], i)


cdef void fetch_rows_apart(const Batch* b, const Lookahead* looks, intp i) noexcept nogil:
    """It is not inlined. The rarer loops barely slow down, and compile much faster."""
    fetch_rows(<Batch*>b, looks, read_once(&i, 0, 8))  # or gcc drops the call, as having no effect


cdef inline void apply_wide(op_t* op, pair_t* types, const Batch* batch) noexcept nogil:
    cdef Batch b = batch[0]
    cdef Lookahead[2] looks
    cdef intp i
    looks[0] = look_ahead(b.target, b.width * sizeof(types.cell))
    looks[1] = look_ahead(b.source, b.width * sizeof(types.update))
    for i in range(b.count):
        if pair_t in scalable_pair and op_t is not Mul and op_t is not Div or (
                pair_t is PairU64 and op_t is Assign):
            fetch_rows(&b, looks, i)
        elif b.target.reach or b.source.reach or i % 4 == 0:
            fetch_rows_apart(batch, looks, i)
        apply_entry(op, types, &b, i, b.width)


cdef inline void apply_cells(op_t* op, pair_t* types, Batch b) noexcept nogil:
    cdef intp i
    for i in range(b.count):
        if i + ROWS_IN_FLIGHT // LINE < b.target.reach:
            prefetch(row_at(b.target, i + ROWS_IN_FLIGHT // LINE))
        apply_entry(op, types, &b, i, 1)


cdef void apply_rows(op_t* op, pair_t* types, const Batch* batch) noexcept nogil:
    cdef Batch b = batch[0]
    cdef pair_t unit
    cdef bint narrow = not b.source.reach and b.width * sizeof(types.cell) <= 2 * LINE
    if op_t is Assign and (pair_t in unsigned_pair or pair_t is PairC128):
        if b.width == 1 and are_evenly_spaced(b.target) and are_evenly_spaced(b.source):
            copy_strided(&unit.cell, row_at(b.target, 0), b.target.step, row_at(b.source, 0),
                         b.source.step, b.count)
            return
    if pair_t in common_pair and op_t is not Mul and op_t is not Div:
        if b.width == 1:
            apply_short(op, types, b, 1)
            return
    elif b.width == 1:
        apply_cells(op, types, b)
        return
    # Points and vectors are common enough to get a loop for each width.
    if pair_t in scalable_pair and (op_t is Add or op_t is Min or op_t is Max):
        if narrow and op_t is Add and b.width == 2:
            apply_short(op, types, b, 2)
            return
        if narrow and op_t is Add and b.width == 3:
            apply_short(op, types, b, 3)
            return
        if narrow and b.width == 4:
            apply_short(op, types, b, 4)
            return
        if narrow and b.width == 8:
            apply_short(op, types, b, 8)
            return
        if narrow and b.width == 16:
            apply_short(op, types, b, 16)
            return
    if pair_t in scalable_pair and op_t is Add or (
            pair_t in unsigned_pair and pair_t in common_pair and (op_t is Add or op_t is Assign)):
        if narrow:
            apply_short(op, types, b, b.width)
            return
    apply_wide(op, types, batch)


cdef inline void fetch_for_run(Batch* b, intp i, intp offset, intp size) noexcept nogil:
    """A run asks for little else, so its rows can go straight into L1."""
    prefetch(b.upcoming + i * b.upcoming_step)
    if i + NEAR_ROWS < b.source.reach:
        prefetch_row_near(row_at(b.source, i + NEAR_ROWS) + offset, size)
    else:
        prefetch(row_at(b.source, i) + offset + b.prefetch_distance)


cdef inline intp add_run(
    op_t* op, real_t* types, Batch* b, intp first, intp end, intp column, intp count
) noexcept nogil:
    """Some columns of one run, which stay in registers. Returns the column after them."""
    cdef real_t[HELD_BYTES] held
    cdef real_t* cells = <real_t*>row_at(b.target, first) + column
    cdef const real_t* row
    cdef real_t factor = 1
    cdef intp i, j
    for j in range(count):
        held[j] = cells[j] - <real_t>0  # a mere copy would go through memory
    for i in range(first, end):
        fetch_for_run(b, i, column * sizeof(real_t), count * sizeof(real_t))
        row = <const real_t*>row_at(b.source, i) + column
        if op_t is AddScaled or op_t is SubScaled:
            factor = (<const real_t*>row_at(b.factors, i))[0]
        for j in range(count):
            if op_t is Add or op_t is AddScaled:
                held[j] += row[j] * factor
            else:
                held[j] -= row[j] * factor
    for j in range(count):
        cells[j] = held[j]
    return column + count


cdef void add_in_runs(op_t* op, real_t* types, const Batch* batch) noexcept nogil:
    """Where neighbouring entries have one slot, its row is loaded and stored once for them all."""
    cdef Batch b = batch[0]
    cdef intp column, end, first = 0, most = HELD_BYTES // sizeof(real_t)
    if op_t is Add or op_t is Sub or op_t is AddScaled or op_t is SubScaled:
        while first < b.count:
            column, end = 0, first + 1
            while end < b.count and b.target.picks[end] == b.target.picks[first]:
                end += 1
            prefetch_row_near(row_at(b.target, min(end, b.count - 1)), HELD_BYTES)
            while column + most <= b.width:
                column = add_run(op, types, &b, first, end, column, most)
            if b.width & most // 2:
                column = add_run(op, types, &b, first, end, column, most // 2)
            while column + 8 <= b.width:
                column = add_run(op, types, &b, first, end, column, 8)
            while column < b.width:
                column = add_run(op, types, &b, first, end, column, 1)
            first = end


cdef inline void enter(op_t* op, pair_t* types, int code, int cell, int update) noexcept:
    loops.apply[code][cell][update] = <apply_loop>apply_rows[op_t, pair_t]
    if op_t is Add or op_t is Sub or op_t is AddScaled or op_t is SubScaled:
        if pair_t is PairF32:
            scatter_loops().in_runs[code][cell] = <apply_loop>add_in_runs[op_t, float]
        elif pair_t is PairF64:
            scatter_loops().in_runs[code][cell] = <apply_loop>add_in_runs[op_t, double]
