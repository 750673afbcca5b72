cimport numpy as cnp

from cyops._core.segment.segments cimport Segments


cdef tuple sort_entries(Segments segments)
cdef cnp.ndarray quantiles_of(Segments segments, cnp.ndarray shares, bint skipna)
