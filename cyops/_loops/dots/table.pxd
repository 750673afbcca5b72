# The loop of gather_dot: its argument, and its table.
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Family, Rows, family_loops


cdef enum:
    DOT_LANES = 8  # partial sums; this sets the order of the additions

# Pairs of rows. Each row is some vectors, one after another.
cdef struct DotBatch:
    Rows x, y
    intp count
    intp vectors
    intp width  # of a vector
    double* sums  # one for each vector of a pair
    intp sum_step  # from one pair's sums to the next's
    double* lanes  # if set, they carry one long vector on from its last piece to its next

ctypedef void (*dot_loop)(void*, const DotBatch*) noexcept nogil

cdef struct DotLoops:
    dot_loop dot_rows[2]  # of float32, and of float64


cdef inline DotLoops* dot_loops() noexcept nogil:
    return <DotLoops*>family_loops[<int>Family.DOTS]
