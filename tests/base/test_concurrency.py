"""Threads, fork, Ctrl-C and exit, while the pool is at work."""

import contextlib
import importlib.util
import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cyops
from cyops._core.base.cyops_pool import tune
from tests.calls import digest, good_calls
from tests.conftest import SPLIT_ALL
from tests.processes import apart, linux_only, output_of, posix_only


@contextlib.contextmanager
def meanwhile(*chores):
    """Repeat each chore on a thread of its own."""
    done = threading.Event()

    def repeat(chore):
        while not done.is_set():
            chore()

    with ThreadPoolExecutor(len(chores)) as pool:
        running = [pool.submit(repeat, chore) for chore in chores]
        try:
            yield
        finally:
            done.set()
    for chore in running:
        chore.result()


def test_eight_threads_call_at_once(strategy):
    calls = good_calls(4000)
    want = digest(calls)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(digest, [calls] * 16)) == [want] * 16


def test_the_thread_count_changes_during_calls(force):
    force(2, grain=SPLIT_ALL)
    calls, counts = good_calls(4000), np.random.default_rng(0)
    want = digest(calls)

    def change():
        cyops.set_num_threads(counts.integers(1, 9))
        os.sched_yield()

    with meanwhile(change):
        assert [digest(calls) for _ in range(3)] == [want] * 3


def test_a_sampler_is_updated_while_others_draw(force):
    force(2, grain=SPLIT_ALL)
    sampler = cyops.LearnedUnigramSampler(64)

    def draw():
        assert np.unique(sampler.draw(64, unique=True)).size == 64

    with meanwhile(draw, draw), ThreadPoolExecutor(4) as pool:
        list(pool.map(sampler.update, [[7, 7]] * 200))
    assert sampler.probability(7) == 401 / 464


@pytest.mark.racy
@pytest.mark.parametrize("dtype", ["i1", "i4", "i8"])
def test_rewritten_indices_never_write_outside_the_target(dtype, strategy):
    n, size = 30_000, 50
    indices, ones = np.zeros(n, dtype), np.ones((n, 3))
    good, bad = np.arange(n) % size, np.resize([-size, -1, size, 2 * size], n)
    fenced = np.zeros((5, size, 3))
    flat, target = fenced[2].reshape(-1)[:size], fenced[2]
    codes = np.zeros((n + 4, size), "i1")
    sampler = cyops.UnigramSampler(np.ones(size))

    def rewrite():
        indices[n // 2 :] = bad[n // 2 :]
        indices[:] = good

    calls = [
        lambda: cyops.scatter_add(flat, indices, ones[:, 0]),
        lambda: cyops.scatter_update(target, indices, ones),
        lambda: cyops.scatter_add(target, (indices, indices % 3), 1.0, mode="drop"),
        lambda: cyops.scatter_add(target, good, ones[:size], gather=indices),
        lambda: cyops.one_hot(indices, size, out=codes[2:-2]),
        lambda: cyops.bincount(indices, maxlength=2 * size),
        lambda: cyops.segment_softmax(ones, indices, size),
        lambda: sampler.probability(indices),
        lambda: cyops.LearnedUnigramSampler(size).update(indices),
        lambda: cyops.compute_accidental_hits(indices, good[:size]),
    ]
    with meanwhile(rewrite):
        for call in calls * 4:
            with contextlib.suppress(IndexError, ValueError):
                call()
    assert not fenced[[0, 1, 3, 4]].any()
    assert not codes[[0, 1, -2, -1]].any()


def fork_under_load(forks, with_torch):
    """How many children gave the parent's answers, and how many distinct unseeded draws."""
    warnings.simplefilter("ignore", DeprecationWarning)  # of fork with threads, which is the test
    if with_torch:
        import torch

        torch.ones(500, 500).exp().sum()
    cyops.set_num_threads(3)
    tune(grain=SPLIT_ALL)
    calls = good_calls(2000)
    want, right = digest(calls), 0
    reader, writer = os.pipe()
    with meanwhile(lambda: digest(calls), lambda: digest(calls)):
        for _ in range(forks):
            if not (child := os.fork()):
                signal.alarm(120)
                os.write(writer, cyops.UniformSampler(2**53).draw(1).tobytes())
                os._exit(digest(calls) != want)
            right += os.waitpid(child, 0)[1] == 0
    return right, np.unique(np.frombuffer(os.read(reader, 8 * forks), "i8")).size


@posix_only
@pytest.mark.parametrize("forks", [20, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("with_torch", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_fork_while_other_threads_are_in_calls(forks, with_torch):
    if with_torch and not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    assert apart(fork_under_load, forks, with_torch) == repr((forks, forks))


@posix_only
def test_fork_after_a_threaded_call_gives_no_warning():
    code = """if True:
        import os, warnings, numpy as np, cyops
        warnings.simplefilter("error")
        x = np.ones(10**7, "i1")
        cyops.bincount(x)
        if not os.fork():
            os._exit(int(cyops.bincount(x)[1] != x.size))
        print(os.wait()[1], cyops.bincount(x)[1])
    """
    assert output_of(code, CYOPS_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1") == "0 10000000"


def interrupt_endless_calls(threads):
    """Each call would take hours. Gives the number that Ctrl-C ended."""
    cyops.set_num_threads(threads)
    ids = np.broadcast_to(np.arange(1024), (2**34, 1024))
    logits = np.broadcast_to(np.float32(0), (2**20, 2**24))
    wide = np.zeros((1, 2**22), "f4")
    endless = [
        lambda: cyops.scatter_add(np.zeros(1024), ids, 1.0),
        lambda: cyops.scatter_add(wide, ids, 1.0, mode="wrap"),
        lambda: cyops.bincount(ids),
        lambda: cyops.segment_reduce(np.broadcast_to(1.0, ids.shape), ids, 1024, "var"),
        lambda: cyops.categorical(logits),
        lambda: cyops.categorical(logits, 2, top_k=5, top_p=0.5, replace=False),
        lambda: cyops.UniformSampler(9999).draw((2**24, 1), exclude=ids[: 2**24]),
    ]
    calls = good_calls(100_000)
    want, ended = digest(calls), 0
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for call in endless:
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            call()
        except KeyboardInterrupt:
            ended += 1
    return ended, digest(calls) == want


@posix_only
@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_ends_a_call_and_leaves_the_pool_sound(threads):
    assert apart(interrupt_endless_calls, threads) == "(7, True)"


@pytest.mark.parametrize("busy", [False, True])
def test_exit_with_workers_alive(busy):
    code = f"""if True:
        import threading, time, numpy as np, cyops
        ids = np.broadcast_to(np.arange(1024), (2**34, 1024))
        print(cyops.bincount(ids[:10_000])[0])
        if {busy}:
            threading.Thread(target=cyops.bincount, args=[ids], daemon=True).start()
            time.sleep(0.05)
    """
    assert output_of(code, CYOPS_NUM_THREADS="4") == "10000"


@linux_only
def test_a_daemon_threads_call_outlives_the_interpreter():
    code = """if True:
        import ctypes, threading, time, numpy as np, cyops
        ids = np.broadcast_to(np.arange(1024), (2**34, 1024))
        libc = ctypes.CDLL(None)
        libc.__cxa_atexit(libc.usleep, 300_000, None)  # the process lingers once Python is gone
        threading.Thread(target=cyops.bincount, args=[ids], daemon=True).start()
        time.sleep(0.005)
        print("leaving")
    """
    assert output_of(code, CYOPS_NUM_THREADS="2") == "leaving"
