# Replaces the values of the classes that may not be drawn, whatever they hold.
from libc.stdint cimport uint8_t, uint32_t

from cyops._loops.base.fetching cimport prefetch_span
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Kind
from cyops._loops.categorical.table cimport categorical_loops, mask_loop


cdef inline void fetch_half(const real_t* values, intp count, intp half) noexcept nogil:
    """Of a later block. A whole one at once would fill the queue of misses, and stall."""
    prefetch_span(values + 2 * count + half * (count // 2), count // 2 * sizeof(real_t))


cdef inline void keep_flagged(
    real_t* out, const real_t* values, intp count, const uint8_t* flags, real_t fill
) noexcept nogil:
    cdef real_t value
    cdef intp i
    for i in range(count):
        value = values[i]
        out[i] = value if flags[i] else fill


cdef void mask_by_bytes(
    real_t* out, const real_t* values, intp count, const uint8_t* flags, double nothing
) noexcept nogil:
    fetch_half(values, count, 0)
    if out == values:  # said apart, or a compiler's check for overlap would choose the scalar loop
        keep_flagged(out, out, count, flags, <real_t>nothing)
    else:
        keep_flagged(out, values, count, flags, <real_t>nothing)
    prefetch_span(flags + 3 * count, count)
    fetch_half(values, count, 1)


cdef inline void keep_word(
    real_t* out, const real_t* values, intp count, uint32_t word, const uint32_t* bits, real_t fill
) noexcept nogil:
    cdef real_t value
    cdef intp j
    for j in range(count):
        value = values[j]
        out[j] = value if word & bits[j] else fill


cdef void mask_by_bits(
    real_t* out, const real_t* values, intp count, const uint32_t* words, double nothing
) noexcept nogil:
    cdef uint32_t[32] bits  # SSE2 cannot shift each lane by its own count
    cdef real_t fill = <real_t>nothing
    cdef intp j, whole = count // 32 * 32
    for j in range(32):
        bits[j] = 1u << j
    fetch_half(values, count, 0)
    for j in range(count // 32):
        if out == values:
            keep_word(out + 32 * j, out + 32 * j, 32, words[j], bits, fill)
        else:
            keep_word(out + 32 * j, values + 32 * j, 32, words[j], bits, fill)
    if whole < count:
        keep_word(out + whole, values + whole, count - whole, words[count // 32], bits, fill)
    fetch_half(values, count, 1)


cdef void enter_masking(real_t* types, int kind) noexcept:
    categorical_loops().mask[kind][0] = <mask_loop>mask_by_bytes[real_t]
    categorical_loops().mask[kind][1] = <mask_loop>mask_by_bits[real_t]


cdef void install_masking() noexcept:
    enter_masking(<float*>NULL, Kind.F32)
    enter_masking(<double*>NULL, Kind.F64)
