cimport numpy as cnp

from cyops._core.segment.reductions cimport Needs, Reduction
from cyops._core.segment.tracks cimport Output, Purpose, Tracks
from cyops._loops.base.support cimport intp


cdef void begin_tracks(
    Tracks* tracks, Output* outputs, Purpose purpose, intp before, intp length, intp width) noexcept
cdef void note_needs(Needs* needs, Reduction reduction) noexcept
cdef int add_output(Tracks* tracks, Output output, cnp.dtype dtype) except -1
cdef int bind_tracks(Tracks* tracks, const Needs* needs, bint are_slots) except -1
