"""A refused scatter says why, and leaves the target as it was."""

import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.lib.stride_tricks import as_strided

import cyops
from tests import inputs
from tests.inputs import exactly

OPS = ["add", "sub", "mul", "div", "min", "max", "update"]


def refuses(error, match, target, indices, updates, op="add", **options):
    before = target.tobytes()
    with pytest.raises(error, match=match):
        getattr(cyops, f"scatter_{op}")(target, indices, updates, **options)
    assert target.tobytes() == before


BAD_INDICES = [
    ((3,), [0, 1, 9], {}, "indices[2] = 9 is not in [0, 3)"),
    ((6,), [-1, 7], {}, "indices[0] = -1 is not in [0, 6)"),
    ((6, 5), [0, 6], {}, "indices[1] = 6 is not in [0, 6)"),
    ((6,), 7, {}, "indices = 7 is not in [0, 6)"),
    ((6,), [[0, 1, 2], [3, 4, 9]], {}, "indices[1, 2] = 9 is not in [0, 6)"),
    ((6,), np.asfortranarray([[0, 8], [9, 0]]), {}, "indices[0, 1] = 8 is not in [0, 6)"),
    ((6,), np.array([7, 0, 8, 0])[::-1], {}, "indices[1] = 8 is not in [0, 6)"),
    ((6,), np.broadcast_to([0, 9], (3, 2)), {}, "indices[0, 1] = 9 is not in [0, 6)"),
    ((6,), np.array([0, 256], ">i2"), {}, "indices[1] = 256 is not in [0, 6)"),
    ((6,), [0, 2**32], {}, f"indices[1] = {2**32} is not in [0, 6)"),
    ((300,), np.int8([0, -1]), {}, "indices[1] = -1 is not in [0, 300)"),
    ((6,), [1, -100, -1], {"ignore": -100}, "indices[2] = -1 is not in [0, 6)"),
    ((6,), np.uint8([1, 255]), {"ignore": -1}, "indices[1] = 255 is not in [0, 6)"),
    ((9, 2), [1, 2], {"axis": 1}, "indices[1] = 2 is not in [0, 2)"),
    ((6, 0), [1, 6], {}, "indices[1] = 6 is not in [0, 6)"),
    ((0, 6), [1, 6], {"axis": 1}, "indices[1] = 6 is not in [0, 6)"),
    ((2, 6), ([0] * 5, [0, 1, 2, 3, 9]), {}, "indices[1][4] = 9 is not in [0, 6)"),
    ((2, 6), ([0, 0], [0, 6]), {}, "indices[1][1] = 6 is not in [0, 6)"),
    ((2, 6), ([1, 1], [0, -1]), {}, "indices[1][1] = -1 is not in [0, 6)"),
    ((2, 6), ([[0], [2]], [0, 1, 2]), {}, "indices[0][1, 0] = 2 is not in [0, 2)"),
    ((2, 6), ([[0], [1]], [0, 1, 7]), {}, "indices[1][2] = 7 is not in [0, 6)"),
    ((2, 6), ([0, 1], 6), {}, "indices[1] = 6 is not in [0, 6)"),
    ((2, 6), ([0, 1], [0, 9]), {"ignore": (9, None)}, "indices[1][1] = 9 is not in [0, 6)"),
    ((0,), [0], {}, "indices[0] = 0 is not in [0, 0)"),
    ((0,), [3], {"mode": "clip"}, "indices[0] = 3 is not in [0, 0)"),
    ((0,), [3], {"mode": "wrap"}, "indices[0] = 3 is not in [0, 0)"),
]


@pytest.mark.parametrize("op", OPS)
def test_bad_indices(op, any_tuning):
    for shape, indices, options, message in BAD_INDICES:
        refuses(IndexError, exactly(message), np.full(shape, 3.0), indices, 2, op, **options)


