"""Quickselect and quicksort of keyed items, on one partition without branches.

Wherever the keys are even enough, the sort deals the items into piles instead, and orders a pile
by NumPy's vector sort of 32-bit words.
"""
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t
from libc.string cimport memcpy, memset

from cyops._core.base.cyops_pool cimport Turn, cut, room_for, spread, stopped
from cyops._loops.base.support cimport intp, multiply_high
from cyops._loops.base.xoroshiro cimport scramble

ctypedef int (*Sort)(void* items, intp count, void* array) noexcept nogil

cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyArray_ArrFuncs:
        Sort sort[3]
    PyArray_ArrFuncs* PyDataType_GetArrFuncs(cnp.dtype dtype)

cnp.import_array()

cdef Sort sort_words = PyDataType_GetArrFuncs(
    cnp.PyArray_DescrFromType(cnp.NPY_UINT32)).sort[<int>cnp.NPY_QUICKSORT]

cdef enum:
    SHORT = 8  # items that an insertion sort finishes
    SAMPLE = 48  # items that a pivot is chosen from
    PLACE_BITS = 12  # of a word; the rest are its item's bucket
    MOST_DEALT = 1 << PLACE_BITS  # items
    PILES = 128  # that more items are dealt into first
    FULLEST_BUCKET = 12  # or up to thrice that, which bounds the insertion sort that follows
    FEWEST_TO_SHARE = 16384  # items, whose sort takes a few grains of the pool

cdef struct Dealing:
    Item items[MOST_DEALT]
    intp heads[PILES]
    uint32_t words[MOST_DEALT]

# Buckets of equal width, from the highest key down.
cdef struct Grid:
    double high, scale, last

cdef struct Sorting:
    Item* items
    intp count
    int parts


cdef inline bint precedes(const Item* a, const Item* b) noexcept nogil:
    if a.key != b.key:
        return a.key > b.key
    return a.rest > b.rest if a.rest != b.rest else a.payload < b.payload


cdef inline intp median_of_three(const Item* items, intp count) noexcept nogil:
    # Scrambled positions, so that no natural order of the input is a bad case.
    cdef intp a = multiply_high(scramble(count), count)
    cdef intp b = a + count // 3 - (count if a + count // 3 >= count else 0)
    cdef intp c = b + count // 3 - (count if b + count // 3 >= count else 0)
    cdef bint ab = precedes(&items[a], &items[b])
    if ab == precedes(&items[b], &items[c]):
        return b
    return c if ab == precedes(&items[a], &items[c]) else a


