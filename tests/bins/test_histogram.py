"""histogram against exact comparisons, under each way of counting."""

import numpy as np
import pytest
from scipy import stats

import cyops
from tests import inputs
from tests.bins import oracles
from tests.inputs import chance, pick, seeded
from tests.oracles import assert_close, assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # the oracle's


def test_random_calls(any_tuning):
    rng = seeded(any_tuning)
    for _ in range(20):
        shape = pick(rng, [inputs.entry_shape(rng), (2100,), (3, 1100), (600, 4)])
        dims = pick(rng, [1, 1, 2, 2, 3, 5])
        x = [
            inputs.any_layout(
                rng, np.asarray(rng.integers(24, size=own) / 2).astype(pick(rng, inputs.REALS))
            )
            for own in [
                shape,
                *(pick(rng, [shape, inputs.shrunk(rng, shape)]) for _ in range(dims - 1)),
            ]
        ]
        rng.shuffle(x)
        edges = [pick(rng, [np.linspace(0, 10, 5), np.array([1, 2, 9.5, np.inf])]) for _ in x]
        weights = None
        if chance(rng, 0.5):
            weights = inputs.small_values(rng, inputs.shrunk(rng, shape), pick(rng, inputs.NUMBERS))
        axis = int(rng.integers(-len(shape), len(shape))) if shape and chance(rng, 0.5) else None
        counts, given = cyops.histogram(tuple(x), edges, None, weights, axis=axis)
        want = oracles.histogram([np.asarray(c, float) for c in x], edges, weights, axis)
        assert_same_bits(counts, want, inputs.describe(*x, weights=weights, axis=axis), False)
        assert all(map(np.array_equal, given, edges))


@pytest.mark.may_miss("columns")
@pytest.mark.parametrize("dims", [1, 2])
def test_each_strategy(dims, strategy):
    rng = seeded()
    x = tuple(rng.integers(-9, 3000, (dims, 4, 3000)))
    edges = [np.arange(0, 2999, 1 if dims == 1 else 50)] * dims
    weights = rng.integers(9, size=(4, 3000))
    for options in {}, {"weights": weights}, {"weights": weights, "axis": 1}:
        want = oracles.histogram(x, edges, **options)
        assert_same_bits(cyops.histogram(x, edges, **options)[0], want)


@pytest.mark.parametrize("dtype", [d for d in inputs.REALS if d.itemsize <= 2], ids=str)
def test_narrow_values_are_counted_before_they_are_binned(dtype, force, must_take):
    x = seeded().integers(256, size=(3000, dtype.itemsize), dtype="u1").view(dtype)
    force(strategy="patterns")
    must_take("patterns")
    for bins in 7, [-100, -0.5, 1, 200, np.inf]:
        counts, edges = cyops.histogram(x, bins)
        assert_same_bits(counts, oracles.histogram([x], [edges]))


def test_the_same_bits_everywhere(every_setup):
    x, y, weights = seeded().standard_normal((3, 200_000))
    want = cyops.histogram((x, y), 9, weights=weights)
    assert_close(want[0], np.histogram2d(x, y, 9, weights=weights)[0])
    for setup in every_setup():
        assert_same_bits(cyops.histogram((x, y), 9, weights=weights)[0], want[0], setup)


def test_equal_edges_are_those_of_linspace():
    rng = seeded()
    for _ in range(300):
        low, high = np.sort(rng.standard_normal(2) * 10.0 ** rng.integers(-300, 300))
        bins = int(rng.integers(1, 99))
        assert_same_bits(
            cyops.histogram([], bins, (low, high))[1], np.linspace(low, high, bins + 1)
        )


@pytest.mark.parametrize(("x", "ends"), [
    ([np.nan, -np.inf, 2, -3, np.inf], (-3, 2)),
    ([4, 4], (3.5, 4.5)),
    ([], (0, 1)),
    ([np.nan, np.inf], (0, 1)),
    (np.array([0.7, 0.9], "f4"), (float(np.float32(0.7)), float(np.float32(0.9)))),
    ([True, False], (0, 1)),
    (np.array([1, 2**63], "u8"), (1, 2.0**63)),
    ([-1e308, 1e308], (-1e308, 1e308)),
    ([-(2**53) - 1, 2**53 + 1], (-(2**53) - 2, 2**53 + 2)),
])  # fmt: skip
def test_the_default_range(x, ends):
    counts, edges = cyops.histogram(x, 4)
    assert (edges[0], edges[-1]) == ends
    assert counts.sum() == np.isfinite(x).sum()


