"""The drop-in histograms and `unique`, against NumPy's own."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest

from cyops import compat
from tests import inputs
from tests.inputs import chance, describe, pick, seeded
from tests.keys.oracles import TEXT, some_keys
from tests.oracles import assert_close

REALS = [*inputs.INTEGERS, np.dtype("f4"), np.dtype("f8")]


def assert_same(got, want, note):
    assert type(got) is type(want), note
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_same(*pair, note)
        return
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype), note
    np.testing.assert_array_equal(got, want, note)


def outcome(function, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return function(*args, **options), {each.category for each in caught}
        except Exception as error:
            return type(error), None


def check(name, *args, on_kernels=True, **options):
    want, warned = outcome(getattr(np, name), *args, **options)
    drop_in = getattr(compat, name)
    without_numpy = on_kernels and warned is not None
    got, ours = outcome(drop_in.__wrapped__ if without_numpy else drop_in, *args, **options)
    note = describe(name, *args, **options)
    if warned is None or ours is None:
        assert got is want, note
    else:
        assert_same(got, want, note)
        assert ours == warned, note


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
        check("histogram", a.astype(dtype), *bins)
        check("histogram", a.astype(float), *bins)
        check("histogramdd", a.astype(dtype), [bins[0]])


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
], ids=repr)  # fmt: skip
def test_odd_calls(args):
    if repr(args) == "([1e+17], 5)" and np.lib.NumpyVersion(np.__version__) < "2.2.0":
        pytest.skip("NumPy fails by accident where its edges are equal")
    check("histogram", *args, on_kernels=False)
    check("histogramdd", *args, on_kernels=False)
    check("histogram2d", args[0], *args, on_kernels=False)


KEYS = [*inputs.NUMBERS, *map(np.dtype, ["M8[s]", "m8[ns]", "S3", "U9", ">i4", ">U2"]), TEXT()]
KEYS.remove(inputs.BFLOAT16)


@pytest.mark.parametrize("dtype", KEYS, ids=str)
def test_unique(dtype):
    rng = seeded(str(dtype))
    for shape in (), (0,), (9,), (30, 7), (6000,):
        if dtype.kind in "cT" or not dtype.isnative:  # NumPy stops at a NUL in StringDType
            keys = rng.integers(9, size=shape) + (
                dtype.kind == "c" and 1j * rng.integers(3, size=shape)
            )
            keys = np.asarray(keys).astype(dtype)
        else:
            keys = some_keys(rng, shape, dtype, 50)
            keys = np.where(keys != keys, np.nan, keys) if dtype.kind == "f" else keys
        for flags in np.ndindex(2, 2, 2):
            few_texts = dtype.kind in "SUT" and keys.size < 500 and not any(flags)
            few_texts |= dtype.kind == "T" and keys.size < 100
            check("unique", keys.T, *flags, on_kernels=not few_texts)


def test_unique_in_any_order():
    assert sorted(compat.unique([3, 1, 3, 2], sorted=False)) == [1, 2, 3]


@pytest.mark.parametrize(("ar", "options"), [
    ([np.nan, 1, np.nan], {"equal_nan": False}), ([np.nan, 1j, complex(1, np.nan)], {}),
    ([[1, 2], [1, 2]], {"axis": 0}), ([1, 1], {"axis": 0}), ([1, 1], {"axis": 1}), ([None, 1], {}),
    (np.ma.array([1, 2], mask=[0, 1]), {}), (np.zeros(2, "i4,f8"), {}), (pd.Series([2, 1, 2]), {}),
    (("b", "a"), {}), (["a", 1], {}),
], ids=repr)  # fmt: skip
def test_odd_calls_of_unique(ar, options):
    check("unique", ar, False, True, True, on_kernels=False, **options)


def test_other_libraries_keep_their_calls():
    assert isinstance(compat.unique(da.arange(3)), da.Array)
    assert isinstance(compat.histogram(da.arange(3), 2, (0, 2))[0], da.Array)
