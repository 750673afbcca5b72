# Between the forms that segments come in: ids, runs and offsets.
from libc.stdint cimport (
    INT64_MAX,
    int8_t,
    int16_t,
    int32_t,
    int64_t,
    uint8_t,
    uint16_t,
    uint32_t,
    uint64_t,
)
from libc.string cimport memset

from cyops._loops.base.numbers cimport integer_t, unsigned_t
from cyops._loops.base.support cimport intp, prefetch, prefetch_near, read_once, usually
from cyops._loops.base.table cimport Batch, Kind
from cyops._loops.segment.table cimport (
    Sorted,
    Updates,
    place_loop,
    rises_loop,
    segment_loops,
    starts_loop,
)
from cyops._loops.segment.windows cimport fill_run

cdef enum:
    PLACES_AHEAD = 48  # entries; their cursors are fetched twice as early


cdef bint rises(const integer_t* values, intp count) noexcept nogil:
    """Whether none is below the one before."""
    cdef integer_t falls = 0
    cdef intp i
    for i in range(1, count):
        falls |= <integer_t>(values[i] < values[i - 1])
    return not falls


cdef bint lengths(const intp* offsets, intp count, intp* out) noexcept nogil:
    """False if some offset falls."""
    cdef intp i, falls = 0
    for i in range(count):
        out[i] = <size_t>offsets[i + 1] - <size_t>offsets[i]
        falls |= <intp>(offsets[i + 1] < offsets[i])
    return not falls


cdef inline intp count_below(const integer_t* rising, intp count, intp bound) noexcept nogil:
    cdef intp half, low = 0
    while count > 1:
        half = count // 2
        low += half if <intp>rising[low + half - 1] < bound else 0
        count -= half
    return low + (<intp>rising[low] < bound)


cdef bint find_starts(
    const integer_t* given, intp* ids, intp count, intp position, Sorted* stretch
) noexcept nogil:
    """Extend the offsets over a block of ids. False if they are not sorted. `ids` is scratch."""
    cdef intp* offsets = stretch.offsets
    cdef intp i, least, first = 0, reached = stretch.reached, size = stretch.size
    cdef intp last = max(
        min(<intp><integer_t>read_once(given, count - 1, sizeof(integer_t)), size), -1)
    if max(min(<intp>given[0], size), -1) < reached or not reached <= last <= stretch.limit or (
            not rises(given, count)):
        return False
    stretch.reached = last
    if last - reached < count // 16:
        for i in range(reached + 1, last + 1):
            offsets[i] = position + count_below(given, count, i)
        return True
    for i in range(count):  # whatever another thread does to them, these stay within the stretch
        ids[i] = max(min(<intp>given[i], last), reached)
    while first < count and ids[first] == reached:
        first += 1
    for i in range(reached + 1, last + 1):
        offsets[i] = INT64_MAX
    # Backward, each id's first entry writes last, and an empty segment takes the next one's start.
    for i in range(count - 1, first - 1, -1):
        offsets[max(ids[i], reached + 1)] = position + i  # a rewritten id may be -1 again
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


cdef void expand_runs(const Updates* updates, intp* slots) noexcept nogil:
    """The runs' records follow one another."""
    cdef intp k, first = 0, count = updates.batch.count, slot = updates.batch.target.picks[0]
    if count >= 4 * updates.runs:
        for k in range(updates.runs):
            fill_run(slots, first, updates.ends[k], count, slot + k)
            first = updates.ends[k]
        return
    # Each marks its start, over those that are empty, and a running maximum fills the rest.
    memset(slots, 0, count * sizeof(intp))
    for k in range(1, updates.runs):
        slots[updates.ends[k - 1]] = slot + k
    for k in range(count):
        slot = slots[k] = max(slot, slots[k])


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
            prefetch(<const char*>(items + i) + batch.prefetch_distance)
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
    cdef starts_loop* starts = segment_loops().find_starts
    starts[<int>Kind.I8] = <starts_loop>find_starts[int8_t]
    starts[<int>Kind.I16] = <starts_loop>find_starts[int16_t]
    starts[<int>Kind.I32] = <starts_loop>find_starts[int32_t]
    starts[<int>Kind.I64] = starts[<int>Kind.U64] = <starts_loop>find_starts[int64_t]
    starts[<int>Kind.U8] = <starts_loop>find_starts[uint8_t]
    starts[<int>Kind.U16] = <starts_loop>find_starts[uint16_t]
    starts[<int>Kind.U32] = <starts_loop>find_starts[uint32_t]
    segment_loops().rises = <rises_loop>rises[int64_t]
    segment_loops().lengths = lengths
    segment_loops().find_runs = find_runs
    segment_loops().expand_runs = expand_runs
    segment_loops().place[1] = <place_loop>place[uint8_t]
    segment_loops().place[2] = <place_loop>place[uint16_t]
    segment_loops().place[4] = <place_loop>place[uint32_t]
    segment_loops().place[8] = <place_loop>place[uint64_t]
