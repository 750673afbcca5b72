"""one_hot. Each program writes a stretch of the result, once and in order."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
import triton.language as tl
from torch import Tensor

from cyops.torch import _results
from cyops.torch._arrays import as_array, torch_dtype
from cyops.torch._gpu import checking
from cyops.torch._gpu.checking import explained, require, unsupported
from cyops.torch._gpu.launching import TILES, Int, Pointer, as_bits, ceil_div, kernel, launch

if TYPE_CHECKING:
    from cyops.torch._calls import OneHot


@kernel
def mark_labels(
    out: Pointer, labels: Pointer, on: Int, off: Int, cells: Int, depth: Int, inner: Int,
    INDEX: tl.constexpr, LAST: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """The values are the bits of the cells. A division of 64 bits would bound the speed."""
    cell = tl.program_id(0).to(INDEX) * SIZE + tl.arange(0, SIZE)
    if LAST:
        entry, own = cell // depth, cell % depth
    else:
        line = cell // inner
        entry, own = line // depth * inner + cell % inner, line % depth
    label = tl.load(labels + entry, cell < cells, 0)
    tl.store(out + cell, tl.where(label == own, on, off).to(out.dtype.element_ty), cell < cells)


@explained
def one_hot(call: OneHot) -> Tensor:
    on, off = (
        scalar if value is None else as_array(value.cpu())
        for value, scalar in ((call.on, call.on_scalar), (call.off, call.off_scalar))
    )
    values, indices, out = _results.on_and_off(call, on, off), call.indices, call.out
    if values.dtype.kind == "c":
        raise unsupported("a complex dtype")
    shape = _results.encoded_shape(call)
    require(call.depth >= 0 and math.prod(shape) < 2**48 and (out is None or out.shape == shape))
    checking.require_indices([indices], labels=True)
    labels = checking.checked_slots([indices], [call.depth], call.mode, call.ignore).contiguous()
    if out is not None:
        checking.require_own_cells(out)
        labels = labels.clone()  # they may lie in it
    result = out
    if result is None or not result.is_contiguous():
        result = indices.new_empty(shape, dtype=torch_dtype(values.dtype))
    cells, inner = result.numel(), math.prod(shape[call.axis % len(shape) + 1 :])
    launch(
        mark_labels, ceil_div(cells, TILES.cells), as_bits(result), labels,
        *values.view(f"i{values.itemsize}").tolist(), cells, call.depth, inner,
        INDEX=torch.int32 if cells + TILES.cells < 2**31 else torch.int64, LAST=inner == 1,
        SIZE=TILES.cells,
    )  # fmt: skip
    return result if out is None or out is result else out.copy_(result)
