"""The errors for a newcomer's likely slips name the call that works."""

import numpy as np
import pytest

import cyops
import cyops.dask


@pytest.mark.parametrize("op", ["mean", ("min", "max"), ["sum"]], ids=str)
@pytest.mark.parametrize(
    "call", [cyops.segment_reduce, cyops.segment_scan, cyops.dask.segment_reduce]
)
def test_an_op_in_the_place_of_num_segments(call, op):
    with pytest.raises(TypeError) as caught:
        call(np.ones(2), np.arange(2), op)
    assert str(caught.value).endswith(f"pass op={op!r}")


@pytest.mark.parametrize(
    "call",
    [
        cyops.bincount,
        cyops.value_counts,
        lambda x, weights: cyops.histogram(x, weights=weights),
        lambda x, weights: cyops.dask.bincount(x, weights, 2),
    ],
)
def test_rows_as_weights(call):
    with pytest.raises(ValueError, match=r"use cyops\.segment_reduce\(values, ids\)"):
        call(np.array([0, 1, 1]), np.ones((3, 4)))


def test_a_packed_mask_for_a_padded_vocabulary():
    words = np.int32([0, 4])
    with pytest.raises(ValueError, match="pad it with zero words"):
        cyops.categorical(np.zeros(128), mask=words)
    assert cyops.categorical(np.zeros(128), mask=np.pad(words, (0, 2))) == 34


def test_the_code_of_a_missing_key():
    with pytest.raises(IndexError, match="pass it as ignore"):
        cyops.segment_reduce([1, 2], cyops.factorize(["a", None])[0])


def test_a_scalar_as_values():
    with pytest.raises(ValueError, match=r"values is a scalar.*cyops\.bincount"):
        cyops.segment_reduce(1, [0, 1])
