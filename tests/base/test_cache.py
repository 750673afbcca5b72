"""Large results reuse the blocks of earlier ones, and none shows an earlier one's bytes."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cyops
from cyops import _settings, compat
from cyops._core.base.ext import cached_bytes, limit_cache
from tests.inputs import seeded
from tests.oracles import assert_same_bits
from tests.processes import apart, linux_only, output_of, posix_only, python, unsanitized

MB, N = 2**20, 600_000
IDS = seeded("cache").integers(N, size=N)
X, ROWS = IDS / 7, IDS[:6000].reshape(-1, 10) % 1000


@pytest.fixture(autouse=True)
def empty_cache():
    limit_cache(0)
    limit_cache(256 * MB)
    yield
    limit_cache(_settings._cache_bytes())


def soil(size):
    """Leave a block of this size in the cache, with every bit set. Returns its address."""
    return cyops.one_hot([0], size, 255, 255, dtype="u1").ctypes.data


CALLS = {
    "one_hot": lambda: cyops.one_hot(IDS % 4 - 1, 2),
    "channels": lambda: cyops.one_hot(IDS % 4, 2, axis=0),
    "sparse one_hot": lambda: cyops.one_hot(ROWS[:, 0], 2000),
    "bincount": lambda: cyops.bincount(IDS, None, N),
    "weights": lambda: cyops.bincount(IDS[:9999], X[:9999], N),
    "multi-hot": lambda: cyops.bincount(ROWS, None, 2000, 2000, "f4", axis=1, binary_output=True),
    "histogram": lambda: cyops.histogram(X, N)[0],
    "sum": lambda: cyops.segment_reduce(X, IDS, N),
    "argmax": lambda: cyops.segment_reduce(X[:99], IDS[:99], N, "argmax"),
    "by offsets": lambda: cyops.segment_reduce(X, offsets=np.arange(N + 1) // 2 + 5, op="mean"),
    "scan": lambda: cyops.segment_scan(X, IDS % 9, ignore=3),
    "softmax": lambda: cyops.segment_softmax(X, offsets=[5, 99]),
    "codes": lambda: cyops.factorize(np.where(IDS % 3, X, np.nan))[0],
    "bins": lambda: cyops.bucketize(X, [5, 99]),
    "dots": lambda: cyops.gather_dot(X[:, None], IDS, X[:, None], -IDS, mode="drop"),
    "draws": lambda: cyops.segment_sample([0, 0, 1], N // 2, replace=False, seed=0),
    "digitize": lambda: compat.digitize(X, [5]),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("strategy", [None, "streaming"])
def test_a_result_is_the_same_in_a_used_block(name, strategy, force):
    limit_cache(0)
    want = CALLS[name]()
    limit_cache(256 * MB)
    address = soil(want.nbytes)
    force(strategy=strategy)
    got = CALLS[name]()
    assert got.ctypes.data == address
    assert_same_bits(got, want)


def test_a_result_is_an_ordinary_array():
    soil(9 * MB)
    result = cyops.one_hot([1], 8 * MB, dtype="u1")
    assert result.flags.owndata and result.flags.writeable and result.base is None
    assert pickle.loads(pickle.dumps(result)).sum() == 1
    for size in 8 * MB + 9, 20 * MB, 5, 5 * MB:
        result.resize(size, refcheck=False)
        assert (result.sum(), result[1]) == (1, 1)


def test_a_block_is_not_reused_while_a_view_lives():
    view = cyops.one_hot([1], 8 * MB, dtype="u1")[0, :3]
    soil(8 * MB)
    assert view.tolist() == [0, 1, 0]


def test_it_is_bounded():
    limit_cache(20 * MB)
    for size in 5, 7, 9, 30, 12:
        soil(size * MB)
        assert 0 < cached_bytes() <= 20 * MB


def test_numpys_own_arrays_stay_out_of_it():
    soil(8 * MB)
    np.ones(16 * MB, "u1")
    assert cached_bytes() == 8 * MB


@pytest.mark.parametrize(("setting", "kept"), [("", 8 * MB), ("0", 0), ("7", 0)])
def test_the_setting(setting, kept):
    code = (
        "import cyops; cyops.one_hot([0], 2**21, 1, 2); print(cyops._core.base.ext.cached_bytes())"
    )
    assert float(output_of(code, CYOPS_CACHE_MB=setting)) == kept


def test_a_malformed_setting():
    assert "CYOPS_CACHE_MB must be" in python("-c", "import cyops", CYOPS_CACHE_MB="-1").stderr


def test_threads_never_share_a_block():
    def work(label):
        result = cyops.one_hot([label], 5 * MB, label, 0xFF - label, dtype="u1")[0]
        return np.count_nonzero(result != 0xFF - label) == 1 and result[label] == label

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(100)))


def after_a_fork():
    soil(8 * MB)
    kept = cyops.one_hot([1], 12 * MB, 1, 7, dtype="u1")
    if not (child := os.fork()):
        os._exit(int(cyops.one_hot([1] * 999, 8000, dtype="u1").sum() != 999 or kept.min() != 1))
    return os.waitpid(child, 0)[1]


@posix_only
def test_fork():
    assert apart(after_a_fork) == "0"


def with_little_address_space():
    import resource

    cyops.set_num_threads(1)
    soil(200 * MB)
    with open("/proc/self/statm") as usage:
        most = int(usage.read().split()[0]) * resource.getpagesize() + 20 * MB
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    return cyops.one_hot([0], 100 * MB, 1, 2, dtype="u1").size // MB, cached_bytes() // MB


@linux_only
@unsanitized
def test_it_empties_itself_before_a_memory_error():
    assert apart(with_little_address_space) == "(100, 0.0)"


@linux_only
def test_the_system_may_take_idle_pages():
    def lazily_freed():
        with open("/proc/self/smaps_rollup") as usage:
            return int(usage.read().split("LazyFree:")[1].split()[0]) * 1024

    before = lazily_freed()
    soil(100 * MB)
    assert lazily_freed() - before > 50 * MB
    before = lazily_freed()
    for size in 20, 26, 15:  # each but the newest is offered
        soil(size * MB)
    assert 30 * MB < lazily_freed() - before <= 46 * MB
