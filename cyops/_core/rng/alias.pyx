"""The alias table (Walker 1977; Vose 1991), in integers so that no rounding feeds a zero weight."""

cdef enum:
    TOTAL_BITS = 62


cdef double pairwise_sum(const double* values, intp count) noexcept nogil:
    cdef double total = 0
    cdef intp i
    if count > 32:
        return (pairwise_sum(values, count // 2)
                + pairwise_sum(values + count // 2, count - count // 2))
    for i in range(count):
        total += values[i]
    return total


cdef void to_masses(const double* weights, intp count, int64_t* masses) noexcept nogil:
    """Integers that sum to exactly 2**TOTAL_BITS. The heaviest takes up the rounding."""
    cdef double weight, total = pairwise_sum(weights, count)
    cdef double scale = <double>(1LL << TOTAL_BITS) / total
    cdef int64_t mass, most = 0, left = 1LL << TOTAL_BITS
    cdef intp i, heaviest = 0
    for i in range(count):
        weight = weights[i] * scale
        mass = <int64_t>weight if weight >= 0 else 0
        memcpy(&masses[i], &mass, sizeof(mass))  # the weights may lie in the same memory
        left -= mass
        if mass > most:
            most, heaviest = mass, i
    masses[heaviest] += left


cdef void build_alias(
    const double* weights, intp count, int bits, uint64_t* columns, intp* queue, Worker* worker
) noexcept nogil:
    """Fill 2**bits columns, which may overwrite the weights. `queue` is scratch of that length."""
    cdef int64_t* masses = <int64_t*>columns
    cdef int64_t spare, capacity = 1LL << (TOTAL_BITS - bits)
    cdef intp i, donor, size = <intp>1 << bits
    cdef intp light = 0, heavy = size - 1  # the light ones queue from the front
    cdef bint is_light
    to_masses(weights, count, masses)
    for i in range(count, size):
        masses[i] = 0
    for i in range(size):
        is_light = masses[i] < capacity
        queue[light] = queue[heavy] = i
        light += is_light
        heavy -= not is_light
        if i % POLL_WORK == 0 and stopped(worker, POLL_WORK * (i > 0)):
            return
    # A donor that has turned light is next in the queue of the light ones, where it stands.
    heavy, light = light, 0
    while heavy < size and not stopped(worker, 2):
        donor = queue[heavy]
        spare = masses[donor]
        while spare >= capacity and light < heavy:
            i = queue[light]
            spare -= capacity - masses[i]
            columns[i] = <uint64_t>masses[i] << (bits + 64 - TOTAL_BITS) | donor
            light += 1
        if spare >= capacity:
            break
        masses[donor] = spare
        heavy += 1
    for i in range(light, size):  # these are exactly full
        columns[queue[i]] = queue[i]
