"""A thread pool that survives fork, which OpenMP's does not.

threadpoolctl finds a library by its file name, hence the module's.
"""
cimport cython
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cpython.pythread cimport PyThread_type_lock
from cpython.time cimport perf_counter_ns

from cyops._loops.base.fetching cimport LINE
from cyops._loops.base.streaming cimport end_streaming
from cyops._loops.base.support cimport intp, relax

import os
import sys
import time


cdef extern from "Python.h" nogil:
    int PyErr_CheckSignals()
    void PyErr_SetString(object kind, const char* message)
    int Py_AddPendingCall(int (*body)(void*) noexcept nogil, void* argument)
    unsigned long PyThread_get_thread_ident()
    unsigned long PyThread_start_new_thread(void (*body)(void*) noexcept nogil, void* argument)
    PyThread_type_lock PyThread_allocate_lock()
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long micros, int interruptible)
    void PyThread_release_lock(PyThread_type_lock lock)
    const unsigned long PYTHREAD_INVALID_THREAD_ID

cdef extern from "cyops/_loops/base/placing.h" nogil:
    ctypedef struct Placement "cyops_placement":
        pass
    void begin_placement "cyops_begin_placement"(Placement* own)
    void keep_off_this_cpu "cyops_keep_off_this_cpu"(Placement* sleeper)
    void allow_every_cpu "cyops_allow_every_cpu"(Placement* own)

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t* environment)
    int fesetenv(const fenv_t* environment)

cdef enum:
    # A sleeping thread takes 12 to 60 us to wake, so it first waits this long for the next job.
    SPIN_MICROS = 100
    SIGNAL_MICROS = 100_000  # so that Ctrl-C is seen well within a second
    GIL_NANOS = 20_000  # shorter calls keep the GIL: winning it back can take milliseconds
    GRAIN_NANOS = 30_000  # of work for each thread: about what waking one costs

cdef enum ThreadState:
    IDLE
    ASLEEP
    ASSIGNED
    RUNNING
    AWAITED

cdef struct Job:
    Task task
    void* context
    Call* call
    intp tasks
    int threads
    atomic_llong claimed
    fenv_t float_mode

cdef struct PoolThread:
    atomic_llong state
    Job* job  # NULL tells the worker to exit
    PyThread_type_lock wake
    PyThread_type_lock done
    char* scratch
    Placement placement
    char padding[LINE]

cdef dict PATH_NAMES = {
    "planes": BY_PLANES, "columns": BY_COLUMNS, "owners": BY_OWNERS, "queues": BY_QUEUES,
    "copies": BY_COPIES, "search": BY_SEARCH, "rejection": BY_REJECTION, "alias": BY_ALIAS,
    "tiles": BY_TILES, "counters": BY_COUNTERS, "direct": BY_DIRECT_LOOP, "stages": BY_STAGES,
    "offsets": BY_OFFSETS, "pieces": BY_PIECES, "runs": BY_RUNS, "recentring": BY_RECENTRING,
    "width": BY_WIDTH, "value zones": BY_VALUE_ZONES, "ordinal zones": BY_ORDINAL_ZONES,
    "patterns": BY_PATTERNS, "lookups": BY_LOOKUPS, "sorting": BY_SORTING,
    "colliding": BY_COLLIDING, "crossing": BY_CROSSING, "listing": BY_LISTING,
    "marking": BY_MARKING, "filling": BY_FILLING, "poking": BY_POKING,
    "streaming": BY_STREAMING, "batching": BY_BATCHING,
    "direct table": BY_DIRECT_TABLE, "threads": ON_THREADS}
cdef PoolThread[MAX_THREADS] pool  # number 0 stands for the caller, and is unused
cdef int started = 1
cdef int forks = 0  # that led to this process
cdef atomic_llong busy, thread_limit, main_thread
cdef char* spare_scratch = NULL  # kept between calls, as allocating it would show in the shortest
cdef object spare_scratch_guard = object()
cdef double estimated_nanos = 0
atomic_store(&thread_limit, 1)


cdef int note_main_thread(void* unused) noexcept nogil:
    """Python makes this call on the main thread. Under gevent, `threading` names a greenlet."""
    atomic_store(&main_thread, <long long>PyThread_get_thread_ident())
    return 0


cdef inline char* aligned(char* scratch) noexcept nogil:
    return scratch + -<size_t>scratch % LINE


cdef long long micros() noexcept nogil:
    return perf_counter_ns() // 1000


cdef bint swap_state(atomic_llong* state, long long old, long long new) noexcept nogil:
    return atomic_compare_exchange_strong(state, &old, new)


cdef void spin_while(atomic_llong* state, long long value) noexcept nogil:
    cdef long long since = micros()
    while atomic_load(state) == value and micros() - since < SPIN_MICROS:
        relax()


