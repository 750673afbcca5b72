"""bincount. Counts take integer atomics, and weights are summed by the sort."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
import triton.language as tl
from torch import Tensor

from cyops.torch import _results
from cyops.torch._gpu import checking
from cyops.torch._gpu.arithmetic import numbers_from
from cyops.torch._gpu.checking import explained, require, stretched, unsupported
from cyops.torch._gpu.launching import TILES, Int, Pointer, ceil_div, kernel, launch
from cyops.torch._gpu.runs import Terms, operand, sorted_runs
from cyops.torch._gpu.segments import sums_as

if TYPE_CHECKING:
    from cyops.torch._calls import Bincount

MOST_COPIES = 256


@kernel
def count_labels(
    counts: Pointer, cells: Int, copies: Int, labels: Pointer, step: Int, total: Int,
    along: Int, inner: Int, bins: Int, ignored: Int, BY_ROW: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """Neighbouring labels go to different copies of the table, so a common one waits less."""
    position = numbers_from(tl.program_id(0), SIZE)
    label = tl.load(labels + position * step, position < total, 0).to(tl.int64)
    kept = (position < total) & (label >= 0) & (label < bins) & (label != ignored)
    if BY_ROW:
        label = (position // inner // along * bins + label) * inner + position % inner
    tl.atomic_add(counts + (position & (copies - 1)) * cells + label, 1, kept, sem="relaxed")


def _count(x: Tensor, bins: int, ignored: int) -> Tensor:
    """Along the middle one of three axes."""
    outer, along, inner = x.shape
    cells, labels = outer * bins * inner, x.reshape(-1)
    spread = max(min(TILES.counters // max(cells, 1), along // max(bins, 1), MOST_COPIES), 1)
    copies = 1 << spread.bit_length() - 1
    narrow = copies > 1 and along < 2**31
    counts = x.new_zeros(copies, cells, dtype=torch.int32 if narrow else torch.int64)
    launch(
        count_labels, ceil_div(x.numel(), TILES.cells) if cells else 0, counts, cells, copies,
        labels, labels.stride(0), x.numel(), along, inner, bins, ignored,
        BY_ROW=outer * inner > 1, SIZE=TILES.cells,
    )  # fmt: skip
    return counts.sum(0) if copies > 1 else counts[0]


def _weigh(x: Tensor, weights: Tensor, bins: int, ignored: int, dtype: torch.dtype) -> Tensor:
    outer, _, inner = x.shape
    planes, columns = (torch.arange(length, device=x.device) for length in (outer, inner))
    labels = x.long()
    slots = (planes[:, None, None] * bins + labels) * inner + columns
    slots = torch.where((labels < 0) | (labels >= bins) | (labels == ignored), -1, slots)
    runs = sorted_runs(slots.reshape(-1), outer * bins * inner)
    return sums_as(Terms(operand(weights, 0, weights.ndim), runs.order), runs, dtype)


def _length(call: Bincount) -> int:
    """It waits for the device, unless the bounds are equal and no label can be negative."""
    x, longest = call.x, math.inf if call.maxlength is None else call.maxlength
    require(0 <= call.minlength <= longest)
    if x.numel() == 0 or (call.minlength == longest and not x.dtype.is_signed):
        return call.minlength
    labels = x if x.dtype.is_signed else x.long()
    if x.dtype == torch.uint64:
        labels = torch.where(labels < 0, 2**63 - 1, labels)
    counted = torch.ones((), dtype=torch.bool, device=x.device)
    if call.ignore:
        counted = x.long() != call.ignore[1]
        labels = torch.where(counted, labels, 0)
    low, high, found = torch.stack([*labels.aminmax(), counted.any()]).tolist()
    require(low >= 0)
    return int(min(longest, max(call.minlength, high + 1 if found else 0)))


@explained
def bincount(call: Bincount) -> Tensor:
    dtype, x = _results.counted_dtype(call), call.x
    if dtype.is_complex:
        raise unsupported("a complex dtype")
    bins, ignored = _length(call), call.ignore[1] if call.ignore else -1
    shape = _results.counted_shape(call, bins)
    require(math.prod(shape) < 2**48)
    first, end = (0, x.ndim) if call.axis is None else (call.axis % x.ndim, call.axis % x.ndim + 1)
    rows = operand(x, first, end).flatten(2)
    if call.weights is not None:
        weights = stretched(call.weights, x.shape)
        if math.prod(shape) == 0:
            return x.new_empty(shape, dtype=dtype)
        return _weigh(rows, weights, bins, ignored, dtype).reshape(shape)
    counts = _count(rows, bins, ignored).reshape(shape)
    if call.binary_output:
        return (counts > 0).to(dtype)
    if not dtype.is_floating_point:
        checking.require_fit(counts, dtype)
    return counts.to(dtype)
