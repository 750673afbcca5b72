"""categorical's temperature, top_k, top_p and min_p, against a filter that sorts."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from cyops import categorical
from tests.laws import DRAWS, EXTREME_WORDS, assert_law, filtered, log, normalised, two_percent_off

INF = np.inf
FILTERS = [
    {"temperature": 0.6},
    {"top_k": 5},
    {"top_p": 0.83},
    {"min_p": 0.21},
    {"temperature": 1.7, "top_k": 15, "top_p": 0.93, "min_p": 0.11},
]
# Each turns standard normal values into a row that is hard for a threshold search.
ROWS = {
    "across zero": lambda z: z,
    "peaked": lambda z: 6 * z,
    "far from zero": lambda z: z - 1000,
    "nearly flat": lambda z: 1 + 1e-5 * z,
    "flat": lambda z: 0 * z,  # zeros of both signs, which tie
    "heavy ties": np.round,
    "ascending": np.sort,
    "descending": lambda z: -np.sort(z),
    "masked by -inf": lambda z: np.where(np.arange(len(z)) % 7 == 3, z, -INF),
    "masked by -1e30": lambda z: np.where(np.arange(len(z)) % 7 == 3, z, -1e30),
}


def normal(classes):
    return np.random.default_rng(classes).normal(size=classes)


def assert_filtered(draws, logprobs, logits, **filters):
    """The log-probabilities give away the kept mass, so they show one class too many or few."""
    least, most = (filtered(logits, **filters, slack=slack) for slack in (-1e-5, 1e-5))
    excess = logprobs - log(most)[draws]
    leeway = np.log(least.max() / most.max())  # classes at a threshold may go either way
    assert excess.min() > -1e-5 and excess.max() < leeway + 1e-5, filters
    assert_law(draws, least if leeway > 1e-3 and excess.max() > leeway - 1e-5 else most)


def check(values, kind="logits", num_samples=4000, **filters):
    given = {kind: values, "num_samples": num_samples, "seed": 1, "return_logprobs": True}
    logits = log(values) if kind == "probs" else values
    assert_filtered(*categorical(**given, **filters), logits, **filters)


def kept(**given):
    return np.unique(categorical(**given, num_samples=3000, seed=2)).tolist()


def sweep(classes):
    yield from FILTERS
    yield from ({"top_k": k} for k in (1, classes // 2, classes - 1, classes, classes + 1))
    yield from ({"top_p": p} for p in (0.31, 0.997, 1))
    yield from ({"min_p": p} for p in (0, 0.003))
    yield {"top_k": classes * 3 // 4, "top_p": 0.57}


@pytest.mark.may_miss("rejection")
@pytest.mark.parametrize("filters", FILTERS, ids=str)
@pytest.mark.parametrize("classes", [20, 3000])
def test_law(method, classes, filters):
    check(normal(classes).astype(np.float32), num_samples=DRAWS, **filters)


@pytest.mark.parametrize("filters", FILTERS, ids=str)
def test_law_check_rejects_weights_two_percent_off(filters):
    law = filtered(normal(20), **filters)
    draws = categorical(probs=two_percent_off(law), num_samples=DRAWS, seed=1)
    with pytest.raises(AssertionError, match="chi-square"):
        assert_law(draws, law)


@pytest.mark.parametrize("row", ROWS)
@pytest.mark.parametrize("classes", [21, 701, 2047, 9001])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_hard_rows(row, classes, dtype):
    logits = ROWS[row](normal(classes)).astype(dtype)
    for filters in sweep(classes):
        check(logits, **filters)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.int8, np.uint16, np.int64])
@pytest.mark.parametrize("classes", [21, 5001])
def test_narrow_and_integer_dtypes(dtype, classes):
    values = np.abs(3 * normal(classes))
    for filters in sweep(classes):
        check((values - (0 if dtype is np.uint16 else 4)).astype(dtype), **filters)
        check(values.astype(dtype), "probs", **filters)


@pytest.mark.parametrize(
    ("dtype", "largest"),
    [
        (np.float32, 1),
        (np.float32, 3e38),
        (np.float32, 1e-41),
        (np.float64, 1),
        (np.float64, 1e308),
        (np.float64, 1e-319),
    ],
)
@pytest.mark.parametrize("classes", [21, 5001])
def test_probs_stand_for_their_logarithms(dtype, largest, classes):
    probs = np.exp(normal(classes))
    probs[::4] = 0
    probs = (probs / probs.max() * largest).astype(dtype)
    for filters in sweep(classes):
        check(probs, "probs", **filters)


def test_one_huge_row(threads):
    logits = (2 * normal(200_001)).astype(np.float32)
    for filters in *FILTERS, {"top_k": 50_000}:
        check(logits, num_samples=300, **filters)


@pytest.mark.parametrize("classes", [21, 5001])
def test_top_k_tells_neighbouring_floats_apart(classes):
    for dtype in np.float32, np.float64:
        steps = np.random.default_rng(3).permutation(classes)
        logits = (1 + steps * float(np.finfo(dtype).eps)).astype(dtype)
        top = np.flatnonzero(steps >= classes - 7).tolist()
        assert kept(logits=logits, top_k=7) == kept(probs=logits, top_k=7) == top


@pytest.mark.parametrize(
    ("logits", "temperature"),
    [
        ([1.0, 3.0, 3.0, -INF], 1e-300),
        ([1.0, 3.0, 3.0, -INF], 5e-324),
        ([1.0, 3.0, -50.0, -INF], 1e300),
        ([1e-300, 2e-300, 0], 1e-300),
        ([1e300, -1e300, 0], 1e300),
        ([1e308, -1e308, 0], 1e308),
        (np.float32([1, 3, 3, -INF]), 1e-60),
        (np.float32([1, 3, -50, -INF]), 1e60),
        (np.float32([1e-40, 2e-40, 0]), 1e-40),
        (np.float32([3e38, -3e38, 0]), 3e38),
        (np.float32([1000, 1000.001, 999.999]), 1e-3),
    ],
)
def test_extreme_temperatures(logits, temperature):
    for filters in {}, {"top_k": 2}, {"top_p": 0.6}:
        check(logits, temperature=temperature, **filters)
    rows = np.tile(logits, (4000, 1))
    result = categorical(rows, temperature=temperature, seed=4, return_logprobs=True)
    assert_filtered(*result, logits, temperature=temperature)


@pytest.mark.parametrize("temperature", [1e-300, 0.01, 300, 1e300])
def test_extreme_temperatures_on_probs(temperature):
    check([1e300, 0, 1e-300, 1e300, 0.99e300], "probs", temperature=temperature)


@pytest.mark.parametrize("kind", ["logits", "probs"])
@pytest.mark.parametrize("classes", [9, 700, 100_000])
def test_temperature_zero_takes_the_first_largest(threads, kind, classes):
    values = np.zeros((30, classes), np.float32)
    first = [0, classes // 2, classes - 2] * 10
    values[range(30), first] = values[:, -1] = 2
    for filters in {}, {"top_k": 2, "top_p": 0.5, "min_p": 0.5}:
        given = {kind: values, "num_samples": 5, "temperature": 0, **filters}
        draws, logprobs = categorical(**given, return_logprobs=True)
        assert (draws.transpose() == first).all() and (logprobs == 0).all()


@pytest.mark.may_miss("rejection")
@pytest.mark.parametrize(
    ("filters", "classes"),
    [
        ({"top_p": 0}, [1]),
        ({"top_p": 0.5}, [1]),
        ({"top_p": 0.6}, [1, 2]),
        ({"top_p": 0.75}, [1, 2]),
        ({"top_p": 0.76}, [0, 1, 2, 3]),
        ({"top_p": 1}, [0, 1, 2, 3]),
        ({"min_p": 0}, [0, 1, 2, 3]),
        ({"min_p": 0.25}, [0, 1, 2, 3]),
        ({"min_p": 0.26}, [1, 2]),
        ({"min_p": 0.5}, [1, 2]),
        ({"min_p": 1}, [1]),
        ({"top_k": 3}, [0, 1, 2, 3]),
        ({"top_k": 2**40}, [0, 1, 2, 3]),
        # Each of these keeps other classes if its two filters swap places.
        ({"top_k": 2, "top_p": 0.6}, [1]),
        ({"temperature": 0.5, "top_p": 0.6}, [1]),
        ({"temperature": 0.5, "min_p": 0.3}, [1]),
        ({"top_p": 0.6, "min_p": 0.4}, [1, 2]),
    ],
    ids=str,
)
def test_exact_boundaries(method, filters, classes):
    for dtype in np.float16, np.float32, np.float64:
        assert kept(probs=np.array([0.125, 0.5, 0.25, 0.125], dtype), **filters) == classes
    assert kept(probs=[3, 12, 6, 3], **filters) == classes


def test_exact_boundary_in_a_wide_row():
    probs = np.ones(4098)
    probs[[4000, 17]] = 8192, 4096
    assert kept(probs=probs, top_p=0.5) == [4000]
    assert kept(probs=probs, top_p=0.75) == kept(probs=probs, min_p=0.5) == [17, 4000]


@pytest.mark.parametrize("filters", [{"top_p": 0}, {"min_p": 1}, {"top_k": 1}], ids=str)
def test_the_tightest_filters_keep_all_of_the_likeliest(filters):
    assert kept(logits=[3, 1, 3, 2], **filters) == [0, 2]


def test_top_k_ties_stay_in_any_batch():
    assert kept(logits=[5, 2, 2, 2], top_k=2) == [0, 1, 2, 3]
    draws = categorical([[1, 2, 3, 4], [5, 2, 2, 2], [0, 0, 9, 9]], 3000, seed=5, top_k=2)
    assert [set(row) for row in draws.tolist()] == [{2, 3}, {0, 1, 2, 3}, {2, 3}]


@pytest.mark.parametrize("classes", [21, 3001])
def test_filters_broadcast_to_the_batch(threads, classes):
    logits = np.random.default_rng(6).normal(size=(2, 3, classes)).astype(np.float32)
    filters = {
        "temperature": [[1, 0, 0.5], [2, 1, 1]],
        "top_k": np.uint16([classes, 3, 9]),
        "top_p": np.float32([[1], [0.75]]),
        "min_p": np.array([[0, 0.3], [0, 0], [0.2, 0]]).T,
    }
    draws, logprobs = categorical(logits, 4000, seed=6, return_logprobs=True, **filters)
    for row in np.ndindex(2, 3):
        own = {name: np.broadcast_to(v, (2, 3))[row].item() for name, v in filters.items()}
        assert_filtered(draws[row], logprobs[row], logits[row], **own)


@pytest.mark.parametrize(
    ("name", "values"),
    [("temperature", [0, 1, 3]), ("top_k", [1, 3, 6]), ("top_p", [0.5, 1]), ("min_p", [0, 0.5])],
)
def test_one_draw_a_row_with_its_own_filter(threads, name, values):
    logits, choice = normal(6), np.arange(20_001) % len(values)
    given = {name: np.take(values, choice), "seed": 7, "return_logprobs": True}
    draws, logprobs = categorical(np.tile(logits, (len(choice), 1)), **given)
    for i, value in enumerate(values):
        assert_filtered(draws[choice == i], logprobs[choice == i], logits, **{name: value})


@pytest.mark.may_miss("rejection")
@pytest.mark.parametrize("word", EXTREME_WORDS)
@pytest.mark.parametrize("classes", [21, 5001])
def test_extreme_uniforms_stay_inside_the_filter(method, random_words, word, classes):
    random_words(word)
    logits = normal(classes).astype(np.float32)
    for filters in sweep(classes):
        law = filtered(logits, **filters, slack=1e-5)
        for replace, num_samples in (True, 50), (False, 1):
            draws = categorical(logits, num_samples, replace=replace, **filters)
            assert draws.min() >= 0 and law[draws].all()


def test_the_oracle_on_a_case_worked_by_hand():
    logits = log([1, 4, 2, 1, 0])
    assert np.allclose(filtered(logits, 0.5), normalised([1, 16, 4, 1, 0]))
    assert np.allclose(filtered(logits, top_k=3), normalised([1, 4, 2, 1, 0]))
    for filters in {"top_k": 2}, {"top_p": 0.6}, {"min_p": 0.3}:
        assert np.allclose(filtered(logits, **filters), normalised([0, 4, 2, 0, 0]))


@pytest.mark.parametrize(
    ("name", "bad"),
    [("temperature", bad) for bad in (-1e-9, INF, np.nan)]
    + [("top_k", bad) for bad in (-2, -(2**62))]
    + [(name, bad) for name in ("top_p", "min_p") for bad in (-0.01, 1.01, np.nan)],
)
def test_a_filter_out_of_range(name, bad):
    for value in bad, [1, 1, bad]:
        with pytest.raises(ValueError, match=name):
            categorical(np.zeros((3, 4)), **{name: value})


@pytest.mark.parametrize("name", ["temperature", "top_k", "top_p", "min_p"])
def test_a_filter_of_the_wrong_shape_or_type(name):
    for shape in (4,), (3, 1), (2, 3):
        with pytest.raises(ValueError, match=name):
            categorical(np.zeros((3, 4)), **{name: np.ones(shape, int)})
    for value in "1", 1.5 if name == "top_k" else 1j:
        with pytest.raises(TypeError, match=name):
            categorical(np.zeros((3, 4)), **{name: value})


def test_an_integer_beyond_any_float_is_out_of_range():
    with pytest.raises(ValueError, match="temperature"):
        categorical([0, 1], temperature=10**400)


@pytest.mark.parametrize("classes", [10, 2000])
def test_a_top_k_of_0_or_minus_1_is_no_limit(classes):
    logits = np.linspace(0, 1, 3 * classes).reshape(3, -1)
    want = categorical(logits, 20, seed=1, top_k=classes)
    for no_limit in 0, -1, np.int8(-1), [0, -1, classes]:
        assert np.array_equal(categorical(logits, 20, seed=1, top_k=no_limit), want)
    assert set(categorical(logits, 20, top_k=[0, 1, -1])[1]) == {classes - 1}
