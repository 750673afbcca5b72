cimport numpy as cnp

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Binning, Kind


cdef Kind measured_as(cnp.ndarray array, str name) except? Kind.OPAQUE
cdef cnp.ndarray as_edges(object value, str name, bint zoned)
cdef cnp.ndarray even_edges(double low, double high, intp bins, str name)
cdef object prepare_binning(
    Binning* binning, cnp.ndarray x, cnp.ndarray edges, str name, bint right, bint strict)
