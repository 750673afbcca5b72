"""`sample` with its expected counts, TensorFlow's function names, and the samplers' errors."""

import re

import numpy as np
import pytest

import cyops
from cyops import LearnedUnigramSampler, LogUniformSampler, UniformSampler, UnigramSampler
from tests.candidates.test_draw import BY_RANGE, KINDS, learned, make
from tests.laws import (
    assert_enumerated,
    assert_law,
    assert_mean,
    assert_share,
    inclusion,
    log,
    log_uniform,
    normalised,
    ordered_law,
    two_percent_off,
)

CALLS = 20_000
TRUE = [[1, 2], [0, 4], [3, 3]]


def many_samples(sampler, true_classes, k, calls=CALLS):
    results = [sampler.sample(true_classes, k, seed=seed) for seed in range(calls)]
    return [np.array(part) for part in zip(*results, strict=True)]


def assert_unbiased(sampler, weights, k):
    """k is at least 3 here: with fewer draws, 1 / count has too heavy a tail to average."""
    classes, chances = np.arange(len(weights)), inclusion(weights, k)
    ids, true_counts, counts = many_samples(sampler, classes, k)
    assert_mean(true_counts, chances)
    inverse = np.zeros(true_counts.shape)
    np.put_along_axis(inverse, ids, 1 / counts.astype(np.float64), axis=1)
    assert_mean(inverse[:, chances > 0.05], 1)
    assert_enumerated(ids, log(weights))
    assert true_counts.max() <= 1 and not true_counts[:, chances == 0].any()
    assert np.array_equal(np.take_along_axis(true_counts, ids, 1), counts)


def both(first, second):
    return rf"(?=.*\b{first}\b)(?=.*\b{second}\b)"


def test_the_enumeration_on_a_case_worked_by_hand():
    assert np.allclose(ordered_law(log([2, 1, 1]), 2) * 12, [[0, 3, 3], [2, 0, 1], [2, 1, 0]])
    assert np.allclose(inclusion([2, 1, 1, 0], 2) * 12, [10, 7, 7, 0])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [3, 4])
def test_unique_counts_are_unbiased(kind, k):
    assert_unbiased(*make(kind, 6), k)


@pytest.mark.parametrize(
    ("build", "weights"),
    [
        (UnigramSampler, [1e-300, 1, 2e-300, 0, 3e-300, 1e-300, 2e-300]),
        (UnigramSampler, [1, 300, 2, 3, 1, 2]),  # rejection gives up in some calls only
        (learned, [1, 1e20, 2, 3, 1, 2]),
    ],
)
def test_unique_counts_are_unbiased_for_skewed_weights(build, weights):
    assert_unbiased(build(weights), weights, 4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [1, 2])
def test_true_counts_are_unbiased_for_the_smallest_samples(kind, k):
    sampler, law = make(kind, 4)
    assert_mean(many_samples(sampler, np.arange(4), k)[1], inclusion(law, k))


@pytest.mark.slow
def test_count_check_rejects_weights_two_percent_off():
    weights = np.arange(10.0, 20)
    right, wrong = (
        many_samples(UnigramSampler(w), np.arange(10), 3, 5 * CALLS)[1]
        for w in (weights, two_percent_off(weights))
    )
    assert_mean(right, inclusion(weights, 3))
    with pytest.raises(AssertionError, match="mean"):
        assert_mean(wrong, inclusion(weights, 3))


@pytest.mark.parametrize(("n", "k"), [(60, 55), (10**6, 30), (2**53, 30)])
def test_log_uniform_counts_match_how_often_ids_are_sampled(n, k):
    true_classes = np.array([0, 1, 5, 20, 59])
    ids, true_counts, counts = many_samples(LogUniformSampler(n), true_classes, k, 5000)
    sampled = (ids[:, :, None] == true_classes).any(1)
    for hits, chance in zip(sampled.T, true_counts.mean(0, np.float64), strict=True):
        assert_share(hits, min(chance, 0.9999))
    assert_mean((1 / counts.astype(np.float64)).sum(1, keepdims=True) / n, 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [1, 6, 3000])
def test_counts_are_exactly_one_when_every_class_is_drawn(kind, n):
    sampler, law = make(kind, n)
    ids, true_counts, counts = sampler.sample(np.arange(n), np.count_nonzero(law))
    assert np.array_equal(np.sort(ids), np.flatnonzero(law))
    assert np.array_equal(true_counts, law > 0) and (counts == 1).all()


