"""The candidate samplers' laws: probability, draw, exclusion and updates."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ml_dtypes import bfloat16

from cyops import (
    CandidateSampler,
    LearnedUnigramSampler,
    LogUniformSampler,
    UniformSampler,
    UnigramSampler,
)
from tests.laws import (
    DRAWS,
    EXTREME_WORDS,
    assert_distinct,
    assert_enumerated,
    assert_law,
    assert_share,
    assert_successive,
    assert_uniform,
    log,
    log_uniform,
    normalised,
    two_percent_off,
)

KINDS = ["uniform", "log-uniform", "unigram", "learned"]
BY_RANGE = [UniformSampler, LogUniformSampler, LearnedUnigramSampler]


def make(kind, n):
    """A sampler of n ids, and its law."""
    if kind == "uniform":
        return UniformSampler(n), np.full(n, 1 / n)
    if kind == "log-uniform":
        return LogUniformSampler(n), log_uniform(n)
    weights = np.resize([3.0, 1, 0, 4, 2], n)
    if kind == "unigram":
        return UnigramSampler(weights), normalised(weights)
    return learned(weights + 1), normalised(weights + 1)


def learned(counts):
    sampler = LearnedUnigramSampler(len(counts))
    sampler.update(np.arange(len(counts)), np.subtract(counts, 1))
    return sampler


def without(law, ids):
    return normalised(np.where(np.isin(np.arange(len(law)), ids), 0, law))


def assert_probability(sampler, law):
    np.testing.assert_allclose(sampler.probability(np.arange(len(law))), law, rtol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [1, 2, 7, 64, 5001])
def test_law(kind, n):
    sampler, law = make(kind, n)
    assert isinstance(sampler, CandidateSampler) and sampler.range_max == n
    assert_probability(sampler, law)
    assert_law(sampler.draw(DRAWS, seed=1), law)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [7, 5001])
def test_law_check_rejects_weights_two_percent_off(kind, n):
    law = make(kind, n)[1]
    draws = UnigramSampler(two_percent_off(law)).draw(DRAWS, seed=1)
    with pytest.raises(AssertionError, match="chi-square"):
        assert_law(draws, law)


@pytest.mark.parametrize("n", [3 * 2**30, 2**32 + 1, 10**12, 3 * 2**51, 2**53 - 1, 2**53])
def test_uniform_over_huge_ranges(n):
    sampler = UniformSampler(n)
    assert sampler.probability([0, n - 1]) == pytest.approx(1 / n, rel=1e-12, abs=0)
    draws = sampler.draw(200_000, seed=2)
    assert_uniform(draws * 30 // n, 30)
    assert_uniform(draws % 192, 192)  # scaling too few random bits shows in the residues


@pytest.mark.parametrize("n", [10**6, 2**32 + 1, 3 * 2**51, 2**53])
def test_log_uniform_over_huge_ranges(n):
    sampler = LogUniformSampler(n)
    ids = np.array([0, 1, n // 2, n - 1])
    expected = np.log1p(1 / (ids + 1)) / np.log1p(n)
    np.testing.assert_allclose(sampler.probability(ids), expected, rtol=1e-9)
    draws = sampler.draw(DRAWS, seed=3)
    edges = np.unique([0, *np.geomspace(1, n, 300).astype(np.int64)[:-1], n])
    assert_law(np.searchsorted(edges, draws, "right") - 1, np.diff(np.log1p(edges)) / np.log1p(n))
    assert_uniform(draws[draws > n // 4] % 64, 64)


def test_log_uniform_reaches_the_ids_that_exp_skips():
    draws = LogUniformSampler(2**53).draw(200_000, seed=4)
    top = draws[draws >= 2**52] + 1.0
    # Up here, neighbouring float64 logarithms are 32 to 64 ids apart.
    assert np.mean(np.abs(np.exp(np.log(top)) - top) <= 2) < 0.3


@pytest.mark.parametrize(
    ("weights", "distortion", "law"),
    [
        ([16, 0, 81, 1], 0.75, [8, 0, 27, 1]),
        ([16, 0, 81, 1], 0, [1, 0, 1, 1]),
        ([1, 0, 2, 4], -1, [4, 0, 2, 1]),
        ([1e300, 0, 2e300], 3, [1, 0, 8]),
        ([1e-300, 0, 2e-300], 3, [1, 0, 8]),
        ([1.5e308, 1e308, 0, 1.5e308], 1, [3, 2, 0, 3]),
        ([5e-324, 0, 1.5e-323], 1, [1, 0, 3]),
        ([True, False, True], 1, [1, 0, 1]),
        (np.uint64([2**63, 2**64 - 1]), 1, [1, 2]),
        (np.float16([60000, 0, 30000]), 2, [4, 0, 1]),
        (np.array([3, 0, 1], bfloat16), 1, [3, 0, 1]),
        (np.array([1, 9, 0, 9, 3], ">f4")[::-2], 1, [3, 0, 1]),
    ],
)
def test_unigram_weights_and_distortion(weights, distortion, law):
    sampler = UnigramSampler(weights, distortion)
    assert_probability(sampler, normalised(law))
    assert_law(sampler.draw(30_000, seed=5), normalised(law))


def test_unigram_keeps_its_own_weights():
    weights = np.array([1.0, 3.0])
    sampler = UnigramSampler(weights)
    assert weights.tolist() == [1, 3]
    weights[:] = 0
    assert_probability(sampler, [0.25, 0.75])


@pytest.mark.parametrize("build", [UnigramSampler, learned])
def test_rare_tails(build):
    assert_share(build([20_000, 1, 20_000]).draw(3_000_000, seed=6) == 1, 1 / 40_001)
    weights = np.append(1e8, np.ones(300_000))
    assert_law(build(weights).draw(DRAWS, seed=6), normalised(weights))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [2, 3, 4])
def test_unique_draws_are_successive(kind, k):
    sampler, law = make(kind, 5)
    assert_enumerated(sampler.draw((DRAWS // k, k), unique=True, seed=7), log(law))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share", [0.1, 0.9, 1])
def test_unique_draws_of_much_of_the_range(kind, share):
    sampler, law = make(kind, 200 if kind == "log-uniform" else 5000)
    k = int(share * np.count_nonzero(law))
    assert_successive(sampler.draw((40_000 // k, k), unique=True, seed=8), law)


@pytest.mark.parametrize("build", [UniformSampler, LogUniformSampler])
def test_a_permutation_of_a_large_range(build):
    draws = build(200_000).draw(200_000, unique=True, seed=9)
    assert np.array_equal(np.sort(draws), np.arange(200_000))


@pytest.mark.parametrize("n", [10**9, 2**53])
def test_unique_and_exclude_over_huge_ranges(n):
    draws = UniformSampler(n).draw((20, 5000), unique=True, exclude=np.arange(20), seed=10)
    assert_distinct(draws)
    assert_uniform(draws * 16 // n, 16)
    exclude = np.tile([0, 2, n - 1], (100_000, 1))
    draws = LogUniformSampler(n).draw((100_000, 2), unique=True, exclude=exclude, seed=10)
    assert_distinct(draws)
    law = np.diff(np.log1p([0, 1, 2, 3, 4, 5, n]))
    assert_law(np.minimum(draws[:, 0], 5), without(law, [0, 2]))
    assert_law(np.minimum(draws[draws[:, 0] == 1, 1], 5), without(law, [0, 1, 2]))
    assert_distinct(LogUniformSampler(n).draw(100_000, unique=True, seed=10))


@pytest.mark.parametrize(
    ("build", "weights"),
    [
        (UnigramSampler, [1e-300, 1, 0, 3e-300, 2e-300]),
        (UnigramSampler, [1e-100, 1, 2e-100, 1e-200, 3e-200]),
        (UnigramSampler, [1, 5e-324, 1e-323]),
        (UnigramSampler, [1e-300, 1e300, 2e-300]),
        (UnigramSampler, [1, 30, 2, 1000]),  # rejection gives up in some rows only
        (learned, [1, 1e300, 3, 2]),
        (learned, [1, 30, 2, 1000]),
    ],
)
def test_skewed_weights(build, weights):
    sampler, live, heaviest = build(weights), np.count_nonzero(weights), np.argmax(weights)
    assert_enumerated(sampler.draw((10_000, live), unique=True, seed=11), log(weights))
    draws = sampler.draw((100, 200), exclude=np.full(100, heaviest), seed=11)
    assert_law(draws, without(weights, heaviest))


def test_skewed_weights_over_many_ids():
    weights = np.random.default_rng(12).choice([0, 1e-300, 3e-300, 1e-9, 1], 5000)
    assert_successive(UnigramSampler(weights).draw((10, 3500), unique=True, seed=12), weights)


@pytest.mark.parametrize("kind", KINDS)
def test_each_row_has_its_own_exclusions(threads, kind):
    sampler, law = make(kind, 6)
    # Repeats, padding, and an id that has no weight in the unigram sampler.
    patterns = np.array([[0, 3, 0], [-1, 6, 2**62], [5, 2, -(2**63)]])
    exclude = np.tile(patterns, (6000, 1))
    repeated = sampler.draw((len(exclude), 3), exclude=exclude, seed=13)
    unique = sampler.draw((len(exclude), 3), exclude=exclude, unique=True, seed=13)
    for i, ids in enumerate(patterns):
        assert_law(repeated[i::3], without(law, ids))
        assert_enumerated(unique[i::3], log(without(law, ids)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [50, 100_000])
def test_nearly_everything_excluded(kind, n):
    sampler, law = make(kind, n)
    exclude = np.delete(np.arange(n), [n // 5, n // 2 + 1, n - 1])
    assert_law(sampler.draw(20_000, exclude=exclude, seed=14), without(law, exclude))
    left = sampler.draw(3, exclude=exclude, unique=True, seed=14)
    assert sorted(left) == [n // 5, n // 2 + 1, n - 1]
    assert_probability(sampler, law)


def test_the_head_of_a_huge_log_uniform_range_excluded():
    edges = np.array([10**5, 10**6, 10**7, 10**9])
    draws = LogUniformSampler(10**9).draw(50_000, exclude=np.arange(10**5), seed=15)
    assert_law(np.searchsorted(edges, draws, "right") - 1, normalised(np.diff(np.log1p(edges))))


def test_positives_are_not_among_the_negatives():
    for seed in range(200):
        draws = LogUniformSampler(6).draw((2, 3), exclude=[0, 3], seed=seed)
        assert 0 not in draws[0] and 3 not in draws[1]


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, ">i4", np.uint64])
def test_exclude_in_any_dtype_and_layout(dtype):
    exclude = np.array([[0, 1], [1, 1], [0, 0]], dtype).T
    for ids in exclude, exclude[..., None], np.stack([exclude, exclude], -1):
        draws = UniformSampler(2).draw((2, 3, 9), exclude=ids)
        assert (draws == 1 - exclude.astype(int)[..., None]).all()


def test_exclusions_that_exclude_nothing():
    for exclude in [], -1, np.int8([-1, -128]), np.uint64([2**64 - 1, 2**32, 2**63]):
        assert len(set(UniformSampler(256).draw(256, unique=True, exclude=exclude))) == 256


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("unique", [False, True])
def test_shapes(kind, unique):
    sampler, law = make(kind, 10)
    assert sampler.draw(unique=unique) in range(10) and np.ndim(sampler.draw()) == 0
    for size in 0, 3, np.int8(3), (), (4,), [20, 3], (2, 0), (0, 3), (2, 3, 4):
        draws = np.asarray(sampler.draw(size, unique=unique))
        assert (draws.shape, draws.dtype) == (np.empty(size).shape, np.int64)
    for ids in 3, [], [[1, 9], [0, 0]], np.uint8([9]), np.array([True, False]):
        chances = np.asarray(sampler.probability(ids))
        assert (chances.shape, chances.dtype) == (np.shape(ids), np.float64)
        assert np.allclose(chances, law[np.asarray(ids, int)])


@pytest.mark.parametrize("word", EXTREME_WORDS)
@pytest.mark.parametrize("unique", [False, True])
def test_extreme_uniforms(random_words, word, unique):
    random_words(word)
    samplers = [make(kind, n)[0] for kind in KINDS for n in (7, 64, 1003)]
    samplers += [build(n) for build in BY_RANGE[:2] for n in (10**9, 3 * 2**51, 2**53)]
    samplers += [UnigramSampler([0, 0, 0.1, 1e-300, 0.7, 0, 0.2, 0.3, 0.1, 0, 0])]
    for sampler in samplers:
        ends = [0, sampler.range_max - 1]
        draws = sampler.draw((3, 4), unique=unique)
        inner = sampler.draw((3, 4), unique=unique, exclude=[ends] * 3)
        ids, *counts = sampler.sample(ends, 4, unique=unique)
        assert not np.isin(inner, ends).any()
        assert all(np.isfinite(count).all() and (count >= 0).all() for count in counts)
        for drawn in draws, inner, ids:
            assert sampler.probability(drawn).all()  # raises for an id out of range
            if unique:
                assert_distinct(drawn)
    assert not any(build(1).draw(5).any() for build in BY_RANGE)


@pytest.mark.parametrize("n", [1, 6, 1025])
def test_updates_add_to_counts_of_one(n):
    sampler, counts, rng = LearnedUnigramSampler(n), np.ones(n), np.random.default_rng(16)
    assert_probability(sampler, normalised(counts))
    for shape in (), (0,), (3,), (40, 50):
        for weights in None, 2.5, rng.random(shape), np.zeros(shape, np.int8):
            ids = rng.integers(n, size=shape) // 2
            sampler.update(ids, weights)
            np.add.at(counts, ids, 1 if weights is None else weights)
            assert_law(sampler.draw(5000, seed=16), normalised(counts))
            sampler.sample(ids, 1)  # sampling learns nothing
            assert_probability(sampler, normalised(counts))


@pytest.mark.parametrize(
    ("ids", "weights", "error"),
    [
        ([0, 1, 6], None, IndexError),
        ([0, 1, -1], None, IndexError),
        ([0.0, 1.0], None, TypeError),
        ([0, 1], [1, 1j], TypeError),
        ([0, 1], [1, 2, 3], ValueError),
        ([0, 1], [1, -50], ValueError),
        ([0, 1], [1, np.nan], ValueError),
        ([0, 1], [1, np.inf], ValueError),
        ([0, 1, 1], [1, 1e308, 1e308], ValueError),
    ],
)
def test_a_failed_update_changes_nothing(ids, weights, error):
    sampler, law = make("learned", 6)
    before = sampler.draw(1000, seed=17)
    with pytest.raises(error, match=r"ids|weights"):
        sampler.update(ids, weights)
    assert_probability(sampler, law)
    assert np.array_equal(sampler.draw(1000, seed=17), before)


@pytest.mark.parametrize("kind", KINDS)
def test_pickles_and_copies_draw_the_same(kind):
    sampler = UnigramSampler(np.arange(50), 0.75) if kind == "unigram" else make(kind, 50)[0]
    if kind == "learned":
        sampler.update(np.arange(500) % 7, 0.1)
    twins = [pickle.loads(pickle.dumps(sampler, protocol)) for protocol in (2, 5)]
    for twin in *twins, copy.deepcopy(sampler):
        assert type(twin) is type(sampler) and twin.range_max == 50
        assert np.array_equal(twin.probability(range(50)), sampler.probability(range(50)))
        np.testing.assert_equal(twin.sample([3], 45, seed=18), sampler.sample([3], 45, seed=18))
        if kind == "learned":
            twin.update([3])
            assert twin.probability(3) > sampler.probability(3)


@pytest.mark.parametrize("kind", KINDS)
def test_shared_between_threads(kind):
    def draw(sampler, seed):
        return sampler.draw((20, 700), unique=True, exclude=np.arange(20) + seed, seed=seed)

    shared, alone = make(kind, 1000)[0], make(kind, 1000)[0]
    with ThreadPoolExecutor(4) as pool:
        for seed, draws in enumerate(pool.map(draw, [shared] * 16, range(16))):
            assert np.array_equal(draws, draw(alone, seed))


def test_updates_from_many_threads_are_all_counted():
    sampler, ids = LearnedUnigramSampler(1000), np.arange(50_000) % 100

    def work(seed):
        sampler.update(ids)
        assert_distinct(sampler.draw((20, 500), unique=True, seed=seed))
        assert sampler.probability(np.arange(1000)).sum() == pytest.approx(1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(24)))
    assert_probability(sampler, normalised(1 + 24 * np.bincount(ids, minlength=1000)))


def test_exclude_broadcasts_over_the_rows():
    sampler = UniformSampler(4)
    for exclude, full in (2, [[2] * 3] * 2), ([[0, 1, 2]], [[0, 1, 2]] * 2), ([[[0, 3]]], None):
        full = np.broadcast_to(exclude, (2, 3, 2)) if full is None else full
        drawn = [sampler.draw((2, 3, 50), exclude=ids, seed=1) for ids in (exclude, full)]
        assert np.array_equal(*drawn)
    assert set(sampler.draw((9, 9), exclude=[[0, 1, 3]]).ravel()) == {2}


def test_a_mask_is_not_read_as_ids():
    sampler, mask = UniformSampler(5), np.array([0, 0, 0, 1, 1], bool)
    for size, exclude in (8, mask), ((2, 8), mask[None]), ((2, 8), [mask.tolist()] * 2):
        with pytest.raises(TypeError, match=r"np\.nonzero"):
            sampler.draw(size, exclude=exclude)
    assert (sampler.draw((5, 99), exclude=mask) != mask[:, None]).all()  # one label a row
