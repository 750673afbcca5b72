# cell = op(cell, update), for every op and pair of dtypes.
# The including module says with `enter` what to do with each.
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from cyops._loops.base.numbers cimport (
    NAT,
    Complex64,
    Complex128,
    bfloat16_to_float,
    choose,
    float_to_bfloat16,
    float_to_half,
    half_to_float,
    one_float_to_half,
    one_half_to_float,
    real_t,
    round_to_odd,
)
from cyops._loops.base.support cimport as_float, float_bits, intp, unaliased, unfused
from cyops._loops.base.table cimport Op


cdef extern from * nogil:
    """
    #define cyops_unwritten() _Static_assert(0, "an op has no arithmetic for one of its dtypes")
    """
    void unwritten "cyops_unwritten"()

# An op is a type, so that only its own branch of `combine` is compiled.
cdef struct Add:
    char unused
cdef struct Sub:
    char unused
cdef struct Mul:
    char unused
cdef struct Div:
    char unused
cdef struct Min:
    char unused
cdef struct Max:
    char unused
cdef struct Assign:
    char unused
cdef struct AddScaled:
    char unused
cdef struct SubScaled:
    char unused

ctypedef fused op_t:
    Add
    Sub
    Mul
    Div
    Min
    Max
    Assign
    AddScaled
    SubScaled

# A pair names the target's type and the updates'. Fusing over the pairs that occur, and not
# over both types, keeps the build short.
cdef struct PairU8:
    uint8_t cell, update
cdef struct PairU16:
    uint16_t cell, update
cdef struct PairU32:
    uint32_t cell, update
cdef struct PairU64:
    uint64_t cell, update
cdef struct PairI8:
    int8_t cell, update
cdef struct PairI16:
    int16_t cell, update
cdef struct PairI32:
    int32_t cell, update
cdef struct PairI64:
    int64_t cell, update
cdef struct PairTime:
    int64_t cell, update
cdef struct PairF32:
    float cell, update
cdef struct PairF64:
    double cell, update
cdef struct PairF32F64:
    float cell
    double update
cdef struct PairF64F32:
    double cell
    float update
cdef struct PairF16F32:
    uint16_t cell
    float update
cdef struct PairF16F64:
    uint16_t cell
    double update
cdef struct PairBF16F32:
    uint16_t cell
    float update
cdef struct PairBF16F64:
    uint16_t cell
    double update
cdef struct PairC64:
    Complex64 cell, update
cdef struct PairC128:
    Complex128 cell, update
cdef struct PairC64C128:
    Complex64 cell
    Complex128 update
cdef struct PairC128C64:
    Complex128 cell
    Complex64 update

ctypedef fused unsigned_pair:
    PairU8
    PairU16
    PairU32
    PairU64

ctypedef fused signed_pair:
    PairI8
    PairI16
    PairI32
    PairI64

ctypedef fused scalable_pair:
    PairF32
    PairF64
    PairF64F32

# Only these get more than the plain loops, which keeps the build short.
ctypedef fused common_pair:
    PairU8
    PairU32
    PairU64
    PairI32
    PairI64
    PairF32
    PairF64
    PairF32F64
    PairF64F32

ctypedef fused half_pair:
    PairF16F32
    PairF16F64
    PairBF16F32
    PairBF16F64

ctypedef fused complex_pair:
    PairC64
    PairC128
    PairC64C128
    PairC128C64

ctypedef fused pair_t:
    PairU8
    PairU16
    PairU32
    PairU64
    PairI8
    PairI16
    PairI32
    PairI64
    PairTime
    PairF32
    PairF64
    PairF32F64
    PairF64F32
    PairF16F32
    PairF16F64
    PairBF16F32
    PairBF16F64
    PairC64
    PairC128
    PairC64C128
    PairC128C64

ctypedef fused part_t:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    Complex64
    Complex128