@pytest.mark.parametrize(("n", "k"), [(7, 1), (7, 6), (1000, 999), (2**53, 64)])
def test_uniform_counts_are_the_sampled_share(n, k):
    for counts in UniformSampler(n).sample([0, n - 1], k)[1:]:
        assert (counts == np.float32(k / n)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_counts_with_repeats(kind):
    sampler, law = make(kind, 9)
    ids, true_counts, counts = sampler.sample(TRUE, 100_000, unique=False, seed=1)
    assert_law(ids, law)
    np.testing.assert_allclose(true_counts, 100_000 * law[TRUE], rtol=1e-6)
    np.testing.assert_allclose(counts, 100_000 * law[ids], rtol=1e-6)


def test_a_count_does_not_depend_on_the_rest_of_the_batch():
    sampler = cyops.LogUniformSampler(10**6)
    classes = np.arange(10**5)
    ids, many, counts = sampler.sample(classes, 100, unique=True, seed=1)
    _, few, _ = sampler.sample(classes[:50], 100, unique=True, seed=1)
    np.testing.assert_array_equal(few, many[:50])
    np.testing.assert_array_equal(many[ids[ids < 10**5]], counts[ids < 10**5])


def test_a_count_is_not_a_probability():
    counts = cyops.log_uniform_candidate_sampler([[0], [3]], 1, 10, False, 6).true_expected_count
    np.testing.assert_allclose(counts, [[3.5621], [1.1467]], atol=1e-4)
    np.testing.assert_allclose(counts, 10 * log_uniform(6)[[[0], [3]]], rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("unique", [False, True])
@pytest.mark.parametrize("k", [0, 3])
def test_result(kind, unique, k):
    sampler = make(kind, 9)[0]
    for true_classes in 4, [], [1, 1], TRUE, np.ones((2, 0, 3), np.uint8), [True]:
        result = sampler.sample(true_classes, k, unique=unique)
        assert isinstance(result, cyops.Candidates)
        assert [part.shape for part in result] == [(k,), np.shape(true_classes), (k,)]
        assert [part.dtype for part in result] == [np.int64, np.float32, np.float32]
        assert k or not result.true_expected_count.any()
    assert result._fields == ("sampled_candidates", "true_expected_count", "sampled_expected_count")


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, ">i4", np.uint64])
def test_true_classes_in_any_dtype_and_layout(dtype):
    sampler = LogUniformSampler(300)
    expected = sampler.sample([[1, 2], [0, 127], [3, 3]], 5, seed=2)
    true_classes = np.array([[3, 0, 1], [3, 127, 2]], dtype).T[::-1]
    np.testing.assert_equal(sampler.sample(true_classes, 5, seed=2), expected)


@pytest.mark.parametrize("unique", [False, True])
def test_functions_draw_what_the_classes_draw(unique):
    def check(function, sampler, **options):
        result = function(TRUE, 2, 4, unique, 7, seed=3, **options)
        assert isinstance(result, cyops.Candidates)
        np.testing.assert_equal(result, sampler.sample(TRUE, 4, unique=unique, seed=3))

    check(cyops.uniform_candidate_sampler, UniformSampler(7))
    check(cyops.log_uniform_candidate_sampler, LogUniformSampler(7))
    fixed = cyops.fixed_unigram_candidate_sampler
    check(fixed, UnigramSampler(range(1, 8)), unigrams=range(1, 8))
    reserved = {"unigrams": [5, 1, 2, 3, 4], "num_reserved_ids": 2}
    check(fixed, UnigramSampler([0, 0, 5, 1, 2, 3, 4], 0.75), distortion=0.75, **reserved)
    check(fixed, UnigramSampler([0, 0, 5, 1, 2, 3, 4], 0), distortion=0, **reserved)


def test_reserved_ids_are_never_drawn():
    ids, true_counts, _ = cyops.fixed_unigram_candidate_sampler(
        [[0, 1]], 2, 30_000, False, 4, unigrams=[1, 3], num_reserved_ids=2, seed=4
    )
    assert_law(ids, normalised([0, 0, 1, 3]))
    assert not true_counts.any()


@pytest.mark.parametrize("unique", [False, True])
@pytest.mark.parametrize("k", [5, 49, 1000])
def test_all_candidate_sampler(unique, k):
    result = cyops.all_candidate_sampler(TRUE, 2, k, unique, 0)
    expected = np.arange(k, dtype=np.int64), np.ones((3, 2), np.float32), np.ones(k, np.float32)
    assert isinstance(result, cyops.Candidates)
    for part, wanted in zip(result, expected, strict=True):
        np.testing.assert_array_equal(part, wanted, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda *args: cyops.all_candidate_sampler(*args, 6, True),
        lambda *args: cyops.uniform_candidate_sampler(*args, 2, True, 6),
        lambda *args: cyops.log_uniform_candidate_sampler(*args, 2, True, 6),
        lambda *args: cyops.fixed_unigram_candidate_sampler(*args, 2, True, 6, unigrams=[1] * 6),
    ],
)
def test_functions_check_true_classes(function):
    assert function(np.empty((0, 2), int), 2).true_expected_count.shape == (0, 2)
    for true_classes, num_true in (TRUE, 1), (TRUE, 3), ([1, 2], 1), ([1, 2], 2), ([TRUE], 2):
        with pytest.raises(ValueError, match="true_classes"):
            function(true_classes, num_true)
    with pytest.raises(IndexError, match=re.escape("true_classes[1, 0] = 6 is not in [0, 6)")):
        function([[0], [6]], 1)


