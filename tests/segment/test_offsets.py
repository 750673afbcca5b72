"""Segments given as offsets, and ids that happen to be sorted."""

import itertools

import numpy as np
import pytest
from scipy import sparse

import cyops
from tests import inputs
from tests.conftest import SPLIT_ALL
from tests.inputs import chance, exactly, pick, seeded
from tests.oracles import assert_close, assert_same_bits
from tests.segment.cases import OPS, Case, make_values, on_every_thread_count, some_offsets

# The windows have 32 lanes, lanes start at 256 entries, and blocks have 1,024.
LENGTHS = [0, 1, 2, 31, 32, 33, 0, 0, 63, 64, 65, 255, 256, 257, 300, 1023, 1024, 1025, 5, 2500, 7]


def test_empty_segments():
    assert cyops.segment_reduce([4, 5, 6], offsets=[0, 0, 2, 3, 3]).tolist() == [0, 9, 6, 0]
    assert cyops.segment_reduce([4, 5, 6], offsets=[2]).shape == (0,)
    assert cyops.segment_reduce([], offsets=[0, 0], op="argmax").tolist() == [-1]


def test_entries_outside_are_not_read():
    picks = [99, 1, 0, -1]
    assert cyops.segment_reduce([4, 5], offsets=[1, 3], gather=picks).tolist() == [9]
    assert cyops.segment_reduce([4, 5], offsets=[1, 3], gather=picks, op="median") == 4.5
    assert cyops.segment_reduce([9, 4, 5, 9], offsets=[1, 3], op="argmax").tolist() == [2]


@pytest.mark.parametrize("op", OPS)
def test_runs_of_every_length(op):
    rng = seeded("lengths", op)
    for dtype, specials in itertools.product(["f2", "f4", "f8", "i1", "u8"], [0, 0.003, 0.5]):
        offsets = np.cumsum([pick(rng, [0, 3]), *rng.permutation(LENGTHS)])
        values = make_values(rng, op, offsets[-1], np.dtype(dtype), specials)
        Case(values, offsets=offsets, op=op, skipna=chance(rng, 0.5)).check()


@pytest.mark.may_miss("threads")  # a count reads only the offsets
@on_every_thread_count
def test_many_segments_and_wide_rows(op, rng):
    for shape, segments in ((5000,), 1100), ((900, 70), 70), ((40, 4500), 6), ((200, 3, 17), 9):
        values = make_values(rng, op, shape, np.dtype("f4"), 0.001)
        offsets = some_offsets(rng, shape[0], segments)
        yield Case(values[..., ::-1], offsets=offsets, op=op, skipna=chance(rng, 0.5))


