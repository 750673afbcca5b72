cimport numpy as cnp

from cyops._core.segment.tracks cimport Tracks
from cyops._loops.base.support cimport intp


cdef int walk_offsets(Tracks* tracks, cnp.ndarray offsets, intp entries) except -1
