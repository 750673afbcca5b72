# one_hot: fill with one value and poke in another, or compare the labels with each class.
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from cyops._loops.base cimport fetching
from cyops._loops.base.numbers cimport Complex128, item_t, unsigned_t
from cyops._loops.base.support cimport intp, prefetch, read_once, usually
from cyops._loops.base.table cimport Rows, counting_numbers, loops, row_at
from cyops._loops.one_hot.table cimport label_loop, mark_loop, one_hot_loops, saturate_loop

cdef enum:
    PATTERN = 64
    SHORT_FILL = 4096  # bytes, which do not repay the making of a pattern

ctypedef fused label_t:
    uint32_t
    uint64_t


cdef void fill(char* out, const char* value, intp size, intp count) noexcept nogil:
    cdef char[PATTERN] pattern
    cdef uint64_t low, high
    cdef intp i, total = size * count
    cdef Rows same = Rows(<char*>value, counting_numbers, 0, 0)
    cdef bint uniform = True
    for i in range(size):
        uniform &= value[i] == value[0]
    if uniform:
        memset(out, value[0], total)
    elif total <= SHORT_FILL and size in (2, 4, 8):
        loops.collect[size](out, &same, 1, count, 0)
    elif 16 % size == 0:
        for i in range(16):
            pattern[i] = value[i & (size - 1)]
        for i in range(1, PATTERN // 16):
            memcpy(pattern + 16 * i, pattern, 16)
        i = min(<intp>(-<size_t>out % PATTERN) & -size, total)  # so that no store straddles lines
        out, total = <char*>memcpy(out, pattern, i) + i, total - i
        memcpy(&low, pattern, 8)
        memcpy(&high, pattern + 8, 8)
        for i in range(total // PATTERN * (PATTERN // 16)):  # gcc would copy only 16 bytes at once
            memcpy(out + 16 * i, &low, 8)
            memcpy(out + 16 * i + 8, &high, 8)
        memcpy(out + total - total % PATTERN, pattern, total % PATTERN)
    elif count:
        memcpy(out, value, size)
        while size < total:
            memcpy(out + size, out, min(size, total - size))
            size *= 2


cdef inline void poke_items(
    Rows rows, const intp* slots, intp count, intp step, const char* value, intp size
) noexcept nogil:
    cdef char[16] held  # a copy that no store can change stays in a register
    cdef intp k
    if size <= 16:
        value = <char*>memcpy(held, value, size)
    for k in range(count):
        if slots[k] >= 0:
            memcpy(row_at(rows, k) + slots[k] * step, value, size)


cdef void poke(
    const Rows* rows, const intp* slots, intp count, intp step, const char* value, intp size
) noexcept nogil:
    if size == 1:
        poke_items(rows[0], slots, count, step, value, 1)
    elif size == 2:
        poke_items(rows[0], slots, count, step, value, 2)
    elif size == 4:
        poke_items(rows[0], slots, count, step, value, 4)
    elif size == 8:
        poke_items(rows[0], slots, count, step, value, 8)
    elif size == 16:
        poke_items(rows[0], slots, count, step, value, 16)
    else:
        poke_items(rows[0], slots, count, step, value, size)


cdef inline bint poke_label(
    item_t* row, const label_t* given, uint64_t depth, item_t* value
) noexcept nogil:
    cdef uint64_t label = read_once(given, 0, sizeof(label_t))
    if not usually(label < depth):
        return True
    memcpy(<char*>row + label * sizeof(item_t), value, sizeof(item_t))
    return False


cdef bint poke_labels(
    item_t* out, const label_t* labels, intp count, uint64_t depth, const char* on
) noexcept nogil:
    """Poke rows of `depth` items, straight from the labels. Says whether all were in range."""
    cdef item_t value
    cdef intp k, i = 0, missed = 0
    memcpy(&value, on, sizeof(value))
    while i + 8 <= count:
        prefetch(<char*>(labels + i) + <intp>fetching.STREAM_AHEAD)
        for k in range(8):
            missed += poke_label(out + (i + k) * depth, labels + i + k, depth, &value)
        i += 8
    for k in range(i, count):
        missed += poke_label(out + k * depth, labels + k, depth, &value)
    return not missed


cdef bint saturate(
    uint8_t* out, const unsigned_t* labels, intp count, uint8_t depth
) noexcept nogil:
    """Labels as bytes, of which 255 is no class. Says whether all were below the depth."""
    cdef uint8_t highest = 0
    cdef uint64_t bits = 0
    cdef intp i
    for i in range(count if sizeof(unsigned_t) == 8 else 0):  # AVX2 has no minimum of these
        out[i], bits = <uint8_t>labels[i], bits | labels[i]
    for i in range(count if sizeof(unsigned_t) < 8 or bits > 255 else 0):
        out[i] = <uint8_t>min(labels[i], <unsigned_t>255)
    for i in range(count):
        highest = max(highest, out[i])
    return highest < depth


cdef inline void mark_words(
    unsigned_t* out, const uint8_t* labels, intp count, uint8_t label, const char* on,
    const char* off, intp words
) noexcept nogil:
    """Each item is one or two words."""
    cdef unsigned_t[2] yes, no
    cdef unsigned_t word
    cdef intp i, k
    memcpy(yes, on, words * sizeof(word))
    memcpy(no, off, words * sizeof(word))
    for i in range(count):
        for k in range(words):
            # A select would become a branch in the steps that are left after the vectors.
            word = no[k] ^ (yes[k] ^ no[k]) & -<unsigned_t>(labels[i] == label)
            memcpy(<char*>out + (i * words + k) * sizeof(word), &word, sizeof(word))


cdef void mark(
    item_t* out, const uint8_t* labels, intp count, uint8_t label, const char* on, const char* off
) noexcept nogil:
    if item_t is Complex128:
        mark_words(<uint64_t*>out, labels, count, label, on, off, 2)
    else:
        mark_words(out, labels, count, label, on, off, 1)


cdef void enter_items(item_t* item) noexcept:
    one_hot_loops().poke_labels[sizeof(item_t)][0] = <label_loop>poke_labels[item_t, uint32_t]
    one_hot_loops().poke_labels[sizeof(item_t)][1] = <label_loop>poke_labels[item_t, uint64_t]
    one_hot_loops().mark[sizeof(item_t)] = <mark_loop>mark[item_t]


cdef void enter_marks(unsigned_t* item) noexcept:
    one_hot_loops().saturate[sizeof(unsigned_t)] = <saturate_loop>saturate[unsigned_t]


cdef void install_filling() noexcept:
    enter_marks(<uint8_t*>NULL)
    enter_marks(<uint16_t*>NULL)
    enter_marks(<uint32_t*>NULL)
    enter_marks(<uint64_t*>NULL)
    loops.fill = fill
    one_hot_loops().poke = poke
    enter_items(<uint8_t*>NULL)
    enter_items(<uint16_t*>NULL)
    enter_items(<uint32_t*>NULL)
    enter_items(<uint64_t*>NULL)
    enter_items(<Complex128*>NULL)
