"""Unique draws of much of the range, which list the ids that are left and stop rejecting."""

import numpy as np
import pytest

from tests.candidates.test_draw import KINDS, make, without
from tests.laws import assert_distinct, assert_enumerated, assert_law, assert_successive, log


@pytest.fixture(params=[None, "listing", "rejection"])
def way(request, force, must_take):
    force(strategy=request.param)
    if request.param == "listing":
        must_take("listing")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("exclude", [[], [1], [0, 3]])
def test_a_small_range(kind, exclude, way):
    sampler, law = make(kind, 7)
    draws = sampler.draw((60_000, 3), unique=True, exclude=[exclude] if exclude else None, seed=3)
    assert_enumerated(draws, log(without(law, exclude)))


@pytest.mark.parametrize("kind", KINDS)
def test_each_row_has_its_own_exclusions(kind, way):
    sampler, law = make(kind, 6)
    ids, offsets = np.tile([0, 1, 4], 30_000), np.append(0, np.tile([1, 2], 30_000).cumsum())
    draws = sampler.draw((60_000, 2), unique=True, exclude=ids, offsets=offsets, seed=4)
    assert_enumerated(draws[::2], log(without(law, [0])))
    assert_enumerated(draws[1::2], log(without(law, [1, 4])))


@pytest.mark.parametrize("kind", ["uniform", "unigram", "learned"])
@pytest.mark.parametrize("count", [300, 1200, 1590])
def test_most_of_a_range(kind, count, way):
    sampler, law = make(kind, 2000)
    draws = sampler.draw((60, count), unique=True, exclude=[[5, 1999]], seed=5)
    assert_successive(draws, without(law, [5, 1999]))


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_range_is_listed(kind, must_take):
    must_take("listing")
    sampler, law = make(kind, 500)
    draws = sampler.draw((2000, np.count_nonzero(law)), unique=True, seed=6)
    assert_distinct(draws)
    assert law[draws].all()
    assert_law(draws[:, 0], law)
