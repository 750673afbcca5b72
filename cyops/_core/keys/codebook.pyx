"""The distinct keys so far: a table from words to codes, and what each code stands for."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from cyops._core.base cimport cyops_pool as pool
from cyops._core.base.arguments cimport scratch
from cyops._core.base.cyops_pool cimport Turn, run, stopped
from cyops._loops.base.support cimport bit_length, intp
from cyops._loops.keys.probing cimport ABSENT, Bucket, HashTable, bucket_for

import os

cnp.import_array()

cdef enum:
    CACHED_BUCKETS = 1 << 16  # 1 MiB: up to here an emptier table costs nothing, and probes less

cdef uint64_t secret = int.from_bytes(os.urandom(8))

cdef struct Growth:
    HashTable old, new


class CollisionError(Exception):
    """Two keys had one hash. With another salt they will not."""


cdef void move_buckets(void* context, intp task, Turn* turn) noexcept nogil:
    """Homes keep their order, so both tables are walked from front to back."""
    cdef Growth growth = (<Growth*>context)[0]
    cdef Bucket[256] taken
    cdef intp i, n, start = 0, size = growth.old.mask + 1
    while start < size and not stopped(turn, 256):
        n = 0
        for i in range(start, min(start + 256, size)):
            taken[n] = growth.old.buckets[i]
            n += taken[n].stored != 0
        for i in range(n):
            bucket_for(&growth.new, taken[i].word)[0] = taken[i]
        start += 256


cdef cnp.ndarray enlarged(cnp.ndarray old, intp used, intp size):
    cdef cnp.ndarray new = scratch(size, False)
    if used:
        memcpy(new.data, old.data, used)
    return new


@cython.final
@cython.no_gc
cdef class Codebook:
    cdef int reserve(self, intp more, bint generously) except -1:
        """Make room for so many new keys. If many more are expected, skip a doubling."""
        cdef Book* book = &self.book
        cdef intp count = book.table.count
        if count + more <= book.capacity and self.buckets is not None:
            return 0
        cdef int bits = bit_length(2 * (count + more) + 2)
        bits += generously or 1 << bits < CACHED_BUCKETS
        cdef intp size = <intp>1 << bits
        cdef cnp.ndarray buckets = scratch(size * sizeof(Bucket), True)
        cdef Growth growth = Growth(
            book.table, HashTable(<Bucket*>buckets.data, size - 1, 64 - bits, count))
        if self.buckets is not None:
            run(move_buckets, &growth, 1, 1, size)
        self.buckets, book.table = buckets, growth.new
        book.capacity = size // 2 if size >= CACHED_BUCKETS else max(size // 4, count + more)
        self.firsts = enlarged(self.firsts, 8 * count, 8 * book.capacity)
        book.firsts = <intp*>self.firsts.data
        if book.width:
            self.records = enlarged(
                self.records, 8 * book.width * count, 8 * book.width * book.capacity)
            book.records = <uint64_t*>self.records.data
        return 0

    cdef void leave_out(self, uint64_t word) noexcept:
        """Give this word the code -1."""
        bucket_for(&self.book.table, word)[0] = Bucket(word, -1 - ABSENT)


cdef Codebook new_codebook(intp width):
    cdef Codebook new = Codebook.__new__(Codebook)
    new.book.width = width
    return new


cdef uint64_t salt_for(intp attempt) noexcept:
    return secret * (2 * attempt + 1) + attempt


cdef void collide(uint64_t* words, intp count) noexcept nogil:
    """For tests: 64 bits never collide by themselves."""
    cdef intp i
    for i in range(count):
        words[i] = words[i] >> 62 << 62 | 1


cdef int report_collision() except -1:
    pool.note(pool.BY_COLLIDING)
    raise CollisionError
