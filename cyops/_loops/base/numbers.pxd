# The element types that the loops are fused over, and the two half-precision formats.
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from cyops._loops.base.support cimport as_double, as_float, double_bits, float_bits, usually


cdef extern from *:
    const int64_t NAT "INT64_MIN"  # NumPy's "not a time"

cdef extern from "cyops/_loops/base/halves.h" nogil:
    const bint CONVERTS_HALVES "CYOPS_CONVERTS_HALVES"
    void from_halves "cyops_from_halves"(float* out, const void* values)
    void to_halves "cyops_to_halves"(void* out, const float* values)
    float from_half "cyops_from_half"(uint16_t half)
    uint16_t to_half "cyops_to_half"(float value)

cdef struct Bool:
    uint8_t byte

cdef struct Float16:
    uint16_t bits

cdef struct BFloat16:
    uint16_t bits

cdef struct Complex64:
    float re
    float im

cdef struct Complex128:
    double re
    double im

ctypedef fused unsigned_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused integer_t:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

# One type of each size, for what is only moved.
ctypedef fused item_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    Complex128

ctypedef fused real_t:
    float
    double


cdef inline uint32_t choose(bint condition, uint32_t a, uint32_t b) noexcept nogil:
    """A select that the compiler cannot turn into a branch, which would stop vectorising."""
    cdef uint32_t mask = 0u - <uint32_t>condition
    return (a & mask) | (b & ~mask)


cdef inline real_t either(bint condition, real_t a, real_t b) noexcept nogil:
    """The same for floats. A plain select of what is stored back becomes a branch."""
    cdef uint64_t mask = -<uint64_t>condition
    if real_t is float:
        return as_float(choose(condition, float_bits(a), float_bits(b)))
    else:
        return as_double(double_bits(a) & mask | double_bits(b) & ~mask)


# The float16 conversions follow Fabian Giesen's method: the FPU normalises and rounds the
# subnormals, by way of a constant with the right exponent.
cdef inline float half_to_float(uint16_t half) noexcept nogil:
    cdef uint32_t body = (<uint32_t>half & 0x7fffu) << 13
    cdef uint32_t normal = body + choose(body >= 0x0f800000u, 0x70000000u, 0x38000000u)
    cdef uint32_t tiny = float_bits(as_float(body + 0x38800000u) - as_float(0x38800000u))
    return as_float(choose(body < 0x00800000u, tiny, normal) | (<uint32_t>half & 0x8000u) << 16)


cdef inline uint16_t float_to_half(float value) noexcept nogil:
    cdef uint32_t bits = float_bits(value)
    cdef int32_t body = bits & 0x7fffffffu
    cdef uint32_t normal = (<uint32_t>body - 0x38000000u + 0xfffu + (body >> 13 & 1)) >> 13
    cdef uint32_t tiny = float_bits(as_float(body) + <float>0.5) - 0x3f000000u
    cdef uint32_t huge = choose(body > 0x7f800000, 0x7e00u, 0x7c00u)
    cdef uint32_t finite = choose(body < 0x38800000, tiny, normal)
    return choose(body >= 0x47800000, huge, finite) | (bits >> 16 & 0x8000u)


# For a lone value a branch is cheaper than working out every case.
cdef inline float one_half_to_float(uint16_t half) noexcept nogil:
    cdef uint32_t body = (<uint32_t>half & 0x7fffu) << 13
    if CONVERTS_HALVES:
        return from_half(half)
    if usually(body - 0x00800000u < 0x0f000000u):
        return as_float(body + 0x38000000u | (<uint32_t>half & 0x8000u) << 16)
    return half_to_float(half)


cdef inline uint16_t one_float_to_half(float value) noexcept nogil:
    cdef uint32_t bits = float_bits(value), body = bits & 0x7fffffffu
    if CONVERTS_HALVES:
        return to_half(value)
    if usually(body - 0x38800000u < 0x0f000000u):
        return (body - 0x38000000u + 0xfffu + (body >> 13 & 1)) >> 13 | (bits >> 16 & 0x8000u)
    return float_to_half(value)


cdef inline float round_to_odd(double value) noexcept nogil:
    """To 14 bits, on the way to a half format, after which the two roundings equal one.

    In bits, since gcc 12 may take a float64 that went through float32 to be unchanged.
    """
    cdef uint64_t bits = double_bits(value), lost = (<uint64_t>1 << 39) - 1
    return <float>as_double((bits | (bits & lost) + lost) & ~lost)


cdef inline float bfloat16_to_float(uint16_t bits) noexcept nogil:
    return as_float(<uint32_t>bits << 16)


cdef inline uint16_t float_to_bfloat16(float value) noexcept nogil:
    cdef uint32_t bits = float_bits(value)
    return choose(value != value, 0x7fc0u, (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16)
