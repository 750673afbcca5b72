from libc.stdint cimport int64_t, uint8_t, uint64_t

from cyops._core.base.cyops_pool cimport Turn
from cyops._core.candidates.distributions cimport Source
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BLOCK, MET_WINDOW, loops
from cyops._loops.base.xoroshiro cimport Stream

# A bitmap if the range is small beside the set, else a hash table of id + 1.
cdef struct IdSet:
    uint64_t* words
    intp length
    int hash_shift  # 0 for a bitmap

cdef struct Node:
    double mass
    intp children[2]  # 0 where nothing below was removed

# The source's tree less some ids. Only the paths to those are stored.
cdef struct Remainder:
    Node* nodes
    intp count
    intp room

# Draws for one row after another, under exclusions and perhaps without repeats.
cdef struct Selector:
    const Source* source
    bint unique
    IdSet taken
    Remainder rest
    bint all_removed  # the last row's draws are gone from the remainder too
    bint out_of_memory
    Stream key
    uint64_t streams
    intp expected  # draws still to come, to size the batches of proposals
    intp rejected  # proposals, since the excluded ids were last set
    intp next, available
    int64_t proposals[BLOCK]

cdef IdSet id_set_for(intp size, intp members) noexcept nogil
cdef void open_selector(
    Selector* selector, const Source* source, bint unique, IdSet taken, Stream key, intp expected
) noexcept nogil
cdef void close_selector(Selector* selector) noexcept nogil
cdef Stream next_stream(Selector* selector) noexcept nogil
cdef void begin_row(Selector* selector) noexcept nogil
cdef void repeat_row(Selector* selector, const int64_t* drawn, intp count) noexcept nogil
cdef intp exclude_ids(Selector* selector, const int64_t* ids, intp count) noexcept nogil
cdef bint starts_by_rejection(const Selector* selector, intp count) noexcept nogil
cdef void select(
    Selector* selector, int64_t* out, intp count, intp excluded, Turn* turn) noexcept nogil
cdef double mass_left(Selector* selector, intp taken, Turn* turn) noexcept nogil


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
            windowed and loops.may_meet(excluded, windowed, proposals, count)):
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
