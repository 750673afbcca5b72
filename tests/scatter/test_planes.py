"""Few entries on many planes, where the planes are walked innermost, and scalar updates."""

import numpy as np
import pytest

import cyops
from tests import inputs, oracles
from tests.inputs import any_layout, chance, pick, seeded
from tests.oracles import assert_same_bits
from tests.scatter.test_scatter import OPS, Case, make_values, target_dtypes, update_dtypes

PLANES = [(2,), (17,), (513,), (3, 7), (1100,)]


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize("op", OPS)
def test_entries_cross_the_planes(op, forced, threads, force, must_take):
    must_take("crossing")
    force(strategy="crossing" if forced else None)
    rng = seeded("crossing", op, forced)
    for _ in range(25):
        dtype, mode = pick(rng, target_dtypes(op)), pick(rng, inputs.MODES)
        before, after = pick(rng, PLANES), pick(rng, [(), (), (2,), (5,)])
        entries = pick(rng, [(), (1,), (3,), (2, 2), (33,), (70,)])
        indices, ignore = inputs.labels(rng, entries, 6, mode)
        full = before + entries + after
        source = pick(rng, [dtype, pick(rng, update_dtypes(dtype))])
        updates = make_values(rng, op, pick(rng, [full, inputs.shrunk(rng, full)]), dtype, source)
        target = make_values(rng, op, (*before, 6, *after), dtype, dtype)
        options = {"axis": len(before), "mode": mode, "ignore": ignore}
        if op == "add" and dtype.kind == "f" and chance(rng, 0.5):
            options["scale"] = inputs.values(rng, inputs.shrunk(rng, full, True), dtype, True)
        layout = pick(rng, inputs.WRITABLE_LAYOUTS)
        Case(op, target, indices, any_layout(rng, updates), layout, **options).check()


@pytest.mark.parametrize("op", ["add", "update"])
def test_many_rows_into_a_small_fortran_target(op):
    rng = seeded("fortran", op)
    indices, updates = rng.integers(400, size=40_000), rng.random((40_000, 33))
    Case(op, rng.random((400, 33)), indices, updates, np.asfortranarray).check()


@pytest.mark.parametrize("op", ["add", "min", "update"])
def test_whole_blocks_are_skipped_in_every_plane(op, any_tuning):
    rng = seeded("padding", op)
    for real in slice(0), slice(1024, 2048), slice(1500), slice(2047, None):
        indices = np.full(3100, -1)
        indices[real] = rng.integers(6, size=3100)[real]
        updates = rng.integers(99, size=(20, 3100))
        Case(op, np.full((20, 6), 50), indices, updates, axis=1, ignore=-1).check()


@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
def test_a_matrix_of_entries_that_is_cut_from_a_wider_one(dtype, any_tuning):
    rng = seeded("cut", dtype)
    for shape in (900, 3), (70, 46), (3, 1500):
        wide = rng.integers(9, size=(2, shape[0], shape[1] + 5)).astype(dtype)
        updates, indices = wide[:, ::-1, 2:-3], rng.integers(40, size=shape)
        Case("add", np.zeros((2, 40), dtype), indices, updates, axis=1).check()
        Case("add", np.zeros(40, dtype), indices, updates[0], scale=updates[1]).check()


def test_gathered_columns(must_take):
    must_take("crossing")
    rng = seeded("columns")
    Case(
        "add", np.ones((600, 4)), [3, 0, 3], rng.random((600, 9)), axis=1, gather=[8, 8, 1]
    ).check()


def test_a_late_bad_index_leaves_every_plane_alone(force):
    force(strategy="crossing")
    target = np.ones((600, 4))
    with pytest.raises(IndexError, match=r"indices\[70\]"):
        cyops.scatter_add(target, [1] * 70 + [4], 2.5, axis=1)
    assert (target == 1).all()


@pytest.mark.parametrize("dtype", inputs.NUMBERS, ids=str)
@pytest.mark.parametrize("op", ["add", "mul", "update"])
def test_a_scalar_is_as_an_array_of_it(op, dtype):
    indices, scalars = np.array([2, 0, 2]), [dtype.type(1), True]
    if dtype.kind != "b":
        scalars += [0, 3, 127]
    if oracles.kind(dtype) in "fc":
        scalars += [0.1, -0.0, -3, 128, np.inf, np.nan][: 4 if dtype.kind == "c" else None]
    for scalar in scalars:
        got, want = np.ones((2, 4), dtype)
        getattr(cyops, f"scatter_{op}")(got, indices, scalar)
        want = oracles.scatter(op, want, indices, np.full(3, np.array(scalar).astype(dtype)))
        assert_same_bits(got, want, repr(scalar))


