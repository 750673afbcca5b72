import itertools

import numpy as np
import pytest
from numpy import inf, nan
from numpy.exceptions import AxisError

import cyops
from tests import inputs
from tests.inputs import chance, exactly, pick, seeded
from tests.oracles import assert_same_bits
from tests.segment.cases import (
    COMPLEX_OPS,
    OPS,
    Case,
    dtypes,
    make_values,
    on_every_thread_count,
    random_case,
)


@on_every_thread_count
def test_random_calls(op, rng):
    for _ in range(200 if op == "sum" else 100):
        yield random_case(op, rng)


@on_every_thread_count
def test_every_dtype_with_ties_and_empty_segments(op, rng):
    for dtype, row in itertools.product(dtypes(op), [(), (3,)]):
        values = make_values(rng, op, (4, *row), dtype)[rng.integers(4, size=40)]
        yield Case(values, inputs.indices(rng, 40, 4) * 2, 8, op=op)
        yield Case(values[:0], [], op=op)
        yield Case(values[:0], [], 2, op=op)


@on_every_thread_count
def test_block_edges_and_row_widths(op, rng):
    shapes = [(size,) for size in inputs.BLOCK_EDGES]
    shapes += [(20 if width > 64 else 600, width) for width in inputs.WIDTHS]
    for shape in shapes:
        ids, ignore = inputs.labels(rng, shape[:1], 9, "raise", pick(rng, ["i1", "i4", "i8"]))
        values = make_values(rng, op, shape, pick(rng, inputs.FLOATS), pick(rng, [0, 0.002]))
        yield Case(values, ids, op=op, ignore=ignore, skipna=chance(rng, 0.5))


@pytest.mark.parametrize("op", [op for op in OPS if op != "median"])
def test_every_strategy(op, strategy, request):
    if op == "count":  # it is of the ids alone
        request.applymarker(pytest.mark.may_miss("columns", "planes"))
    elif op not in ("sum", "min", "max"):  # only those are plain scatters
        request.applymarker(pytest.mark.may_miss("queues"))
    rng = seeded("strategy", op)
    for dtype, row in [("f8", ()), ("i4", ()), ("f4", (5,))]:
        values = make_values(rng, op, (2, 5000, *row), np.dtype(dtype), 0.001)
        Case(values, inputs.indices(rng, 5000, 7, "i4", "zipf"), op=op, axis=1).check()
    if strategy.startswith("copies"):  # sums of floats take them only at this size
        ids = inputs.indices(rng, 100_000, 3)
        Case(values.ravel().repeat(2), ids, op=op, skipna=op == "last").check()
    Case(values[0, :, :2], inputs.indices(rng, 5000, 2000), op=op).check()  # queues take one plane


@pytest.mark.parametrize("layout", inputs.LAYOUTS)
def test_layouts(layout):
    rng = seeded("layouts")
    for op, row in itertools.product(["sum", "var", "argmax"], [(), (3,)]):
        values, ids = rng.normal(size=(30, *row)), inputs.indices(rng, 30, 5)
        Case(layout(values), ids, op=op).check()
        Case(values, layout(ids), op=op, gather=layout(ids[::-1])).check()


I8, U1 = np.iinfo(np.int64), np.uint8


