"""Each entry's slot, by torch's own ops, for the gradients and for the GPU's host code.

A slot is one int64 for all the indexed axes, or -1 where the entry is skipped.
"""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from cyops.torch._calls import ignored

if TYPE_CHECKING:
    from collections.abc import Sequence


def _as_int64(index: Tensor) -> Tensor:
    """Below autograd, where slots are saved, `opcheck` refuses a cast that returns its input."""
    return index if index.dtype == torch.int64 else index.long()


def _any(masks: list[Tensor]) -> Tensor | None:
    return functools.reduce(operator.or_, masks) if masks else None


def ignored_entries(indices: list[Tensor], ignore: list[int]) -> Tensor | None:
    pairs = zip(indices, ignored(indices, ignore), strict=True)
    return _any([_as_int64(index) == value for index, value in pairs if value is not None])


def is_outside(index: Tensor, size: int) -> Tensor:
    wide = _as_int64(index)
    return (wide < 0) | (wide >= size)


def _moved_inside(index: Tensor, size: int, mode: str) -> Tensor:
    wide = _as_int64(index)
    if mode not in ("clip", "wrap") or size == 0:
        return wide
    inside = wide.clamp(0, size - 1) if mode == "clip" else wide % size
    if index.dtype != torch.uint64:
        return inside
    # As int64, the largest of these have lost 2**64.
    return torch.where(
        wide < 0, size - 1 if mode == "clip" else (inside + 2**64 % size) % size, inside
    )


def may_skip(mode: str, ignore: list[int]) -> bool:
    return mode == "drop" or bool(ignore)


def slots_of(indices: list[Tensor], sizes: Sequence[int], mode: str, ignore: list[int]) -> Tensor:
    """With the shape that the indices broadcast to. None of them may be bad."""
    slots = _moved_inside(indices[0], sizes[0], mode)
    for index, size in zip(indices[1:], sizes[1:], strict=True):
        slots = slots * size + _moved_inside(index, size, mode)
    masks = [is_outside(*pair) for pair in zip(indices, sizes, strict=True) if mode == "drop"]
    by_value = ignored_entries(indices, ignore)
    skipped = _any(masks if by_value is None else [*masks, by_value])
    return slots if skipped is None else torch.where(skipped, -1, slots)


def slots_by_offsets(offsets: Tensor, entries: int) -> Tensor:
    """An entry's slot is the number of offsets up to it, less one."""
    marks = torch.zeros(entries + 1, dtype=torch.int64, device=offsets.device)
    marks = marks.index_add(0, _as_int64(offsets), torch.ones_like(offsets, dtype=torch.int64))
    passed = marks[:entries].cumsum(0)
    return torch.where(passed == offsets.shape[0], 0, passed) - 1


def take(rows: Tensor, slots: Tensor, axis: int, skips: bool) -> Tensor:
    """The slots are a vector."""
    if not skips:
        return rows.index_select(axis, slots)
    zeros = rows.new_zeros(*rows.shape[:axis], 1, *rows.shape[axis + 1 :])
    return torch.cat([zeros, rows], axis).index_select(axis, slots + 1)
