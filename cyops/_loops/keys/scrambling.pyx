# Turns a block of keys into the hashes that a table holds.
from libc.stdint cimport INT64_MIN, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.xoroshiro cimport scramble
from cyops._loops.keys.table cimport BitField, FieldRange, key_loops


cdef void canonical_floats(
    uint64_t* words, intp count, uint64_t unsigned_bits, uint64_t infinity
) noexcept nogil:
    """The bits of floats of any format. -0.0 becomes 0.0, and every NaN the bits of NaT."""
    cdef uint64_t size
    cdef intp i
    for i in range(count):
        size = words[i] & unsigned_bits
        words[i] = (<uint64_t>INT64_MIN if <intp>size > <intp>infinity
                    else words[i] & -<uint64_t>(size != 0))


cdef void scramble_keys(
    uint64_t* out, const uint64_t* words, intp count, uint64_t salt
) noexcept nogil:
    """One to one, so that equal results mean equal keys."""
    cdef intp i
    for i in range(count):
        out[i] = scramble(words[i] ^ salt)


cdef inline uint64_t steps_to(uint64_t key, BitField field) noexcept nogil:
    """An exact division, as Granlund and Montgomery give it. Off the grid the result is huge."""
    cdef uint64_t product = (key - field.origin) * field.inverse
    return product >> field.rotation | product << (64 - field.rotation & 63)


cdef inline uint64_t missing_mask(uint64_t key, BitField field) noexcept nogil:
    return -<uint64_t>(key == field.missing) & -<uint64_t>field.nullable


cdef void measure_field(
    const uint64_t* keys, intp count, const BitField* given, FieldRange* seen
) noexcept nogil:
    cdef BitField field = given[0]
    cdef uint64_t missing, any_missing = 0, least = seen.least, most = seen.most
    cdef intp i
    for i in range(count):
        missing = missing_mask(keys[i], field)
        least = min(least, steps_to(keys[i], field) | missing)
        most = max(most, steps_to(keys[i], field) & ~missing)
        any_missing |= missing
    seen[0] = FieldRange(least, most, seen.has_missing or any_missing != 0)


cdef void pack_field(
    uint64_t* words, const uint64_t* keys, intp count, const BitField* given
) noexcept nogil:
    """A word's first field clears the rest. Not even a rewritten key passes its bits."""
    cdef BitField field = given[0]
    cdef uint64_t mask = (<uint64_t>1 << field.bits) - 1
    cdef intp i
    if field.shift == 0:
        for i in range(count):
            words[i] = steps_to(keys[i], field) - field.below & mask & ~missing_mask(keys[i], field)
        return
    for i in range(count):
        words[i] |= (steps_to(keys[i], field) - field.below & mask
                     & ~missing_mask(keys[i], field)) << field.shift


cdef void install_scrambling() noexcept:
    key_loops().canonical_floats, key_loops().scramble = canonical_floats, scramble_keys
    key_loops().measure_field, key_loops().pack_field = measure_field, pack_field
