"""The host code's checks. It only finds that a call is bad; the CPU's code then says how."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import torch
from torch import Tensor

from cyops._core.base.ext import check_mode, convert_value
from cyops._core.base.shapes import broadcast_shape
from cyops.torch import _cpu
from cyops.torch._arrays import as_array, as_tensor, numpy_dtype
from cyops.torch._gpu.launching import as_bits
from cyops.torch._slots import ignored_entries, is_outside, slots_of

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cyops._types import Array

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _BadCallError(Exception):
    pass


def require(condition: object) -> None:
    """A tensor as the condition waits for the device."""
    if not condition:
        raise _BadCallError


def unsupported(what: str) -> NotImplementedError:
    return NotImplementedError(f"{what} is not implemented on a GPU; move the tensors to the CPU")


def _on_cpu(value: Any) -> Any:
    if isinstance(value, list):
        return [_on_cpu(item) for item in value]
    if not isinstance(value, Tensor):
        return value
    stored = value[tuple(slice(None if step else 1) for step in value.stride())]
    return stored.to("cpu", copy=True).expand(value.shape)


def explained(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A call that fails a check is repeated on copies on the CPU, to raise its error there."""

    @functools.wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        call: Any = args[0]
        if any(isinstance(value, Tensor) and value.is_complex() for value in call):
            raise unsupported("a complex dtype")
        check_mode(getattr(call, "mode", "raise"))
        try:
            return function(*args, **kwargs)
        except _BadCallError:
            copy = call._make(map(_on_cpu, call))
        getattr(_cpu, function.__name__)(copy)
        raise unsupported(f"this call of {function.__name__}")

    return checked


def is_integer(tensor: Tensor) -> bool:
    return not (tensor.is_floating_point() or tensor.is_complex() or tensor.dtype == torch.bool)


def require_indices(indices: Sequence[Tensor], labels: bool) -> tuple[int, ...]:
    """Returns the shape that they broadcast to. As `labels` they may be bool."""
    require(all(is_integer(each) or (labels and each.dtype == torch.bool) for each in indices))
    try:
        return broadcast_shape([each.shape for each in indices], "indices")
    except ValueError:
        raise _BadCallError from None


def stretched(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    pairs = zip(reversed(tensor.shape), reversed(shape), strict=False)
    require(tensor.ndim <= len(shape) and all(own in (1, needed) for own, needed in pairs))
    return tensor.expand(shape)


def require_own_cells(tensor: Tensor) -> None:
    """Each cell of a target must have memory of its own."""
    span = 1
    for step, length in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        require(length <= 1 or step >= span or tensor.numel() == 0)
        span += step * (length - 1)


def require_inside(
    indices: list[Tensor], sizes: Sequence[int], mode: str, ignore: list[int]
) -> None:
    """It waits for the device only in a mode that can fail."""
    fallible = [
        is_outside(index, size)
        for index, size in zip(indices, sizes, strict=True)
        if mode == "raise" or (size == 0 and mode != "drop")
    ]
    if fallible:
        bad, skipped = (
            functools.reduce(torch.logical_or, fallible),
            ignored_entries(indices, ignore),
        )
        shape = require_indices(indices, True)
        require(not (bad if skipped is None else bad & ~skipped).expand(shape).any())


def checked_slots(
    indices: list[Tensor], sizes: Sequence[int], mode: str, ignore: list[int]
) -> Tensor:
    """As a vector."""
    require_inside(indices, sizes, mode, ignore)
    return slots_of(indices, sizes, mode, ignore).reshape(-1)


def checked_gather(gather: Tensor, shape: Sequence[int], size: int, kept: Tensor) -> Tensor:
    """The row of each entry, as a vector. Only those that are `kept` need to have one."""
    require(is_integer(gather) and gather.shape == shape)
    rows = gather.reshape(-1).long()
    require(not (is_outside(rows, size) & kept).any())
    return torch.where(kept, rows, 0)


def constant(value: Array, device: torch.device) -> Tensor:
    """A scalar on the device. Unlike a copy from the host, to fill one needs no wait."""
    held = as_tensor(value.reshape(1).copy())
    bits = as_bits(held)
    return torch.full((), bits.item(), dtype=bits.dtype, device=device).view(held.dtype)


def fitted(value: Tensor, dtype: torch.dtype, name: str, device: torch.device) -> Tensor:
    """A small argument in this dtype, under the CPU's rules. One on the device is waited for."""
    if value.dtype == dtype and value.device == device:
        return value
    converted = convert_value(as_array(value.cpu()), numpy_dtype(dtype), name)
    return as_tensor(converted.copy()).to(device) if value.ndim else constant(converted, device)


def require_fit(values: Tensor, dtype: torch.dtype) -> None:
    """No integer may wrap in this dtype, and no finite float become infinite."""
    if values.dtype in (dtype, torch.bool) or values.numel() == 0:
        return
    if dtype.is_floating_point:
        limits = torch.finfo if values.is_floating_point() else torch.iinfo
        if limits(values.dtype).max > torch.finfo(dtype).max:
            require(not (values.to(dtype).isinf() & values.double().isfinite()).any())
        return
    own, needed = torch.iinfo(values.dtype), torch.iinfo(dtype)
    if own.min < needed.min or own.max > needed.max:
        low, high = values.long().aminmax()  # a uint64 too large for int64 is negative here
        require((low >= max(needed.min, own.min)) & (high <= min(needed.max, 2**63 - 1)))
