"""The arguments of each op, in the types that torch's dispatcher carries.

A Python scalar adapts to the dtype that it meets, so it has a field of its own beside the tensor's.
`ignore` lists pairs: the number of an array of indices, and the int64 that is ignored in it.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

Scalar: TypeAlias = bool | int | float | complex
Size: TypeAlias = int  # or a SymInt

UNKNOWN = -1  # as a number of segments


class Scatter(NamedTuple):
    target: Tensor
    indices: list[Tensor]
    updates: Tensor | None
    constant: Scalar | None
    gather: Tensor | None
    scale: Tensor | None
    factor: Scalar | None
    op: str
    axis: int
    mode: str
    ignore: list[int]
    tupled: bool
    literal: bool  # the updates were a list, whose values have yet to be checked


class Bincount(NamedTuple):
    x: Tensor
    weights: Tensor | None
    minlength: Size
    maxlength: Size | None
    dtype: torch.dtype | None
    axis: int | None
    binary_output: bool
    ignore: list[int]


class OneHot(NamedTuple):
    indices: Tensor
    out: Tensor | None
    depth: Size
    on: Tensor | None
    on_scalar: Scalar | None
    off: Tensor | None
    off_scalar: Scalar | None
    axis: int
    dtype: torch.dtype | None
    mode: str
    ignore: list[int]


class Categorical(NamedTuple):
    rows: Tensor
    logits: bool
    num_samples: Size | None
    dtype: torch.dtype
    seed: Tensor  # one, or one for each row
    keyed: bool  # along a last axis, each seed is the CPU's key of two words and the GPU's of one
    replace: bool
    temperature: Tensor | None
    top_k: Tensor | None
    top_p: Tensor | None
    min_p: Tensor | None
    return_logprobs: bool
    mask: Tensor | None
    method: str


class Grouping(NamedTuple):
    """The fields that say which segment each entry is in. They come last in a call."""

    ids: list[Tensor]
    sizes: list[Size]
    tupled: bool
    offsets: Tensor | None
    axis: int
    mode: str
    ignore: list[int]


class Reduce(NamedTuple):
    values: Tensor
    gather: Tensor | None
    scale: Tensor | None
    factor: Scalar | None
    weights: Tensor | None
    q: Tensor | None
    ops: list[str]
    fills: list[Tensor | None]
    dtypes: list[str]  # torch's names, or "" for the default
    skipna: bool
    ddof: int
    ids: list[Tensor]
    sizes: list[Size]
    tupled: bool
    offsets: Tensor | None
    axis: int
    mode: str
    ignore: list[int]


class Softmax(NamedTuple):
    values: Tensor
    log: bool
    ids: list[Tensor]
    sizes: list[Size]
    tupled: bool
    offsets: Tensor | None
    axis: int
    mode: str
    ignore: list[int]


class Totals(NamedTuple):
    """Gives each entry the sum of its segment, for the gradient of a softmax."""

    values: Tensor
    ids: list[Tensor]
    sizes: list[Size]
    tupled: bool
    offsets: Tensor | None
    axis: int
    mode: str
    ignore: list[int]


class Take(NamedTuple):
    """Gives each entry the row of its slot, or zeros for -1. It is the gradient of a sum."""

    rows: Tensor
    slots: Tensor
    axis: int
    skips: bool


class Dot(NamedTuple):
    x: Tensor
    x_indices: Tensor
    y: Tensor
    y_indices: Tensor
    mode: str
    ignore: list[int]


Grouped: TypeAlias = Reduce | Softmax | Totals


def grouping_of(call: Grouped) -> Grouping:
    return Grouping(
        call.ids, call.sizes, call.tupled, call.offsets, call.axis, call.mode, call.ignore
    )


def ignored(indices: list[Tensor], ignore: list[int]) -> list[int | None]:
    """What is ignored in each array, as an int64."""
    found = dict(zip(ignore[::2], ignore[1::2], strict=True))
    return [found.get(k) for k in range(len(indices))]


def named_dtype(name: str) -> torch.dtype | None:
    return getattr(torch, name) if name else None
