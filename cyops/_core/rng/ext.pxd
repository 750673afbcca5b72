# What other families may use of this one.
from libc.stdint cimport uint64_t

from cyops._core.base.cyops_pool cimport Worker
from cyops._loops.base.support cimport intp
from cyops._loops.base.xoroshiro cimport Stream


cdef Stream key_of(object seed) except *
cdef void build_alias(
    const double* weights, intp count, int bits, uint64_t* columns, intp* queue, Worker* worker
) noexcept nogil
