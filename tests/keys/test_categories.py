"""factorize with fixed categories."""

import itertools
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import cyops
from tests import inputs
from tests.inputs import exactly, seeded
from tests.keys.oracles import DTYPES, MISSING, TEXT, assert_uniques, rows_of, some_keys

pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # the oracle's


def check(keys, categories, dropna):
    numbers = {row: k for k, row in enumerate(rows_of(categories))}
    want = [-1 if dropna and MISSING in row else numbers.get(row, -1) for row in rows_of(keys)]
    codes, uniques = cyops.factorize(keys, categories=categories, dropna=dropna)
    assert codes.ravel().tolist() == want
    assert_uniques(uniques, categories, np.arange(len(numbers)))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_new_data_is_coded_as_the_old_was(dtype, way):
    rng = seeded(str(dtype))
    keys, more = some_keys(rng, (3000,), dtype, 200), some_keys(rng, (3000,), np.dtype("f4"), 1)
    for dropna in True, False:
        check(keys, cyops.factorize(keys[:150], dropna=False)[1], dropna)
        check((keys, more), cyops.factorize((keys[:500], more[:500]), dropna=False)[1], dropna)


def test_numbers_are_compared_by_exact_value():
    values = [0, 1, -1, 0.1, 0.5, 255, 256, 2049, 2**24 + 1, 2**53, 2**53 + 1, 2**63 - 1, 2**63]
    values += [2**64 - 1, -(2**63), 1e300, np.inf, np.nan]
    with np.errstate(all="ignore"):
        arrays = [
            np.array([np.array(value).astype(dtype) for value in values], dtype)
            for dtype in inputs.REALS
        ]
    arrays.append(np.array(values, object))
    for keys, others in itertools.product(arrays, arrays):
        for dropna in True, False:
            check(keys, cyops.factorize(others, dropna=False)[1], dropna)


def test_strings_of_other_widths_and_kinds():
    dtypes = ["U2", "U5", TEXT(), TEXT(na_object=None), object]
    for own, other in itertools.product(dtypes, dtypes):
        categories = np.array(["abc", "", "ba", "a\0b"], other)
        check(np.array(["ab", "ba", "", "a", "a\0b"], own), categories, True)
    check(np.array([b"ab", b"c"]), np.array([b"abc", b"c"]), True)
    check(np.array(["None", "1", "x"]), np.array([None, 1, "x"], object), False)
    check(np.array(["a", None], TEXT(na_object=None)), np.array([np.nan, "a"], object), False)


def test_times_of_other_units():
    days = np.array(["2020-01-01", "2020-01-02", "NaT", "3000-01-01"], "M8[D]")
    fine = np.array(["2020-01-02T00:00:00.000000001", "NaT", "2020-01-01"], "M8[ns]")
    wrapped = np.array([int(days[3].astype(int)) * 86400 * 10**9 % 2**64], "u8").view("M8[ns]")
    for keys, categories, want in [
        (days, fine, [2, -1, 1, -1]),
        (np.append(fine, wrapped), days, [-1, 2, 0, -1]),
        (days, np.array(["3000", "2020"], "M8[Y]"), [1, -1, -1, 0]),
        (days.astype("M8[M]"), days[1:], [-1, -1, 1, 2]),
        (days, [pd.Timestamp("2020-01-02"), None, "x"], [-1, 0, 1, -1]),
        ([date(2020, 1, 2), None, datetime(2020, 1, 1), "x", 18262], days, [1, 2, 0, -1, -1]),
        ([timedelta(1), timedelta(2)], np.array([86400 * 10**9], "m8[ns]"), [0, -1]),
        (fine.astype(object), fine.astype(object), [0, 1, 2]),
    ]:
        assert cyops.factorize(keys, categories=categories, dropna=False)[0].tolist() == want


def test_the_order_is_the_categories_own():
    categories = np.array([3, 1])
    codes, uniques = cyops.factorize([[1, 3]], categories=categories, sort=True)
    assert (codes.tolist(), uniques.tolist()) == ([[1, 0]], [3, 1])
    assert not np.shares_memory(uniques, categories)
    assert cyops.factorize(["a"], categories=[])[0].tolist() == [-1]
    assert cyops.factorize([], categories=["a"])[0].shape == (0,)


@pytest.mark.parametrize(
    "categories", [[1, 5, 1], [0.0, 5, -0.0], [np.nan, 5, np.nan], [0.5, 1, 0.5]]
)
def test_categories_must_be_distinct(categories):
    message = "categories[2] repeats the one at 0, but they must be distinct"
    with pytest.raises(ValueError, match=exactly(message)):
        cyops.factorize([1], categories=categories)


def test_errors():
    with pytest.raises(TypeError, match="categories has dtype <U1, which cannot be compared"):
        cyops.factorize([1], categories=["1"])
    with pytest.raises(ValueError, match=r"categories has shape \(1, 1\), but must have one axis"):
        cyops.factorize([1], categories=[[1]])
    with pytest.raises(TypeError, match="must be a tuple of as many"):
        cyops.factorize(([1], [2]), categories=[1])
    with pytest.raises(ValueError, match="must be a tuple of as many"):
        cyops.factorize(([1], [2]), categories=([1],))
    with pytest.raises(TypeError, match=r"categories\[0\] is a set"):
        cyops.factorize([None], categories=[{1}])
