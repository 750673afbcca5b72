"""The draws for a seed, by every method. Changing one takes a line in the changelog."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest

import cyops
from cyops import categorical

PINS = Path(__file__).parents[1] / "fixtures" / "draws.json"


def logits(*shape, dtype="f4"):
    """Made without NumPy's generators, whose streams may change."""
    return (np.arange(np.prod(shape)) * 7919 % 1009 / 128).astype(dtype).reshape(shape)


def learned():
    sampler = cyops.LearnedUnigramSampler(3000)
    sampler.update(np.arange(500) ** 2 % 3000)
    return sampler


CALLS = {
    "tiles": lambda seed: categorical(logits(500, 10), 3, seed=seed),
    "search": lambda seed: categorical(logits(50, 3000), 5, seed=seed),
    "rejection": lambda seed: categorical(logits(20, 70_000), seed=seed),
    "alias": lambda seed: categorical(logits(2, 700, dtype="f8"), 9000, seed=seed),
    "probs": lambda seed: categorical(probs=logits(50, 900), seed=seed, temperature=0.7),
    "distinct": lambda seed: categorical(logits(3, 9000), 300, seed=seed, replace=False),
    "nucleus": lambda seed: categorical(logits(50, 5000), seed=seed, top_p=0.5),
    "filters": lambda seed: categorical(logits(9, 9000), 9, seed=seed, top_k=999, min_p=0.6),
    "top-p": lambda seed: categorical(logits(9, 9000), 9, seed=seed, top_p=0.9),
    "row seeds": lambda seed: categorical(logits(9, 90), 9, seed=list(range(seed, seed + 9))),
    "generator": lambda seed: categorical(logits(99, 9), seed=cyops.Xoroshiro128(seed).jumped()),
    "huge uniform": lambda seed: cyops.UniformSampler(2**50).draw(2000, seed=seed),
    "huge log-uniform": lambda seed: cyops.LogUniformSampler(2**50).draw(2000, seed=seed),
}
SAMPLERS = {
    "uniform": cyops.UniformSampler(3000),
    "log-uniform": cyops.LogUniformSampler(3000),
    "unigram": cyops.UnigramSampler(logits(3000) + 0.01),
    "learned": learned(),
}
for name, sampler in SAMPLERS.items():
    CALLS |= {
        name: lambda seed, s=sampler: s.draw(5000, seed=seed),
        f"{name}, unique": lambda seed, s=sampler: s.draw((2, 3000), unique=True, seed=seed),
        f"{name}, exclude": lambda seed, s=sampler: s.draw((9, 99), exclude=range(9), seed=seed),
        f"{name}, sample": lambda seed, s=sampler: np.hstack(s.sample([0, 7], 500, seed=seed)),
    }


def digest(name):
    return zlib.crc32(np.stack([CALLS[name](seed) for seed in (0, 7)]).tobytes())


@pytest.mark.parametrize("name", CALLS)
def test_the_draws_are_the_pinned_ones(name):
    assert digest(name) == json.loads(PINS.read_text())[name]