@pytest.mark.parametrize("rows", [2, 3, 16, 17])
def test_rows_that_are_torn_in_the_updates(rows):
    rng = seeded("torn", rows)
    indices, updates = rng.integers(30, size=1500), rng.random((rows, 1500, 20))
    want = np.zeros((rows, 30, 20))
    np.add.at(want, (slice(None), indices), updates)
    target = np.zeros(want.shape, order="F")
    assert_same_bits(np.array(cyops.scatter_add(target, indices, updates, axis=1), order="C"), want)


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8"])
def test_long_stretches_of_ignored_entries(dtype, threads):
    rng = seeded("padding", dtype)
    indices, updates = np.full(20_000, 7, dtype), rng.integers(99, size=(20_000, 2))
    indices[[1023, 3072, 5000, 9000, -1]] = 1, 2, 3, 3, 4
    want = np.zeros((9, 2), np.int64)
    np.add.at(want, indices[indices != 7], updates[indices != 7])
    assert_same_bits(cyops.scatter_add(np.zeros_like(want), indices, updates, ignore=7), want)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8", "c8", "c16"])
def test_fortran_updates_of_every_small_shape(dtype, every_setup):
    rng = seeded("transposed", dtype)
    for setup in every_setup():
        for _ in range(12):
            entries, width = rng.integers(1, [40, 80])
            ids = rng.integers(9, size=entries)
            updates = np.asfortranarray(rng.integers(9, size=(entries, width)).astype(dtype))
            got, want = np.zeros((2, 9, width), dtype)
            np.add.at(want, ids, updates)
            assert_same_bits(cyops.scatter_add(got, ids, updates), want, setup)


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "f8", "c16", "M8[s]"])
def test_long_rows_are_assigned_one_value_each(dtype, threads):
    rng, ids = seeded("filled", dtype), np.array([3, 0, -1, 3, 5])
    for width in 127, 513, 5001:
        column = rng.integers(2 if dtype == "?" else 999, size=(5, 1)).astype(dtype)
        for updates in column, column[0, 0]:
            got, want = np.ones((2, 7, width), dtype)
            for row, value in zip(ids, np.broadcast_to(updates, (5, 1)), strict=True):
                want[row] = value if row >= 0 else want[row]
            assert_same_bits(cyops.scatter_update(got, ids, updates, ignore=-1), want)


@pytest.mark.parametrize("op", OPS)
def test_a_few_pairs_of_indices(op):
    rng = seeded("pairs", op)
    for dtype in target_dtypes(op):
        layout = pick(rng, [inputs.contiguous, inputs.fortran, inputs.backwards, inputs.strided])
        count, shape = pick(rng, [0, 1, 7, 8, 19]), pick(rng, [(5, 3), (1, 4), (4, 1)])
        ids = [rng.integers(size, size=count).astype(pick(rng, ["i4", "i8"])) for size in shape]
        target, updates = (make_values(rng, op, size, dtype, dtype) for size in (shape, (count,)))
        Case(op, target, tuple(ids), updates, layout).check()


def test_a_few_pairs_change_nothing_if_one_is_bad():
    target, rows = np.zeros((4, 3)), np.array([0, 1, 3])
    with pytest.raises(IndexError, match=r"indices\[1\]\[2\]"):
        cyops.scatter_add(target, (rows, rows), 1.0)
    with pytest.raises(ValueError, match="must broadcast"):
        cyops.scatter_add(target, (rows, rows[:2]), 1.0)
    with pytest.raises(ValueError, match="share memory"):
        cyops.scatter_add(np.lib.stride_tricks.as_strided(target, (4, 4), (8, 16)), (rows, rows), 1)
    assert not target.any()


@pytest.mark.parametrize("op", ["update", "add"])
def test_long_rows_whose_cells_lie_apart(op, must_take):
    must_take("crossing")
    rng = seeded("long rows", op)
    ids, updates = np.array([2, 0, 2, 3, 2]), rng.standard_normal((5, 150_000))
    got, want = np.ones((4, 300_000))[:, ::2], np.ones((4, 150_000))
    for row, values in zip(ids, updates, strict=True):
        want[row] = values + (want[row] if op == "add" else 0)
    assert_same_bits(getattr(cyops, f"scatter_{op}")(got, ids, updates), want)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_gathered_rows_of_every_short_size(dtype):
    rng = seeded("short rows", dtype)
    for width in range(1, 70):
        rows, picks = rng.integers(100, size=(9, width)).astype(dtype), rng.integers(9, size=20)
        got = cyops.scatter_add(np.zeros((20, width), "c16"), np.arange(20), rows, gather=picks)
        assert np.array_equal(got, rows[picks])


@pytest.mark.parametrize("op", ["update", "add", "max"])
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_a_fortran_target_with_updates_in_c_order(op, dtype, threads):
    rng = seeded("transposed", op, dtype)
    ids, updates = rng.integers(9, size=40), rng.integers(5, size=(70, 40, 67)).astype(dtype)
    got, want = np.ones((70, 9, 67), dtype, order="F"), np.ones((70, 9, 67), dtype)
    combine = {"update": lambda _, new: new, "add": np.add, "max": np.maximum}[op]
    for entry, slot in enumerate(ids):
        want[:, slot] = combine(want[:, slot], updates[:, entry])
    assert_same_bits(getattr(cyops, f"scatter_{op}")(got, ids, updates, axis=1), want)
