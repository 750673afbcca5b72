cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._core.scatter.stages cimport Recipe


cdef int scatter_into(
    const Recipe* recipe, cnp.ndarray target, int axis, Indices indices,
    cnp.ndarray source, str source_name, cnp.ndarray scale, cnp.ndarray sink) except -1