@pytest.mark.parametrize("dtype", inputs.INTEGERS, ids=str)
def test_extreme_indices_are_reported_as_they_are(dtype, any_tuning):
    for bad in {np.iinfo(dtype).min, np.iinfo(dtype).max} - {0}:
        message = exactly(f"indices[1] = {bad} is not in [0, 6)")
        refuses(IndexError, message, np.zeros(6), np.array([1, bad], dtype), np.ones(2))


def test_the_first_bad_index_is_reported_wherever_it_lies(any_tuning):
    rng = inputs.seeded("first")
    for position in [0, *inputs.BLOCK_EDGES, 8999]:
        indices = inputs.indices(rng, 9000, 50, inputs.pick(rng, ["i1", "i4", "i8"]))
        indices[position::700] = -3
        indices[position] = 50
        target = rng.normal(size=inputs.pick(rng, [(50,), (50, 3)]))
        target = inputs.any_layout(rng, target, inputs.WRITABLE_LAYOUTS)
        message = exactly(f"indices[{position}] = 50 is not in [0, 50)")
        refuses(IndexError, message, target, indices, 1, inputs.pick(rng, OPS))


@pytest.mark.parametrize("n", [100, 1_000_000])
def test_the_last_of_millions_is_bad(n, threads):
    indices = np.arange(2_000_000, dtype=np.int32) % n
    indices[-1] = n
    message = exactly(f"indices[1999999] = {n} is not in [0, {n})")
    refuses(IndexError, message, np.ones(n, "f4"), indices, np.ones(indices.size, "f4"))
    refuses(IndexError, message, np.ones(n, "i4"), indices, 1)


@pytest.mark.parametrize("mode", inputs.MODES)
def test_a_bad_gather_raises_in_every_mode(mode, any_tuning):
    for bad in (-1, 4):
        gather = np.zeros(5000, int)
        gather[-1] = bad
        message = exactly(f"gather[4999] = {bad} is not in [0, 4)")
        indices = np.ones_like(gather)
        refuses(IndexError, message, np.zeros(9), indices, np.ones(4), gather=gather, mode=mode)


@pytest.mark.parametrize("op", ["min", "max", "update"])
def test_integer_updates_must_fit(op, any_tuning):
    for dtype, source, bad in [
        ("u1", "i8", 256),
        ("u1", "i1", -1),
        ("i1", "u1", 128),
        ("i4", "i8", -(2**31) - 1),
        ("i8", "u8", 2**63),
        ("u8", "i8", -1),
    ]:
        updates = np.ones(5000, source)
        updates[-1] = bad
        refuses(ValueError, "updates", np.array([0, 9], dtype), np.arange(5000) % 2, updates, op)


@pytest.mark.parametrize("op", ["add", "mul", "max", "update"])
@pytest.mark.parametrize(
    ("dtype", "scalar"),
    [
        ("u1", 256),
        ("u1", -1),
        ("i8", 2**63),
        ("u8", 2**64),
        ("f2", 65520),
        ("f2", -1e5),
        ("f4", 1e39),
        (inputs.BFLOAT16, 3.4e38),
        ("f8", 10**400),
    ],
    ids=lambda x: str(x)[:20],
)
def test_a_python_scalar_must_fit(op, dtype, scalar):
    refuses(ValueError, "updates", np.ones(2, dtype), [0], scalar, op)


def test_scalars_at_the_limit_fit():
    for scalar, want in [(65519, 65504), (np.inf, np.inf), (1e-30, 0)]:
        assert cyops.scatter_update(np.ones(1, "f2"), 0, scalar)[0] == want


@pytest.mark.parametrize("op", ["add", "mul", "min", "update"])
@pytest.mark.parametrize(
    ("dtype", "value"), [("i8", 1.0), ("u1", 1.5), ("f8", 1 + 0j), ("i4", 1j), ("?", 1), ("?", 0.0)]
)
def test_updates_of_a_higher_kind(op, dtype, value):
    for updates in (value, np.array([value])):
        refuses(TypeError, "updates", np.ones(2, dtype), [0], updates, op)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        ("div", "i8"),
        ("div", "?"),
        ("sub", "?"),
        ("min", "c8"),
        ("max", "c16"),
        ("add", "U2"),
        ("mul", "m8[s]"),
        ("div", "M8[s]"),
        ("add", "O"),
        ("update", "O"),
    ],
)
def test_targets_that_the_op_does_not_take(op, dtype):
    target = np.ones(2, dtype)
    refuses(TypeError, target.dtype.name.split("[")[0] + "|U2", target, [0], target[:1].copy(), op)