@pytest.mark.parametrize(
    ("op", "values", "ids", "options", "want"),
    [
        ("max", [-7.0, -3.0, -5.0], [0, 0, 2], {}, [-3, -inf, -5]),
        ("argmax", [4, 9, 6], [2, 0, 2], {}, [1, -1, 2]),
        ("mean", np.full(3000, 3, "f2"), [0] * 3000, {}, np.float16([3])),
        ("sum", np.ones(3000, "f2"), [0] * 3000, {}, np.float16([3000])),
        ("sum", [5, 100, 7], [1, -1, 0], {"ignore": -1}, [7, 5]),
        ("sum", [5, 100], U1([1, 255]), {"ignore": 255}, [0, 5]),
        ("sum", [5], [3], {"ignore": 3}, np.int64([])),
        ("sum", [5], [-2], {"mode": "drop"}, np.int64([])),
        ("sum", [1, 2, 4], [-1, 0, 2], {"mode": "wrap"}, [2, 0, 5]),
        ("sum", [1, 2, 4], [True, False, True], {}, [2, 5]),
        ("sum", [1, 2], 1, {}, [[0, 0], [1, 2]]),
        ("sum", np.zeros((2, 0)), [0, 2], {}, np.zeros((3, 0))),
        ("count", [1.0], np.int8([127]), {}, [0] * 127 + [1]),
        ("sum", [True, True], [0, 0], {}, [2]),
        ("sum", U1([200, 200]), [0, 0], {}, np.uint64([400])),
        ("sum", [2**62, 1], [0, 0], {}, [2**62 + 1]),
        ("sum", np.float32([2**24, 1, 1]), [0, 0, 0], {}, np.float32([2**24 + 2])),
        ("sum", np.float16([6e4, 6e4, -6e4]), [0, 0, 0], {}, np.float16([6e4])),
        ("sum", np.float16([6e4, 6e4]), [0, 0], {}, np.float16([inf])),
        ("sum", np.float16([2048, 1]), [0, 0], {"dtype": "f8"}, [2049.0]),
        ("sum", np.float16([1, 2**-11, 2**-24]), [0, 0, 0], {}, np.float16([1 + 2**-10])),
        ("sum", [300, -290], [0, 0], {"dtype": "i1"}, np.int8([10])),
        ("sum", [1, 3], [0, 0], {"scale": 0.5}, [2.0]),
        ("sum", np.float32([3]), [0], {"scale": 0.1}, np.float32([3]) * 0.1),
        ("sum", [3, 5], [0, 1], {"gather": [99, 1], "ignore": 0}, [0, 5]),
        ("prod", np.int8([100, 100]), [1, 1], {}, [1, 10000]),
        ("prod", np.float16([4096, 4096, 2**-12]), [0, 0, 0], {}, np.float16([4096])),
        ("mean", [2**62] * 4, [0] * 4, {}, [2.0**62]),
        ("mean", [1, 2], [1, 1], {"dtype": "f4"}, np.float32([nan, 1.5])),
        ("mean", [inf, 1, inf, -inf], [0, 0, 1, 1], {}, [inf, nan]),
        ("mean", [complex(1, nan), 2j], [0, 0], {"skipna": True}, [2j]),
        ("count", [nan, 1.0], [0, 0], {}, [2]),
        ("count", [nan, 1.0, nan], [0, 0, 1], {"skipna": True}, [1, 0]),
        ("var", [1, 3, 5], [0, 0, 2], {}, [1, nan, 0]),
        ("var", [1, 3, 5], [0, 0, 2], {"ddof": 1}, [2, nan, nan]),
        ("std", [1, 5], [0, 0], {}, [2.0]),
        ("std", [1, 5], [0, 0], {"ddof": 3}, [nan]),
        ("min", [2**62 + 1, 2**62 + 2], [1, 1], {}, [I8.max, 2**62 + 1]),
        ("max", U1([3]), [1], {}, U1([0, 3])),
        ("min", [False], [1], {}, [True, False]),
        ("max", [1, nan, 2], [0, 0, 0], {}, [nan]),
        ("argmax", [1, nan, inf, nan], [0] * 4, {}, [1]),
        ("argmin", [nan, 2, 2, nan], [0, 0, 0, 1], {"skipna": True}, [1, -1]),
        ("argmin", [0.0, -0.0], [0, 0], {}, [0]),
        ("argmax", [2**62, 2**62 + 1], [0, 0], {}, [1]),
        ("argmax", [[1, 9], [7, 2]], [[0, 1], [0, 1]], {}, [2, 1]),
        ("argmax", [9, 1], [0, 0], {"gather": [1, 0]}, [1]),
        ("first", [nan, 2, 3, nan], [0, 0, 0, 2], {"skipna": True}, [2, nan, nan]),
        ("last", [nan, 2, 3, nan], [0, 0, 2, 2], {}, [2, nan, nan]),
        ("last", [2**62 + 1], [1], {}, [0, 2**62 + 1]),
        ("first", [True], [1], {}, [False, True]),
        ("logsumexp", [-inf, -inf, inf, inf, inf, nan], [0, 0, 1, 1, 2, 2], {}, [-inf, inf, nan]),
        ("logsumexp", [-inf, 1e300, -1e300], [1, 1, 1], {}, [-inf, 1e300]),
        # A segment whose value happens to be the op's starting one is not empty.
        ("argmax", [-inf, -inf], [1, 1], {}, [-1, 0]),
        ("argmin", [I8.max], [1], {}, [-1, 0]),
        ("sum", [1, -1], [1, 1], {"fill_value": 7}, [7, 0]),
        ("max", [-inf], [1], {"fill_value": 7}, [7, -inf]),
        ("min", [I8.max], [1], {"fill_value": 7}, [7, I8.max]),
        ("mean", [nan], [1], {"fill_value": 7}, [7, nan]),
        ("sum", [[nan, 1]], [0], {"fill_value": 7, "skipna": True}, [[7.0, 1.0]]),
        ("mean", [[2, 4]], [1], {"fill_value": [[5, 6], [7, 8]]}, [[5.0, 6.0], [2.0, 4.0]]),
    ],
)
def test_examples(op, values, ids, options, want):
    assert_same_bits(cyops.segment_reduce(values, ids, op=op, **options), np.asarray(want))


