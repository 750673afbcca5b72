"""A thread pool that survives fork, which OpenMP's does not.

threadpoolctl finds a library by its file name, hence the module's.
"""
from cpython.pythread cimport PyThread_type_lock

from cyops._loops.base.support cimport intp, relax

import os
import threading
import time


cdef extern from "Python.h" nogil:
    int PyErr_CheckSignals()
    unsigned long PyThread_get_thread_ident()
    unsigned long PyThread_start_new_thread(void (*body)(void*) noexcept nogil, void* argument)
    PyThread_type_lock PyThread_allocate_lock()
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long micros, int interruptible)
    void PyThread_release_lock(PyThread_type_lock lock)
    const unsigned long PYTHREAD_INVALID_THREAD_ID

cdef extern from "<time.h>" nogil:
    struct timespec:
        long long tv_sec
        long tv_nsec
    int timespec_get(timespec* now, int base)
    const int TIME_UTC

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t* environment)
    int fesetenv(const fenv_t* environment)

cdef enum:
    # A sleeping thread takes 12 to 60 us to wake, so it first waits this long for the next job.
    SPIN_MICROS = 100
    SIGNAL_MICROS = 100_000
    GIL_NANOS = 20_000  # shorter calls keep the GIL: winning it back can take milliseconds
    GRAIN_NANOS = 30_000

cdef enum WorkerState:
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

cdef struct Worker:
    atomic_llong state
    Job* job  # NULL tells the worker to exit
    PyThread_type_lock wake
    PyThread_type_lock done
    char padding[96]

cdef Worker[MAX_THREADS] workers  # thread 0 stands for the caller, and is unused
cdef int started = 1
cdef unsigned long main_thread = threading.main_thread().ident
cdef atomic_llong busy, thread_limit
atomic_store(&thread_limit, 1)


cdef long long micros() noexcept nogil:
    cdef timespec now
    timespec_get(&now, TIME_UTC)
    return now.tv_sec * 1_000_000LL + now.tv_nsec // 1000


cdef bint swap_state(atomic_llong* state, long long old, long long new) noexcept nogil:
    return atomic_compare_exchange_strong(state, &old, new)


cdef void spin_while(atomic_llong* state, long long value) noexcept nogil:
    cdef long long since = micros()
    while atomic_load(state) == value and 0 <= micros() - since < SPIN_MICROS:
        relax()


cdef void poll(Turn* turn) noexcept nogil:
    """Now and then, let Python handle its signals.

    Only the main thread does. Another has none to handle, and may be a daemon that has outlived
    the interpreter, so that to ask for the GIL would crash.
    """
    cdef Call* call = turn.call
    turn.unpolled = 0
    if PyThread_get_thread_ident() != main_thread or call.interrupted:
        return
    cdef long long now = micros()
    if call.last_poll == 0:
        call.last_poll = now
    elif not 0 <= now - call.last_poll < SIGNAL_MICROS:
        call.last_poll = now
        with gil:
            call.interrupted = PyErr_CheckSignals() < 0
        if call.interrupted:
            abandon(turn)


cdef void drain(Job* job, int thread) noexcept nogil:
    cdef Turn turn = Turn(job.call, thread, 0)
    cdef intp task = thread - job.threads
    while not stopped(&turn, 0):
        task = task + job.threads if tuning.dealt else atomic_fetch_add(&job.claimed, 1)
        if task >= job.tasks:
            break
        job.task(job.context, task, &turn)


cdef void work(void* argument) noexcept nogil:
    cdef Worker* worker = <Worker*>argument
    cdef bint leaving = False
    while not leaving:
        spin_while(&worker.state, IDLE)
        if swap_state(&worker.state, IDLE, ASLEEP):
            PyThread_acquire_lock_timed(worker.wake, -1, 0)
        elif swap_state(&worker.state, ASSIGNED, RUNNING):
            leaving = worker.job == NULL
            if not leaving:
                fesetenv(&worker.job.float_mode)  # flush-to-zero must not depend on the thread
                drain(worker.job, <int>(worker - workers))
            if atomic_exchange(&worker.state, IDLE) == AWAITED:
                PyThread_release_lock(worker.done)


cdef PyThread_type_lock held_lock() noexcept nogil:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock != NULL:
        PyThread_acquire_lock_timed(lock, 0, 0)
    return lock


cdef void start_workers(int threads) noexcept nogil:
    """Start what can be started. With fewer workers a job only takes longer."""
    global started
    cdef Worker* worker
    while started < threads:
        worker = &workers[started]
        if worker.wake == NULL:
            worker.wake = held_lock()
        if worker.done == NULL:
            worker.done = held_lock()
        atomic_store(&worker.state, IDLE)
        if (worker.wake == NULL or worker.done == NULL
                or PyThread_start_new_thread(work, worker) == PYTHREAD_INVALID_THREAD_ID):
            return
        started += 1


