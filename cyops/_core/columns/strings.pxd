cdef enum:
    LONGEST_INLINE = 12  # bytes that a view holds itself
    NULL_TEXT = -1  # as a size
    BAD_TEXT = -2  # its offsets or its view point outside the buffers

cdef enum StringLayout:
    SMALL_OFFSETS
    LARGE_OFFSETS
    VIEWS
    FIXED_SIZE

cdef struct View:
    uint32_t size
    char prefix[4]
    uint32_t buffer
    uint32_t offset

# What a chunk has for each entry, by its layout. Of a fixed size, that is the bytes themselves.
ctypedef fused locator_t:
    int32_t
    int64_t
    View
    char

cdef struct Heap:
    const char* data
    size_t size

cdef struct StringChunk:
    const void* locators
    const Heap* heaps  # with views, the first is the views themselves
    size_t heap_count
    intp width  # of a string of fixed size
    Validity validity

cdef struct StringChunks:
    StringLayout layout
    const StringChunk* each
    const intp* starts  # one more than there are chunks
    intp count
    atomic_llong bad  # set by a loop that has met a BAD_TEXT

cdef struct Text:
    const char* data
    intp size
    size_t readable  # bytes from `data` to the end of its buffer


@cython.final
cdef class StringBuffers:
    cdef StringChunks chunks
    cdef readonly intp size
    cdef bint binary, has_nulls
    cdef str name
    cdef list kept

    cdef Text text(self, intp entry) noexcept
    cdef object as_object(self, Text text, intp entry)
    cdef int check(self) except -1


cdef inline Text text_at(
    const StringChunk* chunk, const locator_t* locators, intp i
) noexcept nogil:
    """Entry i of the chunk. Nothing that it says is trusted to lie within the buffers."""
    cdef size_t start, size, outside, heap = 0
    if is_null(chunk.validity, i):
        return Text(NULL, NULL_TEXT, 0)
    if locator_t is View:
        # By masks, since short and long strings often alternate at random.
        size = locators[i].size
        outside = -<size_t>(size > LONGEST_INLINE)
        heap = <size_t>locators[i].buffer + 1 & outside
        start = locators[i].offset & outside | i * sizeof(View) + 4 & ~outside
        if heap >= chunk.heap_count:
            return Text(NULL, BAD_TEXT, 0)
    elif locator_t is char:
        start, size = i * chunk.width, chunk.width
    else:
        start = locators[i]
        size = <size_t>locators[i + 1] - start
    if start > chunk.heaps[heap].size or size > chunk.heaps[heap].size - start:
        return Text(NULL, BAD_TEXT, 0)
    return Text(chunk.heaps[heap].data + start, size, chunk.heaps[heap].size - start)
