"""Offsets: the check of given ones, and their recovery from ids that happen to be sorted."""

cdef enum:
    FEWEST_SOUGHT = 2048  # cells; fewer take less time than the search does
    SHORTEST_MEAN_RUN = 4  # cells; shorter runs are quicker by their ids
    PROBES = 32  # they turn most unsorted ids away at once, and each pair bounds a task

cdef struct SortedSearch:
    Operand ids
    intp count
    intp size
    intp* offsets
    intp probes[PROBES + 1]  # the id before each stretch


cdef inline intp integer_at(const Operand* operand, intp position) noexcept nogil:
    cdef intp value
    copy_integers(operand, 0, position, 1, &value)
    return value


cpdef cnp.ndarray checked_offsets(cnp.ndarray offsets, intp entries):
    """A private copy, as int64."""
    cdef cnp.ndarray copy = cnp.PyArray_Cast(offsets, cnp.NPY_INT64)
    cdef const intp* items = <intp*>copy.data
    cdef intp i, count = copy.shape[0]
    if items[0] >= 0 and items[count - 1] <= entries and segment_loops().rises(items, count):
        return copy
    for i in range(count):
        refuse_offset(offsets, i, items[i], items[i - 1] if i else 0, entries)


cdef cnp.ndarray lengths_of(cnp.ndarray offsets, intp entries):
    """None if some offset is bad."""
    cdef intp[BLOCK] buffer
    cdef const intp* bounds
    cdef Operand given
    cdef intp n, done = 0, count = offsets.shape[0] - 1
    cdef cnp.ndarray lengths = allocate(
        1, &count, dtype_of(Kind.I64), False, "there are {} segments", count)
    attach_flat(&given, offsets)
    while done < count:
        n = min(count - done, <intp>BLOCK - 1)
        bounds = <const intp*>read_block(&given, 0, done, n + 1, Kind.I64, buffer)
        if not (0 <= bounds[0] and bounds[n] <= entries
                and segment_loops().lengths(bounds, n, <intp*>lengths.data + done)):
            return None
        done += n
    return lengths


cdef inline intp clamped_id(const SortedSearch* search, intp position) noexcept nogil:
    return max(min(integer_at(&search.ids, position), search.size), -1)


cdef void search_stretch(void* context, intp task, Worker* worker) noexcept nogil:
    cdef SortedSearch* search = <SortedSearch*>context
    cdef intp* ids = <intp*>scratch_for(worker, 2 * BLOCK * sizeof(intp))
    cdef Kind kind = Kind.U8 if search.ids.kind == Kind.BOOL else search.ids.kind
    cdef Sorted stretch = Sorted(
        search.offsets, search.size, search.probes[task], search.probes[task + 1])
    cdef intp count, start = cut(search.count, task, PROBES)
    cdef intp end = cut(search.count, task + 1, PROBES)
    while start < end and not stopped(worker, BLOCK):
        count = min(end - start, <intp>BLOCK)
        if not segment_loops().find_starts[<int>kind](
                read_block(&search.ids, 0, start, count, kind, ids + <intp>BLOCK), ids, count,
                start, &stretch):
            abandon(worker)
        start += count
    if stretch.reached != stretch.limit:  # rewritten, and some offsets are missing
        abandon(worker)


cdef cnp.ndarray offsets_if_sorted(Indices ids, intp size, double cells_of_an_entry):
    """None if the ids are not sorted, or if offsets cannot say what becomes of each."""
    cdef SortedSearch search
    cdef intp i, before
    search.count, search.size = cnp.PyArray_SIZE(<cnp.ndarray>ids.arrays[0]), size
    if search.count < max(size // 4, 8) or search.count * cells_of_an_entry < max(
            SHORTEST_MEAN_RUN * size, <intp>FEWEST_SOUGHT):
        return None
    attach_flat(&search.ids, ids.arrays[0])
    search.probes[0] = -1
    for i in range(1, PROBES + 1):
        before = cut(search.count, i, PROBES)
        search.probes[i] = clamped_id(&search, before - 1) if before else -1
        if search.probes[i] < search.probes[i - 1]:
            return None
    cdef Bounds bounds = ids.bounds(0, size)
    cdef intp last = search.probes[<intp>PROBES]
    cdef bint strays = clamped_id(&search, 0) < 0 or last == size
    if bounds.ignoring and 0 < bounds.ignore < size - 1 or (
            strays and ids.mode != Mode.RAISE and ids.mode != Mode.DROP):
        return None
    cdef intp items = size + 1
    cdef cnp.ndarray offsets = allocate(1, &items, dtype_of(Kind.I64), False, None, None)
    search.offsets = <intp*>offsets.data
    cdef double cost = 0.3 * search.count
    if run(search_stretch, &search, PROBES, threads_for(cost), cost):
        return None
    for i in range(last + 1, items):
        search.offsets[i] = search.count
    if bounds.ignoring and size and bounds.ignore == 0:  # those at either end can be left outside
        search.offsets[0] = search.offsets[1]
    elif bounds.ignoring and size and bounds.ignore == size - 1:
        search.offsets[size] = search.offsets[size - 1]
    if strays and ids.mode == Mode.RAISE:
        ids.verify(&size)
    return offsets
