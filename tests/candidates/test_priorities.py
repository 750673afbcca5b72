"""PrioritySampler against an array of its weights."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cyops
from tests import laws
from tests.inputs import seeded
from tests.oracles import assert_close, assert_same_bits


@pytest.mark.parametrize("n", [1, 2, 5, 64, 1000])
def test_only_the_present_weights_matter(n):
    rng, weights = seeded(n), np.zeros(n)
    sampler = cyops.PrioritySampler(weights)
    for count in [0, 1, 3, 40, 3000] * 3:
        ids = rng.integers(n, size=count)
        new = rng.choice([0, 1e-300, 0.1, 1, 1e17], count) * rng.random(count)
        for id_, weight in zip(ids, new, strict=True):
            weights[id_] = weight
        sampler.set(ids, new)
        assert_same_bits(sampler.weights(range(n)), weights)
        assert sampler.total == cyops.PrioritySampler(weights).total == pytest.approx(weights.sum())
    weights[:] = rng.integers(4, size=n) + (np.arange(n) == 0)
    sampler.set(range(n), weights)
    drawn = sampler.draw(laws.DRAWS, seed=1)
    laws.assert_law(drawn, laws.normalised(weights))
    assert_same_bits(drawn, pickle.loads(pickle.dumps(sampler)).draw(laws.DRAWS, seed=1))
    assert_close(sampler.probability(range(n)), laws.normalised(weights))


def test_a_sum_does_not_drift():
    sampler = cyops.PrioritySampler([0, 1, 0])
    for id_, weight in (0, 1e17), (0, 0), (2, 3):
        sampler.set(id_, weight)
    assert (sampler.total, sampler.probability([0, 1, 2]).tolist()) == (4, [0, 0.25, 0.75])


@pytest.mark.parametrize("scale", [5e-324, 4e307])
def test_weights_at_the_limits(scale):
    drawn = cyops.PrioritySampler(np.array([1, 0, 3]) * scale).draw(99_999, seed=1)
    laws.assert_law(drawn, [0.25, 0, 0.75])


def test_a_rare_weight():
    drawn = cyops.PrioritySampler([1, 1e-5, 0, 1]).draw(4_000_000, seed=2)
    laws.assert_share(drawn == 1, 1e-5 / (2 + 1e-5))


@pytest.mark.parametrize("word", laws.EXTREME_WORDS)
@pytest.mark.parametrize("scale", [1, 5e-324, 1e307])
def test_extreme_uniforms_never_reach_a_weight_of_zero(word, scale, random_words):
    weights = np.array([0, 0, 1, 0, 3, 0, 0]) * scale
    random_words(word)
    assert weights[cyops.PrioritySampler(weights).draw(9)].all()


def test_rounding_never_leads_past_the_last_weight(random_words):
    rng = np.random.default_rng(0)
    random_words(2**64 - 1)
    for count in rng.integers(3, 60, 300):
        weights = np.r_[rng.random(count), np.zeros(5)]
        assert (cyops.PrioritySampler(weights).draw(9) == count - 1).all()


def test_unique_draws_know_how_many_ids_have_weight():
    sampler = cyops.PrioritySampler([1, 1, 1, 0, 0])
    sampler.set([0, 4, 3, 4], [0, 5, 2, 1e-30])
    assert sorted(sampler.draw(4, unique=True)) == [1, 2, 3, 4]
    assert sampler.sample([0, 4], 4).true_expected_count.tolist() == [0, 1]
    assert sorted(sampler.draw(2, unique=True, exclude=[0, 1, 2])) == [3, 4]
    with pytest.raises(ValueError, match="asks for 5 unique ids, but only 4 have weight"):
        sampler.draw(5, unique=True)
    with pytest.raises(ValueError, match="exclude leaves 0 ids"):
        sampler.draw(exclude=[1, 2, 3, 4])


def test_all_zero_until_a_draw():
    sampler = cyops.PrioritySampler(np.zeros(3))
    assert (sampler.total, sampler.weights(1), sampler.draw(0).shape) == (0, 0, (0,))
    for call in (
        sampler.draw,
        lambda: sampler.probability(0),
        lambda: sampler.sample([0], 1, unique=False),
    ):
        with pytest.raises(ValueError, match="every weight is 0"):
            call()


@pytest.mark.parametrize(("ids", "weights", "kind", "message"), [
    ([0, 3], 1, IndexError, r"ids\[1\] = 3 is not in \[0, 3\)"),
    ([0, 1], [1, -1], ValueError, r"weights\[1\] = -1.0, but must be finite and non-negative"),
    ([0, 1], np.nan, ValueError, "weights = nan"),
    ([0, 1], [1, 2, 3], ValueError, "must broadcast"),
    ([0.0], 1, TypeError, "ids has dtype float64"),
    ([0, 1, 0], [0, 1e308, 1e308], ValueError, "more than float64 holds"),
])  # fmt: skip
def test_a_bad_change_changes_nothing(ids, weights, kind, message):
    sampler = cyops.PrioritySampler([1, 0, 3])
    with pytest.raises(kind, match=message):
        sampler.set(ids, weights)
    assert (sampler.weights([0, 1, 2]).tolist(), sampler.total) == ([1, 0, 3], 4)
    assert sorted(sampler.draw(2, unique=True)) == [0, 2]


@pytest.mark.parametrize("weights", [[], [[1]], [-1], [np.inf], [1e308, 1e308]])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="weights"):
        cyops.PrioritySampler(weights)


def test_the_weights_are_its_own():
    weights, new = np.ones(2), np.array([5.0])
    sampler = cyops.PrioritySampler(weights)
    weights[:] = 0
    sampler.set([0], new)
    assert (sampler.total, new[0]) == (6, 5)


def test_to_other_threads_a_change_is_one_step():
    sampler = cyops.PrioritySampler(np.arange(1000) % 2)

    def work(number):
        for turn in range(40):
            sampler.set(np.arange(1000), (np.arange(1000) + turn + number) % 2)
            assert len(set(sampler.draw(5000) % 2)) == 1
            assert sampler.total == 500

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_far_more_changes_than_ids():
    rng, want = seeded("many"), np.ones(50)
    sampler = cyops.PrioritySampler(want)
    ids, weights = rng.integers(40, size=(100, 50)), rng.integers(3, size=(100, 50)) / 2
    sampler.set(ids, weights)
    for at, weight in zip(ids.flat, weights.flat, strict=True):
        want[at] = weight
    assert_same_bits(sampler.weights(np.arange(50)), want)
    ids[7, 3] = -1
    with pytest.raises(IndexError, match=r"ids\[7, 3\]"):
        sampler.set(ids, 9)
    assert_same_bits(sampler.weights(np.arange(50)), want)


@pytest.mark.parametrize("count", [10, 5000])
@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "u8"])
def test_ids_of_any_integer_dtype(dtype, count):
    ids, weights = (np.arange(count) % 2).astype(dtype), np.arange(count, dtype=float)
    sampler = cyops.PrioritySampler(np.ones(3))
    sampler.set(ids, weights)
    assert_same_bits(sampler.weights([0, 1, 2]), np.float64([count - 2, count - 1, 1]))
