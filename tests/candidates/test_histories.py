"""draw, with the excluded ids of each row given by offsets."""

import numpy as np
import pytest

import cyops
from tests import inputs, laws
from tests.inputs import seeded
from tests.oracles import assert_same_bits

WEIGHTS = np.arange(40) % 4.0
SAMPLERS = {
    "uniform": cyops.UniformSampler(40),
    "log-uniform": cyops.LogUniformSampler(40),
    "unigram": cyops.UnigramSampler(WEIGHTS),
    "learned": cyops.LearnedUnigramSampler(40),
    "priority": cyops.PrioritySampler(WEIGHTS),
}
HISTORIES = [[], [7], [3, 1, 3, -1, 99], list(range(39, 3, -1)), [5, 6] * 900]
EXCLUDE, OFFSETS = (
    np.concatenate([[0], *HISTORIES]).astype(int),
    np.cumsum([1, *map(len, HISTORIES)]),
)


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize("count", [2, 50])
@pytest.mark.parametrize("scanning", [True, False])
def test_the_law_of_each_row(name, count, scanning, force):
    force(direct=scanning)
    sampler, rows = SAMPLERS[name], seeded().integers(5, size=40_000 // count)
    drawn = sampler.draw((len(rows), count), exclude=EXCLUDE, offsets=OFFSETS, rows=rows, seed=1)
    for row, history in enumerate(HISTORIES):
        law = sampler.probability(range(40)) * ~np.isin(range(40), history)
        laws.assert_law(drawn[rows == row], laws.normalised(law))


@pytest.mark.parametrize("name", SAMPLERS)
def test_unique_draws(name):
    sampler, rows = SAMPLERS[name], np.full(60_000, 2)
    drawn = sampler.draw(
        (60_000, 2), unique=True, exclude=EXCLUDE, offsets=OFFSETS, rows=rows, seed=2
    )
    laws.assert_enumerated(
        drawn, laws.log(sampler.probability(range(40)) * ~np.isin(range(40), [1, 3]))
    )


@pytest.mark.parametrize(
    "sampler", [cyops.UniformSampler(200_000), cyops.LogUniformSampler(200_000)]
)
def test_a_history_of_nearly_every_id(sampler):
    history = seeded().permutation(200_000)
    for count in 3, 3000:
        drawn = sampler.draw((2, count), exclude=history, offsets=[3, 200_000], rows=[0, 0])
        assert set(drawn.flat) <= set(history[:3])
    drawn = sampler.draw(3, unique=True, exclude=history, offsets=[3, 200_000])
    assert set(drawn) == set(history[:3])


def test_the_same_draws_by_every_way(every_setup, force):
    rng = seeded()
    offsets = np.r_[0, rng.integers(60, size=900).cumsum()]
    exclude, sampler = rng.integers(2000, size=offsets[-1]), cyops.UniformSampler(2000)
    want = sampler.draw((30, 30, 5), exclude=exclude, offsets=offsets, seed=3)
    assert not any(
        np.isin(row, exclude[a:b]).any()
        for row, a, b in zip(want.reshape(900, 5), offsets, offsets[1:], strict=False)
    )
    for setup in every_setup():
        assert_same_bits(
            sampler.draw((30, 30, 5), exclude=exclude, offsets=offsets, seed=3), want, setup
        )
    force(direct=False)
    for layout in inputs.VALUE_KEEPING_LAYOUTS:
        given = {"exclude": layout(exclude.astype("i2")), "offsets": layout(offsets.astype("u4"))}
        rows = layout(np.arange(900).reshape(30, 30))
        assert_same_bits(sampler.draw((30, 30, 5), **given, rows=rows, seed=3), want)


def test_histories_that_are_all_empty():
    assert cyops.UniformSampler(1).draw((2, 1), exclude=[], offsets=[0, 0, 0]).tolist() == [
        [0],
        [0],
    ]
    assert cyops.UniformSampler(2).draw(exclude=[5, 0], offsets=[0, 1, 2], rows=1) == 1


@pytest.mark.parametrize(("options", "kind", "message"), [
    ({"exclude": None}, TypeError, "offsets needs exclude"),
    ({"offsets": None, "rows": [0, 0]}, TypeError, "rows needs offsets"),
    ({"exclude": [[0, 1, 2]]}, ValueError, "with offsets must have one axis"),
    ({"offsets": [0, 1]}, ValueError, r"offsets has 1 segments, but size\[:-1\] is \(2,\)"),
    ({"offsets": [0, 2, 1]}, ValueError, r"offsets\[2\] = 1, but must not be below"),
    ({"offsets": [0, 1, 4]}, ValueError, r"offsets\[2\] = 4 is not in \[0, 3\]"),
    ({"rows": [0]}, ValueError, r"rows has shape \(1,\), but must have that of size\[:-1\]"),
    ({"rows": [0, -1]}, IndexError, r"rows\[1\] = -1 is not in \[0, 2\)"),
    ({"offsets": [0, 0, 3]}, ValueError, "exclude leaves 0 ids with weight in row 1"),
])  # fmt: skip
def test_errors(options, kind, message):
    with pytest.raises(kind, match=message):
        cyops.UniformSampler(3).draw(
            (2, 2), **{"exclude": [0, 1, 2], "offsets": [0, 1, 2]} | options
        )
