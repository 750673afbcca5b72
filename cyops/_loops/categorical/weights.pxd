# From one logit or probability to its weight.
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MIN, INT64_MIN, int32_t, int64_t, uint64_t

from cyops._loops.base.elementary cimport exp2_float
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport (
    as_double,
    double_bits,
    double_of_ordinal,
    double_ordinal,
    float_of_ordinal,
    float_ordinal,
    intp,
)


cdef inline real_t largest(const real_t* values, intp count) noexcept nogil:
    # Compilers vectorise the maximum of integers, but not of floats.
    cdef int32_t narrow = INT32_MIN
    cdef int64_t wide = INT64_MIN
    cdef intp i
    if real_t is float:
        for i in range(count):
            narrow = max(narrow, float_ordinal(values[i]))
        return float_of_ordinal(narrow)
    else:
        for i in range(count):
            wide = max(wide, double_ordinal(values[i]))
        return double_of_ordinal(wide)


cdef inline double rate_at(double temperature) noexcept nogil:
    return min(1.4426950408889634 / temperature, 1e308)


cdef inline float logit_weight(real_t value, real_t top, real_t rate) noexcept nogil:
    if real_t is float:
        return exp2_float((value - top) * rate)
    else:  # halved first, so that the difference cannot overflow
        return exp2_float(<float>((0.5 * value - 0.5 * top) * rate) * <float>2.0)


cdef inline double scale_below(double top) noexcept nogil:
    """One over a power of two near the top. It scales exactly, and a sum then cannot overflow."""
    cdef int64_t exponent = min(<int64_t>(double_bits(top) >> 52 & 0x7ff), <int64_t>2045)
    return as_double(<uint64_t>(2046 - exponent) << 52)


cdef inline real_t valid_or_nan(real_t weight) noexcept nogil:
    return weight if (weight >= <real_t>0) & (weight < <real_t>INFINITY) else <real_t>NAN


cdef inline double linear_weight(double value, double top) noexcept nogil:
    return valid_or_nan(value) * scale_below(top)
