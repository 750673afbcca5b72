"""The scatters on tensors have the bits and the errors that they have on arrays."""

import numpy as np
import pytest
import torch

import cyops.torch as ct
from tests import inputs
from tests.inputs import seeded
from tests.torch.devices import BF16, DEVICE, check, check_error, cython_only, to_torch

CASES = {
    "add": ["f4", "f8", "f2", BF16, "i8", "u1", "?"],
    "sub": ["f4", "i2"],
    "mul": ["f4", "i4", "?"],
    "div": ["f4", "f8", "f2"],
    "min": ["f4", "i1", "u8"],
    "max": ["f8", BF16, "u2", "i8"],
    "update": ["f4", BF16, "i8", "?"],
}


def values(rng, shape, dtype, op="add"):
    return inputs.values(rng, shape, np.dtype(dtype), op in ("mul", "div"), 0.03)


def skewed(rng, count, slots):
    """Half of them are one index, whose run has whole pieces."""
    return np.where(rng.random(count) < 0.5, 2, rng.integers(slots, size=count))


@pytest.mark.parametrize(("op", "dtype"), [(op, d) for op, dtypes in CASES.items() for d in dtypes])
def test_each_op_and_dtype(op, dtype):
    rng = seeded(op, str(dtype))
    target, updates = values(rng, (9, 20), dtype), values(rng, (50, 20), dtype, op)
    check(f"scatter_{op}", target, skewed(rng, 50, 8), updates)


@pytest.mark.parametrize(
    ("op", "cells", "given"),
    [
        ("add", "f4", "f8"), ("add", "f2", "f8"), ("add", BF16, "f8"), ("sub", "f4", "i4"),
        ("add", "f8", "f2"), ("add", "i1", "i8"), ("max", "f4", "f8"), ("update", "f2", "f4"),
        ("min", "i8", "u1"),
    ],
)  # fmt: skip
def test_updates_of_another_dtype(op, cells, given):
    rng = seeded(op, str(cells), given)
    updates = (rng.standard_normal((40, 20)) * 100).astype("i2" if given[0] in "iu" else given)
    target = inputs.small_values(rng, (5, 20), np.dtype(cells))
    check(f"scatter_{op}", target, skewed(rng, 40, 5), updates.astype(given))


@pytest.mark.parametrize("dtype", [np.dtype("f2"), BF16])
@np.errstate(invalid="ignore")
def test_float64_is_rounded_once_to_a_half(dtype):
    halves = np.sort(inputs.every_bit_pattern(dtype).astype("f8"))[200:60000:499]
    unit = np.ldexp(1.0, np.frexp(halves)[1] - (12 if dtype == "f2" else 9))
    updates = np.stack([halves + unit * (1 + nudge) for nudge in (-1e-9, 0, 1e-9)], 1).reshape(
        1, -1
    )
    check("scatter_add", np.zeros(updates.shape, dtype), np.array([0]), updates)


