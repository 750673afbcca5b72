"""Brings the arguments of a function to the types of its op.

Tensors and plain Python values pass through code that `torch.compile` can trace. Anything else goes
to the readers of the NumPy functions, which accept it or raise as they would there.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

import cyops
from cyops._core.base import ext as base
from cyops._core.categorical.ext import read_mask
from cyops._core.rng.ext import entropy_of
from cyops._core.scatter.ext import read_updates
from cyops._core.segment.ext import check_form, one_for_each
from cyops.torch._arrays import as_tensor, numpy_dtype, torch_dtype
from cyops.torch._calls import UNKNOWN, Grouping

if TYPE_CHECKING:
    from collections.abc import Callable

    from cyops._types import Array
    from cyops.torch._calls import Scalar

_HALF_RANGE = 2**63
_DTYPES = {
    bool: torch.bool,
    int: torch.int64,
    float: torch.float64,
    np.int32: torch.int32,
    np.int64: torch.int64,
    np.float32: torch.float32,
    np.float64: torch.float64,
}
_CPU = torch.device("cpu")


def device_of(**arguments: object) -> torch.device:
    """The one device of the tensors among the arguments, and in their tuples."""
    device, owner = None, ""
    for name, value in arguments.items():
        for item in value if isinstance(value, tuple) else (value,):
            if not isinstance(item, Tensor):
                continue
            if item.layout != torch.strided or item.is_nested:
                raise TypeError(f"{name} is sparse or nested, but must be a dense tensor")
            if device is None:
                device, owner = item.device, name
            elif item.device != device:
                raise ValueError(f"{name} is on {item.device}, but {owner} is on {device}")
    return device or _CPU


def tensor(
    value: Any,
    name: str,
    device: torch.device,
    read: Callable[[Any, str], Array] = base.read_array,
) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if torch.compiler.is_compiling():
        return torch.as_tensor(np.array(value), device=device)
    array = read(value, name)
    if array.dtype.kind not in "biufc" and array.dtype.type.__name__ != "bfloat16":
        raise TypeError(f"{name} has dtype {array.dtype}, which no tensor can hold")
    return as_tensor(array.copy()).to(device, non_blocking=True)


def optional(value: object, name: str, device: torch.device) -> Tensor | None:
    return None if value is None else tensor(value, name, device)


def setting(value: Any, name: str, device: torch.device) -> Tensor | None:
    """A scalar stays on the CPU, where it is read without a wait for the device."""
    return optional(
        value, name, _CPU if is_scalar(value) or isinstance(value, np.generic) else device
    )


def labels(value: object, name: str, device: torch.device) -> Tensor:
    if isinstance(value, list) and not value:
        return torch.zeros(0, dtype=torch.int64, device=device)
    return tensor(value, name, device, base.read_labels)


def is_scalar(value: object) -> bool:
    """Whether it is a Python number that the dispatcher can carry."""
    if isinstance(value, int):
        return -_HALF_RANGE <= value < _HALF_RANGE
    return type(value) in (float, complex, torch.SymInt, torch.SymFloat)


def tensor_or_scalar(
    value: Any, name: str, device: torch.device
) -> tuple[Tensor | None, Scalar | None]:
    if value is None or is_scalar(value):
        return None, value
    return tensor(value, name, device), None


def integer(value: Any, name: str) -> int:
    """One beyond int64 is read as the nearest that is not."""
    if not isinstance(value, (int, torch.SymInt)):
        value = base.read_integer(value, name)
    if isinstance(value, int) and not -_HALF_RANGE <= value < _HALF_RANGE:
        return _HALF_RANGE - 1 if value > 0 else -_HALF_RANGE
    found: int = value
    return found


def optional_integer(value: object, name: str) -> int | None:
    return None if value is None else integer(value, name)


def mode_name(mode: str) -> str:
    if not isinstance(mode, str):
        base.check_mode(mode)
    return mode


def dtype_of(value: Any) -> torch.dtype | None:
    """NumPy's and Python's names for a dtype serve too."""
    if value is None or isinstance(value, torch.dtype):
        return value
    if isinstance(value, type) and value in _DTYPES:  # so that `torch.compile` can follow
        return _DTYPES[value]
    return torch_dtype(cyops.one_hot([], 0, dtype=value).dtype)


def dtype_name(value: object) -> str:
    dtype = dtype_of(value)
    return "" if dtype is None else str(dtype).removeprefix("torch.")


def ignore_pairs(ignore: Any, name: str, arrays: list[Tensor], tupled: bool) -> list[int]:
    if ignore is None:
        return []
    items = ignore if isinstance(ignore, tuple) else (ignore,)
    plain = all([item is None or isinstance(item, int) for item in items])
    if not (plain and isinstance(ignore, tuple) == tupled and len(items) == len(arrays)):
        items = base.read_ignore(name, tuple(arrays) if tupled else None, ignore)
    pairs = []
    for k, (item, array) in enumerate(zip(items, arrays, strict=True)):
        low = 0 if array.dtype == torch.uint64 else -_HALF_RANGE
        if item is not None and low <= item < low + 2 * _HALF_RANGE:  # no other can match
            pairs += [k, item if item < _HALF_RANGE else item - 2 * _HALF_RANGE]
    return pairs


def index_list(value: Any, name: str, tupled: bool, device: torch.device) -> list[Tensor]:
    if tupled and not value:
        base.read_ignore(name, value, None)
    return [labels(item, name, device) for item in (value if tupled else (value,))]


def _size(value: object) -> int:
    if value is None:
        return UNKNOWN
    size = integer(value, "num_segments")
    return size if size >= 0 else base.read_size(size, "num_segments")


def grouping(
    ids: Any, sizes: Any, offsets: Any, axis: object, mode: str, ignore: Any, device: torch.device
) -> Grouping:
    if (
        (ids is None) == (offsets is None)
        or (ids is None and not (sizes is None and ignore is None and mode == "raise"))
        or isinstance(sizes[0] if isinstance(sizes, (tuple, list)) and sizes else sizes, str)
    ):
        check_form(ids, sizes, offsets, mode, ignore)
    axis = integer(axis, "axis")
    if offsets is not None:
        return Grouping([], [], False, labels(offsets, "offsets", device), axis, mode, [])
    tupled = isinstance(sizes, tuple)
    if tupled and not isinstance(ids, tuple):
        cyops.segment_reduce([], [], sizes)
    arrays = index_list(ids, "segment_ids", tupled, device)
    lengths = [_size(size) for size in (sizes if tupled else (sizes,))]
    pairs = ignore_pairs(ignore, "segment_ids", arrays, tupled)
    return Grouping(arrays, lengths, tupled, None, axis, mode_name(mode), pairs)


def _key(seed: Any) -> Tensor:
    """The key's two words, and then the seed if it is an int64, or else a mix of those words."""
    if isinstance(seed, torch.Generator) or seed is None:
        device = _CPU if seed is None else seed.device
        drawn = torch.randint(-_HALF_RANGE, _HALF_RANGE - 1, (3,), generator=seed, device=device)
        return drawn.cpu()
    low, high = np.frombuffer(entropy_of(seed).to_bytes(16, "little"), "<i8").tolist()
    plain = isinstance(seed, (int, np.integer)) and seed < _HALF_RANGE
    return torch.tensor([low, high, int(seed) if plain else low ^ high], device=_CPU)