def test_positional_arguments_and_the_default_op():
    assert cyops.segment_reduce([1, 2], [0, 0]).tolist() == [3]
    assert cyops.segment_reduce([1, 2], [0, 0], 2, "count").tolist() == [2, 0]


def test_bfloat16_is_rounded_once():
    values = np.array([1, 2**-8, 2**-40], inputs.BFLOAT16)
    assert_same_bits(cyops.segment_reduce(values, [0, 0, 0]), np.array([1 + 2**-7], values.dtype))


@pytest.mark.parametrize("dtype", inputs.HALVES, ids=str)
@pytest.mark.parametrize("op", ["sum", "prod", "mean", "min", "max"])
def test_every_half_float_alone_in_its_segment(op, dtype):
    values = inputs.every_bit_pattern(dtype)
    got = cyops.segment_reduce(values, np.arange(values.size), op=op)
    assert_same_bits(got, values, zero_sign=False)


@pytest.mark.parametrize("shift", [0, 1000, -1000])
def test_logsumexp_of_long_segments(shift, threads):
    rng = seeded("logsumexp")
    values = (np.sort(rng.normal(size=100_000)) * 5 + shift).astype("f4")
    Case(values, inputs.indices(rng, values.size, 3), op="logsumexp").check()


@pytest.mark.parametrize("op", OPS)
def test_same_bits_in_every_setup_and_layout(op, every_setup):
    rng, calls, first = seeded("setups", op), [], {}
    for shape, dtype in [((20_000,), "f8"), ((3000, 5), "f8"), ((5000,), "f4")]:
        values = make_values(rng, op, shape, np.dtype(dtype))
        ids = inputs.indices(rng, shape[0], 13, "i4", pick(rng, inputs.PATTERNS))
        for layout in (inputs.contiguous, inputs.fortran, inputs.backwards):
            calls.append((shape, layout(values), layout(ids)))
    calls.append(("zeros", rng.choice([0.0, -0.0], 9000), inputs.indices(rng, 9000, 50)))
    for label in every_setup():
        for key, values, ids in calls:
            got = cyops.segment_reduce(values, ids, op=op)
            assert_same_bits(got, first.setdefault(key, got), (label, inputs.describe(values)))


@pytest.mark.parametrize("op", OPS)
def test_the_first_bad_id_is_reported(op, threads):
    ids = np.zeros(20_000, np.int32)
    for position in [19_999, 4096, 0]:
        ids[position] = 6
        message = exactly(f"segment_ids[{position}] = 6 is not in [0, 6)")
        with pytest.raises(IndexError, match=message):
            cyops.segment_reduce(np.ones(ids.size), ids, 6, op)


