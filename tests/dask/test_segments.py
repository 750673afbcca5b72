"""cyops.dask.segment_reduce against the call on whole arrays."""

import itertools
import tracemalloc

import dask.array as da
import ml_dtypes
import numpy as np
import pytest

import cyops
import cyops.dask as lazy
from tests.dask.comparing import assert_lazily_equal, check, cut
from tests.oracles import assert_close
from tests.segment import cases

OPS = [op for op in cases.OPS if op != "median"]


def check_in_memory(values, *args, chunks=7, **options):
    """Only the values are lazy."""
    result = lazy.segment_reduce(cut(values, chunks), *args, **options)
    assert_lazily_equal(result, cyops.segment_reduce(values, *args, **options))
    return result


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "f8", ml_dtypes.bfloat16])
def test_segment_reduce(op, dtype, rng):
    values, ids = (rng.random((40, 9)) * 3).astype(dtype), rng.integers(-1, 5, 40)
    check("segment_reduce", values, ids, 7, op, ignore=-1, ddof=1)
    check("segment_reduce", values.T, ids, 7, op, axis=-1, mode="clip", fill_value=True)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("skipna", [False, True])
def test_special_values_and_ids_of_two_axes(op, skipna, rng):
    values = rng.choice([1.0, 2, 3, 3, 3, 3, np.nan, np.inf, -np.inf], (2, 9, 12, 3))
    ids = rng.integers(40, size=(9, 12))
    check("segment_reduce", values, ids, 40, op, axis=1, skipna=skipna)


@pytest.mark.parametrize("op", OPS[:4])
def test_complex_values(op, rng):
    values = rng.random(30) + 1j * rng.random(30)
    check("segment_reduce", values, rng.integers(3, size=30), 4, op)


@pytest.mark.parametrize("op", ["sum", "mean", "argmin"])
def test_gather(op, rng):
    ids, rows = rng.integers(6, size=(2, 12, 13))
    check("segment_reduce", rng.random((2, 16, 9)), ids, 6, op, axis=1, gather=rows)


@pytest.mark.parametrize("dtype", ["i1", "f4"])
def test_scale(dtype, rng):
    values, (ids, rows) = (rng.random((30, 9)) * 99).astype(dtype), rng.integers(6, size=(2, 30))
    for scale in 3, 0.5, np.float64(2), rng.random((30, 1)), rng.random((1, 9), "f4"):
        check("segment_reduce", values, ids, 7, scale=scale, fill_value=1)
        check("segment_reduce", values, ids, 7, gather=rows, scale=scale)


def test_fill_value_and_dtype(rng):
    values, ids = rng.integers(99, size=(30, 9)), rng.integers(3, size=30)
    check("segment_reduce", values, ids, 8, "mean", fill_value=rng.random((8, 9)), dtype="f4")
    check("segment_reduce", values, ids, 8, "min", dtype="i1")
    check("segment_reduce", np.full(30, 2**62), ids, 3, "mean")


@pytest.mark.parametrize("offset", [1e9, 1e15])
def test_variance_far_from_zero(offset, rng):
    values, ids = rng.normal(offset, 1, 500), rng.integers(2, size=500)
    got = lazy.segment_reduce(cut(values), cut(ids), 2, "var").compute()
    assert_close(got, np.array([(values[ids == k] - offset).var() for k in range(2)]))


@pytest.mark.parametrize("op", OPS[4:])
def test_complex_chunks_that_claim_to_be_real(op):
    values = da.ones(4, chunks=2).map_blocks(lambda block: block * 1j, dtype=float)
    with pytest.raises(TypeError, match="complex128"):
        lazy.segment_reduce(values, [0, 1, 0, 1], 2, op).compute()


def test_every_op_is_tested_here():
    with pytest.raises(
        ValueError, match=f"one of {', '.join(OPS[:-1])}, median, quantile, {OPS[-1]},"
    ):
        cyops.segment_reduce([], [], op="")


@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("pattern", ["sorted", "cyclic", "random", "sparse"])
def test_all_ops_at_once_with_ids_in_memory(pattern, skipna, rng):
    values = rng.choice([1.0, 2, 3, 4, 5, np.nan], (9, 200, 8))
    ids = {
        "sorted": np.arange(200) // 3,
        "cyclic": np.arange(200) % 45,
        "random": rng.integers(-1, 70, 200),
        "sparse": rng.integers(3, size=200) * 34,
    }[pattern]
    fills = (rng.random((70, 1)), *[None, 7] * 6)
    options = {"axis": 1, "ignore": -1, "skipna": skipna, "fill_value": fills}
    check_in_memory(values, ids, 70, tuple(OPS), **options)
    check("segment_reduce", values, ids, 70, tuple(OPS), **options)


def test_a_tree_of_several_levels(rng):
    ops = "sum", "var", "argmin", "last"
    check_in_memory(rng.random(3000), rng.integers(3, size=3000), 3, ops, chunks=10)


def test_weights(rng):
    values, ids = rng.integers(9, size=(30, 9)), rng.integers(5, size=30)
    for weights in rng.integers(3, size=30), rng.random((1, 9)), rng.random((30, 9), "f4"):
        check("segment_reduce", values, ids, 6, tuple(cases.WEIGHTED_OPS), weights=weights)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_chunk_far_out_and_of_little_weight(order):
    values, weights = np.array([[1e17, 1, 2], [1e-60, 1, 1]])[:, order]
    got = lazy.segment_reduce(cut(values, 1), [0] * 3, 1, ("var", "mean"), weights=weights)
    assert_lazily_equal(got, (np.array([0.25]), np.array([1.5])))


