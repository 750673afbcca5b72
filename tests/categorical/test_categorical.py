"""categorical with replacement and no filter: its law, results and errors."""

import tracemalloc

import numpy as np
import pytest
from ml_dtypes import bfloat16

from cyops import categorical
from tests.laws import (
    DRAWS,
    EXTREME_WORDS,
    assert_law,
    assert_share,
    assert_uniform,
    log,
    normalised,
    softmax,
    two_percent_off,
)

INF = np.inf
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
FLOATS = [np.float16, bfloat16, np.float32, np.float64]
# One for each way through a row: tile or search, alias table, filter, and Gumbel keys.
PATHS = [{}, {"num_samples": 3000}, {"top_p": 0.9}, {"num_samples": 2, "replace": False}]


def some_weights(classes):
    weights = np.random.default_rng(classes).uniform(0.5, 2, classes)
    weights[2::5] = 0
    return weights


def draw_from(kind, weights, dtype, num_samples, **options):
    values = log(weights) if kind == "logits" else weights
    return categorical(**{kind: values.astype(dtype)}, num_samples=num_samples, **options)


@pytest.mark.parametrize("kind", ["logits", "probs"])
@pytest.mark.parametrize("classes", [1, 2, 7, 33, 511, 512, 513, 5000])
def test_law(method, kind, classes, request):
    if kind == "probs" or classes <= 512:  # rejection is for logits, in several blocks
        request.applymarker(pytest.mark.may_miss("rejection"))
    weights = some_weights(classes)
    assert_law(draw_from(kind, weights, np.float32, DRAWS, seed=1), normalised(weights))


@pytest.mark.may_miss("rejection")
@pytest.mark.parametrize("classes", [7, 513, 5000])
def test_law_check_rejects_weights_two_percent_off(method, classes):
    weights = some_weights(classes)
    draws = categorical(log(two_percent_off(weights)), DRAWS, seed=1)
    with pytest.raises(AssertionError, match="chi-square"):
        assert_law(draws, normalised(weights))


