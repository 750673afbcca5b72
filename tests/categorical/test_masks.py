"""A masked class is a logit of -inf, whatever it holds."""

import numpy as np
import pytest

import cyops
from tests import inputs, laws
from tests.inputs import seeded
from tests.oracles import assert_same_bits

OPTIONS = [
    {},
    {"num_samples": 5, "temperature": 0.7},
    {"num_samples": 3000},
    {"num_samples": 2, "replace": False},
    {"temperature": 0},
    {"top_k": 2, "return_logprobs": True},
    {"top_p": 0.8},
    {"num_samples": 4, "top_p": 0.8, "min_p": 0.1, "return_logprobs": True},
    {"num_samples": 50, "method": "systematic"},
]


def packed(flags):
    """With rubbish in the bits past the last class."""
    padding = np.ones((*flags.shape[:-1], -flags.shape[-1] % 32), bool)
    return np.packbits(np.append(flags, padding, -1), -1, "little").view("<i4")


@pytest.mark.parametrize("classes", [2, 31, 32, 33, 512, 700, 20_000])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("name", ["logits", "probs"])
def test_the_draws_of_the_masked_values(classes, dtype, name):
    rng = seeded(classes)
    shape = (70 if classes < 99 else 3, classes)
    values, flags = (4 * rng.random(shape) + 0.1).astype(dtype), rng.random(shape) < 0.3
    flags[:, [0, -1]] = True
    plain = np.where(flags, values, -np.inf if name == "logits" else 0)
    spoilt = np.where(flags, values, rng.choice([np.nan, np.inf, -1, 99], shape).astype(dtype))
    spoilt.flags.writeable = False
    for options in OPTIONS:
        want = cyops.categorical(**{name: plain}, **options, seed=1)
        for mask in flags, packed(flags), inputs.fortran(flags), inputs.strided(packed(flags)):
            got = cyops.categorical(**{name: spoilt}, **options, mask=mask, seed=1)
            assert_same_bits(np.asarray(got), np.asarray(want), options)


def test_the_law(method):
    rng = seeded()
    logits, flags = rng.standard_normal(3000), rng.random(3000) < 0.02
    drawn = cyops.categorical(logits, 100_000, mask=packed(flags), seed=2)
    laws.assert_law(drawn, laws.softmax(np.where(flags, logits, -np.inf)))


@pytest.mark.parametrize("classes", [5, 100])
def test_masks_broadcast(classes):
    logits, flags = np.zeros((2, 70, classes)), np.arange(classes) == 3
    words = packed(flags)
    bytes_ = (flags * np.uint8(255)).view(bool)
    for mask in (
        flags,
        [[flags]] * 2,
        flags.tolist(),
        words,
        words.view("u4"),
        words.tolist(),
        bytes_,
    ):
        assert (cyops.categorical(logits, mask=mask) == 3).all()
    assert_same_bits(
        cyops.categorical(logits, mask=True, seed=1), cyops.categorical(logits, seed=1)
    )


def test_the_same_draws_everywhere(every_setup):
    rng = seeded()
    logits, flags = rng.standard_normal((3, 40_001), "f4"), rng.random((3, 40_001)) < 0.5
    want = cyops.categorical(np.where(flags, logits, -np.inf), 2, seed=1)
    for setup in every_setup():
        for mask in flags, packed(flags):
            assert_same_bits(cyops.categorical(logits, 2, mask=mask, seed=1), want, setup)


@pytest.mark.parametrize("classes", [4, 600])
@pytest.mark.parametrize("form", [np.asarray, packed])
def test_rows_that_cannot_be_drawn_from(classes, form):
    logits, flags = np.zeros((2, classes)), np.ones((2, classes), bool)
    logits[1, 1:3], flags[1, :2] = np.nan, False
    with pytest.raises(ValueError, match="row 1 of logits holds nan at class 2"):
        cyops.categorical(logits, mask=form(flags))
    flags[1, 2:-1] = False
    with pytest.raises(ValueError, match="row 1 of logits has only 1 classes"):
        cyops.categorical(logits, 2, replace=False, mask=form(flags))
    flags[1] = False
    with pytest.raises(ValueError, match=r"row 1 .* needs a finite logit that the mask allows"):
        cyops.categorical(logits, mask=form(flags))


@pytest.mark.parametrize(("mask", "kind", "message"), [
    (np.ones(3), TypeError, "mask has dtype float64, but must be bool, or int32"),
    (np.ones(1, "i8"), TypeError, "mask has dtype int64"),
    (np.ones(3, "i4"), ValueError, "its last axis must have length 1"),
    ([1, 0, 1], ValueError, "for a flag for each class, pass bool"),
    (np.ones(2, bool), ValueError, r"mask has shape \(2,\), but must broadcast to \(2, 3\)"),
    (np.ones((3, 1), "i4"), ValueError, r"must broadcast to \(2, 1\)"),
])  # fmt: skip
def test_bad_masks(mask, kind, message):
    with pytest.raises(kind, match=message):
        cyops.categorical(np.zeros((2, 3)), mask=mask)
