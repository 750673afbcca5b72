cimport numpy as cnp

from cyops._loops.base.table cimport Kind


cdef bint is_python_scalar(object value) except -1
cdef int python_rank(object value) noexcept
cdef int rank_of(Kind kind) noexcept
cdef Kind promoted(Kind a, Kind b) noexcept
cdef cnp.dtype as_dtype(object value)
cdef int require_convertible(cnp.dtype source, cnp.dtype dtype, str name) except -1
cdef int require_fit(cnp.ndarray integers, cnp.dtype dtype, str name) except -1
cdef cnp.ndarray converted(cnp.ndarray result, cnp.dtype dtype, str name)
cdef cnp.ndarray value_as(object value, cnp.dtype dtype, str name)
cdef cnp.ndarray as_scale(object scale, cnp.dtype values)
cdef cnp.dtype product_dtype(cnp.dtype values, cnp.dtype scale)
