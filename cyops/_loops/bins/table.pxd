# The loops over the edges of bins: their arguments, and their table.
from libc.stdint cimport int64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Family, Kind, family_loops


cdef struct BinLoops:
    bint (*edge_ordinals)(const void*, intp, Kind, bint, int64_t*) noexcept nogil
    bint (*even_edges)(double*, intp, double, double, double) noexcept nogil


cdef inline BinLoops* bin_loops() noexcept nogil:
    return <BinLoops*>family_loops[<int>Family.BINS]
