cimport numpy as cnp

from cyops._core.categorical.rows cimport Mask
from cyops._loops.base.table cimport Kind


cdef cnp.ndarray as_weights(object value, str name, Kind* kind)
cdef cnp.ndarray as_doubles(object part, Kind kind)
cpdef cnp.ndarray read_doubles(object value, str name)
cpdef cnp.ndarray read_mask(object value)
cpdef tuple mask_shape(object flags, tuple shape)
cdef cnp.ndarray attach_mask(Mask* mask, object value, tuple shape)
cdef cnp.ndarray allowed_in(cnp.ndarray flags, object row, object classes)
