"""Draws that avoid some ids: by rejection while that is quick, and then from what is left.

For a few draws that is a tree, and for many a list of every id.
"""

cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #define cyops_ask_for_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define cyops_ask_for_huge_pages(start, size) ((void)0)
    #endif
    """
    void ask_for_huge_pages "cyops_ask_for_huge_pages"(void* start, size_t size)

cdef enum:
    PATIENCE = 32  # a rejected proposal costs about this much less than a step of the tree
    SUMMED_FOR_A_REMOVAL = 64  # weights that are added up in the time of one removal from the tree


cdef inline uint64_t* hash_slot(const IdSet* ids, int64_t id) noexcept nogil:
    cdef uint64_t slot = <uint64_t>id * 0x9e3779b97f4a7c15ULL >> ids.hash_shift
    while ids.words[slot] and ids.words[slot] != <uint64_t>id + 1:
        slot = (slot + 1) & (ids.length - 1)
    return &ids.words[slot]


cdef inline bint contains(const IdSet* ids, int64_t id) noexcept nogil:
    if ids.hash_shift:
        return hash_slot(ids, id)[0] != 0
    return (<uint8_t*>ids.words)[id >> 3] >> (id & 7) & 1


cdef inline bint select_if_clear(
    Selector* selector, int64_t* out, intp count, const int64_t* excluded, intp length
) noexcept nogil:
    """Take the next proposals if `select` would. For a few, a scan is quicker than making a set.

    `select` must start by rejection, or to have looked at them would bias its draws.
    """
    cdef const int64_t* proposals = selector.proposals + selector.next
    cdef intp i, j, windowed = length // MET_WINDOW * MET_WINDOW
    if selector.available - selector.next < count or (
            windowed and candidate_loops().may_meet(excluded, windowed, proposals, count)):
        return False
    for i in range(count):
        for j in range(windowed, length):
            if proposals[i] == excluded[j]:
                return False
        for j in range(i if selector.unique else 0):
            if proposals[i] == proposals[j]:
                return False
        out[i] = proposals[i]
    selector.next += count
    selector.expected -= count
    return True


cdef IdSet id_set_for(intp size, intp members) noexcept nogil:
    """The shape of a set for up to this many ids below `size`. The caller supplies its words."""
    cdef int bits = bit_length(3 * members + 4)
    if size // 64 < <intp>1 << bits:
        return IdSet(NULL, size // 64 + 1, 0)
    return IdSet(NULL, <intp>1 << bits, 64 - bits)


cdef inline bint insert(const IdSet* ids, int64_t id) noexcept nogil:
    """Says whether the id is new."""
    cdef uint64_t* slot
    cdef uint64_t before
    if ids.hash_shift:
        slot = hash_slot(ids, id)
        before, slot[0] = slot[0], id + 1
        return before == 0
    # By bytes: the likeliest ids are neighbours, and would wait for each other's stores to a word.
    before = (<uint8_t*>ids.words)[id >> 3]
    (<uint8_t*>ids.words)[id >> 3] = before | 1 << (id & 7)
    return not before >> (id & 7) & 1


cdef void open_selector(
    Selector* selector, const Source* source, bint unique, IdSet taken, Stream key, intp expected
) noexcept nogil:
    selector.source, selector.unique, selector.taken = source, unique, taken
    selector.rest, selector.out_of_memory = Remainder(NULL, 0, 0), False
    selector.key, selector.streams, selector.expected = key, 0, expected
    selector.next = selector.available = 0


cdef void close_selector(Selector* selector) noexcept nogil:
    PyMem_RawFree(selector.rest.nodes)


cdef Stream next_stream(Selector* selector) noexcept nogil:
    selector.streams += 1
    return substream(selector.key, selector.streams)


cdef void begin_row(Selector* selector) noexcept nogil:
    memset(selector.taken.words, 0, selector.taken.length * sizeof(uint64_t))
    selector.rest.count = selector.rejected = 0


cdef intp exclude_ids(Selector* selector, const int64_t* ids, intp count) noexcept nogil:
    """Returns how many ids with weight this removes. Those out of range are padding."""
    cdef const Source* source = selector.source
    cdef intp i, removed = 0
    cdef int64_t id
    for i in range(count):
        id = (<volatile int64_t*>ids)[i]
        if 0 <= id < source.size and insert(&selector.taken, id):
            removed += source.sums == NULL or source.sums[(<intp>1 << source.depth) + id] > 0
    return removed


cdef inline double child_mass(
    const Selector* selector, intp stored, intp node, int height, int side
) noexcept nogil:
    """The mass left on one side of a node, which is `stored` in the remainder unless that is 0."""
    cdef intp child = selector.rest.nodes[stored].children[side]
    if child:
        return selector.rest.nodes[child].mass
    return mass_of(selector.source, 2 * node + side, height - 1)


cdef bint reserve_nodes(Selector* selector, Worker* worker) noexcept nogil:
    cdef Remainder* rest = &selector.rest
    cdef void* grown
    if rest.count + 64 > rest.capacity:
        grown = PyMem_RawRealloc(rest.nodes, (2 * rest.capacity + 256) * sizeof(Node))
        if grown == NULL:
            selector.out_of_memory = True
            abandon(worker)
            return False
        rest.nodes, rest.capacity = <Node*>grown, 2 * rest.capacity + 256
    return True


cdef void set_mass(Selector* selector, int64_t id, double mass) noexcept nogil:
    """Sums are rebuilt from the children, not reduced, so that no tiny mass is cancelled.

    The remainder must have room for a whole path.
    """
    cdef Remainder* rest = &selector.rest
    cdef int height, depth = selector.source.depth
    cdef intp[64] path
    cdef intp node, leaf = (<intp>1 << depth) + id
    cdef intp* link
    path[depth] = 1
    for height in range(depth - 1, -1, -1):
        link = &rest.nodes[path[height + 1]].children[id >> height & 1]
        if not link[0]:
            memset(&rest.nodes[rest.count], 0, sizeof(Node))
            link[0] = rest.count
            rest.count += 1
        path[height] = link[0]
    rest.nodes[path[0]].mass = mass
    for height in range(1, depth + 1):
        node = leaf >> height
        rest.nodes[path[height]].mass = (child_mass(selector, path[height], node, height, 0)
                                         + child_mass(selector, path[height], node, height, 1))


cdef bint remove(Selector* selector, int64_t id, Worker* worker) noexcept nogil:
    if not reserve_nodes(selector, worker):
        return False
    set_mass(selector, id, 0)
    return not stopped(worker, 8 * selector.source.depth)


cdef void repeat_row(Selector* selector, const int64_t* drawn, intp count) noexcept nogil:
    """Begin a row with the same excluded ids as the last, by giving back what that one drew."""
    cdef const Source* source = selector.source
    cdef intp i
    for i in range(count - 1, -1, -1):  # the last first, so that no probe of the set is cut short
        if selector.taken.hash_shift:
            hash_slot(&selector.taken, drawn[i])[0] = 0
        else:
            (<uint8_t*>selector.taken.words)[drawn[i] >> 3] &= ~(1 << (drawn[i] & 7))
        if selector.rest.count and selector.all_removed:
            set_mass(selector, drawn[i], mass_of(source, (<intp>1 << source.depth) + drawn[i], 0))


cdef bint plant(Selector* selector, Worker* worker) noexcept nogil:
    """Build the remainder from the ids taken so far, unless this row already has it."""
    cdef const IdSet* taken = &selector.taken
    cdef uint64_t word
    cdef intp i, id
    if selector.rest.count:
        return True
    if not reserve_nodes(selector, worker):
        return False
    memset(selector.rest.nodes, 0, 2 * sizeof(Node))
    selector.rest.nodes[1].mass, selector.rest.count = selector.source.total, 2
    for i in range(taken.length):
        word = taken.words[i]
        if word and taken.hash_shift and not remove(selector, word - 1, worker):
            return False
        for id in range(64 * i, 64 * i + 64 if word and not taken.hash_shift else 0):
            if contains(taken, id) and not remove(selector, id, worker):
                return False
    return True


cdef int64_t descend(const Selector* selector, Stream* stream) noexcept nogil:
    """A fresh uniform at each level keeps every id's chance exact, however small."""
    cdef intp node = 1, stored = 1
    cdef double left, right
    cdef int height, side
    for height in range(selector.source.depth, 0, -1):
        left = child_mass(selector, stored, node, height, 0)
        right = child_mass(selector, stored, node, height, 1)
        side = unit_interval(next_word(stream)) < right / (left + right)
        node, stored = 2 * node + side, selector.rest.nodes[stored].children[side]
    return node - (<intp>1 << selector.source.depth)


