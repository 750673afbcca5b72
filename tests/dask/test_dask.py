"""cyops.dask against the calls on whole arrays, and on a cluster of worker processes."""

import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from scipy import stats

import cyops
import cyops.dask as lazy
from tests.dask.comparing import check, cut
from tests.oracles import assert_close, assert_same_bits


def test_importing_cyops_leaves_dask_out():
    code = "import sys, cyops; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("weights", [None, "?", "i1", "u8", "f4", "c8"])
def test_bincount(axis, weights, rng):
    x = rng.integers(-1, 12, (20, 30))
    for shape in x.shape, (30,), (20, 1), ():
        w = weights and np.asarray(rng.random(shape) * 9).astype(weights)
        check("bincount", x, w, 10, 10, axis=axis, ignore=-1)


@pytest.mark.parametrize("method", ["independent", "systematic"])
def test_categorical_under_a_mask(method, rng):
    logits, flags = rng.standard_normal((20, 64)), rng.random((20, 64)) < 0.5
    options = {"num_samples": 9, "method": method, "seed": list(range(20))}
    for mask in flags, flags[0], np.packbits(flags, -1, "little").view("<i4"):
        want = cyops.categorical(logits, mask=mask, **options)
        for given in mask, cut(mask, 1):
            assert_same_bits(lazy.categorical(cut(logits), mask=given, **options).compute(), want)
    with pytest.raises(ValueError, match="needs num_samples"):
        lazy.categorical(cut(logits), method="stratified")


def test_bincount_converts_once():
    x = np.zeros(3000, int)
    check("bincount", x, np.ones(3000, "f2"), 1, 1, "f2")
    check("bincount", x, None, 2, 2, bool, binary_output=True)
    check("bincount", x, None, 2, 2, binary_output=True)
    with pytest.raises(ValueError, match="3000, which does not fit"):
        lazy.bincount(cut(x, 100), None, 1, 1, "i1").compute()


@pytest.mark.parametrize("x", [[], 2, [2, 0], np.zeros((0, 3), int)])
def test_bincount_of_little(x):
    check("bincount", x, None, 3, 3)


def test_minlength_alone_never_drops_a_value():
    check("bincount", np.arange(20), None, 20)
    with pytest.raises(ValueError, match=r"x\[19\] = 19, but must be below minlength = 19"):
        lazy.bincount(da.arange(20, chunks=7), minlength=19).compute()
    with pytest.raises(ValueError, match="must be below"):
        lazy.bincount([0, 2**50], minlength=3).compute()


def test_chunks_of_unknown_size():
    x = da.arange(-5, 20, chunks=7)
    odd = x[x % 2 == 1]
    assert lazy.bincount(odd[odd > 0], 2, 4, 4).compute().tolist() == [0, 2, 0, 2]
    assert lazy.segment_reduce(odd, odd, 2, "max", mode="wrap").compute()[1] == 19
    assert lazy.one_hot(odd, 2).compute().sum() == 1
    with pytest.raises(ValueError, match="do not match"):
        lazy.bincount(x[x > 0], x[x % 7 == 0], 20).compute()
    with pytest.raises(ValueError, match="number of classes"):
        lazy.categorical(odd)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        lazy.segment_reduce(odd, odd, 2, "argmax")
    with pytest.raises(IndexError, match=r"= 19 .*start of chunk \(3,\)"):
        lazy.one_hot(abs(odd), 19, mode="raise").compute()


@pytest.mark.parametrize("left", [[], [2]])
def test_a_filter_leaves_empty_chunks(left):
    x = cut(np.array([-1, -1, *left, -1, -1, -1]), 2)
    x = x[x >= 0].compute_chunk_sizes()
    assert lazy.bincount(x, x, 3).compute().tolist() == [0, 0, sum(left)]
    assert lazy.segment_reduce(x, x, 3).compute().tolist() == [0, 0, sum(left)]
    assert lazy.categorical(x[:, None]).compute().tolist() == [0] * len(left)


