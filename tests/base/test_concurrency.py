"""Threads, fork, Ctrl-C and exit, while the pool is at work."""

import contextlib
import functools
import importlib.util
import os
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cyops
from cyops import compat
from cyops._core.base.cyops_pool import tune
from tests.calls import digest, good_calls
from tests.conftest import SPLIT_ALL
from tests.processes import apart, linux_only, output_of, posix_only

ENDLESS = np.broadcast_to(np.arange(1024), (2**34, 1024))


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


@pytest.mark.may_miss("planes")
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
        time.sleep(0)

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


@pytest.mark.may_miss("planes")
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
        lambda: cyops.scatter_mul(target, indices, ones, mode="drop"),
        lambda: cyops.scatter_add(target, (indices, indices % 3), 1.0, mode="drop"),
        lambda: cyops.scatter_add(target, good, ones[:size], gather=indices),
        lambda: compat.add.at(flat, indices, ones[:, 0]),
        lambda: cyops.one_hot(indices, size, out=codes[2:-2]),
        lambda: cyops.bincount(indices, maxlength=2 * size),
        lambda: cyops.segment_softmax(ones, indices, size),
        lambda: cyops.segment_reduce(ones[:, 0], indices, size, ("var", "argmax", "median")),
        lambda: cyops.segment_scan(ones[:, 0], indices, size),
        lambda: cyops.segment_sort(indices, size),
        lambda: cyops.segment_reduce(ones[:size], offsets=[0, n], gather=indices),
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


@pytest.mark.racy
@pytest.mark.parametrize("row", [(), (3,)])
def test_rewritten_offsets_and_sorted_ids_never_reach_outside_the_values(row, threads):
    """Beyond the values lies NaN, so a stray read shows. The sanitizers see a stray write."""
    n = 60_000
    values = np.full((3 * n, *row), np.nan)[n:-n]
    values[...] = 1
    good, rising = np.arange(0, n + 1, 6), np.arange(n) // 6
    offsets, ids = good.copy(), rising.copy()

    def rewrite():
        for bad in -n // 2, 2 * n, n // 2, 2**62:
            offsets[1::7], ids[1::999] = bad, bad
            offsets[:], ids[:] = good, rising

    with meanwhile(rewrite):
        for segments in [{"offsets": offsets}, {"segment_ids": ids, "num_segments": n // 6}] * 8:
            for call in (
                functools.partial(cyops.segment_reduce, op=("sum", "max"), fill_value=(0, 0)),
                cyops.segment_softmax,
                cyops.segment_scan,
            ):
                with contextlib.suppress(IndexError, ValueError):
                    assert not np.isnan(call(values, **segments)).any()
            with contextlib.suppress(IndexError, ValueError):
                cyops.segment_reduce(values, op="median", **segments)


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


@linux_only
@pytest.mark.parametrize("planted", [0, 1])
def test_no_worker_is_alive_at_a_fork(planted):
    """Python warns of a fork with live threads, but turns no such warning into an error."""
    code = f"""if True:
        import os, threading, time, numpy as np
        alive = lambda: print(len(os.listdir("/proc/self/task")) - others, flush=True)
        others = len(os.listdir("/proc/self/task"))
        os.register_at_fork(before=lambda: (time.sleep(0.2), alive()))  # runs after cyops's own
        import warnings, cyops
        warnings.simplefilter("ignore" if {planted} else "always")
        x = np.ones(10**7, "i1")
        cyops.bincount(x)
        alive()
        if {planted}:
            threading.Thread(target=time.sleep, args=[99], daemon=True).start()
        if not os.fork():
            os._exit(int(cyops.bincount(x)[1] != x.size))
        print(os.wait()[1], cyops.bincount(x)[1])
    """
    seen = output_of(code, CYOPS_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1").split()
    assert seen == ["1", str(planted), "0", "10000000"]


def fork_in_a_handler(threads):
    """What becomes of an endless call in the child. The parent is interrupted."""
    warnings.simplefilter("ignore", DeprecationWarning)
    cyops.set_num_threads(threads)
    calls, statuses = good_calls(100_000), []
    want = digest(calls)

    def handler(number, frame):
        if child := os.fork():
            statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, lambda *_: os._exit(7))
        signal.setitimer(signal.ITIMER_REAL, 0.2 if threads == 1 else 120)

    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        cyops.scatter_add(np.zeros(1024, int), ENDLESS, np.arange(1024), mode="wrap")
    except RuntimeError as error:
        os._exit(5 if "forked" in str(error) and digest(calls) == want else 1)
    except KeyboardInterrupt:
        return statuses, digest(calls) == want


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize(("threads", "status"), [(1, 7), (3, 5)])
def test_a_fork_in_a_signal_handler_goes_on_alone_or_raises(threads, status):
    assert apart(fork_in_a_handler, threads) == f"([{status}], True)"


def errors_of_a_handler():
    """compat must not take them for its own, and hand the call to NumPy."""
    seen = []
    for error in ValueError, IndexError:

        def handler(number, frame, error=error):
            raise error("from the handler")

        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(error) as raised:
            compat.add.at(np.zeros(1024), ENDLESS, 1.0)
        seen.append(str(raised.value))
    return seen


@posix_only
def test_compat_passes_on_what_a_signal_handler_raises():
    assert apart(errors_of_a_handler) == repr(["from the handler"] * 2)


@posix_only
@pytest.mark.parametrize(
    "prelude",
    [
        # What gevent's patch_all() does: the main thread gets the id of a greenlet.
        "import threading; threading.main_thread()._ident = 1",
        "import threading; t = threading.Thread(target=__import__, args=['cyops']); t.start(); "
        "t.join()",
    ],
)
def test_ctrl_c_wherever_cyops_was_imported(prelude):
    code = f"""if True:
        {prelude}
        import os, signal, numpy as np, cyops
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        cyops.scatter_add(np.zeros(9), np.broadcast_to(range(9), (2**40, 9)), 1.0, mode="wrap")
    """
    assert output_of(code) == ""


def interrupt_endless_calls(threads):
    """Each call would take hours. Gives the number that Ctrl-C ended."""
    cyops.set_num_threads(threads)
    ids = ENDLESS
    logits = np.broadcast_to(np.float32(0), (2**20, 2**24))
    wide = np.zeros((1, 2**22), "f4")
    endless = [
        lambda: cyops.scatter_add(np.zeros(1024), ids, 1.0),
        lambda: cyops.scatter_add(wide, ids, 1.0, mode="wrap"),
        lambda: cyops.bincount(ids),
        lambda: cyops.segment_reduce(np.broadcast_to(1.0, ids.shape), ids, 1024, "var"),
        lambda: cyops.segment_reduce(np.broadcast_to(1.0, 2**50), offsets=[0, 9, 2**50]),
        lambda: cyops.segment_reduce(np.broadcast_to(1.0, ids.shape), ids, 1024, "median"),
        lambda: cyops.value_counts(ids),
        lambda: cyops.value_counts(np.broadcast_to(np.array("a", object), ids.shape)),
        lambda: cyops.histogram(ids, 7, (0, 999)),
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
@pytest.mark.parametrize("threads", [pytest.param(1, marks=pytest.mark.slow), 3])
def test_ctrl_c_ends_a_call_and_leaves_the_pool_sound(threads):
    assert apart(interrupt_endless_calls, threads) == "(12, True)"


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
