"""The distinct keys so far: a table from hashes to codes, and what each code stands for."""

cdef struct DistinctKeys:
    HashTable table
    int32_t* direct  # a direct table's cells, beside which the hash table only counts the codes
    intp capacity
    intp* firsts  # where each code's key was first seen
    uint64_t* records  # each code's key, unless its hash is the key
    intp width  # words in a record, or 0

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


cdef void touch_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef const Pages* pages = <Pages*>context
    cdef intp start = task * HUGE_PAGE - <intp>(<size_t>pages.data % HUGE_PAGE)
    cdef intp at = max(start, 0)
    while at < min(start + HUGE_PAGE, pages.size):
        pages.data[at] = 0
        at += SMALL_PAGE
    stopped(worker, HUGE_PAGE)


cdef int touch_pages(char* data, intp size) except -1:
    """Have the system clear fresh pages now, a huge one for each thread. It writes zeros.

    Otherwise two threads wait for the same page. And one that is read before it is written faults
    twice, the second time with a stop of every thread.
    """
    cdef Pages pages = Pages(data, size)
    cdef intp tasks = ceil_div(<size_t>data % HUGE_PAGE + size, HUGE_PAGE)
    cdef double cost = 0.05 * size  # 20 GB/s
    return run(touch_part, &pages, tasks, threads_for(cost), cost) if size > SMALL_PAGE else 0


cdef void move_buckets(void* context, intp task, Worker* worker) noexcept nogil:
    """Homes keep their order, so the hashes between two empty buckets get their own stretch."""
    cdef Growth growth = (<Growth*>context)[0]
    cdef Bucket[MOVED] taken
    cdef intp i, n, size = growth.old.mask + 1
    cdef intp start = gap_from(&growth.old, cut(size, task, growth.tasks))
    cdef intp end = gap_from(&growth.old, cut(size, task + 1, growth.tasks))
    while start < end and not stopped(worker, MOVED):
        n = 0
        for i in range(start, min(start + MOVED, end)):
            taken[n] = growth.old.buckets[i & growth.old.mask]
            # Not from `taken`, which would wait for that store.
            n += growth.old.buckets[i & growth.old.mask].stored != 0
        for i in range(n):
            bucket_for(&growth.new, taken[i].hash)[0] = taken[i]
        start += MOVED


cdef cnp.ndarray enlarged(cnp.ndarray old, intp used, intp size):
    cdef cnp.ndarray new = new_scratch(size + LINE, False)
    new = new[-<size_t>new.data % LINE:] if size > 1 << 16 else new  # records should not straddle
    if used:
        memcpy(new.data, old.data, used)
    return new


@cython.final
@cython.no_gc
@cython.internal
cdef class KeyTable:
    cdef DistinctKeys seen
    cdef cnp.ndarray buckets, cells, firsts, records

    cdef int make_direct(self, int bits) except -1:
        """Use a direct table for hashes of so many bits. No key may have been added."""
        self.cells = np.full(1 << bits, ABSENT, np.int32)
        self.seen.direct = <int32_t*>self.cells.data
        return 0

    cdef int grow_table(self, int bits) except -1:
        cdef intp size = <intp>1 << bits
        cdef cnp.ndarray buckets = new_scratch(size * sizeof(Bucket), True)
        cdef HashTable old = self.seen.table
        cdef Growth growth = Growth(
            old, HashTable(<Bucket*>buckets.data, size - 1, 64 - bits, old.count),
            threads_for(2 * size))
        touch_pages(buckets.data, size * sizeof(Bucket))
        growth.new.buckets.hash = UINT64_MAX  # or 0 would seem to be there
        if self.buckets is not None:
            run(move_buckets, &growth, growth.tasks, <int>growth.tasks, 2 * size)
        self.buckets, self.seen.table = buckets, growth.new
        return 0

    cdef int reserve(self, intp more, double expected) except -1:
        """Make room for more keys. A table that must grow anyway grows for those expected."""
        cdef DistinctKeys* seen = &self.seen
        cdef intp count = seen.table.count
        if count + more <= seen.capacity and self.firsts is not None:
            return 0
        cdef int bits = bit_length(2 * max(count + more, <intp>min(expected, 8.0 * count)) + 2)
        if not seen.direct:
            self.grow_table(bits)
        seen.capacity = <intp>1 << bits - 1
        self.firsts = enlarged(self.firsts, 8 * count, 8 * seen.capacity)
        seen.firsts = <intp*>self.firsts.data
        if seen.width:
            self.records = enlarged(
                self.records, 8 * seen.width * count, 8 * seen.width * seen.capacity)
            seen.records = <uint64_t*>self.records.data
        return 0

    cdef void leave_out(self, uint64_t hash) noexcept:
        """Give this hash the code -1."""
        if self.seen.direct:
            self.seen.direct[hash] = -1
        else:
            bucket_for(&self.seen.table, hash)[0] = Bucket(hash, -1 - ABSENT)


cdef KeyTable new_key_table(intp width):
    cdef KeyTable new = KeyTable.__new__(KeyTable)
    new.seen.width = width
    return new


cdef uint64_t salt_for(intp attempt) noexcept:
    return secret * (2 * attempt + 1) + attempt


cdef void collide(uint64_t* hashes, intp count) noexcept nogil:
    """For tests: 64 bits never collide by themselves."""
    cdef intp i
    for i in range(count):
        hashes[i] = hashes[i] >> 62 << 62 | 1


cdef int report_collision() except -1:
    note(BY_COLLIDING)
    raise CollisionError
