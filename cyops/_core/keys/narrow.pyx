"""Keys of up to 16 bits need no hashing: they are counted as the values of a bincount are."""
cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from cyops._core.base.arguments cimport allocate, scratch
from cyops._core.base.cyops_pool cimport BY_PATTERNS, note
from cyops._core.base.dtypes cimport dtype_of
from cyops._core.base.walking cimport Operand, attach_flat, read_block
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BLOCK, BOOL, COUNT_COPIES, I64, U8, Kind, loops

cnp.import_array()

ctypedef fused pattern_t:
    uint8_t
    uint16_t

# Only the counters of the keys that occur are ever cleared, so a short call starts quickly.
cdef struct Counters:
    uint8_t* seen
    uint32_t* bins
    intp copy_step
    intp distinct


cdef inline bint are_seen(const uint8_t* seen, const pattern_t* keys) noexcept nogil:
    """Eight of them."""
    return (seen[keys[0]] & seen[keys[1]] & seen[keys[2]] & seen[keys[3]]
            & seen[keys[4]] & seen[keys[5]] & seen[keys[6]] & seen[keys[7]])


cdef inline intp admit(
    uint8_t* seen, pattern_t* uniques, intp distinct, const pattern_t* keys, intp count,
    bint settled
) noexcept nogil:
    """Returns how many uniques there are now. They have room for one more.

    Unless the keys have `settled`, a branch on the new ones would often be mispredicted.
    """
    cdef pattern_t[BLOCK] strangers
    cdef intp i, n = 0, first = 0
    while first + 8 <= count:
        if not (settled and are_seen(seen, keys + first)):
            for i in range(8):
                strangers[n] = keys[first + i]
                n += not seen[keys[first + i]]
        first += 8
    for i in range(first, count):
        strangers[n], n = keys[i], n + 1
    for i in range(n):
        uniques[distinct] = strangers[i]
        distinct += not seen[strangers[i]]
        seen[strangers[i]] = True
    return distinct


cdef intp tally(Counters* own, pattern_t* uniques, const Operand* keys, intp count) noexcept nogil:
    """Returns how many copies the counters have."""
    cdef pattern_t[BLOCK] buffer
    cdef Kind kind = U8 if keys.kind == BOOL else keys.kind
    cdef const char* block
    cdef intp i, k, n, known = 0, copies = 1, start = 0
    cdef bint settled
    while start < count:
        settled = start and own.distinct - known < BLOCK // 64
        n, known = min(count - start, <intp>BLOCK), own.distinct
        block = read_block(keys, 0, start, n, kind, buffer)
        own.distinct = admit(own.seen, uniques, known, <const pattern_t*>block, n, settled)
        if start == 0 and 4 * own.distinct < n:  # repeats would wait for each other
            copies = COUNT_COPIES
        for k in range(copies):
            for i in range(known, own.distinct):
                own.bins[k * own.copy_step + uniques[i]] = 0
        loops.count[sizeof(pattern_t)](
            block, n, own.bins, 1 << 8 * sizeof(pattern_t), (copies > 1) * own.copy_step, NULL)
        start += n
    return copies


cdef tuple count_narrow(cnp.ndarray keys, bint sort):
    """A list of the uniques, and their counts. There are too few keys to need a look for Ctrl-C."""
    cdef intp count = cnp.PyArray_SIZE(keys), size = cnp.PyArray_ITEMSIZE(keys)
    cdef intp i, k, key, copies, patterns = 1 << 8 * size, room = patterns + 1
    cdef cnp.ndarray seen = scratch(patterns, True)
    cdef cnp.ndarray bins = scratch(COUNT_COPIES * (patterns + 16) * sizeof(uint32_t), False)
    cdef cnp.ndarray uniques = allocate(1, &room, keys.descr, False, None, None)
    cdef Counters own = Counters(<uint8_t*>seen.data, <uint32_t*>bins.data, patterns + 16, 0)
    cdef Operand operand
    attach_flat(&operand, keys)
    with nogil:
        copies = (tally(&own, <uint8_t*>uniques.data, &operand, count) if size == 1
                  else tally(&own, <uint16_t*>uniques.data, &operand, count))
    uniques = uniques[:own.distinct].copy()
    if sort:
        cnp.PyArray_Sort(uniques, 0, cnp.NPY_MERGESORT)  # which is by radix
    cdef cnp.ndarray counts = allocate(1, &own.distinct, dtype_of(I64), True, None, None)
    for i in range(own.distinct):
        key = (<uint8_t*>uniques.data)[i] if size == 1 else (<uint16_t*>uniques.data)[i]
        for k in range(copies):
            (<int64_t*>counts.data)[i] += own.bins[k * own.copy_step + key]
    note(BY_PATTERNS)
    return [uniques], counts
