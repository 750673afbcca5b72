"""The drop-in histograms, against NumPy's own."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest

from cyops import compat
from cyops._core.compat.routes import PATCHED
from tests import inputs
from tests.compat.comparing import check
from tests.inputs import chance, pick, seeded
from tests.oracles import assert_close

REALS = [*inputs.INTEGERS, np.dtype("f4"), np.dtype("f8")]


def measurements(rng, shape):
    scale = pick(rng, [0.1, 1, 3])
    return np.asarray(rng.integers(40, size=shape) * scale).astype(pick(rng, REALS))


def some_bins(rng):
    if chance(rng, 0.5):
        return int(rng.integers(1, 30)), pick(rng, [None, (0, 3), (0.3, 20.7), (2, 2)])
    edges = np.sort(measurements(rng, rng.integers(2, 9)))
    return pick(rng, [edges, edges.tolist(), np.append(edges, np.float64("inf"))]), None


def test_histogram():
    rng = seeded()
    for _ in range(600):
        shape = inputs.entry_shape(rng)
        a = inputs.any_layout(rng, measurements(rng, shape))
        weights = rng.integers(2, size=shape).astype(pick(rng, ["i2", "u8", "f4", "f8", "c16"]))
        weights = np.asarray(weights) if chance(rng, 0.4) else None
        check("histogram", a, *some_bins(rng), chance(rng, 0.3), weights)


def test_histogramdd_and_histogram2d():
    rng = seeded()
    for _ in range(400):
        count, dims = pick(rng, [0, 1, 50, 1100]), pick(rng, [1, 2, 2, 3])
        columns = [measurements(rng, count) for _ in range(dims)]
        bins, ranges = zip(*(some_bins(rng) for _ in columns), strict=True)
        weights = rng.integers(3, size=count).astype(pick(rng, REALS)) if chance(rng, 0.4) else None
        options = pick(rng, [bins, 4]), pick(rng, [ranges, None]), chance(rng, 0.3), weights
        check("histogramdd", pick(rng, [columns, np.transpose(columns)]), *options)
        if dims == 2:
            check("histogram2d", *columns, *options)
            check("histogram2d", *columns, [0, 1, 2.5, 30])


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_large_integers_round_as_in_numpy(dtype):
    a = 2**53 + np.arange(-9, 40).astype("i8")
    for bins in (
        (4,),
        (3, (2**53 + 1, 2**53 + 31)),
        ([2.0**53, 2.0**53 + 4, 1e17],),
        (a[::7].astype(dtype),),
    ):
        check("histogram", a.astype(dtype), *bins, on_kernels=np.ndim(bins[0]) > 0)
        check("histogram", a.astype(float), *bins, on_kernels=np.ndim(bins[0]) > 0)
        check("histogramdd", a.astype(dtype), [bins[0]])


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
def test_under_a_patch_weighted_sums_have_numpys_bits(dtype, any_tuning):
    x, y, weights = seeded().standard_normal((3, 140_000))
    weights = (weights * 2.0**50).astype(dtype)
    check("histogram", x, 7, (-2, 2), weights=weights, routes=PATCHED)
    check("histogram2d", x, y, 3, weights=weights, routes=PATCHED)
    assert isinstance(PATCHED["histogram"].ours(x, [0, 1], weights=weights), str) == (dtype != "i8")


def test_weighted_sums_match_to_rounding():
    x, weights = seeded().standard_normal((2, 50_000))
    assert_close(compat.histogram(x, weights=weights)[0], np.histogram(x, weights=weights)[0])


@pytest.mark.parametrize("args", [
    ([1, np.nan],), ([1], 0), ([1], 2.5), ([1], [2, 1]), ([1], [[1, 2]]), ([1], "nonsense"),
    ([1], 2, (1, 0)), ([1], 2, (0, np.inf)), ([1], 2, None, None, [1, 2]), ([1e17], 5), ([1], [1]),
    ([1], []), ([1], [0, np.nan]), ([1], [0, 2], None, None, [1, 2]), ([True, False],),
    ([True], [0, 1]), ([1, 2, 5], "auto"), (["a"],), ([1j],), ([1], None), (3,), ([],),
    (np.ma.array([1, 2], mask=[0, 1]),), (pd.Series([1, 2]), pd.Series([0, 3])),
    (np.array([1, 2], "g"),), (np.array([1, 2], "m8[s]"), np.array([0, 3], "m8[s]")),
    ([1, 2], 2, None, None, [True, True]), ([[1, 2], [3]],), ([1], 2, 5),
    (np.float32([1e6, 1e6 + 0.125, 1e6 + 0.25]), 20), ([-1e308, 1e308], 1),
    ((np.arange(13) * 2.0**-24).astype("f2"),), ([1, 2], pd.Series([3], [1])),
], ids=repr)  # fmt: skip
def test_odd_calls(args):
    if repr(args) == "([1e+17], 5)" and np.lib.NumpyVersion(np.__version__) < "2.2.0":
        pytest.skip("NumPy fails by accident where its edges are equal")
    check("histogram", *args, on_kernels=False)
    check("histogramdd", *args, on_kernels=False)
    check("histogram2d", args[0], *args, on_kernels=False)


def test_other_libraries_keep_their_calls():
    assert isinstance(compat.unique(da.arange(3)), da.Array)
    assert isinstance(compat.histogram(da.arange(3), 2, (0, 2))[0], da.Array)