@pytest.mark.parametrize("op", ["min", "max"])
def test_a_tie_keeps_the_first_zero(op):
    zeros = np.array([[0.0] * 20, [-0.0] * 20] * 10, "f4")
    far = np.float32(1 if op == "min" else -1)
    check(f"scatter_{op}", np.array([[far] * 20, [-0.0] * 20], "f4"), np.arange(20) // 10, zeros)


@pytest.mark.parametrize("mode", ["raise", "drop", "clip", "wrap"])
@pytest.mark.parametrize("index", ["i8", "i1", "u8"])
@pytest.mark.parametrize("slots", [6, 100])
def test_modes_and_ignore(mode, index, slots):
    rng = seeded(mode, index)
    stray = 0 if mode == "raise" else 4
    indices = rng.integers(-stray, slots + stray, 30).astype(index)
    indices[::7] = np.array(-9).astype(index)
    target, updates = values(rng, (slots,), "f4"), values(rng, (30,), "f4")
    check("scatter_add", target, indices, updates, mode=mode, ignore=int(indices[0]))


@pytest.mark.parametrize("layout", [inputs.contiguous, inputs.fortran, inputs.strided])
@pytest.mark.parametrize("axis", [0, 1, -2])
def test_tuples_axes_and_layouts(axis, layout):
    rng = seeded(axis)
    target = layout(values(rng, (3, 4, 5, 6), "f4"))
    first = axis % 4
    indices = rng.integers(target.shape[first], size=(7, 1)), rng.integers(4, size=2)
    updates = layout(values(rng, (*target.shape[:first], 7, 2, *target.shape[first + 2 :]), "f4"))
    check("scatter_add", target, indices, updates, axis=axis, ignore=(None, 3))
    check("scatter_update", target, indices, updates[..., :1], axis=axis)
    check("scatter_add", target, indices[0][0, 0, ...], 0.1, axis=axis)


@pytest.mark.parametrize(
    ("cells", "given", "factors"),
    [
        ("f4", "f4", "f4"),
        ("f4", BF16, BF16),
        ("f4", "u1", "u1"),
        ("i4", "u1", "i1"),
        ("?", "?", "?"),
    ],
)
def test_gather_and_scale(cells, given, factors):
    rng = seeded(cells, str(given))
    indices, gather = rng.integers(-1, 6, (4, 8)), rng.integers(9, size=(4, 8))
    gather[indices < 0] = 99
    target, updates = values(rng, (6, 3, 7), cells), values(rng, (9, 3, 7), given)
    scale = values(rng, (4, 8, 3, 1), factors)
    check("scatter_add", target, indices, updates, gather=gather, scale=scale, mode="drop")
    check("scatter_add", target, indices[0] % 6, updates[:8], scale=True if cells == "?" else 3)


def test_lists_scalars_and_empty_input():
    check("scatter_add", np.zeros(3, "f4"), [2, 0, 2], [1.0, 4.0, 8.0])
    check("scatter_update", np.zeros(3, "u8"), [1], 2**64 - 1)
    check("scatter_add", np.zeros(3, "f4"), [], [])
    check("scatter_add", np.zeros((0, 2), "f4"), np.array([1]), 1, mode="drop")
    check("scatter_add", np.zeros((2, 0), "f4"), np.array([1]), 1)


def test_inputs_that_lie_in_the_target():
    target = torch.arange(6.0, device=DEVICE)
    ct.scatter_add(target, torch.tensor([1, 2, 3], device=DEVICE), target[:3])
    assert target.tolist() == [0, 1, 3, 5, 4, 5]


F, I = np.ones((4, 2), "f4"), np.array([0, 3, 3])  # noqa: E741


@pytest.mark.parametrize(
    ("op", "args", "options"),
    [
        ("add", (F, np.array([[0, 1], [4, -1]]), 1), {}),
        ("add", (F, (I, np.array([0, 2, 1], "u1")), 1), {}),
        ("add", (F, (I, I[:2]), 1), {}),
        ("add", (F, (I, I, I), 1), {}),
        ("add", (F, (), 1), {}),
        ("add", (F[:0], I, 1), {"mode": "clip"}),
        ("add", (F, I > 0, 1), {}),
        ("add", (F, I * 1.0, 1), {}),
        ("add", (F, I, np.ones(3, "f4")), {}),
        ("add", (F, I, F), {"gather": np.array([0, 4, 1])}),
        ("add", (F, I, F), {"gather": I[:2]}),
        ("add", (F, I, F[:3]), {"scale": np.ones(2)}),
        ("add", (F, I, 1), {"axis": 2}),
        ("add", (F, I, 1), {"axis": 0.5}),
        ("add", (F, I, 1), {"mode": "skip"}),
        ("add", (F, I, 1), {"mode": 3}),
        ("add", (F, I, 1), {"ignore": (1,)}),
        ("add", (F, (I, I % 2), 1), {"ignore": 1}),
        ("add", (F.astype("i4"), I, 0.5), {}),
        ("add", (F.astype("u1"), I, 300), {}),
        ("add", (F.astype("u1"), I[:1], [300]), {}),
        ("div", (F.astype("i4"), I, 2), {}),
        ("max", (F.astype("u1"), I, np.array(-1)), {}),
        ("update", (F.astype("f2"), I, np.array(7e4)), {}),
        ("update", (np.broadcast_to(F[0], (4, 2)).copy("K"), I[:1], 1j), {}),
    ],
)
def test_errors(op, args, options):
    check_error(f"scatter_{op}", *args, **options)


def test_a_target_must_be_a_tensor_with_cells_of_its_own():
    with pytest.raises(TypeError, match=r"target must be a torch\.Tensor, not ndarray"):
        ct.scatter_add(np.zeros(3), [0], 1)
    with pytest.raises(ValueError, match="target has elements that share memory"):
        ct.scatter_add(to_torch(F)[:1].expand(4, 2), [0], 1)
    with pytest.raises(TypeError, match="target is sparse"):
        ct.scatter_add(to_torch(F).to_sparse(), [0], 1)
    with pytest.raises(ValueError, match="indices is on meta, but target is on"):
        ct.scatter_add(to_torch(F), torch.zeros(1, dtype=torch.int64, device="meta"), 1)


@cython_only
def test_complex_tensors_and_lazy_conjugates():
    target, updates = torch.zeros(2, dtype=torch.complex64), torch.tensor([1j, 2 + 3j])
    assert ct.scatter_add(target, [1, 1], updates.conj()).tolist() == [0, 2 - 4j]
    assert ct.scatter_add(torch.zeros(2), [0, 0], updates.conj().imag).tolist() == [-4, 0]


@cython_only
def test_a_tensor_is_written_where_it_lies_and_can_still_be_resized():
    whole = torch.zeros(4, 6, dtype=torch.bfloat16)
    address, view = whole.data_ptr(), whole[1:, ::2].T
    assert ct.scatter_add(view, [2, 2], 1.5) is view
    assert (whole.data_ptr(), whole.sum(), whole[1:, 4].tolist()) == (address, 9, [3, 3, 3])
    whole.resize_(100)
