"""Holds a lazy call against the same call on whole arrays."""

import dask
import dask.array as da
import numpy as np

import cyops
import cyops.dask as lazy
from tests.oracles import assert_close, assert_same_bits


def cut(value, chunks=7):
    return da.from_array(value, chunks) if isinstance(value, np.ndarray) else value


def assert_lazily_equal(result, want, exact=False):
    results, wants = (each if isinstance(want, tuple) else (each,) for each in (result, want))
    for array, got, want in zip(results, dask.compute(*results), wants, strict=True):
        assert (array.shape, array.dtype) == (want.shape, want.dtype)
        (assert_same_bits if exact else assert_close)(got, want)


def check(name, *args, **options):
    # Each array is cut in its own way, so the chunks have to be matched up.
    result = getattr(lazy, name)(
        *(cut(a, 7 + 4 * n) for n, a in enumerate(args)),
        **{key: cut(value, 5) for key, value in options.items()},
    )
    assert_lazily_equal(result, getattr(cyops, name)(*args, **options), name == "one_hot")
