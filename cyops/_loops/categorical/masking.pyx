# Replaces the values of the classes that may not be drawn, whatever they hold.
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from cyops._loops.base cimport fetching, table
from cyops._loops.base.fetching cimport prefetch_span
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport intp, prefetch
from cyops._loops.base.table cimport loops

cdef enum:
    MASKED = 64  # classes at a time: one vector of flags


cdef void mask_by_bytes(
    real_t* out, const real_t* values, intp count, const uint8_t* flags, double nothing
) noexcept nogil:
    """`out` may be `values`."""
    cdef real_t[MASKED] kept
    cdef real_t value, fill = <real_t>nothing
    cdef intp j, i = 0
    while i + MASKED <= count:
        prefetch_span(<char*>(values + i) + <intp>fetching.STREAM_AHEAD // 2, sizeof(kept))
        prefetch(flags + i + <intp>fetching.ENTRIES_AHEAD)
        for j in range(MASKED):
            value = values[i + j]
            kept[j] = value if flags[i + j] else fill
        memcpy(out + i, kept, sizeof(kept))
        i += MASKED
    for j in range(i, count):
        value = values[j]
        out[j] = value if flags[j] else fill


cdef void mask_by_bits(
    real_t* out, const real_t* values, intp count, const uint32_t* words, double nothing
) noexcept nogil:
    cdef real_t[32] kept
    cdef uint32_t[32] bits  # SSE2 cannot shift each lane by its own count
    cdef real_t value, fill = <real_t>nothing
    cdef intp j, i = 0
    for j in range(32):
        bits[j] = 1u << j
    while i + 32 <= count:
        prefetch_span(<char*>(values + i) + <intp>fetching.STREAM_AHEAD // 2, sizeof(kept))
        for j in range(32):
            value = values[i + j]
            kept[j] = value if words[i // 32] & bits[j] else fill
        memcpy(out + i, kept, sizeof(kept))
        i += 32
    for j in range(count - i):
        value = values[i + j]
        out[i + j] = value if words[i // 32] & bits[j] else fill


cdef void enter_masking(real_t* types, int kind) noexcept:
    loops.mask[kind][0] = <table.mask_loop>mask_by_bytes[real_t]
    loops.mask[kind][1] = <table.mask_loop>mask_by_bits[real_t]


cdef void install_masking() noexcept:
    enter_masking(<float*>NULL, table.F32)
    enter_masking(<double*>NULL, table.F64)
