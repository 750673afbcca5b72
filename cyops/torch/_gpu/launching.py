"""How kernels are declared and started, and the sizes of their tiles."""

from __future__ import annotations

import dataclasses
import inspect
from typing import TYPE_CHECKING, Any, TypeAlias

import torch
import triton
import triton.language as tl
from torch import Tensor

if TYPE_CHECKING:
    from collections.abc import Callable

# What a kernel's arguments are. Triton's compiler accepts only its own types in an annotation.
Pointer: TypeAlias = tl.tensor
Int: TypeAlias = tl.tensor
Block: TypeAlias = tl.tensor

_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


@dataclasses.dataclass
class Tiles:
    """Each is a power of two. Tests shrink them, so that small inputs reach every path."""

    cells: int = 1024  # that a program holds at once
    piece: int = 256  # entries; a longer run is reduced by several programs, if its order is free
    ahead: int = 16  # entries of a run that are loaded while earlier ones are applied
    chunk: int = 1 << 14  # cells of one dot product that one program takes
    counters: int = 1 << 15  # in all the copies of a small table, which spread its atomics
    classes: int = 256  # in a block of a row of logits
    held_classes: int = 2048  # the floor of a row of up to so many is found in registers
    digits: int = 2048  # that one pass of a radix selection tells apart


TILES = Tiles()
OPTIONS = {"enable_fp_fusion": False}  # a fused multiply-add would change the bits


def kernel(function: Callable[..., None]) -> Any:
    """It is not compiled again for each size, stride or alignment that happens to be round."""
    parameters = inspect.signature(function).parameters
    runtime = [name for name, each in parameters.items() if "constexpr" not in str(each.annotation)]
    return triton.jit(function, do_not_specialize=runtime, do_not_specialize_on_alignment=runtime)


def start(function: Any, programs: int, arguments: list[Any], constants: dict[str, Any]) -> None:
    """Every kernel starts here, so that tests can compile it instead."""
    function[(programs,)](*arguments, **constants, **OPTIONS)


def launch(function: Any, programs: int, *arguments: Any, **constants: Any) -> None:
    """On the current stream of the first argument's device. A dtype becomes Triton's."""
    if programs == 0:
        return
    raw = [_raw(each) if isinstance(each, Tensor) else each for each in arguments]
    for name, value in constants.items():
        if isinstance(value, torch.dtype):
            constants[name] = getattr(tl, "uint8" if value == torch.bool else str(value)[6:])
    with torch.cuda.device_of(arguments[0]):  # type: ignore[no-untyped-call]
        start(function, programs, raw, constants)


def _raw(tensor: Tensor) -> Tensor:
    """Triton's interpreter gets bfloat16 wrong, so the kernels convert its bits themselves."""
    if tensor.dtype == torch.bfloat16:
        return as_bits(tensor)
    return tensor.view(torch.uint8) if tensor.dtype == torch.bool else tensor


def as_bits(tensor: Tensor) -> Tensor:
    return tensor.view(_INTEGERS[tensor.element_size()])


def ceil_div(total: int, each: int) -> int:
    return -(-total // each)


def side_for(length: int, most: int) -> int:
    """A tile's side. Powers of four waste some lanes, but halve the builds of each kernel."""
    return min(1 << 2 * ceil_div((max(length, 1) - 1).bit_length(), 2), most)
