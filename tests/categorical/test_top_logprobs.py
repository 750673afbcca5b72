"""top_logprobs against a stable sort and SciPy's logsumexp."""

import numpy as np
import pytest
from scipy.special import logsumexp

import cyops
from tests import inputs
from tests.inputs import seeded
from tests.oracles import assert_close, assert_same_bits


def check(logits, k):
    wide = np.asarray(logits).astype(np.float64)
    top = cyops.top_logprobs(logits, k)
    assert_same_bits(top.ids, np.argsort(-wide, kind="stable")[..., :k])
    totals = logsumexp(wide, -1)
    assert_close(np.asarray(top.log_total), np.asarray(totals), atol=1e-5)
    assert_close(top.logprobs, np.take_along_axis(wide, top.ids, -1) - totals[..., None], atol=1e-5)


@pytest.mark.parametrize("shape", [(1,), (5,), (2, 3, 33), (3, 513), (2, 9000)])
@pytest.mark.parametrize("dtype", [*inputs.FLOATS, "i1", "i8", "?"], ids=str)
def test_every_k(shape, dtype):
    logits = (9 * seeded(shape).standard_normal(shape)).astype(dtype)
    for k in {0, 1, min(5, shape[-1]), shape[-1] // 2, shape[-1]}:
        check(logits, k)


@pytest.mark.parametrize("k", [1, 2, 5, 700, 6000])
def test_ties_and_orders(k, threads):
    rising = np.arange(6000.0) / 100
    few = np.where(np.arange(6000) % 2500 == 7, 0, -np.inf)
    zeros = np.where(np.arange(6000) % 2, 0.0, -0.0)
    for logits in rising, rising[::-1], rising.round(), few, zeros, 1e6 + rising:
        check(logits, k)


@pytest.mark.parametrize("classes", [4096, 4097, 16_385, 70_000])
@pytest.mark.parametrize("alike", [2, 11, 30, 500])
def test_keys_too_close_for_their_buckets(classes, alike, threads):
    rng = seeded("close", classes, alike)
    logits = rng.standard_normal(classes // alike + 1).repeat(alike)[:classes]
    check(rng.permutation(logits + 1e-12 * rng.integers(5, size=classes)), classes)


@pytest.mark.parametrize("layout", inputs.LAYOUTS)
def test_layouts(layout):
    check(layout(seeded().standard_normal((4, 700))), 3)


def test_the_same_bits_everywhere(every_setup):
    logits = seeded().standard_normal((3, 30_000), "f4")
    want = cyops.top_logprobs(logits, 9)
    for setup in every_setup():
        for pair in zip(cyops.top_logprobs(logits, 9), want, strict=True):
            assert_same_bits(*pair, setup)


def test_no_rows():
    assert [part.shape for part in cyops.top_logprobs(np.zeros((0, 4)), 2)] == [
        (0, 2),
        (0, 2),
        (0,),
    ]


@pytest.mark.parametrize(("logits", "k", "kind", "message"), [
    ([0, 1], 3, ValueError, "k is 3, but logits has only 2 classes"),
    ([0, 1], -1, ValueError, "k must be non-negative"),
    ([0, 1], 1.0, TypeError, "k must be an integer"),
    ([[0, 1], [0, np.nan]], 0, ValueError, "row 1 of logits holds nan at class 1"),
    ([np.inf], 1, ValueError, "holds inf"),
    ([-np.inf], 1, ValueError, "needs a finite logit"),
    (0.0, 0, ValueError, "must have an axis of classes"),
])  # fmt: skip
def test_errors(logits, k, kind, message):
    with pytest.raises(kind, match=message):
        cyops.top_logprobs(logits, k)
