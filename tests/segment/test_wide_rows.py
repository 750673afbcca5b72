"""Wide rows by unsorted ids: to sort the ids first gives the bits of the table of states."""

import numpy as np
import pytest

import cyops
from tests import inputs
from tests.inputs import exactly, seeded
from tests.oracles import assert_same_bits
from tests.segment.cases import Case, make_values


@pytest.mark.parametrize("op", ["sum", "mean", "min", "max", "argmin", "argmax"])
@pytest.mark.parametrize("dtype", ["f4", "f2", "i8", "u1"])
def test_against_the_loop(op, dtype, threads, force, must_take):
    force(strategy="sorting")
    must_take("sorting")
    rng = seeded(op, dtype)
    ids, gather = rng.integers(-1, 20, 1100), rng.integers(1100, size=1100)
    values = make_values(rng, op, (1100, 2, 5), np.dtype(dtype), 0.01)
    Case(values, ids, 22, op=op, mode="drop", skipna=True).check()
    Case(values, ids, op=op, ignore=-1, gather=gather, fill_value=1).check()
    if op == "sum":
        scale = inputs.small_values(rng, (1100, 2, 1), np.dtype("f4"))
        Case(values, ids, op=op, ignore=-1, gather=gather, scale=scale).check()
    if op == "mean":
        Case(values, ids, 9, op=op, mode="wrap", weights=rng.random(1100)).check()


@pytest.mark.parametrize("ops", [("sum",), ("mean", "count"), ("max", "argmax", "min")])
def test_the_layout_changes_the_method_but_no_bits(ops, must_take):
    must_take("sorting")
    rng = seeded(ops)
    values = (
        rng.standard_normal((30_000, 32)) * 10.0 ** rng.integers(20, size=(30_000, 1))
    ).astype("f4")
    ids = np.where(rng.random(30_000) < 0.7, 5, rng.integers(33_000, size=30_000))
    got, want = (
        cyops.segment_reduce(each, ids, 33_000, ops) for each in (values, inputs.fortran(values))
    )
    for pair in zip(got, want, strict=True):
        assert_same_bits(*pair)


def test_errors_name_the_entry_as_it_was_given(force):
    force(strategy="sorting")
    with pytest.raises(IndexError, match=exactly("segment_ids[1] = 3 is not in [0, 3)")):
        cyops.segment_reduce(np.ones((3, 4)), [2, 3, 0], 3)
    with pytest.raises(IndexError, match=exactly("gather[0] = 7 is not in [0, 3)")):
        cyops.segment_reduce(np.ones((3, 4)), [2, 1, 0], 3, gather=[7, 0, 0])
