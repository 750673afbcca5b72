from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef Py_ssize_t intp


cdef extern from "cyops/_loops/base/support.h" nogil:
    ctypedef char* unaliased "cyops_unaliased"
    double unfused "cyops_unfused"(double value)
    bint usually "cyops_usually"(bint condition)
    void prefetch "cyops_prefetch"(const void* address)
    void prefetch_near "cyops_prefetch_near"(const void* address)
    uint64_t multiply_high "cyops_multiply_high"(uint64_t a, uint64_t b)
    int bit_length "cyops_bit_length"(uint64_t x)
    void relax "cyops_relax"()

# C's assert, which only `make debug` and the sanitizers compile.
cdef extern from "<assert.h>" nogil:
    void c_assert "assert"(bint condition)


cdef inline uint32_t float_bits(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return bits


cdef inline float as_float(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline uint64_t double_bits(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double as_double(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline int64_t double_ordinal(double value) noexcept nogil:
    """An integer that sorts as the value does."""
    cdef int64_t bits = <int64_t>double_bits(value)
    return bits ^ <int64_t>(<uint64_t>(bits >> 63) >> 1)


cdef inline double double_of_ordinal(int64_t ordinal) noexcept nogil:
    return as_double(<uint64_t>double_ordinal(as_double(<uint64_t>ordinal)))


cdef inline int32_t float_ordinal(float value) noexcept nogil:
    cdef int32_t bits = <int32_t>float_bits(value)
    return bits ^ <int32_t>(<uint32_t>(bits >> 31) >> 1)


cdef inline float float_of_ordinal(int32_t ordinal) noexcept nogil:
    return as_float(<uint32_t>float_ordinal(as_float(<uint32_t>ordinal)))


cdef inline intp magnitude(intp a) noexcept nogil:
    """Cython's `abs` would make a Python integer of it."""
    return max(a, -a)


cdef inline intp ceil_div(intp a, intp b) noexcept nogil:
    return (a + b - 1) // b


cdef inline uint64_t read_once(const void* items, intp i, size_t size) noexcept nogil:
    """Item i, zero-extended. Another thread may rewrite it, so it must not be read twice."""
    if size == 1:
        return (<volatile uint8_t*>items)[i]
    if size == 2:
        return (<volatile uint16_t*>items)[i]
    if size == 4:
        return (<volatile uint32_t*>items)[i]
    return (<volatile uint64_t*>items)[i]