cdef inline real_t real_op(op_t* op, real_t cell, real_t update) noexcept nogil:
    if op_t is Add or op_t is AddScaled:
        return cell + update
    elif op_t is Sub or op_t is SubScaled:
        return cell - update
    elif op_t is Mul:
        return cell * update
    elif op_t is Div:
        return cell / update
    elif op_t is Min:  # in two steps, so that the comparison is an instruction and not a branch
        cell = update if update < cell else cell
        return cell if update == update else update
    elif op_t is Max:
        cell = update if update > cell else cell
        return cell if update == update else update
    elif op_t is Assign:
        return update
    else:
        unwritten()


cdef inline int64_t time_op(op_t* op, int64_t cell, int64_t update) noexcept nogil:
    """Add, Sub, Min or Max. NaT propagates."""
    cdef int64_t result = min(cell, update) if op_t is Min else max(cell, update)
    if op_t is Add or op_t is Sub:
        result = <uint64_t>cell + (<uint64_t>update if op_t is Add else -<uint64_t>update)
    return NAT if (cell == NAT) | (update == NAT) else result


cdef inline real_t times(real_t a, real_t b) noexcept nogil:
    return <real_t>unfused(a * b)


cdef inline void complex_op(op_t* op, real_t* z, real_t re, real_t im) noexcept nogil:
    cdef real_t ratio, scale
    if op_t is Mul:
        z[0], z[1] = times(z[0], re) - times(z[1], im), times(z[0], im) + times(z[1], re)
    elif op_t is Div:
        # Smith's method, which does not overflow in the squares.
        if re == 0 and im == 0:
            z[0], z[1] = z[0] / (re * re), z[1] / (re * re)
        elif max(re, -re) >= max(im, -im):
            ratio = im / re
            scale = 1 / (re + im * ratio)
            z[0], z[1] = z[0] + times(z[1], ratio), z[1] - times(z[0], ratio)
            z[0], z[1] = z[0] * scale, z[1] * scale
        else:
            ratio = re / im
            scale = 1 / (im + re * ratio)
            z[0], z[1] = times(z[0], ratio) + z[1], times(z[1], ratio) - z[0]
            z[0], z[1] = z[0] * scale, z[1] * scale
    else:
        z[0], z[1] = real_op(op, z[0], re), real_op(op, z[1], im)


cdef inline void combine(op_t* op, pair_t* p, bint lone) noexcept nogil:
    cdef float[2] narrow
    cdef double[2] wide
    if pair_t in unsigned_pair or pair_t in signed_pair:
        if op_t is Add:
            p.cell += p.update
        elif op_t is Sub:
            p.cell -= p.update
        elif op_t is Mul:
            p.cell = 1u * p.cell * p.update  # uint16 would be promoted to int, and overflow
        elif op_t is Min:
            p.cell = min(p.cell, p.update)
        elif op_t is Max:
            p.cell = max(p.cell, p.update)
        elif op_t is Assign:
            p.cell = p.update
        # Only floats have these.
        elif not (op_t is Div or op_t is AddScaled or op_t is SubScaled):
            unwritten()
    elif pair_t is PairTime:
        p.cell = time_op(op, p.cell, p.update)
    elif pair_t is PairF32:
        if not lone and (op_t is Min or op_t is Max):  # a mask vectorises in unrolled code too
            p.cell = as_float(choose(
                (p.update < p.cell if op_t is Min else p.update > p.cell) | (p.update != p.update),
                float_bits(p.update), float_bits(p.cell)))
            return
        p.cell = real_op(op, p.cell, p.update)
    elif pair_t is PairF16F32:
        # A lone extreme seldom changes, and then needs no rounding.
        if lone and (op_t is Max and one_half_to_float(p.cell) >= p.update
                     or op_t is Min and one_half_to_float(p.cell) <= p.update):
            return
        p.cell = (one_float_to_half(real_op(op, one_half_to_float(p.cell), p.update)) if lone
                  else float_to_half(real_op(op, half_to_float(p.cell), p.update)))
    elif pair_t is PairF16F64:
        p.cell = float_to_half(round_to_odd(real_op(op, <double>half_to_float(p.cell), p.update)))
    elif pair_t is PairBF16F32:
        p.cell = float_to_bfloat16(real_op(op, bfloat16_to_float(p.cell), p.update))
    elif pair_t is PairBF16F64:
        p.cell = float_to_bfloat16(
            round_to_odd(real_op(op, <double>bfloat16_to_float(p.cell), p.update)))
    elif pair_t is PairC64:
        narrow[0], narrow[1] = p.cell.re, p.cell.im
        complex_op(op, &narrow[0], p.update.re, p.update.im)
        p.cell.re, p.cell.im = narrow[0], narrow[1]
    elif pair_t in complex_pair:
        wide[0], wide[1] = p.cell.re, p.cell.im
        complex_op(op, &wide[0], p.update.re, p.update.im)
        p.cell.re, p.cell.im = wide[0], wide[1]
    else:
        p.cell = real_op(op, <double>p.cell, <double>p.update)


