"""Offsets: the check of given ones, and their recovery from ids that happen to be sorted."""
cimport numpy as cnp
from libc.string cimport memcmp, memcpy

from cyops._core.base.cyops_pool cimport Turn, abandon, cut, room_for, run, stopped, threads_for
from cyops._core.base.decoding cimport Indices
from cyops._core.base.spans cimport refuse_offset
from cyops._core.base.walking cimport Operand, attach_flat, is_packed, read_block
from cyops._loops.base cimport table
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BLOCK, Bounds
from cyops._loops.segment.table cimport Sorted, segment_loops

import numpy as np

cnp.import_array()

cdef enum:
    FEWEST_SOUGHT = 4096  # entries; fewer take less time than the search does
    PROBES = 32  # they turn most unsorted ids away at once, and each pair bounds a task

cdef struct SortedSearch:
    Operand ids
    intp count
    intp size
    intp* offsets
    intp probes[PROBES + 1]  # the id before each stretch


cdef void copy_integers(const Operand* operand, intp start, intp count, intp* out) noexcept nogil:
    """Once they are copied, no other thread can change them."""
    cdef const char* wide = read_block(operand, 0, start, count, table.I64, out)
    if wide != <char*>out:
        memcpy(out, wide, count * sizeof(intp))


cpdef cnp.ndarray checked_offsets(cnp.ndarray offsets, intp entries):
    """A private copy, as int64."""
    cdef cnp.ndarray copy = offsets.astype(np.int64)
    cdef const intp* items = <intp*>copy.data
    cdef intp i, count = copy.shape[0]
    if items[0] >= 0 and items[count - 1] <= entries and segment_loops.rises(items, count):
        return copy
    for i in range(count):
        refuse_offset(offsets, i, items[i], items[i - 1] if i else 0, entries)


cdef inline intp clamped_id(const SortedSearch* search, intp position) noexcept nogil:
    return max(min(integer_at(&search.ids, position), search.size), -1)


cdef inline bint repeats(const Operand* ids, intp start, intp count) noexcept nogil:
    """Whether these all equal the one before them, as far as it is quick to see."""
    cdef const char* first = ids.data + start * ids.size
    return start and is_packed(ids) and memcmp(first - ids.size, first, count * ids.size) == 0


cdef void search_stretch(void* context, intp task, Turn* turn) noexcept nogil:
    cdef SortedSearch* search = <SortedSearch*>context
    cdef intp* ids = <intp*>room_for(turn, BLOCK * sizeof(intp))
    cdef Sorted stretch = Sorted(
        search.offsets, search.size, search.probes[task], search.probes[task + 1])
    cdef intp count, start = cut(search.count, task, PROBES)
    cdef intp end = cut(search.count, task + 1, PROBES)
    while start < end and not stopped(turn, BLOCK):
        count = min(end - start, <intp>BLOCK)
        if not repeats(&search.ids, start, count):
            copy_integers(&search.ids, start, count, ids)
            if not segment_loops.find_starts(ids, count, start, &stretch):
                abandon(turn)
        start += count
    if stretch.reached != stretch.limit:  # rewritten, and some offsets are missing
        abandon(turn)


cdef cnp.ndarray offsets_if_sorted(Indices ids, intp size):
    """None if the ids are not sorted, or if offsets cannot say what becomes of each."""
    cdef SortedSearch search
    cdef intp i
    search.count, search.size = cnp.PyArray_SIZE(<cnp.ndarray>ids.arrays[0]), size
    if search.count < max(size, <intp>FEWEST_SOUGHT):
        return None
    attach_flat(&search.ids, ids.arrays[0])
    search.probes[0] = -1
    for i in range(1, PROBES + 1):
        search.probes[i] = clamped_id(&search, cut(search.count, i, PROBES) - 1)
        if search.probes[i] < search.probes[i - 1]:
            return None
    cdef Bounds bounds = ids.bounds(0, size)
    cdef intp last = search.probes[<intp>PROBES]
    cdef bint strays = clamped_id(&search, 0) < 0 or last == size
    if bounds.ignoring and 0 <= bounds.ignore < size or (
            strays and ids.mode != table.RAISE and ids.mode != table.DROP):
        return None
    cdef cnp.ndarray offsets = np.empty(size + 1, np.int64)
    search.offsets = <intp*>offsets.data
    cdef double cost = 0.5 * search.count
    if run(search_stretch, &search, PROBES, threads_for(cost), cost):
        return None
    offsets[last + 1:] = search.count
    if strays and ids.mode == table.RAISE:
        ids.verify(&size)
    return offsets
