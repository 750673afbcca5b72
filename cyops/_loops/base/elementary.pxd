# exp and log from adds, multiplies and bit operations alone: they vectorise, and unlike the C
# library's they have the same bits on every CPU.
from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint64_t

from cyops._loops.base.support cimport as_double, as_float, double_bits, float_bits, intp


cdef extern from *:
    const double ROUNDER "6755399441055744.0"  # 1.5 * 2**52: a sum with it has no fraction


cdef inline intp whole_part(double plus_rounder) noexcept nogil:
    """Without a conversion, which only AVX-512 has for vectors."""
    return <intp>(double_bits(plus_rounder) - double_bits(ROUNDER))


cdef inline float exp2_fraction(float f) noexcept nogil:
    """2**f from -0.5 to 0.5. In Estrin's order: with Horner's, the loops wait on one long chain."""
    cdef float f2 = f * f
    cdef float low = <float>0.693147004 * f + <float>1.0
    cdef float middle = <float>0.0555073358 * f + <float>0.240222424
    cdef float high = <float>0.00132647273 * f + <float>0.00967151299
    return low + f2 * (middle + f2 * high)


cdef inline float exp2_float(float x) noexcept nogil:
    """2**x for x <= 0, to a relative 3e-7. Exactly 1 at 0, and exactly 0 below -126.5."""
    x = <float>-127.0 if x < <float>-127.0 else x
    # Adding 1.5 * 2**23 + 127 leaves the biased exponent of the result in the low bits.
    cdef float shifted = x + <float>12583039.0
    return exp2_fraction(x - (shifted - <float>12583039.0)) * as_float(float_bits(shifted) << 23)


cdef inline double exp_double(double x) noexcept nogil:
    """e**x for x <= 709, to a few ulp. Exactly 0 below -709."""
    x = -709.0 if x < -709.0 else x
    cdef double shifted = x * 1.4426950408889634 + 6755399441056767.0
    cdef double n = shifted - 6755399441056767.0
    cdef double r = x - n * 0.6931471803691238 - n * 1.9082149292705877e-10
    cdef double r2 = r * r
    cdef double r4 = r2 * r2
    cdef double low = 1 / 2. + r * (1 / 6.) + r2 * (1 / 24. + r * (1 / 120.))
    cdef double middle = 1 / 720. + r * (1 / 5040.) + r2 * (1 / 40320. + r * (1 / 362880.))
    cdef double high = 1 / 3628800. + r * (1 / 39916800.) + r2 * (1 / 479001600.)
    cdef double p = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
    return p * as_double(double_bits(shifted) << 52)


cdef inline double log_of_ratio(double s) noexcept nogil:
    """ln((1 + s) / (1 - s)) for |s| <= 0.172, by the series of atanh."""
    cdef double z = s * s
    cdef double z2 = z * z
    cdef double low = 2 / 3. + z * (2 / 5.) + z2 * (2 / 7. + z * (2 / 9.))
    cdef double high = 2 / 11. + z * (2 / 13.) + z2 * (2 / 15. + z * (2 / 17.) + z2 * (2 / 19.))
    return 2.0 * s + s * z * (low + z2 * z2 * high)


cdef inline double log_positive(double x) noexcept nogil:
    """ln(x) for a positive normal x, to a few ulp."""
    # Split x into 2**e * m with m in [sqrt(1/2), sqrt(2)).
    cdef uint64_t bits = double_bits(x) + 0x00095f619980c433ULL
    cdef double e = as_double(bits >> 52 | 0x4330000000000000ULL) - 4503599627371519.0
    cdef double m = as_double((bits & 0x000fffffffffffffULL) + 0x3fe6a09e667f3bcdULL)
    return e * 0.6931471805599453 + log_of_ratio((m - 1.0) / (m + 1.0))


cdef inline double log_double(double x) noexcept nogil:
    cdef double boost = 18014398509481984.0 if x < 1e-300 else 1.0
    cdef double offset = 37.42994775023705 if x < 1e-300 else 0.0
    cdef double result = log_positive(x * boost) - offset
    result = result if x < INFINITY else x
    result = NAN if x < 0.0 else result
    return -INFINITY if x == 0.0 else result


cdef inline double log1p_positive(double x) noexcept nogil:
    """ln(1 + x) for x >= 0, corrected for what the sum rounds away."""
    cdef double total = 1.0 + x
    return log_positive(total) + (x - (total - 1.0)) / total


cdef inline double whole_distance(uint64_t a, uint64_t b) noexcept nogil:
    """Of two int64, a - b rounded once. Each half gets a mantissa: AVX2 cannot convert them."""
    cdef uint64_t high = 0x4530000080000000ULL, low = 0x4330000000000000ULL
    return ((as_double(a >> 32 ^ high) - as_double(b >> 32 ^ high))
            + (as_double(a & 0xffffffffULL | low) - as_double(b & 0xffffffffULL | low)))


cdef inline double exact_double(uint64_t number) noexcept nogil:
    """A number up to 2**53, in two halves that each fit a mantissa."""
    return ((as_double(number >> 32 | 0x4530000000000000ULL) - 19342813118337666422669312.0)
            + as_double(number & 0xffffffffULL | 0x4330000000000000ULL))
