# Sets aside the repeats of the first keys that come. Where a few values make up most of the
# input, that takes about a third of the time of counting them in the table.
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t

from cyops._loops.base.numbers cimport unsigned_t
from cyops._loops.base.support cimport intp, read_once, usually


cdef enum:
    SEAT_BITS = 10
    SEATS = 1 << SEAT_BITS
    TALLIES = 4  # for each seat, so that a repeat need not wait for the store of the last
    SEATED_AT_ONCE = 256  # keys
    SPARED = 2 * SEATED_AT_ONCE  # keys that are always kept without giving up

# A seat goes to the first key that hashes there. Any other key is kept, so no pattern is slow.
cdef struct Seats:
    uint64_t keys[SEATS]
    uint32_t repeats[SEATS][TALLIES]
    uint32_t places[SEATS]  # of its key among the kept, from 1
    uint16_t taken[SEATS]


cdef inline intp seat_of(uint64_t key) noexcept nogil:
    return key * 0x9e3779b97f4a7c15ULL >> 64 - SEAT_BITS


cdef inline intp keep_stranger(
    unsigned_t* kept, const char* given, int tally, Seats* seats, bint rare
) noexcept nogil:
    """Returns 1 for a key without a seat. Only if those are `rare` is a branch quicker."""
    cdef uint64_t key = read_once(given, 0, sizeof(unsigned_t))
    cdef intp seat = seat_of(key), hit = seats.keys[seat] == key
    if rare and usually(hit):
        seats.repeats[seat][tally] += 1
        return 0
    seats.repeats[seat][tally] += <uint32_t>hit
    kept[0] = <unsigned_t>key
    return 1 - hit


cdef inline intp keep_strangers(
    unsigned_t* kept, const char* keys, intp step, intp count, Seats* seats, bint rare
) noexcept nogil:
    """Unrolled, since a CPU predicts by instruction which stores a load must wait for."""
    cdef intp _, n = 0
    for _ in range(count // TALLIES):
        n += keep_stranger(kept + n, keys, 0, seats, rare)
        n += keep_stranger(kept + n, keys + step, 1, seats, rare)
        n += keep_stranger(kept + n, keys + 2 * step, 2, seats, rare)
        n += keep_stranger(kept + n, keys + 3 * step, 3, seats, rare)
        keys += TALLIES * step
    for _ in range(count % TALLIES):
        n += keep_stranger(kept + n, keys, 0, seats, rare)
        keys += step
    return n


cdef inline intp drop_repeats(
    unsigned_t* kept, int64_t* weights, const char* keys, intp step, intp count, int rarity,
    Seats* seats
) noexcept nogil:
    """Returns how many keys are kept, in order, with a weight each. The seats start as zeros.

    -1 as soon as that might pass SPARED and one in 2**rarity.
    """
    cdef intp i, k, seat, size, done = 0, n = 0, taken = 0, strangers = 0
    seats.keys[0] = 1  # or 0 would seem to be there
    while done < count:
        size = min(count - done, 16 + done, <intp>SEATED_AT_ONCE)
        if n + size > SPARED + (done >> rarity):
            return -1
        if strangers < 8:
            strangers = keep_strangers(kept + n, keys + done * step, step, size, seats, True)
        else:
            strangers = keep_strangers(kept + n, keys + done * step, step, size, seats, False)
        for i in range(n, n + strangers):
            seat, weights[i] = seat_of(kept[i]), 1
            if not seats.places[seat]:
                seats.keys[seat], seats.places[seat] = kept[i], <uint32_t>i + 1
                seats.taken[taken], taken = <uint16_t>seat, taken + 1
        n, done = n + strangers, done + size
    for i in range(taken):
        for k in range(TALLIES):
            weights[seats.places[seats.taken[i]] - 1] += seats.repeats[seats.taken[i]][k]
    return n
