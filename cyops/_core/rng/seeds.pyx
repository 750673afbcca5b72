"""Turns a `seed` argument into the 128-bit key from which a call derives all its streams."""

cdef extern from "numpy/random/bitgen.h":
    ctypedef struct bitgen_t:
        void* state
        uint64_t (*next_uint64)(void* state) noexcept nogil

cdef void* generator_type = NULL  # known once numpy.random has been needed


cdef inline uint32_t hash_word(uint32_t word, uint32_t* constant, uint32_t multiplier) noexcept:
    word ^= constant[0]
    constant[0] *= multiplier
    word *= constant[0]
    return word ^ word >> 16


cdef Stream key_of_integer(uint64_t seed) noexcept:
    """What `SeedSequence(seed)` generates (O'Neill's seed_seq_fe), without its 10 microseconds."""
    cdef uint32_t[4] pool = [<uint32_t>seed, <uint32_t>(seed >> 32), 0, 0]
    cdef uint32_t mixed, constant = 0x43b0d7e5u
    cdef int i, j
    for i in range(4):
        pool[i] = hash_word(pool[i], &constant, 0x931e8875u)
    for i in range(4):
        for j in range(4):
            if i != j:
                mixed = hash_word(pool[i], &constant, 0x931e8875u)
                mixed = 0xca01f9ddu * pool[j] - 0x4973f715u * mixed
                pool[j] = mixed ^ mixed >> 16
    constant = 0x8b51f9ddu
    for i in range(4):
        pool[i] = hash_word(pool[i], &constant, 0x58f38dedu)
    return Stream(pool[0] | <uint64_t>pool[1] << 32, pool[2] | <uint64_t>pool[3] << 32)


cdef Stream key_of_bits(object bit_generator) except *:
    cdef bitgen_t* bits = <bitgen_t*>PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")
    cdef Stream key
    lock = bit_generator.lock
    lock.acquire()  # quicker than `with`, and nothing here can raise
    key.s0 = bits.next_uint64(bits.state)
    key.s1 = bits.next_uint64(bits.state)
    lock.release()
    return key


cdef Stream key_of(object seed) except *:
    cdef Stream key
    cdef bytes entropy
    global generator_type
    if (<PyObject*>seed).ob_type == generator_type:
        return key_of_bits(seed.bit_generator)
    if seed is None:
        entropy = urandom(sizeof(key))
        memcpy(&key, <char*>entropy, sizeof(key))
        return key
    if isinstance(seed, (int, np.integer)):
        seed = int(seed)
        if seed < 0:
            raise ValueError(f"seed must be non-negative, not {seed}")
        if not seed >> 64:
            return key_of_integer(seed)
        seed = np.random.SeedSequence(seed)
    random = np.random  # NumPy imports it on first use
    if isinstance(seed, random.Generator):
        generator_type = <void*>random.Generator
        return key_of_bits(seed.bit_generator)
    if isinstance(seed, random.BitGenerator):
        return key_of_bits(seed)
    if isinstance(seed, random.RandomState):
        return key_of_bits(seed._bit_generator)
    if isinstance(seed, random.SeedSequence):
        key.s0, key.s1 = seed.generate_state(2, np.uint64)
        return key
    raise TypeError(
        "seed must be None, an int, or NumPy's SeedSequence, Generator, BitGenerator or "
        f"RandomState, not {type(seed).__module__}.{type(seed).__name__}; for one that advances, "
        "make a np.random.default_rng() and pass it to each call")


def entropy_of(seed):
    """The key as one integer, to seed a `SeedSequence` with."""
    cdef Stream key = key_of(seed)
    return int(key.s1) << 64 | int(key.s0)
