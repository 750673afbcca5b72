# A table of scrambled words, probed linearly. A word's top bits are its home.
from libc.stdint cimport int64_t, uint64_t

from cyops._loops.base.support cimport intp, multiply_high, prefetch, usually


cdef enum:
    ABSENT = -2  # as a code; an empty bucket is all zeros
    BUCKETS_AHEAD = 32
    MOST_NEAR_KEYS = 4096  # their buckets stay in L2

cdef struct Bucket:
    uint64_t word
    int64_t stored  # the code, less ABSENT

cdef struct HashTable:
    Bucket* buckets
    size_t mask
    int shift
    intp count  # of codes given out


cdef inline Bucket* bucket_for(const HashTable* table, uint64_t word) noexcept nogil:
    """The one that holds the word, or the empty one where it belongs."""
    cdef size_t at = word >> table.shift
    while not usually(table.buckets[at].word == word) and table.buckets[at].stored:
        at = at + 1 & table.mask
    return table.buckets + at


cdef inline intp fetch_first_buckets(
    const HashTable* table, const uint64_t* words, intp count
) noexcept nogil:
    """Returns for how many words a later one's bucket should be fetched."""
    cdef intp i
    if table.count <= MOST_NEAR_KEYS:
        return 0
    for i in range(min(count, <intp>BUCKETS_AHEAD)):
        prefetch(table.buckets + (words[i] >> table.shift))
    return count - BUCKETS_AHEAD


cdef inline intp find_words(
    HashTable table, const uint64_t* words, intp count, intp* codes, intp* absent
) noexcept nogil:
    """Lists the places of the words that are absent, and returns how many."""
    cdef intp i, n = 0, fetching = fetch_first_buckets(&table, words, count)
    cdef int64_t stored
    for i in range(count):
        if i < fetching:
            prefetch(table.buckets + (words[i + BUCKETS_AHEAD] >> table.shift))
        stored = bucket_for(&table, words[i]).stored
        codes[i], absent[n] = stored + ABSENT, i
        n += stored == 0
    return n


cdef inline intp add_words(
    HashTable table, const uint64_t* words, intp count, intp* codes, intp* added
) noexcept nogil:
    """Lists the places of the words that got new codes, and returns how many."""
    cdef intp i, n = 0, fetching = fetch_first_buckets(&table, words, count)
    cdef Bucket* bucket
    for i in range(count):
        if i < fetching:
            prefetch(table.buckets + (words[i + BUCKETS_AHEAD] >> table.shift))
        bucket = bucket_for(&table, words[i])
        if bucket.stored == 0:
            bucket.word, bucket.stored, added[n] = words[i], table.count + n - ABSENT, i
            n += 1
        codes[i] = bucket.stored + ABSENT
    return n


cdef inline uint64_t absorb(uint64_t state, uint64_t a, uint64_t b, uint64_t salt) noexcept nogil:
    """A folded multiply, as in Wang Yi's wyhash. Only the salt decides which keys collide."""
    a ^= salt
    b ^= state
    return a * b ^ multiply_high(a, b)


cdef inline uint64_t hash_record(const uint64_t* record, intp width, uint64_t salt) noexcept nogil:
    cdef uint64_t state = salt * 0x9e3779b97f4a7c15ULL
    cdef intp j
    for j in range(width // 2):
        state = absorb(state, record[2 * j], record[2 * j + 1], salt)
    return absorb(state, record[width - 1], 0, salt) if width % 2 else state


cdef inline bint records_differ(
    const uint64_t* records, const uint64_t* known, intp width, const intp* codes, intp count,
    bint far
) noexcept nogil:
    """Whether any record is not the one that its code stands for."""
    cdef uint64_t differences = 0
    cdef intp i, j
    for i in range(count):
        if far and i + 16 < count and codes[i + 16] >= 0:
            prefetch(known + codes[i + 16] * width)
            prefetch(known + codes[i + 16] * width + width - 1)
        if codes[i] >= 0:
            for j in range(width):
                differences |= records[i * width + j] ^ known[codes[i] * width + j]
    return differences != 0
