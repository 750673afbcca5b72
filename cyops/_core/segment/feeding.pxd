from cyops._core.base.cyops_pool cimport Turn
from cyops._core.scatter.stages cimport Block, Patch
from cyops._core.segment.tracks cimport Purpose, Records, Tracks
from cyops._loops.base.support cimport intp


# The entries of a block before ends[k] belong to the record first + k.
cdef struct Runs:
    const intp* ends
    intp first
    intp count

cdef void feed_block(
    const Tracks* tracks, Purpose purpose, Records records, Block* block, const Runs* runs,
    Patch columns, Turn* turn) noexcept nogil