cdef intp pivot_near(Item* items, intp count, intp best, Turn* turn) noexcept nogil:
    """An item that likely leaves the `best`-th on its shorter side (Floyd and Rivest)."""
    cdef intp i, rank = best * SAMPLE // count + (3 if 2 * best < count else -2)
    if count < 16 * SAMPLE:
        return median_of_three(items, count)
    for i in range(SAMPLE):
        items[i], items[count // SAMPLE * i] = items[count // SAMPLE * i], items[i]
    move_best_first(items, SAMPLE, rank, turn)
    return rank - 1


cdef intp partition(Item* items, intp count, intp chosen) noexcept nogil:
    """Put one item in its place, with the better ones before it, and return that place."""
    cdef intp i, place = 0
    cdef Item item, pivot = items[chosen]
    items[chosen] = items[count - 1]
    for i in range(count - 1):
        item = items[i]
        items[i] = items[place]
        items[place] = item
        place += precedes(&item, &pivot)
    items[count - 1] = items[place]
    items[place] = pivot
    return place


cdef void move_best_first(Item* items, intp count, intp best, Turn* turn) noexcept nogil:
    """Move the `best` best items to the front, with the last of them in its place."""
    cdef intp place
    while 0 < best <= count and count > 1 and not stopped(turn, count):
        place = partition(items, count, pivot_near(items, count, best, turn))
        if best <= place:
            count = place
        else:
            items, count, best = items + place + 1, count - place - 1, best - place - 1


cdef inline Grid grid_over(const Item* items, intp count, intp buckets) noexcept nogil:
    cdef double low = INFINITY, high = -INFINITY
    cdef intp i
    for i in range(count):
        low = items[i].key if items[i].key < low else low
        high = items[i].key if items[i].key > high else high
    return Grid(high, buckets / (high - low), buckets - 1)


cdef inline int bucket_of(const Item* item, Grid grid) noexcept nogil:
    """Infinite or equal keys give NaN, which goes in the last."""
    cdef double position = (grid.high - item.key) * grid.scale
    return <int>(position if position < grid.last else grid.last)


cdef bint deal_in_place(Item* items, intp count, uint32_t* ends, intp* heads) noexcept nogil:
    """Into piles, by swaps that do not wait for each other (Skarupke 2016). False if uneven."""
    cdef Grid grid = grid_over(items, count, PILES)
    cdef intp i, pile, own, left = count, place = 0
    memset(ends, 0, PILES * sizeof(uint32_t))
    for i in range(count):
        ends[bucket_of(&items[i], grid)] += 1
    for pile in range(PILES):
        if ends[pile] > count // 4:  # which also bounds the depth of the calls
            return False
        heads[pile], place = place, place + ends[pile]
        ends[pile] = <uint32_t>place
    while left:
        for pile in range(PILES):
            left -= ends[pile] - heads[pile]
            for i in range(heads[pile], <intp>ends[pile]):
                own = bucket_of(&items[i], grid)
                place, heads[own] = heads[own], heads[own] + 1
                items[i], items[place] = items[place], items[i]
    return True


cdef bint deal(Item* items, intp count, Dealing* room) noexcept nogil:
    """Nearly sort a few items. False if the keys are too uneven."""
    cdef Grid grid = grid_over(items, count, 1 << 32 - PLACE_BITS)
    cdef uint32_t* words = room.words
    cdef intp i
    for i in range(count):
        words[i] = <uint32_t>bucket_of(&items[i], grid) << PLACE_BITS | <uint32_t>i
    sort_words(words, count, NULL)
    for i in range(count // FULLEST_BUCKET - 1):
        if words[i * FULLEST_BUCKET] ^ words[(i + 1) * FULLEST_BUCKET] < MOST_DEALT:
            return False
    memcpy(room.items, items, count * sizeof(Item))
    for i in range(count):
        items[i] = room.items[words[i] % MOST_DEALT]
    return True


cdef void quicksort(Item* items, intp count, Dealing* room, Turn* turn) noexcept nogil:
    cdef Item item
    cdef uint32_t[PILES] ends
    cdef intp i, place
    while count > SHORT and not (count <= MOST_DEALT and sort_words and deal(items, count, room)):
        if stopped(turn, count):
            return
        if 4 * MOST_DEALT < count < UINT32_MAX and deal_in_place(items, count, ends, room.heads):
            for i in range(PILES):
                place = ends[i - 1] if i else 0
                quicksort(items + place, ends[i] - place, room, turn)
            return
        place = partition(items, count, median_of_three(items, count))
        if place < count // 2:  # recursing into the shorter side bounds the stack
            quicksort(items, place, room, turn)
            items, count = items + place + 1, count - place - 1
        else:
            quicksort(items + place + 1, count - place - 1, room, turn)
            count = place
    for i in range(1, count):
        item, place = items[i], i
        while place and precedes(&item, &items[place - 1]):
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


cdef void sort_part(void* context, intp part, Turn* turn) noexcept nogil:
    cdef Sorting* job = <Sorting*>context
    cdef Dealing* room = <Dealing*>room_for(turn, sizeof(Dealing))
    cdef intp start = cut(job.count, part, job.parts)
    quicksort(job.items + start, cut(job.count, part + 1, job.parts) - start, room, turn)


cdef void sort_items(Item* items, intp count, int threads, Turn* turn) noexcept nogil:
    cdef Sorting job = Sorting(items, count, min(threads, 4) if count >= FEWEST_TO_SHARE else 1)
    cdef intp part
    for part in range(job.parts - 1, 0, -1):
        move_best_first(items, cut(count, part + 1, job.parts), cut(count, part, job.parts), turn)
    spread(sort_part, &job, job.parts, job.parts, turn)


cdef double key_at_mass(Item* items, intp count, int64_t goal) noexcept nogil:
    """The key at which the payloads, added from the best down, reach the goal; else the last."""
    cdef int64_t above
    cdef intp i, place
    while count > 1:
        place = partition(items, count, median_of_three(items, count))
        above = 0
        for i in range(place):
            above += items[i].payload
        if place and above >= goal:
            count = place
            continue
        goal -= above + items[place].payload
        if goal <= 0 or place == count - 1:
            return items[place].key
        items, count = items + place + 1, count - place - 1
    return items[0].key
