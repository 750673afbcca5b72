"""Draws the sizes, skews and layouts of large calls, so that they fall around every threshold."""

import numpy as np

from tests import inputs
from tests.inputs import chance, pick

SKEWS = [*inputs.PATTERNS, "constant", "clustered"]


def size(rng, most):
    """From 1 to `most`, and mostly large.

    Every threshold in the package is 1, 3 or 5 times a power of two, in entries or in bytes. So
    half the sizes lie just beside such a number. The others find where the cost models cross.
    """
    bits = np.log2(most + 1) * rng.random() ** 0.4
    if chance(rng, 0.5):
        return int(min(2**bits, most))
    odd = pick(rng, [1, 1, 3, 5])
    near = odd << max(int(bits - np.log2(odd)), 0)
    return int(np.clip(near + pick(rng, [-1, 0, 0, 1, 256]), 1, most))


def row(rng):
    return pick(rng, [(), (), (), (2,), (3,), (4,), (8,), (16,), (size(rng, 5000),)])


def ids(rng, shape, n, mode="raise"):
    """Skewed indices of a dtype that holds them, and the label to ignore."""
    dtype = pick(rng, [t for t in inputs.INTEGERS if np.iinfo(t).max >= n] + [np.dtype("i8")] * 2)
    skew = pick(rng, SKEWS)
    if skew == "constant":
        result = np.full(shape, rng.integers(n), dtype)
    elif skew == "clustered":
        walk = rng.integers(-3, 5, shape).cumsum().reshape(shape)
        result = (walk % n).astype(dtype)
    else:
        result = inputs.indices(rng, shape, n, dtype, skew)
    strays = [n, *([-1] if dtype.kind == "i" else [])]
    ignore = pick(rng, [0, *strays]) if chance(rng, 0.2) else None
    if mode != "raise" and chance(rng, 0.7):
        inputs.sprinkle(rng, result, strays, pick(rng, [1e-4, 0.3]))
    if ignore is not None:
        inputs.sprinkle(rng, result, [ignore], pick(rng, [1e-4, 0.3]))
    return result, ignore


def laid_out(rng, array):
    return pick(rng, inputs.WRITABLE_LAYOUTS)(array) if chance(rng, 0.3) else array
