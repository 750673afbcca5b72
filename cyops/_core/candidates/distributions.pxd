cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from cyops._core.base.cyops_pool cimport Turn
from cyops._loops.base.support cimport intp
from cyops._loops.base.xoroshiro cimport Stream


cdef enum:
    COARSE_BITS = 24  # up to here one word resolves every id's chance to 1e-6 or better

cdef enum Form:
    UNIFORM
    LOG_UNIFORM
    FIXED
    LEARNED  # any weights that change

# The ids are the leaves of a binary tree: node 1 is the root, and node n has children 2n, 2n + 1.
cdef struct Source:
    Form form
    intp size
    int depth
    intp support  # ids that have weight
    double total
    double* sums  # of each node, for FIXED and LEARNED
    uint64_t* columns  # the alias table, for FIXED

cdef class Distribution:
    cdef Source source
    cdef cnp.ndarray sums, columns
    cdef intp readers

cdef class Sampler:
    cdef Distribution current
    cdef str form
    cdef readonly intp size

    cdef Distribution borrow(self)
    cdef void give_back(self, Distribution distribution) noexcept
    cdef Source* own_source(self) except NULL
    cdef int add(self, cnp.ndarray ids, cnp.ndarray amounts) except -1
    cdef int replace(self, cnp.ndarray ids, cnp.ndarray weights) except -1

cdef void propose(
    const Source* source, Stream stream, int64_t* ids, intp count, Turn* turn
) noexcept nogil
cdef void weigh_ids(
    const Source* source, const int64_t* ids, double* out, intp count) noexcept nogil
cdef double mass_of(const Source* source, intp node, int height) noexcept nogil


cdef inline double draw_cost(const Source* source) noexcept nogil:
    """Nanoseconds for one id: a step for each level of a tree, or else one word and a lookup.

    It also picks the method for unique ids, so a change alters their draws for a seed.
    """
    if source.form == LEARNED:
        return 3.0 * source.depth
    return 5 if source.form == FIXED and source.depth > 19 else 1.5  # that table outgrows 4 MB
