"""The passes over chunks of numbers: for their nulls, for their range, and to join them."""

cdef enum:
    BITS_AT_ONCE = 56  # which fit a word wherever in a byte they start
    JOINED_AT_ONCE = 4 * BLOCK  # entries, which are still in L1 when their nulls are filled

cdef struct NumberChunk:
    const char* data
    intp size  # of an item
    Kind kind
    Validity validity

cdef struct Joining:
    const NumberChunk* chunks
    const intp* starts  # one more than there are chunks
    intp chunk_count
    char* out
    intp size
    Kind kind
    const char* fill


cdef Validity validity_of(object chunk) except *:
    cdef cnp.ndarray bitmap = chunk.validity
    if bitmap is None:
        return Validity(NULL, 0)
    return Validity(<uint8_t*>bitmap.data, chunk.first_bit)


cdef inline uint64_t nulls_among(Validity validity, intp start, intp count) noexcept nogil:
    """Bit i is set if entry `start + i` is null. No byte beyond those entries is read."""
    cdef size_t j, first = validity.first + start
    cdef uint64_t word = 0
    for j in range((first % 8 + count + 7) // 8):
        word |= <uint64_t>validity.bits[first // 8 + j] << 8 * j
    return ~word >> first % 8 & UINT64_MAX >> 64 - count


cdef void fill_nulls(
    const Joining* job, Validity validity, intp start, intp count, char* out
) noexcept nogil:
    cdef uint64_t nulls
    cdef intp last, done = 0
    while done < count:
        nulls = nulls_among(validity, start + done, min(count - done, <intp>BITS_AT_ONCE))
        while nulls:
            last = bit_length(nulls) - 1
            nulls ^= <uint64_t>1 << last
            if job.size == 8:  # as a constant, which makes the copy one instruction
                memcpy(out + (done + last) * 8, job.fill, 8)
            else:
                memcpy(out + (done + last) * job.size, job.fill, job.size)
        done += BITS_AT_ONCE


cdef void join_page(void* context, intp page, Worker* worker) noexcept nogil:
    """With a page each, two threads seldom wait for the system to clear the same one."""
    cdef const Joining* job = <Joining*>context
    cdef intp at = page * (HUGE_PAGE // job.size)
    cdef intp end = min(at + HUGE_PAGE // job.size, job.starts[job.chunk_count])
    cdef const NumberChunk* chunk
    cdef intp number, start, count
    cdef char* out
    while at < end and not stopped(worker, JOINED_AT_ONCE):
        number = chunk_at(job.starts, job.chunk_count, at)
        chunk, start = job.chunks + number, at - job.starts[number]
        count = min(end, job.starts[number + 1], at + JOINED_AT_ONCE) - at
        out = job.out + at * job.size
        if chunk.kind == job.kind:
            memcpy(out, chunk.data + start * chunk.size, count * job.size)
        else:
            loops.convert[<int>chunk.kind][<int>job.kind](
                out, chunk.data + start * chunk.size, count)
        if chunk.validity.bits:
            fill_nulls(job, chunk.validity, start, count, out)
        at += count


def join(list chunks not None, cnp.ndarray fill not None, /):
    """One new vector of the dtype of `fill`, which stands for each null.

    The chunks' values are packed vectors, of that dtype or of numbers that convert to it.
    """
    cdef cnp.ndarray values, storage = new_scratch(len(chunks) * sizeof(NumberChunk), False)
    cdef cnp.ndarray starts = np.cumsum([0] + [len(chunk.values) for chunk in chunks])
    cdef NumberChunk* each = <NumberChunk*>storage.data
    cdef intp k, count = starts[len(chunks)]
    for k, chunk in enumerate(chunks):
        values = chunk.values
        each[k] = NumberChunk(values.data, values.itemsize, array_kind(values), validity_of(chunk))
        require_conversion(each[k].kind, array_kind(fill))
    cdef cnp.ndarray out = allocate(1, &count, fill.descr, False, "a column has {} entries", count)
    cdef Joining job = Joining(
        each, <intp*>starts.data, len(chunks), out.data, fill.itemsize, kind_of(fill.descr),
        fill.data)
    cdef double cost = 0.1 * count * job.size  # fresh pages are filled at 10 GB/s
    run(join_page, &job, ceil_div(count, HUGE_PAGE // job.size), threads_for(cost), cost)
    return out


def has_null(cnp.ndarray bitmap not None, intp first_bit, intp count, /):
    cdef Validity validity = Validity(<uint8_t*>bitmap.data, first_bit)
    cdef intp done = 0
    while done < count:
        if nulls_among(validity, done, min(count - done, <intp>BITS_AT_ONCE)):
            return True
        done += BITS_AT_ONCE
    return False


def lie_within(integers, low, end, /):
    """Whether they are all in [low, end), where `low` is at most 0."""
    cdef Extent seen = extent_of(as_array(integers, "a column"), NULL)
    # The extent's high is 0 also where all are negative.
    return low <= seen.low and (seen.high < end or not (integers >= end).any())
