"""Gives keys their codes in order of first appearance, on any number of threads.

The input is taken in rounds. All threads look a round's keys up in the one table, and set aside
those that are absent. One thread then adds these, in input order.
"""

cdef enum:
    FIRST_ROUND = 2048  # entries; each later round doubles those done
    ROUND_WORDS = 1 << 19  # of keys in the longest round, all of which may be set aside
    FAR_KEYS = 1 << 19  # the table of more outgrows the shared cache
    FAR_ROUND = 1 << 16  # entries; their buckets are still in that cache when keys are added
    PARTS = 64  # of a round, each with its own list of absent keys
    SPARSE_KEYS = 1 << 14  # so few fit L2 in an emptier table too, which needs fewer probes
    SAMPLED = 64  # codes that show how many of a round's keys were new

cdef struct Buffers:
    uint64_t hashes[BLOCK]
    intp codes[BLOCK]
    intp places[3 * BLOCK]

cdef struct KeyRound:
    const Keys* keys
    DistinctKeys* seen
    intp start, size
    intp* codes  # of this round; NULL if they are only counted
    uint32_t* counters  # then each thread has one for each known key, and one for the others
    intp counter_step
    int64_t* totals  # and the absent keys are counted here, as they are added
    uint64_t* records  # a block of them for each thread
    intp parts
    # Each part's absent keys lie where its entries start. Without `hashes` none are kept.
    uint64_t* absent_hashes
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
    cdef const DistinctKeys* seen = r.seen
    cdef bint far = seen.table.count * seen.width > 4 * MOST_NEAR_KEYS
    if r.keys.strings:
        return strings_differ(records, seen.records, codes, count, far)
    if seen.width == 2:
        return records_differ(records, seen.records, 2, codes, count, far)
    return seen.width and records_differ(records, seen.records, seen.width, codes, count, far)


cdef void look_up_part(void* context, intp part, Worker* worker) noexcept nogil:
    cdef KeyRound* r = <KeyRound*>context
    cdef Buffers* own = <Buffers*>scratch_for(worker, sizeof(Buffers))
    cdef intp width = r.keys.width, first = cut(r.size, part, r.parts)
    cdef intp i, n, absent, at = first, kept = first, end = cut(r.size, part + 1, r.parts)
    cdef uint64_t* records = r.records + worker.thread * r.keys.block * width
    cdef const char* upcoming
    cdef bint hashed
    cdef intp* codes
    while at < end and not stopped(worker, BLOCK):
        n = min(end - at, r.keys.block)
        hashed = read_keys(r.keys, r.start + at, n, own.hashes, records, own.places)
        codes = r.codes + at if r.codes else &own.codes[0]
        upcoming = upcoming_keys(r.keys, r.start + at + n, own.hashes)
        if r.seen.direct:
            absent = find_directly(r.seen.direct, own.hashes, n, codes, own.places, upcoming)
        else:
            absent = find_hashes(r.seen.table, own.hashes, n, codes, own.places, upcoming)
        if hashed and collided(r, records, codes, n):
            abandon(worker)
        if absent and width and not hashed:
            memset(records, 0, 8 * width * n)
        if not r.codes:
            scatter_loops().count[sizeof(intp)](
                codes, n, r.counters + worker.thread * r.counter_step, r.seen.table.count, 0,
                NULL)
        for i in range(absent):
            if r.absent_hashes == NULL:
                r.codes[at + own.places[i]] = -1
                continue
            r.absent_hashes[kept] = own.hashes[own.places[i]]
            r.absent_places[kept] = <uint32_t>(at + own.places[i])
            if width:
                memcpy(r.absent_records + kept * width, records + own.places[i] * width, 8 * width)
            kept += 1
        at += n
    r.absent[part] = kept - first


