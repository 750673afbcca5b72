"""Keeps the memory of large results once they are freed: fresh pages cost as much as the work.

It is an allocator for NumPy (NEP 49), which is in force only while a result is made. So results are
ordinary arrays that own their data. The blocks themselves come from NumPy's default allocator.
"""

cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyDataMemAllocator:
        void* ctx
        void* (*malloc)(void*, size_t) noexcept
        void* (*calloc)(void*, size_t, size_t) noexcept
        void* (*realloc)(void*, void*, size_t) noexcept
        void (*free)(void*, void*, size_t) noexcept
    ctypedef struct PyDataMem_Handler:
        char name[127]
        unsigned char version
        PyDataMemAllocator allocator
    PyObject* PyDataMem_DefaultHandler
    object PyDataMem_GetHandler()
    object PyDataMem_SetHandler(object handler)

cdef extern from *:
    """
    #ifdef _WIN32
    __declspec(dllimport) void *__stdcall VirtualAlloc(
        void *, size_t, unsigned long, unsigned long);
    #define cyops_offer_pages(start, size) VirtualAlloc(start, size, 0x80000 /* MEM_RESET */, 1)
    #else
    #include <sys/mman.h>
    #define cyops_offer_pages(start, size) madvise(start, size, MADV_FREE)
    #endif
    """
    # The system may take them if it runs short. Until then they cost nothing to use again.
    void offer_pages "cyops_offer_pages"(void* start, size_t size)

cdef enum:
    SMALLEST_CACHED = 4 << 20  # bytes; malloc keeps smaller blocks by itself
    MOST_IDLE = 16  # blocks
    NEVER_OFFERED = 32 << 20  # bytes of the newest blocks; malloc holds on to as much

# It lies just before a block's data.
cdef struct Header:
    void* start  # what the default allocator gave
    size_t size  # of that
    size_t capacity
    bint offered  # to the system, since it was last used

cdef PyDataMemAllocator* numpys = &(<PyDataMem_Handler*>PyCapsule_GetPointer(
    <object>PyDataMem_DefaultHandler, "mem_handler")).allocator
cdef Header* idle[MOST_IDLE + 1]  # the oldest first
cdef intp idle_count = 0
cdef double idle_bytes = 0, cache_limit = 0
cdef object idle_guard = object()  # no thread holds it across a fork, which needs the interpreter


cdef inline bint suits(const Header* block, double size) noexcept:
    """No result keeps more than a quarter beyond its size."""
    return size <= block.capacity <= 1.25 * size


cdef intp find_idle(double size) noexcept:
    """The newest that suits, or -1."""
    cdef intp k = idle_count - 1
    while k >= 0 and not suits(idle[k], size):
        k -= 1
    return k


cdef Header* remove_idle(intp k) noexcept:
    global idle_count, idle_bytes
    cdef Header* block = idle[k]
    idle_count, idle_bytes = idle_count - 1, idle_bytes - block.capacity
    memmove(&idle[k], &idle[k + 1], (idle_count - k) * sizeof(Header*))
    return block


cdef bint has_idle_block(double size) noexcept:
    with cython.critical_section(idle_guard):
        return find_idle(size) >= 0


cdef void trim_idle(double most_bytes) noexcept:
    cdef Header* block
    while idle_count > MOST_IDLE or idle_bytes > most_bytes:
        block = remove_idle(0)
        numpys.free(numpys.ctx, block.start, block.size)


cdef void offer_older_blocks() noexcept:
    """A small block may have small pages, and to offer those triples the time of its next use."""
    cdef Header* block
    cdef size_t newer_bytes = 0
    cdef intp k
    for k in reversed(range(idle_count)):
        block = idle[k]
        newer_bytes += block.capacity
        if newer_bytes > NEVER_OFFERED and not block.offered:
            block.offered = True
            # To offer part of a huge page would split it.
            offer_pages(block + 1, block.capacity - block.capacity % HUGE_PAGE)


cdef void shrink_cache(double most_bytes) noexcept:
    with cython.critical_section(idle_guard):
        trim_idle(most_bytes)


cdef void* new_block(size_t capacity, bint zeroed) noexcept:
    """A large one starts on a huge page, so that all of it can have such pages."""
    cdef size_t alignment = HUGE_PAGE if capacity >= SMALLEST_CACHED else LINE
    cdef size_t size = capacity + alignment + sizeof(Header)
    cdef char* start = <char*>(
        numpys.calloc(numpys.ctx, size, 1) if zeroed else numpys.malloc(numpys.ctx, size))
    if start == NULL:
        return NULL
    cdef char* data = start + sizeof(Header)
    data += -<size_t>data % alignment
    (<Header*>data - 1)[0] = Header(start, size, capacity, False)
    return data


cdef void* take_block(void* context, size_t size) noexcept:
    cdef intp k
    with cython.critical_section(idle_guard):
        k = find_idle(size)
        if k >= 0:
            return remove_idle(k) + 1
    return new_block(size, False)


cdef void* take_zeroed_block(void* context, size_t count, size_t size) noexcept:
    return new_block(count * size, True)


cdef void keep_block(void* context, void* data, size_t size) noexcept:
    global idle_count, idle_bytes
    if data == NULL:
        return
    cdef Header* block = <Header*>data - 1
    if not SMALLEST_CACHED <= block.capacity <= cache_limit:
        numpys.free(numpys.ctx, block.start, block.size)
        return
    block.offered = False
    with cython.critical_section(idle_guard):
        idle[idle_count] = block
        idle_count, idle_bytes = idle_count + 1, idle_bytes + block.capacity
        trim_idle(cache_limit)
        offer_older_blocks()


cdef void* resize_block(void* context, void* data, size_t size) noexcept:
    """NumPy clears what an array gains."""
    cdef const Header* block = <Header*>data - 1
    if suits(block, size):
        return data
    cdef void* resized = take_block(context, size)
    if resized != NULL:
        memcpy(resized, data, min(size, block.capacity))
        keep_block(context, data, 0)
    return resized


cdef PyDataMem_Handler caching_handler
strcpy(caching_handler.name, b"cyops_cache")
caching_handler.version = 1
caching_handler.allocator = PyDataMemAllocator(
    NULL, take_block, take_zeroed_block, resize_block, keep_block)
cdef object CACHING_HANDLER = PyCapsule_New(&caching_handler, "mem_handler", NULL)


def limit_cache(double limit, /):
    global cache_limit
    cache_limit = limit
    shrink_cache(limit)


def cached_bytes():
    return idle_bytes
