from cyops._core.segment.segments cimport Segments
from cyops._core.segment.tracks cimport Purpose, Tracks


cdef int walk_offsets(Tracks* tracks, Segments segments, Purpose purpose) except -1
