"""Sums and products that pass 64 bits, on their way or in the end, against Python's integers."""

import itertools
import math
from fractions import Fraction

import dask.array as da
import numpy as np
import pytest

import cyops
import cyops.dask
from tests.inputs import seeded
from tests.oracles import assert_same_bits

BIG = 1_700_000_000_000_000_000
YEAR = np.timedelta64(365, "D").astype("m8[ns]")


def _counts_by_key(library, ids, weights):
    return library.value_counts(ids, weights, sort=True)[1]


# Each sums the weights of ids 0, 1 and 2.
SUMS = {
    "bincount": lambda lib, i, w: lib.bincount(i, w, 3),
    "histogram": lambda lib, i, w: lib.histogram(i, [0, 1, 2, 3], weights=w)[0],
    "value_counts": _counts_by_key,
    "ids": lambda lib, i, w: lib.segment_reduce(w, i, 3),
    "two ops": lambda lib, i, w: lib.segment_reduce(w, i, 3, ("max", "sum"))[1],
    "rows": lambda lib, i, w: lib.segment_reduce(w[:, None].repeat(5, 1), i, 3)[:, 4],
    "planes": lambda lib, i, w: lib.segment_reduce(w[None].repeat(70, 0), i, 3, axis=1)[69],
}


def sums_by(name, lazy, ids, weights):
    if not lazy:
        return SUMS[name](cyops, ids, weights)
    return SUMS[name](cyops.dask, da.from_array(ids, 4), da.from_array(weights, 4)).compute()


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", SUMS)
@pytest.mark.parametrize(
    ("dtype", "terms"),
    [
        ("i8", [BIG] * 6),
        ("i8", [-BIG] * 6),
        ("i8", [2**63 - 1, 1]),
        ("i8", [-(2**63), -1]),
        ("i8", [2**62] * 4),  # which wraps to 0
        ("u8", [2**64 - 1, 1]),
    ],
)
def test_a_sum_that_does_not_fit_names_its_bin(name, lazy, dtype, terms):
    ids, weights = np.array([0, *[1] * len(terms), 2]), np.array([7, *terms, 7], dtype)
    with pytest.raises(OverflowError, match=r"(bin|segment|key) 1 does not fit.*dtype=float"):
        sums_by(name, lazy, ids, weights)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", SUMS)
@pytest.mark.parametrize(
    ("dtype", "terms"),
    [
        ("i8", [BIG] * 9 + [-BIG] * 9 + [1]),
        ("i8", [2**63 - 1, 5, -5]),
        ("i8", [-(2**63), -5, 5]),
        ("u8", [2**63, 2**63 - 1]),
    ],
)
def test_a_sum_that_fits_is_exact_whatever_came_before(name, lazy, dtype, terms):
    ids, weights = np.array([0, *[1] * len(terms), 2]), np.array([7, *terms, 7], dtype)
    assert_same_bits(sums_by(name, lazy, ids, weights), np.array([7, sum(terms), 7], dtype))


@pytest.mark.parametrize("place", [0, 1023, 1024, 20_001, 39_998])
@pytest.mark.parametrize("name", [*SUMS, "offsets", "scan"])
def test_large_terms_are_seen_anywhere(name, place, any_tuning):
    ids, weights = seeded(name).integers(3, size=40_000), np.ones(40_000, np.int64)
    ids[place : place + 2], weights[place : place + 2] = 1, 2**62
    calls = SUMS | {
        "offsets": lambda lib, _, w: lib.segment_reduce(w, offsets=[0, 0, len(w)]),
        "scan": lambda lib, i, w: lib.segment_scan(w, i, 3),
    }
    with pytest.raises(OverflowError, match=r"(bin|segment|key) 1 "):
        calls[name](cyops, ids, weights)


def test_a_float_dtype_holds_what_integers_do_not():
    weights, ids = np.array([BIG] * 6 + [2**53 + 2]), [0] * 6 + [1]
    assert cyops.bincount(ids, weights, dtype=float).tolist() == [6.0 * BIG, 2**53 + 2]
    assert cyops.segment_reduce(weights, ids, dtype=float).tolist() == [6.0 * BIG, 2**53 + 2]
    assert cyops.segment_reduce([10] * 30, [0] * 30, op="prod", dtype=float) == pytest.approx(1e30)


def test_narrow_terms_overflow_with_a_scale():
    values = np.full(4, 2**31 - 1, "i4")
    with pytest.raises(OverflowError, match="segment 0"):
        cyops.segment_reduce(values, [0] * 4, scale=values)
    assert cyops.segment_reduce(values, [0, 0, 1, 1], scale=values)[1] == 2 * (2**31 - 1) ** 2