cdef void assign(Worker* worker, Job* job) noexcept nogil:
    worker.job = job
    if atomic_exchange(&worker.state, ASSIGNED) == ASLEEP:
        PyThread_release_lock(worker.wake)


cdef void await_worker(Worker* worker, Turn* turn) noexcept nogil:
    while tuning.dealt and atomic_load(&worker.state) == ASSIGNED:
        PyThread_acquire_lock_timed(worker.done, SPIN_MICROS, 0)  # a nap: nobody releases it yet
    if swap_state(&worker.state, ASSIGNED, IDLE):
        return  # it woke too late to help
    spin_while(&worker.state, RUNNING)
    if swap_state(&worker.state, RUNNING, AWAITED):
        while not PyThread_acquire_lock_timed(worker.done, SIGNAL_MICROS, 0):
            poll(turn)
        atomic_load(&worker.state)  # orders the worker's writes in a way that ThreadSanitizer sees


cdef void spread(Task task, void* context, intp tasks, int threads, Turn* turn) noexcept nogil:
    """Run the tasks, in any order, on this thread and on workers; alone if the pool is busy."""
    cdef Job job
    cdef Turn alone
    cdef intp i
    threads = <int>min(threads, tasks)
    if threads <= 1 or not swap_state(&busy, 0, 1):
        alone = Turn(turn.call, 0, turn.unpolled)
        for i in range(tasks):
            if stopped(&alone, 0):
                break
            task(context, i, &alone)
        turn.unpolled = alone.unpolled
        return
    if started < threads:
        start_workers(threads)
    job.threads = threads = min(threads, started)
    job.task, job.context, job.call, job.tasks = task, context, turn.call, tasks
    atomic_store(&job.claimed, 0)
    fegetenv(&job.float_mode)
    for i in range(1, threads):
        assign(&workers[i], &job)
    drain(&job, 0)
    for i in range(1, threads):
        await_worker(&workers[i], turn)
    atomic_store(&busy, 0)


cdef int run(Task task, void* context, intp tasks, int threads, double nanoseconds) except -1:
    """`spread`, for a caller that holds the GIL. Returns 1 if a task abandoned the call."""
    cdef Call call
    cdef Turn turn = Turn(&call, 0, 0)
    call.stopped, call.interrupted, call.last_poll = 0, False, 0
    if threads <= 1 and nanoseconds < GIL_NANOS:
        spread(task, context, tasks, 1, &turn)
    elif PyErr_CheckSignals() < 0:  # a call may be many runs, each too short to look
        return -1
    else:
        with nogil:
            spread(task, context, tasks, threads, &turn)
    return -1 if call.interrupted else <int>atomic_load(&call.stopped)


cdef int threads_for(double nanoseconds) noexcept nogil:
    """How many threads are worth waking for this much serial work."""
    if nanoseconds < 2 * tuning.grain:
        return 1
    return <int>min(nanoseconds / tuning.grain, <double>atomic_load(&thread_limit))


def get_limit():
    return atomic_load(&thread_limit)


def set_limit(threads):
    atomic_store(&thread_limit, min(threads, MAX_THREADS))


def tune(*, grain=GRAIN_NANOS, strategy=None, direct=True, backups=True, dealt=False):
    """For tests: force a way of running. Without arguments, restore the defaults."""
    tuning.grain, tuning.direct, tuning.backups, tuning.dealt = grain, direct, backups, dealt
    tuning.strategy = {
        None: FREE, "planes": FORCE_PLANES, "columns": FORCE_COLUMNS, "owners": FORCE_OWNERS,
        "queues": FORCE_QUEUES, "copies": FORCE_COPIES, "search": FORCE_SEARCH,
        "rejection": FORCE_REJECTION, "alias": FORCE_ALIAS,
    }[strategy]


def _retire_workers():
    # Python warns of a fork with live threads. If the pool is busy, the warning is deserved.
    global started
    cdef int thread
    if not swap_state(&busy, 0, 1):
        return
    try:
        for thread in range(1, started):
            assign(&workers[thread], NULL)
        for thread in range(1, started):
            while atomic_load(&workers[thread].state) != IDLE:
                relax()
        if started > 1:
            started = 1
            time.sleep(0.001)  # the threads are detached, so their exit cannot be joined
    finally:
        atomic_store(&busy, 0)


def _forget_workers():
    global started, main_thread
    cdef int thread
    started, main_thread = 1, PyThread_get_thread_ident()
    for thread in range(MAX_THREADS):
        workers[thread].wake = workers[thread].done = NULL  # a lost thread may have left them held
    atomic_store(&busy, 0)


tune()
if os.name == "posix":
    os.register_at_fork(before=_retire_workers, after_in_child=_forget_workers)