cdef intp accept_proposals(Selector* selector, int64_t* out, intp done, intp count) noexcept nogil:
    """Judge first and copy after: loads from the set would wait for stores of unknown address."""
    cdef IdSet taken = selector.taken
    cdef const int64_t* proposals = selector.proposals + selector.next
    cdef intp i, n = min(selector.available - selector.next, count - done)
    cdef unsigned char[BLOCK] accepted
    for i in range(n):
        accepted[i] = (insert(&taken, proposals[i]) if selector.unique
                       else not contains(&taken, proposals[i]))
    for i in range(n):
        out[done] = proposals[i]
        done += accepted[i]
    selector.next += n
    return done


cdef void shuffle_rest(
    Selector* selector, int64_t* ids, int64_t* out, intp count, Worker* worker
) noexcept nogil:
    """Fisher and Yates' shuffle of the ids that are not taken, as far as it is needed."""
    cdef uint64_t* words = <uint64_t*>scratch_for(worker, BLOCK * sizeof(uint64_t))
    cdef intp i, n, place, left = 0
    for i in range(selector.source.size):
        ids[left] = i
        left += not contains(&selector.taken, i)
        if i % BLOCK == 0 and stopped(worker, BLOCK):
            return
    while count and not stopped(worker, 8 * BLOCK):
        n = min(count, <intp>BLOCK)
        rng_loops().words(next_stream(selector), words, n)
        for i in range(n):
            words[i] = multiply_high(words[i], left - i)
            prefetch(ids + words[i])
        for i in range(n):
            place, left = words[i], left - 1
            out[i], ids[place] = ids[place], ids[left]
        out, count = out + n, count - n


