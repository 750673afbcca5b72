cdef bint is_python_scalar(object value) except -1
cdef Category python_category(object value) noexcept
cdef cnp.dtype as_dtype(object value)
cdef int require_convertible(cnp.dtype source, cnp.dtype dtype, str name) except -1
cdef int require_fit(cnp.ndarray integers, cnp.dtype dtype, str name) except -1
cdef cnp.ndarray converted(cnp.ndarray result, cnp.dtype dtype, str name)
cdef int require_finite_fit(cnp.ndarray values, cnp.dtype dtype, str name) except -1
cdef cnp.ndarray value_as(object value, cnp.dtype dtype, str name)
cdef cnp.ndarray as_scale(object scale, cnp.dtype values)
cdef cnp.dtype product_dtype(cnp.dtype values, cnp.dtype scale)
cpdef cnp.ndarray check_weight_values(cnp.ndarray weights, str name=*)
cdef bint write_plain_scalar(object value, cnp.dtype dtype, void* out) except -1