def test_infinite_weights_give_no_warning():
    check("bincount", np.zeros(9, int), np.repeat([np.inf, -np.inf], [7, 2]), 1, 1)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_one_hot(axis, rng):
    labels = rng.integers(-1, 6, (10, 20))
    check("one_hot", labels, 5, axis=axis)
    check("one_hot", labels, 5, "on", "off", axis, mode="wrap", ignore=2)
    check("one_hot", 3, 5, dtype="u1")


def test_categorical_follows_the_law_with_a_stream_for_each_chunk():
    probs = np.array([1.0, 0, 3, 4])
    drawn = lazy.categorical(probs=cut(np.tile(probs, (8000, 1)), (1000, 3)), seed=1).compute()
    counts = np.bincount(drawn, minlength=4)
    assert counts[1] == 0
    assert stats.chisquare(counts[probs > 0], 1000 * probs[probs > 0]).pvalue > 1e-4
    assert len({chunk.tobytes() for chunk in drawn.reshape(8, -1)}) == 8


@pytest.mark.parametrize("seed", [None, 5, np.random.default_rng(5)])
def test_a_lazy_draw_is_fixed_once_it_is_made(seed):
    logits = da.zeros((4, 30, 50), chunks=9)
    drawn = lazy.categorical(logits, 3, "i2", seed)
    assert (drawn.shape, drawn.dtype) == ((4, 30, 3), "i2")
    assert_same_bits(drawn.compute(), drawn.compute(scheduler="threads"))
    again = lazy.categorical(logits, 3, "i2", seed)
    assert np.array_equal(*dask.compute(drawn, again)) == isinstance(seed, int)


@pytest.mark.parametrize("count", [None, 2])
def test_a_list_of_seeds_gives_the_draws_of_the_whole_array(count, rng):
    logits, heat = rng.normal(size=(20, 30)), rng.random(20) + 0.5
    options = {"seed": list(range(20)), "top_k": 9, "replace": False, "return_logprobs": True}
    want = cyops.categorical(logits, count, temperature=heat, **options)
    got = lazy.categorical(cut(logits), count, temperature=cut(heat, 3), **options)
    for ours, theirs in zip(dask.compute(*got), want, strict=True):
        assert_same_bits(ours, theirs)


def test_an_array_of_seeds(rng):
    logits, seeds = rng.normal(size=(20, 30)), np.arange(20)
    got = lazy.categorical(cut(logits), 3, None, seeds).compute()
    assert_same_bits(got, cyops.categorical(logits, 3, seed=seeds))


def test_integers_do_not_wrap_on_their_way_to_a_float():
    big, ids = np.full(30, 2**62), np.zeros(30, int)
    check("bincount", ids, big, 1, 1, float)
    check("segment_reduce", big, ids, 1, dtype="f4")
    check("segment_reduce", np.full(30, 99), ids, 1, "prod", dtype=float)
    check("segment_reduce", np.where(np.arange(30) == 29, 0, big), ids, 1, "prod", dtype=float)
    cancelling = np.resize([17 * 10**17 + 1, -17 * 10**17], 30)
    check("bincount", ids, cancelling, 1, 1, float)
    check("segment_reduce", cancelling, ids, 1, dtype=float)
    check("segment_reduce", np.full(30, 200, "u1"), ids, 1, scale=2)


def test_one_row():
    assert lazy.categorical(probs=cut(np.eye(20)[17])).compute() == 17


def spoiled(value, dtype=int):
    array = np.ones((20, 30), dtype)
    array[15, 22] = value
    return array


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("bincount", (spoiled(-2), None, 3, 3), {}),
        ("bincount", (spoiled(-2), None, 3, 3), {"axis": 1}),
        ("one_hot", (spoiled(9), 3), {"mode": "raise", "axis": 0}),
        ("segment_reduce", (np.ones((9, 20, 30)), spoiled(9), 3), {"axis": 1}),
        ("segment_reduce", (np.ones(9), spoiled(1), 3, "count"), {"gather": spoiled(9)}),
        ("segment_reduce", (np.ones((20, 30, 2)), spoiled(1), 3), {"weights": spoiled(-1)}),
        ("categorical", (spoiled(np.nan, float),), {}),
        ("categorical", (spoiled(-np.inf, float)[..., None],), {}),
        ("categorical", (np.ones((20, 30, 2)),), {"top_k": spoiled(-2)}),
    ],
)
def test_an_error_gives_the_position_in_the_whole_array(name, args, options):
    with pytest.raises((IndexError, ValueError), match="15") as want:
        getattr(cyops, name)(*args, **options)
    result = getattr(lazy, name)(*map(cut, args), **{k: cut(v) for k, v in options.items()})
    with pytest.raises(want.type) as got:
        result.compute()
    assert str(got.value) == str(want.value)


