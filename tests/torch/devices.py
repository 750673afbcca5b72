"""Where the tensors of these tests live, and how they are compared with the NumPy functions."""

import os

import ml_dtypes
import numpy as np
import pytest
import torch

import cyops
import cyops.torch
from tests.oracles import assert_close, assert_same_bits

DEVICE = os.environ.get("CYOPS_TEST_DEVICE", "cpu")
INTERPRETED = bool(os.environ.get("TRITON_INTERPRET"))
ON_TRITON = INTERPRETED or DEVICE != "cpu"

cython_only = pytest.mark.skipif(ON_TRITON, reason="is about the CPU's kernels")
triton_only = pytest.mark.skipif(not ON_TRITON, reason="is about the Triton kernels")
not_interpreted = pytest.mark.skipif(INTERPRETED, reason="would take the interpreter minutes")

BF16 = np.dtype(ml_dtypes.bfloat16)


def to_torch(value):
    """Arrays, also in tuples, become tensors with their strides, and dtypes become torch's."""
    if isinstance(value, tuple):
        return tuple(map(to_torch, value))
    if isinstance(value, np.dtype):
        return getattr(torch, value.name)
    if not isinstance(value, np.ndarray):
        return value
    bits = torch.from_numpy(np.array(value, order="C").view(f"i{min(value.itemsize, 8)}"))
    steps = [abs(stride) // value.itemsize for stride in value.strides]
    dense = bits.view(getattr(torch, value.dtype.name)).to(DEVICE)
    if value.size == 0:
        return dense
    stored = tuple(slice(None if step else 1) for step in steps)
    tensor = torch.empty_strided(value.shape, steps, dtype=dense.dtype, device=DEVICE)
    tensor[stored].copy_(dense[stored])
    return tensor


def to_numpy(tensor):
    tensor = tensor.detach().cpu()
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(BF16)
    return tensor.numpy()


def on_tensors(name, *args, **options):
    converted = {key: to_torch(value) for key, value in options.items()}
    return getattr(cyops.torch, name)(*to_torch(args), **converted)


def check(name, *args, exact=True, **options):
    """The call gives on tensors what it gives on arrays."""
    got = on_tensors(name, *args, **options)
    want = getattr(cyops, name)(*args, **options)
    for tensor, array in zip(*((x if isinstance(x, tuple) else (x,)) for x in (got, want))):  # noqa: B905
        assert tensor.device.type == DEVICE
        assert name.startswith("scatter") or "out" in options or tensor.is_contiguous()
        pair = to_numpy(tensor), np.asarray(array), f"{name}, {options}"
        if exact or not ON_TRITON:
            assert_same_bits(*pair)
        else:  # a softmax has the errors of its exponentials too
            assert_close(*pair, 2e-6 if "softmax" in name and array.dtype == "f4" else None)


def check_error(name, *args, **options):
    """The call raises on tensors what it raises on arrays, and changes nothing."""
    with pytest.raises((TypeError, ValueError, IndexError, OverflowError)) as wanted:
        getattr(cyops, name)(*args, **options)
    tensors = to_torch(args)
    with pytest.raises(wanted.type) as got:
        getattr(cyops.torch, name)(*tensors, **{k: to_torch(v) for k, v in options.items()})
    assert str(got.value) == str(wanted.value)
    if isinstance(args[0], np.ndarray):
        assert_same_bits(to_numpy(tensors[0]), args[0])
