"""Scatters into datetime64 and timedelta64, against `ufunc.at`."""

import datetime

import numpy as np
import pandas as pd
import pytest

import cyops
from tests import inputs
from tests.inputs import seeded
from tests.oracles import assert_same_bits

UFUNCS = {"add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}


def times(rng, shape, dtype):
    values = rng.integers(-(10**9), 10**9, shape).astype(dtype)
    values[rng.random(shape) < 0.01] = "NaT"
    return values


@pytest.mark.may_miss("copies")
@pytest.mark.parametrize("dtype", ["M8[ms]", "m8[ms]", ">M8[us]"])
@pytest.mark.parametrize("op", UFUNCS)
def test_the_loops_answer(op, dtype, strategy):
    rng = seeded("times", op, dtype)
    source = "m8[s]" if op in ("add", "sub") else dtype
    for before, after in ((), ()), ((), (5,)), ((3,), ()):
        target, indices = (
            times(rng, (*before, 90, *after), dtype),
            inputs.indices(rng, 3000, 99) % 80,
        )
        updates, want = times(rng, (*before, 3000, *after), source), target.copy()
        UFUNCS[op].at(want, (*[slice(None)] * len(before), indices), updates)
        getattr(cyops, f"scatter_{op}")(target, indices, updates, axis=len(before))
        assert_same_bits(target, want)


@pytest.mark.parametrize("op", ["max", "update"])
@pytest.mark.parametrize(
    ("dtype", "value", "ticks"),
    [
        ("m8[ns]", pd.Timedelta(1234), 1234),
        ("M8[ns]", [pd.Timestamp(123_456_789)], 123_456_789),
        ("m8[s]", pd.NaT, -(2**63)),
        ("M8[s]", [pd.NaT], -(2**63)),
        ("m8[s]", 7, 7),
        ("m8[s]", datetime.timedelta(days=200_000_000), 200_000_000 * 86_400),
    ],
)
def test_scalars_keep_every_tick(dtype, value, ticks, op):
    assert getattr(cyops, f"scatter_{op}")(np.zeros(1, dtype), [0], value).view("i8") == ticks


def test_scalars_and_gather():
    days = np.array(["2020-02-28"], "M8[D]")
    cyops.scatter_add(days, [0, 0], datetime.timedelta(days=1))
    cyops.scatter_sub(days, [0], np.array([9, 2], "m8[W]"), gather=[1])
    assert days.tolist() == [datetime.date(2020, 2, 16)]
    assert cyops.scatter_max(days, [0], np.datetime64("2021")).tolist() == [
        datetime.date(2021, 1, 1)
    ]


@pytest.mark.parametrize(
    ("error", "op", "updates", "options"),
    [
        (TypeError, "add", np.datetime64(1, "s"), {}),
        (TypeError, "max", np.timedelta64(1, "s"), {}),
        (TypeError, "add", np.ones(1), {}),
        (TypeError, "add", np.timedelta64(1, "s"), {"scale": 2}),
        (TypeError, "add", 1.5, {}),
        (ValueError, "add", np.timedelta64(1, "ms"), {}),
        (ValueError, "add", pd.Timedelta(10**9 + 1), {}),
        (ValueError, "add", datetime.timedelta.max, {}),
        (ValueError, "add", np.uint64(2**64 - 1), {}),
        (ValueError, "add", 2**63, {}),
        (ValueError, "max", "noon", {}),
    ],
)
def test_updates_that_do_not_suit(error, op, updates, options):
    target = np.zeros(1, "M8[s]")
    with pytest.raises(error, match="updates"):
        getattr(cyops, f"scatter_{op}")(target, [0], updates, **options)
    assert not target.view("i8").any()


@pytest.mark.parametrize("size", [2, 5000])
@pytest.mark.parametrize(
    ("op", "start", "step"), [("add", "2262-01-01", 365), ("sub", "1678-01-01", 365)]
)
def test_a_time_never_wraps(op, start, step, size):
    target = np.full(size, start, "M8[ns]")
    before, scatter = target.copy(), getattr(cyops, f"scatter_{op}")
    with pytest.raises(OverflowError, match=r"target\[1\]"):
        scatter(target, [0, 1], np.array([1, step], "m8[D]"))
    assert (target == before).all()
    scatter(target, [1, 1], np.array([step, -step], "m8[D]"))  # only the end has to fit
    assert (target == before).all()


def test_a_duration_never_lands_on_nat():
    target = np.array([-(2**63) + 1, "NaT"], "m8[s]")
    with pytest.raises(OverflowError, match=r"target\[0\]"):
        cyops.scatter_sub(target, [0], np.timedelta64(1, "s"))
    assert np.isnat(cyops.scatter_sub(target, [1], np.timedelta64(1, "s"))).tolist() == [0, 1]


@pytest.mark.parametrize("day", ["2020-01-02", np.datetime64("2020-01-02")])
def test_the_text_of_nat_beside_a_time(day):
    got = cyops.scatter_update(np.zeros(2, "M8[s]"), [0, 1], [day, "NaT"])
    assert got.astype(str).tolist() == ["2020-01-02T00:00:00", "NaT"]