def test_update_refuses_dtypes_that_hold_pointers():
    for dtype in ([("a", "O")], np.dtypes.StringDType()):
        refuses(TypeError, "target", np.zeros(2, dtype), [0], np.zeros(1, dtype), "update")


@pytest.mark.parametrize(
    ("record", "error"),
    [
        ((1.5, "ab", [1, 2]), TypeError),
        ((300, "ab", [1, 2]), ValueError),
        ((1, "abc", [1, 2]), ValueError),
        ((1, "ab", [1, 1e300]), ValueError),
    ],
)
def test_a_record_given_as_a_tuple_loses_nothing(record, error):
    target = np.zeros(2, "i1,U2,(2,)f4")
    with pytest.raises(error, match=r"updates\['f\d'\]"):
        cyops.scatter_update(target, [1], [record])
    cyops.scatter_update(target, [0], [(1, "ab", [1, 2])])
    assert target.tobytes() == np.array([(1, "ab", [1, 2]), (0, "", 0)], target.dtype).tobytes()


def test_strings_are_never_cut_short():
    for updates in ("abc", ["a", "abc"]):
        refuses(ValueError, "updates", np.array(["xy", "z"]), [0, 1], updates, "update")
    refuses(ValueError, "updates", np.array([b"xy", b"z"]), [0, 1], [b"a", b"abc"], "update")


@pytest.mark.parametrize(
    "target",
    [[0.0, 0.0], 0.0, inputs.as_pandas(np.zeros(2)), inputs.Tensor(np.zeros(2)), np.ma.zeros(2)],
    ids=lambda x: type(x).__name__,
)
def test_the_target_is_a_plain_array(target):
    with pytest.raises(TypeError, match="target"):
        cyops.scatter_add(target, [0], 1)


@pytest.mark.parametrize("op", OPS)
def test_a_read_only_target(op):
    refuses(ValueError, "target", inputs.read_only(np.ones(3)), [0], 2, op)
    refuses(ValueError, "target", np.frombuffer(bytes(24)), [0], 2, op)


@pytest.mark.parametrize("strides", [(0, 8), (8, 0), (8, 8), (16, 8), (24, 4), (32, 16)])
def test_a_target_whose_elements_share_memory(strides):
    refuses(ValueError, "target", as_strided(np.zeros(20), (3, 3), strides), [0], 1)


def test_a_target_is_refused_exactly_when_two_elements_meet():
    rng = inputs.seeded("strides")
    for _ in range(500):
        shape = rng.integers(1, 4, rng.integers(1, 4))
        strides = 4 * rng.integers(-9, 10, len(shape))
        target = as_strided(np.zeros(80)[40:], shape, strides)
        starts = np.sort(strides @ np.indices(shape).reshape(len(shape), -1))
        if (np.diff(starts) < 8).any():
            refuses(ValueError, "share memory", target, np.array([0]), 1.0)
        else:
            assert cyops.scatter_add(target, np.array([0]), 1.0).sum() == target[0].size


@pytest.mark.parametrize("name", ["target", "indices", "updates", "gather", "scale"])
def test_masked_and_gpu_arrays(name):
    call = {"target": np.zeros(2), "indices": [0, 1], "updates": [1, 1]}
    with pytest.raises(TypeError, match=name):
        cyops.scatter_add(**call | {name: np.ma.array([0, 1], mask=[0, 1])})
    with pytest.raises(TypeError, match="is on a GPU"):
        cyops.scatter_add(**call | {name: inputs.GpuArray()})


