"""Rows that share a long list of excluded ids or one long segment, and subnormal weights."""

import numpy as np
import pytest

import cyops
from tests import laws
from tests.inputs import seeded
from tests.oracles import assert_same_bits

MANY = 1_000_000  # rows, which would take hours if each read all that they share


@pytest.mark.parametrize("unique", [False, True])
def test_shared_exclusions_are_read_once(unique):
    sampler = cyops.UniformSampler(3 * MANY)
    got = sampler.draw((MANY, 2), unique=unique, exclude=np.arange(MANY)[None], seed=0)
    assert got.min() >= MANY


@pytest.mark.parametrize("kept", [3, 500])
@pytest.mark.parametrize("unique", [False, True])
def test_the_law_under_shared_exclusions(kept, unique, force):
    weights = seeded("shared").random(1000) + 0.1
    histories, offsets = np.r_[kept:1000, : 1000 - kept], [0, 1000 - kept, 2 * (1000 - kept)]
    rows = np.arange(200_000) % 2
    options = {"unique": unique, "exclude": histories, "offsets": offsets, "rows": rows, "seed": 1}
    got = cyops.UnigramSampler(weights).draw((len(rows), 2), **options)
    laws.assert_law(got[::2, 0], laws.normalised(weights[:kept]))
    laws.assert_law(got[1::2, 0] - (1000 - kept), laws.normalised(weights[-kept:]))
    if unique:
        laws.assert_distinct(got)
    if unique and kept == 3:
        laws.assert_enumerated(got[::2], np.log(weights[:kept]))
    force(3, grain=0.001)
    assert_same_bits(cyops.UnigramSampler(weights).draw((len(rows), 2), **options), got)


def test_one_long_segment_is_read_once_for_all_its_rows():
    probs, rows = np.ones(MANY), np.zeros(MANY, int)
    laws.assert_distinct(cyops.segment_sample([0, MANY], 2, probs=probs, rows=rows, replace=False))


def test_the_law_of_a_repeated_row_without_replacement():
    weights = np.zeros(600)
    weights[[3, 70, 200, 599]] = 1, 2, 3, 4
    rows = np.ones(100_000, int)
    got = cyops.segment_sample([0, 2, 600], 5, probs=weights, rows=rows, replace=False, seed=2)
    assert (got[:, 4] == -1).all()
    laws.assert_enumerated(weights[got[:, :3]].astype(int) - 1, np.log([1, 2, 3, 4]))


@pytest.mark.parametrize("scale", [1e-311, 5e-324, 1e300])
def test_expected_counts_do_not_depend_on_the_scale_of_the_weights(scale):
    got, want = (
        cyops.PrioritySampler(np.full(100, each)).sample([[1, 2]], 10, seed=3)
        for each in (scale, 1)
    )
    assert got.true_expected_count == pytest.approx(want.true_expected_count, rel=1e-4)
    assert got.sampled_expected_count == pytest.approx(want.sampled_expected_count, rel=1e-4)


@pytest.mark.parametrize("classes", [3, 3000])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_min_p_of_subnormal_weights(classes, dtype):
    probs = np.zeros((2000, classes), dtype)
    probs[:, :3] = np.array([4, 2, 1], dtype) * np.finfo(dtype).smallest_subnormal
    assert set(cyops.categorical(probs=probs, min_p=0.3, seed=0)) == {0, 1}
    assert set(cyops.categorical(probs=probs, min_p=0.55, seed=0)) == {0}