cdef int handle_signals(Call* call) noexcept:
    """Returns -1 with an exception set, which `run` passes on."""
    cdef int before = forks
    if PyErr_CheckSignals() < 0:
        return -1
    if forks != before and call.shared:
        PyErr_SetString(
            RuntimeError, b"a signal handler forked during this call, and the child process has "
            b"lost the threads that were working on it")
        return -1
    return 0


cdef void poll(Worker* worker) noexcept nogil:
    """Now and then, let Python handle its signals.

    Only the main thread does. Another has none to handle, and may be a daemon that has outlived
    the interpreter, so that to ask for the GIL would crash.
    """
    cdef Call* call = worker.call
    worker.unpolled = 0
    if <long long>PyThread_get_thread_ident() != atomic_load(&main_thread) or call.interrupted:
        return
    cdef long long now = micros()
    if call.last_poll == 0:
        call.last_poll = now
    elif now - call.last_poll >= SIGNAL_MICROS:
        call.last_poll = now
        with gil:
            call.interrupted = handle_signals(call) < 0
        if call.interrupted:
            abandon(worker)


cdef void drain(Job* job, int thread, char* scratch) noexcept nogil:
    cdef Worker worker = Worker(job.call, thread, 0, scratch)
    cdef intp task = thread - job.threads
    while not stopped(&worker, 0):
        task = task + job.threads if tuning.round_robin else atomic_fetch_add(&job.claimed, 1)
        if task >= job.tasks:
            break
        job.task(job.context, task, &worker)
    end_streaming()


cdef void work(void* argument) noexcept nogil:
    cdef PoolThread* member = <PoolThread*>argument
    cdef bint leaving = False
    begin_placement(&member.placement)
    while not leaving:
        spin_while(&member.state, IDLE)
        if swap_state(&member.state, IDLE, ASLEEP):
            PyThread_acquire_lock_timed(member.wake, -1, 0)
            allow_every_cpu(&member.placement)
        elif swap_state(&member.state, ASSIGNED, RUNNING):
            leaving = member.job == NULL
            if not leaving:
                fesetenv(&member.job.float_mode)  # flush-to-zero must not depend on the thread
                drain(member.job, <int>(member - pool), aligned(member.scratch))
            if atomic_exchange(&member.state, IDLE) == AWAITED:
                PyThread_release_lock(member.done)


cdef PyThread_type_lock held_lock() noexcept nogil:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock != NULL:
        PyThread_acquire_lock_timed(lock, 0, 0)
    return lock


cdef void start_workers(int threads) noexcept nogil:
    """Start what can be started. With fewer workers a job only takes longer."""
    global started
    cdef PoolThread* member
    while started < threads:
        member = &pool[started]
        if member.wake == NULL:
            member.wake = held_lock()
        if member.done == NULL:
            member.done = held_lock()
        if member.scratch == NULL:
            member.scratch = <char*>PyMem_RawMalloc(SCRATCH_BYTES + LINE)
        atomic_store(&member.state, IDLE)
        if (member.wake == NULL or member.done == NULL or member.scratch == NULL
                or PyThread_start_new_thread(work, member) == PYTHREAD_INVALID_THREAD_ID):
            return
        started += 1


cdef void assign(PoolThread* member, Job* job) noexcept nogil:
    member.job = job
    if atomic_exchange(&member.state, ASSIGNED) == ASLEEP:
        keep_off_this_cpu(&member.placement)
        PyThread_release_lock(member.wake)


cdef void await_member(PoolThread* member, Worker* worker) noexcept nogil:
    cdef int before = forks
    while tuning.round_robin and atomic_load(&member.state) == ASSIGNED:
        PyThread_acquire_lock_timed(member.done, SPIN_MICROS, 0)  # a nap: nobody releases it yet
    if swap_state(&member.state, ASSIGNED, IDLE):
        return  # it woke too late to help
    spin_while(&member.state, RUNNING)
    if swap_state(&member.state, RUNNING, AWAITED):
        while not PyThread_acquire_lock_timed(member.done, SIGNAL_MICROS, 0):
            poll(worker)
            if forks != before:
                return
        atomic_load(&member.state)  # orders the worker's writes in a way that ThreadSanitizer sees


cdef void spread(Task task, void* context, intp tasks, int threads, Worker* worker) noexcept nogil:
    """Run the tasks, in any order, on this thread and on workers; alone if the pool is busy."""
    cdef Job job
    cdef Worker alone
    cdef intp i
    cdef int before = forks
    threads = <int>min(threads, tasks)
    if threads <= 1 or not swap_state(&busy, 0, 1):
        alone = Worker(worker.call, 0, worker.unpolled, worker.scratch)
        for i in range(tasks):
            if stopped(&alone, 0):
                break
            task(context, i, &alone)
        worker.unpolled = alone.unpolled
        end_streaming()
        return
    if started < threads:
        start_workers(threads)
    job.threads = threads = min(threads, started)
    job.task, job.context, job.call, job.tasks = task, context, worker.call, tasks
    atomic_store(&job.claimed, 0)
    fegetenv(&job.float_mode)
    note(ON_THREADS)
    job.call.shared = True
    for i in range(1, threads):
        assign(&pool[i], &job)
    drain(&job, 0, worker.scratch)
    # A signal handler may have forked. In the child the workers are gone, and the pool is new.
    for i in range(1, threads):
        if forks == before:
            await_member(&pool[i], worker)
    job.call.shared = False
    if forks == before:
        atomic_store(&busy, 0)


