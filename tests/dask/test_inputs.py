"""Files that are mapped into memory, and Dask's other kind of array."""

import tracemalloc

import dask
import numpy as np
import pytest

import cyops
import cyops.dask
from tests.oracles import assert_close
from tests.processes import python

CALLS = {
    "bincount": lambda library, ids, x: library.bincount(ids, x, 9, 9),
    "histogram": lambda library, ids, x: library.histogram(x, 5, (0, 1), ids)[0],
    "bucketize": lambda library, ids, x: library.bucketize(x, [0, 0.3, 1]),
    "value_counts": lambda library, ids, x: library.value_counts(ids, x, sort=True)[1],
    "segment_reduce": lambda library, ids, x: library.segment_reduce(x, ids, 9, weights=x),
    "one_hot": lambda library, ids, x: library.one_hot(ids, 2),
    "categorical": lambda library, ids, x: library.categorical(x.reshape(-1, 4), temperature=0),
}


def mapped(path, array):
    np.save(path, array)
    return np.load(path, mmap_mode="r")


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("name", CALLS)
def test_a_file_is_not_read_until_the_result_is_computed(name, order, rng, tmp_path):
    ids, x = rng.integers(9, size=1_000_000), rng.random(1_000_000)
    files = [
        mapped(tmp_path / f"{k}.npy", array.astype(array.dtype.newbyteorder(order)))[::-1]
        for k, array in enumerate((ids, x))
    ]
    with dask.config.set({"array.chunk-size": "1MiB"}):
        CALLS[name](cyops.dask, ids[:4], x[:4])  # its imports take memory too
        tracemalloc.start()
        result = CALLS[name](cyops.dask, *files)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < x.nbytes / 8
    assert_close(result.compute(), CALLS[name](cyops, ids[::-1], x[::-1]))


def test_a_file_is_checked_as_an_array_is(tmp_path):
    with pytest.raises(TypeError, match="indices has dtype float64"):
        cyops.dask.one_hot(mapped(tmp_path / "floats.npy", np.ones(3)), 2)
    labels = mapped(tmp_path / "labels.npy", np.r_[np.zeros(999, int), 7])
    with dask.config.set({"array.chunk-size": "1KiB"}), pytest.raises(IndexError, match=r"\[999]"):
        cyops.dask.one_hot(labels, 2, mode="raise").compute()


def test_query_planning_is_refused():
    code = "import cyops.dask; cyops.dask.one_hot([0], 2)"
    message = python("-c", code, DASK_ARRAY__QUERY_PLANNING="True").stderr.splitlines()[-1]
    assert message.startswith("NotImplementedError")
    assert "array.query-planning" in message
