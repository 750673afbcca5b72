"""Tensors as NumPy arrays over the same memory, and back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from cyops._core.tensors.ext import BFLOAT16, array_at

if TYPE_CHECKING:
    from cyops._types import Array, DType

_SHARED_NAMES = [
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64", "complex64", "complex128",
]  # fmt: skip
_NUMPY = {getattr(torch, name): np.dtype(name) for name in _SHARED_NAMES}
_NUMPY[torch.bfloat16] = BFLOAT16


def numpy_dtype(dtype: torch.dtype) -> DType:
    if dtype not in _NUMPY:
        raise TypeError(f"{dtype} is not among the dtypes that cyops has kernels for")
    return _NUMPY[dtype]


def optional_dtype(dtype: torch.dtype | None) -> DType | None:
    return None if dtype is None else numpy_dtype(dtype)


def torch_dtype(dtype: DType) -> torch.dtype:
    found: torch.dtype = getattr(torch, "bfloat16" if dtype.kind == "V" else dtype.name)
    return found


def as_array(tensor: torch.Tensor | None, otherwise: object = None) -> Any:
    """The tensor is on the CPU. If it is None, the result is `otherwise`."""
    if tensor is None:
        return otherwise
    dtype = numpy_dtype(tensor.dtype)
    return array_at(tensor.data_ptr(), tensor.shape, tensor.stride(), dtype, tensor)


def as_tensor(result: Array | np.generic) -> torch.Tensor:
    array = np.asarray(result)
    if array.dtype.type.__name__ == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def stand_in(tensor: torch.Tensor | None, otherwise: object = None, ndim: int = 1) -> Any:
    """An empty array of the tensor's dtype, on which a NumPy function applies its other rules."""
    return otherwise if tensor is None else np.empty((0,) * ndim, numpy_dtype(tensor.dtype))
