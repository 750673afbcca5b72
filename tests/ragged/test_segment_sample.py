"""segment_sample against the exact law of each segment."""

import numpy as np
import pytest

import cyops
from tests import inputs, laws
from tests.inputs import exactly, seeded
from tests.oracles import assert_same_bits

LENGTHS = [1, 2, 31, 32, 33, 70, 190, 512, 513, 3000]


def some_weights(length):
    weights = seeded(length).random(length) ** 3
    weights[1::3] = 0
    return weights


def among_others(weights, dtype="f8"):
    """As row 1, between bad weights that no call may read."""
    return [0, 5, 5 + len(weights), 45 + len(weights)], np.r_[
        [-1] * 5, weights, [np.nan] * 40
    ].astype(dtype)


@pytest.fixture(params=["tiles", "search", "alias"])
def way(request, force, must_take):
    force(
        direct=request.param == "tiles",
        strategy=None if request.param == "tiles" else request.param,
    )
    must_take(request.param)
    return {"tiles": 20, "search": 25, "alias": 5000}[request.param]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "length",  # long segments that are chosen many times are drawn from all at once
    [pytest.param(n, marks=[pytest.mark.may_miss("tiles")] * (n > 192)) for n in LENGTHS],
)
def test_weighted_law(length, dtype, way):
    offsets, probs = among_others(some_weights(length), dtype)
    offsets = np.pad(offsets, (0, 400), "edge")  # among fewer, short ones would be too
    drawn = cyops.segment_sample(
        offsets, way, probs=probs, rows=np.ones(200_000 // way, int), seed=1
    )
    laws.assert_law(drawn - 5, laws.normalised(probs[5 : 5 + length]))


@pytest.mark.parametrize("length", [7, 40])
@pytest.mark.parametrize("weighted", [False, True])
def test_draws_are_independent(length, weighted):
    weights = some_weights(length) if weighted else np.ones(length)
    rows = np.zeros((100_000, 2), int)
    drawn = cyops.segment_sample(
        [0, length], 2, probs=weights if weighted else None, rows=rows, seed=2
    )
    laws.assert_independent(drawn[:, 0, 0], drawn[:, 0, 1], laws.normalised(weights))
    laws.assert_independent(drawn[:, 0, 0], drawn[:, 1, 0], laws.normalised(weights))


@pytest.mark.parametrize("length", [5, 100, 600])
def test_a_rare_weight(length):
    probs = np.ones(length, "f4")
    probs[-1] = 1e-4 * length
    drawn = cyops.segment_sample([0, length], 10, probs=probs, rows=np.zeros(100_000, int), seed=3)
    laws.assert_share(drawn == length - 1, laws.normalised(probs)[-1])


@pytest.mark.parametrize("word", laws.EXTREME_WORDS)
@pytest.mark.parametrize("length", [3, 40, 99, 700])
def test_extreme_uniforms_never_reach_a_weight_of_zero(word, length, random_words, way):
    probs = np.r_[0, some_weights(length), 0]
    random_words(word)
    assert probs[cyops.segment_sample([0, len(probs)], way, probs=probs)].all()
    assert 2 <= cyops.segment_sample([2, 2 + length]).item() < 2 + length


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 3e38), ("f4", 1e-44), ("f8", 1e308), ("f8", 5e-323)]
)
@pytest.mark.parametrize("length", [4, 80])
def test_weights_at_the_limits(dtype, scale, length):
    probs = (np.arange(length) % 2 * scale).astype(dtype)
    drawn = cyops.segment_sample([0, length], 10, probs=probs, rows=np.zeros(5000, int), seed=4)
    laws.assert_law(drawn, laws.normalised(np.arange(length) % 2))


def test_each_of_many_segments(threads):
    rng = seeded()
    offsets = np.r_[3, 3 + rng.choice([0, 1, 2, 9, 32, 33, 100, 600], 300).cumsum()]
    probs = rng.random(offsets[-1]) * (rng.random(offsets[-1]) < 0.5)
    for weights in None, probs:
        live = np.diff(
            np.r_[0, (np.ones(len(probs)) if weights is None else probs > 0).cumsum()][offsets]
        )
        for count, replace in (1, True), (3, True), (40, True), (1, False), (12, False):
            drawn = cyops.segment_sample(offsets, count, probs=weights, replace=replace, seed=5)
            made = np.arange(count) < (count * (live > 0) if replace else live)[:, None]
            assert_same_bits(drawn != -1, made)
            assert_same_bits(np.searchsorted(offsets, drawn[made], "right") - 1, made.nonzero()[0])
            assert weights is None or probs[drawn[made]].all()
            assert replace or len(set(drawn[made])) == made.sum()


