"""Several ops at once, several keys, weights, and the accuracy of a variance."""

import itertools
import statistics
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan

import cyops
from tests import inputs
from tests.inputs import chance, exactly, pick, seeded
from tests.oracles import assert_close, assert_same_bits
from tests.segment.cases import (
    OPS,
    WEIGHTED_OPS,
    Case,
    make_values,
    other_axes,
    random_segments,
)


def test_several_ops_equal_their_own_calls(threads):
    rng = seeded("several", threads)
    for _ in range(70):
        ops = [pick(rng, OPS) for _ in range(pick(rng, [1, 2, 4, 14]))]
        (options, shape, _), (before, after) = random_segments(rng), other_axes(rng)
        options |= {"axis": len(before), "skipna": chance(rng, 0.5)}
        dtype = pick(rng, inputs.REALS[1:])
        like = "prod" if "prod" in ops and dtype.kind in "iu" else "mean"
        values = make_values(rng, like, before + shape + after, dtype, pick(rng, [0, 0.1]))
        fills = [pick(rng, [None, 7]) for _ in ops]
        dtypes = [
            pick(rng, [None, None, "f8"]) if op not in ("prod", "min", "max") else None
            for op in ops
        ]
        results = cyops.segment_reduce(values, op=ops, fill_value=fills, dtype=dtypes, **options)
        assert isinstance(results, tuple)
        assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(results, 2))
        for got, op, fill, wanted in zip(results, ops, fills, dtypes, strict=True):
            Case(values, op=op, fill_value=fill, dtype=wanted, **options).check(got)


@pytest.mark.may_miss("queues")
@pytest.mark.parametrize("ops", [("count", "mean", "std", "min", "max"), ("sum", "argmin", "max")])
def test_several_ops_under_every_strategy(ops, strategy):
    rng = seeded("strategies", ops)
    entries = 100_000 if strategy.startswith("copies") else 9000
    for shape, axis, n in ((entries,), 0, 3), ((2, 600, 40), 1, 7), ((3000,), 0, 90):
        values, ids = inputs.values(rng, shape, "f4"), inputs.indices(rng, shape[axis], n)
        results = cyops.segment_reduce(values, ids, n, ops, axis=axis)
        for op, got in zip(ops, results, strict=True):
            Case(values, ids, n, op=op, axis=axis).check(got)


@pytest.mark.parametrize("skipna", [False, True])
def test_a_summary_meets_rare_values_at_any_place(skipna, every_setup):
    rng, ops = seeded("rare", skipna), ("count", "mean", "var", "min", "max")
    values, ids = rng.normal(size=1203), rng.integers(60, size=1203)
    inputs.sprinkle(rng, values, [nan, inf, -inf], 0.03)
    cases = [Case(values, ids, 60, op=op, skipna=skipna) for op in ops]
    for _ in every_setup():
        results = cyops.segment_reduce(values, ids, 60, ops, skipna=skipna)
        for case, got in zip(cases, results, strict=True):
            case.check(got)


def test_pandas_agrees():
    rng = seeded("pandas")
    values, keys = rng.normal(size=5000), (rng.integers(6, size=5000), rng.integers(4, size=5000))
    inputs.sprinkle(rng, values, [nan], 0.1)
    ops = ["count", "sum", "mean", "std", "var", "min", "max", "first", "last", "median"]
    want = pd.Series(values).groupby(list(keys)).agg([*ops, "idxmin", "idxmax"])
    got = cyops.segment_reduce(
        values, keys, (6, 4), [*ops, "argmin", "argmax"], skipna=True, ddof=1
    )
    for column, name in zip(got, want, strict=True):
        assert_close(column, want[name].to_numpy().reshape(6, 4), name)


def test_a_key_without_a_size_takes_its_largest_id():
    got = cyops.segment_reduce([1, 2, 4], ([0, 2, 0], [1, 0, 1]), (None, 3))
    assert got.tolist() == [[0, 5, 0], [0, 0, 0], [2, 0, 0]]


def test_a_tuple_is_one_array_of_ids_unless_num_segments_is_one():
    assert cyops.segment_reduce([1, 2, 4], (0, 1, 0), 2).tolist() == [5, 2]


