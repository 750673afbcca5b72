"""Shapes for which the segment functions change their walk: runs, rows and planes of every size."""

import itertools

import numpy as np
import pytest

import cyops
from tests import inputs
from tests.inputs import pick, seeded
from tests.oracles import assert_close, assert_same_bits
from tests.segment import test_scan, test_softmax
from tests.segment.cases import OPS, Case, dtypes, make_values

RUN_LENGTHS = [1, 3, 15, 16, 17, 40, 300, 9000, 70_000]


def runs_of(rng, length, entries):
    """Offsets, and the same segments as sorted ids."""
    lengths = rng.integers(2 * length + 1, size=max(entries // length, 2))
    return np.append(0, lengths.cumsum()), np.arange(len(lengths)).repeat(lengths)


@pytest.mark.parametrize("op", ["min", "max", "argmin", "argmax", "prod", "first", "last"])
@pytest.mark.parametrize("length", RUN_LENGTHS)
def test_runs_of_every_length_and_dtype(op, length, force):
    rng = seeded("runs", op, length)
    for dtype in dtypes(op):
        force(pick(rng, [1, 2]), grain=2000)
        offsets, ids = runs_of(rng, length, min(60 * length, 9000))
        values = make_values(rng, op, ids.shape, dtype, pick(rng, [0, 0.3 / length]))
        if op == "prod" and length > 300 and dtype.kind not in "biu":
            values = rng.choice([1, -1], ids.shape).astype(dtype)
        case = Case(values, offsets=offsets, op=op, skipna=pick(rng, [False, False, True]))
        case.check()
        ids = ids.astype(pick(rng, ["i2", "u2", "i4", "i8"]))
        options = {"op": op, "skipna": case.options["skipna"]}
        case.check(cyops.segment_reduce(values, ids, len(offsets) - 1, **options))


@pytest.mark.parametrize("op", ["min", "max", "argmin", "argmax"])
@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u4", "i8", "u8", "f4"])
def test_a_lone_extreme_is_found_at_any_place(op, dtype):
    for length in 5, 16, 33, 200, 5000:
        places = np.linspace(0, length - 1, min(length, 70), dtype=int)
        values = np.full((len(places), length), op.endswith("min"), dtype)
        values[np.arange(len(places)), places] = op.endswith("max")
        Case(values.ravel(), offsets=np.arange(len(places) + 1) * length, op=op).check()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("width", [2, 3, 7, 8, 31, 47, 64, 100, 143])
def test_rows_are_added_in_the_order_of_the_loop(dtype, width, threads):
    rng = seeded("rows", width)
    for length in 2, 30, 900:
        offsets, ids = runs_of(rng, length, 2000 + 12_000 // width)
        table = inputs.values(rng, (50, width), dtype)
        gather, scale = rng.integers(50, size=len(ids)), rng.random((len(ids), 1)).astype(dtype)
        for rows, values, options in [
            (table[gather], table[gather], {}),
            (table[gather], table, {"gather": gather}),
            (table[gather] * scale, table, {"gather": gather, "scale": scale}),
        ]:
            want = np.zeros((len(offsets) - 1, width))
            np.add.at(want, ids, rows)
            got = cyops.segment_reduce(values, offsets=offsets, **options)
            assert_close(got, want.astype(dtype))
            if length < 900:  # longer runs may be cut into pieces
                assert_same_bits(got, want.astype(dtype), zero_sign=False)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("width", [2, 3, 7, 32, 47, 64, 129])
def test_complex_rows_are_added_in_the_order_of_the_loop(dtype, width, threads):
    rng = seeded("complex rows", width)
    for length, layout in itertools.product([2, 30], [inputs.contiguous, np.asfortranarray]):
        offsets, ids = runs_of(rng, length, 1500 + 30_000 // width)
        values = inputs.values(rng, (len(ids), width), dtype)
        want = np.zeros((len(offsets) - 1, width), "c16")
        np.add.at(want, ids, values)
        for result in dtype, "c16":
            got = cyops.segment_reduce(layout(values), offsets=offsets, dtype=result)
            assert_same_bits(got, want.astype(result), zero_sign=False)


@pytest.mark.parametrize("op", ["sum", "max"])
@pytest.mark.parametrize("length", [3, 40, 2000])
def test_rows_are_fetched_ahead_only_within_the_offsets(op, length, threads):
    rng = seeded("ahead", length)
    table = rng.integers(9, size=(9000, 16)).astype("f4")
    offsets, ids = runs_of(rng, length, 12_000)
    gather = np.append(rng.integers(len(table), size=len(ids)), [-1] * 200).astype("i4")
    want = cyops.segment_reduce(table[gather[: len(ids)]], ids, len(offsets) - 1, op)
    assert_same_bits(cyops.segment_reduce(table, op=op, offsets=offsets, gather=gather), want)
    for place in 1030, len(ids) - 1:
        bad = np.where(np.arange(len(gather)) == place, len(table), gather)
        with pytest.raises(IndexError, match=rf"gather\[{place}\] = 9000"):
            cyops.segment_reduce(table, op=op, offsets=offsets, gather=bad)


@pytest.mark.parametrize(("planes", "entries"), [(2, 700), (40, 3), (300, 50), (2000, 9)])
def test_many_planes_of_short_rows(planes, entries, threads):
    rng = seeded("planes", planes)
    for after, layout in itertools.product([(), (2,)], [inputs.contiguous, inputs.fortran]):
        ids = np.sort(rng.integers(4, size=entries))
        offsets = np.searchsorted(ids, np.arange(5))
        inner = np.clip(offsets, 1, entries - 1)  # leaves out entries at both ends
        values = layout(inputs.values(rng, (planes, entries, *after), "f4", True))
        for segments in {"offsets": offsets}, {"offsets": inner}, {"segment_ids": ids}:
            for op in rng.choice([op for op in OPS if op != "median"], 4):
                Case(values, **segments, op=str(op), axis=1).check()
            test_softmax.check(values, **segments, axis=1)
            test_scan.check(values, **segments, op=pick(rng, test_scan.OPS), axis=1)


@pytest.mark.parametrize("dtype", ["i4", "f4", "f8"])
def test_many_small_planes_with_a_scale(dtype, threads):
    rng = seeded("scaled planes", dtype)
    values, ids = rng.integers(9, size=(9, 10, 5, 2)).astype(dtype), np.array([0, 0, 2, 3, 3])
    for shape in (), (1, 1, 5, 1), (9, 1, 1, 2), (9, 10, 5, 2):
        scale = rng.integers(9, size=shape).astype(dtype)
        for segments in {"segment_ids": ids[::-1]}, {"offsets": np.array([1, 1, 3, 5])}:
            for gather in None, ids:
                Case(values, **segments, op="sum", axis=2, scale=scale, gather=gather).check()
    with pytest.raises(ValueError, match=r"scale has shape \(9, 10, 4, 1\).*\(9, 10, 5, 2\)"):
        cyops.segment_reduce(values, ids, axis=2, scale=np.ones((9, 10, 4, 1), dtype))


@pytest.mark.parametrize("op", ["sum", "mean", "max", "var", "median"])
def test_many_planes_whose_outer_entries_are_skipped(op, threads):
    rng = seeded("outer", op)
    ids = np.sort(rng.integers(4, size=40))
    for shape, layout in ((90, 40), inputs.fortran), ((6, 15, 40, 2), inputs.contiguous):
        values, axis = layout(rng.standard_normal(shape)), shape.index(40)
        for offsets in [3, 3, 9, 30], [0, 39], [7, 7, 7], [40, 40]:
            Case(values, offsets=np.array(offsets), op=op, axis=axis).check()
        for ignore in 0, 3:
            Case(values, ids, 4, op=op, axis=axis, ignore=ignore).check()
        Case(values, ids - 1, 2, op=op, axis=axis, mode="drop").check()
    grid = rng.standard_normal((90, 5, 8))
    Case(grid, ids.reshape(5, 8), 4, op=op, axis=1, ignore=0).check()


@pytest.mark.parametrize("op", ["min", "max", "argmin", "argmax"])
@pytest.mark.parametrize("length", [1, 5, 300])
def test_runs_of_bools_that_lie_apart(op, length, threads):
    rng = seeded("flags", op, length)
    offsets, _ = runs_of(rng, length, 2500)
    flags = (rng.random((offsets[-1], 3)) < 1 / (length + 1)) == op.endswith("max")
    for view in flags[:, 1], flags[::-1, 0], np.broadcast_to(flags[0, 0], len(flags)), flags.T:
        Case(view, offsets=offsets, op=op, axis=view.ndim - 1).check()


@pytest.mark.parametrize("step", [1e-4, 0.01, 0.9, 1.1, 30])
def test_rising_scores_keep_their_digits(step, threads):
    scores = (np.arange(6000) * step).astype(np.float32)
    ids = np.arange(6000) % 3
    Case(scores, ids, op="logsumexp").check()
    test_softmax.check(scores, ids)


@pytest.mark.parametrize("op", ["var", "mean", "argmax", "last"])
def test_far_more_segments_than_entries(op, any_tuning):
    rng = seeded("sparse", op)
    Case(rng.normal(1e6, 1, 300), rng.integers(40, size=300) * 50, 2500, op=op).check()


@pytest.mark.parametrize("op", ["min", "max", "argmin", "argmax"])
def test_long_runs_of_bools_and_of_infinities(op, threads):
    rng, offsets = seeded("long", op), np.array([0, 40_000, 40_000, 41_500, 300_000])
    for share in 0, 1e-5, 1e-3, 1:
        flags = (rng.random(300_000) < share) == op.endswith("max")
        any_byte = (flags * rng.integers(1, 256, len(flags))).astype("u1").view("?")
        case = Case(flags, offsets=offsets, op=op)
        for values in flags, any_byte, inputs.strided(any_byte), inputs.backwards(any_byte):
            case.check(cyops.segment_reduce(values, offsets=offsets, op=op))
    for dtype, odd in itertools.product(["f4", "f8"], [[np.inf, -np.inf], [np.nan], [3e38, -3e38]]):
        values = rng.normal(size=300_000).astype(dtype)
        values[rng.integers(300_000, size=400)] = rng.choice(odd, 400)
        Case(values, offsets=offsets, op=op).check()


@pytest.mark.parametrize("op", [op for op in OPS if op != "median"])
def test_long_runs_of_narrow_rows(op, threads):
    rng = seeded("narrow", op)
    for row in (2,), (7,), (2, 3), (8,):
        offsets, _ = runs_of(rng, 200, 1500)
        values = make_values(rng, op, (offsets[-1] + 3, *row), np.dtype("f8"), 0.001)
        Case(values, offsets=offsets, op=op).check()
        test_softmax.check(rng.normal(size=values.shape), offsets=offsets)


@pytest.mark.parametrize("op", ["first", "last"])
def test_the_first_and_last_of_wide_rows(op):
    rng = seeded("wide", op)
    for dtype, axis in itertools.product(dtypes(op), [0, 1]):
        layout = pick(rng, [inputs.contiguous, inputs.fortran, inputs.strided])
        values = layout(make_values(rng, op, (70, 70), dtype, 0.1))
        ids = rng.integers(-1, 30, size=70) * 2
        for segments in {"segment_ids": ids, "ignore": -2}, {"offsets": [3, 3, 9, 60, 60]}:
            Case(values, **segments, op=op, axis=axis).check()


@pytest.mark.parametrize("dtype", ["?", "f4", "c8", "M8[s]"])
def test_a_running_count_of_any_values(dtype):
    ids = seeded("count").integers(-1, 5, size=3000)
    values = np.zeros((2, 3000), dtype)
    want = [(ids[: i + 1] == ids[i]).sum() * (ids[i] >= 0) for i in range(3000)]
    got = cyops.segment_scan(values, ids, op="count", axis=1, ignore=-1)
    assert_same_bits(got, np.array([want, want], np.int64))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [10, 40, 200, 3000])
def test_sums_have_the_same_bits_at_any_stride(dtype, length, every_setup):
    rng = seeded("strides", dtype, length)
    offsets, _ = runs_of(rng, length, 20_000)
    values = rng.standard_normal(offsets[-1]).astype(dtype)
    Case(values, offsets=offsets, op="sum").check()
    want = cyops.segment_reduce(values, offsets=offsets, dtype="f8")
    for step in -3, -1, 2, 5:
        view = np.full(abs(step) * len(values), np.nan, dtype)[::step]
        view[:] = values
        for setup in every_setup():
            assert_same_bits(cyops.segment_reduce(view, offsets=offsets, dtype="f8"), want, setup)


@pytest.mark.parametrize("op", ["sum", "mean"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
def test_long_runs_of_rows_have_the_same_bits_in_any_layout(op, dtype):
    rng = seeded("orders", op, dtype)
    offsets, _ = runs_of(rng, 400, 4000)
    for width, wanted in itertools.product([2, 4, 7, 23, 70], [None, "f8"]):
        top = 2 ** (8 * np.dtype(dtype).itemsize - 1)
        values = (rng.random((offsets[-1], width)) * top).astype(dtype)
        values = inputs.summable(values) if op == "sum" else values
        got = [
            cyops.segment_reduce(layout(values), offsets=offsets, op=op, dtype=wanted)
            for layout in (inputs.contiguous, inputs.fortran, inputs.backwards, inputs.strided)
        ]
        for other in got[1:]:
            assert_same_bits(other, got[0])
        Case(inputs.fortran(values), offsets=offsets, op=op).check()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_wide_rows_with_gaps_are_added_in_the_order_of_the_loop(dtype, every_setup):
    rng = seeded("gaps", dtype)
    ids = np.arange(12).repeat(rng.integers(1, 11, 12)) % 5
    values = inputs.values(rng, (len(ids), 203), np.dtype(dtype), specials=0.02)
    totals, counts = np.zeros((2, 5, 203))
    with np.errstate(all="ignore"):
        for k, row in zip(ids, values, strict=True):
            totals[k] += np.where(np.isnan(row), 0, row)
            counts[k] += ~np.isnan(row)
        want = totals / counts
    for setup in every_setup():
        got = cyops.segment_reduce(values, ids, 5, "mean", skipna=True, dtype="f8")
        assert_same_bits(got, want, setup)


@pytest.mark.parametrize("entries", [8, 9, 26, 31])
def test_few_sorted_ids_in_many_planes(entries, must_take):
    must_take("offsets")
    rng = seeded("few", entries)
    for op in "mean", "max", "argmin":
        ids, values = np.sort(rng.integers(4, size=entries)), rng.standard_normal((400, entries))
        Case(values, segment_ids=ids, num_segments=5, op=op, axis=1).check()


@pytest.mark.parametrize("op", [op for op in OPS if op != "median"])
def test_a_plain_matrix_has_the_bits_of_any_other(op):
    """An option that changes nothing sends the same call the long way."""
    rng = seeded("matrix", op)
    shapes = itertools.product([1, 3, 16, 70], [2, 30, 500, 700], [0, 1])
    for (others, entries, axis), dtype in zip(shapes, itertools.cycle(dtypes(op))):
        values = make_values(rng, op, (entries, others), dtype, 0.01)
        values = pick(rng, [inputs.contiguous, inputs.fortran, inputs.backwards])(
            values.T if axis else values
        )
        cuts = np.sort(rng.integers(entries + 1, size=pick(rng, [2, 5, 40])))
        for offsets in cuts, np.r_[0, cuts, entries]:
            options = {"offsets": offsets, "op": op, "axis": axis}
            got = cyops.segment_reduce(values, **options)
            assert got.flags.c_contiguous
            assert_same_bits(got, cyops.segment_reduce(values, skipna=0, **options))
            Case(values, **options).check(got)


@pytest.mark.parametrize("op", ["sum", "prod", "var", "logsumexp", "argmax"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8"])
def test_wide_rows_have_the_same_bits_in_fortran_order(op, dtype, threads):
    rng = seeded("columns", op, dtype)
    for length, width in (12, 33), (40, 300), (700, 70):
        offsets, _ = runs_of(rng, length, 2000)
        values = rng.normal(1, 0.02, (offsets[-1], width))
        values[offsets[:-1].clip(max=len(values) - 1), ::7] = 90  # a variance is then taken twice
        values = (values * (9 if dtype == "i8" else 1)).astype(dtype)
        options = {"offsets": offsets, "op": op, "dtype": float if op == "prod" else None}
        want = cyops.segment_reduce(values, **options)
        assert_same_bits(cyops.segment_reduce(inputs.fortran(values), **options), want)


@pytest.mark.parametrize("length", [47, 48, 1000])
def test_the_mean_of_int64_does_not_wrap(length, every_setup):
    rng, limits = seeded("whole", length), np.iinfo(np.int64)
    values = np.stack([
        np.full(length, limits.min), np.full(length, limits.max), rng.integers(-9, 3, length),
        rng.integers(limits.min, limits.max // 2, length),
    ])  # fmt: skip
    want = np.array([sum(row) / length for row in values.tolist()])
    for setup in every_setup():
        got = cyops.segment_reduce(values.ravel(), offsets=np.arange(5) * length, op="mean")
        np.testing.assert_allclose(got, want, 1e-13, err_msg=setup)


@pytest.mark.parametrize("op", ["first", "last"])
@pytest.mark.parametrize("segments", [3, 60, 2500, pytest.param(9000, marks=pytest.mark.slow)])
def test_the_first_and_last_among_empty_segments(op, segments):
    rng = seeded("empties", op, segments)
    kinds = dtypes(op) if segments < 100 else [np.dtype("f4"), np.dtype("i2")]  # a slow oracle
    for dtype, (axis, shape) in itertools.product(
        kinds, [(0, (2200,)), (0, (2200, 5)), (1, (3, 2200, 2)), (2, (2, 2, 2200))]
    ):
        values = make_values(rng, op, shape, dtype, 0.1)
        ids = rng.integers(segments + 3, size=2200)
        offsets = np.searchsorted(np.sort(ids), np.arange(1, segments))
        Case(values, ids, segments, op=op, axis=axis, mode="drop").check()
        Case(values, offsets=offsets, op=op, axis=axis).check()


@pytest.mark.parametrize("op", [op for op in OPS if op != "median"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_wide_rows_that_share_their_memory(op, dtype):
    rng, offsets = seeded("shared", op, dtype), np.arange(0, 161, 20)
    for width in 33, 70, 300:
        line = make_values(rng, op, (160 + 2 * width,), np.dtype(dtype), 0)
        for steps in (0, 1), (1, 0), (1, 1), (1, 2), (0, 2):
            values = np.lib.stride_tricks.as_strided(
                line, (160, width), np.multiply(steps, line.itemsize)
            )
            want = cyops.segment_reduce(values.copy(), offsets=offsets, op=op)
            assert_same_bits(cyops.segment_reduce(values, offsets=offsets, op=op), want)
            assert_same_bits(cyops.segment_reduce(values, np.arange(160) // 20, op=op), want)


@pytest.mark.parametrize("op", ["sum", "min", "var"])
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_planes_that_lie_apart_have_the_bits_of_packed_ones(op, dtype, threads):
    rng = seeded("apart", op, dtype)
    for planes, entries in (40, 30), (9000, 46), (70, 500):
        wide = make_values(rng, op, (planes, 2 * entries), np.dtype(dtype), 0)
        options = {"offsets": [0, 7, 7, entries], "op": op, "axis": 1, "ddof": int(op == "var")}
        left = wide[:, :entries]
        for view in left, left[::-1], left[:, ::-1], wide[:, ::2], inputs.fortran(left):
            want = cyops.segment_reduce(view.copy(), **options)
            assert_same_bits(cyops.segment_reduce(view, **options), want)