@pytest.mark.parametrize("length", [1, 6, 1000])
def test_uniform_law(length):
    laws.assert_uniform(cyops.segment_sample([4, 4 + length], laws.DRAWS, seed=6) - 4, length)


@pytest.mark.parametrize("replace", [True, False])
def test_a_uniform_draw_takes_no_time_for_its_segments_length(replace):
    drawn = cyops.segment_sample([7, 7 + 3 * 2**60], 100_000, replace=replace, seed=7) - 7
    laws.assert_uniform(drawn >> 60, 3)
    laws.assert_uniform(drawn % 64, 64)


@pytest.mark.parametrize("probs", [None, [6, 3, 0, 1, 2]])
@pytest.mark.parametrize("count", [2, 4])
def test_law_without_replacement(probs, count):
    rows = np.zeros(100_000, int)
    drawn = cyops.segment_sample([0, 5], count, probs=probs, rows=rows, replace=False, seed=8)
    laws.assert_enumerated(drawn, laws.log(probs or [1] * 5))


@pytest.mark.parametrize("length", [7, 8, 9, 127, 128, 129])
@pytest.mark.parametrize(("dtype", "unit"), [("f4", 1), ("f8", 1e308), ("f8", 1e-310)])
def test_short_segments_without_replacement(length, dtype, unit, force, must_take):
    must_take("tiles")
    offsets, probs = among_others((0.1 + 0.9 * some_weights(length)) * unit, dtype)
    probs[6:-40:3] = 0
    weights, results = probs[5:-40] / unit, []
    for threads in 1, 3:
        force(threads, grain=100)
        results.append(
            cyops.segment_sample(offsets, 140, probs=probs, rows=[1] * 900, replace=False, seed=3)
        )
    assert_same_bits(*results)
    possible = np.count_nonzero(weights)
    assert (results[0][:, possible:] == -1).all()
    laws.assert_successive(results[0][:, :possible] - 5, weights)


def test_long_segments_without_replacement():
    weights = np.arange(2000) % 3
    drawn = cyops.segment_sample(
        [0, 2000], 300, probs=weights, rows=[0] * 300, replace=False, seed=9
    )
    laws.assert_successive(drawn, weights)
    drawn = cyops.segment_sample([0, 500], 500, rows=[0] * 200, replace=False, seed=9)
    laws.assert_successive(drawn, np.ones(500))


def test_an_edge_of_weight_zero_is_not_drawn():
    drawn = cyops.segment_sample([0, 4], 4, probs=[6, 3, 1, 0], replace=False)[0]
    assert (sorted(drawn[:3]), drawn[3]) == ([0, 1, 2], -1)


@pytest.mark.parametrize("probs", [None, [1, 1]])
def test_shapes(probs):
    def shape(*args, **options):
        return cyops.segment_sample([0, 1, 2], *args, probs=probs, **options).shape

    assert [shape(), shape(3), shape(0), shape(0, replace=False)] == [(2,), (2, 3), (2, 0), (2, 0)]
    assert [shape(rows=[]), shape(4, rows=[[0, 1, 1]]), shape(2, rows=1)] == [(0,), (1, 3, 4), (2,)]
    assert cyops.segment_sample([0, 1, 2], probs=probs, rows=1) == np.int64(1)
    assert cyops.segment_sample([1], 2, probs=probs, rows=[-1]).tolist() == [[-1, -1]]
    assert cyops.segment_sample([1], probs=probs).shape == (0,)


def test_the_same_draws_everywhere(every_setup):
    rng = seeded()
    offsets = np.r_[0, rng.choice([0, 5, 40, 700], 200).cumsum()]
    probs, rows = rng.random(offsets[-1], "f4"), rng.integers(-1, 200, 1500)

    def draws():
        return [
            cyops.segment_sample(
                offsets, count, probs=weights, rows=chosen, replace=replace, seed=1
            )
            for weights in (None, probs)
            for count, replace in ((2, True), (50, True), (6, False))
            for chosen in (rows, np.diff(offsets).argmax())
        ]

    want = draws()
    for setup in every_setup():
        for pair in zip(draws(), want, strict=True):
            assert_same_bits(*pair, setup)


