# The direct loops: their argument, and their table.
from libc.stdint cimport uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport KINDS, OPS


cdef enum:
    WIDEST_DIRECT = 4  # cells in a row

# Flat updates or short rows, whose indices are read straight from the caller's array.
cdef struct Run:
    char* target
    intp target_step
    uint64_t size
    const char* indices
    intp index_step
    const char* source
    intp source_step
    intp count
    bint far  # the target's cells are worth prefetching
    # On a grid each entry has a second index. Both arrays of indices are then packed.
    const char* columns
    intp column_step
    uint64_t column_count

ctypedef intp (*direct_loop)(void*, void*, void*, const Run*) noexcept nogil

# The last index is 0 for int32 indices, and 1 for int64. A missing combination is NULL.
cdef struct DirectLoops:
    direct_loop flat[<int>OPS][<int>KINDS][<int>KINDS][2]
    direct_loop grid[<int>OPS][<int>KINDS][<int>KINDS][2]
    direct_loop row_sums[<int>WIDEST_DIRECT + 1][<int>KINDS][<int>KINDS][2]

cdef DirectLoops direct_loops
