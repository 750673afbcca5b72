# Between the forms that segments come in: ids, runs and offsets.
from libc.stdint cimport INT64_MAX, uint8_t, uint16_t, uint32_t, uint64_t

from cyops._loops.base.numbers cimport unsigned_t
from cyops._loops.base.support cimport intp, prefetch, prefetch_near, read_once, usually
from cyops._loops.base.table cimport Batch
from cyops._loops.segment.table cimport Feed, Sorted, place_loop, segment_loops
from cyops._loops.segment.windows cimport fill_run

cdef enum:
    PLACES_AHEAD = 48  # entries; their cursors are fetched twice as early


cdef bint rises(const intp* values, intp count) noexcept nogil:
    """Whether none is below the one before."""
    cdef intp i, falls = 0
    for i in range(1, count):
        falls |= values[i] < values[i - 1]
    return not falls


cdef inline intp count_below(const intp* rising, intp count, intp bound) noexcept nogil:
    cdef intp half, low = 0
    while count > 1:
        half = count // 2
        low += half if rising[low + half - 1] < bound else 0
        count -= half
    return low + (rising[low] < bound)


cdef bint find_starts(intp* ids, intp count, intp position, Sorted* stretch) noexcept nogil:
    """Extend the offsets over a private block of ids. False if they are not sorted."""
    cdef intp* offsets = stretch.offsets
    cdef intp i, least, first = 0, reached = stretch.reached, size = stretch.size
    for i in range(count):
        ids[i] = max(min(ids[i], size), -1)
    cdef intp last = ids[count - 1]
    if ids[0] < reached or last > stretch.limit or not rises(ids, count):
        return False
    stretch.reached = last
    if last - reached < count // 32:
        for i in range(reached + 1, last + 1):
            offsets[i] = position + count_below(ids, count, i)
        return True
    while first < count and ids[first] == reached:
        first += 1
    for i in range(reached + 1, last + 1):
        offsets[i] = INT64_MAX
    # Backward, each id's first entry writes last, and an empty segment takes the next one's start.
    for i in range(count - 1, first - 1, -1):
        offsets[ids[i]] = position + i
    least = INT64_MAX
    for i in range(last, reached, -1):
        least = offsets[i] = min(least, offsets[i])
    return True


cdef intp find_runs(const intp* slots, intp count, intp* ends) noexcept nogil:
    """Returns how many there are."""
    cdef intp i, runs = 0
    for i in range(1, count):
        ends[runs] = i
        runs += slots[i] != slots[i - 1]
    ends[runs] = count
    return runs + 1


cdef void expand_runs(const Feed* feed, intp* slots) noexcept nogil:
    cdef intp k, first = 0
    for k in range(feed.runs):
        fill_run(slots, first, feed.ends[k], feed.batch.count, feed.batch.target.picks[k])
        first = feed.ends[k]


cdef bint place(
    unsigned_t* out, const unsigned_t* items, const Batch* given, size_t slots, intp last
) noexcept nogil:
    """Put each item where its slot's cursor points, and advance that. False at a bad slot.

    If the ids were rewritten since they were counted, the items still land within `last`.
    """
    cdef Batch batch = given[0]
    cdef intp* cursors = <intp*>batch.target.data
    cdef size_t slot
    cdef intp i, cursor
    for i in range(batch.count):
        if i % 8 == 0:
            prefetch(<const char*>(items + i) + batch.lead)
            prefetch(batch.upcoming + i * batch.upcoming_step)
        if i + 2 * PLACES_AHEAD < batch.target.reach:
            slot = min(read_once(batch.target.picks, i + 2 * PLACES_AHEAD, 8), slots)
            prefetch_near(cursors + slot)
        if i + PLACES_AHEAD < batch.count:
            slot = min(read_once(batch.target.picks, i + PLACES_AHEAD, 8), slots - 1)
            prefetch(out + cursors[slot])
        slot = read_once(batch.target.picks, i, 8)
        if not usually(slot < slots):
            return False
        cursor = cursors[slot]
        cursors[slot] = cursor + 1
        out[min(cursor, last)] = items[i]
    return True


cdef void install_grouping() noexcept:
    segment_loops.rises = rises
    segment_loops.find_starts = find_starts
    segment_loops.find_runs = find_runs
    segment_loops.expand_runs = expand_runs
    segment_loops.place[1] = <place_loop>place[uint8_t]
    segment_loops.place[2] = <place_loop>place[uint16_t]
    segment_loops.place[4] = <place_loop>place[uint32_t]
    segment_loops.place[8] = <place_loop>place[uint64_t]
