"""gather_dot, against the products of NumPy's own gathered rows."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import cyops
from tests import inputs
from tests.inputs import exactly, pick, seeded
from tests.oracles import assert_close, assert_same_bits, resolve

FLOATS = ["f2", ml_dtypes.bfloat16, "f4", "f8"]


def oracle(x, x_indices, y, y_indices, mode="raise", ignore=None):
    dtype = np.multiply(x[:0], y[:0]).dtype
    i, j = np.broadcast_arrays(
        resolve(x_indices, len(x), mode, ignore), resolve(y_indices, len(y), mode, ignore)
    )
    working = "f8" if dtype == "f8" else "f4"
    sums = np.asarray((x.astype(working)[i] * y.astype(working)[j]).sum(-1, dtype="f8"))
    sums[(i < 0) | (j < 0)] = 0
    return sums.astype(dtype)


def random_call(rng):
    row = pick(rng, [(1,), (3,), (8,), (21,), (64,), (4, 16), (2, 3, 5), (1500,), (4100, 2)])
    x, y = (rng.random((rng.integers(1, 30), *row)).astype(pick(rng, FLOATS)) for _ in "xy")
    shape = pick(rng, [(), (5,), (3, 4), (2500 if x[0].size < 99 else 2,)])
    mode, ignore = pick(rng, ["raise", "drop", "clip", "wrap"]), pick(rng, [None, None, 0, -1])
    stray = 0 if mode == "raise" else 3
    i = rng.integers(-stray, len(x) + stray, shape).astype(pick(rng, ["i1", "i4", "i8"]))
    j = rng.integers(-stray, len(y) + stray, inputs.shrunk(rng, shape))
    return (x, i, y, j), {"mode": mode, "ignore": ignore}


@pytest.mark.parametrize("direct", [True, False])
def test_random_calls_in_any_layout(direct, threads, force):
    force(direct=direct)
    rng = seeded("dots")
    for _ in range(120):
        arrays, options = random_call(rng)
        note = inputs.describe(*arrays, **options)
        got = cyops.gather_dot(*arrays, **options)
        assert_close(got, oracle(*arrays, **options), note)
        laid_out = [inputs.any_layout(rng, np.asarray(array)) for array in arrays]
        assert_same_bits(cyops.gather_dot(*laid_out, **options), got, note)


def test_the_same_bits_on_every_setup(every_setup):
    rng = seeded("bits")
    calls = [random_call(rng) for _ in range(25)]
    results = {
        b"".join(cyops.gather_dot(*arrays, **options).tobytes() for arrays, options in calls)
        for _ in every_setup()
    }
    assert len(results) == 1


def test_products_are_rounded_but_their_sum_is_not():
    x = np.array([[2.0**24, *[1] * 20, -(2.0**24)], [1 + 2.0**-12] * 22], "f4")
    assert cyops.gather_dot(x, 0, np.ones((1, 22), "f4"), 0) == 20
    assert cyops.gather_dot(x, 1, x, 1) == np.float32(22 * (1 + 2.0**-11))
    halves = np.full((1, 2), 300, "f2")
    assert cyops.gather_dot(halves, 0, halves * [[1, -1]], 0) == 0


def test_a_skipped_pair_gives_zero_whatever_the_rows_hold():
    x = np.full((2, 3), np.nan)
    got = cyops.gather_dot(x, [-1, 9, 1], x, [9, 5, 1], ignore=(-1, 5))
    assert_same_bits(got, np.array([0, 0, np.nan]))


def test_empty_input():
    assert cyops.gather_dot(np.ones((2, 3, 4)), [], np.ones((5, 3, 4)), []).shape == (0, 3)
    assert cyops.gather_dot(np.ones((2, 0)), [1], np.ones((5, 0)), [4]).tolist() == [0]
    assert cyops.gather_dot(np.ones((0, 3)), [1], np.ones((5, 3)), [4], mode="drop").tolist() == [0]
    with pytest.raises(IndexError, match=exactly("x_indices[0] = 1 is not in [0, 0)")):
        cyops.gather_dot(np.ones((0, 3)), [1], np.ones((5, 3)), [4], mode="clip")


def test_the_first_bad_index_is_named(threads):
    x, i, j = np.ones((6, 4)), np.zeros((9000, 1), int), np.zeros(2, int)
    i[7000] = -1
    with pytest.raises(IndexError, match=exactly("x_indices[7000, 0] = -1 is not in [0, 6)")):
        cyops.gather_dot(x, i, x[:3], j)
    with pytest.raises(IndexError, match=exactly("y_indices[1] = 3 is not in [0, 3)")):
        cyops.gather_dot(x, i, x[:3], [0, 3])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": np.ones((2, 3), int)}, TypeError, "x has dtype int64, but must hold real floats"),
        ({"y": np.ones((2, 3), complex)}, TypeError, "y has dtype complex128"),
        ({"x": np.ones(3)}, ValueError, r"x has shape \(3,\), but must have at least two axes"),
        ({"y": np.ones((2, 4))}, ValueError, r"y has shape \(2, 4\)"),
        ({"y_indices": [0.5]}, TypeError, "y_indices has dtype float64"),
        ({"y_indices": [0, 1, 1]}, ValueError, "must broadcast"),
        ({"mode": "skip"}, ValueError, "mode must be"),
    ],
)
def test_bad_arguments(changes, error, message):
    call = {"x": np.ones((2, 3)), "x_indices": [0, 1], "y": np.ones((2, 3)), "y_indices": [1, 1]}
    with pytest.raises(error, match=message):
        cyops.gather_dot(**call | changes)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_no_memory_beyond_the_result(dtype):
    x, i = np.ones((50_000, 16), dtype, "F"), np.arange(400_000, dtype="i4") % 50_000
    cyops.gather_dot(x, i, x, i)
    tracemalloc.start()
    result = cyops.gather_dot(x, i, x, i)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + 20_000
