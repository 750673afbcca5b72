"""Finds how few bits tell the integers or the times of a key apart.

A key is measured from an origin, in the steps of the grid that its values lie on, such as whole
days. That map is one to one for any value, and those on the grid become small numbers.
"""

cdef enum:
    SAMPLED_KEYS = 16
    STEPS_BELOW = 30  # the origin lies 2**30 steps below a key, so that no other is negative

cdef struct Measuring:
    const BitField* field
    const Operand* items
    intp count
    intp tasks
    FieldRange seen[MAX_THREADS]


cdef BitField field_for_codes(intp count, bint nullable) noexcept:
    """For codes below `count`, where -1 is missing."""
    return BitField(0, 1, 0, UINT64_MAX, UINT64_MAX, nullable, bit_length(count), 0)


cdef uint64_t common_divisor(uint64_t a, uint64_t b) noexcept:
    while b:
        a, b = b, a % b
    return a


cdef uint64_t inverse_of(uint64_t odd) noexcept:
    """Modulo 2**64, by Newton's method. Each step doubles the 3 bits that are right at first."""
    cdef uint64_t inverse = odd
    for _ in range(5):
        inverse *= 2 - odd * inverse
    return inverse


cdef int guess_field(BitField* field, const Operand* items, intp count) noexcept:
    """Set the grid from a sample, and return the bits that the sample needs."""
    cdef int64_t key, least = 0, most = 0
    cdef uint64_t step = 0
    cdef bint found = False
    cdef intp i
    for i in range(SAMPLED_KEYS):  # at even places, keys in order would seem to have a wider step
        key = (<const int64_t*>read_block(
            items, 0, multiply_high(scramble(i + 1), count), 1, Kind.I64, &key))[0]
        if field.nullable and <uint64_t>key == field.missing:
            continue
        if not found:
            least, most, found = key, key, True
        step = common_divisor(step, <uint64_t>max(key, least) - <uint64_t>min(key, least))
        least, most = min(least, key), max(most, key)
    step = max(step, <uint64_t>1)
    field.rotation = bit_length(step & -step) - 1
    field.inverse = inverse_of(step >> field.rotation)
    field.origin = <uint64_t>least - (step << STEPS_BELOW)
    return max(bit_length((<uint64_t>most - <uint64_t>least) // step), 1)


cdef void measure_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Measuring* job = <Measuring*>context
    cdef void* buffer = scratch_for(worker, BLOCK * sizeof(uint64_t))
    cdef FieldRange seen = FieldRange(UINT64_MAX, 0, False)
    cdef const char* keys
    cdef intp n, start = cut(job.count, task, job.tasks), end = cut(job.count, task + 1, job.tasks)
    while start < end and not stopped(worker, BLOCK):
        n = min(end - start, <intp>BLOCK)
        keys = read_block(job.items, 0, start, n, Kind.I64, buffer)
        key_loops().measure_field(<const uint64_t*>keys, n, job.field, &seen)
        start += n
    job.seen[task] = seen


cdef int measure_field(BitField* field, const Operand* items, intp count) except -1:
    """Read every key, and set the bits that they need. It is 64 if they need nearly all."""
    cdef Measuring job
    cdef FieldRange seen = FieldRange(UINT64_MAX, 0, False)
    cdef double cost = 0.4 * count
    cdef intp task
    job.field, job.items, job.count, job.tasks = field, items, count, threads_for(cost)
    run(measure_part, &job, job.tasks, <int>job.tasks, cost)
    for task in range(job.tasks):
        seen.least = min(seen.least, job.seen[task].least)
        seen.most = max(seen.most, job.seen[task].most)
        seen.has_missing |= job.seen[task].has_missing
    cdef uint64_t span = seen.most - min(seen.least, seen.most)
    field.bits = 64 if span >> 62 else bit_length(span + 1)
    field.below, field.nullable = seen.least - 1, seen.has_missing
    return 0
