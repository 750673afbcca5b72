# A hash table, probed linearly. A hash's top bits are its home.
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from cyops._loops.base.support cimport intp, multiply_high, prefetch, usually


cdef enum:
    ABSENT = -2  # as a code; an empty bucket is all zeros
    BUCKETS_AHEAD = 96  # from a sweep on Zen 4
    KEYS_AHEAD = 32
    MOST_NEAR_KEYS = 1 << 14  # their buckets stay in L2

cdef struct Bucket:
    uint64_t hash
    int64_t stored  # the code, less ABSENT

cdef struct HashTable:
    Bucket* buckets
    size_t mask
    int shift
    intp count  # of codes given out


cdef inline Bucket* bucket_for(const HashTable* table, uint64_t hash) noexcept nogil:
    """The one that holds the hash, or the empty one where it belongs."""
    cdef size_t at = hash >> table.shift
    while not usually(table.buckets[at].hash == hash) and table.buckets[at].stored:
        at = at + 1 & table.mask
    return table.buckets + at


cdef inline intp try_home(
    const HashTable* table, const uint64_t* hashes, intp i, intp* codes, intp* unsettled
) noexcept nogil:
    cdef Bucket bucket = table.buckets[hashes[i] >> table.shift]
    codes[i], unsettled[0] = bucket.stored + ABSENT, i
    return bucket.hash != hashes[i]


cdef inline intp find_hashes(
    HashTable table, const uint64_t* hashes, intp count, intp* codes, intp* places,
    const char* upcoming
) noexcept nogil:
    """Lists the places of the hashes that are absent, and returns how many.

    Every hash is tried at its home, then those that are left one bucket on, and so on. So no
    branch depends on a key. `places` has room for twice the hashes, and `upcoming` has 8 bytes for
    each that are worth fetching.
    """
    cdef intp j, k, left, i = 0, n = 0, step = 0
    cdef bint far = table.count > MOST_NEAR_KEYS // 4
    cdef Bucket bucket
    for j in range(min(count, <intp>BUCKETS_AHEAD) if far else 0):
        prefetch(table.buckets + (hashes[j] >> table.shift))
    while i + 4 <= count:
        prefetch(upcoming + 8 * i)
        if far and i + 4 + BUCKETS_AHEAD <= count:
            prefetch(table.buckets + (hashes[i + BUCKETS_AHEAD] >> table.shift))
            prefetch(table.buckets + (hashes[i + BUCKETS_AHEAD + 1] >> table.shift))
            prefetch(table.buckets + (hashes[i + BUCKETS_AHEAD + 2] >> table.shift))
            prefetch(table.buckets + (hashes[i + BUCKETS_AHEAD + 3] >> table.shift))
        n += try_home(&table, hashes, i, codes, places + n)
        n += try_home(&table, hashes, i + 1, codes, places + n)
        n += try_home(&table, hashes, i + 2, codes, places + n)
        n += try_home(&table, hashes, i + 3, codes, places + n)
        i += 4
    for j in range(i, count):
        n += try_home(&table, hashes, j, codes, places + n)
    cdef intp* left_places = places + count
    left = 0
    for j in range(n):
        left_places[left] = places[j]
        left += codes[places[j]] != ABSENT
    for j in range(left if table.count > MOST_NEAR_KEYS else 0):
        prefetch(table.buckets + ((hashes[left_places[j]] >> table.shift) + 2 & table.mask))
    while left:
        step, k = step + 1, 0
        for j in range(left):
            i = left_places[j]
            bucket = table.buckets[(hashes[i] >> table.shift) + step & table.mask]
            codes[i], left_places[k] = bucket.stored + ABSENT, i
            k += (bucket.hash != hashes[i]) & (bucket.stored != 0)
        left = k
    k = 0
    for j in range(n):
        places[k] = places[j]
        k += codes[places[j]] == ABSENT
    return k


cdef inline intp add_hashes(
    HashTable table, const uint64_t* hashes, intp count, intp* codes, intp* places,
    const char* upcoming, bint mostly_new
) noexcept nogil:
    """Lists the places of the hashes that got new codes, and returns how many."""
    cdef intp i, j, n = 0
    cdef Bucket* bucket
    for j in range(min(count, <intp>KEYS_AHEAD) if mostly_new else 0):
        prefetch(table.buckets + (hashes[j] >> table.shift))
    for j in range(count if mostly_new else find_hashes(
            table, hashes, count, codes, places, upcoming)):
        i = j if mostly_new else places[j]
        if mostly_new and i + KEYS_AHEAD < count:
            prefetch(table.buckets + (hashes[i + KEYS_AHEAD] >> table.shift))
        bucket = bucket_for(&table, hashes[i])
        if bucket.stored == 0:
            bucket.hash, bucket.stored, places[n] = hashes[i], table.count + n - ABSENT, i
            n += 1
        codes[i] = bucket.stored + ABSENT
    return n


cdef inline uint64_t absorb(uint64_t state, uint64_t a, uint64_t b, uint64_t salt) noexcept nogil:
    """A folded multiply, as in Wang Yi's wyhash. Only the salt decides which keys collide."""
    a ^= salt
    b ^= state
    return a * b ^ multiply_high(a, b)


cdef inline uint64_t mixed(uint64_t state) noexcept nogil:
    """After one multiply, keys in even steps may still crowd into some homes."""
    return (state ^ state >> 32) * 0x9e3779b97f4a7c15ULL


cdef inline uint64_t hash_bytes(const char* text, size_t size, uint64_t salt) noexcept nogil:
    """The last read may overlap the one before, so none passes the end."""
    cdef uint64_t state = (salt + size) * salt * 0x9e3779b97f4a7c15ULL, a = 0, b = 0
    cdef size_t j, last = size - 1
    for j in range(last // 16 if size else 0):
        memcpy(&a, text + 16 * j, 8)
        memcpy(&b, text + 16 * j + 8, 8)
        state = absorb(state, a, b, salt)
    if size >= 8:
        memcpy(&a, text + max(size, <size_t>16) - 16, 8)
        memcpy(&b, text + size - 8, 8)
    elif size >= 4:
        memcpy(&a, text, 4)
        memcpy(&b, text + size - 4, 4)
    elif size:
        a, b = text[0] & 255 | (text[last // 2] & 255) << 8, text[last]
    return absorb(state, a, b, salt)


cdef inline bint records_differ(
    const uint64_t* records, const uint64_t* known, intp width, const intp* codes, intp count,
    bint far
) noexcept nogil:
    """Whether any record is not the one that its code stands for."""
    cdef uint64_t[2] differences = [0, 0]
    cdef const uint64_t* own
    cdef const uint64_t* other
    cdef intp i, j
    for i in range(count):
        if far and i + KEYS_AHEAD < count:
            j = max(codes[i + KEYS_AHEAD], 0) * width
            prefetch(known + j)
            prefetch(known + j + width - 1)
        if codes[i] >= 0:
            own, other = records + i * width, known + codes[i] * width
            for j in range(width // 2):
                differences[0] |= own[2 * j] ^ other[2 * j]
                differences[1] |= own[2 * j + 1] ^ other[2 * j + 1]
            if width % 2:
                differences[0] |= own[width - 1] ^ other[width - 1]
    return differences[0] | differences[1] != 0
