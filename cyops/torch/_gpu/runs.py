"""Sorts the entries into runs of one slot each. Scatters and reductions both work on those."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from cyops.torch._gpu.arithmetic import narrow, widen
from cyops.torch._gpu.launching import TILES, Block, Pointer, ceil_div, side_for

if TYPE_CHECKING:
    from collections.abc import Sequence

WIDEST_TILE = 64  # columns; a warp then reads whole lines of one row


class Runs(NamedTuple):
    """Run k has the sorted entries from starts[k] up to ends[k], in input order."""

    starts: Tensor
    ends: Tensor
    entries: int
    order: Tensor | None = None  # the entry at each sorted position, unless they are the same
    slots: Tensor | None = None  # of each run, unless that is its number


class Terms(NamedTuple):
    """What each entry brings. An operand has four axes: outer, rows, middle and inner."""

    values: Tensor
    rows: Tensor | None  # of the values, at each sorted position, unless they are the same
    scale: Tensor | None = None  # its rows are the entries
    product: torch.dtype | None = None  # that a scaled value is rounded to


def operand(tensor: Tensor, first: int, end: int) -> Tensor:
    """With the axes from `first` up to `end` as its rows. It is a view if the strides allow."""
    before, rows, after = tensor.shape[:first], tensor.shape[first:end], tensor.shape[end:]
    lengths = math.prod(before), math.prod(rows), math.prod(after[:-1]), math.prod(after[-1:])
    return tensor.reshape(lengths)


def with_steps(tensor: Tensor | None) -> list[Tensor | int | None]:
    return [None, 0, 0, 0, 0] if tensor is None else [tensor, *tensor.stride()]


def count_columns(tensor: Tensor) -> int:
    return tensor.shape[0] * tensor.shape[2] * tensor.shape[3]


def new_rows(like: Tensor, rows: int, dtype: torch.dtype) -> Tensor:
    return like.new_empty(like.shape[0], rows, *like.shape[2:], dtype=dtype)


def sorted_runs(slots: Tensor, count: int, every_slot: bool = True) -> Runs:
    """Without `every_slot`, there are no more runs than entries, and the last may be empty."""
    entries = slots.shape[0]
    keys, order = torch.sort(slots.int() if count < 2**31 else slots, stable=True)
    if every_slot or count <= entries:
        bounds = torch.searchsorted(
            keys, torch.arange(count + 1, dtype=keys.dtype, device=keys.device)
        )
        return Runs(bounds[:-1], bounds[1:], entries, order)
    # The skipped entries come first, and so have the number 0.
    numbers = (keys != torch.cat([keys.new_full((1,), -1), keys[:-1]])).cumsum(0)
    bounds = torch.searchsorted(numbers, torch.arange(1, entries + 2, device=keys.device))
    return Runs(
        bounds[:-1], bounds[1:], entries, order, keys[bounds[:-1].clamp(max=entries - 1)].long()
    )


def rows_in_order(runs: Runs, gather: Tensor | None) -> Tensor | None:
    if gather is None or runs.order is None:
        return runs.order if gather is None else gather
    return gather[runs.order]


def tile_for(columns: int, depth: int = 1) -> dict[str, int]:
    """How many runs and columns a program takes, if it holds so many entries of each."""
    width = side_for(columns, min(WIDEST_TILE, TILES.cells // depth))
    return {"RUNS": TILES.cells // (width * depth), "COLUMNS": width}


def count_programs(runs: int, columns: int, tile: dict[str, int]) -> int:
    return ceil_div(runs, tile["RUNS"]) * ceil_div(columns, tile["COLUMNS"])


def kinds_of(terms: Terms) -> dict[str, torch.dtype | None]:
    factor = None if terms.scale is None else terms.scale.dtype
    return {"VALUE": terms.values.dtype, "FACTOR": factor, "PRODUCT": terms.product}


def full_shape(target: Sequence[int], first: int, end: int, entries: Sequence[int]) -> list[int]:
    return [*target[:first], *entries, *target[end:]]


@triton.jit
def looked_up(table: Pointer, position: Block, inside: Block) -> Block:
    """Without a table, the position itself."""
    if table is not None:
        position = tl.load(table + position, inside, 0)
    return position


@triton.jit
def scaled(
    value: Block, factor: Block, VALUE: tl.constexpr, FACTOR: tl.constexpr, PRODUCT: tl.constexpr
) -> Block:
    """Rounded as NumPy's product is."""
    value, factor = widen(value, VALUE), widen(factor, FACTOR)
    if tl.float16 == PRODUCT or tl.bfloat16 == PRODUCT:
        product = widen(narrow(value.to(tl.float32) * factor.to(tl.float32), PRODUCT), PRODUCT)
    else:
        product = value.to(PRODUCT) * factor.to(PRODUCT)
    return product
