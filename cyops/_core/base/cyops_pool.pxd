from cyops._loops.base.support cimport intp


cdef extern from "<stdatomic.h>" nogil:
    ctypedef long long atomic_llong
    long long atomic_load(atomic_llong* value)
    void atomic_store(atomic_llong* value, long long new)
    long long atomic_exchange(atomic_llong* value, long long new)
    long long atomic_fetch_add(atomic_llong* value, long long step)
    bint atomic_compare_exchange_strong(atomic_llong* value, long long* old, long long new)

cdef enum:
    MAX_THREADS = 256
    POLL_WORK = 1 << 16  # elements between two looks at the clock

cdef struct Call:
    atomic_llong stopped
    bint interrupted
    bint shared  # workers are at it now
    long long last_poll

# One thread's view of a call. The workers of one job are numbered from 0.
cdef struct Worker:
    Call* call
    int thread
    intp unpolled
    char* scratch

# A thread's stack may have only 64 KiB, so large buffers go in its scratch. A function that
# uses the scratch must call no other that does. To ask for too much of it fails the build.
cdef extern from * nogil:
    """
    #define CYOPS_SCRATCH_BYTES (136 << 10)
    #define cyops_scratch_for(worker, size) \\
        ((void)sizeof(char[(size) <= CYOPS_SCRATCH_BYTES ? 1 : -1]), (void *)(worker)->scratch)
    """
    const size_t SCRATCH_BYTES "CYOPS_SCRATCH_BYTES"
    void* scratch_for "cyops_scratch_for"(Worker* worker, size_t size)

ctypedef void (*Task)(void* context, intp task, Worker* worker) noexcept nogil

# The ways of running that a test can force, or ask about.
cdef enum Path:
    FREE
    BY_PLANES
    BY_COLUMNS
    BY_OWNERS
    BY_QUEUES
    BY_COPIES
    BY_SEARCH
    BY_REJECTION
    BY_ALIAS
    BY_TILES
    BY_COUNTERS
    BY_DIRECT_LOOP
    BY_STAGES
    BY_OFFSETS
    BY_PIECES
    BY_RUNS
    BY_RECENTRING
    BY_WIDTH
    BY_VALUE_ZONES
    BY_ORDINAL_ZONES
    BY_PATTERNS
    BY_LOOKUPS
    BY_DIRECT_TABLE
    BY_SORTING
    BY_COLLIDING
    BY_CROSSING
    BY_LISTING
    BY_MARKING
    BY_FILLING
    BY_POKING
    BY_STREAMING
    BY_BATCHING
    ON_THREADS
    PATHS

# Only tests change these, to reach every path with small inputs.
cdef struct Tuning:
    double grain  # nanoseconds of work that justify one more thread
    Path strategy
    bint direct
    bint backups
    bint round_robin  # each thread gets an even part of the tasks, as if it had a core of its own
    bint tracing
    bint printing  # each call's plan, under CYOPS_TRACE
    atomic_llong taken[<int>PATHS]

cdef Tuning tuning

cdef int report(str subject, str plan) except -1
cdef int threads_for(double nanoseconds) noexcept nogil
cdef int run(Task task, void* context, intp tasks, int threads, double nanoseconds) except -1
cdef void spread(Task task, void* context, intp tasks, int threads, Worker* worker) noexcept nogil
cdef void poll(Worker* worker) noexcept nogil


cdef inline bint stopped(Worker* worker, intp work) noexcept nogil:
    """Whether the call was given up. Long loops ask this, with the elements they have done."""
    worker.unpolled += work
    if worker.unpolled >= POLL_WORK:
        poll(worker)
    return atomic_load(&worker.call.stopped) != 0


cdef inline void abandon(Worker* worker) noexcept nogil:
    atomic_store(&worker.call.stopped, 1)


cdef inline intp cut(intp total, intp part, intp parts) noexcept nogil:
    """Where a part starts when `total` things are shared out evenly."""
    if parts == 1:
        return total * part
    return total // parts * part + min(part, total % parts)


cdef inline void note(Path path) noexcept nogil:
    if tuning.tracing:
        atomic_store(&tuning.taken[<int>path], 1)
