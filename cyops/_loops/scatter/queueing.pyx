# Sorts entries into queues by the stretch of the target that they name, keeping their order.
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from cyops._loops.base cimport fetching
from cyops._loops.base.support cimport intp, prefetch, usually
from cyops._loops.base.table cimport BLOCK, Batch, row_at
from cyops._loops.scatter.table cimport Queues, Tail, scatter_loops


cdef char* add_chunk(Queues* queues, Tail* tail) noexcept nogil:
    cdef char* chunk = queues.unused
    memcpy(tail.end, &chunk, sizeof(chunk))
    queues.unused += queues.chunk_step
    tail.end = chunk + queues.chunk_records * queues.record_size
    return chunk


cdef inline void reserve(Queues* queues, const intp* slots, intp count, char** out) noexcept nogil:
    cdef Queues q = queues[0]
    cdef Tail* tail
    cdef char* record
    cdef intp i
    for i in range(count):
        tail = q.tails + (slots[i] >> q.shift)
        record = tail.next if usually(tail.next != tail.end) else add_chunk(queues, tail)
        tail.next = record + q.record_size
        prefetch(record + <intp>fetching.LINE)
        out[i] = record


cdef inline void copy_rows(
    char** records, Batch b, intp offset, intp size, intp half
) noexcept nogil:
    """Two copies of `half` bytes, which may overlap, cover a row of `size` bytes."""
    cdef intp i
    cdef uint32_t slot
    cdef char* record
    cdef const char* row
    for i in range(b.count):
        slot, row, record = <uint32_t>b.target.picks[i], row_at(b.source, i), records[i]
        prefetch(row + <intp>fetching.STREAM_AHEAD)
        memcpy(record, &slot, sizeof(slot))
        memcpy(record + offset, row, half)
        if size != half:
            memcpy(record + offset + size - half, row + size - half, half)


cdef void enqueue(Queues* queues, const Batch* batch) noexcept nogil:
    cdef char* records[BLOCK]
    cdef intp size = queues.row_size, offset = queues.row_offset
    # In one loop, each load of a tail would wait to learn where the last record was stored.
    reserve(queues, batch.target.picks, batch.count, records)
    if size == 4:
        copy_rows(records, batch[0], offset, 4, 4)
    elif size == 8:
        copy_rows(records, batch[0], offset, 8, 8)
    elif size >= 16:
        copy_rows(records, batch[0], offset, size, 16)
    elif size > 8:
        copy_rows(records, batch[0], offset, size, 8)
    elif size > 4:
        copy_rows(records, batch[0], offset, size, 4)
    elif size > 1:
        copy_rows(records, batch[0], offset, size, 2)
    else:
        copy_rows(records, batch[0], offset, 1, 1)


cdef void install_queueing() noexcept:
    scatter_loops().enqueue = enqueue
