cimport numpy as cnp

from cyops._core.segment.segments cimport Segments
from cyops._core.segment.tracks cimport Tracks
from cyops._loops.base.support cimport intp


cdef enum SegmentMethod:
    WITHOUT_STATES  # only counts and quantiles are asked for
    AS_SCATTER  # the only state is one cell, which an op of the scatters updates
    IN_TABLE  # by ids, into a table of all the states
    IN_SEGMENT_RUNS  # by offsets, a few segments at a time


cdef int axes_to_transpose(Segments segments, list reductions, bint uneven, bint scanning) except? -99
cdef SegmentMethod method_for(const Tracks* tracks, Segments segments) noexcept
cdef int report_plan(str function, SegmentMethod method, Segments segments, bint sorts) except -1
