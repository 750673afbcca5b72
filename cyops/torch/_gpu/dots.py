"""gather_dot."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
import triton.language as tl
from torch import Tensor

from cyops.torch import _results
from cyops.torch._calls import ignored
from cyops.torch._gpu import checking
from cyops.torch._gpu.arithmetic import narrow, numbers_from, widen
from cyops.torch._gpu.checking import explained
from cyops.torch._gpu.launching import TILES, Int, Pointer, ceil_div, kernel, launch, side_for
from cyops.torch._gpu.runs import operand
from cyops.torch._slots import slots_of

if TYPE_CHECKING:
    from cyops.torch._calls import Dot


@kernel
def dot_rows(
    out: Pointer,
    x: Pointer, x_row: Int, x_vector: Int, x_cell: Int, x_slots: Pointer,
    y: Pointer, y_row: Int, y_vector: Int, y_cell: Int, y_slots: Pointer,
    dots: Int, vectors: Int, width: Int, chunks: Int,
    X: tl.constexpr, Y: tl.constexpr, PRODUCT: tl.constexpr, RESULT: tl.constexpr,
    CHUNK: tl.constexpr, DOTS: tl.constexpr, CELLS: tl.constexpr,
) -> None:  # fmt: skip
    """Each program takes one chunk of some dot products."""
    chunk = (tl.program_id(0) % chunks).to(tl.int64)
    dot = numbers_from(tl.program_id(0) // chunks, DOTS)
    i = tl.load(x_slots + dot // vectors, dot < dots, -1)
    j = tl.load(y_slots + dot // vectors, dot < dots, -1)
    x += (i * x_row + dot % vectors * x_vector)[:, None]
    y += (j * y_row + dot % vectors * y_vector)[:, None]
    total = tl.zeros((DOTS, CELLS), tl.float64)
    done, end = chunk * CHUNK, tl.minimum((chunk + 1) * CHUNK, width)
    while done < end:
        cell = (done + tl.arange(0, CELLS))[None, :]
        inside = ((i >= 0) & (j >= 0))[:, None] & (cell < end)
        left = widen(tl.load(x + cell * x_cell, inside, 0), X).to(PRODUCT)
        right = widen(tl.load(y + cell * y_cell, inside, 0), Y).to(PRODUCT)
        total += (left * right).to(tl.float64)
        done += CELLS
    tl.store(out + dot * chunks + chunk, narrow(tl.sum(total, 1), RESULT), dot < dots)


@explained
def gather_dot(call: Dot) -> Tensor:
    checking.require(call.x.is_floating_point() and call.y.is_floating_point())
    checking.require(call.x.ndim >= 2 and call.x.shape[1:] == call.y.shape[1:])
    indices, sizes = [call.x_indices, call.y_indices], [len(call.x), len(call.y)]
    entries = checking.require_indices(indices, labels=True)
    out = _results.gather_dot(call)
    checking.require_inside(indices, sizes, call.mode, call.ignore)
    if 0 in (out.numel(), call.x.numel(), call.y.numel()):
        return out.zero_()
    arguments: list[Tensor | int] = []
    for rows, index, ignore in zip(
        (call.x, call.y), indices, ignored(indices, call.ignore), strict=True
    ):
        slots = slots_of([index], [len(rows)], call.mode, [] if ignore is None else [0, ignore])
        rows = operand(rows, 0, 1)
        arguments += [rows, *rows.stride()[1:], slots.expand(entries).contiguous()]
    width, dots = call.x.shape[-1], out.numel()
    chunks, cells = ceil_div(width, TILES.chunk), side_for(width, TILES.cells // 4)
    sums = out if chunks == 1 else out.new_empty(dots, chunks, dtype=torch.float64)
    launch(
        dot_rows, ceil_div(dots, TILES.cells // cells) * chunks, sums, *arguments,
        dots, math.prod(call.x.shape[1:-1]), width, chunks,
        X=call.x.dtype, Y=call.y.dtype, PRODUCT=torch.promote_types(out.dtype, torch.float32),
        RESULT=sums.dtype, CHUNK=TILES.chunk, DOTS=TILES.cells // cells, CELLS=cells,
    )  # fmt: skip
    return out if chunks == 1 else out.copy_(sums.sum(1).view(out.shape))
