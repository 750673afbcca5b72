"""Draws that avoid some ids: by rejection while that is quick, then by a tree of what is left."""
from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from cyops._core.base.cyops_pool cimport Turn, abandon, stopped
from cyops._core.candidates.distributions cimport Source, mass_of, propose
from cyops._loops.base.support cimport bit_length, intp
from cyops._loops.base.table cimport BLOCK, loops, next_word
from cyops._loops.base.xoroshiro cimport Stream, substream, unit_interval

cdef enum:
    PATIENCE = 32  # a rejected proposal costs about this much less than a step of the tree


cdef IdSet id_set_for(intp size, intp members) noexcept nogil:
    """The shape of a set for up to this many ids below `size`. The caller supplies its words."""
    cdef int bits = bit_length(3 * members + 4)
    if size // 64 < <intp>1 << bits:
        return IdSet(NULL, size // 64 + 1, 0)
    return IdSet(NULL, <intp>1 << bits, 64 - bits)


cdef inline uint64_t* hash_slot(const IdSet* ids, int64_t id) noexcept nogil:
    cdef uint64_t slot = <uint64_t>id * 0x9e3779b97f4a7c15ULL >> ids.hash_shift
    while ids.words[slot] and ids.words[slot] != <uint64_t>id + 1:
        slot = (slot + 1) & (ids.length - 1)
    return &ids.words[slot]


cdef bint contains(const IdSet* ids, int64_t id) noexcept nogil:
    if ids.hash_shift:
        return hash_slot(ids, id)[0] != 0
    return (<uint8_t*>ids.words)[id >> 3] >> (id & 7) & 1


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
    selector.rest.count = 0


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


cdef bint remove(Selector* selector, int64_t id, Turn* turn) noexcept nogil:
    """Sums are rebuilt from the children, not reduced, so that no tiny mass is cancelled."""
    cdef Remainder* rest = &selector.rest
    cdef int height, depth = selector.source.depth
    cdef intp[64] path
    cdef intp node, leaf = (<intp>1 << depth) + id
    cdef intp* link
    if not make_room(selector, turn):
        return False
    path[depth] = 1
    for height in range(depth - 1, -1, -1):
        link = &rest.nodes[path[height + 1]].children[id >> height & 1]
        if not link[0]:
            memset(&rest.nodes[rest.count], 0, sizeof(Node))
            link[0] = rest.count
            rest.count += 1
        path[height] = link[0]
    rest.nodes[path[0]].mass = 0
    for height in range(1, depth + 1):
        node = leaf >> height
        rest.nodes[path[height]].mass = (child_mass(selector, path[height], node, height, 0)
                                         + child_mass(selector, path[height], node, height, 1))
    return not stopped(turn, 8 * depth)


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
    if selector.unique and not taken.hash_shift:
        for i in range(n):
            accepted[i] = insert(&taken, proposals[i])
    else:
        for i in range(n):
            accepted[i] = (insert(&taken, proposals[i]) if selector.unique
                           else not contains(&taken, proposals[i]))
    for i in range(n):
        out[done] = proposals[i]
        done += accepted[i]
    selector.next += n
    return done


cdef bint select_if_clear(
    Selector* selector, int64_t* out, intp count, const int64_t* excluded, intp length
) noexcept nogil:
    """Take the next proposals if `select` would. For a few, a scan is quicker than making a set."""
    cdef const int64_t* proposals = selector.proposals + selector.next
    cdef intp i, j
    if (selector.available - selector.next < count
            or loops.may_meet(excluded, length, proposals, count)):
        return False
    for i in range(count if selector.unique else 0):
        for j in range(i):
            if proposals[i] == proposals[j]:
                return False
    memcpy(out, proposals, count * sizeof(int64_t))
    selector.next += count
    selector.expected -= count
    return True


cdef void select(
    Selector* selector, int64_t* out, intp count, intp excluded, Turn* turn
) noexcept nogil:
    """Each draw has the same law by either method, so changing method midway adds no bias."""
    cdef intp before, done = 0, tries = 0
    cdef Stream stream
    while done < count and tries <= PATIENCE * (2 + done + excluded):
        if selector.next == selector.available:
            if stopped(turn, BLOCK):
                return
            selector.next = 0
            selector.available = min(selector.expected + tries // 2 + 4, <intp>BLOCK)
            propose(selector.source, next_stream(selector), selector.proposals,
                    selector.available, turn)
        before = selector.next
        done = accept_proposals(selector, out, done, count)
        tries += selector.next - before
    selector.expected -= count
    if done == count or not plant(selector, turn):
        return
    stream = next_stream(selector)
    while done < count and not stopped(turn, 64):
        out[done] = descend(selector, &stream)
        if selector.unique:
            insert(&selector.taken, out[done])
            if not remove(selector, out[done], turn):
                return
        done += 1


cdef double mass_left(Selector* selector, Turn* turn) noexcept nogil:
    """The weight of the ids that are not taken, free of cancellation."""
    return selector.rest.nodes[1].mass if plant(selector, turn) else 0
