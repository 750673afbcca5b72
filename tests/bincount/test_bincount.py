import functools
import itertools

import numpy as np
import pytest
from numpy import inf, nan
from numpy.exceptions import AxisError

import cyops
from tests import inputs, oracles
from tests.inputs import any_layout, chance, pick, seeded
from tests.oracles import assert_close, assert_same_bits


def check(x, weights=None, **options):
    want = oracles.bincount(x, weights, **options)
    note = inputs.describe(x, weights, **options)
    assert_close(cyops.bincount(x, weights, **options), want, note)


@pytest.mark.parametrize(
    ("x", "options", "want"),
    [
        ([], {}, np.int64([])),
        ([], {"maxlength": 3}, np.int64([])),
        ([], {"minlength": 3, "dtype": np.float32}, np.float32([0, 0, 0])),
        ([], {"weights": np.float32([])}, np.float64([])),
        ([], {"weights": np.uint8([]), "minlength": 1}, [0]),
        (np.zeros((2, 0), int), {"axis": 1, "minlength": 1}, [[0], [0]]),
        (np.zeros((0, 2), int), {"axis": 1, "minlength": 3}, np.zeros((0, 3), np.int64)),
        (2, {}, [0, 0, 1]),
        ([7], {"maxlength": 2}, [0, 0]),
        ([7], {"maxlength": 0}, np.int64([])),
        ([2], {"maxlength": 9}, [0, 0, 1]),
        ([1], {"maxlength": 2**62}, [0, 1]),
        ([1], {"minlength": None}, [0, 1]),
        ([1], {"minlength": np.uint8(3), "maxlength": np.array(5)}, [0, 1, 0]),
        ([0, 6, 1], {"minlength": 3, "maxlength": 3}, [1, 1, 0]),
        ([[0, 2, 2], [1, 1, 1]], {}, [1, 3, 2]),
        ([[0, 2, 2], [1, 1, 1]], {"axis": -1}, [[1, 0, 2], [0, 3, 0]]),
        ([[0, 1], [0, 2]], {"axis": 0}, [[2, 0], [0, 1], [0, 1]]),
        (np.uint64([3, 3, 0]), {}, [1, 0, 0, 2]),
        (np.uint64([2**64 - 1, 1, 2**32]), {"maxlength": 2}, [0, 1]),
        (np.uint8([255]), {}, [0] * 255 + [1]),
        (np.int8([127]), {}, [0] * 127 + [1]),
        (np.uint8([1, 255]), {"ignore": 255}, [0, 1]),
        (np.uint8([255]), {"ignore": -1}, [0] * 255 + [1]),
        ([1, 2**63 - 1], {"ignore": 2**63 - 1}, [0, 1]),
        ([-1, 1, -1], {"ignore": -1}, [0, 1]),
        ([4, 4], {"ignore": 4}, np.int64([])),
        ([0, 1, 2], {"ignore": 1}, [1, 0, 1]),
        ([True, False, True], {}, [1, 2]),
        ([False], {}, [1]),
        (np.uint8([2, 0, 255]).view(bool), {}, [1, 2]),
        ([2, 2, 0], {"binary_output": True}, [1, 0, 1]),
        ([2] * 256, {"binary_output": True, "dtype": bool}, [False, False, True]),
        ([1] * 300, {"binary_output": True, "dtype": "i1"}, np.int8([0, 1])),
        ([0] * 255, {"dtype": "u1"}, np.uint8([255])),
        ([0] * 70000, {"dtype": "f2"}, np.float16([inf])),
        ([1, 1], {"weights": 2}, [0, 4]),
        ([1, 1], {"weights": 0.1}, [0, 0.2]),
        ([0, 0], {"weights": [True, True]}, [2]),
        ([0, 0], {"weights": [2**62, 1]}, [2**62 + 1]),
        ([0, 0], {"weights": np.uint64([2**63, 1])}, np.uint64([2**63 + 1])),
        ([0, 0], {"weights": np.uint32([2**32 - 1] * 2)}, [2**33 - 2]),
        ([0, 0], {"weights": [300, -290], "dtype": "i1"}, np.int8([10])),
        ([0, 0], {"weights": np.complex64([1j, 2])}, [2 + 1j]),
        ([0, 1, 1, 2], {"weights": [nan, inf, -inf, inf]}, [nan, nan, inf]),
        ([0, 1, 9], {"weights": [nan, 1, nan], "ignore": 0, "maxlength": 2}, [0.0, 1.0]),
        ([0] * 3000, {"weights": np.ones(3000, "f2"), "dtype": "f2"}, np.float16([3000])),
        ([0], {"weights": [1 + 2.0**-11 + 2.0**-40], "dtype": "f2"}, np.float16([1 + 2.0**-10])),
        ([0], {"weights": [1e300], "dtype": "f4"}, np.float32([inf])),
    ],
)
def test_examples(x, options, want):
    assert_same_bits(cyops.bincount(x, **options), np.asarray(want))


