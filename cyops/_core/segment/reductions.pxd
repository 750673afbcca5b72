cimport cython
cimport numpy as cnp

from cyops._core.segment.segments cimport Segments
from cyops._core.segment.tracks cimport Output, Tracks
from cyops._loops.base.table cimport Kind


# What decides the states that a call's ops take.
cdef struct Needs:
    Tracks* tracks
    Kind kind  # of the values, once scaled
    bint scaled
    bint skipna
    bint uneven  # a segment's cells may differ in their counts, or no counts are at hand
    bint flat  # there is one column, and the work is more than a scatter's
    bint by_offsets
    bint scanning
    bint alone  # one op on all the entries, by ids, so that nothing needs to be merged
    bint widened  # the op in hand is asked for a wider dtype than its own
    bint has_moments, has_extremes
    bint placed  # some op depends on positions

# Where an output comes from, if not from a track.
cdef enum:
    FROM_COUNTS = -1
    FROM_SORTING = -2

ctypedef Output (*Source)(const Needs* needs, Kind accumulator) noexcept
ctypedef cnp.dtype (*Typing)(cnp.dtype values, const Needs* needs)


@cython.final
cdef class Reduction:
    cdef str name
    cdef Source source
    cdef Typing dtype
    cdef str also_takes  # NumPy's letters for the kinds of values beyond the real ones
    cdef frozenset traits
    cdef bint has_moments, is_extreme, is_placed, needs_q  # from its traits

    cdef bint takes(self, cnp.dtype dtype) except -1
    cdef int require_takes(self, Segments segments) except -1

cdef Reduction reduction_for(object op, str trait, str argument)
