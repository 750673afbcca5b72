from libc.stdint cimport int64_t

from cyops._core.base.cyops_pool cimport Turn
from cyops._core.categorical.rows cimport Row
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Strata


cdef struct Resampling:
    const Row* row
    intp count
    Strata strata
    void (*emit)(const void* context, intp first, const int64_t* ids, intp count) noexcept nogil
    const void* context

cdef void resample(Resampling* job, Turn* turn) noexcept nogil
