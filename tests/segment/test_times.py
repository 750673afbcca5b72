"""datetime64 and timedelta64 values, against Python's exact integers."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import cyops
from tests import inputs
from tests.inputs import seeded
from tests.oracles import assert_same_bits

NAT = -(2**63)
OPS = ["count", "min", "max", "argmin", "argmax", "first", "last", "mean", "median", "sum"]


def summable(ticks):
    return np.where(ticks == NAT, NAT, ticks >> 15)


def exact(op, ticks, positions):
    if op == "count":
        return len(ticks)
    if not ticks:
        return {"argmin": -1, "argmax": -1, "sum": 0}.get(op, NAT)
    if op in ("first", "last"):
        return ticks[0 if op == "first" else -1]
    if op.startswith("arg"):
        return positions[ticks.index(exact(op[3:], ticks, positions))]
    if NAT in ticks:
        return NAT
    if op == "median":
        ticks = sorted(ticks)[(len(ticks) - 1) // 2 : len(ticks) // 2 + 1]
    if op in ("mean", "median"):
        return Fraction(sum(ticks), len(ticks))
    return {"min": min, "max": max, "sum": sum}[op](ticks)


@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[D]", ">m8[s]"])
@pytest.mark.parametrize("row", [(), (2,)])
def test_reductions(row, dtype, skipna, threads):
    rng, lengths = seeded("times", row), [0, 1, 2, 3, 5, 9, 50, 400, 20_000, 1, 2, 2]
    ticks = rng.integers(NAT + 1, -NAT, (sum(lengths), *row))
    inputs.sprinkle(rng, ticks[:20], [NAT, NAT + 1, -NAT - 1], 0.4)
    ticks[-5:] = np.array([NAT, NAT + 1, NAT + 1, -NAT - 1, -NAT - 1]).reshape(-1, *[1] * len(row))
    ops = OPS[:-1] if "M" in dtype else OPS
    ticks = ticks if "M" in dtype else summable(ticks)
    for order in np.arange(len(ticks)), rng.permutation(len(ticks)):
        ids, values = np.repeat(range(len(lengths)), lengths)[order], ticks[order]
        results = cyops.segment_reduce(values.astype(dtype), ids, op=ops, skipna=skipna)
        column = values.reshape(len(values), -1)[:, -1]
        for (op, got), segment in itertools.product(zip(ops, results, strict=True), range(12)):
            assert got.dtype == ("i8" if op.startswith(("count", "arg")) else dtype.lstrip(">"))
            at = np.flatnonzero((ids == segment) & ~(skipna & (column == NAT)))
            want = exact(op, column[at].tolist(), at)
            assert abs(int(got.view("i8")[segment].flat[-1]) - want) < 1, (op, segment)


@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[D]"])
@pytest.mark.parametrize("missing", [0, 0.01, 0.9])
def test_one_op_on_runs(dtype, skipna, missing):
    rng, lengths = seeded("runs", missing), [0, 3, 31, 32, 33, 100, 0, 2500]
    offsets, ticks = np.cumsum([0, *lengths]), rng.integers(NAT + 1, -NAT, (sum(lengths), 4))
    inputs.sprinkle(rng, ticks, [NAT], missing)
    ticks = ticks if "M" in dtype else summable(ticks)
    times, column = ticks.view(dtype), ticks[:, -1]
    ids = np.repeat(range(len(lengths)), lengths)
    for op, (values, options) in itertools.product(
        OPS[:-1] if "M" in dtype else OPS,
        [
            (times[:, -1].copy(), {"offsets": offsets}),
            (times, {"offsets": offsets}),
            (times, {"segment_ids": ids}),
        ],
    ):
        got = cyops.segment_reduce(values, op=op, skipna=skipna, **options)
        assert got.dtype == ("i8" if op.startswith(("count", "arg")) else dtype)
        for segment, row in enumerate(got.view("i8").reshape(len(lengths), -1)):
            at = np.flatnonzero((ids == segment) & ~(skipna & (column == NAT)))
            assert abs(int(row[-1]) - exact(op, column[at].tolist(), at)) < 1, (op, segment)


def test_nat_ruins_no_sum_under_skipna():
    values = np.array([5, "NaT", 7, 2], "m8[s]")
    assert_same_bits(
        cyops.segment_reduce(values, [0, 0, 1, 1], skipna=True), np.array([5, 9], "m8[s]")
    )


def test_quantiles_a_fill_value_and_another_unit():
    days = np.array(["2020-01-11", "2020-01-01"], "M8[D]")
    got = cyops.segment_reduce(days, [0, 0], 2, "quantile", q=0.3, fill_value="1999-12-31")
    assert_same_bits(got, np.array(["2020-01-04", "1999-12-31"], "M8[D]"))
    got = cyops.segment_reduce(days, [0, 0], 2, "max", dtype="M8[s]")
    assert_same_bits(got, np.array(["2020-01-11", "NaT"], "M8[s]"))


@pytest.mark.parametrize(
    ("op", "method"), [("sum", "cumsum"), ("min", "cummin"), ("max", "cummax"), ("last", "ffill")]
)
def test_scans_agree_with_pandas(op, method):
    rng = seeded("scans")
    values, ids = rng.integers(-99, 99, 300).astype("m8[s]"), rng.integers(9, size=300)
    values[rng.random(300) < 0.2] = "NaT"
    want = getattr(pd.Series(values).groupby(ids), method)().groupby(ids).ffill()
    want = want.fillna(pd.Timedelta(0)) if op == "sum" else want
    assert_same_bits(cyops.segment_scan(values, ids, op=op, skipna=True), want.to_numpy("m8[s]"))


@pytest.mark.parametrize(
    ("match", "options"),
    [
        *((rf"datetime64\[s\], which op '{op}'", {"op": op}) for op in ("sum", "prod", "std")),
        ("weights need numbers", {"op": "mean", "weights": [1]}),
        ("with scale", {"scale": 2}),
        ("float64", {"op": "max", "dtype": float}),
        ("fill_value", {"op": "max", "fill_value": np.timedelta64(1, "s")}),
    ],
)
def test_what_times_do_not_take(match, options):
    with pytest.raises(TypeError, match=match):
        cyops.segment_reduce(np.zeros(1, "M8[s]"), [0], **options)


def test_softmax_refuses_times():
    with pytest.raises(TypeError, match="timedelta64"):
        cyops.segment_softmax(np.zeros(1, "m8[s]"), [0])
