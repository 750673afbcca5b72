"""The conversions that have a shortcut on some CPUs or for some values, against NumPy's."""

import numpy as np
import pytest

import cyops
from tests import inputs
from tests.inputs import BFLOAT16, seeded
from tests.oracles import assert_same_bits

HALVES = inputs.every_bit_pattern(np.dtype(np.float16))


def as_means(values, dtype):
    """Each is alone in its segment, so it is only converted. Adding to 0 loses the sign of -0."""
    return cyops.segment_reduce(values, offsets=np.arange(len(values) + 1), op="mean", dtype=dtype)


def test_every_float16_is_widened(every_setup):
    for setup in every_setup():
        for dtype in "f4", "f8":
            got = cyops.scatter_update(np.zeros(len(HALVES), dtype), np.arange(len(HALVES)), HALVES)
            with np.errstate(invalid="ignore"):
                assert_same_bits(got, HALVES.astype(dtype), setup)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_float16_is_rounded_once_at_every_tie(dtype, every_setup):
    steps = np.append(np.unique(abs(HALVES[np.isfinite(HALVES)])).astype("f8"), 2**16)
    ties = ((steps[1:] + steps[:-1]) / 2).astype(dtype)
    near = [ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [np.inf, np.nan, 1e30]]
    values = np.concatenate(near).astype(dtype)
    values = np.append(values, -values)
    with np.errstate(over="ignore"):
        want = values.astype(np.float16)
    for setup in every_setup():
        assert_same_bits(as_means(values, np.float16), want, setup)


def test_bfloat16_is_rounded_once_at_every_tie(every_setup):
    below = np.arange(0x7F80, dtype="u4")
    ties = (below << 16 | 0x8000).view("f4").astype("f8")
    values = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    want = np.concatenate([below, below + below % 2, below + 1]).astype("u2")
    for setup in every_setup():
        assert_same_bits(as_means(values, BFLOAT16).view("u2"), want, setup)


@pytest.mark.parametrize("stray", [2**51 - 1, 2**51, -(2**51), -(2**51) - 1, 2**53 + 1, -(2**63)])
def test_one_large_integer_among_small_ones(stray, every_setup):
    values = seeded("stray", stray).integers(-(2**40), 2**40, 3000)
    values[[0, 1500]] = stray
    for setup in every_setup():
        assert_same_bits(as_means(values, np.float64), values.astype(np.float64), setup)
