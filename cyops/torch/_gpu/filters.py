"""top_k and top_p. Each raises a row's floor to where the masses from the top reach a goal.

The masses are integers, so their sums are exact in any order. No row is sorted: a short one is
bisected in registers, and a long one has its floor found a few bits at a time, by histograms.
"""

from __future__ import annotations

import torch
import triton
import triton.language as tl
from torch import Tensor

from cyops.torch._gpu.arithmetic import numbers_from, ordinal, value_of_ordinal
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
from cyops.torch._gpu.weighing import Rows, block_masses, scale_to, weigh

UNREACHABLE = 2**62  # as a goal; the masses of a row stay below it


@triton.jit
def _masses(weight: Block, kept: Block, scales: Pointer, row: Block, rows: Int) -> Block:
    """Without scales, each class that is still in has a mass of 1."""
    if scales is not None:
        mass = (weight * tl.load(scales + row, row < rows, 0)).to(tl.int64)
    else:
        mass = kept.to(tl.int64)
    return mass


@triton.jit
def _raise_floor(
    laws: Pointer, row: Block, inside: Block, found: Block, BITS: tl.constexpr
) -> None:
    """Where no ordinal was found, its value is NaN or zero's, and is passed over."""
    floor = value_of_ordinal(found, BITS)
    higher = (found != -(1 << (BITS - 1))) & (floor > tl.load(laws + 4 * row + 2, inside, 0))
    tl.store(laws + 4 * row + 2, floor, inside & higher)


@kernel
def bisect_floors(
    goals: Pointer, scales: Pointer,
    values: Pointer, row_step: Int, class_step: Int, rows: Int, classes: Int, laws: Pointer,
    VALUE: tl.constexpr, LOGITS: tl.constexpr, BITS: tl.constexpr,
    ROWS: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    row, number = (
        numbers_from(tl.program_id(0), ROWS)[:, None],
        tl.arange(0, SIZE)[None, :].to(tl.int64),
    )
    value, weight, kept = weigh(
        values, row_step, class_step, rows, classes, laws, row, number, VALUE, LOGITS
    )
    key, mass = ordinal(value), _masses(weight, kept, scales, row, rows)
    goal = tl.load(goals + row, row < rows, 0)
    found = tl.full((ROWS, 1), -(1 << (BITS - 1)), tl.int64)
    for k in range(BITS):
        trial = found + (tl.full((), 1, tl.int64) << (BITS - 1 - k))
        reached = tl.sum(tl.where(key >= trial, mass, 0), 1, keep_dims=True) >= goal
        found = tl.where(reached, trial, found)
    _raise_floor(laws, row, row < rows, found, BITS)


@kernel
def count_digits(
    histograms: Pointer, prefixes: Pointer, scales: Pointer, shift: Int, digits: Int,
    values: Pointer, row_step: Int, class_step: Int, rows: Int, classes: Int, laws: Pointer,
    VALUE: tl.constexpr, LOGITS: tl.constexpr, DIGITS: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """Add the mass of each class that has its row's prefix to the bin of its next digit."""
    across = tl.cdiv(classes, SIZE)
    row, number = (
        (tl.program_id(0) // across).to(tl.int64),
        numbers_from(tl.program_id(0) % across, SIZE),
    )
    value, weight, kept = weigh(
        values, row_step, class_step, rows, classes, laws, row, number, VALUE, LOGITS
    )
    key, mass = ordinal(value), _masses(weight, kept, scales, row, rows)
    prefix = tl.load(prefixes + row)
    digit = ((key - prefix).to(tl.uint64, bitcast=True) >> shift.to(tl.uint64)).to(tl.int64)
    counted = (mass > 0) & (key >= prefix) & (digit >= 0) & (digit < digits)
    tl.atomic_add(histograms + row * DIGITS + digit, mass, counted, sem="relaxed")


@kernel
def choose_digits(
    histograms: Pointer, prefixes: Pointer, goals: Pointer, shift: Int, laws: Pointer,
    BITS: tl.constexpr, DIGITS: tl.constexpr,
) -> None:  # fmt: skip
    """Take the highest digit at which a row's goal is reached, and clear its histogram."""
    row, digit = tl.program_id(0).to(tl.int64), tl.arange(0, DIGITS)
    mass, goal = tl.load(histograms + row * DIGITS + digit), tl.load(goals + row)
    prefix = tl.load(prefixes + row)
    from_here_up = tl.sum(mass) - tl.cumsum(mass, 0) + mass
    chosen = tl.max(tl.where(from_here_up >= goal, digit, 0))
    prefix += chosen.to(tl.int64) << shift
    tl.debug_barrier()  # every thread has read what is written next
    tl.store(histograms + row * DIGITS + digit, 0)
    tl.store(goals + row, goal - tl.sum(tl.where(digit > chosen, mass, 0)))
    tl.store(prefixes + row, prefix)
    _raise_floor(laws, row, shift == 0, prefix, BITS)


def _find_floors(rows: Rows, goals: Tensor, scales: Tensor | None) -> None:
    (count, classes), bits = rows.values.shape, 64 if rows.values.itemsize == 8 else 32
    if classes <= TILES.held_classes:
        size = side_for(classes, TILES.held_classes)
        height = max(TILES.cells // size, 1)
        launch(
            bisect_floors, ceil_div(count, height), goals, scales, *rows.arguments(),
            **rows.constants(), BITS=bits, ROWS=height, SIZE=size,
        )  # fmt: skip
        return
    histograms, prefixes = (
        goals.new_zeros(count, TILES.digits),
        goals.new_full((count,), -(2 ** (bits - 1))),
    )
    step = TILES.digits.bit_length() - 1
    for left in range(bits, 0, -step):
        shift = max(left - step, 0)
        launch(
            count_digits, count * ceil_div(classes, TILES.cells), histograms, prefixes, scales,
            shift, 1 << left - shift, *rows.arguments(),
            **rows.constants(), DIGITS=TILES.digits, SIZE=TILES.cells,
        )  # fmt: skip
        launch(
            choose_digits, count, histograms, prefixes, goals, shift, rows.laws,
            BITS=bits, DIGITS=TILES.digits,
        )  # fmt: skip


def keep_top_k(rows: Rows, k: Tensor, most: int) -> None:
    """`k` is int64, for each row. It is 0 for no limit, and otherwise at `most` the classes."""
    classes = rows.values.shape[1]
    if classes > TILES.held_classes:
        # At least `most` classes reach the least of so many maxima, which spares most atomics.
        groups = rows.values[:, : classes - classes % most].reshape(len(k), most, -1)
        rows.floors.copy_(torch.where(k > 0, groups.amax(2).amin(1).double(), -torch.inf))
    _find_floors(rows, torch.where(k > 0, k, UNREACHABLE), None)


def keep_top_p(rows: Rows, p: Tensor) -> None:
    totals = block_masses(rows).sum(1)
    scales = scale_to(totals, 61)
    goals = torch.where(p < 1, (p * totals * scales).ceil().long().clamp(min=1), UNREACHABLE)
    # All the classes that are lighter than this cannot add up to 1 - p, and so need no atomics.
    rows.least_weights.copy_(0.99 * (1 - p) * totals / rows.values.shape[1])
    _find_floors(rows, goals, scales)
