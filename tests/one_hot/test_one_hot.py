import itertools

import numpy as np
import pytest
from numpy.exceptions import AxisError

import cyops
from tests import inputs, oracles
from tests.inputs import any_layout, chance, exactly, pick, seeded
from tests.oracles import assert_same_bits


def check(indices, depth, on, off, axis=-1, out_layout=None, **options):
    want = oracles.one_hot(indices, depth, on, off, axis, on.dtype, **options)
    if out_layout:
        options["out"] = out_layout(inputs.values(seeded("stale"), want.shape, want.dtype))
    got = cyops.one_hot(indices, depth, on, off, axis, **options)
    assert got is options["out"] if out_layout else got.flags.c_contiguous
    assert_same_bits(got, want, inputs.describe(indices, depth, on, off, axis, **options))


def test_random_calls(threads):
    rng = seeded("one_hot")
    layouts = [layout for layout in inputs.WRITABLE_LAYOUTS if layout is not inputs.swapped]
    for _ in range(500):
        dtype, mode = pick(rng, inputs.NUMBERS + inputs.OPAQUE), pick(rng, inputs.MODES)
        depth = pick(rng, [1, 2, 3, 10, 33, 300])
        indices, ignore = inputs.labels(rng, inputs.entry_shape(rng), depth, mode)
        on, off = (inputs.values(rng, (), dtype, specials=0.3) for _ in range(2))
        off = np.zeros_like(off) if chance(rng, 0.4) else off
        axis = int(rng.integers(-indices.ndim - 1, indices.ndim + 1))
        out_layout = pick(rng, layouts) if chance(rng, 0.4) else None
        indices = any_layout(rng, indices, inputs.ARRAY_LAYOUTS)
        check(indices, depth, on, off, axis, out_layout, mode=mode, ignore=ignore)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8", "c16", "S3"])
def test_block_edges_and_depths(dtype, threads):
    rng, (on, off) = seeded("edges", dtype), np.array([7, 2]).astype(dtype)
    sizes = [(size, 5) for size in inputs.BLOCK_EDGES] + [(70, depth) for depth in inputs.WIDTHS]
    for (size, depth), axis in itertools.product([*sizes, (3, 70_000)], [0, 1]):
        indices, ignore = inputs.labels(rng, (size,), depth, "drop")
        check(indices, depth, np.array(on, dtype), np.array(off, dtype), axis, ignore=ignore)


@pytest.mark.parametrize("dtype", ["?", "f2", "f4", "i8", "S4", "c16"])
@pytest.mark.parametrize("mode", inputs.MODES)
def test_long_channels(dtype, mode, threads):
    rng = seeded("channels", dtype, mode)
    on, off = np.array(7).astype(dtype), np.array(0).astype(dtype)
    shapes = [((3, 1024), 1), ((2, 33, 41), 16), ((2, 1500), 128), ((1, 2**18 + 1500), 2)]
    for (shape, depth), out_layout in itertools.product(shapes, [None, inputs.contiguous]):
        indices, ignore = inputs.labels(rng, shape, depth, mode)
        check(indices, depth, on, off, 1, out_layout, mode=mode, ignore=ignore)


def test_a_bad_label_in_a_long_channel(threads):
    labels = np.zeros((2, 5000), int)
    labels[1, 4999] = 256
    assert cyops.one_hot(labels, 3, axis=1).sum() == labels.size - 1
    with pytest.raises(IndexError, match=exactly("indices[1, 4999] = 256 is not in [0, 3)")):
        cyops.one_hot(labels, 3, axis=1, mode="raise")


@pytest.mark.parametrize("layout", inputs.LAYOUTS)
def test_layouts(layout):
    for axis in range(3):
        indices = layout(inputs.indices(seeded("layouts"), (5, 7), 4))
        check(indices, 4, np.float32(1), np.float32(0), axis)


def test_same_bits_in_every_setup(every_setup):
    indices, _ = inputs.labels(seeded("setups"), (3, 5001), 7, "drop", "u1")
    wants = [oracles.one_hot(indices, 7, 1, 0, axis, "f4") for axis in range(3)]
    for label in every_setup():
        for axis, want in enumerate(wants):
            assert_same_bits(cyops.one_hot(indices, 7, axis=axis), want, label)


