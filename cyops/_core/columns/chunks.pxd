# A bit for each entry of a chunk, which is 0 for a null. The lowest bit of a byte comes first.
cdef struct Validity:
    const uint8_t* bits  # NULL if there are no nulls
    intp first


cdef inline bint is_null(Validity validity, intp i) noexcept nogil:
    cdef size_t bit = validity.first + i
    return validity.bits != NULL and not validity.bits[bit // 8] >> bit % 8 & 1


cdef inline intp chunk_at(const intp* starts, intp chunks, intp entry) noexcept nogil:
    """The last chunk that starts at or before the entry."""
    cdef intp middle, low = 0, high = chunks
    while high - low > 1:
        middle = (low + high) // 2
        if starts[middle] <= entry:
            low = middle
        else:
            high = middle
    return low
