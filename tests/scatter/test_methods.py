"""Streamed rows, rows in runs and rows with indices of their own keep the loop's bits."""

import numpy as np
import pytest

import cyops
from tests import inputs
from tests.inputs import exactly, seeded
from tests.oracles import assert_same_bits

UFUNCS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "max": np.maximum}


@pytest.mark.parametrize(
    ("dtype", "width"), [("f4", 64), ("u1", 301), ("f8", 40), ("S7", 50), ("i2", 200)]
)
def test_streamed_rows(dtype, width, threads, force, must_take):
    force(strategy="streaming")
    must_take("streaming")
    rng = seeded(dtype)
    for shift in 0, 1, 5:  # so that the rows start at any place in a line
        whole = rng.integers(99, size=300 * width + shift).astype(dtype)
        want, indices = whole.copy(), rng.integers(-1, 300, 1500)
        updates = rng.integers(99, size=(1500, width)).astype(dtype)
        for index, row in zip(indices, updates, strict=True):
            if index >= 0:
                want[shift:].reshape(300, width)[index] = row
        cyops.scatter_update(whole[shift:].reshape(300, width), indices, updates, mode="drop")
        assert_same_bits(whole, want)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("op", ["add", "sub"])
@np.errstate(all="ignore")
def test_rows_in_runs(dtype, op, threads, force, must_take):
    force(strategy="runs")
    must_take("runs")
    rng, scatter = seeded(dtype, op), getattr(cyops, f"scatter_{op}")
    for width in 2, 8, 32, 64, 107, 128:
        indices = np.repeat(rng.integers(40, size=200), rng.geometric(0.1, 200))
        gather = rng.integers(3000, size=len(indices))
        start, rows, scale = (
            inputs.values(rng, shape, np.dtype(dtype), specials=0.001)
            for shape in [(40, width), (3000, width), (len(indices), 1)]
        )
        for options, terms in ({}, rows[gather]), ({"scale": scale}, rows[gather] * scale):
            want = start.copy()
            UFUNCS[op].at(want, indices, terms)
            assert_same_bits(scatter(start.copy(), indices, rows, gather=gather, **options), want)


def test_sorted_edges_are_taken_in_runs(must_take):
    must_take("runs")
    sums = cyops.scatter_add(
        np.zeros((500, 32), "f4"), np.arange(5000) // 10, np.ones((1, 32), "f4"), gather=[0] * 5000
    )
    assert (sums == 10).all()


@pytest.mark.parametrize("op", UFUNCS)
@pytest.mark.parametrize("mode", ["raise", "wrap", "drop"])
@np.errstate(all="ignore")
def test_indices_for_each_row(op, mode, threads, force, must_take):
    force(strategy="batching")
    must_take("batching")
    rng, stray = seeded(op, mode), 0 if mode == "raise" else 3
    for layout in inputs.WRITABLE_LAYOUTS:
        for axis, shape, entries in (0, (9, 30), (7, 50)), (1, (2, 3, 4, 30), (3, 1, 1100)):
            start = inputs.values(rng, shape, np.dtype("f4"), True)
            updates = inputs.values(rng, (*shape[:axis], *entries), np.dtype("f4"), True)
            own, rows = (
                rng.integers(-stray, 30 + stray, entries),
                np.indices(entries, sparse=True)[:-1],
            )
            kept = (own != 5) & ((own >= 0) & (own < 30) | (mode == "wrap"))
            want, picked = (
                start.copy(),
                [np.broadcast_to(each, entries)[kept] for each in (*rows, own % 30)],
            )
            UFUNCS[op].at(want, (..., *picked), updates[..., kept])
            got, ignore = layout(start), (*[None] * len(rows), 5)
            getattr(cyops, f"scatter_{op}")(
                got, (*rows, own), updates, axis=axis, mode=mode, ignore=ignore
            )
            assert_same_bits(np.asarray(got, "f4"), want)


def test_rows_that_are_not_their_own_numbers():
    own = seeded().integers(40, size=(600, 40))
    for rows in np.arange(600)[::-1, None], np.arange(600)[:, None] // 2, np.arange(40), own:
        want = np.zeros((600, 40))
        np.add.at(want, (rows, own), own)
        assert_same_bits(cyops.scatter_add(np.zeros((600, 40)), (rows, own), own), want)


def test_a_bad_index_in_a_row_changes_nothing():
    target, own = np.zeros((600, 40)), np.zeros((600, 40), int)
    own[599, 7] = 40
    with pytest.raises(IndexError, match=exactly("indices[1][599, 7] = 40 is not in [0, 40)")):
        cyops.scatter_add(target, (np.arange(600)[:, None], own), 1)
    with pytest.raises(IndexError, match=exactly("indices[0][599, 0] = 599 is not in [0, 599)")):
        cyops.scatter_add(target[1:], (np.arange(600)[:, None], own), 1)
    assert not target.any()


@pytest.mark.parametrize("dtype", ["S3", "S8", "S16", "U3", "U100", "i4,f8", "c8", "c16", "M8[s]"])
def test_items_of_any_width_with_indices_for_each_row(dtype):
    rng, rows = seeded(dtype), np.arange(300)[:, None]
    own, updates = rng.integers(50, size=(300, 60)), rng.integers(999, size=(300, 60)).astype(dtype)
    want = np.zeros((300, 50), dtype)
    for column in range(60):
        want[rows[:, 0], own[:, column]] = updates[:, column]
    got = cyops.scatter_update(np.zeros((300, 50), dtype), (rows, own), updates)
    assert got.tobytes() == want.tobytes()
