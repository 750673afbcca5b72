"""Masks, units and lists of times lose nothing at the door."""

import datetime

import astropy.units as u
import numpy as np
import pandas as pd
import pint
import pytest
from astropy.utils.masked import Masked

import cyops
from cyops import compat
from tests.oracles import assert_same_bits

READERS = [
    lambda x: cyops.segment_reduce(x, [0, 0, 0], op="mean"),
    lambda x: cyops.bincount([0, 0, 0], x),
    lambda x: cyops.scatter_update(np.zeros(3), [0, 1, 2], x),
    lambda x: cyops.factorize(x),
    lambda x: cyops.histogram(x),
    lambda x: cyops.categorical(x),
]


@pytest.mark.parametrize("read", READERS)
def test_any_mask_is_refused(read):
    masked = Masked([2.0, 4, 900], mask=[0, 0, 1])
    for value in masked, masked * u.m, list(masked), [masked]:
        with pytest.raises(TypeError, match=r"masked array.*\.filled"):
            read(value)
    read(masked.filled(0))


def test_a_masked_target_is_told_what_shares_its_memory():
    target = Masked([0.0], mask=[0])
    with pytest.raises(TypeError, match=r"pass its \.unmasked"):
        cyops.scatter_add(target, [0], 1)
    cyops.scatter_add(target.unmasked, [0], 1)
    assert target == 1


def test_a_field_or_a_label_may_be_called_mask_or_unit():
    records = np.rec.fromarrays([[True], [1.0]], names=["mask", "unit"])
    assert cyops.scatter_update(records.copy(), [0], records).tolist() == [(True, 1.0)]
    series = pd.Series([1.0, 2.0, 3.0], ["mask", "unit", "magnitude"])
    assert cyops.scatter_add([0.0] * u.m, [0, 0, 0], series) == 6 * u.m


def test_compat_hands_a_hidden_mask_to_numpy():
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return np.ma.array([1, 999, 1], mask=[0, 1, 0])

    assert compat.unique(Variable()).tolist() == np.unique(Variable()).tolist() == [1, None]


MEETINGS = [
    lambda a, b: cyops.histogram(a, b)[0],
    lambda a, b: cyops.histogram(a, 2, b)[0],
    lambda a, b: cyops.histogram(a, 2, (b[0], b[1]))[0],
    lambda a, b: cyops.histogram(([1, 2], a), (2, b))[0],
    lambda a, b: cyops.bucketize(a, b),
    lambda a, b: cyops.factorize(a, categories=b)[0],
    lambda a, b: cyops.factorize((a, [1, 2]), categories=(b, [1, 2]))[0],
    lambda a, b: cyops.segment_reduce(a, [0, 0], 2, fill_value=b),
    lambda a, b: cyops.segment_reduce(a, [0, 0], 2, ("min", "max"), fill_value=(b[0], None))[0],
    lambda a, b: cyops.one_hot([0], 2, a[0], b[1]),
    lambda a, b: cyops.segment_reduce([a, b], [0, 0]),
]
REGISTRY = pint.UnitRegistry()


@pytest.mark.filterwarnings("ignore::pint.UnitStrippedWarning")
@pytest.mark.parametrize("quantity", [u.Quantity, REGISTRY.Quantity], ids=["astropy", "pint"])
@pytest.mark.parametrize("call", MEETINGS)
def test_units_that_meet_must_be_the_same(call, quantity):
    plain = np.array([1.0, 2.0])
    metres, kilometres = quantity(plain, "m"), quantity(plain, "km")
    with pytest.raises(TypeError, match=r"'k?(m|ilometer|meter)'.* but .*'k?(m|ilometer|meter)'"):
        call(metres, kilometres)
    assert_same_bits(call(metres, metres), call(plain, plain))


@pytest.mark.parametrize("op", ["add", "sub", "mul", "div", "min", "max", "update"])
def test_a_target_and_its_updates(op):
    target, scatter = [2.0] * u.m, getattr(cyops, f"scatter_{op}")
    for updates in [3.0] * u.km, 3 * u.km, [3 * u.km]:
        with pytest.raises(TypeError, match="updates is in 'km', but target is in 'm'"):
            scatter(target, [0], updates)
    assert scatter(target, [0], [3.0] * u.m).value == scatter(np.full(1, 2.0), [0], 3)


def test_other_uses_of_the_words_are_no_units():
    class Labelled:
        units = "km"

        def __array__(self, dtype=None, copy=None):
            return np.ones(1)

    assert cyops.scatter_add([0.0] * u.m, [0], Labelled()) == 1 * u.m
    days = pd.date_range("2020", periods=3, unit="s")
    assert cyops.bucketize(days, days.as_unit("ns")).tolist() == [0, 1, 1]


LATE, FINE = np.datetime64("9999-12-31"), np.datetime64(1, "ns")


@pytest.mark.parametrize("times", [
    ["9999-12-31", "2020-01-01T00:00:00.000000001"],
    ["9999-12-31T00:00:00.000000001", "2020"],
    [LATE, FINE],
    [datetime.date.max, pd.Timestamp(1)],
    [np.array(LATE), np.array(FINE)],
])  # fmt: skip
def test_a_list_of_times_never_wraps_into_a_target(times):
    target = np.zeros(2, "M8[ns]")
    with pytest.raises(ValueError, match="updates"):
        cyops.scatter_update(target, [0, 1], times)
    assert not target.view("i8").any()


@pytest.mark.parametrize("call", [
    cyops.factorize,
    lambda x: cyops.segment_reduce(x, [0, 0], op="max"),
    lambda x: cyops.bucketize(x, np.array([0, 1], x[0].dtype)),
    lambda x: cyops.bucketize(np.array([0], x[0].dtype), x[::-1]),
    lambda x: cyops.value_counts([np.array([time]) for time in x]),
])  # fmt: skip
def test_nor_anywhere_else(call):
    for times in [LATE, FINE], [np.timedelta64(10**6, "D"), np.timedelta64(1, "ns")]:
        with pytest.raises(ValueError, match=r"not fit|cannot be read"):
            call(times)
    call([np.datetime64("2020-01-01"), FINE])


def test_units_that_multiply():
    assert cyops.scatter_mul([2.0] * u.m, [0], [2.0] * u.one) == 4 * u.m
    assert cyops.scatter_add([0.0] * u.J, [0], [2.0] * u.W, scale=[2.0] * u.s) == 4 * u.J
    with pytest.raises(TypeError, match=r"updates \* scale is in 'km m'"):
        cyops.scatter_add([0.0] * u.m, [0], [3.0] * u.m, scale=[2.0] * u.km)
    assert cyops.segment_reduce([1.0] * u.m, [0], 2, "var", fill_value=1 * u.m**2)[1] == 1


def test_sequences_of_scalar_quantities():
    assert cyops.value_counts(tuple([1, 1, 2] * u.km))[1].tolist() == [2, 1]
    assert cyops.histogram((1 * u.km, 2 * u.km), [0 * u.km, 1.5 * u.km, np.inf])[0].tolist() == [
        1,
        1,
    ]


def test_a_mask_beside_strings():
    with pytest.raises(TypeError, match="masked array"):
        cyops.value_counts([["a", "c"], np.ma.array(["a", "b"], mask=[0, 1])])
