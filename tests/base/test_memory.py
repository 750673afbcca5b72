"""Everyday jobs give NumPy's answer in one call, with no temporary the size of their input."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import cyops
from cyops import _settings, compat
from cyops._core.base.ext import limit_cache
from tests import inputs
from tests.oracles import assert_close, assert_same_bits

THREADS = 2
SCRATCH_PER_THREAD = 16 * 2**20


@pytest.fixture(autouse=True)
def two_threads():
    """Scratch grows with the thread count, so the limits must not depend on the machine."""
    before = cyops.get_num_threads()
    cyops.set_num_threads(THREADS)
    yield
    cyops.set_num_threads(before)


@pytest.fixture(autouse=True)
def no_cache():
    """A cached block is aligned to a huge page, and newer NumPy counts the untouched gap."""
    limit_cache(0)
    yield
    limit_cache(_settings._cache_bytes())


@pytest.fixture
def rng():
    return inputs.seeded("memory")


def frugally(temporary_bytes, function, *args, **options):
    """Make the call, and require that it takes well under the temporary that it avoids."""
    tracemalloc.start()
    try:
        result = function(*args, **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    if result is not None and not any(result is a for a in (*args, *options.values())):
        peak -= result.nbytes
    assert peak < min(THREADS * SCRATCH_PER_THREAD, 0.6 * temporary_bytes)
    return result


def test_the_measure_sees_a_temporary():
    x = np.ones(100_000)
    with pytest.raises(AssertionError):
        frugally(x.nbytes, lambda: (x + 1).sum(keepdims=True))


@pytest.mark.parametrize("layout", [inputs.contiguous, inputs.fortran])
def test_confusion_matrix(layout, rng):
    truth, predicted = (layout(rng.integers(20, size=(2000, 2000), dtype="u1")) for _ in range(2))
    truth[::7] = 255
    keep = truth != 255
    want = np.bincount(truth[keep].astype(int) * 20 + predicted[keep]).reshape(20, 20)
    args = np.zeros_like(want), (truth, predicted), 1
    assert_same_bits(frugally(truth.nbytes, cyops.scatter_add, *args, ignore=(255, None)), want)


def test_graph_aggregation(rng):
    x = rng.random((500, 8), "f4")
    source, sink = rng.integers(500, size=(2, 300_000))
    weights = rng.random((source.size, 1), "f4")
    want = np.zeros_like(x)
    np.add.at(want, sink, x[source] * weights)
    options = {"gather": source, "scale": weights}
    got = frugally(sink.nbytes, cyops.scatter_add, np.zeros_like(x), sink, x, **options)
    assert_same_bits(got, want)
    got = frugally(sink.nbytes, cyops.segment_reduce, x, sink, 500, **options)
    assert_close(got, want, rtol=1e-5)


@pytest.mark.parametrize("op", ["sum", "var", "argmax", "logsumexp"])
def test_nothing_grows_with_the_entries_of_offsets(op, rng):
    values, picks = rng.random(4_000_000, "f4"), rng.integers(99, size=4_000_000, dtype="i4")
    offsets = [0, 5, 3_000_000, 4_000_000]
    want = cyops.segment_reduce(values[picks], offsets=offsets, op=op)
    options = {"offsets": offsets, "op": op, "gather": picks}
    assert_same_bits(frugally(values.nbytes / 8, cyops.segment_reduce, values, **options), want)


@pytest.mark.parametrize("shape", [(2_000_000,), (250_000, 8), (500, 4000)])
def test_a_median_takes_at_most_one_copy(shape, rng):
    values, ids = rng.random(shape, "f4"), rng.integers(3, size=shape[0])
    got = frugally(values.nbytes * 1.05 / 0.6, cyops.segment_reduce, values, ids, 3, "median")
    assert_close(got, np.stack([np.median(values[ids == k], 0) for k in range(3)]))


def test_attention_with_several_heads(rng):
    x = rng.random((300, 4, 4), "f4")
    source, sink = rng.integers(300, size=(2, 200_000))
    scores = rng.standard_normal((sink.size, 4), "f4")
    exps, totals, want = np.exp(scores.astype("f8")), np.zeros((300, 4)), np.zeros(x.shape)
    np.add.at(totals, sink, exps)
    np.add.at(want, sink, x[source] * (exps / totals[sink])[..., None])
    shares = frugally(scores.nbytes, cyops.segment_softmax, scores, sink, 300)
    options = {"gather": source, "scale": shares[..., None]}
    got = frugally(scores.nbytes, cyops.segment_reduce, x, sink, 300, **options)
    assert_close(got, want.astype("f4"), rtol=1e-5)


def test_embedding_update(rng):
    table, h = rng.random((1000, 16), "f4"), rng.random((30_000, 16), "f4")
    ids, g = rng.integers(1000, size=(30_000, 6)), rng.random((30_000, 6), "f4")
    want = table.copy()
    np.subtract.at(want, ids, h[:, None] * g[..., None])
    got = frugally(h.nbytes, cyops.scatter_sub, table, ids, h[:, None], scale=g[..., None])
    assert_same_bits(got, want)


def test_particle_deposit(rng):
    i, j = rng.integers(-1, 64, size=(2, 200_000, 1), dtype="i4") + np.int32([0, 1])
    i, j, charge = i[:, :, None], j[:, None, :], rng.random((200_000, 2, 2))
    want = np.zeros((64, 64))
    np.add.at(want, (i % 64, j % 64), charge)
    got = frugally(i.nbytes, cyops.scatter_add, np.zeros_like(want), (i, j), charge, mode="wrap")
    assert_same_bits(got, want)


def test_finite_element_assembly(rng):
    nodes, blocks = rng.integers(200, size=(30_000, 6)), rng.random((30_000, 6, 6))
    pairs, want = (nodes[:, :, None], nodes[:, None, :]), np.zeros((200, 200))
    np.add.at(want, pairs, blocks)
    got = frugally(blocks.nbytes, cyops.scatter_add, np.zeros_like(want), pairs, blocks)
    assert_same_bits(got, want)


def test_col2im(rng):
    batch, channels, side = 16, 8, 30
    k, di, dj = np.indices((channels, 3, 3)).reshape(3, -1, 1)
    i, j = np.indices((side, side)).reshape(2, 1, -1)
    index = (slice(None), k, i + di, j + dj)
    cols = rng.random((k.size, side * side, batch), "f4").transpose(2, 0, 1)
    got, want = np.zeros((2, batch, channels, side + 2, side + 2), "f4")
    np.add.at(want, index, cols)
    frugally(cols.nbytes, compat.add.at, got, index, cols)
    assert_same_bits(got, want)


@pytest.mark.parametrize("layout", [inputs.contiguous, inputs.fortran])
def test_k_means_centres(layout, rng):
    points, old = layout(rng.random((300_000, 8), "f4")), rng.random((12, 8), "f4")
    nearest, want = rng.integers(10, size=len(points)), old.copy()
    want[:10] = [points[nearest == k].mean(axis=0, dtype="f8") for k in range(10)]
    args = points, nearest, 12, "mean"
    assert_close(frugally(nearest.nbytes, cyops.segment_reduce, *args, fill_value=old), want)


def test_group_by_variance(rng):
    groups = pd.Categorical.from_codes(rng.integers(-1, 50, 2_000_000), range(50))
    column = pd.Series(rng.normal(1e6, 1, len(groups)))
    column[::11] = np.nan
    assert groups.codes.dtype == np.int8
    want = column.groupby(groups, observed=False).var().to_numpy()
    options = {"op": "var", "ignore": -1, "skipna": True, "ddof": 1}
    got = frugally(groups.codes.nbytes, cyops.segment_reduce, column, groups.codes, **options)
    assert_close(got, want, rtol=1e-7)


def test_queues_into_a_huge_target_stay_within_the_limit(rng, force):
    force(strategy="queues")
    indices, got = rng.integers(50_000_000, size=8_000_000), np.zeros(50_000_000, "f4")
    frugally(indices.nbytes, cyops.scatter_add, got, indices, 1.0)
    assert (got.sum(dtype="f8"), got[indices].min()) == (indices.size, 1)


def test_mixed_dtypes_are_not_widened_whole(rng):
    x, weights = rng.integers(100, size=2_000_000, dtype="u1"), rng.random(2_000_000, "f4")
    want = np.bincount(x, weights)
    assert_same_bits(frugally(x.nbytes, cyops.bincount, x), np.bincount(x))
    assert_same_bits(frugally(x.nbytes, compat.bincount, x, weights), want)
    assert_close(frugally(x.nbytes, cyops.bincount, x, weights), want)
    assert_same_bits(frugally(x.nbytes, cyops.scatter_add, np.zeros(100), x, weights), want)


def test_broadcast_inputs_are_copied_small_if_at_all():
    x = np.broadcast_to(inputs.swapped(np.arange(1000)), (4000, 1000))
    assert_same_bits(frugally(x.size, cyops.bincount, x), np.full(1000, 4000))
    got = frugally(x.size, cyops.scatter_add, np.zeros(1000, int), x, x)
    assert_same_bits(got, np.arange(1000) * 4000)


@pytest.mark.parametrize("axis", [1, -1])
def test_one_hot(axis, rng):
    masks = rng.integers(4, size=(8, 500, 500), dtype="u1")
    want = np.stack([masks == k for k in range(4)], axis)
    assert_same_bits(frugally(masks.nbytes, cyops.one_hot, masks, 4, axis=axis, dtype=bool), want)
    out = np.ones_like(want)
    assert_same_bits(frugally(masks.nbytes, cyops.one_hot, masks, 4, axis=axis, out=out), want)


@pytest.mark.parametrize("dtype", ["i8", "U5", "O", "T"])
def test_counts_of_keys_take_nothing_for_each_entry(dtype):
    keys = np.broadcast_to(np.arange(1000).astype(dtype), (6000, 1000))
    counts = frugally(8 * keys.size, lambda: cyops.value_counts(keys, sort=True)[1])
    assert counts.tolist() == [6000] * 1000


def test_a_histogram_builds_no_ids(rng):
    x, y, weights = rng.random((3, 2_000_000), "f4")
    got = frugally(x.nbytes, lambda: cyops.histogram((x, y), 9, None, weights)[0])
    assert_close(got, np.histogram2d(x.astype(float), y.astype(float), 9, weights=weights)[0])


@pytest.mark.parametrize("op", ["first", "last"])
def test_an_edge_takes_nothing_for_each_entry(op, rng):
    values, ids = rng.random(1_000_000), rng.integers(100, size=1_000_000)
    frugally(ids.nbytes / 4, cyops.segment_reduce, values, ids, 100, op)


@pytest.mark.parametrize("options", [{"fill_value": 7}, {"op": "count"}, {"op": "first"}], ids=str)
def test_offsets_take_nothing_for_each_segment(options, rng):
    offsets = np.arange(3_000_001) // 2
    values = rng.random(offsets[-1], "f4")
    frugally(len(offsets), cyops.segment_reduce, values, offsets=offsets, **options)


@pytest.mark.parametrize("function", [cyops.segment_softmax, cyops.segment_scan])
def test_segments_that_do_not_occur_have_no_states(function, rng):
    scores, ids = rng.random((2000, 10)), np.array([9000, 3, 3, 9000, 0, 0, 0, 5, 77, 3])
    got = frugally(5e6, function, scores, ids, axis=1)
    assert_close(got, function(scores, np.unique_inverse(ids)[1], axis=1))


def test_counts_along_a_short_axis(rng):
    x = rng.integers(2, size=(2_000_000, 2), dtype="u1")
    assert_same_bits(frugally(x.nbytes, cyops.bincount, x, axis=1)[:, 1], x.sum(1, dtype=int))