cdef void add_keys(void* context, intp task, Worker* worker) noexcept nogil:
    """Add the keys that the look-up missed, or all if none ran. It stops at a full table."""
    cdef KeyRound* r = <KeyRound*>context
    cdef DistinctKeys* seen = r.seen
    cdef Buffers* own = <Buffers*>scratch_for(worker, sizeof(Buffers))
    cdef intp i, n, at, new, place, width = seen.width
    cdef uint64_t* hashes = own.hashes
    cdef uint64_t* records = r.records
    cdef intp* codes = own.codes
    cdef const char* upcoming
    cdef bint mostly_new = False
    while r.part < max(r.parts, 1) and not stopped(worker, BLOCK):
        n = min((r.absent[r.part] if r.parts else r.size) - r.done, r.keys.block)
        if n == 0:
            r.part, r.done = r.part + 1, 0
            continue
        if seen.table.count + n > seen.capacity:
            return
        if r.parts:
            at = cut(r.size, r.part, r.parts) + r.done
            hashes, records = r.absent_hashes + at, r.absent_records + at * width
        else:
            at, codes = r.done, r.codes + r.done
            if not read_keys(r.keys, r.start + at, n, hashes, records, own.places) and width:
                memset(records, 0, 8 * width * n)
        upcoming = <const char*>hashes if r.parts else upcoming_keys(
            r.keys, r.start + at + n, hashes)
        if seen.direct:
            new = add_directly(
                seen.direct, seen.table.count, hashes, n, codes, own.places, upcoming)
        else:
            new = add_hashes(seen.table, hashes, n, codes, own.places, upcoming, mostly_new)
        mostly_new = 8 * new > 7 * n
        for i in range(new):
            place = own.places[i]
            seen.firsts[seen.table.count + i] = r.start + (
                r.absent_places[at + place] if r.parts else at + place)
            if width:
                memcpy(seen.records + (seen.table.count + i) * width, records + place * width,
                       8 * width)
        seen.table.count += new
        c_assert(seen.table.count <= seen.capacity)
        if collided(r, records, codes, n):
            abandon(worker)
        for i in range(n if r.parts else 0):
            if r.codes:
                r.codes[r.absent_places[at + i]] = codes[i]
            else:
                r.totals[codes[i]] += 1
        r.done += n


cdef double fraction_new(const KeyRound* r, intp known) noexcept:
    """About what fraction of a round's entries had keys that were not known before it."""
    cdef intp i, found = 0
    for i in range(r.parts):
        found += r.absent[i]
    for i in range(0 if r.parts else SAMPLED):
        found += r.codes[cut(r.size - 1, i, SAMPLED)] >= known
    return found / <double>(r.size if r.parts else SAMPLED)


cdef double keys_expected(const KeyRound* r, intp known, intp left) noexcept:
    """Estimate how many keys there will be in the end, if all are equally likely."""
    cdef double count = r.seen.table.count, rate = (count - known) / r.size
    return min(count + rate * left, (count + known) / 2 / max(1 - rate, 0.01))


cdef inline double round_cost(const KeyRound* r) noexcept:
    return r.size * (2.0 + r.keys.width + 3 * (r.seen.table.count > 4 * MOST_NEAR_KEYS))