cdef void enter_ops(pair_t* types, int cell, int update) noexcept:
    """Which ops exist for which types."""
    if pair_t not in signed_pair:
        enter(<Add*>NULL, types, Op.ADD, cell, update)
        enter(<Sub*>NULL, types, Op.SUB, cell, update)
        enter(<Mul*>NULL, types, Op.MUL, cell, update)
        enter(<Assign*>NULL, types, Op.ASSIGN, cell, update)
    if pair_t not in complex_pair:
        enter(<Min*>NULL, types, Op.MIN, cell, update)
        enter(<Max*>NULL, types, Op.MAX, cell, update)
    if pair_t not in signed_pair and pair_t not in unsigned_pair:
        enter(<Div*>NULL, types, Op.DIV, cell, update)
    if pair_t in scalable_pair:
        enter(<AddScaled*>NULL, types, Op.ADD_SCALED, cell, update)
        enter(<SubScaled*>NULL, types, Op.SUB_SCALED, cell, update)


# Integers also stand for strings and records, which may be unaligned. Floats must be read as
# floats, or gcc keeps them in integer registers and selects between them by a branch.
cdef inline void read(part_t* item, const char* place) noexcept nogil:
    if part_t in real_t:
        item[0] = (<const part_t*>place)[0]
    else:
        memcpy(item, place, sizeof(part_t))


cdef inline void write(char* place, part_t* item) noexcept nogil:
    if part_t in real_t:
        (<part_t*>place)[0] = item[0]
    else:
        memcpy(place, item, sizeof(part_t))


cdef inline void load_pair(
    op_t* op, pair_t* p, pair_t* scale, const char* target, const char* source, intp j
) noexcept nogil:
    read(&p.cell, target + j * sizeof(p.cell))
    read(&p.update, source + j * sizeof(p.update))
    if (op_t is AddScaled or op_t is SubScaled) and pair_t in scalable_pair:
        p.update *= scale.update


cdef inline void combine_cells(
    op_t* op, pair_t* scale, unaliased target, unaliased source, intp count
) noexcept nogil:
    cdef pair_t p
    cdef intp j
    for j in range(count):
        load_pair(op, &p, scale, target, source, j)
        combine(op, &p, count == 1)
        write(target + j * sizeof(p.cell), &p.cell)


cdef enum:
    PIECE_CELLS = 16  # cells; a row is done in pieces of this size and of the smaller powers of two


cdef inline void combine_piece(
    op_t* op, common_pair* scale, char* target, char* source, intp first, intp count
) noexcept nogil:
    """With a constant count, and every load before any store, this is a few vector instructions."""
    cdef common_pair[PIECE_CELLS] p
    cdef intp j
    target += first * sizeof(scale.cell)
    source += first * sizeof(scale.update)
    for j in range(count):
        load_pair(op, &p[j], scale, target, source, j)
    for j in range(count):
        combine(op, &p[j], count == 1)
        write(target + j * sizeof(scale.cell), &p[j].cell)
