"""Every release must load the files in tests/fixtures.

Add a folder for a new format, and a file for a new class; edit none. The objects in format-1 were
made as the comments below say, and saved by `pickle.dumps`.
"""

import json
import pickle
import pkgutil
from pathlib import Path

import numpy as np
import pytest

import cyops

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"
SEED_42 = [0xE3B2BD0D0C2EF3E4, 0xC9FC7072FD5C0DBE, 0xDC6B9E9903F60B3A]


def load(name):
    loaded = pickle.loads((FORMAT_1 / f"{name}.pickle").read_bytes())
    assert type(loaded) is getattr(cyops, name, type(loaded))
    return loaded


def test_every_public_class_has_a_fixture():
    classes = {name for name in cyops.__all__ if isinstance(getattr(cyops, name), type)}
    assert classes - {path.stem for path in FORMAT_1.iterdir()} == {"CandidateSampler"}  # abstract


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("UniformSampler", np.ones(5)),
        ("LogUniformSampler", np.diff(np.log(np.arange(1, 7)))),
        ("UnigramSampler", np.array([2, 0, 1, 3, 4])),  # of their squares, with distortion=0.5
        ("LearnedUnigramSampler", np.array([1, 3.5, 1, 1, 2])),  # after update([1, 4], [2.5, 1])
        ("PrioritySampler", np.array([2, 0, 1, 0, 0.5])),  # of ones, after a `set` of each
    ],
)
def test_samplers(name, weights):
    sampler = load(name)
    assert sampler.range_max == 5
    np.testing.assert_allclose(sampler.probability(range(5)), weights / weights.sum(), rtol=1e-12)
    assert set(sampler.draw(2000, seed=0)) == set(np.flatnonzero(weights))


def test_a_learned_sampler_goes_on_learning():
    sampler = load("LearnedUnigramSampler")
    sampler.update([0], 1.5)
    assert sampler.probability(0) == 0.25


def test_priorities_can_still_be_set():
    sampler = load("PrioritySampler")
    sampler.set([0, 1], [0, 4])
    assert (sampler.total, sorted(sampler.draw(3, unique=True))) == (5.5, [1, 2, 4])


def test_a_sampler_from_a_later_release_is_refused():
    sampler = cyops.UniformSampler(5)
    with pytest.raises(ValueError, match="newer cyops"):
        sampler.__setstate__(sampler.__getstate__() | {"format": 2})


def test_functions():
    saved = load("functions")  # a `functools.partial` of each, by its public name
    assert len(saved) == 32
    for name, partial in saved.items():
        assert partial.func == pkgutil.resolve_name(name)


def test_results():
    assert [part.tolist() for part in load("Candidates")] == [[0, 1], [[1]], [1, 1]]
    assert [part.tolist() for part in load("AccidentalHits")][:2] == [[0], [1]]
    assert [part.tolist() for part in load("TopLogprobs")] == [[[1]], [[0]], [3]]


def test_the_bit_generator():
    bits = load("Xoroshiro128")  # seed 42, after one word and one spawn
    assert bits.random_raw(2).tolist() == SEED_42[1:]
    assert bits.spawn(1)[0].seed_seq.state == np.random.SeedSequence(42).spawn(2)[1].state


def generator_in_state(state):
    bits = cyops.Xoroshiro128()
    bits.state = state
    return np.random.Generator(bits)


@pytest.mark.parametrize(
    "restore",
    [
        lambda: load("Generator"),
        lambda: generator_in_state(load("state")),
        lambda: generator_in_state(json.loads((FORMAT_1 / "state.json").read_text())),
    ],
)
def test_a_generator_with_half_a_word_to_spare(restore):
    rng = restore()  # seed 42, after one uint32
    assert rng.integers(2**32, dtype="u4") == SEED_42[0] >> 32
    assert rng.bit_generator.random_raw() == SEED_42[1]