ONES = da.ones(10, dtype=int, chunks=3)


@pytest.mark.parametrize(
    ("error", "match", "call"),
    [
        (ValueError, "minlength must be given", lambda: lazy.bincount(ONES)),
        (ValueError, "minlength must be given", lambda: lazy.bincount(ONES, maxlength=3)),
        (TypeError, "must hold integers", lambda: lazy.bincount(ONES / 2, None, 3)),
        (ValueError, "weights has shape", lambda: lazy.bincount(ONES, ONES[1:], 3)),
        (ValueError, "num_segments must be given", lambda: lazy.segment_reduce(ONES, ONES)),
        (ValueError, "op must be", lambda: lazy.segment_reduce(ONES, ONES, 2, "mode")),
        (ValueError, "must match", lambda: lazy.segment_reduce(ONES, ONES[1:], 2)),
        (ValueError, "gather has", lambda: lazy.segment_reduce(ONES, ONES, 2, gather=[0])),
        (ValueError, "scale needs", lambda: lazy.segment_reduce(ONES, ONES, 2, "max", scale=2)),
        (TypeError, "fill_value", lambda: lazy.segment_reduce(ONES, ONES, 2, fill_value=0.5)),
        (ValueError, "depth", lambda: lazy.one_hot(ONES, -1)),
        (NotImplementedError, "out", lambda: lazy.one_hot(ONES, 2, out=np.ones((10, 2)))),
        (TypeError, "exactly one", lambda: lazy.categorical()),
        (ValueError, "top_p", lambda: lazy.categorical(ONES, top_p=2)),
        (ValueError, "list of 1", lambda: lazy.categorical(ONES, seed=[1])),
    ],
)
def test_bad_arguments_fail_before_any_computing(error, match, call):
    with pytest.raises(error, match=match):
        call()


@pytest.mark.slow
def test_on_worker_processes(rng):
    labels, values = rng.integers(50, size=100_000), rng.random((100_000, 3))
    x, v = cut(labels, 9000), cut(values, 9000)
    drawn = lazy.categorical(v, seed=3)
    here = drawn.compute()
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        counts, spread, (lasts, medians), codes, there = dask.compute(
            lazy.bincount(x, None, 50, 50),
            lazy.segment_reduce(v, x, 50, "std"),
            lazy.segment_reduce(v, np.arange(100_000) // 5, 20_000, ("last", "median")),
            lazy.one_hot(x, 50, dtype=bool),
            drawn,
            scheduler=client,
        )
        (keys, tallies), binned, ids = dask.compute(
            lazy.value_counts(x.astype("U2"), sort=True),
            lazy.histogram(v, 7, (0, 1))[0],
            lazy.bucketize(x, [0, 10, 49]),
            scheduler=client,
        )
        with pytest.raises(IndexError, match=r"indices\[100000\] = 50 is not in \[0, 50\)"):
            lazy.one_hot(da.append(x, [50]), 50, mode="raise").sum().compute(scheduler=client)
    assert_same_bits(counts, np.bincount(labels))
    assert_close(spread, np.stack([values[labels == k].std(axis=0) for k in range(50)]))
    assert_same_bits(lasts, values[4::5])
    assert_same_bits(medians, np.median(values.reshape(-1, 5, 3), 1))
    assert_same_bits(codes, labels[:, None] == np.arange(50))
    assert_same_bits(there, here)
    assert_same_bits(tallies, counts[keys.astype(int)])
    assert_same_bits(binned, np.histogram(values, 7, (0, 1))[0])
    assert_same_bits(ids, (labels >= 10).astype(int))
