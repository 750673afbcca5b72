"""New arrays: results, which may reuse a cached block, and scratch."""

cdef extern from "numpy/arrayobject.h":
    object PyArray_NewFromDescr(
        type subtype, cnp.dtype dtype, int ndim, const intp* shape, void* strides, void* data,
        int flags, void* base)
    object PyArray_Zeros(int ndim, const intp* shape, cnp.dtype dtype, int fortran)

cdef enum:
    SMALL_BYTES = 1 << 16  # NumPy's zeros gives up the GIL, which takes longer than clearing these
    # With fewer writes than one in so many bytes, most pages of zeros need never be touched.
    BYTES_FOR_A_WRITE = 1 << 16

cdef double memory = installed_memory()
cdef str memory_owner = "machine"

cdef struct Filling:
    char* out
    const char* value
    intp size, count
    intp tasks
    bint streams


cdef int require_memory(double size, str cause, object value) except -1:
    """Refuse at once what the system would grant lazily and then kill the process for."""
    if size > memory:
        raise MemoryError(
            f"the result needs {size / 2 ** 30:,.1f} GiB ({size:.0f} bytes), but this "
            f"{memory_owner} has {memory / 2 ** 30:,.1f} GiB: {cause.format(value)}")
    return 0


cdef inline cnp.ndarray ask_numpy(
    int ndim, const intp* shape, cnp.dtype dtype, bint zeroed, double size
):
    Py_INCREF(dtype)  # NumPy steals this reference
    if zeroed and size > SMALL_BYTES:
        return <cnp.ndarray>PyArray_Zeros(ndim, shape, dtype, 0)
    array = <cnp.ndarray>PyArray_NewFromDescr(ndarray, dtype, ndim, shape, NULL, NULL, 0, NULL)
    if zeroed:
        memset((<cnp.ndarray>array).data, 0, <size_t>size)
    return array


cdef cnp.ndarray new_large(
    int ndim, const intp* shape, cnp.dtype dtype, bint zeroed, double size, bint cached
):
    """A program that has given NumPy an allocator of its own keeps it."""
    before = PyDataMem_GetHandler()
    cached &= SMALLEST_CACHED <= size <= cache_limit and before is <object>PyDataMem_DefaultHandler
    try:
        if cached:
            PyDataMem_SetHandler(CACHING_HANDLER)
        return ask_numpy(ndim, shape, dtype, zeroed, size)
    except MemoryError:
        shrink_cache(0)
    finally:
        if cached:
            PyDataMem_SetHandler(before)
    return ask_numpy(ndim, shape, dtype, zeroed, size)


cdef inline double checked_size(
    int ndim, const intp* shape, cnp.dtype dtype, str cause, object value
) except -1:
    cdef double size = dtype.itemsize
    cdef int d
    for d in range(ndim):
        size *= shape[d]
    require_memory(size, cause, value)
    return size


cdef cnp.ndarray allocate(
    int ndim, const intp* shape, cnp.dtype dtype, bint zeroed, str cause, object value
):
    """A new C-contiguous array. `cause.format(value)` explains its size if it is too large.

    Unless it is `zeroed`, it may hold an earlier result, so the caller must write all of it.
    """
    cdef double size = checked_size(ndim, shape, dtype, cause, value)
    if size <= SMALL_BYTES:
        return ask_numpy(ndim, shape, dtype, zeroed, size)
    return new_large(ndim, shape, dtype, zeroed, size, not zeroed)


cdef bint would_reuse(double size, double writes) noexcept:
    """Whether a result that is zero but for so many writes is better cleared in a cached block."""
    return writes * BYTES_FOR_A_WRITE >= size and has_idle_block(size)


cdef cnp.ndarray allocate_zeros(
    int ndim, const intp* shape, cnp.dtype dtype, double writes, str cause, object value
):
    """The same for zeros, into which the caller will make about so many `writes`."""
    cdef double size = checked_size(ndim, shape, dtype, cause, value)
    cdef char zero = 0
    if size <= SMALL_BYTES:
        return ask_numpy(ndim, shape, dtype, True, size)
    if not would_reuse(size, writes):
        return new_large(ndim, shape, dtype, True, size, writes * BYTES_FOR_A_WRITE >= size)
    cdef cnp.ndarray array = new_large(ndim, shape, dtype, False, size, True)
    fill_all(array.data, &zero, 1, <intp>size, streams_well(size))
    return array


cdef cnp.ndarray new_scratch(intp size, bint zeroed):
    """Working memory. As an array it is freed on any exit, and gets NumPy's huge pages."""
    require_memory(size, "the call needs {} bytes to work in", size)
    if size <= SMALL_BYTES:
        return ask_numpy(1, &size, BYTES, zeroed, size)
    return new_large(1, &size, BYTES, zeroed, size, False)


cdef bint streams_well(double size) noexcept:
    """Whether so many bytes, on pages that have been used before, should bypass the cache."""
    return size >= STREAMED_BYTES if tuning.strategy == FREE else tuning.strategy == BY_STREAMING


cdef void fill_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef const Filling* job = <Filling*>context
    cdef char* tile = <char*>scratch_for(worker, STREAMED_TILE)
    cdef intp n, start = cut(job.count, task, job.tasks), end = cut(job.count, task + 1, job.tasks)
    # A memset must see that it outruns the cache to bypass it.
    cdef intp most = max((STREAMED_TILE if job.streams else 2 * STREAMED_BYTES) // job.size, 1)
    if job.streams:
        loops.fill(tile, job.value, job.size, most)
    while start < end and not stopped(worker, min(end - start, most)):
        n = min(end - start, most)
        if job.streams:
            loops.stream(job.out + start * job.size, tile, n * job.size)
        else:
            loops.fill(job.out + start * job.size, job.value, job.size, n)
        start += n


cdef int fill_all(char* out, const char* value, intp size, intp count, bint streams) except -1:
    """With `count` items of this size, on threads."""
    cdef double cost = 0.02 * size * count  # at 50 GB/s
    cdef int threads = threads_for(cost)
    cdef Filling job = Filling(  # page faults cost unevenly, so each thread has several tasks
        out, value, size, count, 1 if threads == 1 else 4 * threads,
        streams and size <= STREAMED_TILE)
    if job.streams:
        note(BY_STREAMING)
    return run(fill_part, &job, job.tasks, threads, cost)


cdef double installed_memory() except -1:
    if os.name == "posix":
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    import ctypes
    status = (ctypes.c_uint64 * 8)(64)  # a MEMORYSTATUSEX starts with its size
    ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
    return status[1]


def limit_memory(double limit, /):
    global memory, memory_owner
    if limit < memory:
        memory, memory_owner = limit, "process's control group"


def check_memory(double size, str cause, value, /):
    require_memory(size, cause, value)
