# The extreme of a run of floats, and its place. A run has at least SHORTEST_PEAKED values.
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport intp


cdef extern from "cyops/_loops/base/peaks.h" nogil:
    const intp SHORTEST_PEAKED "CYOPS_SHORTEST_PEAKED"
    float cyops_max_ps(const float* values, intp count, bint skips)
    float cyops_min_ps(const float* values, intp count, bint skips)
    double cyops_max_pd(const double* values, intp count, bint skips)
    double cyops_min_pd(const double* values, intp count, bint skips)
    intp cyops_place_ps(const float* values, intp count, float value)
    intp cyops_place_pd(const double* values, intp count, double value)


cdef inline real_t peak_of(const real_t* values, intp count, bint least, bint skips) noexcept nogil:
    """The largest value, or the least. NaN if there is one, though `skips` may pass over it."""
    if real_t is float:
        return cyops_min_ps(values, count, skips) if least else cyops_max_ps(values, count, skips)
    else:
        return cyops_min_pd(values, count, skips) if least else cyops_max_pd(values, count, skips)


cdef inline intp first_place(const real_t* values, intp count, real_t value) noexcept nogil:
    if real_t is float:
        return cyops_place_ps(values, count, value)
    else:
        return cyops_place_pd(values, count, value)