@pytest.mark.parametrize(
    ("indices", "depth", "options", "want"),
    [
        ([1, -1, 2], 2, {}, [[0, 1], [0, 0], [0, 0]]),
        ([1, -100, 0], 2, {"mode": "raise", "ignore": -100}, [[0, 1], [0, 0], [1, 0]]),
        ([-1, 4], 3, {"mode": "wrap"}, [[0, 0, 1], [0, 1, 0]]),
        ([-1, 4], 3, {"mode": "clip"}, [[1, 0, 0], [0, 0, 1]]),
        ([0, 1], 2, {"ignore": 0}, [[0, 0], [0, 1]]),
        ([2], 3, {"axis": None}, [[0, 0, 1]]),
        ([2], 3, {"axis": 0}, [[0], [0], [1]]),
        (1, np.array(3), {}, [0, 1, 0]),
        ([True, False], np.uint8(2), {}, [[0, 1], [1, 0]]),
        (np.int8([-1]), 256, {}, np.zeros((1, 256))),
        ([2**32], 1, {}, [[0]]),
        ([], 3, {}, np.zeros((0, 3))),
        ([0, 1], 0, {}, np.zeros((2, 0))),
    ],
)
def test_examples(indices, depth, options, want):
    assert_same_bits(cyops.one_hot(indices, depth, **options), np.float32(want))


DAY, NAT = np.datetime64("2020-01-01"), np.datetime64("NaT", "D")


@pytest.mark.parametrize(
    ("on", "off", "dtype", "want"),
    [
        (None, None, None, np.float32([0, 1])),
        *((None, None, dtype, np.array([0, 1]).astype(dtype)) for dtype in inputs.NUMBERS),
        (True, None, None, [False, True]),
        (None, True, None, [True, True]),
        (5, None, None, np.int32([0, 5])),
        (None, -(2**31), None, np.int32([-(2**31), 1])),
        (2**31, None, None, np.int64([0, 2**31])),
        (1, -(2**31) - 1, None, np.int64([-(2**31) - 1, 1])),
        (0.9, 0.1, None, np.float32([0.1, 0.9])),
        (None, -0.0, None, np.float32([-0.0, 1])),
        (0.0, -np.inf, None, np.float32([-np.inf, 0])),
        (0.1j, None, None, np.complex128([0, 0.1j])),
        (True, 2, None, np.int32([2, 1])),
        (1, 0.5, None, np.float32([0.5, 1])),
        (0.1, 1j, None, np.complex128([1j, 0.1])),
        (np.float64(0.1), None, None, np.float64([0, 0.1])),
        (None, np.array(3, "u2"), None, np.uint16([3, 1])),
        (np.True_, None, None, [False, True]),
        (np.float16(2), 0.1, None, np.float16([0.1, 2])),
        (200, np.uint8(1), None, np.uint8([1, 200])),
        (np.array(1, "n"), np.array(2, "q"), None, np.int64([2, 1])),
        ("yes", "n", None, ["n", "yes"]),
        (b"y", b"no", None, [b"no", b"y"]),
        (np.str_("y"), np.array("no", "U4"), None, np.array(["no", "y"], "U4")),
        (DAY, NAT, None, [NAT, DAY]),
        (0.1, None, "f8", [0, 0.1]),
        (np.int64(3), np.uint8(2), "i2", np.int16([2, 3])),
        (np.float64(0.1), np.int8(2), "f2", np.float16([2, 0.1])),
        (2**64 - 1, True, "u8", np.uint64([1, 2**64 - 1])),
        ("yes", "n", str, ["n", "yes"]),
        (b"y", b"no", bytes, [b"no", b"y"]),
        (b"y", b"", "S4", np.array([b"", b"y"], "S4")),
    ],
)
def test_values_and_dtype(on, off, dtype, want):
    assert_same_bits(cyops.one_hot(1, 2, on, off, -1, dtype), np.asarray(want))


@pytest.mark.parametrize("dtype", ["u1", "f2", ">f8", "?"])
def test_out_sets_the_dtype_and_only_it_is_written(dtype):
    for options in ({}, {"dtype": dtype}):
        base = np.ones((2, 5), dtype)
        cyops.one_hot([1, -1], 2, out=base[:, 1::2], **options)
        assert base.tolist() == [[1, 0, 1, 1, 1], [1, 0, 1, 0, 1]]


