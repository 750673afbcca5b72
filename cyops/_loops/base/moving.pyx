# The load stage: collect strided rows into a buffer, and convert their type.
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from cyops._loops.base.elementary cimport ROUNDER, whole_distance
from cyops._loops.base.fetching cimport Lookahead, fetch_ahead, fetch_row, look_ahead
from cyops._loops.base.numbers cimport (
    CONVERTS_HALVES,
    BFloat16,
    Bool,
    Complex64,
    Complex128,
    Float16,
    bfloat16_to_float,
    float_to_bfloat16,
    float_to_half,
    from_halves,
    half_to_float,
    item_t,
    real_t,
    round_to_odd,
    to_halves,
    unsigned_t,
)
from cyops._loops.base.striding cimport can_transpose, copy_strided, transpose_rows
from cyops._loops.base.support cimport as_double, double_bits, intp, magnitude
from cyops._loops.base.table cimport (
    Kind,
    Rows,
    are_evenly_spaced,
    collect_loop,
    convert_loop,
    loops,
    row_at,
)

ctypedef fused from_t:
    Bool
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    Float16
    BFloat16
    float
    double
    Complex64
    Complex128

ctypedef fused to_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    Float16
    BFloat16
    float
    double
    Complex64
    Complex128


cdef inline void gather_items(
    item_t* out, const char* data, const intp* picks, intp step, intp count
) noexcept nogil:
    """The fewer instructions each takes, the more misses overlap."""
    cdef intp _, j
    for _ in range(count // 4):
        for j in range(4):
            memcpy(out + j, data + picks[j] * step, sizeof(item_t))
        out, picks = out + 4, picks + 4
    for j in range(count % 4):
        memcpy(out + j, data + picks[j] * step, sizeof(item_t))


cdef inline void copy_ends(char* out, const char* row, intp size, intp piece) noexcept nogil:
    memcpy(out, row, piece)
    memcpy(out + size - piece, row + size - piece, piece)


cdef inline void copy_row(char* out, const char* row, intp size) noexcept nogil:
    """Of 4 bytes or more. For a short one, a call would take longer than the copy."""
    if size > 64:
        memcpy(out, row, size)
    elif size >= 32:
        copy_ends(out, row, size, 32)
    elif size >= 16:
        copy_ends(out, row, size, 16)
    elif size >= 8:
        copy_ends(out, row, size, 8)
    else:
        copy_ends(out, row, size, 4)


cdef void collect(
    item_t* out, const Rows* given, intp count, intp width, intp column_step
) noexcept nogil:
    cdef Rows rows = given[0]
    cdef intp i, j, size = sizeof(item_t)
    if width == 1 and not are_evenly_spaced(rows):
        gather_items(out, rows.data, rows.picks, rows.step, count)
        return
    if item_t is not Complex128 and width == 2 and column_step == size and not rows.reach:
        loops.collect[2 * size](out, given, count, 1, 0)  # a pair is one wider item
        return
    cdef Lookahead look = look_ahead(rows, size * (width if column_step == size else 1))
    if are_evenly_spaced(rows) and rows.step == size and column_step and can_transpose(
            size, width, count):
        transpose_rows(<char*>out, row_at(rows, 0), column_step, size, width, count, True)
    elif are_evenly_spaced(rows) and count > width and (
            width <= 4 or magnitude(column_step) > magnitude(rows.step)):
        for j in range(width):
            copy_strided(out, <char*>out + j * size, width * size,
                         row_at(rows, 0) + j * column_step, rows.step, count)
    else:
        for i in range(count):
            fetch_ahead(&look, i)
            if column_step == size and width * size >= 4:
                copy_row(<char*>(out + i * width), row_at(rows, i), width * size)
            else:
                copy_strided(
                    out, <char*>out + i * width * size, size, row_at(rows, i), column_step, width)


cdef void fetch_first(const Rows* rows, intp row_size) noexcept nogil:
    """The rows that `fetch_ahead` starts too late for.

    It is called through the table, since gcc deletes a direct call that only prefetches.
    """
    cdef Lookahead look = look_ahead(rows[0], row_size)
    cdef intp i
    for i in range(min(look.ahead, rows.reach)):
        fetch_row(&look, i)


cdef inline double real_part(const from_t* value) noexcept nogil:
    if from_t is Bool:
        return value.byte != 0
    elif from_t is Float16:
        return half_to_float(value.bits)
    elif from_t is BFloat16:
        return bfloat16_to_float(value.bits)
    elif from_t is Complex64 or from_t is Complex128:
        return value.re
    elif from_t is int64_t:
        return whole_distance(value[0], 0)
    else:
        return <double>value[0]


cdef inline float toward_half(const from_t* value) noexcept nogil:
    if from_t is double:
        return round_to_odd(value[0])
    else:
        return <float>real_part(value)


cdef inline intp convert_halves(to_t* out, const from_t* values, intp count) noexcept nogil:
    """As many as the CPU's own instructions take. Returns that number."""
    cdef float[8] singles
    cdef intp j, i = 0
    while CONVERTS_HALVES and (to_t is Float16 or from_t is Float16 and to_t in real_t) and (
            i + 8 <= count):
        if to_t is Float16:
            for j in range(8):
                singles[j] = toward_half(values + i + j)
            to_halves(out + i, singles)
        elif from_t is Float16 and to_t in real_t:
            from_halves(singles, values + i)
            for j in range(8):
                out[i + j] = singles[j]
        i += 8
    return i


cdef inline bint convert_if_small(to_t* out, const int64_t* values, intp count) noexcept nogil:
    """Within 51 bits an integer is the low end of a mantissa, which saves half the steps."""
    cdef uint64_t bits, strays = 0
    cdef intp i
    if count == 0 or magnitude(values[0] >> 51) > 1:
        return False
    for i in range(count):
        bits = <uint64_t>values[i] + double_bits(ROUNDER)
        strays |= bits ^ double_bits(ROUNDER)
        if to_t in real_t:
            out[i] = <to_t>(as_double(bits) - ROUNDER)
    return strays >> 52 == 0


cdef void convert(to_t* out, const from_t* values, intp count) noexcept nogil:
    """Integers wrap, and floats round once."""
    cdef intp i
    if to_t in real_t and from_t is int64_t:
        if <void*>out != values and convert_if_small(out, values, count):
            return
    for i in range(convert_halves(out, values, count), count):
        if to_t is Float16:
            out[i].bits = float_to_half(toward_half(values + i))
        elif to_t is BFloat16:
            out[i].bits = float_to_bfloat16(toward_half(values + i))
        elif to_t is Complex64 or to_t is Complex128:
            out[i].re = real_part(values + i)
            if from_t is Complex64 or from_t is Complex128:
                out[i].im = values[i].im
            else:
                out[i].im = 0
        elif to_t is float and (from_t is int64_t or from_t is uint64_t):
            out[i] = <float>values[i]
        elif to_t not in unsigned_t:
            out[i] = <to_t>real_part(values + i)
        elif from_t is Bool:
            out[i] = values[i].byte != 0
        elif not (from_t is Float16 or from_t is BFloat16 or from_t is Complex64
                  or from_t is Complex128):
            out[i] = <to_t>values[i]


cdef void enter_conversions(from_t* source, int kind) noexcept:
    cdef convert_loop* row = loops.convert[kind]
    row[<int>Kind.C64] = <convert_loop>convert[Complex64, from_t]
    row[<int>Kind.C128] = <convert_loop>convert[Complex128, from_t]
    if from_t is not Complex64 and from_t is not Complex128:
        row[<int>Kind.F32] = <convert_loop>convert[float, from_t]
        row[<int>Kind.F64] = <convert_loop>convert[double, from_t]
        if from_t is float or from_t is double:
            row[<int>Kind.F16] = <convert_loop>convert[Float16, from_t]
            row[<int>Kind.BF16] = <convert_loop>convert[BFloat16, from_t]
        elif from_t is not Float16 and from_t is not BFloat16:
            row[<int>Kind.I8] = row[<int>Kind.U8] = (
                <convert_loop>convert[uint8_t, from_t])
            row[<int>Kind.I16] = row[<int>Kind.U16] = (
                <convert_loop>convert[uint16_t, from_t])
            row[<int>Kind.I32] = row[<int>Kind.U32] = (
                <convert_loop>convert[uint32_t, from_t])
            row[<int>Kind.I64] = row[<int>Kind.U64] = (
                <convert_loop>convert[uint64_t, from_t])


cdef void enter_moves(item_t* item) noexcept:
    loops.collect[sizeof(item_t)] = <collect_loop>collect[item_t]


cdef void install_moving() noexcept:
    loops.fetch_first = fetch_first
    enter_moves(<uint8_t*>NULL)
    enter_moves(<uint16_t*>NULL)
    enter_moves(<uint32_t*>NULL)
    enter_moves(<uint64_t*>NULL)
    enter_moves(<Complex128*>NULL)
    enter_conversions(<Bool*>NULL, Kind.BOOL)
    enter_conversions(<int8_t*>NULL, Kind.I8)
    enter_conversions(<int16_t*>NULL, Kind.I16)
    enter_conversions(<int32_t*>NULL, Kind.I32)
    enter_conversions(<int64_t*>NULL, Kind.I64)
    enter_conversions(<uint8_t*>NULL, Kind.U8)
    enter_conversions(<uint16_t*>NULL, Kind.U16)
    enter_conversions(<uint32_t*>NULL, Kind.U32)
    enter_conversions(<uint64_t*>NULL, Kind.U64)
    enter_conversions(<Float16*>NULL, Kind.F16)
    enter_conversions(<BFloat16*>NULL, Kind.BF16)
    enter_conversions(<float*>NULL, Kind.F32)
    enter_conversions(<double*>NULL, Kind.F64)
    enter_conversions(<Complex64*>NULL, Kind.C64)
    enter_conversions(<Complex128*>NULL, Kind.C128)