cdef inline char* swap_spare_scratch(char* scratch) noexcept:
    global spare_scratch
    with cython.critical_section(spare_scratch_guard):  # with the GIL, this costs nothing
        scratch, spare_scratch = spare_scratch, scratch
    return scratch


cdef int run(Task task, void* context, intp tasks, int threads, double nanoseconds) except -1:
    """`spread`, for a caller that holds the GIL. Returns 1 if a task abandoned the call."""
    global estimated_nanos
    cdef Call call
    cdef bint brief = threads <= 1 and nanoseconds < GIL_NANOS
    if not brief and PyErr_CheckSignals() < 0:  # a call may be many runs, each too short to look
        return -1
    cdef char* scratch = swap_spare_scratch(NULL)
    if scratch == NULL:
        scratch = <char*>PyMem_RawMalloc(SCRATCH_BYTES + LINE)
    if scratch == NULL:
        raise MemoryError(f"the call needs {SCRATCH_BYTES} bytes to work in")
    cdef Worker worker = Worker(&call, 0, 0, aligned(scratch))
    call.stopped, call.interrupted, call.shared, call.last_poll = 0, False, False, 0
    if tuning.tracing:
        estimated_nanos += nanoseconds
    if brief:
        spread(task, context, tasks, 1, &worker)
    else:
        with nogil:
            spread(task, context, tasks, threads, &worker)
    scratch = swap_spare_scratch(scratch)
    if scratch != NULL:
        PyMem_RawFree(scratch)
    return -1 if call.interrupted else <int>atomic_load(&call.stopped)


cdef int threads_for(double nanoseconds) noexcept nogil:
    """How many threads are worth waking for this much serial work.

    The factors in the callers' costs are nanoseconds on one thread. They are rounded estimates, and
    `python -m bench.costs` holds them against the clock.
    """
    if nanoseconds < 2 * tuning.grain:
        return 1
    return <int>min(nanoseconds / tuning.grain, <double>atomic_load(&thread_limit))


cdef int report(str subject, str plan) except -1:
    """Callers ask `tuning.printing` first, so that no text is made in vain."""
    print(f"cyops: {subject}: {plan}", file=sys.stderr)
    return 0


def get_limit():
    return atomic_load(&thread_limit)


def set_limit(threads):
    atomic_store(&thread_limit, min(threads, MAX_THREADS))


def tune(*, grain=GRAIN_NANOS, strategy=None, direct=True, backups=True, round_robin=False):
    """For tests: force a way of running. Without arguments, restore the defaults."""
    tuning.grain, tuning.direct, tuning.backups, tuning.round_robin = (grain, direct, backups,
                                                                       round_robin)
    tuning.strategy = FREE if strategy is None else PATH_NAMES[strategy]


def trace():
    """For tests: the paths taken since the last call, and the nanoseconds that costs foretold."""
    global estimated_nanos
    tuning.tracing = True
    nanos, estimated_nanos = estimated_nanos, 0
    taken = {name for name, path in PATH_NAMES.items() if atomic_exchange(&tuning.taken[path], 0)}
    return taken, nanos


def _retire_workers():
    # Python warns of a fork with live threads. If the pool is busy, the warning is deserved.
    global started
    cdef int thread
    if not swap_state(&busy, 0, 1):
        return
    try:
        for thread in range(1, started):
            assign(&pool[thread], NULL)
        for thread in range(1, started):
            while atomic_load(&pool[thread].state) != IDLE:
                relax()
        if started > 1:
            started = 1
            time.sleep(0.001)  # the threads are detached, so their exit cannot be joined
    finally:
        atomic_store(&busy, 0)


def _forget_workers():
    global started, forks
    cdef int thread
    started, forks = 1, forks + 1
    note_main_thread(NULL)
    for thread in range(MAX_THREADS):
        pool[thread].wake = pool[thread].done = NULL  # a lost thread may have left them held
    atomic_store(&busy, 0)


tune()
tuning.printing = os.environ.get("CYOPS_TRACE", "") not in ("", "0")
Py_AddPendingCall(note_main_thread, NULL)
if os.name == "posix":
    os.register_at_fork(before=_retire_workers, after_in_child=_forget_workers)
