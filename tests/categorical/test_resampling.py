"""Systematic and stratified draws."""

import numpy as np
import pytest

import cyops
from tests import laws
from tests.inputs import seeded
from tests.oracles import assert_close, assert_same_bits

METHODS = ["systematic", "stratified"]


def some_weights(classes):
    weights = seeded(classes).random(classes) ** 4 + 1e-3
    weights[1::3] = weights[600:1600] = 0
    return weights


@pytest.mark.parametrize("classes", [1, 3, 512, 513, 2500])
@pytest.mark.parametrize("count", [1, 7, 2500, 100_000])
@pytest.mark.parametrize("uniform", [0.0, 0.3, 1 - 2**-53])
@pytest.mark.parametrize("method", METHODS)
def test_each_draw_is_at_its_place(classes, count, uniform, method, random_words):
    weights = np.r_[0, some_weights(classes), 0]
    random_words(int(uniform * 2**64))
    drawn = cyops.categorical(probs=weights, num_samples=count, method=method)
    sums, places = np.r_[0, laws.normalised(weights).cumsum()], (np.arange(count) + uniform) / count
    assert weights[drawn].all()
    assert (np.diff(drawn) >= 0).all()
    assert ((sums[drawn] - 1e-12 <= places) & (places <= sums[drawn + 1] + 1e-12)).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_class_gets_the_floor_or_the_ceiling(dtype):
    logits = laws.log(some_weights(5000)).astype(dtype)
    drawn = cyops.categorical(np.tile(logits, (20, 1)), 9000, method="systematic", seed=1)
    counts = cyops.bincount(drawn, minlength=5000, axis=1)
    assert (np.abs(counts - 9000 * laws.softmax(logits)) < 1.0001).all()
    even = cyops.categorical(np.zeros(100_000, dtype), 100_000, method="systematic", seed=1)
    assert_same_bits(even, np.arange(100_000))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("classes", [9, 2000])
def test_the_law_of_each_stratum(method, classes):
    law = laws.normalised(some_weights(classes))
    drawn = cyops.categorical(
        probs=np.broadcast_to(law, (20_000, classes)), num_samples=3, method=method, seed=2
    )
    for i in range(3):
        share = np.diff(np.clip(3 * np.r_[0, law.cumsum()], i, i + 1))
        laws.assert_law(drawn[:, i], laws.normalised(share))


def test_strata_have_a_uniform_each_or_share_one():
    logits = np.zeros((50_000, 12))
    own, shared = (cyops.categorical(logits, 3, method=m, seed=3) % 4 for m in METHODS[::-1])
    laws.assert_joint(own.T, np.full((4, 4, 4), 1 / 64))
    assert (shared == shared[:, :1]).all()


@pytest.mark.parametrize("method", METHODS)
def test_with_filters_and_logprobs(method):
    logits, options = seeded().standard_normal(1500), {"temperature": 0.5, "top_k": 40}
    drawn, logprobs = cyops.categorical(
        logits, 9999, "i2", method=method, return_logprobs=True, **options
    )
    law = laws.filtered(logits, **options)
    assert (np.abs(np.bincount(drawn, minlength=1500) - 9999 * law) < 2 * (law > 0) + 1e-9).all()
    assert_close(logprobs, np.log(law[drawn]), atol=1e-5)
    assert cyops.categorical([0, 2, 1], 2, method=method, temperature=0).tolist() == [1, 1]
    assert cyops.categorical([0, 2, 1], 0, method=method).shape == (0,)


@pytest.mark.parametrize("method", METHODS)
def test_the_same_draws_everywhere(method, every_setup):
    logits = 3 * seeded().standard_normal(30_000)
    want = cyops.categorical(logits, 20_000, method=method, seed=4)
    for setup in every_setup():
        assert_same_bits(cyops.categorical(logits, 20_000, method=method, seed=4), want, setup)


def test_errors():
    with pytest.raises(ValueError, match="method must be 'independent', 'systematic' or"):
        cyops.categorical([0], 1, method="residual")
    for options in {}, {"num_samples": 1, "replace": False}:
        with pytest.raises(ValueError, match="'stratified' needs num_samples, and replace=True"):
            cyops.categorical([0], method="stratified", **options)
    with pytest.raises(ValueError, match=r"holds -1\.0 at class 1"):
        cyops.categorical(probs=[1, -1], num_samples=1, method="systematic")
