"""categorical on tensors, against the exact law."""

import numpy as np
import pytest
import torch

import cyops.torch as ct
from tests import laws
from tests.inputs import seeded
from tests.torch.devices import (
    BF16,
    DEVICE,
    INTERPRETED,
    check,
    check_error,
    cython_only,
    on_tensors,
    to_numpy,
    triton_only,
)

DRAWS = 1200 if INTERPRETED else 200_000
TILES = {"cells": 4096}  # the interpreter's time goes by programs, and a law needs many draws
FILTERS = [
    {},
    {"temperature": 0.6, "top_k": 5},
    {"top_p": 0.8},
    {"top_k": 9, "top_p": 0.9, "min_p": 0.2, "temperature": 2.0},
]


def draw(*args, **options):
    return to_numpy(on_tensors("categorical", *args, **options))


@pytest.mark.parametrize("filters", FILTERS, ids=str)
@pytest.mark.parametrize(("classes", "dtype"), [(12, "f4"), (70, "f4"), (12, "f8"), (70, "f8")])
def test_the_law(classes, dtype, filters):
    logits = (seeded(classes).standard_normal(classes) * 2 + 1000).astype(dtype)
    logits[::5] = -np.inf
    laws.assert_law(draw(logits, DRAWS, seed=1, **filters), laws.filtered(logits, **filters))


@pytest.mark.parametrize("classes", [12, 70])
def test_ties_stay_together(classes):
    logits = np.resize([-0.0, -1, 0.0, -2, -1, -3], classes).astype(BF16)
    for filters in {"top_k": classes // 3 + 1}, {"top_p": 0.0}, {"min_p": 1.0}:
        drawn = draw(logits, DRAWS // 2, seed=2, **filters)
        laws.assert_law(drawn, laws.filtered(logits.astype("f8"), **filters))


@pytest.mark.parametrize("scale", [1.0, 2.0**-1060, 2.0**1020])
@pytest.mark.parametrize("classes", [5, 70])
def test_probs_of_any_size_have_exact_thresholds(scale, classes):
    probs = np.r_[np.zeros(classes - 4), 1, 4, 2, 1]
    for filters, kept in ({}, 1), ({"top_p": 0.75}, 2), ({"min_p": 0.5}, 2):
        drawn = draw(probs=probs * scale, num_samples=DRAWS // 3, seed=3, **filters)
        laws.assert_law(drawn, laws.normalised(probs * (probs >= kept)))


def test_a_setting_for_each_row():
    probs = np.broadcast_to(np.arange(1, 21), (4, 20))
    settings = {
        "temperature": np.array([0, 1, 0.3, 1]),
        "top_k": np.array([0, 3, -1, 99]),
        "top_p": np.array([1, 1, 1, 0.55]),
    }
    drawn = draw(probs=probs, num_samples=DRAWS // 3, seed=4, **settings)
    for row, (temperature, k, p) in enumerate(zip(*settings.values(), strict=True)):
        law = laws.filtered(np.log(probs[0]), temperature, k if k > 0 else None, p)
        laws.assert_law(drawn[row], law)


def test_a_row_that_several_programs_filter():
    logits = seeded("long").standard_normal(5000, "f4") * 4
    filters = {"top_k": 40, "top_p": 0.9}
    laws.assert_law(draw(logits, DRAWS, seed=6, **filters), laws.filtered(logits, **filters))


def test_rows_are_independent():
    first, second = draw(np.zeros((DRAWS // 2, 2, 3), "f4"), seed=5).T
    laws.assert_independent(first, second, np.full(3, 1 / 3))


def test_shapes_and_dtypes():
    logits = torch.zeros(2, 3, 5, device=DEVICE, requires_grad=True)
    assert ct.categorical(logits[0, 0]).shape == ()
    assert ct.categorical(logits[:0], 4).shape == (0, 3, 4)
    assert ct.categorical(logits, 0).shape == (2, 3, 0)
    assert ct.categorical(logits, dtype=torch.uint8).dtype == torch.uint8


def test_seeds():
    logits = torch.zeros(3, 12, device=DEVICE)

    def drawn(seed, rows=logits):
        return ct.categorical(rows, 20, seed=seed).tolist()

    torch.manual_seed(0)
    first, second = drawn(None), drawn(None)
    torch.manual_seed(0)
    assert drawn(None) == first != second
    generator = torch.Generator(DEVICE).manual_seed(1)
    assert drawn(generator) != drawn(generator)
    assert drawn(generator.manual_seed(1)) == drawn(generator.manual_seed(1))
    assert drawn(7) == drawn(7) != drawn(8)
    assert drawn(np.random.default_rng(0)) == drawn(np.random.default_rng(0))
    assert drawn([4, 5, 6])[1] == drawn(5, logits[1]) == drawn(torch.tensor([5, 5, 5]))[2]
    assert drawn([4, 5, 2**70])[1] == drawn([4, 5, 6])[1]


@cython_only
@pytest.mark.parametrize("seed", [3, 2**70, [1, 2], np.array([1, 2]), np.random.SeedSequence(1)])
def test_the_cpu_draws_what_the_numpy_function_does(seed):
    logits = seeded("cpu").standard_normal((2, 40)).astype(BF16)
    check("categorical", logits, 5, seed=seed, replace=False, return_logprobs=True, top_p=0.99)
    check("categorical", logits, 5, seed=seed, method="systematic", mask=logits[0] > 0)


@triton_only
@pytest.mark.parametrize(
    "options",
    [
        {"replace": False},
        {"return_logprobs": True},
        {"mask": np.ones(2, bool)},
        {"method": "systematic"},
    ],
)
def test_what_a_gpu_lacks(options):
    with pytest.raises(NotImplementedError, match="is not implemented on a GPU"):
        on_tensors("categorical", np.ones(2), 1, **options)


L = np.zeros((2, 3), "f4")


@pytest.mark.parametrize(
    ("logits", "options"),
    [
        (np.array([[0, 1], [0, np.nan]]), {}),
        (np.array([0, np.inf]), {}),
        (L - np.inf, {}),
        (L[:, :0], {}),
        (np.array(1.0), {}),
        (None, {"probs": L - 1}),
        (None, {"probs": L}),
        (L, {"probs": L}),
        (L, {"num_samples": -1}),
        (L, {"temperature": -1.0}),
        (L, {"top_k": 1.5}),
        (L, {"top_p": np.array([0.5, 2])}),
        (L, {"min_p": np.zeros(3)}),
        (L, {"seed": -1}),
        (L, {"seed": "a"}),
        (L, {"seed": [1]}),
        (L, {"dtype": np.dtype("f4")}),
        (L, {"method": "sorted"}),
    ],
)
def test_errors(logits, options):
    check_error("categorical", logits, **options)
