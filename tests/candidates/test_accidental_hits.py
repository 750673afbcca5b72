"""compute_accidental_hits, against a comparison of every pair."""

import numpy as np
import pytest

from cyops import AccidentalHits, compute_accidental_hits

FLT_MAX = np.finfo(np.float32).max


def check(true_classes, sampled):
    result = compute_accidental_hits(true_classes, sampled)
    rows, positions = np.nonzero((true_classes[:, :, None] == sampled).any(1))
    weights = np.full(len(rows), -FLT_MAX, np.float32)
    expected = rows.astype(np.int32), positions.astype(np.int64), weights
    for part, wanted in zip(result, expected, strict=True):
        np.testing.assert_array_equal(part, wanted, strict=True)


def pairs(*args):
    hits = compute_accidental_hits(*args)
    return list(zip(hits.indices.tolist(), hits.ids.tolist(), strict=True))


def test_result_is_a_named_tuple():
    result = compute_accidental_hits([[1]], [1], 1)
    assert isinstance(result, AccidentalHits) and result._fields == ("indices", "ids", "weights")


def test_positions_are_listed_once_and_in_order():
    hits = pairs([[70, 50], [60, 90], [50, 50]], [50, 80, 70, 50], 2)
    assert hits == [(0, 0), (0, 2), (0, 3), (2, 0), (2, 3)]


def test_one_true_class_a_row_needs_no_second_axis():
    assert pairs([7, 5, 6], [5, 7]) == pairs([7, 5, 6], [5, 7], 1) == [(0, 1), (1, 0)]


def test_empty_lists():
    assert pairs([], []) == pairs([1], []) == pairs([], [1]) == []


@pytest.mark.may_miss("threads")  # the join is serial
@pytest.mark.parametrize(
    ("batch", "num_true", "num_sampled"),
    [(0, 2, 5), (4, 0, 5), (4, 2, 0), (1, 1, 1), (500, 1, 64), (200, 7, 1000), (3, 300, 300)],
)
@pytest.mark.parametrize("classes", [1, 10, 3000])
def test_random(threads, batch, num_true, num_sampled, classes):
    rng = np.random.default_rng(classes)
    check(rng.integers(classes, size=(batch, num_true)), rng.integers(classes, size=num_sampled))


@pytest.mark.parametrize("shift", [16, 32, 56])
def test_ids_that_differ_only_in_high_bits(shift):
    rng = np.random.default_rng(shift)
    check(rng.integers(128, size=(100, 3)) << shift, rng.integers(128, size=200) << shift)


@pytest.mark.parametrize("first", [bool, np.int8, np.uint16, ">i4", np.int64, np.uint64])
@pytest.mark.parametrize("second", [np.uint8, np.int16, np.uint32, np.int64])
def test_any_dtypes_and_strides(first, second):
    rng = np.random.default_rng(1)
    true_classes = rng.integers(9, size=(3, 20)).astype(first)
    sampled = rng.integers(9, size=30).astype(second)
    check(true_classes.T, sampled[::-2])
    check(np.broadcast_to(true_classes[0], (4, 20)), sampled)


def test_ids_are_compared_by_value_not_by_bits():
    assert pairs(np.uint8([255, 1]), np.int8([-1, 1])) == [(1, 1)]
    assert pairs(np.uint64([2**64 - 1, 1]), np.int64([-1, 1])) == [(1, 1)]
    assert pairs(np.uint64([2**53, 2**53 + 1]), np.int64([2**53 + 1])) == [(1, 0)]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([[1, 2]], [1], 3), ValueError, "num_true"),
        (([1, 2], [1], 2), ValueError, "num_true"),
        (([[[1]]], [1]), ValueError, "true_classes"),
        ((1, [1]), ValueError, "true_classes"),
        (([[1]], [[1]]), ValueError, "sampled_candidates"),
        (([[1.0]], [1]), TypeError, "true_classes"),
        (([[1]], [1.0]), TypeError, "sampled_candidates"),
        (([[1]], np.ma.array([1])), TypeError, "sampled_candidates"),
        (([[1]], [1], 1.0), TypeError, "num_true"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        compute_accidental_hits(*arguments)


@pytest.mark.parametrize("labels", [1, 2, 8, 9, 40])
@pytest.mark.parametrize("sampled", [1, 63, 64, 3000])
def test_few_labels(labels, sampled):
    rng = np.random.default_rng([labels, sampled])
    for shape in (labels, 1), (1, labels):
        check(rng.integers(9, size=shape), rng.integers(12, size=sampled))
