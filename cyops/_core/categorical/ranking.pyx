"""Quickselect and quicksort of keyed items, on one partition without branches."""

cdef enum:
    SHORT_RANGE = 8  # items that an insertion sort finishes
    SAMPLE = 48  # items that a pivot is chosen from
    FEWEST_TO_SHARE = 16384  # items, whose sort takes a few grains of the pool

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


cdef intp pivot_near(Item* items, intp count, intp best, Worker* worker) noexcept nogil:
    """An item that likely leaves the `best`-th on its shorter side (Floyd and Rivest)."""
    cdef intp i, rank = best * SAMPLE // count + (3 if 2 * best < count else -2)
    if count < 16 * SAMPLE:
        return median_of_three(items, count)
    for i in range(SAMPLE):
        items[i], items[count // SAMPLE * i] = items[count // SAMPLE * i], items[i]
    move_best_first(items, SAMPLE, rank, worker)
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


cdef void move_best_first(Item* items, intp count, intp best, Worker* worker) noexcept nogil:
    """Move the `best` best items to the front, with the last of them in its place."""
    cdef intp place
    while 0 < best <= count and count > 1 and not stopped(worker, count):
        place = partition(items, count, pivot_near(items, count, best, worker))
        if best <= place:
            count = place
        else:
            items, count, best = items + place + 1, count - place - 1, best - place - 1


cdef void quicksort(Item* items, intp count, Worker* worker) noexcept nogil:
    cdef Item item
    cdef intp i, place
    while count > SHORT_RANGE:
        if stopped(worker, count):
            return
        place = partition(items, count, median_of_three(items, count))
        if place < count // 2:  # recursing into the shorter side bounds the stack
            quicksort(items, place, worker)
            items, count = items + place + 1, count - place - 1
        else:
            quicksort(items + place + 1, count - place - 1, worker)
            count = place
    for i in range(1, count):
        item, place = items[i], i
        while place and precedes(&item, &items[place - 1]):
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


cdef void sort_part(void* context, intp part, Worker* worker) noexcept nogil:
    cdef Sorting* job = <Sorting*>context
    cdef intp start = cut(job.count, part, job.parts)
    quicksort(job.items + start, cut(job.count, part + 1, job.parts) - start, worker)


cdef void sort_items(Item* items, intp count, int threads, Worker* worker) noexcept nogil:
    cdef Sorting job = Sorting(items, count, min(threads, 4) if count >= FEWEST_TO_SHARE else 1)
    cdef intp part
    for part in range(job.parts - 1, 0, -1):
        move_best_first(items, cut(count, part + 1, job.parts), cut(count, part, job.parts), worker)
    spread(sort_part, &job, job.parts, job.parts, worker)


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