@pytest.mark.parametrize(
    ("error", "match", "change"),
    [
        (IndexError, exactly("segment_ids[0] = -1 is not in [0, 3)"), {"segment_ids": [-1, 2]}),
        (
            IndexError,
            exactly("segment_ids[1, 0] = 9 is not in [0, 2)"),
            {"segment_ids": [[0, 0, 0], [9, 0, 8]], "num_segments": 2},
        ),
        (IndexError, r"^segment_ids\[0\] = 0 ", {"num_segments": 0, "mode": "wrap"}),
        (IndexError, r"^segment_ids\[0\] = 0 ", {"num_segments": 0, "mode": "clip"}),
        (IndexError, exactly("gather[1] = 2 is not in [0, 2)"), {"gather": [0, 2], "mode": "drop"}),
        (TypeError, "segment_ids.*float64", {"segment_ids": [0.0, 1.0]}),
        (ValueError, "segment_ids", {"segment_ids": [0, 1, 2]}),
        (ValueError, "segment_ids", {"segment_ids": np.zeros((2, 3, 1), int)}),
        (TypeError, "segment_ids", {"segment_ids": np.ma.array([0, 1])}),
        (TypeError, "values", {"values": np.ma.ones(2)}),
        (TypeError, "is on a GPU", {"values": inputs.GpuArray()}),
        (TypeError, "values.*object", {"values": np.ones(2, object)}),
        (TypeError, "values", {"values": ["a", "b"], "op": "max"}),
        *((TypeError, "complex", {"values": [1j, 1j], "op": op}) for op in OPS[len(COMPLEX_OPS) :]),
        (ValueError, "op.*mode", {"op": "mode"}),
        (ValueError, "mode.*nearest", {"mode": "nearest"}),
        (AxisError, "axis", {"axis": 2}),
        (ValueError, "gather", {"gather": [0]}),
        (ValueError, "scale", {"scale": np.ones(3)}),
        *(((ValueError, TypeError), "scale", {"scale": 2, "op": op}) for op in OPS[1:]),
        (ValueError, "fill_value", {"fill_value": np.ones(5)}),
        (TypeError, "fill_value", {"fill_value": nan, "op": "count"}),
        (TypeError, "fill_value", {"fill_value": 1j}),
        (ValueError, "fill_value", {"fill_value": -1, "values": U1([1, 2]), "op": "max"}),
        (ValueError, "fill_value", {"fill_value": 1e6, "dtype": "f2"}),
        (TypeError, "int64", {"dtype": "i8"}),
        (TypeError, "bool", {"values": [1, 0], "dtype": bool}),
        (ValueError, "int8", {"values": [1, 128], "dtype": "i1"}),
        (MemoryError, str(2**44), {"num_segments": 2**44}),
        (MemoryError, str(2**63 - 1), {"segment_ids": [0, 2**63 - 1]}),
        *((e, f"num_segments.*{words}", {"num_segments": n}) for n, e, words in inputs.BAD_SIZES),
    ],
)
def test_bad_arguments(error, match, change):
    with pytest.raises(error, match=match):
        cyops.segment_reduce(**{"values": np.ones((2, 3)), "segment_ids": [0, 2]} | change)


