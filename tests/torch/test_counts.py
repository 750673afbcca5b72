"""bincount and one_hot on tensors."""

import numpy as np
import pytest

from tests import inputs
from tests.inputs import seeded
from tests.torch.devices import BF16, check, check_error

X = np.array([[0, 2, 2], [1, 5, -1]])


@pytest.mark.parametrize("dtype", ["i8", "u1", "?"])
@pytest.mark.parametrize("bounds", [(0, None), (30, 30), (2, 5)])
def test_counts(dtype, bounds):
    x = seeded(dtype).integers(9, size=(3, 200)).astype(dtype)
    check("bincount", x, None, *bounds)
    check("bincount", x[:, ::3], None, *bounds, axis=0, ignore=8)
    check("bincount", x, None, *bounds, np.dtype("f4"), axis=-1)
    check("bincount", x, None, *bounds, np.dtype("?"), binary_output=True)


@pytest.mark.parametrize("dtype", ["f4", "i8", "u1"])
def test_weights(dtype):
    rng = seeded(dtype)
    x, weights = rng.integers(-1, 4, (2, 40)), inputs.small_values(rng, (2, 40), np.dtype(dtype))
    check("bincount", x, weights, ignore=-1, exact=False)
    check("bincount", x, weights[0], 0, 3, axis=0, ignore=-1, exact=False)


def test_counts_of_nothing():
    check("bincount", X[:0], None, 3)
    check("bincount", X[:0], X[:0] * 1.0, 3)
    check("bincount", X[1, 2:], ignore=-1)
    check("bincount", [7], maxlength=2)


@pytest.mark.parametrize(
    ("args", "options"),
    [
        ((X,), {}),
        ((X * 1.0,), {}),
        ((X[0], np.ones(2)), {}),
        ((X[0], None, 5, 4), {}),
        ((X[0], None, -1), {}),
        ((X[0], None, 1.5), {}),
        ((X[0], np.ones(3)), {"binary_output": True}),
        ((X[0], np.ones(3)), {"dtype": np.dtype("i4")}),
        ((np.zeros(300, "u1"),), {"dtype": np.dtype("u1")}),
        ((X[0], np.full(3, 2**62)), {}),
        ((X[0],), {"axis": 1}),
    ],
)
def test_errors_of_bincount(args, options):
    check_error("bincount", *args, **options)


@pytest.mark.parametrize("axis", [-1, 0, 1])
@pytest.mark.parametrize("mode", ["drop", "clip", "wrap"])
def test_one_hot(axis, mode):
    labels = seeded(axis).integers(-2, 9, (5, 13))
    check("one_hot", labels, 7, axis=axis, mode=mode, ignore=3)
    check("one_hot", labels.astype("i1").T, 7, 0.9, -0.0, axis, BF16, mode=mode)


def test_the_values_of_one_hot():
    check("one_hot", X, 3, 2**40, -1)
    check("one_hot", X, 3, True)
    check("one_hot", X > 0, 2, np.array(2.5), np.array(np.nan))
    check("one_hot", X[0, 1, ...], 3)
    check("one_hot", X, 0)
    check("one_hot", X, 4, out=np.ones((2, 3, 4), "i2"))
    check("one_hot", X, 4, 5, out=np.ones((2, 3, 8), "i2")[..., ::2])


@pytest.mark.parametrize(
    ("args", "options"),
    [
        ((X, 3), {"mode": "raise"}),
        ((X, -1), {}),
        ((X * 1.0, 3), {}),
        ((X, 3, 0.5), {"dtype": np.dtype("i4")}),
        ((X, 3, np.ones(2)), {}),
        ((X, 3), {"axis": 3}),
        ((X, 3), {"out": np.ones((2, 3))}),
        ((X, 3), {"out": np.ones((2, 3, 3)), "dtype": np.dtype("f4")}),
    ],
)
def test_errors_of_one_hot(args, options):
    check_error("one_hot", *args, **options)
