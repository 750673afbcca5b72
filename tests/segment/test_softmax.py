import itertools

import numpy as np
import pytest
from numpy import inf, nan
from numpy.exceptions import AxisError

import cyops
from tests import inputs
from tests.inputs import any_layout, chance, exactly, pick, seeded
from tests.oracles import assert_close, assert_same_bits, kind
from tests.segment import oracles
from tests.segment.cases import other_axes, random_segments, some_offsets


def check(*args, **options):
    got, want = cyops.segment_softmax(*args, **options), oracles.segment_softmax(*args, **options)
    rtol, atol = {2: (None, 2e-6), 4: (2e-6, 2e-6), 8: (1e-11, 1e-11)}[want.itemsize]
    assert_close(got, want, inputs.describe(*args, **options), rtol, atol)


def test_random_calls(threads):
    rng = seeded("softmax")
    for _ in range(200):
        dtype, (segments, shape, _) = pick(rng, inputs.REALS), random_segments(rng)
        before, after = other_axes(rng)
        if kind(dtype) == "f":
            scores = inputs.values(
                rng, before + shape + after, dtype, specials=pick(rng, [0, 0.02])
            )
            inputs.sprinkle(rng, scores, [-inf], pick(rng, [0, 0.3]))
        else:
            scores = inputs.small_values(rng, before + shape + after, dtype)
        axis = len(before) - pick(rng, [0, scores.ndim])
        scores = any_layout(rng, scores, inputs.ARRAY_LAYOUTS)
        check(scores, **segments, axis=axis, log=chance(rng, 0.4))


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("shape", [(60_000,), (2, 90_000), (60_000, 3), (9000, 9)])
def test_offsets_of_every_length(shape, log, threads, must_take):
    must_take("pieces")
    rng, entries = seeded("lengths"), max(shape)
    scores = inputs.values(rng, shape, "f4")
    inputs.sprinkle(rng, scores, [-inf], 0.1)
    offsets = np.array([2, *(3 + np.sort(some_offsets(rng, 3000, 200)).astype(int)), 5000, entries])
    check(scores, offsets=offsets, axis=shape.index(entries), log=log)


@pytest.mark.may_miss("planes", "queues", "copies")
def test_block_edges_and_row_widths(strategy):
    rng = seeded("edges")
    shapes = [(size,) for size in inputs.BLOCK_EDGES]
    for shape in shapes + [(20 if width > 64 else 600, width) for width in inputs.WIDTHS]:
        ids, ignore = inputs.labels(rng, shape[:1], 9, "raise")
        check(inputs.values(rng, shape, "f4"), ids, ignore=ignore, log=chance(rng, 0.4))


@pytest.mark.parametrize("layout", inputs.LAYOUTS)
def test_layouts(layout):
    rng = seeded("layouts")
    check(layout(rng.normal(size=(30, 3))), inputs.indices(rng, 30, 5))
    check(rng.normal(size=(30, 3)), layout(inputs.indices(rng, (30, 3), 5)))


@pytest.mark.parametrize("dtype", inputs.FLOATS, ids=str)
@pytest.mark.parametrize(
    ("scores", "ids", "want"),
    [
        ([-inf, 3, -inf, -inf], [0, 0, 1, 1], [0, 1, 0, 0]),
        ([nan, inf, 5], [-1, -1, 0], [0, 0, 1]),
        ([1, nan, 2, 5], [0, 0, 0, 1], [nan, nan, nan, 1]),
        ([1, inf, 2, 5, inf], [0, 0, 0, 1, 2], [nan, nan, nan, 1, nan]),
        ([nan, 1], [0, -1], [nan, 0]),
        ([], [], []),
    ],
)
def test_special_scores(scores, ids, want, dtype):
    scores, want = np.array(scores, dtype), np.array(want, dtype)
    assert_same_bits(cyops.segment_softmax(scores, ids, ignore=-1), want)
    if -1 not in ids:
        offsets = np.searchsorted(ids, range(4))
        assert_same_bits(cyops.segment_softmax(scores, offsets=offsets), want)
    with np.errstate(all="ignore"):
        logs = np.log(want)
    got = cyops.segment_softmax(scores, ids, ignore=-1, log=True)
    assert_same_bits(got, logs, zero_sign=False)


