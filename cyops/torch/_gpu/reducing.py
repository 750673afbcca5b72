"""Reduces runs whose order is free: their sums, and their first best values.

A first launch reduces each whole piece of the sorted entries that lies within one run. In the
second a run takes its loose entries and then those pieces, so one long run still fills the device.
The order of the additions depends only on the runs, and so the results repeat.
"""

from __future__ import annotations

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from cyops.torch._gpu.arithmetic import column_offsets, narrow, numbers_from, widen
from cyops.torch._gpu.launching import TILES, Block, Int, Pointer, as_bits, kernel, launch
from cyops.torch._gpu.runs import (
    Runs,
    Terms,
    count_columns,
    count_programs,
    kinds_of,
    looked_up,
    new_rows,
    scaled,
    tile_for,
    with_steps,
)

NOWHERE = tl.constexpr(2**62)  # the position of the best of no values


@triton.jit
def _split(
    starts: Pointer, ends: Pointer, run: Block, runs: Int, pieces: Pointer, PIECE: tl.constexpr
) -> tuple[Block, Block, Block, Block]:
    """The run's start, its length, its first whole piece, and how many of those it has."""
    start = tl.load(starts + run, run < runs, 0)
    length = tl.load(ends + run, run < runs, 0) - start
    first = (start + (PIECE - 1)) // PIECE
    count = length * 0
    if pieces is not None:
        count = tl.maximum((start + length) // PIECE - first, 0)
    return start, length, first, count


@triton.jit
def _loose(k: Block, start: Block, first: Block, count: Block, PIECE: tl.constexpr) -> Block:
    """The position of a run's k-th entry that is in no whole piece."""
    return start + k + tl.where(start + k >= first * PIECE, count * PIECE, 0)


@triton.jit
def _packed(row: Block, rows: Int, column: Block, width: Int) -> Block:
    """The offset of a cell in a contiguous operand."""
    return (column // width * rows + row) * width + column % width


@kernel
def sum_runs(
    out: Pointer, pieces: Pointer, piece_count: Int,
    values: Pointer, v_outer: Int, v_row: Int, v_middle: Int, v_inner: Int, rows: Pointer,
    scale: Pointer, s_outer: Int, s_row: Int, s_middle: Int, s_inner: Int, order: Pointer,
    starts: Pointer, ends: Pointer, runs: Int, columns: Int, middle: Int, inner: Int,
    VALUE: tl.constexpr, FACTOR: tl.constexpr, PRODUCT: tl.constexpr, WIDE: tl.constexpr,
    RESULT: tl.constexpr, MEAN: tl.constexpr, PIECE: tl.constexpr,
    RUNS: tl.constexpr, DEPTH: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    across = tl.cdiv(columns, COLUMNS)
    run = numbers_from(tl.program_id(0) // across, RUNS)[:, None, None]
    column = numbers_from(tl.program_id(0) % across, COLUMNS)[None, None, :]
    lane, width = tl.arange(0, DEPTH)[None, :, None], middle.to(tl.int64) * inner
    start, length, first, count = _split(starts, ends, run, runs, pieces, PIECE)
    values += column_offsets(column, middle, inner, v_outer, v_middle, v_inner)
    if scale is not None:
        scale += column_offsets(column, middle, inner, s_outer, s_middle, s_inner)
    total = tl.zeros((RUNS, DEPTH, COLUMNS), WIDE)
    loose = length - count * PIECE
    done, most = tl.zeros((), tl.int64), tl.max(loose)
    while done < most:
        position, present = _loose(done + lane, start, first, count, PIECE), done + lane < loose
        inside = present & (column < columns)
        term = tl.load(values + looked_up(rows, position, present) * v_row, inside, 0)
        if scale is not None:
            factor = tl.load(scale + looked_up(order, position, present) * s_row, inside, 0)
            total += scaled(term, factor, VALUE, FACTOR, PRODUCT).to(WIDE)
        else:
            total += widen(term, VALUE).to(WIDE)
        done += DEPTH
    if pieces is not None:
        done, most = tl.zeros((), tl.int64), tl.max(count)
        while done < most:
            at = _packed(first + done + lane, piece_count, column, width)
            total += tl.load(pieces + at, (done + lane < count) & (column < columns), 0)
            done += DEPTH
    result = tl.sum(total, 1, keep_dims=True)
    if MEAN:
        result = result / length.to(tl.float64)
    inside = (run < runs) & (column < columns)
    tl.store(out + _packed(run, runs, column, width), narrow(result, RESULT), inside)


@triton.jit
def _merit(bits: Block, INFINITY: tl.constexpr, SIGNED: tl.constexpr, LEAST: tl.constexpr) -> Block:
    """An int64 that is highest for the best value. NaN beats all, and the two zeros tie."""
    sign: tl.constexpr = -(1 << (bits.dtype.primitive_bitwidth - 1))
    merit = (bits if SIGNED else bits ^ sign).to(tl.int64)
    if INFINITY:
        size = merit & ~sign
        merit = tl.where(bits < 0, -size, size)
    if LEAST:
        merit = ~merit
    if INFINITY:
        merit = tl.where(size > INFINITY, 2**63 - 1, merit)
    return merit


@kernel
def best_of_runs(
    out: Pointer, places: Pointer, pieces: Pointer, piece_places: Pointer, piece_count: Int,
    values: Pointer, v_outer: Int, v_row: Int, v_middle: Int, v_inner: Int, rows: Pointer,
    starts: Pointer, ends: Pointer, runs: Int, columns: Int, middle: Int, inner: Int,
    INFINITY: tl.constexpr, SIGNED: tl.constexpr, LEAST: tl.constexpr, PIECE: tl.constexpr,
    RUNS: tl.constexpr, DEPTH: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """The values are read as integers of their size. `places` gets sorted positions."""
    across = tl.cdiv(columns, COLUMNS)
    run = numbers_from(tl.program_id(0) // across, RUNS)[:, None, None]
    column = numbers_from(tl.program_id(0) % across, COLUMNS)[None, None, :]
    lane, width = tl.arange(0, DEPTH)[None, :, None], middle.to(tl.int64) * inner
    start, length, first, count = _split(starts, ends, run, runs, pieces, PIECE)
    values += column_offsets(column, middle, inner, v_outer, v_middle, v_inner)
    best = tl.full((RUNS, DEPTH, COLUMNS), -(2**63), tl.int64)
    place = tl.full((RUNS, DEPTH, COLUMNS), NOWHERE, tl.int64)
    loose = length - count * PIECE
    done, most = tl.zeros((), tl.int64), tl.max(loose)
    while done < most:
        position, present = _loose(done + lane, start, first, count, PIECE), done + lane < loose
        inside = present & (column < columns)
        bits = tl.load(values + looked_up(rows, position, present) * v_row, inside, 0)
        merit = _merit(bits, INFINITY, SIGNED, LEAST)
        wins = inside & ((merit > best) | (place == NOWHERE))
        best, place = tl.where(wins, merit, best), tl.where(wins, position, place)
        done += DEPTH
    if pieces is not None:
        done, most = tl.zeros((), tl.int64), tl.max(count)
        while done < most:
            at = _packed(first + done + lane, piece_count, column, width)
            held = (done + lane < count) & (column < columns)
            own = _merit(tl.load(pieces + at, held, 0), INFINITY, SIGNED, LEAST)
            own_place = tl.load(piece_places + at, held, 0)
            beats = held & ((own > best) | ((own == best) & (own_place < place)))
            best, place = tl.where(beats, own, best), tl.where(beats, own_place, place)
            done += DEPTH
    ties = best == tl.max(best, 1, keep_dims=True)
    winner = tl.min(tl.where(ties, place, NOWHERE), 1, keep_dims=True)
    found = winner != NOWHERE
    result = tl.load(values + looked_up(rows, winner, found) * v_row, found, 0)
    cell, kept = _packed(run, runs, column, width), (run < runs) & (column < columns)
    tl.store(out + cell, result, kept)
    tl.store(places + cell, tl.where(found, winner, -1), kept)


def _whole_pieces(runs: Runs) -> Runs | None:
    """Each piece of the sorted entries as a run, which is empty unless it lies within one."""
    if runs.entries < 2 * TILES.piece:
        return None
    starts = torch.arange(runs.entries // TILES.piece, device=runs.starts.device) * TILES.piece
    owners = torch.searchsorted(runs.ends, starts, right=True).clamp(max=runs.ends.shape[0] - 1)
    whole = (runs.starts[owners] <= starts) & (starts + TILES.piece <= runs.ends[owners])
    return runs._replace(starts=starts, ends=starts + whole * TILES.piece)


def _geometry(values: Tensor, runs: Runs) -> tuple[int, list[Any], dict[str, int]]:
    """The programs, and the last arguments of either kernel. Narrow rows are read several deep."""
    count, columns = runs.starts.shape[0], count_columns(values)
    long_and_narrow = runs.entries >= 32 * count and columns <= 4
    depth = min(32 if long_and_narrow else 4, TILES.cells // 4)
    tile = tile_for(columns, depth)
    arguments = [runs.starts, runs.ends, count, columns, *values.shape[2:]]
    return (
        count_programs(count, columns, tile),
        arguments,
        {"PIECE": TILES.piece, "DEPTH": depth, **tile},
    )


def sums(terms: Terms, runs: Runs, wide: torch.dtype, result: torch.dtype, mean: bool) -> Tensor:
    """An operand with a row for each run. They are added in `wide`, and rounded once."""

    def reduce(own: Runs, pieces: Tensor | None, dtype: torch.dtype, divided: bool) -> Tensor:
        out = new_rows(terms.values, own.starts.shape[0], dtype)
        programs, last, tile = _geometry(terms.values, own)
        order = None if terms.scale is None else runs.order
        launch(
            sum_runs, programs, out, pieces, runs.entries // TILES.piece,
            *with_steps(terms.values), terms.rows, *with_steps(terms.scale), order, *last,
            **kinds_of(terms), WIDE=wide, RESULT=dtype, MEAN=divided, **tile,
        )  # fmt: skip
        return out

    whole = _whole_pieces(runs)
    return reduce(runs, None if whole is None else reduce(whole, None, wide, False), result, mean)


def bests(terms: Terms, runs: Runs, least: bool) -> tuple[Tensor, Tensor]:
    """Each run's first best value and its sorted position, which is -1 in an empty run."""
    dtype, values = terms.values.dtype, as_bits(terms.values)
    infinity = 0
    if dtype.is_floating_point:
        infinity = int(as_bits(torch.full((1,), torch.inf, dtype=dtype, device="cpu")))

    def reduce(own: Runs, *pieces: Tensor | None) -> tuple[Tensor, Tensor]:
        out = new_rows(values, own.starts.shape[0], values.dtype)
        places = torch.empty_like(out, dtype=torch.int64)
        programs, last, tile = _geometry(values, own)
        launch(
            best_of_runs, programs, out, places, *pieces, runs.entries // TILES.piece,
            *with_steps(values), terms.rows, *last,
            INFINITY=infinity, SIGNED=dtype.is_signed, LEAST=least, **tile,
        )  # fmt: skip
        return out, places

    whole = _whole_pieces(runs)
    best, places = reduce(runs, *((None, None) if whole is None else reduce(whole, None, None)))
    return best.view(dtype), places