def test_positional_arguments():
    assert_same_bits(cyops.bincount([1, 5], [2, 3], 1, 3, "f4"), np.float32([0, 2, 0]))


def random_call(rng):
    shape = inputs.small_shape(rng, rng.integers(1, 4))
    shape = pick(rng, [shape, shape, (700,), (3, 1100), (1100, 3), (0, 2)])
    n = pick(rng, [1, 3, 100, 300])
    x, ignore = inputs.labels(rng, shape, n, "raise")
    options = {"ignore": ignore, "axis": pick(rng, [None, *range(-x.ndim, x.ndim)])}
    options["minlength"] = pick(rng, [0, 0, n // 2, n, n + 3])
    options["maxlength"] = pick(rng, [None, options["minlength"], options["minlength"] + 50])
    if chance(rng, 0.5):
        held = inputs.shrunk(rng, shape) if chance(rng, 0.4) else shape
        weights = inputs.values(rng, held, pick(rng, inputs.NUMBERS), specials=pick(rng, [0, 0.01]))
        if weights.dtype in (np.int64, np.uint64):
            weights >>= 12  # too large for a float64 sum, too small to overflow
        options["weights"] = any_layout(rng, weights)
        options["dtype"] = pick(rng, [None, None, "c8" if weights.dtype.kind == "c" else "f4"])
    else:
        options["binary_output"] = chance(rng, 0.3)
        options["dtype"] = pick(rng, [None, None, "i2", "u8", "c8", *inputs.FLOATS])
    return any_layout(rng, x, inputs.ARRAY_LAYOUTS), options


@functools.cache
def random_cases():
    rng = seeded("bincount")
    calls = [random_call(rng) for _ in range(300)]
    return [(x, options, oracles.bincount(x, **options)) for x, options in calls]


@pytest.mark.may_miss("columns")
def test_random_calls(strategy):
    for x, options, want in random_cases():
        assert_close(cyops.bincount(x, **options), want, inputs.describe(x, **options))


@pytest.mark.parametrize("dtype", [inputs.BOOL, *inputs.INTEGERS], ids=str)
def test_sizes_around_block_edges(dtype, threads):
    rng = seeded("edges", dtype)
    for size in [1, 2, 3, 5, 63, *inputs.BLOCK_EDGES]:
        x = inputs.indices(rng, size, pick(rng, [2, 100, 256, 70_000]), dtype)
        assert_same_bits(cyops.bincount(x), np.bincount(x.astype(np.int64)))
        check(x, rng.normal(size=size))


@pytest.mark.parametrize("pattern", inputs.PATTERNS)
@pytest.mark.parametrize(("dtype", "n"), [("u1", 256), ("i4", 5000), ("i8", 1_000_000)])
def test_large_inputs(dtype, n, pattern, threads):
    # More in one bin than a 16-bit counter holds, even when it is split four ways.
    x = inputs.indices(seeded(pattern, n), 300_001, n, dtype, pattern)
    assert_same_bits(cyops.bincount(x), np.bincount(x))
    assert_same_bits(cyops.bincount(x, minlength=n, maxlength=n), np.bincount(x, minlength=n))


@pytest.mark.parametrize("n", [5, 256])
@pytest.mark.parametrize("start", [0, 1])
def test_bytes_counted_in_pairs(n, start, threads):
    """Noise is counted in pairs, and runs are not. With 5 values the pairs' counters wrap."""
    rng = seeded("pairs", n)
    parts = [inputs.indices(rng, 250_001, n, "u1", pattern) for pattern in inputs.PATTERNS]
    x = np.concatenate(parts)[start:]
    want = np.bincount(x)
    assert_same_bits(cyops.bincount(x), want)
    assert_same_bits(cyops.bincount(x, minlength=3, maxlength=3), want[:3])
    signed = (x // 2).view("i1")
    signed[9] = -1
    with pytest.raises(ValueError, match=r"x\[9\] = -1"):
        cyops.bincount(signed, minlength=200, maxlength=200)


def test_the_largest_value_sets_the_length_wherever_it_lies(threads):
    for position in [0, 511, 4096, 9000]:
        x = np.zeros(9001, np.int32)
        x[position] = 100_000
        assert_same_bits(cyops.bincount(x), np.bincount(x))


@pytest.mark.parametrize("layout", inputs.LAYOUTS)
def test_layouts(layout):
    rng = seeded("layouts")
    for shape, axis in [((50,), None), ((6, 9), None), ((6, 9), 0), ((6, 9), 1)]:
        x, weights = inputs.indices(rng, shape, 7), rng.normal(size=shape)
        check(layout(x), axis=axis)
        check(layout(x), weights, axis=axis)
        check(x, layout(weights), axis=axis)


@pytest.mark.parametrize("dtype", inputs.HALVES, ids=str)
def test_every_half_float_weight(dtype):
    weights = inputs.every_bit_pattern(dtype)
    x = np.arange(weights.size)
    assert_same_bits(cyops.bincount(x, weights), oracles.bincount(x, weights), zero_sign=False)
    assert_same_bits(cyops.bincount(x, weights, dtype=dtype), weights, zero_sign=False)


def test_same_bits_in_every_setup_and_layout(every_setup):
    rng, first = seeded("setups"), {}
    x, weights = inputs.indices(rng, (7, 9001), 11, "i4"), rng.normal(size=(7, 9001))
    pairs = [(layout(x), layout(weights)) for layout in inputs.WRITABLE_LAYOUTS]
    for label in every_setup():
        for pair, axis in itertools.product(pairs, [None, 1]):
            got = cyops.bincount(*pair, axis=axis)
            assert_same_bits(got, first.setdefault(axis, got), (label, inputs.describe(*pair)))


@pytest.mark.parametrize("options", [{}, {"minlength": 9, "maxlength": 9}, {"weights": 0.5}])
def test_the_first_negative_value_is_reported(options, threads):
    x = np.ones(2_000_000, np.int8)
    for position in [1_999_999, 1_000_001, 4096, 0]:
        x[position] = -1
        with pytest.raises(ValueError, match=rf"x\[{position}\] = -1"):
            cyops.bincount(x, **options)


@pytest.mark.parametrize(
    ("error", "match", "x", "options"),
    [
        (ValueError, r"x\[0, 1\] = -2", np.asfortranarray([[0, -2], [-3, 0]]), {}),
        (ValueError, r"x\[0, 1\] = -2", [[0, -2], [-3, 0]], {"axis": 0}),
        (ValueError, r"x\[1\] = -2", [-1, -2], {"ignore": -1}),
        (ValueError, r"x\[0\] = -1", [-1], {"maxlength": 0}),
        (ValueError, r"x\[0\] = -1", np.int8([-1]), {"ignore": 255}),
        (TypeError, r"\bx\b.*float64", [1.0], {}),
        (TypeError, r"\bx\b.*object", np.array([1], object), {}),
        (TypeError, r"\bx\b", np.ma.array([1]), {}),
        (TypeError, "is on a GPU", inputs.GpuArray(), {}),
        (TypeError, "weights", [1], {"weights": np.ma.array([1])}),
        (TypeError, "weights.*object", [1], {"weights": np.array([1], object)}),
        (TypeError, "weights", [1], {"weights": ["a"]}),
        (ValueError, "weights", [1, 2], {"weights": [1, 2, 3]}),
        (ValueError, "weights", [1, 2], {"weights": np.ones((2, 2))}),
        (ValueError, "weights", [1], {"weights": [1], "binary_output": True}),
        (ValueError, "minlength.*maxlength|maxlength.*minl", [1], {"minlength": 3, "maxlength": 2}),
        (AxisError, "axis", [1], {"axis": 1}),
        (TypeError, "axis", [1], {"axis": 0.0}),
        (TypeError, "ignore", [1], {"ignore": 0.5}),
        (TypeError, "bool", [1], {"dtype": bool}),
        (TypeError, "object", [1], {"dtype": object}),
        (TypeError, "int64", [1], {"weights": [1.0], "dtype": "i8"}),
        (TypeError, "float64", [1], {"weights": [1 + 0j], "dtype": "f8"}),
        (ValueError, "uint8", [0] * 256, {"dtype": "u1"}),
        (ValueError, "uint64", [0], {"weights": [-1], "dtype": "u8"}),
        (ValueError, "int64", [0], {"weights": np.uint64([2**63]), "dtype": "i8"}),
        (MemoryError, f"{2**63 - 1}.*maxlength", [2**63 - 1], {}),
        (MemoryError, f"{2**64 - 1}.*maxlength", np.uint64([2**64 - 1]), {}),
        (MemoryError, f"{2**44}.*maxlength", [0, 2**44], {}),
        (MemoryError, str(2**44), [0], {"minlength": 2**44}),
        (MemoryError, str(2**61), [[0]] * 8, {"minlength": 2**61, "axis": 1}),
    ],
)
def test_bad_arguments(error, match, x, options):
    with pytest.raises(error, match=match):
        cyops.bincount(x, **options)


@pytest.mark.parametrize("name", ["minlength", "maxlength"])
@pytest.mark.parametrize(("size", "error", "words"), inputs.BAD_SIZES)
def test_bad_sizes(name, size, error, words):
    with pytest.raises(error, match=f"{name}.*{words}"):
        cyops.bincount([1], **{name: size})


@pytest.mark.parametrize("axis", [None, 1])
def test_integer_weights_do_not_wrap_on_their_way_to_a_float(axis):
    weights = [2**62, 2**62, 2**62, 2**62, 1, -(2**62)]
    got = cyops.bincount([[0, 0, 0, 1, 1, 1]], weights, dtype=float, axis=axis)
    assert_same_bits(got.ravel(), np.float64([3 * 2**62, 1]))


@pytest.mark.parametrize(
    ("shape", "axis"), [((9000, 1), 1), ((3000, 6), 1), ((64, 1100), 0), ((40, 3, 50), 1)]
)
def test_many_short_lines(shape, axis, threads):
    rng = seeded("short lines", shape)
    for _ in range(8):
        x, ignore = rng.integers(5, size=shape), pick(rng, [None, 2, -1])
        inputs.sprinkle(rng, x, [ignore or 0], 0.1)
        weights = any_layout(rng, rng.random(shape)) if chance(rng, 0.5) else None
        limit = pick(rng, [{}, {"maxlength": 3}, {"minlength": 9}])
        check(any_layout(rng, x), weights, axis=axis, ignore=ignore, **limit)
    x[(-1,) * x.ndim] = -7
    place = ", ".join(str(size - 1) for size in shape)
    for limit in {}, {"minlength": 5, "maxlength": 5}:
        with pytest.raises(ValueError, match=rf"x\[{place}\]"):
            cyops.bincount(x, axis=axis, ignore=ignore, **limit)


def test_the_weight_of_an_ignored_entry_leaves_no_trace():
    x, weights = np.resize([0, 1, 2], 3000), np.resize([1, nan, 2], 3000)
    assert_same_bits(cyops.bincount(x, weights, ignore=1), np.float64([1000, 0, 2000]))


@pytest.mark.parametrize("dtype", ["u2", "i4", "i8"])
@pytest.mark.parametrize("common", [0, 19_999, 30_000])
def test_mostly_one_value_among_many_bins(dtype, common, every_setup):
    rng = seeded("common", dtype, common)
    x = np.where(rng.random(90_001) < 0.9, common, rng.integers(21_000, size=90_001)).astype(dtype)
    want = np.bincount(x)
    for setup in every_setup():
        assert_same_bits(cyops.bincount(x), want, setup)
        assert_same_bits(cyops.bincount(x, maxlength=20_000), want[:20_000], setup)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f2", "f4", "i8", "c8", ">f4"])
@pytest.mark.parametrize("entries", [30, 127, 257])
def test_sparse_counts_in_their_own_dtype(dtype, entries, threads):
    x = seeded(dtype, entries).integers(-1, 320, (40, entries))
    x[0, :127] = 9
    counts = np.array([np.bincount(row[row >= 0], minlength=320)[:300] for row in x])
    for given, axis in (x, 1), (x.T, 0):
        options = {"axis": axis, "ignore": -1}
        got = cyops.bincount(given, None, 0, 300, dtype, binary_output=True, **options)
        assert_same_bits(np.moveaxis(got, axis, 1), (counts > 0).astype(dtype))
        if dtype != "?" and counts.max() < 128:
            got = cyops.bincount(given, None, 0, 300, dtype, **options)
            assert_same_bits(np.moveaxis(got, axis, 1), counts.astype(dtype))
