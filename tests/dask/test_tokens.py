"""Calls that differ must not share their tasks, however Dask names their arguments."""

import dask
import dask.array as da
import numpy as np
import pytest

import cyops
import cyops.dask
from tests.oracles import assert_same_bits

IDS, VALUES = np.array([[0, 1], [0, 1]]), np.array([[1.0, 2], [4, 8]])
CALLS = {
    "ids": lambda lib, lazy, a: lib.segment_reduce(lazy(VALUES), a, 2),
    "values": lambda lib, lazy, a: lib.segment_reduce(a, lazy(IDS), 2),
    "weights": lambda lib, lazy, a: lib.segment_reduce(lazy(VALUES), IDS, 2, weights=a),
    "fill": lambda lib, lazy, a: lib.segment_reduce(
        lazy(VALUES), [9, 9], 2, mode="drop", fill_value=a
    ),
    "bincount": lambda lib, lazy, a: lib.bincount(a, lazy(VALUES), 2),
    "histogram": lambda lib, lazy, a: lib.histogram(lazy(VALUES), [0, 3, 9], weights=a)[0],
    "one_hot": lambda lib, lazy, a: lib.one_hot(a, 2),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_array_and_its_transpose(name):
    lazy = [CALLS[name](cyops.dask, da.from_array, each) for each in (IDS, IDS.T)]
    for got, each in zip(dask.compute(*lazy), (IDS, IDS.T), strict=True):
        assert_same_bits(got, CALLS[name](cyops, np.asarray, each))


def test_strings_that_run_together():
    keys = [np.array(each, object) for each in (["a-b", "c"], ["a", "b-c"])]
    got = dask.compute(*[cyops.dask.value_counts(each)[0] for each in keys])
    assert [each.tolist() for each in got] == [each.tolist() for each in keys]


def test_several_keys_in_chunks_of_unknown_size():
    numbers = da.arange(20, chunks=6)
    kept = numbers[numbers % 3 != 0]
    want = kept.compute()
    got = cyops.dask.segment_reduce(kept, (kept % 2, kept % 5), (2, 5)).compute()
    assert_same_bits(got, cyops.segment_reduce(want, (want % 2, want % 5), (2, 5)))
    counts = cyops.dask.value_counts((kept % 2, kept % 5))[1].compute()
    assert_same_bits(counts, cyops.value_counts((want % 2, want % 5))[1])
