cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Mode


cdef int write_into(
    Indices indices, cnp.ndarray out, int axis, cnp.ndarray on, cnp.ndarray off, bint filled
) except -1
cdef cnp.ndarray write_small(
    cnp.ndarray labels, Mode mode, const intp* shape, cnp.dtype dtype, const char* on,
    const char* off)
cdef cnp.ndarray write_new(
    Indices labels, int ndim, const intp* shape, int axis, cnp.ndarray on, cnp.ndarray off,
    object depth)
