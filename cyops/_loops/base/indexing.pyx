# The decode stage: turn a block of indices into the slots of the target that they name.
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from cyops._loops.base.numbers cimport integer_t
from cyops._loops.base.support cimport intp, prefetch, read_once, usually
from cyops._loops.base.table cimport (
    BAD,
    BLOCK,
    MAX_DIMS,
    SKIPPED,
    Bounds,
    Extent,
    Kind,
    Layout,
    Mode,
    Pairs,
    extent_loop,
    loops,
)


cdef extern from "cyops/_loops/base/compress.h" nogil:
    const intp COMPRESS_LANES "CYOPS_LANES"
    int compress "cyops_compress"(
        const intp* slots, intp start, size_t first, size_t span, intp* out, intp* kept)


cdef void walk_offsets(const Layout* layout, intp start, intp count, intp* out) noexcept nogil:
    cdef intp[MAX_DIMS] place
    cdef int d, last = layout.ndim - 1
    cdef intp j, run, offset = 0, step = layout.strides[last]
    for d in range(last, -1, -1):
        place[d] = start % layout.shape[d]
        start //= layout.shape[d]
        offset += place[d] * layout.strides[d]
    while count:
        run = min(count, layout.shape[last] - place[last])
        for j in range(run):
            out[j] = offset + j * step
        out += run
        count -= run
        place[last] += run
        offset += run * step
        d = last
        while d and place[d] == layout.shape[d]:
            offset += layout.strides[d - 1] - place[d] * layout.strides[d]
            place[d] = 0
            d -= 1
            place[d] += 1


cdef void offsets(const Layout* layout, intp start, intp count, intp* out) noexcept nogil:
    """The byte offsets of `count` elements in C order, from element `start`."""
    cdef intp j, run, period = 1, shift = layout.strides[0]
    for j in range(1, layout.ndim):
        period *= layout.shape[j]
    # Short inner axes are slow to walk, so walk them once and then double the pattern.
    walk_offsets(layout, start, min(period, count), out)
    while period < count:
        run = min(period, count - period)
        for j in range(run):
            out[period + j] = out[j] + shift
        period *= 2
        shift *= 2


cdef void extent(
    const integer_t* values, intp count, const Bounds* bounds, Extent* seen
) noexcept nogil:
    """Widen `seen` to cover the values that are not ignored."""
    cdef integer_t value, low = 0, high = 0, ignore = <integer_t>bounds.ignore
    cdef integer_t a, b, c, d, found = 0
    cdef intp i, quarter
    if bounds.ignoring:
        for i in range(count):
            value = values[i] & <integer_t>-<integer_t>(values[i] != ignore)
            found |= <integer_t>(values[i] != ignore)
            low = min(low, value)
            high = max(high, value)
    else:
        found = count > 0
        # Four stretches share each step, since a 64-bit minimum takes several cycles.
        quarter = count // 4 if sizeof(integer_t) == 8 else 0
        for i in range(quarter):
            a, b = values[i], values[i + quarter]
            c, d = values[i + 2 * quarter], values[i + 3 * quarter]
            low = min(low, min(min(a, b), min(c, d)))
            high = max(high, max(max(a, b), max(c, d)))
        for i in range(4 * quarter, count):
            low = min(low, values[i])
            high = max(high, values[i])
    seen.low = min(seen.low, <int64_t>low)
    seen.high = max(seen.high, <uint64_t>high)
    seen.found |= found != 0


cdef uint64_t union_of(const uint64_t* values, intp count, uint64_t bias) noexcept nogil:
    """The bits that are set in any value, once the bias is added to it."""
    cdef uint64_t bits = 0
    cdef intp i
    for i in range(count):
        bits |= values[i] + bias
    return bits


cdef void extent_of_flags(
    const void* flags, intp count, const Bounds* bounds, Extent* seen
) noexcept nogil:
    # Any non-zero byte is True: Pillow's masks, for one, hold 255.
    cdef uint8_t some = 0, every = 1
    cdef intp i
    for i in range(count):
        some |= (<const uint8_t*>flags)[i] != 0
        every &= (<const uint8_t*>flags)[i] != 0
    if count:
        extent(&some, 1, bounds, seen)
        extent(&every, 1, bounds, seen)


cdef inline intp wrapped(intp index, intp size, bint unsigned) noexcept nogil:
    if <size_t>index < <size_t>size:
        return index
    if unsigned:
        return <size_t>index % <size_t>size
    index %= size
    return index + size if index < 0 else index


cdef inline bint any_outside(const intp* slots, intp count, size_t last) noexcept nogil:
    cdef size_t outside = 0
    cdef intp i
    for i in range(count):
        outside |= <size_t>slots[i] | (last - <size_t>slots[i])
    return <intp>outside < 0


cdef inline bint any_stray(const intp* slots, intp count, size_t last, intp ignore) noexcept nogil:
    """Whether any is outside, and not ignored."""
    cdef size_t outside = 0
    cdef intp i
    for i in range(count):
        outside |= (<size_t>slots[i] | (last - <size_t>slots[i])) & -<size_t>(slots[i] != ignore)
    return <intp>outside < 0


cdef inline intp mark_ignored(intp* slots, intp count, intp ignore) noexcept nogil:
    cdef intp i, marks = 0
    for i in range(count):
        slots[i] = SKIPPED if slots[i] == ignore else slots[i]
        marks |= slots[i]
    return marks & SKIPPED


