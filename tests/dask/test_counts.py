"""Lazy histograms, bins and counts of keys, against the calls on whole arrays."""

import dask
import dask.array as da
import numpy as np
import pytest

import cyops
import cyops.dask as lazy
from tests.dask.comparing import assert_lazily_equal, check, cut
from tests.keys.oracles import rows_of, some_keys
from tests.oracles import assert_close, assert_same_bits


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("weights", [None, "i1", "f4", "c8"])
def test_histogram(axis, weights, rng):
    x, y = rng.standard_normal((20, 30)), rng.integers(9, size=30)
    w = weights and (rng.random((20, 1)) * 9).astype(weights)
    for whole, parts, bins, ends in [
        (x, cut(x), 5, (-1, 2)),
        (x, x, [-np.inf, 0, 0.5], None),
        ((y, x), (cut(y, 4), cut(x)), ([0, 2, 8], 3), (None, (0, 1))),
    ]:
        counts, edges = lazy.histogram(parts, bins, ends, cut(w, 5), axis=axis)
        want = cyops.histogram(whole, bins, ends, w, axis=axis)
        assert_lazily_equal(counts, want[0])
        np.testing.assert_equal(edges, want[1])


def test_histogram_of_odd_shapes():
    x = da.arange(10, chunks=3)
    for values in x[x > 3], x[4], x[:0]:
        want = cyops.histogram(values.compute(), 3, (0, 9))[0]
        assert_lazily_equal(lazy.histogram(values, 3, (0, 9))[0], want)
    assert lazy.histogram((x[x > 3], x[x > 3]), 1, [(0, 9)] * 2)[0].compute() == 6
    assert lazy.histogram(x, da.arange(3))[0].compute().tolist() == [1, 2]


def test_errors_come_before_any_work():
    x = da.arange(10)
    with pytest.raises(ValueError, match="the edges or the range of x must be given"):
        lazy.histogram(x)
    with pytest.raises(ValueError, match=r"range of x\[1\] must"):
        lazy.histogram((x, x), 2, [(0, 1), None])
    with pytest.raises(ValueError, match="must broadcast"):
        lazy.histogram((x, x[:3]), [[0, 1]] * 2)
    with pytest.raises(ValueError, match="call compute_chunk_sizes"):
        lazy.histogram((x[x > 1], 1.0), [[0, 1]] * 2)
    with pytest.raises(ValueError, match="call compute_chunk_sizes"):
        lazy.value_counts(da.ones((10, 4), chunks=2)[x > 1])
    with pytest.raises(ValueError, match="must be above"):
        lazy.bucketize(x, [1, 0])
    with pytest.raises(TypeError, match="keys has dtype complex"):
        lazy.value_counts(x * 1j)
    with pytest.raises(ValueError, match=r"keys\[1\] has shape \(3,\)"):
        lazy.value_counts((x, x[:3]))
    for function in lazy.histogram, lazy.value_counts:
        with pytest.raises(ValueError, match="empty tuple"):
            function(())


@pytest.mark.parametrize("right", [False, True])
def test_bucketize(right, rng):
    check("bucketize", rng.integers(9, size=(20, 30)), np.array([1, 2.5, 4, 7]), right=right)
    days = rng.integers(99, size=50).astype("M8[D]")
    check("bucketize", days, np.arange(3).astype("M8[M]"), right=right)


@pytest.mark.parametrize("dtype", ["i8", "f8", "M8[s]", "U3", "O", "T"])
@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize("dropna", [False, True])
def test_value_counts(dtype, sort, dropna, rng):
    for shape in (500,), (20, 30), (), (0,):
        keys, other = (
            some_keys(rng, shape, np.dtype(dtype), 40),
            np.asarray(rng.integers(2, size=shape)),
        )
        weights = np.asarray(rng.random(shape[-1:]))
        for whole, parts, w in (
            (keys, cut(keys), None),
            ((other, keys), (other, cut(keys)), weights),
        ):
            got = dask.compute(*lazy.value_counts(parts, cut(w, 11), sort=sort, dropna=dropna))
            uniques, counts = cyops.value_counts(whole, w, sort=sort, dropna=dropna)
            assert rows_of(got[0]) == rows_of(uniques)
            assert_close(got[1], counts)


def test_value_counts_of_unknown_length():
    x = da.arange(100, chunks=7) % 5
    uniques, counts = lazy.value_counts(x[x > 2])
    assert_same_bits(uniques.compute(), np.array([3, 4]))
    assert_same_bits(counts.compute(), np.array([20, 20]))


def test_an_unhashable_key_has_its_place_in_the_whole():
    keys = np.fromiter([*range(9), []], object)
    with pytest.raises(TypeError, match=r"keys\[9\] is a list"):
        lazy.value_counts(cut(keys))[1].compute()