cdef intp weigh_rest(const Selector* selector, intp first, double* out) noexcept nogil:
    """A block of ids, of which those taken weigh nothing. Returns its length."""
    cdef int64_t[BLOCK] ids
    cdef intp i, count = min(selector.source.size - first, <intp>BLOCK)
    for i in range(BLOCK):
        ids[i] = first + i
    weigh_ids(selector.source, ids, out, count)
    for i in range(count):
        out[i] *= not contains(&selector.taken, first + i)
    return count


cdef void draw_rest_by_keys(
    Selector* selector, double* weights, int threads, int64_t* out, intp count, Worker* worker
) noexcept nogil:
    """As `categorical` does without replacement. The keyed items follow the weights."""
    cdef Operand values
    cdef Mask unmasked
    cdef Row row
    cdef Stream key = next_stream(selector)
    cdef intp i, done = 0, size = selector.source.size
    cdef Item* items = <Item*>(weights + size)
    while done < size:
        done += weigh_rest(selector, done, weights + done)
        if stopped(worker, BLOCK):
            return
    values.data, values.kind, values.size = <char*>weights, Kind.F64, sizeof(double)
    values.entries.ndim, values.entries.shape[0], values.entries.strides[0] = 1, size, values.size
    unmasked.flags.data = NULL
    row.values, row.mask, row.threads = &values, &unmasked, threads
    row.classes, row.blocks = size, ceil_div(size, CLASS_BLOCK)
    open_row(&row, 0, False, 1)
    for i in range(draw_distinct(row, &key, count, items, worker)):
        out[i] = items[i].payload
        insert(&selector.taken, out[i])