cdef inline void wrap(intp* slots, intp count, Bounds b) noexcept nogil:
    cdef intp i, index
    if not b.ignoring and not b.unsigned:
        # Most indices are less than one period out, and need no division.
        for i in range(count):
            index = slots[i]
            slots[i] = index + (b.size if index < 0 else 0) - (b.size if index >= b.size else 0)
        if not any_outside(slots, count, b.size - 1):
            return
    for i in range(count):
        index = slots[i]
        slots[i] = (SKIPPED if b.ignoring and index == b.ignore
                    else wrapped(index, b.size, b.unsigned))


cdef intp screen(intp* slots, intp count, const Bounds* given) noexcept nogil:
    """Apply `ignore` and the mode to indices in place. Returns the marks that any may now carry."""
    cdef Bounds b = given[0]
    cdef intp i, index, slot, marks = 0, last = b.size - 1
    if not b.ignoring and not any_outside(slots, count, last):
        return 0
    if b.ignoring and not any_stray(slots, count, last, b.ignore):
        return mark_ignored(slots, count, b.ignore)
    if b.mode == Mode.WRAP and b.size:
        wrap(slots, count, b)
        return SKIPPED if b.ignoring else 0

    # What an index below or above the range becomes. With an empty axis nothing can be clipped.
    cdef intp under = BAD, over = BAD
    cdef intp lift = b.size if b.mode == Mode.FROM_END and not b.unsigned else 0
    cdef intp skip = SKIPPED if b.ignoring else 0
    if b.mode == Mode.DROP:
        under = over = SKIPPED
    elif b.mode == Mode.DROP_ABOVE:
        over = SKIPPED
    elif b.mode == Mode.CLIP and b.size:
        under, over = 0, last
    if b.unsigned:
        under = over
    for i in range(count):
        index = slots[i]
        slot = index + (lift if index < 0 else 0)
        slot = over if slot > last else (under if slot < 0 else slot)
        slots[i] = slot | (skip if index == b.ignore else 0)
        marks |= slots[i]
    return marks & (SKIPPED | BAD)


cdef void join(intp* slots, const intp* more, intp count, intp factor, intp bias) noexcept nogil:
    """slots += more * factor + bias, keeping the marks of both. NULL scales the slots alone."""
    cdef intp i, marks = SKIPPED | BAD
    if more == NULL:
        for i in range(count):
            slots[i] = ((slots[i] & ~marks) * factor + bias) | (slots[i] & marks)
    elif factor == 1:
        for i in range(count):
            slots[i] = (slots[i] + (more[i] & ~marks)) | (more[i] & marks)
    else:
        for i in range(count):
            slots[i] = (slots[i] + ((more[i] & ~marks) * factor + bias)) | (more[i] & marks)


cdef bint join_pairs(intp* slots, const Pairs* given, intp count) noexcept nogil:
    """Check and join two int64 coordinates in one pass. False if any is out of range."""
    cdef Pairs p = given[0]
    cdef uint64_t first, second
    cdef intp i
    for i in range(count):
        if i % 8 == 0:
            prefetch(p.indices[0] + i + <intp>BLOCK)
            prefetch(p.indices[1] + i + <intp>BLOCK)
        first, second = read_once(p.indices[0], i, 8), read_once(p.indices[1], i, 8)
        if not usually(first < p.sizes[0] and second < p.sizes[1]):
            return False
        slots[i] = <intp>first * p.factors[0] + <intp>second * p.factors[1] + p.bias
    return True


cdef bint any_bad(const intp* slots, intp count) noexcept nogil:
    cdef size_t bad = 0
    cdef intp i
    for i in range(count):
        bad |= <size_t>slots[i] << 1 & ~<size_t>slots[i]
    return <intp>bad < 0


cdef intp compact(intp* slots, intp* kept, intp count, size_t first, size_t span) noexcept nogil:
    """Keep the slots in [first, first + span), and note where each was."""
    cdef intp i, n = 0
    for i in range(count // COMPRESS_LANES):
        n += compress(
            slots + i * COMPRESS_LANES, i * COMPRESS_LANES, first, span, slots + n, kept + n)
    for i in range(count - count % COMPRESS_LANES, count):
        slots[n], kept[n] = slots[i], i
        n += <size_t>slots[n] - first < span
    return n


cdef void install_indexing() noexcept:
    loops.offsets = offsets
    loops.union_of = union_of
    loops.screen = screen
    loops.join = join
    loops.join_pairs = join_pairs
    loops.any_bad = any_bad
    loops.compact = compact
    loops.extent[<int>Kind.BOOL] = extent_of_flags
    loops.extent[<int>Kind.I8] = <extent_loop>extent[int8_t]
    loops.extent[<int>Kind.I16] = <extent_loop>extent[int16_t]
    loops.extent[<int>Kind.I32] = <extent_loop>extent[int32_t]
    loops.extent[<int>Kind.I64] = <extent_loop>extent[int64_t]
    loops.extent[<int>Kind.U8] = <extent_loop>extent[uint8_t]
    loops.extent[<int>Kind.U16] = <extent_loop>extent[uint16_t]
    loops.extent[<int>Kind.U32] = <extent_loop>extent[uint32_t]
    loops.extent[<int>Kind.U64] = <extent_loop>extent[uint64_t]
