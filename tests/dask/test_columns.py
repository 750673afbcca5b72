"""Columns in memory give the lazy functions what they give the others."""

import astropy.units as u
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cyops
import cyops.dask
from tests.columns.holders import HOLDERS, KEY_TYPES, OnlyStream, in_chunks, some_items
from tests.inputs import seeded

BIG = 2**53 + 1


def assert_agree(call):
    """The call takes the module, and what makes an array of its kind."""
    (found,) = dask.compute(call(cyops.dask, lambda x: da.from_array(np.array(x), 2)))
    assert repr(found) == repr(call(cyops, np.array))


@pytest.mark.parametrize("kind", KEY_TYPES, ids=str)
def test_keys(kind):
    rng = seeded(str(kind))
    chunks = in_chunks(rng, some_items(rng, kind, 9, 0.2), kind)
    for holder in "stream", "pandas":
        for options in {}, {"sort": True, "dropna": False}:

            def call(module, array, holder=holder, options=options):
                keys = HOLDERS[holder](chunks), array(np.arange(9) % 2)
                return module.value_counts(keys, array(np.arange(9)), **options)

            assert_agree(call)


def nullable():
    return OnlyStream(pa.chunked_array([[BIG, None], [BIG - 1, BIG]]))


LAZY_METRES = da.from_array([1] * u.m, asarray=False)
ZONED = pd.date_range("2024-03-01", periods=4, tz="Asia/Tokyo")
SIZES = pd.Categorical(["large", "small", None], ["small", "large"], ordered=True)


@pytest.mark.parametrize("call", [
    lambda m, a: m.value_counts(("fig", "fig", "yam")),
    lambda m, a: m.value_counts(SIZES, sort=True),
    lambda m, a: m.value_counts(pd.DataFrame({"a": SIZES, "b": [BIG, BIG - 1, 0]})),
    lambda m, a: m.bincount(a([0, 1, 1]), pd.array([1, None, 2]), 2),
    lambda m, a: m.one_hot(pd.Categorical([1, 0]), 2),
    lambda m, a: m.bucketize(nullable(), [0, BIG, np.inf]),
    lambda m, a: m.bucketize(pa.array(ZONED), ZONED[1:]),
    lambda m, a: m.histogram(nullable(), [0, BIG, np.inf], weights=a([1, 2, 4, 8])),
    lambda m, a: m.histogram((a([0, 1, 1, 0]), nullable()), ([0, 1, 2], [0, BIG, 2**60]), axis=0),
    lambda m, a: m.histogram(pd.Series(ZONED), ZONED[::2]),
    lambda m, a: m.histogram((1, 1, 3), [0, 2, 4]),
    lambda m, a: m.segment_reduce(pa.array([1, None, 2]), a([0, 0, 1]), 2, skipna=True),
    lambda m, a: m.segment_reduce(nullable(), a([0, 0, 1, 1]), 2, skipna=True, dtype=int),
    lambda m, a: m.segment_reduce(nullable(), offsets=[1, 4], op="argmax", skipna=True, dtype=int),
    lambda m, a: m.segment_reduce(pd.Series(ZONED), a([0, 0, 1, 1]), 2, "max"),
    lambda m, a: m.categorical(a(np.eye(3)), temperature=OnlyStream(pa.chunked_array([[0.0] * 3]))),
])  # fmt: skip
def test_other_roles(call):
    assert_agree(call)


@pytest.mark.parametrize(("error", "message", "call"), [
    (ValueError, r"x\[1\] is null", lambda m: m.bincount(nullable(), minlength=2)),
    (ValueError, "would round", lambda m: m.segment_reduce(nullable(), [0] * 4, 1)),
    (TypeError, "factorize", lambda m: m.one_hot(SIZES, 2)),
    (TypeError, "with a zone", lambda m: m.histogram(ZONED, ZONED.tz_localize(None))),
    (TypeError, "with a zone", lambda m: m.bucketize(da.zeros(1, dtype="M8[s]"), ZONED)),
    (TypeError, "'km'", lambda m: m.histogram([1] * u.m, [0, 1] * u.km)),
    (TypeError, "'km'", lambda m: m.bucketize(LAZY_METRES, [0, 1] * u.km)),
    (TypeError, "'km'", lambda m: m.segment_reduce([1] * u.m, [0], 2, fill_value=1 * u.km)),
    (TypeError, "masked", lambda m: m.segment_reduce(da.ma.masked_equal(da.ones(2), 1), [0, 0], 1)),
])  # fmt: skip
def test_errors(error, message, call):
    with pytest.raises(error, match=message):
        call(cyops.dask)


@pytest.mark.filterwarnings("ignore:Series.values returning")  # Dask itself asks for those
@pytest.mark.filterwarnings("ignore:Dask currently has limited support")
def test_the_series_of_a_dask_frame():
    frame = pd.DataFrame({"when": ZONED[:3], "size": SIZES, "n": [1, 1, 2]})
    lazy = dd.from_pandas(frame, npartitions=2)
    assert cyops.dask.histogram(lazy["when"], ZONED[::2])[0].compute().tolist() == [3]
    with pytest.raises(TypeError, match="x holds times with a zone"):
        cyops.dask.bucketize(lazy["when"], ZONED.tz_localize(None))
    assert cyops.dask.value_counts(lazy[["n", "size"]])[1].compute().tolist() == [1, 1]
    with pytest.raises(TypeError, match="ordered categories"):
        cyops.dask.value_counts(lazy["size"], sort=True)
