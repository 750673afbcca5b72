from libc.stdint cimport int64_t

from cyops._core.base.spans cimport Spans
from cyops._loops.base.support cimport intp
from cyops._loops.base.xoroshiro cimport Stream


cdef struct SegmentDraws:
    Spans spans
    intp count  # for each row
    bint replace
    bint grouped  # the rows are sorted, and the first of each segment draws for them all
    Stream key
    int64_t* out

cdef int draw_uniformly(const SegmentDraws* draws) except -1