def test_a_nan_stays_in_its_column():
    assert_close(
        cyops.segment_softmax([[nan, 1], [0, 1]], [0, 0]), np.array([[nan, 0.5], [nan, 0.5]])
    )


def test_booleans_are_labels():
    assert_close(cyops.segment_softmax([1, 1, 1], [True, False, True]), np.array([0.5, 1, 0.5]))


@pytest.mark.parametrize("log", [False, True])
def test_huge_scores(log):
    for dtype in ["f4", "f8"]:
        scores = np.array([1000, 1001, -1000, -1001, 3e38, 3e38, 0, -5000], dtype)
        check(scores, [0, 0, 1, 1, 2, 2, 3, 3], log=log)
        check(scores, offsets=[0, 2, 4, 6, 8], log=log)


def test_small_shares_keep_their_digits():
    scores, ids = np.linspace(-70, 0, 5000, dtype="f4"), np.zeros(5000, int)
    want = oracles.segment_softmax(scores, ids)
    assert_close(cyops.segment_softmax(scores, ids), want, rtol=1e-5, atol=0)
    scores, offsets = seeded("digits").uniform(-40, 40, 5000).astype("f4"), range(0, 5001, 50)
    want = oracles.segment_softmax(scores, offsets=offsets)
    assert_close(cyops.segment_softmax(scores, offsets=offsets), want, rtol=1e-6, atol=0)


def test_long_segments_sum_to_one(threads):
    rng = seeded("long")
    ids = inputs.indices(rng, 500_000, 3, "u1", "crowded")
    shares = cyops.segment_softmax(rng.normal(size=ids.size).astype("f4"), ids)
    assert_close(np.bincount(ids, shares), np.ones(3), rtol=2e-6)


def test_same_bits_in_every_setup_and_layout(every_setup):
    rng, calls, first = seeded("setups"), [], {}
    for dtype, shape in itertools.product(["f2", "f4", "f8"], [(9001,), (1500, 5)]):
        scores, ids = inputs.values(rng, shape, dtype), inputs.indices(rng, shape[0], 13)
        for layout in (inputs.contiguous, inputs.fortran, inputs.backwards):
            calls.append(((dtype, shape), layout(scores), layout(ids)))
    for label in every_setup():
        for (key, scores, ids), log in itertools.product(calls, [False, True]):
            got = cyops.segment_softmax(scores, ids, log=log)
            assert_same_bits(got, first.setdefault((key, log), got), (label, key, log))


@pytest.mark.parametrize(
    ("error", "match", "change"),
    [
        (IndexError, exactly("segment_ids[1] = 2 is not in [0, 2)"), {"num_segments": 2}),
        (IndexError, exactly("segment_ids[0] = -1 is not in [0, 3)"), {"segment_ids": [-1, 2]}),
        (TypeError, "segment_ids", {"segment_ids": [0.0, 1.0]}),
        (ValueError, "segment_ids", {"segment_ids": [0, 1, 2]}),
        (TypeError, "scores.*complex", {"scores": [1j, 1j]}),
        (TypeError, "scores.*object", {"scores": np.ones(2, object)}),
        (TypeError, "scores", {"scores": np.ma.ones(2)}),
        (TypeError, "is on a GPU", {"scores": inputs.GpuArray()}),
        (ValueError, "mode", {"mode": "nearest"}),
        (AxisError, "axis", {"axis": 1}),
        *((e, f"num_segments.*{words}", {"num_segments": n}) for n, e, words in inputs.BAD_SIZES),
    ],
)
def test_bad_arguments(error, match, change):
    with pytest.raises(error, match=match):
        cyops.segment_softmax(**{"scores": np.ones(2), "segment_ids": [0, 2]} | change)
