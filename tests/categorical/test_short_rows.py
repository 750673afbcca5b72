"""Short rows are drawn many at a time, with every option."""

import numpy as np
import pytest

from cyops import categorical, top_logprobs
from tests.inputs import seeded
from tests.laws import assert_enumerated, assert_law, filtered, log

CLASSES = [2, 5, 32, 33, 128, 129]
OPTIONS = [
    {},
    {"temperature": 0.6},
    {"top_k": 3},
    {"top_p": 0.7},
    {"min_p": 0.3},
    {"temperature": 1.7, "top_k": 20, "top_p": 0.9, "min_p": 0.1},
]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("classes", CLASSES)
def test_each_row_follows_its_own_settings(classes, dtype):
    row = seeded("short", classes).normal(size=classes).astype(dtype)
    neutral = {"temperature": 1, "top_k": classes, "top_p": 1, "min_p": 0}
    settings = {
        name: np.tile([options.get(name, value) for options in OPTIONS], 3000)
        for name, value in neutral.items()
    }
    logits = np.broadcast_to(row, (3000 * len(OPTIONS), classes))
    draws, logprobs = categorical(logits, 10, seed=1, return_logprobs=True, **settings)
    for place, options in enumerate(OPTIONS):
        law, own = filtered(row, **options), slice(place, None, len(OPTIONS))
        assert_law(draws[own], law)
        np.testing.assert_allclose(logprobs[own], log(law)[draws[own]], atol=1e-5)


@pytest.mark.parametrize("kind", ["logits", "probs"])
@pytest.mark.parametrize("classes", CLASSES)
@pytest.mark.parametrize("options", [*OPTIONS, {"replace": False}, {"temperature": 0}], ids=str)
def test_a_row_draws_alone_what_it_draws_among_others(kind, classes, options, threads):
    rng = seeded("alone", classes)
    values, seeds = rng.random((300, classes), np.float32), rng.integers(2**60, size=300)
    if "temperature" in options:
        options = options | {"temperature": options["temperature"] * rng.uniform(0.5, 2, 300)}
        options["temperature"][::50] = 0
    together = categorical(
        **{kind: values}, num_samples=2, seed=seeds, return_logprobs=True, **options
    )
    for row in range(0, 300, 25):
        own = {name: np.resize(value, 300)[row].item() for name, value in options.items()}
        given = {kind: values[[row]], "num_samples": 2, "seed": seeds[[row]]}
        alone = categorical(**given, return_logprobs=True, **own)
        np.testing.assert_array_equal(alone[0][0], together[0][row])
        np.testing.assert_allclose(alone[1][0], together[1][row], atol=1e-6)


def test_without_replacement_survives_a_class_that_dwarfs_the_rest():
    row = np.float32([0.5, 300, -np.inf, 0, 1])
    assert_enumerated(categorical(np.tile(row, (100_000, 1)), 3, replace=False, seed=2), row)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("classes", [1, 3, 16, 17, 128, 129, 1024, 1025])
def test_greedy_draws_and_likeliest_classes_break_ties_by_place(dtype, classes, threads):
    logits = seeded("greedy", classes).integers(-3, 3, (200, classes)).astype(dtype)
    np.testing.assert_array_equal(categorical(logits, temperature=0).ravel(), logits.argmax(1))
    k = min(classes, 3)
    np.testing.assert_array_equal(
        top_logprobs(logits, k)[0], np.argsort(-logits, stable=True)[:, :k]
    )


@pytest.mark.parametrize("classes", [3, 17, 128, 700])
@pytest.mark.parametrize("options", [{"temperature": 0}, {"top_k": 2}, {"replace": False}], ids=str)
@pytest.mark.parametrize(
    ("kind", "bad"), [("logits", np.nan), ("logits", np.inf), ("probs", -1), ("probs", np.nan)]
)
def test_a_bad_value_is_named(classes, options, kind, bad):
    for place in 0, classes // 2, classes - 1:
        values = np.ones((90, classes), np.float32)
        values[77, place] = bad
        with pytest.raises(ValueError, match=f"row 77 of {kind} holds .* at class {place},"):
            categorical(**{kind: values}, **options)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("classes", [2, 7, 8, 9, 16, 17, 33, 70, 1025])
def test_greedy_finds_the_first_top_or_a_nan_at_any_place(classes, dtype):
    places = np.arange(classes)
    for tops in places == places[:, None], places >= places[:, None]:
        assert (categorical(tops.astype(dtype), temperature=0) == places).all()
    for place in places[-70:]:
        logits = np.where(places == place, np.nan, 0).astype(dtype)
        with pytest.raises(ValueError, match=f"nan at class {place},"):
            categorical(logits, temperature=0)
