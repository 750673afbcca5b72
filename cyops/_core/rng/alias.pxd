from libc.stdint cimport uint64_t

from cyops._core.base.cyops_pool cimport Turn
from cyops._loops.base.support cimport intp


cdef void build_alias(
    const double* weights, intp count, int bits, uint64_t* columns, intp* queue, Turn* turn
) noexcept nogil
