from libc.stdint cimport int64_t

from cyops._core.base.cyops_pool cimport Turn
from cyops._core.categorical.ranking cimport Item
from cyops._core.categorical.rows cimport Row
from cyops._loops.base.support cimport intp


cdef enum:
    BUCKETS = 2048  # 11 bits of a rank in each pass, with a histogram that stays in L1
    SHORTLIST = 2048  # so few are selected from in about the time of one more pass

# One thread's workspace for the search of a threshold.
cdef struct Sieve:
    intp count
    int64_t histogram[BUCKETS]
    Item shortlist[SHORTLIST]

cdef void raise_floor(Row* row, double floor) noexcept nogil
cdef void apply_filters(
    Row* row, double top_k, double top_p, double min_p, Sieve* sieves, Turn* turn) noexcept nogil