def test_the_default_range_on_threads(threads):
    x = inputs.strided(seeded().standard_normal((70, 90)))
    assert_same_bits(cyops.histogram(x, 5)[1], np.histogram(x, 5)[1])


def test_values_on_edges():
    assert cyops.histogram(np.arange(49), 49, (0, 49))[0].tolist() == [1] * 49
    x = np.array([0.7, 0.9], "f4")
    for bins in (10, (0, 1)), (np.linspace(0, 1, 11),):
        assert cyops.histogram(x, *bins)[0].nonzero()[0].tolist() == [6, 8]


@pytest.mark.parametrize("first", [1e18, np.nan])
def test_weights_do_not_leak_between_bins(first):
    weights = np.array([first, 3, 5])
    assert_same_bits(cyops.histogram([0, 1, 2], [0, 1, 2, 4], weights=weights)[0], weights)


def test_times_beside_numbers():
    days = np.array(["2020-01-31", "NaT", "2020-02-01", "2020-03-01"], "M8[D]")
    months = np.arange("2020-01", "2020-04", dtype="M8[M]")
    counts, edges = cyops.histogram((days, [0, 0, 0, 1]), (months, 2), (None, (0, 1)))
    assert counts.tolist() == [[1, 0], [1, 1]]
    assert edges[0].dtype == months.dtype


def test_a_binned_statistic():
    x, values = seeded().standard_normal((2, 999))
    want = stats.binned_statistic(x, values, "median", 6, (-2, 2))
    ids = cyops.bucketize(x, want.bin_edges)
    assert_close(cyops.segment_reduce(values, ids, 6, "median", ignore=-1), want.statistic)


@pytest.mark.parametrize(("arguments", "kind", "message"), [
    (([1], 0), ValueError, "bins must be at least 1"),
    (([1], -1), ValueError, "bins must be non-negative"),
    (([1], 2.0), TypeError, "bins must be an integer"),
    (([1], "auto"), TypeError, "bins must be an integer"),
    (([1], [1, 0]), ValueError, r"bins\[1\] = 0, but must be above"),
    (([1], [0, 1], (0, 1)), ValueError, "range goes only with a number of bins"),
    (([1], 2, (1, 0)), ValueError, "must not decrease"),
    (([1], 2, (0, np.inf)), ValueError, "must be finite"),
    (([1], 2, 5), ValueError, "range must be a pair"),
    (([1e17], 2), ValueError, "no room for so many bins"),
    (([1j], 2), TypeError, "x has dtype complex128"),
    ((["a"], 2), TypeError, "x has dtype <U1"),
    ((np.zeros(1, "M8[s]"), 2), TypeError, "bins must be edges that are times"),
    (([1, 2], 2, None, [1, 2, 3]), ValueError, r"weights has shape \(3,\)"),
    (((), 2), ValueError, "empty tuple"),
    ((([1], [1]), [1, 2, 3]), ValueError, "bins must have an item for each"),
    ((([1], [1]), 2, [(0, 1)]), ValueError, "range must have an item for each"),
    ((([1], [1]), 2, (0, 1)), ValueError, r"range\[0\] must be a pair"),
    ((([1], [1]), [2, [1, 1]]), ValueError, r"bins\[1\]\[1\] = 1"),
    ((([1, 2], [1, 2, 3]), 2), ValueError, "must broadcast"),
    ((([1],) * 65, 1), ValueError, "65 axes"),
    (([1], 2**45), MemoryError, "bins asks for 35184372088832 bins"),
    (([1], 2**70), MemoryError, "bins asks for"),
    ((([1],) * 4, 10**4), MemoryError, r"bins asks for \(10000, 10000, 10000, 10000\) bins"),
])  # fmt: skip
def test_errors(arguments, kind, message):
    with pytest.raises(kind, match=message):
        cyops.histogram(*arguments)