@pytest.mark.parametrize("op", [op for op in OPS if op not in ("count", "median")])
def test_a_long_segment_is_shared_in_pieces(op, threads, must_take):
    must_take("pieces")
    rng = seeded("pieces", op)
    for shape, axis in ((90_000,), 0), ((2, 40_000), 1), ((20_000, 3), 0):
        values, n = make_values(rng, op, shape, pick(rng, inputs.REALS[1:])), shape[axis]
        offsets, reads_all = [1, 5, n // 2, n // 2, n - 9, n], op in ("first", "last")
        for layout in inputs.contiguous, inputs.backwards:  # packed extremes come in longer pieces
            Case(layout(values), offsets=offsets, op=op, axis=axis, skipna=reads_all).check()


@pytest.mark.parametrize("op", ["first", "last"])
@pytest.mark.parametrize("dtype", inputs.REALS)
def test_the_ends_of_long_segments(op, dtype):
    rng = seeded("ends", op, dtype)
    for shape, axis in ((600,), 0), ((9000,), 0), ((2, 3000), 1), ((3000, 3), 0):
        values, n = make_values(rng, op, shape, np.dtype(dtype)), shape[axis]
        for offsets in [0, 1, n], [0, 0, 5, n // 2, n // 2, n - 9, n - 9], [n, n]:
            for layout in inputs.contiguous, inputs.backwards:
                Case(layout(values), offsets=np.array(offsets), op=op, axis=axis).check()
        with pytest.raises(ValueError, match=r"offsets\[2\]"):
            cyops.segment_reduce(values, offsets=np.array([0, 9, 5]), op=op, axis=axis)


@pytest.mark.parametrize("op", OPS)
def test_a_small_matrix_gives_the_bits_of_its_list(op):
    rng = seeded("matrix", op)
    for rows, n in (1, 9), (2, 0), (2, 500), (7, 40), (63, 16), (64, 16), (20, 52):
        values = make_values(rng, op, (rows, n), np.dtype("f8"))
        for start in 0, min(n, 1):
            offsets = np.r_[start, np.sort(rng.integers(start, n + 1, size=4)), n]
            Case(values, offsets=offsets, op=op, axis=1).check()
            listed = cyops.segment_reduce(values.tolist(), offsets=offsets, op=op, axis=1)
            assert_same_bits(cyops.segment_reduce(values, offsets=offsets, op=op, axis=1), listed)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("op", "peak"), [("max", 9), ("min", -9), ("max", np.nan), ("min", np.nan)]
)
def test_a_peak_is_found_at_any_place_and_alignment(op, peak, dtype):
    for length in 32, 33, 47, 64, 101:
        values = np.where(np.eye(length, dtype=bool), peak, 1).astype(dtype).ravel()
        got = cyops.segment_reduce(values, offsets=np.arange(length + 1) * length, op=op)
        assert_same_bits(got, np.full(length, peak, dtype))


def test_large_integers_round_once_in_a_mean():
    values = seeded("large").integers(-(2**63), 2**63, 5000) >> np.arange(5000) % 64
    values[:3] = -(2**63), 2**63 - 1, 0
    got = cyops.segment_reduce(values, offsets=np.arange(5001), op="mean")
    assert_same_bits(got, values.astype(float))


@pytest.mark.parametrize("op", OPS)
def test_same_bits_in_every_setup_and_layout(op, every_setup):
    rng, calls, first = seeded("setups", op), [], {}
    for shape in (70_000,), (9000, 5), (9000, 2, 3):
        values = make_values(rng, op, shape, np.dtype("f8"))
        offsets = [*some_offsets(rng, 2000, 150).tolist(), shape[0]]
        for layout in inputs.contiguous, inputs.fortran, inputs.backwards:
            calls.append((shape, layout(values), layout(np.array(offsets))))
    calls.append(("zeros", rng.choice([0.0, -0.0], 70_000), offsets))
    for label in every_setup():
        for key, values, offsets in calls:
            got = cyops.segment_reduce(values, offsets=offsets, op=op)
            assert_same_bits(got, first.setdefault(key, got), (label, inputs.describe(values)))


@pytest.mark.parametrize("width", [(), (1,), (3,), (16,), (64,), (100,)])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_scipys_sparse_product(dtype, width):
    rng = seeded("sparse", dtype, width)
    matrix = sparse.random_array((700, 300), density=0.03, format="csr", dtype=dtype, rng=rng)
    x, scale = inputs.values(rng, (300, *width), dtype), matrix.data.reshape(-1, *[1] * len(width))
    got = cyops.segment_reduce(x, offsets=matrix.indptr, gather=matrix.indices, scale=scale)
    assert_close(got, matrix @ x, rtol=1e-5, atol=1e-4)
    matrix.data[:] = 1
    got = cyops.segment_reduce(x, offsets=matrix.indptr, gather=matrix.indices)
    assert_close(got, matrix @ x, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8"])
@pytest.mark.parametrize("layout", [inputs.contiguous, inputs.strided])
def test_sorted_ids_become_offsets(dtype, layout, threads, must_take):
    must_take("offsets")
    rng = seeded("sorted", dtype)
    for n, pattern in (3, "uniform"), (120, "zipf"), (100, "crowded"):
        ids = np.sort(inputs.indices(rng, 9000, n, dtype, pattern))
        values = rng.normal(size=ids.size)
        Case(values, layout(ids), op="mean").check()
        Case(values, layout(ids), n + 5, op="argmin").check()
        for mode, ignore in itertools.product(inputs.MODES[1:], [None, 1]):
            Case(
                values, layout(ids - ids.dtype.type(1)), n // 2, op="sum", mode=mode, ignore=ignore
            ).check()


@pytest.mark.parametrize("position", [0, 1, 281, 1024, 4500, 8998, 8999])
def test_one_id_out_of_order(position, threads):
    for stray in 0, 40, 89:
        ids = np.arange(9000) // 100
        ids[position] = stray
        Case(np.arange(9000.0), ids, 90, op="sum").check()


def test_sorted_ids_are_checked():
    ids = np.arange(-50, 9000) // 100
    Case(np.ones(ids.size), ids, 90, op="sum", ignore=-1).check()
    with pytest.raises(IndexError, match=exactly("segment_ids[0] = -1 is not in [0, 90)")):
        cyops.segment_reduce(np.ones(ids.size), ids, 90)
    with pytest.raises(IndexError, match=exactly("segment_ids[8950] = 89 is not in [0, 89)")):
        cyops.segment_reduce(np.ones(ids.size), ids, 89, ignore=-1)


@pytest.mark.parametrize("op", OPS)
def test_ids_in_runs_that_are_not_sorted(op, threads, must_take):
    rng, ids = seeded("runs", op), np.arange(30_000) // 300 % 7
    Case(make_values(rng, op, ids.size, np.dtype("f4"), 1e-4), ids, op=op, skipna=True).check()
    if op != "median":
        must_take("runs")


CALLS = [cyops.segment_softmax, cyops.segment_scan]
CALLS += [
    lambda values, op=op, **options: cyops.segment_reduce(values, op=op, **options)
    for op in ("sum", "count", "median")
]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("position", [0, 1, 1024, 7777, 10_000])
def test_the_first_bad_offset_is_reported(position, call, force):
    force(3, grain=SPLIT_ALL)
    before = 6 * position - 6
    for bad, text in [
        (-1, " is not in [0, 60000]"),
        (60_001, " is not in [0, 60000]"),
        *[(before - 1, f", but must not be below the one before, {before}")] * (before > 0),
    ]:
        offsets = np.arange(0, 60_001, 6)
        offsets[position] = bad
        with pytest.raises(ValueError, match=exactly(f"offsets[{position}] = {bad}{text}")):
            call(np.ones(60_000), offsets=offsets)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("error", "match", "change"),
    [
        (TypeError, "exactly one of segment_ids and offsets", {"offsets": None}),
        (TypeError, "exactly one of segment_ids and offsets", {"segment_ids": [0, 0]}),
        (TypeError, "num_segments goes only with segment_ids", {"num_segments": 1}),
        (TypeError, "mode goes only with segment_ids", {"mode": "drop"}),
        (TypeError, "ignore goes only with segment_ids", {"ignore": 0}),
        (TypeError, "offsets has dtype float64", {"offsets": [0.0, 2.0]}),
        (TypeError, "offsets", {"offsets": [False, True]}),
        (ValueError, r"offsets has shape \(0,\)", {"offsets": []}),
        (ValueError, r"offsets has shape \(\)", {"offsets": 2}),
        (ValueError, r"offsets has shape \(1, 2\)", {"offsets": [[0, 2]]}),
        (ValueError, r"offsets\[0\] = 3 ", {"offsets": [3]}),
        (ValueError, rf"offsets\[1\] = {2**64 - 1} ", {"offsets": np.uint64([0, 2**64 - 1])}),
        (ValueError, r"offsets\[1\] = 3 ", {"offsets": [0, 3], "values": np.ones((2, 0))}),
    ],
)
def test_bad_arguments(error, match, change, call):
    arguments = {"values": np.ones(2), "offsets": [0, 2]} | change
    with pytest.raises(error, match=match):
        call(arguments.pop("values"), **arguments)


@pytest.mark.parametrize("op", ["sum", "count", "median"])
def test_bad_gather(op):
    with pytest.raises(IndexError, match=exactly("gather[3] = 2 is not in [0, 2)")):
        cyops.segment_reduce([1, 2], offsets=[1, 2, 4], gather=[9, 0, 1, 2], op=op)
    with pytest.raises(ValueError, match="with offsets it must have one axis"):
        cyops.segment_reduce([1, 2], offsets=[0, 1], gather=[[0]], op=op)


@pytest.mark.parametrize("op", OPS)
def test_a_lone_column_and_packed_ones(op):
    rng = seeded("columns", op)
    for shape in (40, 1), (700, 1), (700, 20):
        values = np.asfortranarray(make_values(rng, op, shape, np.dtype("f4")))
        Case(values, offsets=np.array([0, 9, 9, shape[0]]), op=op).check()
