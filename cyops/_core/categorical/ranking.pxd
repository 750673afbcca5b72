from libc.stdint cimport int64_t

from cyops._core.base.cyops_pool cimport Turn
from cyops._loops.base.support cimport intp

# Ranked by key, then by rest, the largest first; then by payload, so that no two tie.
cdef struct Item:
    double key
    double rest
    int64_t payload

cdef void move_best_first(Item* items, intp count, intp best, Turn* turn) noexcept nogil
cdef void sort_items(Item* items, intp count, int threads, Turn* turn) noexcept nogil
cdef double key_at_mass(Item* items, intp count, int64_t goal) noexcept nogil