@pytest.mark.parametrize(("kind", "dtype"), [("logits", np.float32), ("probs", np.float64)])
@pytest.mark.parametrize("classes", [1, 2, 3, 8, 17, 32, 33, 600])
@pytest.mark.parametrize("per_row", [1, 3])
def test_few_draws_from_each_of_many_rows(kind, dtype, classes, per_row):
    weights = some_weights(classes)
    # Each row is rotated its own way, so a draw from a neighbour's law shows.
    shift = np.random.default_rng(0).integers(classes, size=(1_000_003 // classes, 1))
    rows = weights[(np.arange(classes) + shift) % classes]
    draws = draw_from(kind, rows, dtype, per_row, seed=2)
    assert_law((draws + shift) % classes, normalised(weights))


def test_one_draw_a_row_has_the_law_and_not_one_two_percent_off():
    weights = some_weights(7)
    right, wrong = (
        categorical(np.tile(log(w), (DRAWS, 1)), seed=3)
        for w in (weights, two_percent_off(weights))
    )
    assert_law(right, normalised(weights))
    with pytest.raises(AssertionError, match="chi-square"):
        assert_law(wrong, normalised(weights))


def loose_and_tight_blocks():
    """Blocks whose rough bounds are exact, 16 times too large, and in between."""
    weights = np.zeros((5, 512))
    weights[0], weights[1, 300], weights[3], weights[4, :40] = 1, 400, some_weights(512), 9
    return weights.ravel()[:-100]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rejection_makes_up_for_uneven_bounds(force, dtype):
    force(strategy="rejection")
    weights = loose_and_tight_blocks()
    assert_law(draw_from("logits", weights, dtype, DRAWS, seed=4), normalised(weights))


@pytest.mark.slow
def test_that_check_rejects_weights_two_percent_off(force):
    force(strategy="rejection")
    weights = loose_and_tight_blocks()
    draws = draw_from("logits", two_percent_off(weights), np.float32, DRAWS, seed=4)
    with pytest.raises(AssertionError, match="chi-square"):
        assert_law(draws, normalised(weights))


def test_one_draw_from_each_long_row():
    weights = np.tile(loose_and_tight_blocks(), 8)
    rows = np.broadcast_to(log(weights).astype(np.float32), (20_000, weights.size))
    assert_law(categorical(rows, seed=4), normalised(weights))


def test_logits_whose_sum_is_nan_are_not_bad(method):
    logits = np.full(2048, -INF, np.float32)
    logits[[3, 35, 600]] = 3e38
    assert_law(categorical(logits, 30_000, seed=4), normalised(logits > 0))


def test_one_huge_row(method, threads):
    logits = np.linspace(-2, 2, 300_001, dtype=np.float32)
    logits[100_000:200_000] = -INF
    assert_law(categorical(logits, 50_000, seed=4), softmax(logits))


@pytest.mark.may_miss("rejection")
@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_every_real_dtype(method, dtype):
    values = np.array([101.5, 100, 103, 0, 102] * 9).astype(dtype)
    assert_law(categorical(values, 50_000, seed=5), softmax(values))
    assert_law(categorical(probs=values, num_samples=50_000, seed=5), normalised(values))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_half_precision_sums_do_not_stall(method, dtype):
    assert_uniform(categorical(np.zeros(5000, dtype), 100_000, seed=6), 5000)


@pytest.mark.may_miss("rejection")
@pytest.mark.parametrize(
    ("given", "law"),
    [
        ({"logits": [1000, 1001]}, [0.268941, 0.731059]),
        ({"logits": [-1001.0, -1000.0, -INF]}, [0.268941, 0.731059, 0]),
        ({"logits": [1e15, 1e15 + 1]}, [0.268941, 0.731059]),
        ({"logits": [1e308, -1e308, 1e308]}, [1, 0, 1]),
        ({"logits": np.float32([3e38, -3e38, 3e38])}, [1, 0, 1]),
        ({"logits": np.float32([-1e30, -INF, -1e30])}, [1, 0, 1]),
        ({"logits": np.int8([-128, 127, 126])}, [0, 0.731059, 0.268941]),
        ({"logits": np.int32([2**30, 2**30 + 1])}, [0.268941, 0.731059]),
        ({"probs": [2, 5, 3]}, [0.2, 0.5, 0.3]),
        ({"probs": [True, False, True]}, [1, 0, 1]),
        ({"probs": [-0.0, 1.0, 0.0]}, [0, 1, 0]),
        ({"probs": [1.5e308, 0, 1e308, 1.5e308]}, [3, 0, 2, 3]),
        ({"probs": [5e-324, 0, 1.5e-323]}, [1, 0, 3]),
        ({"probs": np.float32([3e38, 0, 1e38, 3e38])}, [3, 0, 1, 3]),
        ({"probs": np.float32([2.0**-149, 0, 3 * 2.0**-149])}, [1, 0, 3]),
        ({"probs": np.float16([60000, 0, 30000])}, [2, 0, 1]),
        ({"probs": np.uint64([2**63, 0, 2**64 - 1])}, [1, 0, 2]),
    ],
)
def test_extreme_values(method, given, law):
    assert_law(categorical(**given, num_samples=30_000, seed=7), normalised(law))
    rows = {name: np.tile(row, (30_000, 1)) for name, row in given.items()}
    assert_law(categorical(**rows, seed=7), normalised(law))


@pytest.mark.may_miss("rejection")
@pytest.mark.parametrize("rare", [0, 1, 2])
def test_one_rare_class(method, rare):
    logits = np.float32([0, 0, 0])
    logits[rare] = -10
    assert_share(categorical(logits, 3_000_000, seed=8) == rare, softmax(logits)[rare])


@pytest.mark.may_miss("rejection")
@pytest.mark.parametrize("kind", ["logits", "probs"])
@pytest.mark.parametrize("heavy", [0, -1])
def test_a_tail_that_float32_sums_would_lose(method, kind, heavy):
    weights = np.full(500_000, 1e-8)
    weights[heavy] = 1
    assert_law(draw_from(kind, weights, np.float32, 200_000, seed=9), normalised(weights))


def test_more_classes_than_float32_can_tell_apart():
    draws = categorical(np.zeros(2**25, np.int8), 4000, seed=10)
    assert_uniform(draws % 8, 8)
    assert_uniform(draws >> 22, 8)


@pytest.mark.parametrize("word", EXTREME_WORDS)
@pytest.mark.parametrize("kind", ["logits", "probs"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extreme_uniforms_never_draw_a_zero_weight(method, random_words, word, kind, dtype):
    random_words(word)
    for classes in 3, 8, 32, 33, 512, 513, 3000:
        # Rounding differs from row to row; the zeros fill whole blocks in the widest.
        weights = np.random.default_rng(classes).random((70, classes)) ** 8 + 1e-30
        weights[:, : classes // 3] = weights[:, -(classes // 3) :] = 0
        for options in {}, {"temperature": 0.7}, {"top_k": classes - 1}, {"top_p": 0.9}:
            for per_row in 1, 40:
                draws = draw_from(kind, weights, dtype, per_row, **options)
                assert draws.min() >= 0 and np.take_along_axis(weights, draws, 1).all()


@pytest.mark.parametrize("word", EXTREME_WORDS)
def test_extreme_uniforms_with_the_method_left_to_the_shape(threads, random_words, word):
    random_words(word)
    for rows, classes, per_row in (500, 3, 1), (500, 32, 2), (1, 300_000, 1), (2, 30, 5000):
        weights = np.random.default_rng(0).random((rows, classes))
        weights[:, : classes // 3] = weights[:, -(classes // 3) :] = 0
        for kind in "logits", "probs":
            draws = draw_from(kind, weights, np.float32, per_row)
            assert draws.min() >= 0 and np.take_along_axis(weights, draws, 1).all()


@pytest.mark.parametrize("batch", [(), (1,), (4,), (2, 3), (2, 1, 3), (0,), (3, 0)])
@pytest.mark.parametrize("num_samples", [None, 0, 1, 4])
@pytest.mark.parametrize("replace", [True, False])
def test_shapes(batch, num_samples, replace):
    likeliest = np.arange(int(np.prod(batch))).reshape(batch) % 5
    logits = np.where(np.arange(5) == likeliest[..., None], 0, -1e9)
    draws, logprobs = categorical(logits, num_samples, replace=replace, return_logprobs=True)
    assert np.shape(draws) == np.shape(logprobs)
    assert np.shape(draws) == (batch if num_samples is None else (*batch, num_samples))
    assert (draws.dtype, logprobs.dtype) == (np.int64, np.float64)
    if num_samples != 0:
        assert np.array_equal(draws if num_samples is None else draws[..., 0], likeliest)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("options", PATHS)
def test_result_dtype(dtype, options):
    for classes in 5, 128:
        logits = np.zeros((9, classes))
        draws = categorical(logits, dtype=dtype, seed=11, **options)
        assert draws.dtype == dtype
        assert np.array_equal(draws, categorical(logits, seed=11, **options))


@pytest.mark.parametrize(("dtype", "most"), [(np.int8, 128), (np.uint8, 256), (np.int16, 2**15)])
def test_result_dtype_must_hold_the_last_class(dtype, most):
    assert categorical(np.arange(most) * 1000.0, None, dtype, 0) == most - 1
    with pytest.raises(ValueError, match="dtype"):
        categorical(np.zeros(most + 1), None, dtype, 0)


@pytest.mark.parametrize("classes", [5, 32, 700, 20_000])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("num_samples", [1, 3000])
def test_logprobs(classes, dtype, num_samples):
    values = np.random.default_rng(12).uniform(990, 1000, (20, classes)).astype(dtype)
    for kind, to_law in ("logits", softmax), ("probs", normalised):
        given = {kind: values, "num_samples": num_samples, "seed": 12}
        draws, logprobs = categorical(**given, return_logprobs=True)
        laws = np.array([to_law(row) for row in values])
        assert np.abs(logprobs - log(np.take_along_axis(laws, draws, 1))).max() < 1e-5
        assert np.array_equal(draws, categorical(**given))


def other_layouts(array):
    unaligned = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    unaligned[...] = array
    read_only = array.copy()
    read_only.flags.writeable = False
    yield from (unaligned, read_only, np.asfortranarray(array))
    yield array.astype(array.dtype.newbyteorder())
    yield np.flip(np.flip(array).copy())
    yield np.repeat(array, 2, axis=-1)[..., ::2]
    yield array.swapaxes(0, 1).copy().swapaxes(0, 1)


@pytest.mark.parametrize("classes", [30, 700])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("options", PATHS)
def test_layout_does_not_change_the_draws(classes, dtype, options):
    def run(logits):
        return categorical(logits, seed=13, return_logprobs=True, **options)

    logits = np.random.default_rng(13).normal(size=(3, 5, classes)).astype(dtype)
    for other in other_layouts(logits):
        np.testing.assert_equal(run(other), run(logits))
        assert np.array_equal(other, logits)
    for repeated in logits[0, 0], logits[:, :1], logits[..., :1]:
        repeated = np.broadcast_to(repeated, logits.shape)
        np.testing.assert_equal(run(repeated), run(repeated.copy()))


def test_lists_frames_and_memory_maps(tmp_path):
    pandas = pytest.importorskip("pandas")
    logits = np.random.default_rng(14).normal(size=(6, 4))
    np.save(tmp_path / "logits.npy", logits)
    mapped = np.load(tmp_path / "logits.npy", mmap_mode="r")
    for other in logits.tolist(), pandas.DataFrame(logits), mapped:
        assert np.array_equal(categorical(other, 9, seed=14), categorical(logits, 9, seed=14))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_one_draw_a_row_does_not_copy_the_batch(order, dtype):
    logits = np.zeros((4000, 1000), dtype, order)
    tracemalloc.start()
    try:
        categorical(logits)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < logits.nbytes / 2


BAD_ROWS = [
    ("logits", -1, np.nan),
    ("logits", 0, -np.nan),
    ("logits", 1, INF),
    ("logits", slice(None), -INF),
    ("probs", -1, np.nan),
    ("probs", 1, INF),
    ("probs", 0, -INF),
    ("probs", -1, -1e-3),
    ("probs", slice(None), 0),
]


@pytest.mark.parametrize(("kind", "where", "value"), BAD_ROWS)
def test_the_first_bad_row_is_named(threads, kind, where, value):
    for classes, dtype in (5, np.float32), (6, np.float16), (600, np.float64), (3000, np.float32):
        values = np.ones((60, classes), dtype)
        values[[37, 58], where] = value
        for options in [*PATHS, {"temperature": 0}, {"top_k": 1}, {"min_p": 0.5}]:
            with pytest.raises(ValueError, match=rf"{kind}.*\b37\b|\b37\b.*{kind}"):
                categorical(**{kind: values}, **options)


@pytest.mark.may_miss("search", "rejection", "alias")  # the survey fails before any draw
@pytest.mark.parametrize("value", [np.nan, -np.nan, INF])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bad_logit_anywhere_in_a_block(method, value, dtype):
    for where in range(512, 1024, 17):
        logits = np.resize(np.array([0, -INF, 1], dtype), 2000)
        logits[where] = value
        with pytest.raises(ValueError, match=f"at class {where},"):
            categorical(logits)


@pytest.mark.parametrize(("kind", "where", "value"), BAD_ROWS)
def test_a_bad_value_in_one_huge_row(threads, kind, where, value):
    values = np.ones(300_000, np.float32)
    values[where] = value
    with pytest.raises(ValueError, match=kind):
        categorical(**{kind: values})


def test_a_bad_row_of_a_deep_batch_is_named():
    logits = np.zeros((3, 7, 4))
    logits[2, 5, 0] = np.nan
    with pytest.raises(ValueError, match=r"\b2, 5\b|\b19\b"):
        categorical(logits)


class OnGpu:
    @property
    def __cuda_array_interface__(self):
        return {"shape": (2,), "typestr": "<f4", "data": (0, False), "version": 3}

    def __dlpack_device__(self):
        return 2, 0

    def __array__(self, dtype=None, copy=None):
        raise TypeError("no implicit conversion to a NumPy array")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"logits": None}, (TypeError, ValueError), "logits.*probs"),
        ({"probs": [1, 1]}, (TypeError, ValueError), "logits.*probs"),
        ({"logits": 1.0}, ValueError, "logits"),
        ({"logits": []}, ValueError, "logits"),
        ({"logits": np.zeros((3, 0))}, ValueError, "logits"),
        ({"logits": None, "probs": np.int8([1, -1])}, ValueError, "probs"),
        ({"logits": [1j, 0]}, TypeError, "complex128"),
        ({"logits": np.array([0, 1], object)}, TypeError, "object"),
        ({"logits": ["a", "b"]}, TypeError, "logits"),
        ({"logits": np.ma.array([0.0, 1.0], mask=[0, 1])}, TypeError, "logits"),
        ({"logits": OnGpu()}, TypeError, "is on a GPU"),
        ({"num_samples": -1}, ValueError, "num_samples.*must be non-negative"),
        ({"num_samples": [1, 2]}, ValueError, "num_samples.*must be a scalar"),
        ({"num_samples": 2.0}, TypeError, "num_samples"),
        ({"num_samples": 2**50}, MemoryError, str(2**50)),
        ({"logits": np.zeros((8, 2)), "num_samples": 2**61}, MemoryError, str(2**61)),
        ({"dtype": np.float32}, TypeError, "dtype"),
        ({"dtype": bool}, TypeError, "dtype"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        categorical(**{"logits": [0.0, 1.0], **arguments})


def test_a_dtype_of_none_is_int64():
    assert categorical([0.0, 1.0], 2, None).dtype == np.int64
