"""Hashes and compares the strings of a column where they lie.

The hash of a string of up to 7 bytes is the string itself, with its size in the last byte, and its
record is zeros. A longer one's record has its size and its bytes. One that is too long for that has
its address there, which stays valid throughout the call.
"""

cdef enum:
    STRING_WORDS = 4  # in the record of a string

cdef enum:
    WORD_BYTES = 7
    RECORDED_BYTES = 8 * (STRING_WORDS - 1)

cdef struct Recording:
    bint hashing  # else only strings of up to 7 bytes are read
    uint64_t salt, second_salt
    uint64_t hash_bits  # that a hash keeps; tests keep few, so that strings collide
    uint64_t* hashes
    uint64_t* records

# What a string of one size makes of the words that are read at its start, so that no branch
# depends on the size.
cdef struct SizeMasks:
    uint64_t whole  # ones in its bytes, if a word holds it
    uint64_t recorded[STRING_WORDS]  # else its size, and ones in its bytes
    uint64_t hashed  # and then all ones
    uint64_t tag  # the last byte of its hash: the size, or the bit that marks a longer string
    uint64_t padding

cdef SizeMasks[RECORDED_BYTES + 1] masks
cdef uint64_t NULL_HASH = 0


cdef void fill_masks() noexcept:
    """By bytes, so that the order of those in a word does not matter."""
    cdef intp size
    memset(masks, 0, sizeof(masks))
    for size in range(WORD_BYTES + 1):
        memset(&masks[size].whole, 255, size)
        (<unsigned char*>&masks[size].tag)[WORD_BYTES] = size
    for size in range(WORD_BYTES + 1, RECORDED_BYTES + 1):
        masks[size].recorded[0], masks[size].hashed = size, UINT64_MAX
        memset(&masks[size].recorded[1], 255, size)
        (<unsigned char*>&masks[size].tag)[WORD_BYTES] = 0x80
    (<unsigned char*>&NULL_HASH)[WORD_BYTES] = WORD_BYTES + 1


fill_masks()


cdef uint64_t null_hash() noexcept nogil:
    return NULL_HASH


cdef inline uint64_t record_short(
    uint64_t* record, const char* text, intp size, const Recording* job
) noexcept nogil:
    """Returns its hash. It reads as many bytes as a record holds."""
    cdef const SizeMasks* own = &masks[size]
    cdef uint64_t first, second, third, whole
    memcpy(&first, text, 8)
    memcpy(&second, text + 8, 8)
    memcpy(&third, text + 16, 8)
    whole = first & own.whole | own.tag
    first &= own.recorded[1]
    second &= own.recorded[2]
    third &= own.recorded[3]
    record[0], record[1], record[2], record[3] = own.recorded[0], first, second, third
    return whole | own.hashed & job.hash_bits & (
        absorb(job.second_salt, first, second, job.salt)
        + absorb(job.salt, third, size, job.second_salt))


cdef uint64_t record_other(uint64_t* record, Text text, Recording job) noexcept nogil:
    """A null, a long string, or a short one at the very end of its buffer."""
    cdef char[RECORDED_BYTES] padded
    memset(record, 0, 8 * STRING_WORDS)
    if text.size < 0:
        return NULL_HASH
    if text.size > RECORDED_BYTES:
        record[0], record[1] = text.size, <size_t>text.data
        return masks[RECORDED_BYTES].tag | job.hash_bits & hash_bytes(
            text.data, text.size, job.salt)
    memset(padded, 0, RECORDED_BYTES)
    if text.size:
        memcpy(padded, text.data, text.size)
    return record_short(record, padded, text.size, &job)


cdef inline Text fetched_text(
    const StringChunk* chunk, const locator_t* locators, intp i
) noexcept nogil:
    """The loops over a block come in bursts, too short for the hardware to fetch ahead."""
    cdef Text text = text_at(chunk, locators, i)
    prefetch(<void*>(<size_t>(locators + i) + STREAM_AHEAD))
    prefetch(<void*>(<size_t>text.data + STREAM_AHEAD))
    return text