cdef inline intp longest_round(const Keys* keys) noexcept:
    return max(ROUND_WORDS // max(keys.width, STRING_WORDS * keys.has_strings, 1), 1)


cdef cnp.ndarray make_records(KeyRound* r, int threads):
    cdef cnp.ndarray records = new_scratch(
        8 * r.keys.width * (threads * r.keys.block if threads > 1 else min(r.keys.block, r.size)),
        False)
    r.records = <uint64_t*>records.data
    return records


cdef int look_up_round(KeyRound* r, int threads) except -1:
    r.parts = min(max(r.size // (4 * BLOCK), threads), <intp>PARTS) if threads > 1 else 1
    note(BY_LOOKUPS)
    return report_collision() if run(look_up_part, r, r.parts, threads, round_cost(r)) else 0


@cython.final
@cython.internal
cdef class Factorizer:
    cdef KeyReader reader
    cdef KeyTable key_table
    cdef cnp.ndarray totals, counters, aside
    cdef intp done  # entries that have been added
    cdef double new_fraction, expected  # of the last round's entries, and of the keys in the end

    cdef int look_up(self, list arrays, cnp.ndarray codes) except -1:
        """Code other keys of the same dtypes. Those that were never added get -1."""
        cdef KeyRound r
        cdef int threads
        cdef intp count = cnp.PyArray_SIZE(codes)
        cdef intp known = self.key_table.seen.table.count
        if count > 16 * known and known < SPARSE_KEYS:  # an absent key probes up to an empty bucket
            self.key_table.reserve(min(7 * known, SPARSE_KEYS), 0)
        self.reader.point_at(arrays)
        r.keys, r.seen, r.start, r.absent_hashes = &self.reader.keys, &self.key_table.seen, 0, NULL
        while r.start < count:
            r.size, r.codes = min(count - r.start, <intp>ROUND_WORDS), <intp*>codes.data + r.start
            self.reader.prepare(r.start, r.size)
            threads = min(threads_for(round_cost(&r)), <int>PARTS)
            _records = make_records(&r, threads)
            look_up_round(&r, threads)
            r.start += r.size
        return 0

    cdef int add_up_to(self, intp end, cnp.ndarray codes, object weights) except -1:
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
            buffer = allocate(1, &longest, dtype_of(Kind.I64), False, None, None)
        r.keys, r.seen, r.start, r.parts = &self.reader.keys, &self.key_table.seen, first, 0
        while r.start < end:
            far = r.seen.table.count > FAR_KEYS
            r.size = min(end - r.start, max(r.start, <intp>FIRST_ROUND), longest,
                         <intp>FAR_ROUND if far else longest)
            r.codes = <intp*>buffer.data + (0 if codes is None else r.start - first)
            r.parts, r.part, r.done, known = 0, 0, 0, r.seen.table.count
            self.reader.prepare(r.start, r.size)
            threads = min(threads_for(round_cost(&r)), <int>PARTS)
            _records = make_records(&r, threads) if width else None
            if threads > 1 and codes is not None and touched < r.start + r.size:
                touched = max(touched, r.start)
                more = min(end - touched, max(threads * HUGE_PAGE // 8, r.size))
                touch_pages(codes.data + 8 * (touched - first), 8 * more)
                touched += more
            # An absent key is looked for twice, but in a far table the second time is quicker.
            if tuning.strategy == BY_LOOKUPS or (
                    self.new_fraction * (0.35 if far else 1) + 1.0 / threads < 0.75):
                if self.aside is None:
                    self.aside = new_scratch(longest * (8 * width + 12), False)
                r.absent_hashes = <uint64_t*>self.aside.data
                r.absent_records = r.absent_hashes + longest
                r.absent_places = <uint32_t*>(r.absent_records + longest * width)
                if codes is weights is None and self.totals is not None and (
                        0 < known * threads <= r.size):
                    self.count_round(&r, threads)
                else:
                    look_up_round(&r, threads)
            while r.part < max(r.parts, 1):
                self.key_table.reserve(min(r.keys.block, r.size), self.expected)
                r.totals = NULL if r.codes else self.totals_for(r.seen.capacity)
                if run(add_keys, &r, 1, 1, round_cost(&r)):
                    report_collision()
            if self.totals is not None and r.codes:
                self.add_totals(
                    buffer[:r.size] if codes is None else codes.ravel()[r.start:r.start + r.size],
                    None if weights is None else weights[r.start:r.start + r.size])
            self.note_firsts(known, r.start)
            self.done = r.start = r.start + r.size
            if r.start < count:
                self.new_fraction = fraction_new(&r, known)
                self.expected = keys_expected(&r, known, count - r.start)
                if r.seen.table.count < SPARSE_KEYS and count - r.start > 64 * r.seen.capacity:
                    self.key_table.reserve(3 * r.seen.table.count, 0)
        if self.reader.keys.strings:
            (<StringBuffers>self.reader.arrays[0]).check()
        return 0

    cdef int note_firsts(self, intp known, intp start) except -1:
        """Keep the codes of the strings in the rows that a round has added."""
        for interner, codes in zip(self.reader.interners, self.reader.interned):
            if type(interner) is StringFactorizer:
                (<StringFactorizer>interner).keep(codes, start, &self.key_table.seen, known)
        return 0

    cdef int64_t* totals_for(self, intp keys) except NULL:
        cdef cnp.ndarray old = self.totals
        if old.shape[0] < keys:
            self.totals = allocate(
                1, &self.key_table.seen.capacity, old.dtype, True, "there are {} keys", keys)
            memcpy(self.totals.data, old.data, cnp.PyArray_NBYTES(old))
        return <int64_t*>self.totals.data

    cdef int count_round(self, void* context, int threads) except -1:
        """Count the known keys as they are found, so that no codes pass between the threads."""
        cdef KeyRound* r = <KeyRound*>context
        cdef intp thread, known = r.seen.table.count
        r.codes, r.counter_step = NULL, known + LINE
        cdef intp size = threads * r.counter_step * sizeof(uint32_t)
        if self.counters is None or self.counters.shape[0] < size:
            self.counters = new_scratch(2 * size, True)
        r.counters = <uint32_t*>self.counters.data
        look_up_round(r, threads)
        for thread in range(threads):
            scatter_loops().flush[sizeof(uint32_t)](
                self.totals_for(known), r.counters + thread * r.counter_step, known, 0)
            r.counters[thread * r.counter_step + known] = 0
        return 0

    cdef int add_totals(self, cnp.ndarray codes, object weights) except -1:
        cdef DistinctKeys* seen = &self.key_table.seen
        self.totals_for(seen.table.count)
        return add_up(self.totals[:seen.table.count], -1,
                      new_indices("codes", codes, False, True, Mode.DROP, None), weights, True)

    cdef cnp.ndarray firsts(self):
        """Where each code's key first appears, as a flat position."""
        return self.key_table.firsts[:8 * self.key_table.seen.table.count].view(dtype_of(Kind.I64))

    cdef tuple first_strings(self, intp key):
        """For a column of strings: where each is first, and which each row has unless its own."""
        cdef StringFactorizer strings = self.reader.interners[key]
        if strings is None:
            return self.firsts(), None
        picks = strings.kept[:self.key_table.seen.table.count]
        return np.append(strings.factorizer.firsts(), -1), picks  # so that the code -1 picks a null


@cython.final
@cython.internal
cdef class StringFactorizer(Interner):
    """Codes a column of strings that is one of several keys, in a table of its own."""
    cdef Factorizer factorizer
    cdef cnp.ndarray kept  # its codes in the distinct rows

    cdef int number_stretch(self, object keys, intp start, cnp.ndarray numbers) except -1:
        self.factorizer.add_up_to(start + numbers.shape[0], numbers, None)
        return 0

    cdef int keep(
        self, cnp.ndarray codes, intp start, const DistinctKeys* rows, intp known
    ) except -1:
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


cdef Factorizer new_factorizer(list arrays, list names, bint dropna, intp attempt, bint packed):
    cdef Factorizer factorizer = Factorizer.__new__(Factorizer)
    cdef KeyReader reader = new_reader(arrays, names, dropna, attempt, packed)
    cdef StringFactorizer strings
    cdef intp k
    factorizer.reader, factorizer.key_table = reader, new_key_table(reader.keys.width)
    factorizer.new_fraction, factorizer.expected = 1, reader.keys.count
    for k in range(len(arrays)):
        if len(arrays) > 1 and type(arrays[k]) is StringBuffers:
            reader.interners[k] = strings = StringFactorizer.__new__(StringFactorizer)
            strings.factorizer = new_factorizer([arrays[k]], [names[k]], True, attempt, False)
            strings.kept = np.empty(0, np.int32 if reader.keys.count < 2 ** 31 else np.int64)
    if reader.keys.direct_bits:
        factorizer.key_table.make_direct(reader.keys.direct_bits)
        note(BY_DIRECT_TABLE)
    if tuning.printing:
        report("keys", f"direct table of {reader.keys.direct_bits} bits" if reader.keys.direct_bits
               else "hash table of strings" if reader.keys.strings
               else f"hash table, of keys of {max(reader.keys.width, 1)} words")
    factorizer.key_table.reserve(min(reader.keys.block, reader.keys.count), 0)
    if reader.keys.dropping:
        factorizer.key_table.leave_out(missing_hash(&reader.keys))
    return factorizer


cdef void renumber_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Renumbering job = (<Renumbering*>context)[0]
    cdef intp i, start = cut(job.count, task, job.tasks), end = cut(job.count, task + 1, job.tasks)
    for i in range(start, end):
        if job.codes[i] >= 0:
            job.codes[i] = job.numbers[job.codes[i]]
    stopped(worker, end - start)


cpdef int renumber(cnp.ndarray codes, cnp.ndarray numbers) except -1:
    """Replace each code but -1 by its number, in place."""
    cdef intp count = cnp.PyArray_SIZE(codes)
    cdef Renumbering job = Renumbering(
        <intp*>codes.data, <intp*>numbers.data, count, ceil_div(count, 32 * BLOCK))
    return run(renumber_part, &job, job.tasks, threads_for(count), count)
