"""`CYOPS_TRACE=1` names the method of every call, and each method gives the same answer."""

import functools

import numpy as np
import pytest

import cyops
from tests.processes import python

SETUP = """
import sys
import numpy as np
from cyops import *
rng = np.random.default_rng(0)
n = 300_000
ids, x = rng.integers(0, 100, n), rng.random(n)
offsets = np.arange(0, n + 1, 20)
"""
PLANS = {
    "scatter_add(np.zeros(100), ids[:9], x[:9])": "scatter: short",
    "scatter_add(np.zeros(100), ids, x)": "scatter: direct loop; 300000 entries, rows of 1",
    "scatter_add(np.zeros((100, 30)), ids[:9], x[:30])": "scatter: stages; 9 entries, rows of 30",
    "scatter_add(np.zeros((50, 100)), ids[:2], 1.0, axis=1)": "scatter: crossing",
    "scatter_add(np.zeros(100, int), ids, 1)": "scatter: counting",
    "bincount(ids[:9])": "bincount: short",
    "bincount(ids)": "bincount: guessed length",
    "bincount(ids, x)": "bincount: measured length",
    "bincount(ids * 2000)": "count: counters of 8 bits",
    "gather_dot(x[:, None], ids, x[:, None], ids)": "gather_dot: in place",
    "segment_reduce(x[:576].reshape(9, 64), ids[:9], n, 'argmax')": "which it sorts first",
    "scatter_update(np.zeros((n, 32)), np.arange(n), x[:32])": "scatter: stages, streamed",
    "one_hot(ids[:9], 100)": "one_hot: short",
    "one_hot(ids[:2000], 100)": "one_hot: tiles",
    "one_hot(ids, 3, axis=0)": "one_hot: channels",
    "one_hot(ids[:2000], 100, axis=0)": "one_hot: fill, then poke",
    "segment_reduce(x, ids, op='count')": "segment_reduce: no states",
    "segment_reduce(x, ids)": "segment_reduce: scatter",
    "segment_reduce(x, ids, op='std')": "segment_reduce: table of states",
    "segment_reduce(x, np.sort(ids))": "segment_reduce: runs by offsets, of sorted ids",
    "segment_reduce(x, ids, op='median')": "a sort for quantiles",
    "segment_softmax(x, offsets=offsets)": "segment_softmax: runs by offsets",
    "segment_scan(x, ids)": "segment_scan: table of states",
    "segment_sort(ids)": "segment_sort: counting sort",
    "factorize(x[:9])": "keys: hash table",
    "factorize((ids, ids))": "keys: direct table",
    "value_counts(ids)": "keys: counts",
    "value_counts(x, sort=True)": "keys: sort",
    "value_counts(np.sort(x))": "keys: runs",
    "histogram(x, 10)": "bins: bins of equal width",
    "bucketize(x, np.geomspace(1e-6, 1, 50))": "edges: binary search",
    "histogram(ids.astype('u1'), 10)": "histogram: the patterns of bits",
    "categorical(x[:10])": "categorical: tiles",
    "categorical(x)": "categorical: search",
    "categorical(x[:1000], 10_000)": "categorical: alias table",
    "categorical(x, 10, replace=False)": "categorical: Gumbel top-k",
    "UniformSampler(99).draw(9)": "candidates: independent draws",
    "LogUniformSampler(99).sample([1], 9)": "candidates: selection",
    "segment_sample(offsets)": "segment_sample: uniform",
    "segment_sample(offsets, probs=x)": "segment_sample: tiles",
    "segment_sample(offsets, 3, probs=x, replace=False)": "segment_sample: Gumbel top-k",
    "segment_sample(offsets, 50, probs=x)": "segment_sample: rows",
}


@functools.cache
def traces(setting):
    calls = "".join(f"print('#', file=sys.stderr); {call}\n" for call in PLANS)
    done = python("-c", SETUP + calls, CYOPS_TRACE=setting)
    assert done.returncode == 0, done.stderr
    return dict(zip(PLANS, done.stderr.split("#\n")[1:], strict=True))


@pytest.mark.parametrize("call", PLANS)
def test_a_call_prints_its_plan(call):
    assert PLANS[call] in traces("1")[call]


def test_nothing_is_printed_unless_it_is_asked_for():
    assert not any(traces("0").values())


@pytest.mark.may_miss("threads")
@pytest.mark.parametrize("method", ["tiles", "marking", "filling", "poking"])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("depth", [1, 2, 7, 200])
def test_each_method_of_one_hot(method, axis, depth, threads, force, must_take):
    force(strategy=method)
    must_take(method)
    labels = np.random.default_rng(depth).integers(-1, depth + 1, (37, 41))
    expected = np.moveaxis(labels[..., None] == np.arange(depth), -1, axis)
    for dtype in "?", "f4", "c16":
        got = cyops.one_hot(labels, depth, axis=axis, dtype=dtype)
        np.testing.assert_array_equal(got, expected.astype(dtype), strict=True)


@pytest.mark.parametrize("method", ["counters", "runs", "sorting", "direct table", "lookups"])
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u8"])
def test_each_method_of_value_counts(method, dtype, force, must_take):
    force(strategy=method)
    must_take(method)
    keys = np.random.default_rng(0).geometric(0.05, 9000).astype(dtype)
    keys = np.sort(keys) if method == "runs" else keys
    uniques, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    for sort, order in (True, slice(None)), (False, firsts.argsort()):
        got = cyops.value_counts(keys, sort=sort)
        np.testing.assert_array_equal(got[0], uniques[order], strict=True)
        np.testing.assert_array_equal(got[1], counts[order], strict=True)
