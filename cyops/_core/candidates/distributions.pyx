"""The four laws of the candidate samplers: draws with repeats, and the weights of ids."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from cyops._core.base.arguments cimport allocate, scratch
from cyops._core.base.cyops_pool cimport Turn, room_for, run
from cyops._core.rng.alias cimport build_alias
from cyops._loops.base.elementary cimport log1p_positive
from cyops._loops.base.support cimport bit_length, intp, multiply_high
from cyops._loops.base.table cimport BLOCK, loops
from cyops._loops.base.xoroshiro cimport Stream, below

import numpy as np

cnp.import_array()

cdef enum:
    COARSE_BITS = 24  # up to here one word resolves every id's chance to 1e-6 or better

cdef cnp.dtype FLOAT64 = np.dtype(np.float64)
# Pickles hold these names.
cdef dict FORMS = {
    "uniform": UNIFORM, "log-uniform": LOG_UNIFORM, "fixed": FIXED, "learned": LEARNED}


cdef inline bint has_weights(Form form) noexcept nogil:
    return form == FIXED or form == LEARNED


cdef inline int64_t refine(int64_t id, intp size, uint64_t word) noexcept nogil:
    """Redraw the low bits of a large log-uniform id, which a float64 exp cannot resolve."""
    cdef int shift = max(bit_length(id + 1) - COARSE_BITS, 0)
    cdef int64_t first = ((id + 1) >> shift << shift) - 1
    return first + multiply_high(word, min(<int64_t>1 << shift, size - first))


cdef void propose(
    const Source* source, Stream stream, int64_t* ids, intp count, Turn* turn
) noexcept nogil:
    """Up to BLOCK independent draws."""
    cdef uint64_t* words = <uint64_t*>room_for(turn, 2 * BLOCK * sizeof(uint64_t))
    cdef intp i, size = source.size
    cdef bint fine = not has_weights(source.form) and size >> COARSE_BITS
    loops.words(stream, words, count << fine)
    if source.form == FIXED:
        loops.alias_draws(source.columns, source.depth, words, ids, count)
    elif source.form == LEARNED:
        loops.tree_draws(source.sums, source.depth, words, ids, count)
    elif source.form == UNIFORM:
        for i in range(count):
            ids[i] = (below(size, words[i], words[count + i]) if fine
                      else multiply_high(words[i], size))
    else:
        loops.log_uniform_draws(source.total, size, words, ids, count)
        for i in range(count if fine else 0):
            ids[i] = refine(ids[i], size, words[count + i])


cdef void weigh_ids(
    const Source* source, const int64_t* ids, double* out, intp count
) noexcept nogil:
    cdef intp i
    if source.form == LOG_UNIFORM:
        loops.log_uniform_weights(ids, out, count)
        return
    for i in range(count):
        out[i] = source.sums[(<intp>1 << source.depth) + ids[i]] if source.sums else 1


cdef double mass_of(const Source* source, intp node, int height) noexcept nogil:
    """The weight of the ids under a node that is `height` levels above them."""
    if source.sums:
        return source.sums[node]
    cdef intp first = (node << height) - (<intp>1 << source.depth)
    cdef double count = max(min(<intp>1 << height, source.size - first), 0)
    return count if source.form == UNIFORM else log1p_positive(count / (first + 1))


cdef void sum_nodes(Source* source) noexcept nogil:
    cdef intp node
    for node in range((<intp>1 << source.depth) - 1, 0, -1):
        source.sums[node] = source.sums[2 * node] + source.sums[2 * node + 1]
    source.total = source.sums[1]


cdef struct Building:
    Source* source
    intp* queue


cdef void build(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Source* source = (<Building*>context).source
    sum_nodes(source)
    if source.columns:
        build_alias(source.sums + (<intp>1 << source.depth), source.size, source.depth,
                    source.columns, (<Building*>context).queue, turn)


cdef class Distribution:
    """A source with the arrays that it points into. It never changes while it has readers."""


cdef Distribution new_distribution(Form form, intp size):
    cdef Distribution made = Distribution.__new__(Distribution)
    made.source = Source(form, size, bit_length(size - 1), size, 0, NULL, NULL)
    cdef intp nodes = <intp>2 << made.source.depth
    if not has_weights(form):
        made.source.total = mass_of(&made.source, 1, made.source.depth)
    else:
        made.sums = allocate(1, &nodes, FLOAT64, False, "range_max is {}", size)
        made.source.sums = <double*>made.sums.data
    return made


cdef Distribution from_weights(Form form, intp size, object weights):
    cdef Distribution made = new_distribution(form, size)
    cdef intp leaves = <intp>1 << made.source.depth
    cdef Building building = Building(&made.source, NULL)
    cdef cnp.ndarray queue
    made.sums[leaves:leaves + size] = weights
    made.sums[leaves + size:] = 0
    if form == FIXED:
        made.source.support = np.count_nonzero(weights)
        made.columns, queue = scratch(8 * leaves, False), scratch(8 * leaves, False)
        made.source.columns, building.queue = <uint64_t*>made.columns.data, <intp*>queue.data
    run(build, &building, 1, 1, 8.0 * leaves)
    return made


cdef class Sampler:
    """Holds the current distribution. No lock is held across a call, so a fork finds none held."""

    def __init__(self, str form, intp size, weights=None):
        self.form, self.size = form, size
        self.current = (from_weights(FORMS[form], size, weights) if has_weights(FORMS[form])
                        else new_distribution(FORMS[form], size))

    cdef Distribution borrow(self):
        with cython.critical_section(self):
            self.current.readers += 1
            return self.current

    cdef void give_back(self, Distribution distribution) noexcept:
        with cython.critical_section(self):
            distribution.readers -= 1

    def describe(self):
        """The arguments that build this sampler again."""
        cdef Distribution held = self.borrow()
        try:
            if held.sums is None:
                return self.form, self.size
            weights = held.sums[held.sums.size // 2:][:self.size].copy()
            return self.form, self.size, weights
        finally:
            self.give_back(held)

    def add(self, cnp.ndarray ids, cnp.ndarray amounts not None, /):
        """Add contiguous float64 amounts to int64 ids, or to every id in turn if `ids` is None."""
        cdef Distribution copy
        cdef Source* source
        cdef intp i, node, leaves
        cdef double total = 0
        for i in range(amounts.shape[0]):
            total += (<double*>amounts.data)[i]
        # Nothing in here lets go of the GIL, so to other threads the update is one step.
        with cython.critical_section(self):
            if not self.current.source.total + total < 1e308:
                raise ValueError(f"weights add up to {total}, so the counts would overflow")
            leaves = <intp>1 << self.current.source.depth
            if self.current.readers:
                copy = new_distribution(LEARNED, self.size)
                memcpy(copy.source.sums, self.current.source.sums, 2 * leaves * sizeof(double))
                self.current = copy
            source = &self.current.source
            for i in range(amounts.shape[0]):
                node = leaves + (i if ids is None else (<int64_t*>ids.data)[i])
                source.sums[node] += (<double*>amounts.data)[i]
                while ids is not None and node > 1:
                    node >>= 1
                    source.sums[node] = source.sums[2 * node] + source.sums[2 * node + 1]
            if ids is None:
                sum_nodes(source)
            source.total = source.sums[1]
