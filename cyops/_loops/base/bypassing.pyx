# Copies that bypass the cache, for memory that is written whole and not read again soon.
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from cyops._loops.base.fetching cimport LINE, NEAR_ROWS, Lookahead, fetch_ahead, look_ahead
from cyops._loops.base.numbers cimport unsigned_t
from cyops._loops.base.streaming cimport stream_line
from cyops._loops.base.support cimport intp, prefetch, prefetch_near
from cyops._loops.base.table cimport Batch, apply_loop, loops, row_at


cdef inline void copy_part_of_line(char* out, const char* source, intp size) noexcept nogil:
    """In pieces of fixed size, since a call of memcpy would take longer than a short row."""
    cdef intp done = 0
    while done + 16 <= size:
        memcpy(out + done, source + done, 16)
        done += 16
    if done < size:
        memcpy(out + done, source + done, size - done)


cdef inline void stream_bytes(char* out, const char* source, intp size) noexcept nogil:
    """A line that is only partly written takes plain stores, which cost it much less."""
    cdef intp done = min(<intp>(-<size_t>out % LINE), size)
    copy_part_of_line(out, source, done)
    while done + LINE <= size:
        stream_line(out + done, source + done)
        done += LINE
    copy_part_of_line(out + done, source + done, size - done)


cdef void stream(char* out, const char* source, intp size) noexcept nogil:
    stream_bytes(out, source, size)


cdef void stream_rows(void* op, unsigned_t* types, const Batch* batch) noexcept nogil:
    """Assigns rows. Only the lines at their ends are fetched, if those are shared."""
    cdef Batch b = batch[0]
    cdef intp i, size = b.width * sizeof(unsigned_t)
    cdef const char* coming
    cdef Lookahead sources = look_ahead(b.source, size)
    for i in range(b.count):
        prefetch(b.upcoming + i * b.upcoming_step)
        fetch_ahead(&sources, i)
        coming = row_at(b.target, min(i + NEAR_ROWS, b.count - 1))
        if <size_t>coming % LINE:
            prefetch_near(coming)
        if <size_t>(coming + size) % LINE:
            prefetch_near(coming + size - 1)
        stream_bytes(row_at(b.target, i), row_at(b.source, i), size)


cdef void install_bypassing() noexcept:
    loops.stream = stream
    loops.stream_rows[1] = <apply_loop>stream_rows[uint8_t]
    loops.stream_rows[2] = <apply_loop>stream_rows[uint16_t]
    loops.stream_rows[4] = <apply_loop>stream_rows[uint32_t]
    loops.stream_rows[8] = <apply_loop>stream_rows[uint64_t]
