# The loops that queue, count and take runs: their arguments, and their table.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport KINDS, OPS, Batch, Family, apply_loop, family_loops


cdef enum:
    COUNT_COPIES = 8  # of a small table, so that a repeat seldom waits for its last store
    BYTE_PAIRS = 1 << 16

# A queue is a chain of chunks of records. A full chunk has the next one's address at its `end`.
cdef struct Tail:
    char* next
    char* end

cdef struct Queues:
    Tail* tails
    int shift  # takes a slot to its queue
    char* unused  # the first chunk that no queue has
    intp chunk_step
    intp chunk_records
    intp record_size
    intp row_offset  # in a record, after the slot
    intp row_size

ctypedef void (*count_loop)(const void*, intp, uint32_t*, uint64_t, intp, uint8_t*) noexcept nogil
ctypedef intp (*carry_loop)(const void*, intp, uint8_t*, uint64_t, uint32_t*) noexcept nogil
ctypedef void (*flush_loop)(int64_t*, void*, intp, intp) noexcept nogil

cdef struct ScatterLoops:
    void (*enqueue)(Queues*, const Batch*) noexcept nogil
    apply_loop in_runs[<int>OPS][<int>KINDS]  # for updates of the kind of the cells
    count_loop count[9]
    carry_loop count_in_bytes[9]
    flush_loop flush[5]


cdef inline ScatterLoops* scatter_loops() noexcept nogil:
    return <ScatterLoops*>family_loops[<int>Family.SCATTER]
