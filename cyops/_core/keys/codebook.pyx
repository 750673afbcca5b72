"""The distinct keys so far: a table from words to codes, and what each code stands for."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport UINT64_MAX, int32_t, uint64_t
from libc.string cimport memcpy

from cyops._core.base cimport cyops_pool as pool
from cyops._core.base.arguments cimport HUGE_PAGE, scratch
from cyops._core.base.cyops_pool cimport Turn, cut, run, stopped, threads_for
from cyops._loops.base.fetching cimport LINE
from cyops._loops.base.support cimport bit_length, ceil_div, intp
from cyops._loops.keys.probing cimport ABSENT, Bucket, HashTable, bucket_for

import os

import numpy as np

cnp.import_array()

cdef enum:
    MOVED = 256  # buckets at a time
    SMALL_PAGE = 4096  # bytes

cdef uint64_t secret = int.from_bytes(os.urandom(8))

cdef struct Pages:
    char* data
    intp size

cdef struct Growth:
    HashTable old, new
    intp tasks


class CollisionError(Exception):
    """Two keys had one hash. With another salt they will not."""


cdef intp gap_from(const HashTable* table, intp at) noexcept nogil:
    while table.buckets[at & table.mask].stored:
        at += 1
    return at


cdef void touch_part(void* context, intp task, Turn* turn) noexcept nogil:
    cdef const Pages* pages = <Pages*>context
    cdef intp start = task * HUGE_PAGE - <intp>(<size_t>pages.data % HUGE_PAGE)
    cdef intp at = max(start, 0)
    while at < min(start + HUGE_PAGE, pages.size):
        pages.data[at] = 0
        at += SMALL_PAGE
    stopped(turn, HUGE_PAGE)


cdef int touch_pages(char* data, intp size) except -1:
    """Have the system clear fresh pages now, a huge one for each thread. It writes zeros.

    Otherwise two threads wait for the same page. And one that is read before it is written faults
    twice, the second time with a stop of every thread.
    """
    cdef Pages pages = Pages(data, size)
    cdef intp tasks = ceil_div(<size_t>data % HUGE_PAGE + size, HUGE_PAGE)
    cdef double cost = 0.05 * size  # 20 GB/s
    return run(touch_part, &pages, tasks, threads_for(cost), cost) if size > SMALL_PAGE else 0


cdef void move_buckets(void* context, intp task, Turn* turn) noexcept nogil:
    """Homes keep their order. So the words between two empty buckets get a stretch of their own."""
    cdef Growth growth = (<Growth*>context)[0]
    cdef Bucket[MOVED] taken
    cdef intp i, n, size = growth.old.mask + 1
    cdef intp start = gap_from(&growth.old, cut(size, task, growth.tasks))
    cdef intp end = gap_from(&growth.old, cut(size, task + 1, growth.tasks))
    while start < end and not stopped(turn, MOVED):
        n = 0
        for i in range(start, min(start + MOVED, end)):
            taken[n] = growth.old.buckets[i & growth.old.mask]
            # Not from `taken`, which would wait for that store.
            n += growth.old.buckets[i & growth.old.mask].stored != 0
        for i in range(n):
            bucket_for(&growth.new, taken[i].word)[0] = taken[i]
        start += MOVED


cdef cnp.ndarray enlarged(cnp.ndarray old, intp used, intp size):
    cdef cnp.ndarray new = scratch(size + LINE, False)
    new = new[-<size_t>new.data % LINE:] if size > 1 << 16 else new  # records should not straddle
    if used:
        memcpy(new.data, old.data, used)
    return new


@cython.final
@cython.no_gc
cdef class Codebook:
    cdef int make_direct(self, int bits) except -1:
        """Use a direct table for words of so many bits. No key may have been added."""
        self.cells = np.full(1 << bits, ABSENT, np.int32)
        self.book.direct = <int32_t*>self.cells.data
        return 0

    cdef int grow_table(self, int bits) except -1:
        cdef intp size = <intp>1 << bits
        cdef cnp.ndarray buckets = scratch(size * sizeof(Bucket), True)
        cdef HashTable old = self.book.table
        cdef Growth growth = Growth(
            old, HashTable(<Bucket*>buckets.data, size - 1, 64 - bits, old.count),
            threads_for(2 * size))
        touch_pages(buckets.data, size * sizeof(Bucket))
        growth.new.buckets.word = UINT64_MAX  # or 0 would seem to be there
        if self.buckets is not None:
            run(move_buckets, &growth, growth.tasks, <int>growth.tasks, 2 * size)
        self.buckets, self.book.table = buckets, growth.new
        return 0

    cdef int reserve(self, intp more, double expected) except -1:
        """Make room for more keys. A table that must grow anyway grows for those expected."""
        cdef Book* book = &self.book
        cdef intp count = book.table.count
        if count + more <= book.capacity and self.firsts is not None:
            return 0
        cdef int bits = bit_length(2 * max(count + more, <intp>min(expected, 8.0 * count)) + 2)
        if not book.direct:
            self.grow_table(bits)
        book.capacity = <intp>1 << bits - 1
        self.firsts = enlarged(self.firsts, 8 * count, 8 * book.capacity)
        book.firsts = <intp*>self.firsts.data
        if book.width:
            self.records = enlarged(
                self.records, 8 * book.width * count, 8 * book.width * book.capacity)
            book.records = <uint64_t*>self.records.data
        return 0

    cdef void leave_out(self, uint64_t word) noexcept:
        """Give this word the code -1."""
        if self.book.direct:
            self.book.direct[word] = -1
        else:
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