@pytest.mark.parametrize("op", WEIGHTED_OPS)
def test_a_weight_counts_as_that_many_repeats(op, threads):
    rng, offsets = seeded("repeats", op), [0, 1, 1, 40, 700, 40_000]
    values, weights = rng.normal(size=40_000), rng.integers(4, size=40_000)
    ids = np.repeat(range(5), np.diff(offsets))
    want = cyops.segment_reduce(values.repeat(weights), ids.repeat(weights), 5, op, ddof=1) * 1.0
    values[weights == 0] = rng.choice([nan, inf, 1e300], np.sum(weights == 0))
    assert_close(
        cyops.segment_reduce(values, offsets=offsets, op=op, weights=weights, ddof=1), want
    )
    backwards = values[::-1], ids[::-1], 5, op
    assert_close(cyops.segment_reduce(*backwards, weights=weights[::-1], ddof=1), want)


@pytest.mark.parametrize(
    ("op", "values", "weights", "options", "want"),
    [
        ("sum", [1, 2], [2, 3], {}, [8.0]),
        ("sum", np.float32([1, 2]), [2, -0.0], {}, np.float32([2])),
        ("count", [1, nan], [2, 3], {}, [5.0]),
        ("count", [1, nan], [2, 3], {"skipna": True}, [2.0]),
        ("mean", [1j, complex(nan, 0)], [2, 3], {"skipna": True}, [1j]),
        ("mean", [1, 2], [0, 0], {}, [nan]),
        ("sum", [1, 2], [0, 0], {"fill_value": 7}, [7.0]),
        ("var", [1, 2], [0.5, 0.5], {"ddof": 1}, [nan]),
        ("var", [1.1e300, 1.1e300], [0.3, 0.7], {}, [0.0]),
        ("sum", [[1, 2], [4, 8]], [1, 0], {}, [[1.0, 2.0]]),  # for each entry, not each column
    ],
)
def test_weighted_examples(op, values, weights, options, want):
    got = cyops.segment_reduce(values, [0, 0], op=op, weights=weights, **options)
    assert_same_bits(got, np.asarray(want))


def forms(values, **options):
    """The variance of one segment by ids, by offsets, in rows, and beside the extremes."""
    ids, rows = np.arange(len(values)) % 2, np.stack([values, values], 1)
    doubled = {name: np.repeat(option, 2) for name, option in options.items()}
    yield cyops.segment_reduce(
        values.repeat(2), np.resize(ids[:2], 2 * len(ids)), 2, "var", **doubled
    )[0]
    yield cyops.segment_reduce(values, offsets=[0, len(ids)], op="var", **options)[0]
    yield cyops.segment_reduce(rows, offsets=[0, len(ids)], op="var", **options)[0, 1]
    if not options:
        yield cyops.segment_reduce(values, offsets=[0, len(ids)], op=("var", "min"))[0][0]


