# The apply stage of a scatter: the loops around `combine`.
from cyops._loops.base cimport table
from cyops._loops.base.fetching cimport LINE, ROWS_IN_FLIGHT, Lookahead, fetch_ahead, look_ahead
from cyops._loops.base.striding cimport copy_strided
from cyops._loops.base.support cimport intp, prefetch
from cyops._loops.base.table cimport Batch, are_evenly_spaced, loops, row_at

include "pairing.pyx"


cdef inline void combine_pieces(
    op_t* op, pair_t* scale, char* target, char* source, intp width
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
    cdef intp j
    if op_t is AddScaled or op_t is SubScaled:
        read(&scale.update, row_at(b.factors, i))
    if pair_t in unsigned_pair or pair_t in signed_pair or pair_t not in half_pair and (
            op_t is Add or op_t is Sub or op_t is AddScaled or op_t is SubScaled
            or pair_t is PairF32 and (op_t is Min or op_t is Max)):
        combine_pieces(op, &scale, row_at(b.target, i), row_at(b.source, i), width)
    elif pair_t is PairF16F32:  # past whole vectors, the conversions of lone cells are quicker
        combine_cells(op, &scale, row_at(b.target, i), row_at(b.source, i), width & -PIECE_CELLS)
        for j in range(width & -PIECE_CELLS, width):
            combine_piece(op, &scale, row_at(b.target, i), row_at(b.source, i), j, 1)
    else:  # compilers vectorise a select in a loop, but not in unrolled code
        combine_cells(op, &scale, row_at(b.target, i), row_at(b.source, i), width)


cdef inline void fetch_streams(Batch* b, intp i) noexcept nogil:
    prefetch(row_at(b.source, i) + b.lead)
    prefetch(b.upcoming + i * b.upcoming_step)


cdef inline void apply_short(op_t* op, pair_t* types, Batch b, intp width) noexcept nogil:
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


cdef inline void apply_width(op_t* op, pair_t* types, Batch b, intp width) noexcept nogil:
    cdef Lookahead targets = look_ahead(b.target, width * sizeof(types.cell))
    cdef Lookahead sources = look_ahead(b.source, width * sizeof(types.update))
    cdef intp i
    for i in range(b.count):
        fetch_streams(&b, i)
        fetch_ahead(&targets, i)
        fetch_ahead(&sources, i)
        apply_entry(op, types, &b, i, width)


cdef void apply_rows(op_t* op, pair_t* types, const Batch* batch) noexcept nogil:
    cdef Batch b = batch[0]
    cdef pair_t unit
    cdef bint common = pair_t in scalable_pair and (op_t is Add or op_t is Min or op_t is Max)
    cdef bint narrow = not b.source.reach and b.width * sizeof(types.cell) <= 2 * LINE
    if op_t is Assign and (pair_t in unsigned_pair or pair_t is PairC128):
        if b.width == 1 and are_evenly_spaced(b.target) and are_evenly_spaced(b.source):
            copy_strided(&unit.cell, row_at(b.target, 0), b.target.step, row_at(b.source, 0),
                         b.source.step, b.count)
            return
    if b.width == 1:
        apply_short(op, types, b, 1)
    # Points and vectors are common enough to get a loop for each width.
    elif narrow and common and op_t is Add and b.width == 2:
        apply_short(op, types, b, 2)
    elif narrow and common and op_t is Add and b.width == 3:
        apply_short(op, types, b, 3)
    elif narrow and common and b.width == 4:
        apply_short(op, types, b, 4)
    elif narrow and common and b.width == 8:
        apply_short(op, types, b, 8)
    elif narrow and common and b.width == 16:
        apply_short(op, types, b, 16)
    elif narrow and op_t is not Mul and op_t is not Div and (
            pair_t in scalable_pair or pair_t in unsigned_pair):
        apply_short(op, types, b, b.width)
    else:
        apply_width(op, types, b, b.width)


cdef inline void enter(op_t* op, pair_t* types, int code, int cell, int update) noexcept:
    loops.apply[code][cell][update] = <table.apply_loop>apply_rows[op_t, pair_t]