def seed_of(seed: Any, device: torch.device) -> tuple[Tensor, bool]:
    """The seed or the seeds, and whether they are keys."""
    if seed is None:
        return torch.randint(_HALF_RANGE - 1, (), device=device), False
    if isinstance(seed, torch.Generator):
        drawn = torch.randint(_HALF_RANGE - 1, (), generator=seed, device=seed.device)
        return drawn.to(device), False
    if isinstance(seed, Tensor) and seed.device not in (_CPU, device):
        raise ValueError(f"seed is on {seed.device}, but the rows are on {device}")
    if isinstance(seed, Tensor) or (isinstance(seed, np.ndarray) and seed.ndim):
        return labels(seed, "seed", device), False
    items = seed if isinstance(seed, list) else [seed]
    if all([isinstance(item, int) and is_scalar(item) for item in items]):
        return torch.tensor(seed, dtype=torch.int64), False
    keys = torch.stack([_key(item) for item in items])
    return keys if isinstance(seed, list) else keys[0], True


def updates(op: str, value: Any, target: Tensor) -> tuple[Tensor | None, Scalar | None]:
    if isinstance(value, Tensor):
        return value, None
    if is_scalar(value):
        return None, value

    def read(value: object, name: str) -> Array:
        return read_updates(op, value, numpy_dtype(target.dtype))

    return tensor(value, "updates", target.device, read), None


def mask(value: object, device: torch.device) -> Tensor:
    return tensor(value, "mask", device, lambda value, name: read_mask(value))


def _for_each(value: Any, name: str, op: Any) -> list[Any]:
    if value is None:
        return [None] * len(op)
    fits = isinstance(value, (tuple, list)) and len(value) == len(op)
    return list(value if fits else one_for_each(value, name, op))


def per_op(op: Any, fill_value: object, dtype: object) -> tuple[list[str], list[Any], list[Any]]:
    """The ops, and the fill and the dtype of each."""
    if isinstance(op, str):
        return [op], [fill_value], [dtype]
    if not (isinstance(op, (tuple, list)) and all([isinstance(name, str) for name in op])):
        cyops.segment_reduce([], [], op=op)
    return list(op), _for_each(fill_value, "fill_value", op), _for_each(dtype, "dtype", op)