cdef bint read_short_strings(
    const locator_t* locators, StringChunk chunk, intp start, intp count, uint64_t* hashes
) noexcept nogil:
    """False at the first string that is not read so."""
    cdef uint64_t word
    cdef Text text
    cdef intp i
    for i in range(count):
        if locator_t is View and not is_null(chunk.validity, start + i):  # it holds these itself
            prefetch(<void*>(<size_t>(locators + start + i) + STREAM_AHEAD))
            text = Text(<const char*>(locators + start + i) + 4, locators[start + i].size, 8)
        else:
            text = fetched_text(&chunk, locators, start + i)
        if usually((<size_t>text.size <= WORD_BYTES) & (text.readable >= 8)):
            memcpy(&word, text.data, 8)
            hashes[i] = word & masks[text.size].whole | masks[text.size].tag
        elif text.size == NULL_TEXT:
            hashes[i] = NULL_HASH
        else:
            return False
    return True


cdef bint read_any(
    const locator_t* locators, StringChunk chunk, intp start, intp count, Recording job
) noexcept nogil:
    """False if some string is bad."""
    cdef bint sound = True
    cdef uint64_t* record
    cdef Text text
    cdef intp i
    for i in range(count):
        text, record = fetched_text(&chunk, locators, start + i), job.records + i * STRING_WORDS
        if usually((<size_t>text.size <= RECORDED_BYTES) & (text.readable >= RECORDED_BYTES)):
            job.hashes[i] = record_short(record, text.data, text.size, &job)
        else:
            job.hashes[i] = record_other(record, text, job)
            sound &= text.size != BAD_TEXT
    return sound


cdef inline bint read_chunk(
    const locator_t* locators, const StringChunk* chunk, intp start, intp count, Recording job
) noexcept nogil:
    if job.hashing:
        return read_any(locators, chunk[0], start, count, job)
    return read_short_strings(locators, chunk[0], start, count, job.hashes)


cdef bint read_chunks(
    const StringChunks* strings, intp start, intp count, Recording job
) noexcept nogil:
    cdef const StringChunk* chunk
    cdef intp number, first, n, end = start + count
    cdef bint done = True
    while start < end and (done or job.hashing):
        number = chunk_at(strings.starts, strings.count, start)
        chunk, first = strings.each + number, start - strings.starts[number]
        n = min(end, strings.starts[number + 1]) - start
        if strings.layout == SMALL_OFFSETS:
            done &= read_chunk(<const int32_t*>chunk.locators, chunk, first, n, job)
        elif strings.layout == LARGE_OFFSETS:
            done &= read_chunk(<const int64_t*>chunk.locators, chunk, first, n, job)
        elif strings.layout == VIEWS:
            done &= read_chunk(<const View*>chunk.locators, chunk, first, n, job)
        else:
            done &= read_chunk(<const char*>chunk.locators, chunk, first, n, job)
        start, job.hashes, job.records = start + n, job.hashes + n, job.records + n * STRING_WORDS
    return done


cdef bint record_strings(
    StringChunks* strings, intp start, intp count, uint64_t salt, bint colliding, uint64_t* hashes,
    uint64_t* records
) noexcept nogil:
    """The hashes are yet to be scrambled. False if all are short, and no record was written."""
    cdef Recording job = Recording(
        False, salt, mixed(salt), 3 if colliding else UINT64_MAX, hashes, records)
    if read_chunks(strings, start, count, job):
        return False
    job.hashing = True
    if not read_chunks(strings, start, count, job):
        atomic_store(&strings.bad, 1)
    return True


cdef inline bint are_same_long(const uint64_t* own, const uint64_t* other) noexcept nogil:
    return own[0] == other[0] > RECORDED_BYTES and memcmp(
        <void*><size_t>own[1], <void*><size_t>other[1], own[0]) == 0


cdef bint strings_differ(
    const uint64_t* records, const uint64_t* known, const intp* codes, intp count, bint far
) noexcept nogil:
    """Whether any string is not the one that its code stands for."""
    cdef const uint64_t* own
    cdef const uint64_t* other
    cdef intp i, fetched = count - KEYS_AHEAD if far else 0
    for i in range(count):
        if i < fetched:
            prefetch_near(<void*>(<size_t>known + codes[i + KEYS_AHEAD] * 8 * STRING_WORDS))
        if codes[i] >= 0:
            own, other = records + i * STRING_WORDS, known + codes[i] * STRING_WORDS
            if not (usually(not memcmp(own, other, 8 * STRING_WORDS)) or are_same_long(own, other)):
                return True
    return False
