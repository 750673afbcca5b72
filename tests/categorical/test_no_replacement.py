"""categorical(replace=False), against the enumerated law of successive draws."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from cyops import categorical
from tests.laws import (
    DRAWS,
    EXTREME_WORDS,
    assert_distinct,
    assert_enumerated,
    assert_share,
    assert_successive,
    filtered,
    log,
    softmax,
    two_percent_off,
)

INF = np.inf
WEIGHTS = np.array([3.0, 0, 1, 4, 2])


def repeat(row, k, rows=30_000, kind="logits", **options):
    given = {kind: np.tile(row, (rows, 1)), **options}
    return categorical(**given, num_samples=k, replace=False, seed=1)


def few_levels(classes):
    return np.random.default_rng(classes).choice([0, 1, 2, 3.5], classes)


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_order_of_successive_draws(k):
    assert_enumerated(repeat(log(WEIGHTS), k, DRAWS), log(WEIGHTS))


def test_enumeration_rejects_weights_two_percent_off():
    draws = repeat(log(two_percent_off(WEIGHTS)), 2, DRAWS)
    with pytest.raises(AssertionError, match="chi-square"):
        assert_enumerated(draws, log(WEIGHTS))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.int8, np.uint64])
def test_dtypes(dtype):
    assert_enumerated(repeat((WEIGHTS + 100).astype(dtype), 3), WEIGHTS)
    assert_enumerated(repeat(WEIGHTS.astype(dtype), 3, kind="probs"), log(WEIGHTS))


@pytest.mark.parametrize(
    ("classes", "k", "rows"),
    [(33, 5, 10_000), (600, 10, 3000), (600, 300, 300), (5000, 3000, 30), (300_000, 50_000, 1)],
)
def test_many_classes(classes, k, rows):
    weights = few_levels(classes)
    assert_successive(repeat(log(weights).astype(np.float32), k, rows), weights)
    assert_successive(repeat(weights, k, rows, "probs"), weights)


def test_check_for_many_classes_rejects_weights_two_percent_off():
    weights = few_levels(200)
    assert_successive(repeat(log(weights), 25, DRAWS // 25), weights)
    draws = repeat(log(two_percent_off(weights)), 25, DRAWS // 25)
    with pytest.raises(AssertionError, match="chi-square"):
        assert_successive(draws, weights)


@pytest.mark.parametrize(("classes", "rows"), [(40, 500), (30_000, 1)])
def test_full_permutations(threads, classes, rows):
    weights = few_levels(classes)
    assert_successive(repeat(log(weights), np.count_nonzero(weights), rows), weights)


@pytest.mark.parametrize(
    "logits",
    [
        [1e30, 0, 1],
        [0, -1e30, -1e30],
        [-1e30, 0, -1e30, -2e30, -INF],
        [-800, 0, -801, -1600, -1599],
        [1e15, 1e15 + 1, 1e15 + 2],
        [1e308, -1e308, 0, -1e308, -0.9e308],
        np.float32([1e30, 0, 1]),
        np.float32([0, -1e30, -1e30]),
        np.float32([-120, 0, -121, -INF]),
        np.float32([3e38, -3e38, 0, -3e38]),
    ],
    ids=str,
)
def test_every_finite_logit_is_reached_in_the_right_order(logits):
    finite = np.isfinite(logits).sum()
    for k in finite, finite - 1:
        assert_enumerated(repeat(logits, k), logits)


def test_masked_classes_of_a_wide_row_are_drawn_last_and_evenly():
    weights = np.where(np.arange(3000) % 1000 == 7, 1, 1e-300)
    assert_successive(repeat(np.where(weights == 1, 0, -1e30), 20, 500), weights)


@pytest.mark.parametrize(
    "probs", [[1e308, 5e-324, 0, 1e-323, 1], np.float32([3e38, 1e-45, 0, 3e-45, 1])], ids=str
)
def test_every_positive_weight_is_reached(probs):
    assert_enumerated(repeat(probs, 4, kind="probs"), log(probs))


@pytest.mark.parametrize("filters", [{}, {"top_p": 1}, {"min_p": 0}, {"top_k": 4}], ids=str)
@pytest.mark.parametrize("temperature", [1, 1e-300])
def test_filters_that_keep_all_keep_the_unlikeliest(filters, temperature):
    draws = repeat([-2e30, 0, -1e30, -900], 4, 50, temperature=temperature, **filters)
    assert (draws == [1, 3, 2, 0]).all()


def test_a_rare_class_can_come_first():
    logits = np.float32([0, -9])
    assert_share(repeat(logits, 1, 1_000_000) == 1, softmax(logits)[1])


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"temperature": 0.5},
        {"top_k": 3},
        {"top_p": 0.8},
        {"min_p": 0.3},
        {"temperature": 2, "top_k": 3, "top_p": 0.9, "min_p": 0.1},
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", ["logits", "probs"])
def test_filters_and_logprobs_before_any_draw(kind, filters):
    row = log(WEIGHTS) if kind == "logits" else WEIGHTS
    draws, logprobs = repeat(row, 3, kind=kind, return_logprobs=True, **filters)
    expected = log(filtered(log(WEIGHTS), **filters))
    assert_enumerated(draws, expected)
    assert np.abs(logprobs - expected[draws]).max() < 1e-5


def test_logprobs_of_classes_whose_chance_underflows():
    logits = np.float32([0, -200, -5000])
    _, logprobs = categorical(logits, 3, replace=False, return_logprobs=True, temperature=0.5)
    assert np.abs(logprobs - [0, -400, -10_000]).max() < 1e-5


@pytest.mark.parametrize("classes", [50, 9000])
def test_all_of_the_top_k(classes):
    logits = np.random.default_rng(2).normal(size=classes)
    draws = categorical(logits, classes // 2, replace=False, top_k=classes // 2)
    assert set(draws) == set(np.argsort(logits)[classes // 2 :])


@pytest.mark.parametrize("word", EXTREME_WORDS)
@pytest.mark.parametrize("classes", [8, 600, 100_000])
def test_extreme_uniforms(random_words, word, classes):
    random_words(word)
    weights = few_levels(classes)
    weights[[0, -1]] = 0
    for k in 1, 2, np.count_nonzero(weights):
        for kind, row in ("logits", log(weights)), ("probs", weights):
            draws, logprobs = repeat(row, k, 2, kind, return_logprobs=True)
            assert_distinct(draws)
            assert draws.min() >= 0 and weights[draws].all() and np.isfinite(logprobs).all()


def test_a_zero_weight_class_is_not_drawn_to_fill_the_sample():
    with pytest.raises(ValueError, match=r"(?=.*\b3\b)(?=.*\b2\b)"):
        categorical(probs=[0, 0.5, 0, 0.5], num_samples=3, replace=False)
    with pytest.raises(ValueError, match=r"(?=.*\b5\b)(?=.*\b4\b)"):
        categorical(np.zeros(4), 5, replace=False)


@pytest.mark.parametrize(
    ("rest", "filters"),
    [
        (-INF, {}),
        (-INF, {"top_k": 20}),
        (-9, {"top_k": 11}),
        (-30, {"top_p": 0.99}),
        (-9, {"min_p": 0.5}),
    ],
)
@pytest.mark.parametrize("classes", [25, 3000])
def test_too_few_classes_left_names_the_row_and_both_numbers(threads, classes, rest, filters):
    logits = np.zeros((60, classes))
    logits[[37, 58], 11:] = rest
    categorical(logits, 11, replace=False, **filters)
    with pytest.raises(ValueError, match=r"(?=.*\b37\b)(?=.*\b11\b)(?=.*\b12\b)"):
        categorical(logits, 12, replace=False, **filters)


def test_temperature_zero_leaves_one_class():
    assert categorical([1, 3, 3], 1, replace=False, temperature=0).tolist() == [1]
    with pytest.raises(ValueError):
        categorical([1, 3, 3], 2, replace=False, temperature=0)


@pytest.mark.may_miss("threads")
@pytest.mark.parametrize("classes", [9, 100, 1024, 1025, 20_000])
@pytest.mark.parametrize("spacing", ["even", "cubic", "one far", "whole range"])
def test_logits_far_apart_are_drawn_in_order(threads, classes, spacing):
    ranks = np.random.default_rng(0).permutation(classes)
    logits = {
        "even": 1e3 * ranks,
        "cubic": 1e3 * ranks**3,
        "one far": np.where(ranks, 1e3 * ranks, -1e300),
        "whole range": (2 * ranks / classes - 1) * 1.7e308,
    }[spacing]
    draws = categorical(logits, classes, replace=False, seed=1)
    np.testing.assert_array_equal(draws, np.argsort(-ranks))
