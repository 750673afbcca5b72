# Where a measurement lies among the bins. No map here ever decreases, and the edges go through the
# same maps as the values. So however they round, they cannot put a value on the wrong side.
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t

from cyops._loops.base.elementary cimport ROUNDER, whole_part
from cyops._loops.base.support cimport as_double, double_bits, intp
from cyops._loops.base.table cimport Binning, Kind


cdef extern from *:
    const int64_t INFINITE_ORDINAL "INT64_C(0x7ff0000000000000)"

ctypedef fused measure_t:
    double
    int64_t
    uint64_t


cdef inline int64_t ordinal_of(measure_t value) noexcept nogil:
    """The two zeros have one ordinal, and NaN's lies beyond the infinities'."""
    cdef int64_t bits, sign
    if measure_t is double:
        bits = <int64_t>double_bits(value)
        sign = bits >> 63
        return ((bits & INT64_MAX) ^ sign) - sign
    elif measure_t is uint64_t:
        return <int64_t>value ^ INT64_MIN
    else:
        return value


cdef inline double real_of_ordinal(int64_t ordinal) noexcept nogil:
    return as_double(
        <uint64_t>ordinal if ordinal >= 0 else -<uint64_t>ordinal | <uint64_t>INT64_MIN)


cdef inline double value_of_ordinal(int64_t ordinal, Kind kind) noexcept nogil:
    if kind == Kind.F64:
        return real_of_ordinal(ordinal)
    return <double><uint64_t>(ordinal ^ INT64_MIN) if kind == Kind.U64 else <double>ordinal


cdef inline double clamped(double place, double low, double high) noexcept nogil:
    """NaN becomes `low`."""
    place = place if place > low else low
    return place if place < high else high


cdef inline double place_of(const Binning* b, double value) noexcept nogil:
    return (value - b.origin) * b.scale


cdef inline intp bin_below(const Binning* b, double value) noexcept nogil:
    """The value's bin or the one before, if its place is less than a bin off."""
    return whole_part(clamped(place_of(b, value) - 0.5, 0, <double>b.last) + ROUNDER)


cdef inline intp zone_of_value(const Binning* b, double value) noexcept nogil:
    return whole_part(
        clamped((value - b.zone_origin) * b.zone_scale, 0, <double>b.last_zone) + ROUNDER)


cdef inline intp zone_of_ordinal(const Binning* b, int64_t ordinal) noexcept nogil:
    return (<uint64_t>min(max(ordinal, b.zone_low), b.zone_high)
            - <uint64_t>b.zone_low) >> b.zone_shift