def test_out_may_overlap_the_inputs(threads):
    out = inputs.indices(seeded("overlap"), (3000, 4), 4)
    out[0, :2] = 3, 2
    indices, on, off = out.ravel()[:3000], out[0, 0, ...], out[0, 1, ...]
    want = oracles.one_hot(indices, 4, 3, 2, -1, out.dtype)
    assert_same_bits(cyops.one_hot(indices, 4, on, off, out=out), want)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_bad_index_leaves_out_unchanged(axis, threads):
    indices = np.zeros(2_000_000, np.uint8)
    out = np.full((indices.size, 2) if axis else (2, indices.size), 7, np.uint8)
    for position in [1_999_999, 4096]:
        indices[position] = 2
        with pytest.raises(IndexError, match=exactly(f"indices[{position}] = 2 is not in [0, 2)")):
            cyops.one_hot(indices, 2, axis=axis, mode="raise", out=out)
        assert (out == 7).all()


@pytest.mark.parametrize(
    ("error", "match", "change"),
    [
        (IndexError, exactly("indices = -1 is not in [0, 2)"), {"indices": -1, "mode": "raise"}),
        (
            IndexError,
            exactly("indices[0, 1] = 5 is not in [0, 2)"),
            {"indices": np.asfortranarray([[0, 5], [6, 0]]), "axis": 0, "mode": "raise"},
        ),
        (IndexError, exactly("indices[0] = 1 is not in [0, 0)"), {"depth": 0, "mode": "wrap"}),
        (IndexError, exactly("indices[0] = 1 is not in [0, 0)"), {"depth": 0, "mode": "clip"}),
        (TypeError, "indices.*float64", {"indices": [1.5, 1.0]}),
        (TypeError, "indices", {"indices": np.ma.array([0])}),
        (TypeError, "is on a GPU", {"indices": inputs.GpuArray()}),
        *((error, f"depth.*{words}", {"depth": n}) for n, error, words in inputs.BAD_SIZES),
        (MemoryError, str(2**44), {"depth": 2**44}),
        (MemoryError, str(2**62), {"depth": 2**62}),
        (AxisError, "axis", {"axis": 2}),
        (AxisError, "axis", {"axis": -3}),
        (ValueError, "mode", {"mode": "nearest"}),
        (TypeError, "ignore", {"ignore": 0.5}),
        (TypeError, "on_value", {"on_value": np.float32(1), "off_value": np.float64(0)}),
        (TypeError, "off_value", {"on_value": np.int32(1), "off_value": 0.5}),
        (TypeError, "on_value|off_value", {"on_value": "a", "off_value": 0}),
        (ValueError, "off_value", {"on_value": np.uint8(1), "off_value": -1}),
        ((TypeError, ValueError), "off_value", {"on_value": "yes"}),
        ((TypeError, ValueError), "on_value", {"off_value": NAT}),
        ((TypeError, ValueError), "on_value", {"dtype": "S3"}),
        (ValueError, "on_value.*must be a scalar", {"on_value": [1]}),
        (ValueError, "off_value.*must be a scalar", {"off_value": np.zeros(2)}),
        (TypeError, "on_value", {"on_value": np.float32(1), "dtype": "i4"}),
        (TypeError, "on_value", {"on_value": 1j, "dtype": "f4"}),
        (TypeError, "on_value", {"on_value": 1, "dtype": bool}),
        (ValueError, "on_value", {"on_value": np.int64(128), "dtype": "i1"}),
        (ValueError, "on_value", {"on_value": 2**70}),
        (ValueError, "on_value", {"on_value": 1e39}),
        (ValueError, "off_value", {"off_value": -1e9, "dtype": "f2"}),
        (ValueError, "on_value", {"on_value": "yes", "off_value": "no", "dtype": "U2"}),
        (TypeError, "object", {"on_value": 1, "off_value": 0, "dtype": object}),
        (TypeError, "object", {"on_value": {}, "off_value": {}}),
        (TypeError, "out", {"out": [[7, 7], [7, 7]]}),
        (TypeError, "out", {"out": np.ma.ones((2, 2))}),
        (TypeError, "out", {"out": np.ones((2, 2)), "dtype": "f4"}),
        (TypeError, "on_value", {"out": np.ones((2, 2), int), "on_value": 0.5}),
        (ValueError, "out", {"out": np.ones((2, 3))}),
        (ValueError, "out", {"out": np.ones(4)}),
        (ValueError, "out", {"out": inputs.read_only(np.ones((2, 2)))}),
        (ValueError, "out", {"out": np.lib.stride_tricks.as_strided(np.ones(4), (2, 2), (0, 8))}),
    ],
)
def test_bad_arguments(error, match, change):
    before = np.array(change.get("out"))
    with pytest.raises(error, match=match):
        cyops.one_hot(**{"indices": [1, 0], "depth": 2} | change)
    assert np.array_equal(before, change.get("out"))


