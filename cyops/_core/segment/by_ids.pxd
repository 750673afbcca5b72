cimport numpy as cnp

from cyops._core.segment.segments cimport Segments
from cyops._core.segment.tracks cimport Purpose, Records, Tracks
from cyops._loops.base.support cimport intp


cdef cnp.ndarray new_table(const Tracks* tracks, intp rows, str cause, object value)
cdef Records records_of(const Tracks* tracks, cnp.ndarray table, intp rows) noexcept
cdef int start_table(const Tracks* tracks, Records records, intp rows) except -1
cdef int close_table(const Tracks* tracks, Records records, intp rows) except -1
cdef int walk_ids(Tracks* tracks, Segments segments, Purpose purpose, Records records) except -1
cdef int finish_table(
    const Tracks* tracks, Records records, intp rows, cnp.ndarray counts) except -1
