"""Accidental hits: a hash join of the true classes with the sampled ones."""

cdef enum:
    FILTER_BITS = 17  # at most, so that the filter stays in L1

# The positions that hold one id form a chain. Links count from 1, so that 0 ends it.
cdef struct Link:
    int32_t next
    int32_t length
    int32_t last_row  # counted from 1; a row that repeats a class gets its hits once

cdef struct Match:
    int32_t row
    int32_t head

cdef struct Join:
    Operand labels
    intp label_count, width
    const int64_t* sampled
    intp sampled_count
    int64_t least  # with uint64 on one side only, what looks negative equals nothing
    int32_t* heads
    int bits
    Link* links
    Match* matches
    intp match_count, hit_count
    int32_t* rows
    int64_t* positions


cdef inline uint64_t hash_of(int64_t id, int bits) noexcept nogil:
    return <uint64_t>id * 0x9e3779b97f4a7c15ULL >> (64 - bits)


cdef inline int32_t* head_of(const Join* join, int64_t id) noexcept nogil:
    cdef uint64_t slot = hash_of(id, join.bits)
    while join.heads[slot] and join.sampled[join.heads[slot] - 1] != id:
        slot = (slot + 1) & ((1ULL << join.bits) - 1)
    return &join.heads[slot]


cdef void filter_labels(const Join* join, uint8_t* seen, int bits, Worker* worker) noexcept nogil:
    """A Bloom filter with one hash. It keeps most sampled ids out of the table."""
    cdef int64_t[BLOCK] buffer
    cdef const int64_t* ids
    cdef uint64_t bit
    cdef intp i, n, start = 0
    memset(seen, 0, (1 << bits) // 8)
    while start < join.label_count and not stopped(worker, BLOCK):
        n = min(<intp>BLOCK, join.label_count - start)
        ids = <const int64_t*>read_block(&join.labels, 0, start, n, Kind.I64, buffer)
        for i in range(n):
            bit = hash_of(ids[i], bits)
            seen[bit >> 3] |= 1 << (bit & 7)
        start += n


cdef void chain_sampled(Join* join, Worker* worker) noexcept nogil:
    cdef int bits = min(bit_length(join.label_count) + 5, <int>FILTER_BITS)
    cdef uint8_t* seen = <uint8_t*>scratch_for(worker, (1 << FILTER_BITS) // 8)
    cdef int32_t[BLOCK] passed
    cdef int32_t* head
    cdef const int64_t* sampled = join.sampled
    cdef uint64_t bit
    cdef intp i, n, end = join.sampled_count
    filter_labels(join, seen, bits, worker)
    join.links[0].length = 0
    while end > 0 and not stopped(worker, BLOCK):
        n = 0
        for i in range(end, max(end - BLOCK, 0), -1):  # backwards, so that the chains ascend
            bit = hash_of(sampled[i - 1], bits)
            passed[n] = <int32_t>i
            n += seen[bit >> 3] >> (bit & 7) & (sampled[i - 1] >= join.least)
        for i in range(n):
            head = head_of(join, sampled[passed[i] - 1])
            join.links[passed[i]] = Link(head[0], join.links[head[0]].length + 1, 0)
            head[0] = passed[i]
        end -= BLOCK


cdef void match_block(Join* join, const int64_t* ids, intp start, intp count) noexcept nogil:
    """The labels that hit are listed first, since a branch on each would be guessed wrong."""
    cdef int32_t[BLOCK] hitting, heads
    cdef Link* first
    cdef int32_t row
    cdef intp i, n = 0
    for i in range(count):
        hitting[n], heads[n] = <int32_t>i, head_of(join, ids[i])[0]
        n += heads[n] != 0
    for i in range(n):
        row, first = <int32_t>((start + hitting[i]) // join.width), &join.links[heads[i]]
        if first.last_row != row + 1:
            first.last_row = row + 1
            join.matches[join.match_count] = Match(row, heads[i])
            join.match_count += 1
            join.hit_count += first.length


cdef void find_matches(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Join* join = <Join*>context
    cdef int64_t[BLOCK] buffer
    cdef intp n, start = 0
    chain_sampled(join, worker)
    while start < join.label_count and not stopped(worker, BLOCK):
        n = min(<intp>BLOCK, join.label_count - start)
        match_block(
            join, <const int64_t*>read_block(&join.labels, 0, start, n, Kind.I64, buffer), start, n)
        start += n


cdef int ascending(const void* a, const void* b) noexcept nogil:
    return ((<int64_t*>a)[0] > (<int64_t*>b)[0]) - ((<int64_t*>a)[0] < (<int64_t*>b)[0])


cdef void list_hits(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Join* join = <Join*>context
    cdef intp i, count = 0, first_match = 0, first_hit = 0
    cdef int32_t link, row
    for i in range(join.match_count):
        row, link = join.matches[i].row, join.matches[i].head
        if stopped(worker, join.links[link].length):
            return
        while link:
            join.rows[count], join.positions[count] = row, link - 1
            count += 1
            link = join.links[link].next
        if i + 1 == join.match_count or join.matches[i + 1].row != row:
            if i > first_match:
                qsort(join.positions + first_hit, count - first_hit, sizeof(int64_t), ascending)
            first_match, first_hit = i + 1, count


def accidental_hits(cnp.ndarray labels not None, cnp.ndarray sampled not None, /):
    """The three parts, for checked integer arrays of rank 1 or 2, and of rank 1."""
    cdef Join join
    if max(labels.shape[0], sampled.shape[0]) >= INT32_MAX:
        raise ValueError(
            f"true_classes has {labels.shape[0]} rows and sampled_candidates {sampled.shape[0]} "
            f"ids, but each must have fewer than {INT32_MAX}")
    cdef bint mixed = (array_kind(labels) == Kind.U64) != (array_kind(sampled) == Kind.U64)
    cdef cnp.ndarray ids = sampled.astype(INT64, order="C", copy=False)
    attach_flat(&join.labels, labels)
    join.label_count = cnp.PyArray_SIZE(labels)
    join.width = labels.shape[1] if labels.ndim == 2 else 1
    join.sampled, join.sampled_count = <int64_t*>ids.data, ids.shape[0]
    join.least = 0 if mixed else INT64_MIN
    join.bits = bit_length(3 * join.sampled_count + 1)
    cdef cnp.ndarray heads = new_scratch(<intp>sizeof(int32_t) << join.bits, True)
    cdef cnp.ndarray links = new_scratch(sizeof(Link) * (join.sampled_count + 1), False)
    cdef cnp.ndarray matches = new_scratch(sizeof(Match) * join.label_count, False)
    join.heads, join.links = <int32_t*>heads.data, <Link*>links.data
    join.matches, join.match_count, join.hit_count = <Match*>matches.data, 0, 0
    run(find_matches, &join, 1, 1, 3.0 * (join.label_count + join.sampled_count))
    cause, count = "there are {} hits", join.hit_count
    require_memory(16.0 * join.hit_count, cause, count)
    cdef cnp.ndarray rows = allocate(1, &join.hit_count, INT32, False, cause, count)
    cdef cnp.ndarray positions = allocate(1, &join.hit_count, INT64, False, cause, count)
    join.rows, join.positions = <int32_t*>rows.data, <int64_t*>positions.data
    run(list_hits, &join, 1, 1, 3.0 * join.hit_count)
    cdef cnp.ndarray weights = allocate(1, &join.hit_count, FLOAT32, False, cause, count)
    cdef float mask = -FLT_MAX
    loops.fill(weights.data, <char*>&mask, sizeof(mask), join.hit_count)
    return rows, positions, weights
