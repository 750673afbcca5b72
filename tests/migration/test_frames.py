"""pandas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats

from tests.migration.rows import IDS, assert_agree, normal, rows_of

covers = rows_of({"pd": pd, "ndimage": ndimage, "stats": stats})
nan, inf = np.nan, np.inf
GROUPS = {
    "k": pd.Series(["b", "a", None, "b", "c", "a", "b", "a"]),
    "s": pd.Series([3, 1, 9, nan, 2, 5, 7, -4]),
}
ALL_MISSING = {"k": pd.Series([1, 1]), "s": pd.Series([nan, nan])}


@covers('s.groupby(k).agg("mean")')
def test_aggregations(row):
    for op in "mean", "sum", "prod", "count", "min", "max", "first", "last", "median":
        sibling = row.swap("mean", op)
        sibling.agree(**GROUPS)
        sibling.agree(**ALL_MISSING)


@covers('s.groupby(k).agg("var")')
def test_variances(row):
    for op in "var", "std":
        row.swap("var", op).agree(**GROUPS)


@covers("s.groupby(k).cumsum")
def test_cumsum(row):
    ours, theirs = row.ours(**GROUPS), row.theirs(**GROUPS)
    assert np.flatnonzero(np.isnan(theirs)).tolist() == [2, 3]
    assert ours[2:4].tolist() == [0, 3]
    assert_agree(np.delete(ours, [2, 3]), np.delete(theirs, [2, 3]))


@covers("k.value_counts")
def test_value_counts(row):
    assert row.agree(k=pd.Series(["z", "b", None, "b", "a", "b", "a"])).tolist() == [1, 3, 2]


@covers("pd.cut")
def test_cut(row):
    row = row.on(x=np.array([0, 1, 1.5, 3, -1, 4, nan]), edges=[0, 1, 3])
    assert_agree(row.ours(), np.nan_to_num(row.theirs(), nan=-1))


@covers("ndimage.mean")
@pytest.mark.filterwarnings("ignore:invalid value encountered")
def test_ndimage(row):
    row = row.on(x=normal(20, 30), labels=np.arange(600).reshape(20, 30) % 7, n=7)
    row.agree(labels=IDS.reshape(2, 3), x=normal(2, 3), n=5)
    for names in "sum", ("variance", "var"), ("maximum", "max"), "median":
        row.swap("mean", names).agree()
    peaks = row.swap("mean", ("maximum", "max")).on(n=8)
    assert (peaks.ours()[7], peaks.theirs()[7]) == (-inf, 0)
    assert np.isnan(row.swap("mean", "median").ours(n=8)[7])


@covers("stats.binned_statistic")
def test_binned_statistic(row):
    row = row.on(x=np.append(normal(99), 1), v=normal(100), edges=[-90, -80, -1, 0, 1])
    for op in "mean", "sum", "count", "std", "median":
        row.swap("mean", op).agree()
    for op in "min", "max":
        assert np.isinf(row.swap("mean", op).ours()[0])
        row.swap("mean", op).adding("fill_value=np.nan").agree()