cdef void select_from_list(
    Selector* selector, int64_t* out, intp count, Worker* worker
) noexcept nogil:
    cdef intp size = selector.source.size
    cdef bint uniform = selector.source.form == UNIFORM
    cdef int threads = threads_for(size + 8.0 * count)  # what the items' travel leaves to gain
    cdef size_t capacity = (
        8 * size + (not uniform) * threads * items_per_thread(size, count, threads) * sizeof(Item))
    cdef char* memory = <char*>PyMem_RawMalloc(capacity)
    cdef size_t to_page = -<size_t>memory % HUGE_PAGE
    if memory and capacity >= 2 * HUGE_PAGE:  # or faults would take a third of the time
        ask_for_huge_pages(memory + to_page, capacity - to_page)
    note(BY_LISTING)
    if memory == NULL:
        selector.out_of_memory = True
        abandon(worker)
    elif uniform:
        shuffle_rest(selector, <int64_t*>memory, out, count, worker)
    else:
        draw_rest_by_keys(selector, <double*>memory, threads, out, count, worker)
    PyMem_RawFree(memory)


cdef void select(
    Selector* selector, int64_t* out, intp count, intp excluded, Worker* worker
) noexcept nogil:
    """Each draw has the same law by any method, so changing method midway adds no bias."""
    cdef intp i, before, accepted, done = 0, tries = 0
    cdef bint listing = not starts_by_rejection(selector, count)
    cdef Stream stream
    # Rows that share their excluded ids also share the patience that a tree of those is worth.
    cdef intp patience = 0 if selector.rest.count else PATIENCE * excluded - selector.rejected
    while done < count and tries <= PATIENCE * (2 + done) + max(patience, 0) and not listing:
        if selector.next == selector.available:
            if stopped(worker, BLOCK):
                return
            selector.next = 0
            selector.available = min(selector.expected + tries // 2 + 4, <intp>BLOCK)
            propose(selector.source, next_stream(selector), selector.proposals,
                    selector.available, worker)
        before = selector.next
        accepted = accept_proposals(selector, out, done, count) - done
        done, tries = done + accepted, tries + selector.next - before
        listing = done < count and listing_pays(
            selector, count, done, tries, (accepted + 1.0) / (selector.next - before + 1))
    selector.expected, selector.rejected = (selector.expected - count,
                                            selector.rejected + tries - done)
    selector.all_removed = not (listing or done == count)
    if listing:
        select_from_list(selector, out + done, count - done, worker)
    if not selector.all_removed:
        return
    for i in range(done if selector.unique and selector.rest.count else 0):  # an earlier row's tree
        if not remove(selector, out[i], worker):
            return
    if not plant(selector, worker):
        return
    stream = next_stream(selector)
    while done < count and not stopped(worker, 64):
        out[done] = descend(selector, &stream)
        if selector.unique:
            insert(&selector.taken, out[done])
            if not remove(selector, out[done], worker):
                return
        done += 1


cdef double mass_left(Selector* selector, intp taken, Worker* worker) noexcept nogil:
    """The weight of the ids that are not taken, free of cancellation."""
    cdef double* weights = <double*>scratch_for(worker, BLOCK * sizeof(double))
    cdef double total = 0
    cdef intp count, done = 0
    if selector.source.size // SUMMED_FOR_A_REMOVAL > taken:
        return selector.rest.nodes[1].mass if plant(selector, worker) else 0
    while done < selector.source.size and not stopped(worker, BLOCK):
        count = weigh_rest(selector, done, weights)
        total, done = total + lane_total(weights, count), done + count
    return total
