"""Keys that are packed into the bits that they need, against a dict."""

import numpy as np
import pytest

import cyops
from tests.inputs import seeded
from tests.keys.oracles import assert_factorized
from tests.oracles import assert_same_bits

DAY = 86_400 * 10**9
STEPS = [1, 2, 7, DAY, 2**40, 2**62]


def on_a_grid(rng, dtype, step, distinct):
    """The grid starts anywhere, and may wrap around the dtype."""
    first = rng.integers(2**64, dtype="u8")
    keys = first + rng.integers(distinct, size=3000, dtype="u8") * np.uint64(step)
    if np.dtype(dtype).kind == "M":
        return np.where(rng.random(len(keys)) < 0.1, np.datetime64("NaT", "ns"), keys.view(dtype))
    return keys.astype(dtype)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8", "M8[ns]"])
def test_keys_on_a_grid(dtype, step, force, every_setup, must_take):
    rng = seeded(dtype, step)
    keys, others = on_a_grid(rng, dtype, step, 50), on_a_grid(rng, "M8[ns]", DAY, 3)
    stray = keys.copy()
    stray[-1:] = (stray[:1].view(f"u{keys.itemsize}") ^ 1).view(dtype)  # no sample sees it
    force(strategy="direct table")
    must_take("direct table")
    cases = keys, stray, others, (keys, others), (others, rng.random(3000).round(), stray, keys)
    for given in cases:
        for dropna in True, False:
            want = cyops.factorize(given, dropna=dropna)
            assert_factorized(want, given, dropna=dropna)
    for setup in every_setup():
        assert_same_bits(cyops.factorize(given, dropna=False)[0], want[0], setup)


def test_fields_that_fill_their_words(force):
    force(strategy="direct table")
    rng = seeded()
    for bits in (31, 31), (32, 32), (33, 31, 2), (61, 1, 1), (63, 1), (20,) * 7:
        keys = tuple(np.array([0, 1, 2**b - 2])[rng.integers(3, size=2000)] for b in bits)
        assert_factorized(cyops.factorize(keys), keys)


def test_long_dense_keys_take_the_direct_table(must_take):
    must_take("direct table")
    keys = 10**12 + 3600 * seeded().integers(5000, size=40_000)
    assert_factorized(cyops.factorize(keys), keys)
