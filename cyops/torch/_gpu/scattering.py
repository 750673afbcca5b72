"""The seven scatters. Each run's updates are applied in input order, as in the serial loop."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
import triton
import triton.language as tl
from numpy.lib.array_utils import normalize_axis_index
from torch import Tensor

import cyops
from cyops._core.base.ext import dtype_of_product, read_scale
from cyops._core.scatter.ext import read_updates
from cyops.torch._arrays import numpy_dtype, stand_in, torch_dtype
from cyops.torch._gpu import checking, reducing
from cyops.torch._gpu.arithmetic import column_offsets, narrow, numbers_from, widen
from cyops.torch._gpu.checking import explained, require, stretched
from cyops.torch._gpu.launching import TILES, Block, Int, Pointer, as_bits, kernel, launch
from cyops.torch._gpu.runs import (
    Runs,
    Terms,
    count_columns,
    count_programs,
    full_shape,
    kinds_of,
    looked_up,
    operand,
    rows_in_order,
    scaled,
    sorted_runs,
    tile_for,
    with_steps,
)

if TYPE_CHECKING:
    from cyops.torch._calls import Reduce, Scatter

NARROW_ROW = 16  # columns; the updates of narrower rows are put in order first
HELD_CELLS = 4  # a thread holds this many times fewer cells, since it loads `ahead` for each


@triton.jit
def _combine(cell: Block, update: Block, OP: tl.constexpr) -> Block:
    if OP == "add":
        result = cell + update
    elif OP == "sub":
        result = cell - update
    elif OP == "mul":
        result = cell * update
    elif OP == "div":
        result = tl.div_rn(cell, update) if cell.dtype == tl.float32 else cell / update
    elif OP == "min":
        result = tl.where((update < cell) | (update != update), update, cell)
    elif OP == "max":
        result = tl.where((update > cell) | (update != update), update, cell)
    else:
        result = update
    return result


@kernel
def fold_runs(
    target: Pointer, t_outer: Int, t_row: Int, t_middle: Int, t_inner: Int, slots: Pointer,
    values: Pointer, v_outer: Int, v_row: Int, v_middle: Int, v_inner: Int, rows: Pointer,
    scale: Pointer, s_outer: Int, s_row: Int, s_middle: Int, s_inner: Int, order: Pointer,
    starts: Pointer, ends: Pointer, runs: Int, columns: Int, middle: Int, inner: Int,
    OP: tl.constexpr, CELL: tl.constexpr, LOADED: tl.constexpr,
    VALUE: tl.constexpr, FACTOR: tl.constexpr, PRODUCT: tl.constexpr,
    AHEAD: tl.constexpr, RUNS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    across = tl.cdiv(columns, COLUMNS)
    run = numbers_from(tl.program_id(0) // across, RUNS)[:, None]
    column = numbers_from(tl.program_id(0) % across, COLUMNS)[None, :]
    start = tl.load(starts + run, run < runs, 0)
    length = tl.load(ends + run, run < runs, 0) - start
    written = (length > 0) & (column < columns)
    target += column_offsets(column, middle, inner, t_outer, t_middle, t_inner)
    target += looked_up(slots, run, length > 0) * t_row
    values += column_offsets(column, middle, inner, v_outer, v_middle, v_inner)
    if scale is not None:
        scale += column_offsets(column, middle, inner, s_outer, s_middle, s_inner)
    cell = tl.load(target, written, 0)
    done, most = tl.zeros((), tl.int64), tl.max(length)
    while done < most:
        # No load depends on the cell, so those of the unrolled steps are in flight together.
        for k in tl.static_range(AHEAD):
            position, present = start + done + k, done + k < length
            inside = present & written
            term = tl.load(values + looked_up(rows, position, present) * v_row, inside, 0)
            if scale is not None:
                factor = tl.load(scale + looked_up(order, position, present) * s_row, inside, 0)
                update = scaled(term, factor, VALUE, FACTOR, PRODUCT).to(LOADED)
            else:
                update = widen(term, VALUE).to(LOADED)
            result = narrow(_combine(widen(cell, CELL).to(LOADED), update, OP), CELL)
            cell = tl.where(inside, result, cell)
        done += AHEAD
    tl.store(target, cell, written)


def _fold(
    target: Tensor, terms: Terms, runs: Runs, op: str, loaded: torch.dtype, ahead: int
) -> None:
    count, columns = runs.starts.shape[0], count_columns(target)
    tile = tile_for(columns, HELD_CELLS)
    launch(
        fold_runs, count_programs(count, columns, tile), *with_steps(target), runs.slots,
        *with_steps(terms.values), terms.rows,
        *with_steps(terms.scale), None if terms.scale is None else runs.order,
        runs.starts, runs.ends, count, columns, *target.shape[2:],
        OP=op, CELL=target.dtype, LOADED=loaded, **kinds_of(terms), AHEAD=ahead, **tile,
    )  # fmt: skip


def _one_for_each_run(runs: Runs) -> Runs:
    starts = torch.arange(runs.starts.shape[0], device=runs.starts.device)
    return Runs(starts, starts + (runs.starts < runs.ends), len(starts), None, runs.slots)


def _apply(target: Tensor, terms: Terms, runs: Runs, op: str, loaded: torch.dtype) -> None:
    """Where the order does not show in the bits, a run first becomes one update."""
    integers, alike = not target.is_floating_point(), terms.values.dtype == target.dtype
    if op == "update":
        if alike:  # only bytes move
            target, terms = as_bits(target), terms._replace(values=as_bits(terms.values))
        last = runs._replace(starts=torch.maximum(runs.starts, runs.ends - 1))
        _fold(target, terms, last, op, target.dtype if alike else loaded, 1)
    elif op in ("min", "max") and alike:
        best, _ = reducing.bests(terms, runs, op == "min")
        _fold(target, Terms(best, None), _one_for_each_run(runs), op, loaded, 1)
    elif op in ("add", "sub") and integers:
        totals = reducing.sums(terms, runs, torch.int64, torch.int64, False)
        _fold(target, Terms(totals, None), _one_for_each_run(runs), op, loaded, 1)
    else:
        if count_columns(target) < NARROW_ROW and terms.rows is not None:
            ordered = as_bits(terms.values).index_select(1, terms.rows).view(terms.values.dtype)
            terms = terms._replace(values=ordered, rows=None)
        _fold(target, terms, runs, op, loaded, TILES.ahead)


def read_factors(call: Scatter | Reduce, values: Tensor) -> tuple[Tensor | None, torch.dtype]:
    """Any scale, and the dtype that NumPy gives its product with the values."""
    own = numpy_dtype(values.dtype)
    if call.scale is None and call.factor is None:
        return None, values.dtype
    scale = call.scale
    if scale is None:
        scale = checking.constant(read_scale(call.factor, own), values.device)
    return scale, torch_dtype(dtype_of_product(own, numpy_dtype(scale.dtype)))


def product_for(dtype: torch.dtype, cell: torch.dtype) -> torch.dtype:
    """A product of integers wraps no sooner than the cells do."""
    if dtype.is_floating_point:
        return dtype
    return torch.float64 if cell.is_floating_point else torch.int64


def _loaded(cell: torch.dtype, value: torch.dtype) -> torch.dtype:
    """The dtype that NumPy computes in. Halves are computed as float32."""
    if not cell.is_floating_point:
        return cell
    size = value.itemsize * (1 if value.is_floating_point else 2)
    return torch.float64 if max(size, cell.itemsize) >= 8 else torch.float32


def _apart(tensor: Tensor, target: Tensor) -> Tensor:
    shared = tensor.untyped_storage().data_ptr() == target.untyped_storage().data_ptr()
    return tensor.clone() if shared else tensor


def _read_updates(call: Scatter) -> Tensor:
    """After the rules for dtypes, which a call on empty arrays applies."""
    target, scale = call.target, stand_in(call.scale, call.factor)
    getattr(cyops, f"scatter_{call.op}")(
        stand_in(target),
        [],
        stand_in(call.updates, call.constant),
        **({} if scale is None else {"scale": scale}),
    )
    if call.updates is None:
        given = read_updates(call.op, call.constant, numpy_dtype(target.dtype))
        return checking.constant(given, target.device)
    if call.literal:
        read_updates(call.op, call.updates.tolist(), numpy_dtype(target.dtype))
    picks = call.op in ("min", "max") and not target.is_floating_point()
    if picks or call.op == "update":
        checking.require_fit(call.updates, target.dtype)
        return call.updates.to(target.dtype) if picks else _apart(call.updates, target)
    return _apart(call.updates, target)


@explained
def scatter(call: Scatter) -> None:
    target, updates = call.target, _read_updates(call)
    first = normalize_axis_index(call.axis, target.ndim)
    end = first + len(call.indices)
    require(end <= target.ndim)
    checking.require_own_cells(target)
    entries = checking.require_indices(call.indices, labels=False)
    full = full_shape(target.shape, first, end, entries)
    slots = checking.checked_slots(call.indices, target.shape[first:end], call.mode, call.ignore)
    scale, value = read_factors(call, updates)
    if scale is not None:
        require(scale.ndim in (0, len(full)))
        scale = operand(stretched(_apart(scale, target), full), first, first + len(entries))
    if call.gather is None:
        gather, values = None, operand(stretched(updates, full), first, first + len(entries))
    else:
        axis = updates.ndim - 1 - (target.ndim - end)
        require(axis == first or (axis >= 0 and call.axis < 0))
        gather = checking.checked_gather(call.gather, entries, updates.shape[axis], slots >= 0)
        shape = full_shape(target.shape, first, end, [updates.shape[axis]])
        values = operand(stretched(updates, shape), first, first + 1)
    if target.numel() == 0 or values.numel() == 0 or slots.numel() == 0:
        return
    runs = sorted_runs(slots, math.prod(target.shape[first:end]), every_slot=False)
    product = None if scale is None else product_for(value, target.dtype)
    terms = Terms(values, rows_in_order(runs, gather), scale, product)
    op = (
        {"add": "max", "mul": "min"}.get(call.op, call.op)
        if target.dtype == torch.bool
        else call.op
    )
    if target.dtype == torch.bool and scale is not None:  # on bool, a product is an AND
        taken = values if gather is None else values.index_select(1, gather)
        terms = Terms(taken & scale, runs.order)
    cells = operand(target, first, end)
    _apply(cells, terms, runs, op, _loaded(target.dtype, value))
    if cells.data_ptr() != target.data_ptr():  # its strides allowed no view
        target.copy_(cells.view(target.shape))