@pytest.mark.parametrize("layout", [*inputs.VALUE_KEEPING_LAYOUTS, inputs.as_pandas])
@pytest.mark.parametrize("dtype", ["f4", "f2", "u1", "?", inputs.BFLOAT16], ids=str)
def test_layouts_and_dtypes(layout, dtype):
    rng = seeded()
    offsets = np.r_[0, rng.choice([0, 5, 40, 700], 30).cumsum()]
    probs, rows = rng.integers(5, size=offsets[-1]).astype(dtype), rng.integers(-1, 30, 99)
    want = cyops.segment_sample(offsets, 3, probs=probs.astype("f4"), rows=rows, seed=1)
    given = probs if dtype == inputs.BFLOAT16 else layout(probs)
    got = cyops.segment_sample(
        layout(offsets.astype("u4")), 3, probs=given, rows=layout(rows.astype("i1")), seed=1
    )
    assert_same_bits(got, want)


def test_only_the_rows_asked_for_are_checked():
    assert cyops.segment_sample([9, -4, 1, 2, 0], probs=[np.nan, 1], rows=[2]).tolist() == [1]


@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
@pytest.mark.parametrize("length", [3, 50, 900])
@pytest.mark.parametrize(
    "options", [{}, {"num_samples": 0}, {"num_samples": 99}, {"num_samples": 2, "replace": False}]
)
def test_a_bad_weight(bad, length, options, threads):
    probs = np.full(200 * length, 5.0)
    probs[[101 * length - 1, -1]] = bad
    message = f"probs[{101 * length - 1}] = {bad}, but must be finite and non-negative"
    with pytest.raises(ValueError, match=exactly(message)):
        cyops.segment_sample(np.arange(201) * length, probs=probs, **options)


@pytest.mark.parametrize(("offsets", "options", "kind", "message"), [
    ([0, 2, 1], {}, ValueError, r"offsets\[2\] = 1, but must not be below the one before, 2"),
    ([-1, 2], {}, ValueError, r"offsets\[0\] = -1 is not in"),
    (np.array([0, 2**63], "u8"), {}, ValueError, r"offsets\[1\] = 9223372036854775808 is not in"),
    ([0, 3], {"probs": [1, 1]}, ValueError, r"offsets\[1\] = 3 is not in \[0, 2\]"),
    ([], {}, ValueError, "offsets has shape"),
    ([0.0, 1.0], {}, TypeError, "offsets has dtype float64"),
    ([0, 1], {"rows": [0, 1]}, IndexError, r"rows\[1\] = 1 is not in \[0, 1\)"),
    ([0, 1], {"rows": -2}, IndexError, r"rows = -2 is not in \[0, 1\)"),
    ([0, 1], {"rows": [True]}, TypeError, "np.nonzero"),
    ([0, 1], {"probs": [[1]]}, ValueError, "probs has shape"),
    ([0, 1], {"probs": [1j]}, TypeError, "must be real"),
    ([0, 1], {"num_samples": -1}, ValueError, "must be non-negative"),
    ([0, 1], {"num_samples": 2**50}, MemoryError, "num_samples is"),
])  # fmt: skip
def test_errors(offsets, options, kind, message):
    with pytest.raises(kind, match=message):
        cyops.segment_sample(offsets, **options)


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("offsets", [[0, 700, 700, 5000, 5040], [3950, 3990, 3990, 4100, 4130]])
def test_segments_that_are_chosen_again_and_again(count, offsets, force):
    probs = some_weights(5040)
    rows = seeded("again").integers(-1, 4, size=(30_000, 2))
    drawn = cyops.segment_sample(offsets, count, probs=probs, rows=rows, seed=5)
    assert (drawn[(rows == -1) | (rows == 1)] == -1).all()
    for row in 0, 2, 3:
        start, end = offsets[row : row + 2]
        laws.assert_law(drawn[rows == row] - start, laws.normalised(probs[start:end]))
    force(3, grain=1)
    assert_same_bits(cyops.segment_sample(offsets, count, probs=probs, rows=rows, seed=5), drawn)
    probs[4000] = -1
    with pytest.raises(ValueError, match=r"probs\[4000\]"):
        cyops.segment_sample(offsets, count, probs=probs, rows=rows)


@pytest.mark.parametrize("draws", [2, 33, 64, 117, 128, 129])
@pytest.mark.parametrize("replace", [True, False])
def test_segments_that_take_other_methods_than_the_longest(draws, replace):
    for longest in [*range(1, 40), 64, 65, 128, 129, 513, 600]:
        offsets = np.r_[0, np.arange(1, longest + 1).cumsum()]
        drawn = cyops.segment_sample(
            offsets, draws, probs=np.ones(offsets[-1]), replace=replace, seed=0
        )
        wanted = np.arange(draws) < (draws if replace else np.diff(offsets)[:, None])
        inside = (offsets[:-1, None] <= drawn) & (drawn < offsets[1:, None])
        assert np.where(wanted, inside, drawn == -1).all()
