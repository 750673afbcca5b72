"""segment_reduce and segment_softmax."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import torch
import triton.language as tl
from torch import Tensor

from cyops.torch import _results
from cyops.torch._calls import UNKNOWN, ignored, named_dtype
from cyops.torch._gpu import checking, reducing
from cyops.torch._gpu.arithmetic import column_offsets, exp_below, narrow, numbers_from, widen
from cyops.torch._gpu.checking import explained, require, stretched, unsupported
from cyops.torch._gpu.launching import Int, Pointer, as_bits, kernel, launch
from cyops.torch._gpu.runs import (
    Runs,
    Terms,
    count_columns,
    count_programs,
    full_shape,
    operand,
    rows_in_order,
    sorted_runs,
    tile_for,
    with_steps,
)
from cyops.torch._gpu.scattering import product_for, read_factors
from cyops.torch._slots import slots_by_offsets

if TYPE_CHECKING:
    from cyops.torch._calls import Grouped, Reduce, Softmax

OPS = ("sum", "mean", "min", "max", "count", "argmin", "argmax")


class Segments(NamedTuple):
    runs: Runs
    sizes: list[int]
    entries: tuple[int, ...]  # their shape
    slots: Tensor | None  # of each entry, by ids

    def slots_of_entries(self) -> Tensor:
        if self.slots is not None:
            return self.slots
        return slots_by_offsets(
            torch.cat([self.runs.starts[:1], self.runs.ends]), self.runs.entries
        )


def largest_id(ids: Tensor, ignore: int | None) -> int:
    """-1 if there is none. It waits for the device."""
    wide = ids.long() if ignore is None else torch.where(ids.long() == ignore, -1, ids.long())
    return max(int(wide.max()), -1) if wide.numel() else -1


def _read_segments(call: Grouped, gather: Tensor | None, only_held: bool = False) -> Segments:
    """With `only_held`, segments without entries may be left out."""
    first, end = _results.covered_axes(call, gather is not None)
    if call.offsets is not None:
        count = call.values.shape[first] if gather is None else gather.numel()
        offsets = call.offsets.long().contiguous()
        require(checking.is_integer(call.offsets) and offsets.ndim == 1 and offsets.numel())
        require((offsets[0] >= 0) & (offsets[-1] <= count) & (offsets.diff() >= 0).all())
        return Segments(Runs(offsets[:-1], offsets[1:], count), [len(offsets) - 1], (count,), None)
    entries = checking.require_indices(call.ids, labels=True)
    require(len(call.ids) == len(call.sizes))
    require(gather is not None or call.values.shape[first:end] == entries)
    sizes = [
        largest_id(ids, ignore) + 1 if size == UNKNOWN else size
        for ids, size, ignore in zip(
            call.ids, call.sizes, ignored(call.ids, call.ignore), strict=True
        )
    ]
    slots = checking.checked_slots(call.ids, sizes, call.mode, call.ignore)
    if only_held and UNKNOWN in call.sizes and math.prod(sizes) > 4 * len(slots):
        slots, sizes = (
            torch.where(slots < 0, -1, torch.unique(slots, return_inverse=True)[1]),
            [len(slots)],
        )
    return Segments(sorted_runs(slots, math.prod(sizes)), sizes, entries, slots)


def exact_sums(terms: Terms, runs: Runs, dtype: torch.dtype) -> Tensor:
    """Of integers. The same sums in float64 show whether one has wrapped."""
    unsigned = terms.values.dtype == torch.uint64 or dtype == torch.uint64
    wrapped = reducing.sums(terms, runs, torch.int64, torch.int64, False)
    wrapped = wrapped.view(torch.uint64) if unsigned else wrapped
    if terms.scale is not None or runs.entries * 256**terms.values.itemsize >= 2**63:
        rounded = terms._replace(product=None if terms.scale is None else torch.float64)
        rough = reducing.sums(rounded, runs, torch.float64, torch.float64, False)
        require(((rough - wrapped.double()).abs() < 2.0**63).all())
    checking.require_fit(wrapped, dtype)
    return wrapped.to(dtype)


def sums_as(terms: Terms, runs: Runs, dtype: torch.dtype, mean: bool = False) -> Tensor:
    """`terms.product` is the dtype that NumPy would multiply in."""
    product = None if terms.product is None else product_for(terms.product, dtype)
    terms = terms._replace(product=product)
    if dtype.is_floating_point:
        return reducing.sums(terms, runs, torch.float64, dtype, mean)
    return exact_sums(terms, runs, dtype)


def _identity(op: str, dtype: torch.dtype) -> float:
    if dtype.is_floating_point:
        return math.inf if op == "min" else -math.inf
    if dtype == torch.bool:
        return op == "min"
    return torch.iinfo(dtype).max if op == "min" else torch.iinfo(dtype).min


def _where(condition: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    """By their bits, since torch has few ops for its wider unsigned dtypes."""
    return torch.where(condition, as_bits(chosen), as_bits(other)).view(other.dtype)


def _reduced(
    op: str,
    terms: Terms,
    runs: Runs,
    dtype: torch.dtype,
    filled: bool,
    bests: dict[str, tuple[Tensor, Tensor]],
) -> Tensor:
    """`bests` keeps what an extreme and its position have in common."""
    lengths = (runs.ends - runs.starts)[:, None, None]
    if op in ("sum", "mean"):
        return sums_as(terms, runs, dtype, op == "mean")
    if op == "count":
        outer, _, *after = terms.values.shape
        result = lengths.expand(outer, -1, *after).contiguous()
    else:
        if op[-3:] not in bests:
            bests[op[-3:]] = reducing.bests(terms, runs, op.endswith("min"))
        result, places = bests[op[-3:]]
        if op.startswith("arg"):
            result = places
            if runs.order is not None and runs.entries:
                result = torch.where(places < 0, -1, runs.order[places])
            result = result.clamp(min=0) if filled else result  # -1 need not fit the dtype
    if not dtype.is_floating_point:
        checking.require_fit(result, dtype)
    if op not in ("min", "max"):
        return result.to(dtype, copy=op != "count")
    empty = torch.full((), _identity(op, dtype), dtype=dtype, device=result.device)
    return _where(lengths == 0, empty, result.to(dtype))


def _require_supported(call: Reduce) -> None:
    for op in call.ops:
        if op not in OPS:
            raise unsupported(f"op {op!r}")
    if call.skipna or call.weights is not None:
        raise unsupported("skipna" if call.skipna else "weights")
    if any(name and named_dtype(name).is_complex for name in call.dtypes):  # type: ignore[union-attr]
        raise unsupported("a complex dtype")


@explained
def segment_reduce(call: Reduce) -> list[Tensor]:
    dtypes = _results.reduced_dtypes(call)
    _require_supported(call)
    segments, values = _read_segments(call, call.gather), call.values
    (first, end), gather = _results.covered_axes(call, call.gather is not None), None
    if call.gather is not None:
        kept = segments.slots_of_entries() >= 0
        gather = checking.checked_gather(call.gather, segments.entries, values.shape[first], kept)
    scale, product = read_factors(call, values)
    if scale is not None:
        full = full_shape(values.shape, first, end, segments.entries)
        require(scale.ndim in (0, len(full)))
        scale = operand(stretched(scale, full), first, first + len(segments.entries))
    runs, shape = segments.runs, _results.reduced_shape(call, segments.sizes)
    terms = Terms(
        operand(values, first, end),
        rows_in_order(runs, gather),
        scale,
        None if scale is None else product,
    )
    results: list[Tensor] = []
    bests: dict[str, tuple[Tensor, Tensor]] = {}
    for op, dtype, fill in zip(call.ops, dtypes, call.fills, strict=True):
        if math.prod(shape) == 0:
            result = values.new_empty(shape, dtype=dtype)
        else:
            result = _reduced(op, terms, runs, dtype, fill is not None, bests).reshape(shape)
        if fill is not None:
            fill = stretched(checking.fitted(fill, dtype, "fill_value", values.device), shape)
            empty = (runs.starts == runs.ends).reshape(*segments.sizes, *[1] * (values.ndim - end))
            result = _where(empty, fill, result).contiguous()
        results.append(result.data)  # autograd lets no view from within an op be changed
    return results


@kernel
def exponentiate(
    out: Pointer,
    scores: Pointer, outer_step: Int, row_step: Int, middle_step: Int, inner_step: Int,
    slots: Pointer, peaks: Pointer, norms: Pointer, segments: Int,
    entries: Int, columns: Int, middle: Int, inner: Int,
    SCORE: tl.constexpr, WORKING: tl.constexpr, RESULT: tl.constexpr, LOG: tl.constexpr,
    RUNS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """exp(score - peak), times any norm. With LOG, the difference less the norm."""
    across = tl.cdiv(columns, COLUMNS)
    entry = numbers_from(tl.program_id(0) // across, RUNS)[:, None]
    column = numbers_from(tl.program_id(0) % across, COLUMNS)[None, :]
    inside, width = (entry < entries) & (column < columns), middle.to(tl.int64) * inner
    slot = tl.load(slots + entry, entry < entries, -1)
    scores += column_offsets(column, middle, inner, outer_step, middle_step, inner_step)
    score = widen(tl.load(scores + entry * row_step, inside, 0), SCORE).to(WORKING)
    cell, kept = (column // width * segments + slot) * width + column % width, inside & (slot >= 0)
    result = score - widen(tl.load(peaks + cell, kept, 0), SCORE).to(WORKING)
    kept &= score != -float("inf")
    if LOG:
        result = tl.where(kept, result - tl.load(norms + cell, kept, 0), -float("inf"))
    else:
        result = exp_below(result)
        if norms is not None:
            result *= tl.load(norms + cell, kept, 0)
        result = tl.where(kept, result, 0.0)
    at = (column // width * entries + entry) * width + column % width
    tl.store(out + at, narrow(result, RESULT), inside)


@explained
def segment_softmax(call: Softmax) -> Tensor:
    out = _results.segment_softmax(call)
    segments = _read_segments(call, None, only_held=True)
    runs, slots = segments.runs, segments.slots_of_entries().contiguous()
    if out.numel() == 0 or runs.starts.numel() == 0:
        return out.fill_(-math.inf if call.log else 0)
    scores = operand(call.values, *_results.covered_axes(call))
    working = torch.float64 if out.dtype == torch.float64 else torch.float32
    peaks, _ = reducing.bests(Terms(scores, runs.order), runs, least=False)
    columns = count_columns(scores)
    tile = tile_for(columns)

    def write(result: Tensor, norms: Tensor | None, log: bool) -> Tensor:
        launch(
            exponentiate, count_programs(runs.entries, columns, tile), result, *with_steps(scores),
            slots, peaks, norms, peaks.shape[1], runs.entries, columns, *scores.shape[2:],
            SCORE=scores.dtype, WORKING=working, RESULT=result.dtype, LOG=log, **tile,
        )  # fmt: skip
        return result

    spare = (
        out.view(scores.shape)
        if out.dtype == working
        else scores.new_empty(scores.shape, dtype=working)
    )
    terms = Terms(write(spare, None, False), runs.order)
    totals = reducing.sums(terms, runs, torch.float64, torch.float64, False)
    return write(out, (totals.log() if call.log else totals.reciprocal()).to(working), call.log)
