"""Gives keys their codes in order of first appearance, on any number of threads.

The input is taken in rounds. All threads look a round's keys up in the one table, and set aside
those that are absent. One thread then adds these, in input order.
"""
cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from cyops._core.base cimport cyops_pool as pool
from cyops._core.base.arguments cimport HUGE_PAGE, allocate, scratch
from cyops._core.base.cyops_pool cimport (
    Turn,
    abandon,
    cut,
    report,
    room_for,
    run,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.decoding cimport new_indices
from cyops._core.base.dtypes cimport dtype_of
from cyops._core.bincount.api cimport add_up
from cyops._core.columns.strings cimport StringBuffers
from cyops._core.keys.codebook cimport Book, new_codebook, report_collision, touch_pages
from cyops._core.keys.interning cimport Interner
from cyops._core.keys.reading cimport (
    KeyReader,
    Keys,
    missing_word,
    new_reader,
    read_keys,
    upcoming_keys,
)
from cyops._core.keys.strings cimport STRING_WORDS, strings_differ
from cyops._loops.base cimport table
from cyops._loops.base.fetching cimport LINE
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport BLOCK, loops
from cyops._loops.keys.direct cimport add_directly, find_directly
from cyops._loops.keys.probing cimport MOST_NEAR_KEYS, add_words, find_words, records_differ

import numpy as np

cnp.import_array()

cdef enum:
    FIRST_ROUND = 2048  # entries; each later round doubles those done
    ROUND_WORDS = 1 << 19  # of keys in the longest round, all of which may be set aside
    FAR_KEYS = 1 << 19  # the table of more outgrows the shared cache
    FAR_ROUND = 1 << 16  # entries; their buckets are still in that cache when keys are added
    PARTS = 64  # of a round, each with its own list of absent keys
    SPARSE_KEYS = 1 << 14  # so few fit L2 in an emptier table too, which needs fewer probes
    SAMPLED = 64  # codes that show how many of a round's keys were new

cdef struct Buffers:
    uint64_t words[BLOCK]
    intp codes[BLOCK]
    intp places[3 * BLOCK]

cdef struct KeyRound:
    const Keys* keys
    Book* book
    intp start, size
    intp* codes  # of this round; NULL if they are only counted
    uint32_t* counters  # then each thread has one for each known key, and one for the others
    intp counter_step
    int64_t* totals  # and the absent keys are counted here, as they are added
    uint64_t* records  # a block of them for each thread
    intp parts
    # Each part's absent keys lie where its entries start. Without `words` none are kept.
    uint64_t* absent_words
    uint64_t* absent_records
    uint32_t* absent_places
    intp absent[PARTS]
    intp part, done  # how far the adding has come

cdef struct Renumbering:
    intp* codes
    const intp* numbers
    intp count
    intp tasks


cdef inline bint collided(
    const KeyRound* r, const uint64_t* records, const intp* codes, intp count
) noexcept nogil:
    cdef const Book* book = r.book
    cdef bint far = book.table.count * book.width > 4 * MOST_NEAR_KEYS
    if r.keys.strings:
        return strings_differ(records, book.records, codes, count, far)
    if book.width == 2:
        return records_differ(records, book.records, 2, codes, count, far)
    return book.width and records_differ(records, book.records, book.width, codes, count, far)


cdef void look_up_part(void* context, intp part, Turn* turn) noexcept nogil:
    cdef KeyRound* r = <KeyRound*>context
    cdef Buffers* own = <Buffers*>room_for(turn, sizeof(Buffers))
    cdef intp width = r.keys.width, first = cut(r.size, part, r.parts)
    cdef intp i, n, absent, at = first, kept = first, end = cut(r.size, part + 1, r.parts)
    cdef uint64_t* records = r.records + turn.thread * r.keys.block * width
    cdef const char* upcoming
    cdef bint hashed
    cdef intp* codes
    while at < end and not stopped(turn, BLOCK):
        n = min(end - at, r.keys.block)
        hashed = read_keys(r.keys, r.start + at, n, own.words, records, own.places)
        codes = r.codes + at if r.codes else &own.codes[0]
        upcoming = upcoming_keys(r.keys, r.start + at + n, own.words)
        if r.book.direct:
            absent = find_directly(r.book.direct, own.words, n, codes, own.places, upcoming)
        else:
            absent = find_words(r.book.table, own.words, n, codes, own.places, upcoming)
        if hashed and collided(r, records, codes, n):
            abandon(turn)
        if absent and width and not hashed:
            memset(records, 0, 8 * width * n)
        if not r.codes:
            loops.count[sizeof(intp)](
                codes, n, r.counters + turn.thread * r.counter_step, r.book.table.count, 0,
                NULL)
        for i in range(absent):
            if r.absent_words == NULL:
                r.codes[at + own.places[i]] = -1
                continue
            r.absent_words[kept] = own.words[own.places[i]]
            r.absent_places[kept] = <uint32_t>(at + own.places[i])
            if width:
                memcpy(r.absent_records + kept * width, records + own.places[i] * width, 8 * width)
            kept += 1
        at += n
    r.absent[part] = kept - first


cdef void add_keys(void* context, intp task, Turn* turn) noexcept nogil:
    """Those set aside, or with no parts all the round's. Returns early when the book is full."""
    cdef KeyRound* r = <KeyRound*>context
    cdef Book* book = r.book
    cdef Buffers* own = <Buffers*>room_for(turn, sizeof(Buffers))
    cdef intp i, n, at, new, place, width = book.width
    cdef uint64_t* words = own.words
    cdef uint64_t* records = r.records
    cdef intp* codes = own.codes
    cdef const char* upcoming
    cdef bint mostly_new = False
    while r.part < max(r.parts, 1) and not stopped(turn, BLOCK):
        n = min((r.absent[r.part] if r.parts else r.size) - r.done, r.keys.block)
        if n == 0:
            r.part, r.done = r.part + 1, 0
            continue
        if book.table.count + n > book.capacity:
            return
        if r.parts:
            at = cut(r.size, r.part, r.parts) + r.done
            words, records = r.absent_words + at, r.absent_records + at * width
        else:
            at, codes = r.done, r.codes + r.done
            if not read_keys(r.keys, r.start + at, n, words, records, own.places) and width:
                memset(records, 0, 8 * width * n)
        upcoming = <const char*>words if r.parts else upcoming_keys(
            r.keys, r.start + at + n, words)
        if book.direct:
            new = add_directly(book.direct, book.table.count, words, n, codes, own.places, upcoming)
        else:
            new = add_words(book.table, words, n, codes, own.places, upcoming, mostly_new)
        mostly_new = 8 * new > 7 * n
        for i in range(new):
            place = own.places[i]
            book.firsts[book.table.count + i] = r.start + (
                r.absent_places[at + place] if r.parts else at + place)
            if width:
                memcpy(book.records + (book.table.count + i) * width, records + place * width,
                       8 * width)
        book.table.count += new
        if collided(r, records, codes, n):
            abandon(turn)
        for i in range(n if r.parts else 0):
            if r.codes:
                r.codes[r.absent_places[at + i]] = codes[i]
            else:
                r.totals[codes[i]] += 1
        r.done += n


cdef double share_of_new(const KeyRound* r, intp known) noexcept:
    """About what share of a round's entries had keys that were not known before it."""
    cdef intp i, found = 0
    for i in range(r.parts):
        found += r.absent[i]
    for i in range(0 if r.parts else SAMPLED):
        found += r.codes[cut(r.size - 1, i, SAMPLED)] >= known
    return found / <double>(r.size if r.parts else SAMPLED)


cdef double keys_expected(const KeyRound* r, intp known, intp left) noexcept:
    """In the end. If all keys are as likely, the share of repeats is that of the keys seen."""
    cdef double count = r.book.table.count, rate = (count - known) / r.size
    return min(count + rate * left, (count + known) / 2 / max(1 - rate, 0.01))


cdef inline double round_cost(const KeyRound* r) noexcept:
    return r.size * (2.0 + r.keys.width + 3 * (r.book.table.count > 4 * MOST_NEAR_KEYS))


cdef inline intp longest_round(const Keys* keys) noexcept:
    return max(ROUND_WORDS // max(keys.width, STRING_WORDS * keys.has_strings, 1), 1)


cdef cnp.ndarray make_records(KeyRound* r, int threads):
    cdef cnp.ndarray records = scratch(
        8 * r.keys.width * (threads * r.keys.block if threads > 1 else min(r.keys.block, r.size)),
        False)
    r.records = <uint64_t*>records.data
    return records


cdef int look_up_round(KeyRound* r, int threads) except -1:
    r.parts = min(max(r.size // (4 * BLOCK), threads), <intp>PARTS) if threads > 1 else 1
    pool.note(pool.BY_LOOKUPS)
    return report_collision() if run(look_up_part, r, r.parts, threads, round_cost(r)) else 0


@cython.final
cdef class Coder:
    cdef int look_up(self, list arrays, cnp.ndarray codes) except -1:
        """Code other keys of the same dtypes. Those that were not learnt get -1."""
        cdef KeyRound r
        cdef int threads
        cdef intp count = cnp.PyArray_SIZE(codes)
        self.reader.point_at(arrays)
        r.keys, r.book, r.start, r.absent_words = &self.reader.keys, &self.codebook.book, 0, NULL
        while r.start < count:
            r.size, r.codes = min(count - r.start, <intp>ROUND_WORDS), <intp*>codes.data + r.start
            self.reader.prepare(r.start, r.size)
            threads = min(threads_for(round_cost(&r)), <int>PARTS)
            _records = make_records(&r, threads)
            look_up_round(&r, threads)
            r.start += r.size
        return 0

    cdef int learn(self, intp end, cnp.ndarray codes, object weights) except -1:
        """Go on to the entry `end`. Write any `codes` for those entries, and add to any totals."""
        cdef KeyRound r
        cdef cnp.ndarray buffer = codes
        cdef intp known, first = self.done, count = self.reader.keys.count
        cdef intp width = self.reader.keys.width
        cdef intp longest = min(longest_round(&self.reader.keys), count)
        cdef intp more, touched = end if first else 0  # a later call's buffer was used before
        cdef int threads
        cdef bint far
        if codes is None:
            buffer = allocate(1, &longest, dtype_of(table.I64), False, None, None)
        r.keys, r.book, r.start, r.parts = &self.reader.keys, &self.codebook.book, first, 0
        while r.start < end:
            far = r.book.table.count > FAR_KEYS
            r.size = min(end - r.start, max(r.start, <intp>FIRST_ROUND), longest,
                         <intp>FAR_ROUND if far else longest)
            r.codes = <intp*>buffer.data + (0 if codes is None else r.start - first)
            r.parts, r.part, r.done, known = 0, 0, 0, r.book.table.count
            self.reader.prepare(r.start, r.size)
            threads = min(threads_for(round_cost(&r)), <int>PARTS)
            _records = make_records(&r, threads) if width else None
            if threads > 1 and codes is not None and touched < r.start + r.size:
                touched = max(touched, r.start)
                more = min(end - touched, max(threads * HUGE_PAGE // 8, r.size))
                touch_pages(codes.data + 8 * (touched - first), 8 * more)
                touched += more
            # An absent key is looked for twice, but in a far table the second time is quicker.
            if tuning.strategy == pool.BY_LOOKUPS or (
                    self.new_share * (0.35 if far else 1) + 1.0 / threads < 0.75):
                if self.aside is None:
                    self.aside = scratch(longest * (8 * width + 12), False)
                r.absent_words = <uint64_t*>self.aside.data
                r.absent_records = r.absent_words + longest
                r.absent_places = <uint32_t*>(r.absent_records + longest * width)
                if codes is weights is None and self.totals is not None and (
                        0 < known * threads <= r.size):
                    self.count_round(&r, threads)
                else:
                    look_up_round(&r, threads)
            while r.part < max(r.parts, 1):
                self.codebook.reserve(min(r.keys.block, r.size), self.expected)
                r.totals = NULL if r.codes else self.totals_for(r.book.capacity)
                if run(add_keys, &r, 1, 1, round_cost(&r)):
                    report_collision()
            if self.totals is not None and r.codes:
                self.add_totals(
                    buffer[:r.size] if codes is None else codes.ravel()[r.start:r.start + r.size],
                    None if weights is None else weights[r.start:r.start + r.size])
            self.note_firsts(known, r.start)
            self.done = r.start = r.start + r.size
            if r.start < count:
                self.new_share = share_of_new(&r, known)
                self.expected = keys_expected(&r, known, count - r.start)
                if r.book.table.count < SPARSE_KEYS and count - r.start > 64 * r.book.capacity:
                    self.codebook.reserve(3 * r.book.table.count, 0)
        if self.reader.keys.strings:
            (<StringBuffers>self.reader.arrays[0]).check()
        return 0

    cdef int note_firsts(self, intp known, intp start) except -1:
        """Keep the codes of the strings in the rows that a round has added."""
        for interner, codes in zip(self.reader.interners, self.reader.interned):
            if type(interner) is StringCoder:
                (<StringCoder>interner).keep(codes, start, &self.codebook.book, known)
        return 0

    cdef int64_t* totals_for(self, intp keys) except NULL:
        cdef cnp.ndarray old = self.totals
        if old.shape[0] < keys:
            self.totals = allocate(
                1, &self.codebook.book.capacity, old.dtype, True, "there are {} keys", keys)
            memcpy(self.totals.data, old.data, cnp.PyArray_NBYTES(old))
        return <int64_t*>self.totals.data

    cdef int count_round(self, void* context, int threads) except -1:
        """Count the known keys as they are found, so that no codes pass between the threads."""
        cdef KeyRound* r = <KeyRound*>context
        cdef intp thread, known = r.book.table.count
        r.codes, r.counter_step = NULL, known + LINE
        cdef intp size = threads * r.counter_step * sizeof(uint32_t)
        if self.counters is None or self.counters.shape[0] < size:
            self.counters = scratch(2 * size, True)
        r.counters = <uint32_t*>self.counters.data
        look_up_round(r, threads)
        for thread in range(threads):
            loops.flush[sizeof(uint32_t)](
                self.totals_for(known), r.counters + thread * r.counter_step, known, 0)
            r.counters[thread * r.counter_step + known] = 0
        return 0

    cdef int add_totals(self, cnp.ndarray codes, object weights) except -1:
        cdef Book* book = &self.codebook.book
        self.totals_for(book.table.count)
        return add_up(self.totals[:book.table.count], -1,
                      new_indices("codes", codes, False, True, table.DROP, None), weights, True)

    cdef cnp.ndarray firsts(self):
        """Where each code's key first appears, as a flat position."""
        return self.codebook.firsts[:8 * self.codebook.book.table.count].view(dtype_of(table.I64))

    cdef tuple first_strings(self, intp key):
        """For a column of strings: where each is first, and which each row has unless its own."""
        cdef StringCoder strings = self.reader.interners[key]
        if strings is None:
            return self.firsts(), None
        picks = strings.kept[:self.codebook.book.table.count]
        return np.append(strings.coder.firsts(), -1), picks  # so that the code -1 picks a null


@cython.final
cdef class StringCoder(Interner):
    """Codes a column of strings that is one of several keys, in a table of its own."""
    cdef Coder coder
    cdef cnp.ndarray kept  # its codes in the distinct rows

    cdef int number_stretch(self, object keys, intp start, cnp.ndarray numbers) except -1:
        self.coder.learn(start + numbers.shape[0], numbers, None)
        return 0

    cdef int keep(self, cnp.ndarray codes, intp start, const Book* rows, intp known) except -1:
        """The `codes` begin at the entry `start`, and so many rows were `known` before them."""
        cdef const int64_t* own = <int64_t*>codes.data
        cdef cnp.ndarray old = self.kept
        cdef intp row
        if old.shape[0] < rows.table.count:
            self.kept = np.empty(rows.capacity, old.dtype)
            self.kept[:known] = old[:known]
        for row in range(known, rows.table.count):
            if cnp.PyArray_ITEMSIZE(old) == 4:
                (<int32_t*>self.kept.data)[row] = <int32_t>own[rows.firsts[row] - start]
            else:
                (<int64_t*>self.kept.data)[row] = own[rows.firsts[row] - start]
        return 0


cdef Coder new_coder(list arrays, list names, bint dropna, intp attempt, bint packed):
    cdef Coder coder = Coder.__new__(Coder)
    cdef KeyReader reader = new_reader(arrays, names, dropna, attempt, packed)
    cdef StringCoder strings
    cdef intp k
    coder.reader, coder.codebook = reader, new_codebook(reader.keys.width)
    coder.new_share, coder.expected = 1, reader.keys.count
    for k in range(len(arrays)):
        if len(arrays) > 1 and type(arrays[k]) is StringBuffers:
            reader.interners[k] = strings = StringCoder.__new__(StringCoder)
            strings.coder = new_coder([arrays[k]], [names[k]], True, attempt, False)
            strings.kept = np.empty(0, np.int32 if reader.keys.count < 2 ** 31 else np.int64)
    if reader.keys.direct_bits:
        coder.codebook.make_direct(reader.keys.direct_bits)
        pool.note(pool.BY_DIRECT_TABLE)
    if tuning.printing:
        report("keys", f"direct table of {reader.keys.direct_bits} bits" if reader.keys.direct_bits
               else "hash table of strings" if reader.keys.strings
               else f"hash table, of keys of {max(reader.keys.width, 1)} words")
    coder.codebook.reserve(min(reader.keys.block, reader.keys.count), 0)
    if reader.keys.dropping:
        coder.codebook.leave_out(missing_word(&reader.keys))
    return coder


cdef void renumber_part(void* context, intp task, Turn* turn) noexcept nogil:
    cdef Renumbering job = (<Renumbering*>context)[0]
    cdef intp i, start = cut(job.count, task, job.tasks), end = cut(job.count, task + 1, job.tasks)
    for i in range(start, end):
        if job.codes[i] >= 0:
            job.codes[i] = job.numbers[job.codes[i]]
    stopped(turn, end - start)


cpdef int renumber(cnp.ndarray codes, cnp.ndarray numbers) except -1:
    """Replace each code but -1 by its number, in place."""
    cdef intp count = cnp.PyArray_SIZE(codes)
    cdef Renumbering job = Renumbering(
        <intp*>codes.data, <intp*>numbers.data, count, ceil_div(count, 32 * BLOCK))
    return run(renumber_part, &job, job.tasks, threads_for(count), count)
