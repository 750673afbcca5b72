"""Draws that avoid some ids: by rejection while that is quick, and then from what is left.

For a few draws that is a tree, and for many a list of every id.
"""
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc, PyMem_RawRealloc
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from cyops._core.base.arguments cimport HUGE_PAGE
from cyops._core.base.cyops_pool cimport (
    BY_RACE,
    FREE,
    Turn,
    abandon,
    note,
    room_for,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.walking cimport Operand
from cyops._core.candidates.distributions cimport (
    UNIFORM,
    Source,
    draw_cost,
    mass_of,
    propose,
    weigh_ids,
)
from cyops._core.categorical.distinct cimport draw_distinct, room_per_thread
from cyops._core.categorical.ranking cimport Item
from cyops._core.categorical.rows cimport Mask, Row, open_row
from cyops._loops.base.lanes cimport lane_total
from cyops._loops.base.support cimport bit_length, ceil_div, intp, multiply_high, prefetch
from cyops._loops.base.table cimport BLOCK, CLASS_BLOCK, F64, loops, next_word
from cyops._loops.base.xoroshiro cimport Stream, substream, unit_interval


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
    TREE_NANOS = 600  # for a draw and its removal
    SUMMED_FOR_A_REMOVAL = 64  # weights that are added up in the time of one removal from the tree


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


cdef bint make_room(Selector* selector, Turn* turn) noexcept nogil:
    cdef Remainder* rest = &selector.rest
    cdef void* grown
    if rest.count + 64 > rest.room:
        grown = PyMem_RawRealloc(rest.nodes, (2 * rest.room + 256) * sizeof(Node))
        if grown == NULL:
            selector.out_of_memory = True
            abandon(turn)
            return False
        rest.nodes, rest.room = <Node*>grown, 2 * rest.room + 256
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


cdef bint remove(Selector* selector, int64_t id, Turn* turn) noexcept nogil:
    if not make_room(selector, turn):
        return False
    set_mass(selector, id, 0)
    return not stopped(turn, 8 * selector.source.depth)


cdef void repeat_row(Selector* selector, const int64_t* drawn, intp count) noexcept nogil:
    """Begin a row with the same excluded ids as the last, by giving back what that one has drawn."""
    cdef const Source* source = selector.source
    cdef intp i
    for i in range(count - 1, -1, -1):  # the last first, so that no probe of the set is cut short
        if selector.taken.hash_shift:
            hash_slot(&selector.taken, drawn[i])[0] = 0
        else:
            (<uint8_t*>selector.taken.words)[drawn[i] >> 3] &= ~(1 << (drawn[i] & 7))
        if selector.rest.count and selector.all_removed:
            set_mass(selector, drawn[i], mass_of(source, (<intp>1 << source.depth) + drawn[i], 0))


cdef bint plant(Selector* selector, Turn* turn) noexcept nogil:
    """Build the remainder from the ids taken so far, unless this row already has it."""
    cdef const IdSet* taken = &selector.taken
    cdef uint64_t word
    cdef intp i, id
    if selector.rest.count:
        return True
    if not make_room(selector, turn):
        return False
    memset(selector.rest.nodes, 0, 2 * sizeof(Node))
    selector.rest.nodes[1].mass, selector.rest.count = selector.source.total, 2
    for i in range(taken.length):
        word = taken.words[i]
        if word and taken.hash_shift and not remove(selector, word - 1, turn):
            return False
        for id in range(64 * i, 64 * i + 64 if word and not taken.hash_shift else 0):
            if contains(taken, id) and not remove(selector, id, turn):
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


cdef bint listing_pays(
    const Selector* selector, intp count, intp done, intp tries, double rate
) noexcept nogil:
    """`rate` is the share of the last proposals that was accepted. It can only fall."""
    cdef const Source* source = selector.source
    cdef double size = source.size, each = draw_cost(source) + 1.5
    cdef double listing = size + 3 * count if source.form == UNIFORM else (
        8 * size + 1.5 * bit_length(count) * count + 200)
    if tuning.strategy != FREE:
        return selector.unique and tuning.strategy == BY_RACE
    if source.form != UNIFORM:  # it falls fast, as the likeliest ids run out
        rate /= 1 + 8 * (count / size) * (count / size)
    rate = min(rate, 1 - 0.98 * count / size)
    return selector.unique and (
        tries * each + (count - done) * min(each / rate, <double>TREE_NANOS) > listing)


cdef bint starts_by_rejection(const Selector* selector, intp count) noexcept nogil:
    return not listing_pays(selector, count, 0, 0, 1)


cdef void shuffle_rest(
    Selector* selector, int64_t* ids, int64_t* out, intp count, Turn* turn
) noexcept nogil:
    """Fisher and Yates' shuffle of the ids that are not taken, as far as it is needed."""
    cdef uint64_t* words = <uint64_t*>room_for(turn, BLOCK * sizeof(uint64_t))
    cdef intp i, n, place, left = 0
    for i in range(selector.source.size):
        ids[left] = i
        left += not contains(&selector.taken, i)
        if i % BLOCK == 0 and stopped(turn, BLOCK):
            return
    while count and not stopped(turn, 8 * BLOCK):
        n = min(count, <intp>BLOCK)
        loops.words(next_stream(selector), words, n)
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


cdef void race_rest(
    Selector* selector, double* weights, int threads, int64_t* out, intp count, Turn* turn
) noexcept nogil:
    """As `categorical` does without replacement. The race's items follow the weights."""
    cdef Operand values
    cdef Mask unmasked
    cdef Row row
    cdef Stream key = next_stream(selector)
    cdef intp i, done = 0, size = selector.source.size
    cdef Item* items = <Item*>(weights + size)
    while done < size:
        done += weigh_rest(selector, done, weights + done)
        if stopped(turn, BLOCK):
            return
    values.data, values.kind, values.size = <char*>weights, F64, sizeof(double)
    values.entries.ndim, values.entries.shape[0], values.entries.strides[0] = 1, size, values.size
    unmasked.flags.data = NULL
    row.values, row.mask, row.threads = &values, &unmasked, threads
    row.classes, row.blocks = size, ceil_div(size, CLASS_BLOCK)
    open_row(&row, 0, False, 1)
    for i in range(draw_distinct(row, &key, count, items, turn)):
        out[i] = items[i].payload
        insert(&selector.taken, out[i])


cdef void select_from_list(Selector* selector, int64_t* out, intp count, Turn* turn) noexcept nogil:
    cdef intp size = selector.source.size
    cdef bint uniform = selector.source.form == UNIFORM
    cdef int threads = threads_for(size + 8.0 * count)  # what the items' travel leaves to gain
    cdef size_t room = (
        8 * size + (not uniform) * threads * room_per_thread(size, count, threads) * sizeof(Item))
    cdef char* memory = <char*>PyMem_RawMalloc(room)
    cdef size_t to_page = -<size_t>memory % HUGE_PAGE
    if memory and room >= 2 * HUGE_PAGE:  # or faults would take a third of the time
        ask_for_huge_pages(memory + to_page, room - to_page)
    note(BY_RACE)
    if memory == NULL:
        selector.out_of_memory = True
        abandon(turn)
    elif uniform:
        shuffle_rest(selector, <int64_t*>memory, out, count, turn)
    else:
        race_rest(selector, <double*>memory, threads, out, count, turn)
    PyMem_RawFree(memory)


cdef void select(
    Selector* selector, int64_t* out, intp count, intp excluded, Turn* turn
) noexcept nogil:
    """Each draw has the same law by any method, so changing method midway adds no bias."""
    cdef intp i, before, accepted, done = 0, tries = 0
    cdef bint listing = not starts_by_rejection(selector, count)
    cdef Stream stream
    # Rows that share their excluded ids also share the patience that a tree of those is worth.
    cdef intp patience = 0 if selector.rest.count else PATIENCE * excluded - selector.rejected
    while done < count and tries <= PATIENCE * (2 + done) + max(patience, 0) and not listing:
        if selector.next == selector.available:
            if stopped(turn, BLOCK):
                return
            selector.next = 0
            selector.available = min(selector.expected + tries // 2 + 4, <intp>BLOCK)
            propose(selector.source, next_stream(selector), selector.proposals,
                    selector.available, turn)
        before = selector.next
        accepted = accept_proposals(selector, out, done, count) - done
        done, tries = done + accepted, tries + selector.next - before
        listing = done < count and listing_pays(
            selector, count, done, tries, (accepted + 1.0) / (selector.next - before + 1))
    selector.expected, selector.rejected = selector.expected - count, selector.rejected + tries - done
    selector.all_removed = not (listing or done == count)
    if listing:
        select_from_list(selector, out + done, count - done, turn)
    if not selector.all_removed:
        return
    for i in range(done if selector.unique and selector.rest.count else 0):  # an earlier row's tree
        if not remove(selector, out[i], turn):
            return
    if not plant(selector, turn):
        return
    stream = next_stream(selector)
    while done < count and not stopped(turn, 64):
        out[done] = descend(selector, &stream)
        if selector.unique:
            insert(&selector.taken, out[done])
            if not remove(selector, out[done], turn):
                return
        done += 1


cdef double mass_left(Selector* selector, intp taken, Turn* turn) noexcept nogil:
    """The weight of the ids that are not taken, free of cancellation."""
    cdef double* weights = <double*>room_for(turn, BLOCK * sizeof(double))
    cdef double total = 0
    cdef intp count, done = 0
    if selector.source.size // SUMMED_FOR_A_REMOVAL > taken:
        return selector.rest.nodes[1].mass if plant(selector, turn) else 0
    while done < selector.source.size and not stopped(turn, BLOCK):
        count = weigh_rest(selector, done, weights)
        total, done = total + lane_total(weights, count), done + count
    return total
