"""Too little memory, leaks, memory maps, and sizes past 32 bits."""

import contextlib
import gc
import os
import platform
import sys
from pathlib import Path

import numpy as np
import pytest

import cyops
from cyops._core.base.cyops_pool import tune
from tests.calls import bad_calls, digest, good_calls
from tests.conftest import SPLIT_ALL
from tests.oracles import assert_same_bits
from tests.processes import apart, linux_only, unsanitized


def memory_in_use():
    """The address space and the resident memory, in bytes."""
    pages = Path("/proc/self/statm").read_text().split()[:2]
    return [int(count) * os.sysconf("SC_PAGE_SIZE") for count in pages]


@contextlib.contextmanager
def room_for(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (memory_in_use()[0] + size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def threads_started_with_and_without_room():
    calls, started = good_calls(2000), []
    cyops.set_num_threads(1)
    want = digest(calls)
    cyops.set_num_threads(4)
    tune(grain=SPLIT_ALL)
    for limit in room_for(1 << 22), contextlib.nullcontext():  # a stack takes 8 MiB
        before = len(os.listdir("/proc/self/task"))
        with limit:
            assert digest(calls) == want
        started.append(len(os.listdir("/proc/self/task")) - before)
    return started


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="musl's stacks fit in the room")
@unsanitized
def test_calls_run_serially_when_no_thread_can_start():
    assert apart(threads_started_with_and_without_room) == "[0, 3]"


def outcomes_as_memory_runs_out():
    """Every call gives its answer or a MemoryError, and then the target is as it was."""
    cyops.set_num_threads(2)
    calls, outcomes = good_calls(100_000), set()
    ids = np.arange(8_000_000) % 500_000
    target = np.zeros(500_000, int)
    calls["in place"] = lambda: cyops.scatter_add(target, ids, ids)
    for name, call in calls.items():
        want = call().copy()
        for size in 0, 1 << 20, 1 << 22, 1 << 24, 1 << 27:
            target[:] = 0
            try:
                with room_for(size):
                    got = call()
            except MemoryError:
                assert not target.any()
                outcomes.add((name, "refused"))
            else:
                assert_same_bits(got, want)
                outcomes.add((name, "done"))
    assert all((name, "done") in outcomes for name in calls)
    return ("in place", "refused") in outcomes


@linux_only
@unsanitized
def test_a_failed_allocation_is_a_clean_error():
    # A fixed threshold stops glibc from keeping freed memory, which the cap would not count.
    assert apart(outcomes_as_memory_runs_out, MALLOC_MMAP_THRESHOLD_="65536") == "True"


def growth_over(rounds):
    """Python's blocks, references to shared objects, and resident megabytes that calls add."""
    good, bad = good_calls(16), bad_calls()
    shared = [np.dtype(code) for code in "?BilLfD"]  # NumPy 2.4 itself leaks float64's

    def measure_after(rounds):
        for _ in range(rounds):
            digest(good)
            for call in bad.values():
                with pytest.raises((IndexError, TypeError, ValueError)):
                    call()
        gc.collect()
        references = sum(map(sys.getrefcount, shared))
        return np.array([sys.getallocatedblocks(), references, memory_in_use()[1] >> 20])

    before = measure_after(200)
    return (measure_after(rounds) - before).tolist()


@linux_only
@unsanitized
@pytest.mark.parametrize("rounds", [1000, pytest.param(50_000, marks=pytest.mark.slow)])
def test_no_leak(rounds):
    """A round is 22 calls, 8 of which fail."""
    blocks, references, megabytes = map(int, apart(growth_over, rounds).strip("[]").split(","))
    assert blocks < 300
    assert abs(references) < 50
    assert megabytes <= 1


def test_memory_maps(tmp_path, threads):
    ids = np.random.default_rng(0).integers(100, size=20_000)
    np.save(tmp_path / "ids.npy", ids)
    mapped = np.load(tmp_path / "ids.npy", "r")
    target = np.lib.format.open_memmap(tmp_path / "sums.npy", "w+", float, (100,))
    codes = np.lib.format.open_memmap(tmp_path / "codes.npy", "w+", bool, (ids.size, 100))
    assert cyops.scatter_add(target, mapped, mapped) is target
    assert cyops.one_hot(mapped, 100, out=codes) is codes
    target.flush()
    codes.flush()
    assert_same_bits(np.load(tmp_path / "sums.npy"), np.bincount(ids, ids))
    assert_same_bits(np.load(tmp_path / "codes.npy"), ids[:, None] == np.arange(100))
    assert_same_bits(cyops.bincount(mapped), np.bincount(ids))
    assert_same_bits(cyops.categorical(mapped, 9, seed=1), cyops.categorical(ids, 9, seed=1))
    with pytest.raises(ValueError, match="read-only"):
        cyops.scatter_add(mapped, [0], 1)


HUGE = 2**31 + 9


@pytest.fixture(params=[1, 2])
def few_threads(request, force):
    force(request.param)


@pytest.mark.slow
@pytest.mark.usefixtures("few_threads")
class TestPast32Bits:
    def test_counts_in_one_bin(self):
        x = np.zeros(2**32 + 9, "u1")  # pages that are only read take no memory
        x[-1] = 3
        assert cyops.bincount(x).tolist() == [2**32 + 8, 0, 0, 1]
        assert cyops.scatter_add(np.ones(4, int), x, 1).tolist() == [2**32 + 9, 1, 1, 2]

    @pytest.mark.parametrize("bins", [9, 2**18])
    def test_counts_that_are_no_run(self, bins):
        x = np.broadcast_to(np.int32([5] * 31 + [bins - 1]).repeat(31), (4_500_000, 992))
        counts = cyops.bincount(x)
        assert (counts[5], counts[-1], counts.sum()) == (961 * len(x), 31 * len(x), x.size)
        assert counts[5] > 2**32

    def test_entries(self):
        ids, values = np.zeros((2, HUGE), "i1")
        ids[-2:], values[-2:] = 1, [3, 5]
        assert cyops.scatter_add(np.zeros(2), ids, values).tolist() == [0, 8]
        assert cyops.segment_reduce(values, ids, op="argmax").tolist() == [0, HUGE - 1]
        with pytest.raises(IndexError, match=rf"indices\[{HUGE - 2}\] = 1 is not in \[0, 1\)"):
            cyops.scatter_add(np.zeros(1), ids, values)

    def test_a_target(self):
        target = np.zeros(2**32 + 2**16, "u1")
        cyops.scatter_add(target, np.array([2**32, HUGE] * 100), np.ones(200, "u1"))
        cyops.scatter_add(target.reshape(-1, 2**16), (np.int32([2**16]), np.uint16([0])), 1)
        with pytest.raises(IndexError):
            cyops.scatter_add(target, np.int32([-1]), np.ones(1, "u1"))
        assert (target[2**32], target[HUGE], np.count_nonzero(target)) == (101, 100, 2)

    def test_one_hot(self):
        codes = cyops.one_hot([HUGE - 1, 0], HUGE, dtype=bool)
        assert np.flatnonzero(codes).tolist() == [HUGE - 1, HUGE]

    def test_classes(self):
        probs = np.zeros(HUGE, "u1")
        probs[-1] = 1
        assert cyops.categorical(probs=probs, num_samples=2).tolist() == [HUGE - 1] * 2
        with pytest.raises(ValueError, match="cannot hold"):
            cyops.categorical(probs=probs, dtype="i4")