@pytest.mark.parametrize("op", ["sum", "mean"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("index", ["i1", "u2", "i8", "u8"])
def test_short_vectors_add_in_order(op, dtype, index):
    rng = inputs.seeded("short", op, dtype, index)
    for size in 1, 9, 1024, 1025:
        values, ids = rng.standard_normal(size).astype(dtype), rng.integers(7, size=size)
        want = np.bincount(ids, values, 9)
        ids = ids.astype(index)
        assert_same_bits(cyops.bincount(ids, values, 9), want)
        with np.errstate(invalid="ignore"):
            want /= np.bincount(ids.astype(int), None, 9) if op == "mean" else 1
        assert_same_bits(cyops.segment_reduce(values, ids, 9, op), want.astype(dtype))
        ids[-1] = 9
        with pytest.raises(IndexError, match=rf"segment_ids\[{size - 1}\] = 9 "):
            cyops.segment_reduce(values, ids, 9, op)


def test_a_product_of_narrow_integers_does_not_wrap():
    assert_same_bits(cyops.segment_reduce(np.uint8([200, 200]), [0, 0], scale=2), np.uint64([800]))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize(
    ("values", "options", "want"),
    [
        ([2**62] * 3, {}, 3 * 2**62),
        ([-(2**63)] * 2, {}, -(2**64)),
        (np.uint64([2**63] * 4), {}, 2**65),
        ([2**62, 1, -(2**62)], {}, 1),
        ([2**40, 2**40], {"scale": 2**30}, 2**71),
        (np.int8([64] * 12), {"op": "prod"}, 2**72),
        ([2**62] * 20 + [0], {"op": "prod"}, 0),
    ],
)
def test_integers_do_not_wrap_on_their_way_to_a_float(values, options, want, dtype):
    got = cyops.segment_reduce(values, [1] * len(values), dtype=dtype, fill_value=5, **options)
    assert_same_bits(got, np.array([5, float(want)], dtype))


@pytest.mark.parametrize("other", [0, 2**62])
def test_a_sum_of_integers_rounds_once_beside_one_that_may_wrap(other):
    values, ids = np.array([2**60 + 2**36 + 1, other, other]), np.array([0, 1, 1])
    want = np.float32([2**60 + 2**37, 2 * other])
    assert_same_bits(cyops.segment_reduce(values, ids, dtype="f4"), want)
    assert_same_bits(cyops.segment_reduce(values, ids, gather=[0, 1, 2], dtype="f4"), want)
    assert_same_bits(cyops.bincount(ids, values, dtype="f4"), want)


@pytest.mark.parametrize("op", ["sum", "mean", "min", "max", "first", "last", "median"])
@pytest.mark.parametrize("shape", [(4,), (4, 3)])
def test_any_float_converts_to_any_other(op, shape):
    floats = [inputs.BFLOAT16, *map(np.dtype, ["f2", ">f2", "f4", ">f4", "f8"])]
    values = np.arange(np.prod(shape)).reshape(shape)
    want = cyops.segment_reduce(values, offsets=[0, 2, 4], op=op)[::-1]
    for own, dtype in itertools.product(floats, [*floats, np.dtype("c8")]):
        got = cyops.segment_reduce(values.astype(own), [1, 1, 0, 0], 2, op, dtype=dtype)
        assert_same_bits(got, want.astype(dtype), (own, dtype))


@pytest.mark.parametrize("dtype", ["i8", "u8"])
@pytest.mark.parametrize("size", [9, 2**40, 2**62])
def test_long_runs_of_integers_sum_to_a_float(dtype, size):
    values, offsets = seeded(size).integers(size, size=140_000).astype(dtype), [0, 1, 900, 140_000]
    want = [float(sum(values[a:b].tolist())) for a, b in itertools.pairwise(offsets)]
    got = cyops.segment_reduce(values, offsets=offsets, dtype="f8")
    np.testing.assert_allclose(got, want, 1e-12 * (size == 2**62))


@pytest.mark.parametrize("op", ["sum", "mean"])
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "i8", "f2", "f4", "f8"])
def test_short_vectors_widen_to_float64(op, dtype):
    rng = seeded("widened", op, dtype)
    values, ids = (99 * rng.random(300)).astype(dtype), rng.permutation(300) % 7
    want = np.bincount(ids, values.astype("f8")) / (np.bincount(ids) if op == "mean" else 1)
    for size in None, 7:
        assert_same_bits(cyops.segment_reduce(values, ids, size, op, dtype=float), want)


@pytest.mark.parametrize("op", ["min", "max"])
@pytest.mark.parametrize("dtype", inputs.FLOATS, ids=str)
def test_the_extreme_of_only_nans_is_nan(op, dtype):
    values, ids = np.array([np.nan, 2, np.nan], dtype), [0, 1, 1]
    want = np.array([np.nan, 2, np.nan], dtype)
    assert_same_bits(cyops.segment_reduce(values, ids, 3, op, skipna=True), want)
    assert_same_bits(cyops.segment_reduce(values, ids, 3, (op, "std"), skipna=True)[0], want)
    assert_same_bits(cyops.segment_reduce(values, offsets=[0, 1, 3, 3], op=op, skipna=True), want)
    widened = cyops.segment_reduce(values, ids, 3, op, skipna=True, dtype=float)
    assert_same_bits(widened, want.astype(float))
    assert cyops.segment_reduce(values, ids, 3, op, skipna=True, fill_value=7)[0] == 7
