"""Runs that are taken at once: with missing values, complex values, or an ignored id."""

import itertools

import numpy as np
import pytest
from numpy import inf, nan

import cyops
from tests import inputs
from tests.inputs import exactly, seeded
from tests.oracles import assert_same_bits
from tests.segment import oracles
from tests.segment.cases import EXACT_OPS, Case
from tests.segment.test_shapes import runs_of


@pytest.mark.parametrize("op", EXACT_OPS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("skipna", [False, True])
def test_any_share_of_a_run_is_missing(op, dtype, skipna, every_setup):
    rng, runs = seeded("missing", op, dtype), []
    for length, share, rest in itertools.product(
        [5, 31, 32, 33, 70, 400], [0.02, 0.5, 0.98, 1], [None, inf, -inf, 0]
    ):
        runs.append(rng.normal(size=length) if rest is None else np.full(length, float(rest)))
        inputs.sprinkle(rng, runs[-1], [nan, -nan], share)
    offsets = np.cumsum([0, *map(len, runs)])
    case = Case(np.concatenate(runs).astype(dtype), offsets=offsets, op=op, skipna=skipna)
    for _ in every_setup():
        case.check()


@pytest.mark.parametrize("op", ["sum", "mean"])
@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("length", [1, 7, 16, 40, 600, 30_000])
def test_complex_runs(op, dtype, length, every_setup):
    rng = seeded("complex", dtype, length)
    offsets, ids = runs_of(rng, length, min(100 * length, 3000))
    values = inputs.values(rng, ids.shape, np.dtype(dtype))
    want = cyops.segment_reduce(values, offsets=offsets, op=op)
    Case(values, offsets=offsets, op=op).check(want)
    Case(values, ids, op=op).check()
    for layout in inputs.strided, inputs.backwards, inputs.swapped:
        assert_same_bits(cyops.segment_reduce(layout(values), offsets=offsets, op=op), want)
    for _ in every_setup():
        assert_same_bits(cyops.segment_reduce(values, offsets=offsets, op=op), want)


def test_one_part_of_a_complex_run_does_not_spoil_the_other():
    values = np.ones(200, complex)
    values.imag[[3, 150]] = inf, nan
    sums = cyops.segment_reduce(values, offsets=[0, 100, 200])
    assert_same_bits(sums.view(float), np.array([100, inf, 100, nan]))


@pytest.mark.parametrize(("segments", "ignore"), [(1, 0), (2, 0), (2, 1), (9, 0), (9, 8)])
@pytest.mark.parametrize("mode", inputs.MODES)
def test_sorted_ids_whose_first_or_last_is_ignored(segments, ignore, mode, must_take):
    must_take("offsets")
    rng, options = seeded("ends", segments), {"mode": mode, "ignore": ignore}
    stray = int(mode == "drop")
    ids, values = np.sort(rng.integers(-stray, segments + stray, 3000)), rng.normal(size=3000)
    for op in "sum", "count", "argmax", "median":
        Case(values, ids, segments, op=op, **options).check()
    for name in "segment_scan", "segment_softmax":
        got, want = (getattr(m, name)(values, ids, segments, **options) for m in (cyops, oracles))
        np.testing.assert_allclose(got, want, atol=1e-9)
    order, offsets = cyops.segment_sort(ids, segments, **options)
    assert_same_bits(order, np.flatnonzero((ids != ignore) & (ids >= 0) & (ids < segments)))
    assert_same_bits(offsets, np.searchsorted(ids[order], np.arange(segments + 1)))


@pytest.mark.parametrize("dtype", ["?", "f2", "i4", "f8"])
@pytest.mark.parametrize("shape", [(9000,), (2, 9000)])
def test_the_first_of_few_entries_for_each_segment(dtype, shape):
    rng, axis = seeded("few", dtype), len(shape) - 1
    values, ids = inputs.values(rng, shape, np.dtype(dtype)), rng.integers(700, size=9000)
    Case(values, ids, op="first", axis=axis, ignore=5).check()
    ids[[40, 8000]] = 700, 701
    Case(values, ids, 700, op="first", axis=axis, mode="wrap").check()
    with pytest.raises(IndexError, match=exactly("segment_ids[40] = 700 is not in [0, 700)")):
        cyops.segment_reduce(values, ids, 700, "first", axis=axis)