@pytest.mark.parametrize(
    ("error", "match", "change"),
    [
        (TypeError, "indices.*float64", {"indices": [0.0, 1.0]}),
        (TypeError, "indices.*float64", {"indices": np.zeros(0)}),
        (TypeError, "indices", {"indices": ([0, 1], [0.0, 1.0])}),
        (TypeError, "indices", {"indices": ["a", "b"]}),
        (TypeError, "indices", {"indices": None}),
        (TypeError, "indices", {"indices": slice(None)}),
        (TypeError, r"np\.nonzero", {"indices": [True, False]}),
        (TypeError, r"np\.nonzero", {"indices": True}),
        (TypeError, r"np\.nonzero", {"indices": ([0, 1], np.array([True, False]))}),
        (ValueError, "indices", {"indices": ([0, 1], [0, 1, 2]), "updates": 1}),
        ((ValueError, IndexError), "indices", {"indices": (0, 0, 0), "updates": 1}),
        ((ValueError, IndexError), "indices", {"indices": (0, 0), "updates": 1, "axis": 1}),
        (ValueError, "updates", {"updates": np.ones(2)}),
        (ValueError, "updates", {"updates": np.ones((3, 3))}),
        (ValueError, "updates", {"updates": np.ones((2, 2, 3))}),
        (TypeError, "updates.*object", {"updates": np.ones((2, 3), object)}),
        (TypeError, "updates", {"updates": "1"}),
        (TypeError, "updates", {"updates": None}),
        (AxisError, "axis", {"axis": 2}),
        (AxisError, "axis", {"axis": -3}),
        (TypeError, "axis", {"axis": 0.0}),
        (ValueError, "mode.*nearest", {"mode": "nearest"}),
        (TypeError, "ignore", {"ignore": 1.5}),
        (TypeError, "ignore", {"ignore": (1, 2)}),
        (TypeError, "ignore", {"indices": (0, 0), "updates": 1, "ignore": 255}),
        ((TypeError, ValueError), "ignore", {"indices": (0, 0), "updates": 1, "ignore": (255,)}),
        (ValueError, "gather", {"gather": [0, 1, 0]}),
        (ValueError, "gather", {"gather": [[0, 1]]}),
        (TypeError, "gather", {"gather": [0.0, 1.0]}),
        (ValueError, "scale", {"scale": np.ones(2)}),
        (ValueError, "scale", {"scale": np.ones(3)}),
        (ValueError, "scale", {"scale": np.ones((1, 2, 3))}),
        (ValueError, "scale", {"scale": np.ones((3, 1))}),
        (TypeError, "scale", {"scale": 1j}),
        (TypeError, "scale", {"scale": "2"}),
        (TypeError, "scale", {"target": np.zeros((4, 3), int), "scale": 0.5}),
        (TypeError, "gather", {"op": "mul", "gather": [0, 1]}),
        (TypeError, "scale", {"op": "update", "scale": 2}),
    ],
)
def test_bad_arguments(error, match, change):
    call = {"target": np.zeros((4, 3)), "indices": [0, 1], "updates": np.ones((2, 3), int)}
    refuses(error, match, **call | change)


def test_a_scalar_target_has_no_axis():
    refuses(AxisError, "axis", np.zeros(()), 0, 1)


@pytest.mark.parametrize("indices", [[-1], ([0], [-1]), np.full(5000, -2)], ids=len)
def test_a_negative_index_points_to_compat(indices):
    with pytest.raises(IndexError, match=r"cyops\.compat\.add\.at") as caught:
        cyops.scatter_add(np.zeros((3, 4)), indices, 1)
    assert str(caught.value).endswith(")")  # the advice is a note


@pytest.mark.parametrize("indices", [(slice(None), [1]), (..., [1]), slice(2)], ids=str)
def test_a_slice_points_to_axis(indices):
    refuses(TypeError, r"pass axis=, or use cyops\.compat\.add\.at", np.zeros((3, 4)), indices, 1)
