"""Rows of logits or probabilities: their weights, and the sums of those by blocks."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from cyops.torch._gpu.arithmetic import exp_below, numbers_from, widen
from cyops.torch._gpu.launching import (
    TILES,
    Block,
    Int,
    Pointer,
    ceil_div,
    kernel,
    launch,
    side_for,
)


class Rows(NamedTuple):
    """`laws` has four float64 for each row, which say how its values become weights.

    A logit weighs exp((logit - top) / 2 * gain), and a probability itself times the gain. A class
    whose value is below the floor, or whose weight is below the least, weighs nothing.
    """

    values: Tensor
    logits: bool
    laws: Tensor

    @property
    def floors(self) -> Tensor:
        return self.laws[:, 2]

    @property
    def least_weights(self) -> Tensor:
        return self.laws[:, 3]

    def arguments(self) -> list[Any]:
        return [self.values, *self.values.stride(), *self.values.shape, self.laws]

    def constants(self) -> dict[str, Any]:
        return {"VALUE": self.values.dtype, "LOGITS": self.logits}

    def block_size(self) -> int:
        return side_for(self.values.shape[1], TILES.classes)


@triton.jit
def weigh(
    values: Pointer, row_step: Int, class_step: Int, rows: Int, classes: Int, laws: Pointer,
    row: Block, number: Block, VALUE: tl.constexpr, LOGITS: tl.constexpr,
) -> tuple[Block, Block, Block]:  # fmt: skip
    """The values of these classes, their float64 weights, and whether they are still in."""
    inside = (row < rows) & (number < classes)
    value = widen(tl.load(values + row * row_step + number * class_step, inside, 0), VALUE)
    wide = value.to(tl.float64)
    top, gain = tl.load(laws + 4 * row, row < rows, 0), tl.load(laws + 4 * row + 1, row < rows, 0)
    floor = tl.load(laws + 4 * row + 2, row < rows, 0)
    if LOGITS:  # halved first, so that the difference cannot overflow
        weight = exp_below(((wide * 0.5 - top * 0.5) * gain).to(tl.float32)).to(tl.float64)
    else:
        weight = wide * gain
    kept = inside & (wide >= floor) & (weight >= tl.load(laws + 4 * row + 3, row < rows, 0))
    return value, tl.where(kept, weight, 0.0), kept


@kernel
def sum_blocks(
    masses: Pointer, blocks: Int,
    values: Pointer, row_step: Int, class_step: Int, rows: Int, classes: Int, laws: Pointer,
    VALUE: tl.constexpr, LOGITS: tl.constexpr, BLOCKS: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    block = numbers_from(tl.program_id(0), BLOCKS)
    row, number = (block // blocks)[:, None], (block % blocks)[:, None] * SIZE + tl.arange(0, SIZE)
    _, weight, _ = weigh(
        values, row_step, class_step, rows, classes, laws, row, number, VALUE, LOGITS
    )
    tl.store(masses + block, tl.sum(weight, 1), block // blocks < rows)


def block_masses(rows: Rows) -> Tensor:
    size = rows.block_size()
    masses = rows.laws.new_empty(len(rows.values), ceil_div(rows.values.shape[1], size))
    launch(
        sum_blocks, ceil_div(masses.numel(), TILES.cells // size), masses, masses.shape[1],
        *rows.arguments(), **rows.constants(), BLOCKS=TILES.cells // size, SIZE=size,
    )  # fmt: skip
    return masses


def scale_to(totals: Tensor, bits: int) -> Tensor:
    """The power of two that brings each positive float64 just below 2**bits, as far as one can."""
    exponents = (totals.view(torch.int64) >> 52) - 1022
    return ((bits - exponents).clamp(-1022, 1023) + 1023 << 52).view(torch.float64)