@pytest.mark.parametrize("range_max", [11, 14])
def test_range_max_counts_reserved_ids(range_max):
    with pytest.raises(ValueError, match=rf"range_max.*\b{range_max}\b"):
        cyops.fixed_unigram_candidate_sampler(
            TRUE, 2, 2, True, range_max, unigrams=[1] * 11, num_reserved_ids=2
        )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (7, " = 7"),
        ([-1, 9], "[0] = -1"),
        (np.array([[0, 0, 6], [9, 0, 0]], order="F"), "[0, 2] = 6"),
        (np.uint64([0, 2**64 - 1]), f"[1] = {2**64 - 1}"),
        ([2**32], f"[0] = {2**32}"),
    ],
)
def test_ids_out_of_range(kind, ids, message):
    sampler = make(kind, 6)[0]
    calls = [("ids", sampler.probability), ("true_classes", lambda ids: sampler.sample(ids, 2))]
    for name, call in calls + ([("ids", sampler.update)] if kind == "learned" else []):
        with pytest.raises(IndexError, match="^" + re.escape(f"{name}{message} is not in [0, 6)")):
            call(ids)


@pytest.mark.parametrize("kind", KINDS)
def test_more_unique_ids_than_have_weight(kind):
    sampler, law = make(kind, 20)
    live = np.count_nonzero(law)
    for k in live + 1, 10**6:
        with pytest.raises(ValueError, match=both(k, live)):
            sampler.sample([0], k)
        with pytest.raises(ValueError, match=both(k, live)):
            sampler.draw((2, k), unique=True)
    exclude = [[0, -1, 20], [0, 0, 1]]
    sampler.draw((2, live - 2), unique=True, exclude=exclude)
    with pytest.raises(ValueError, match=both(live - 1, live - 2)):
        sampler.draw((2, live - 1), unique=True, exclude=exclude)
    with pytest.raises(ValueError, match="exclude"):
        sampler.draw(1, exclude=np.flatnonzero(law))


def test_excluding_an_id_without_weight_costs_nothing():
    assert sorted(UnigramSampler([1, 0, 1]).draw(2, unique=True, exclude=1)) == [0, 2]


@pytest.mark.parametrize("build", BY_RANGE)
@pytest.mark.parametrize(
    ("range_max", "error", "message"),
    [
        (0, ValueError, "range_max"),
        (-1, ValueError, "range_max"),
        (2**53 + 1, (ValueError, MemoryError), "range_max"),
        (2**70, (ValueError, MemoryError), "range_max"),
        ([4, 5], ValueError, "range_max.*must be a scalar"),
        (4.0, TypeError, "range_max"),
    ],
)
def test_bad_range_max(build, range_max, error, message):
    with pytest.raises(error, match=message):
        build(range_max)


@pytest.mark.parametrize(
    "weights", [[], [0, 0], [1, -1], [1, np.nan], [1, np.inf], [[1, 2], [3, 4]], 3]
)
@pytest.mark.parametrize("distortion", [1, 0, 2])
def test_bad_weights(weights, distortion):
    with pytest.raises(ValueError, match="weights"):
        UnigramSampler(weights, distortion)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda s: UnigramSampler([1, 2], np.nan), ValueError, "distortion"),
        (lambda s: UnigramSampler([1, 2j]), TypeError, "complex128"),
        (lambda s: UnigramSampler(np.ma.array([1, 2])), TypeError, "weights"),
        (lambda s: LearnedUnigramSampler(2**50), MemoryError, str(2**50)),
        (lambda s: s.probability([1.0]), TypeError, "ids"),
        (lambda s: s.draw(-1), ValueError, "size.*must be non-negative"),
        (lambda s: s.draw((2, -1)), ValueError, "size.*must be non-negative"),
        (lambda s: s.draw(2.0), TypeError, "size"),
        (lambda s: s.draw(2**50), MemoryError, str(2**50)),
        (lambda s: s.draw((2**40, 2**40)), MemoryError, str(2**40)),
        (lambda s: s.draw((2, 3), exclude=[0, 1, 2]), ValueError, "exclude"),
        (lambda s: s.draw((2, 3), exclude=np.zeros((2, 3, 1), int)), ValueError, "exclude"),
        (lambda s: s.draw((2, 3), exclude=[0.0, 1.0]), TypeError, "exclude"),
        (lambda s: s.sample([1.0], 2), TypeError, "true_classes"),
        (lambda s: s.sample(np.ma.array([1]), 2), TypeError, "true_classes"),
        (lambda s: s.sample([1], -1), ValueError, "num_sampled.*must be non-negative"),
        (lambda s: s.sample([1], [1, 2]), ValueError, "num_sampled.*must be a scalar"),
        (lambda s: s.sample([1], 2.0), TypeError, "num_sampled"),
        (lambda s: s.sample([1], 2**50), MemoryError, str(2**50)),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(UniformSampler(2**53))


@pytest.mark.parametrize("size", [1, 2, 900])
def test_the_chances_of_many_ids_are_those_of_a_few(size):
    sampler, ids = cyops.LogUniformSampler(size), np.arange(9000) % size
    assert (sampler.probability(ids) == sampler.probability(np.arange(size))[ids]).all()
    ids[77] = size
    with pytest.raises(IndexError, match=r"ids\[77\]"):
        sampler.probability(ids)