@pytest.mark.parametrize("code", ["l", "q", ">i4", "<i4"])
def test_the_result_has_the_very_dtype(code):
    codes = cyops.one_hot([1], 2, dtype=code)
    assert (codes.dtype.char, codes.dtype.str) == (np.dtype(code).char, np.dtype(code).str)
    assert codes.tolist() == [[0, 1]]


@pytest.mark.parametrize("dtype", ["?", "f2", "f4", "i8", "c16"])
@pytest.mark.parametrize("mode", inputs.MODES)
def test_channels_of_any_length(dtype, mode, threads, must_take):
    must_take("marking")
    rng, (on, off) = seeded("channels", dtype, mode), np.array([1, 0], dtype)
    for shape, axis, depth in [
        ((70_000,), 0, 3),
        ((90, 40), 1, 2),
        ((5, 1025), 1, 9),
        ((999,), 1, 1),
    ]:
        for _ in range(3):
            indices, ignore = inputs.labels(rng, shape, depth, mode)
            check(any_layout(rng, indices), depth, on, off, axis, mode=mode, ignore=ignore)


@pytest.mark.parametrize(
    ("on", "off", "dtype"),
    [(5, 1, "i4"), (200, -1, "i4"), (0.9, 0.1, "f4"), (np.int8(-3), np.int8(2), "i1")],
)
def test_plain_values_give_their_dtype(on, off, dtype):
    want = np.array([[off, on], [off, off]], dtype)
    assert_same_bits(cyops.one_hot(np.array([1, 2]), 2, on, off), want)


@pytest.mark.parametrize("dtype", ["f4", "c16", "S16"])
@pytest.mark.parametrize("stray", [1, -1, 256, 2**32 + 1])
def test_channels_of_wide_labels(dtype, stray):
    labels, (off, on) = np.arange(5000) % 3, np.array([5, 7]).astype(dtype)
    labels[4000] = stray
    want = np.where(labels == np.arange(3)[:, None], on, off)
    assert (cyops.one_hot(labels, 3, on, off, axis=0) == want).all()


def test_a_large_sparse_out():
    labels, out = np.arange(2200) * 7 % 2100 - 5, np.full((2200, 2000), 9, np.float32)
    assert (cyops.one_hot(labels, 2000, out=out) == (labels[:, None] == np.arange(2000))).all()


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "f8", "c16"])
@pytest.mark.parametrize("mode", inputs.MODES)
def test_one_or_two_classes(dtype, mode, threads):
    rng, (on, off) = seeded("binary", dtype, mode), np.array([7, 0]).astype(dtype)
    for depth, axis, kind in itertools.product([1, 2], [0, 1, 2], ["i1", "i4", "i8"]):
        indices, ignore = inputs.labels(rng, (3, 1501), depth, mode, np.dtype(kind))
        check(indices, depth, np.array(on), np.array(off), axis, mode=mode, ignore=ignore)


@pytest.mark.parametrize("dtype", ["u1", "f4", "S5", "c16"])
def test_streamed(dtype, threads, force, must_take):
    force(strategy="streaming")
    must_take("streaming")
    rng, on, off = seeded("streamed", dtype), np.array(7).astype(dtype), np.array(2).astype(dtype)
    shapes = [((9001,), 7, -1), ((50, 3), 40, 1), ((9,), 20_001, -1), ((2, 20_003), 3, 1)]
    for (shape, depth, axis), out_layout in itertools.product(shapes, [None, inputs.contiguous]):
        indices, ignore = inputs.labels(rng, shape, depth, "drop")
        check(indices, depth, on, off, axis, out_layout, ignore=ignore)