def test_an_ignored_entry_cannot_overflow():
    ids, weights = [0, 0, 0, 1], np.array([2**62] * 3 + [5])
    assert cyops.bincount(ids, weights, ignore=0).tolist() == [0, 5]
    assert cyops.segment_reduce(weights, ids, ignore=0).tolist() == [0, 5]


@pytest.mark.parametrize("form", [{"segment_ids": [0] * 64}, {"offsets": [0, 64]}])
def test_products_of_integers(form):
    twos = np.full(64, 2)
    with pytest.raises(OverflowError, match="the product of segment 0 does not fit int64"):
        cyops.segment_reduce(twos, op="prod", **form)
    twos[:2] = -2, 1
    assert cyops.segment_reduce(twos, op="prod", **form) == -(2**63)
    assert cyops.segment_reduce(np.append(np.full(63, 2**62), 0), op="prod", **form) == 0
    with pytest.raises(OverflowError, match=r"values\[62\] takes the product of segment 0"):
        cyops.segment_scan(np.full(64, 2), op="prod", **form)


def test_a_scan_names_the_first_entry_that_does_not_fit():
    with pytest.raises(OverflowError, match=r"values\[6\] takes the sum of segment 2"):
        cyops.segment_scan([BIG] * 7 + [-BIG] * 2, [2, 2, 2, 0, 2, 2, 2, 2, 2])


@pytest.mark.parametrize("library", [cyops, cyops.dask])
def test_sums_of_durations(library):
    years, ids = np.full(800, YEAR), np.zeros(800, int)
    with pytest.raises(OverflowError, match=r"segment 0 does not fit timedelta64\[ns\]$"):
        np.asarray(library.segment_reduce(years[:400], ids[:400], 1))
    years[401:] *= -1
    assert np.asarray(library.segment_reduce(years, ids, 1)) == 2 * YEAR
    with pytest.raises(OverflowError):  # it would be NaT
        np.asarray(library.segment_reduce(np.full(2, -(2**62), "m8[s]"), ids[:2], 1))


def test_a_scan_of_durations():
    with pytest.raises(OverflowError, match=r"values\[292\]"):
        cyops.segment_scan(np.full(400, YEAR), offsets=[0, 400])


def forms_of(length):
    return [{"offsets": [0, length]}, {"segment_ids": np.arange(length) % 1, "num_segments": 9999}]


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("place", [0, 20_000, -1])
def test_a_product_with_a_zero_is_zero(dtype, place, force):
    force(3, grain=0.001)
    values = np.full(40_000, 2, dtype)
    values[place] = 0
    for form in forms_of(len(values)):
        assert cyops.segment_reduce(values, op="prod", **form)[0] == 0
    lazy = cyops.dask.segment_reduce(da.from_array(values, 5000), np.zeros(40_000, int), 1, "prod")
    assert lazy.compute() == 0


def test_partial_products_may_leave_the_range():
    values = np.ones(64)
    values[0], values[16:20] = 1e90, [1e-161, 1.5e-162, 1e161, 1e162]
    for given, form in itertools.product([values, values[::-1]], forms_of(64)):
        got = cyops.segment_reduce(given, op="prod", **form)[0]
        assert got == pytest.approx(float(math.prod(map(Fraction, values))), rel=1e-14)


@pytest.mark.parametrize("dtype", ["i4", "i8", "u8"])
def test_a_variance_of_integers_keeps_its_digits(dtype):
    got = cyops.segment_reduce(np.array([0, 1], dtype), [0, 0], op="var", weights=[1e-17, 1])
    assert got == pytest.approx(1e-17, rel=1e-12, abs=0)
    values = np.ones(2_000_001, dtype)
    values[0] = 0
    for form in forms_of(len(values)):
        got = cyops.segment_reduce(values, op="var", **form)[0]
        assert got == pytest.approx(2e6 / 2_000_001**2, rel=1e-11, abs=0)


def test_threads_do_not_change_sums_that_are_rounded(force):
    rng = seeded("rounded")
    values = rng.integers(2**61, 2**62, 700_000)
    ids = rng.integers(50, size=len(values) // 7).repeat(7)
    results = []
    for count in 1, 2, 5:
        force(count)
        results.append(cyops.segment_reduce(values, ids, 50, ("sum", "max"), dtype=(float, None)))
        assert_same_bits(results[-1][0], results[0][0])