@pytest.mark.parametrize(
    "value", [1.1e300, -1.7e308, 0.1, 1e9 + 0.1, 2**63 - 1, -(2**63), 2**64 - 1, 2**64 // 3]
)
@pytest.mark.parametrize("size", [7, 1000, 200_001])
def test_equal_values_have_no_variance(value, size):
    assert set(forms(np.full(size, value))) == {0}


@pytest.mark.parametrize("dtype", ["f8", "i8", "u8"])
def test_variance_far_from_zero(dtype, threads):
    noise = seeded("variance").integers(1000, size=50_000)
    centre = {"f8": -(2.0**50), "i8": 1_700_000_000_000_000_000, "u8": 2**64 - 1000}[dtype]
    for got in forms(np.array(centre, dtype) + noise.astype(dtype)):
        assert got == pytest.approx(noise.var(), rel=1e-13)


@pytest.mark.parametrize("size", [200, 5000, 100_000])
@pytest.mark.parametrize("dtype", ["f8", "i8"])
def test_a_first_value_far_out_costs_no_digits(dtype, size, threads, must_take):
    must_take("recentring")
    values = (seeded("outlier").normal(size=size) * 1e9).astype(dtype)
    values[0] = 10**15
    want = statistics.pvariance(map(Fraction, values.tolist()))
    for got in forms(values):
        assert got == pytest.approx(float(want), rel=2e-13)
    weights = np.where(np.arange(size), 1, 1e-30)
    for got in forms(values, weights=weights):
        assert got == pytest.approx(values[1:].var(), rel=2e-13)


@pytest.mark.parametrize(
    ("values", "weights"),
    [([1e30 / 3, 1, 2, 4], [1e-90, 0.3, 0.7, 0.11]), (np.uint64([0, 1]), [1, 1e-18])],
)
def test_extreme_weights(values, weights):
    pairs = [
        (Fraction(x), Fraction(w)) for x, w in zip(np.array(values).tolist(), weights, strict=True)
    ]
    total = sum(w for _, w in pairs)
    mean = sum(x * w for x, w in pairs) / total
    want = float(sum((x - mean) ** 2 * w for x, w in pairs) / total)
    for got in forms(np.array(values), weights=weights):
        assert got == pytest.approx(want, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("values", "want"),
    [
        ([-(2**63), 2**63 - 1], 2.0**126),
        ([1e200, -1e200, 1e200], inf),
        ([1e308, -1e308], inf),
        ([inf, 1], nan),
        ([1, -inf], nan),
    ],
)
def test_variance_at_the_ends_of_the_range(values, want):
    np.testing.assert_array_equal(list(forms(np.array(values))), want)


@pytest.mark.parametrize(
    ("error", "match", "change"),
    [
        (ValueError, "op is empty", {"op": ()}),
        (ValueError, "op must be one of .* not 'mode'", {"op": ("sum", "mode")}),
        (TypeError, "fill_value must be None or a tuple", {"op": ("sum",), "fill_value": 0}),
        (TypeError, "dtype must be None or a tuple", {"op": ("sum", "max"), "dtype": "f4"}),
        (ValueError, "dtype has 1 items, but op has 2", {"op": ("sum", "max"), "dtype": ("f4",)}),
        (ValueError, "scale needs op='sum', not 'count'", {"op": ("sum", "count"), "scale": 2}),
        (ValueError, "weights needs op=.* not 'max'", {"op": "max", "weights": [1, 1]}),
        (ValueError, "scale or weights", {"scale": 2, "weights": [1, 1]}),
        (ValueError, r"weights has shape \(3,\)", {"weights": [1, 1, 1]}),
        (ValueError, r"weights has shape \(\)", {"weights": 1}),
        (ValueError, r"weights has shape \(2, 2\)", {"weights": np.ones((2, 2))}),
        (TypeError, "weights has dtype complex128", {"weights": [1j, 1]}),
        (TypeError, "weights", {"weights": ["a", "b"]}),
        (TypeError, "segment_ids must be a tuple", {"num_segments": (3,)}),
        (
            ValueError,
            "num_segments has 1 items",
            {"segment_ids": (0, [0, 1]), "num_segments": (3,)},
        ),
        (
            IndexError,
            exactly("segment_ids[1][1] = 2 is not in [0, 2)"),
            {"segment_ids": ([0], [0, 2]), "num_segments": (1, 2)},
        ),
        (TypeError, "ignore", {"segment_ids": (0, [0, 1]), "num_segments": (1, 2), "ignore": 0}),
        (MemoryError, "num_segments", {"segment_ids": (0, [0, 1]), "num_segments": (2**40, 2**40)}),
    ],
)
def test_bad_arguments(error, match, change):
    with pytest.raises(error, match=match):
        cyops.segment_reduce(**{"values": np.ones((2, 3)), "segment_ids": [0, 2]} | change)


@pytest.mark.parametrize("dtype", [*inputs.FLOATS, np.dtype("i1")], ids=str)
def test_the_first_bad_weight_is_reported(dtype):
    for bad in [-1] if dtype.kind == "i" else [-1, nan, -nan, inf, -inf]:
        weights = np.ones((3000, 2), dtype)
        weights[[1500, 2000], 1] = bad
        with pytest.raises(ValueError, match=r"^weights\[1500, 1\] = .* finite and non-negative"):
            cyops.segment_reduce(np.ones((3000, 2)), offsets=[0, 3000], weights=weights)