def test_arguments_are_read_when_the_call_is_made():
    q, ids = np.array([0.0]), np.array([0, 0, 1])
    least = lazy.segment_reduce(da.arange(3), ids, 2, "quantile", q=q)
    q[:], ids[:] = 1, 0
    assert least.compute().tolist() == [[0, 2]]


def test_positions_in_an_unsigned_dtype():
    check_in_memory(np.arange(20.0), np.arange(20) % 3, 3, "argmax", dtype="u1")


def test_times(rng):
    ticks = rng.choice([-(2**63), *rng.integers(-(2**62), 2**62, 20)], (40, 2))
    ops = "count", "mean", "min", "max", "argmax", "first", "last"
    for dtype, skipna in itertools.product(["M8[ns]", "m8[s]"], [False, True]):
        check("segment_reduce", ticks.view(dtype), rng.integers(9, size=40), 10, ops, skipna=skipna)
    check_in_memory(ticks.view("M8[ns]"), np.arange(40) // 7, 9, "median")


def test_offsets(rng):
    values, picks = rng.random((50, 3)), rng.integers(50, size=30)
    for offsets in [3, 3, 7, 14, 14, 15, 28], [0, 30], [9], np.arange(31):
        check_in_memory(values, offsets=offsets, op=("mean", "argmax"))
        check_in_memory(values, offsets=offsets, gather=picks, scale=values[:30, :1])
    check_in_memory(values, offsets=[0, 7, 9, 14], op="median")
    with pytest.raises(ValueError, match=r"offsets\[1\] = 51 is not in \[0, 50\]"):
        lazy.segment_reduce(cut(values), offsets=[0, 51])


def test_several_keys(rng):
    values, keys = rng.random((40, 9)), (np.arange(40)[:, None] // 2, rng.integers(-1, 3, 9))
    options = {"op": ("sum", "last"), "ignore": (None, -1)}
    check_in_memory(values, keys, (20, 3), chunks=(4, 5), **options)
    result = lazy.segment_reduce(cut(values), (cut(keys[0]), keys[1]), (20, 3), **options)
    assert_lazily_equal(result, cyops.segment_reduce(values, keys, (20, 3), **options))


@pytest.mark.parametrize("q", [0.3, [0.9, 0.1]])
def test_quantiles_need_each_segment_in_one_chunk(q, rng):
    values, ids = rng.random((3, 42, 9)), np.arange(42) // 7 * 2 + np.arange(42) % 2
    options = {"op": ("quantile", "mean", "median"), "q": q, "axis": 1, "fill_value": (1, 2, None)}
    want = cyops.segment_reduce(values, ids, 30, **options)
    check_in_memory(values, ids, 30, **options)
    check_in_memory(values, ids % 3, 30, chunks=(2, -1, 4), **options)
    assert_lazily_equal(lazy.segment_reduce(cut(values), cut(ids), 30, **options), want)
    joined = lazy.segment_reduce(cut(values, -1), cut(ids % 3), 30, **options)
    assert_lazily_equal(joined, cyops.segment_reduce(values, ids % 3, 30, **options))
    advice = r"segment 0 lies in several; pass values.rechunk\(\{1: -1\}\)"
    with pytest.raises(ValueError, match=advice):
        lazy.segment_reduce(cut(values), ids % 3, 30, **options)
    with pytest.raises(ValueError, match=advice):
        lazy.segment_reduce(cut(values), cut(ids % 3), 30, **options)[0].compute()


def test_first_and_last_in_chunks_of_unknown_size():
    x = da.arange(40, chunks=7)
    x = x[x % 3 > 0]
    first, last = lazy.segment_reduce(x, x % 2, 2, ("first", "last"))
    assert (first.compute().tolist(), last.compute().tolist()) == ([2, 1], [38, 37])


@pytest.mark.parametrize("shape", [(0, 3), (9, 0)])
def test_nothing_to_reduce(shape):
    check_in_memory(np.ones(shape), np.zeros(shape[0], int), 2, ("max", "count"))
    check_in_memory(np.ones(shape), np.zeros(shape[0], int), 0, "median", mode="drop")


def test_a_bad_id_in_memory_is_raised_by_compute():
    result = lazy.segment_reduce(da.ones(40, chunks=4), np.arange(40), 39)
    with pytest.raises(IndexError, match=r"segment_ids\[39\] = 39 is not in \[0, 39\)"):
        result.compute()


@pytest.mark.parametrize("pattern", ["resample", "cycle", "shuffle"])
def test_a_chunk_pays_only_for_the_segments_that_it_holds(pattern, rng):
    """Four times the chunks and the segments take about four times the tasks and the memory."""

    def costs(chunks):
        days = np.arange(10 * chunks)
        ids = {"resample": days // 10, "cycle": days % chunks, "shuffle": rng.permutation(days)}
        values = da.ones((len(days), 500), chunks=(10, -1))
        result = lazy.segment_reduce(values, ids[pattern], ids[pattern].max() + 1, "mean")
        tracemalloc.start()
        assert (result.compute() == 1).all()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([len(result.dask), peak])

    assert (costs(160) < 6 * costs(40)).all()
