"""categorical. One uniform picks a block of a row's classes, and another a class in it.

Both search sums of integers, so a class without weight is never drawn, and the draws repeat.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

import cyops
from cyops.torch._arrays import as_array, numpy_dtype
from cyops.torch._gpu import checking, filters
from cyops.torch._gpu.arithmetic import numbers_from
from cyops.torch._gpu.checking import explained, require, stretched, unsupported
from cyops.torch._gpu.launching import TILES, Block, Int, Pointer, ceil_div, kernel, launch
from cyops.torch._gpu.weighing import Rows, block_masses, scale_to, weigh

if TYPE_CHECKING:
    from cyops._types import Array
    from cyops.torch._calls import Categorical

FILTERS = ("temperature", "top_k", "top_p", "min_p")


@triton.jit
def _rotated(word: Block, BY: tl.constexpr) -> Block:
    return (word << BY) | (word >> (64 - BY))


@triton.jit
def next_word(s0: Block, s1: Block) -> tuple[Block, Block, Block]:
    """One step of xoroshiro128++ (Blackman and Vigna): the output, and the new state."""
    mixed = s0 ^ s1
    return _rotated(s0 + s1, 17) + s0, _rotated(s0, 49) ^ mixed ^ (mixed << 21), _rotated(mixed, 28)


@triton.jit
def _scrambled(word: Block) -> Block:
    """The output of SplitMix64 from this state, which that generator's authors seed it with."""
    word += 0x9E3779B97F4A7C15
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB
    return word ^ (word >> 31)


@triton.jit
def _goal(word: Block, total: Block) -> Block:
    """A uniform integer below the total."""
    uniform = (word >> 11).to(tl.int64).to(tl.float64) * 2.0**-53
    return tl.minimum((uniform * total.to(tl.float64)).to(tl.int64), total - 1)


@kernel
def draw_classes(
    out: Pointer, seeds: Pointer, seed_step: Int, cumulative: Pointer, blocks: Int, count: Int,
    values: Pointer, row_step: Int, class_step: Int, rows: Int, classes: Int, laws: Pointer,
    VALUE: tl.constexpr, LOGITS: tl.constexpr, DRAWS: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """Each draw has a stream of its own. Under a seed for each row, it ignores the row's number."""
    draw = numbers_from(tl.program_id(0), DRAWS)
    row = draw // count
    inside = row < rows
    seed = tl.load(seeds + row * seed_step, inside, 0).to(tl.uint64, bitcast=True)
    own = tl.where(seed_step == 0, draw, draw % count).to(tl.uint64)
    s0 = _scrambled(_scrambled(seed) + own)
    first_word, s0, s1 = next_word(s0, _scrambled(s0 ^ seed))
    second_word, _, _ = next_word(s0, s1)

    sums = cumulative + row * blocks
    goal = _goal(first_word, tl.load(sums + (blocks - 1), inside, 1))
    block, left = draw * 0, blocks.to(tl.int64)
    while left > 1:
        half = left // 2
        block += tl.where(tl.load(sums + block + (half - 1), inside, 0) <= goal, half, 0)
        left -= half

    number = block[:, None] * SIZE + tl.arange(0, SIZE)
    _, weight, _ = weigh(
        values, row_step, class_step, rows, classes, laws, row[:, None], number, VALUE, LOGITS
    )
    heaviest = tl.max(weight, 1, keep_dims=True)
    mass = (weight * (2.0**53 / tl.where(heaviest > 0, heaviest, 1.0))).to(tl.int64)
    passed = tl.cumsum(mass, 1) <= _goal(second_word, tl.sum(mass, 1))[:, None]
    tl.store(out + draw, block * SIZE + tl.sum(passed.to(tl.int32), 1), inside)


def _read_filters(call: Categorical) -> dict[str, Array]:
    """Those that are given, with one value or one for each row. A tensor of them is waited for."""
    given = {name: getattr(call, name) for name in FILTERS if getattr(call, name) is not None}
    arrays = {name: as_array(value.cpu()) for name, value in given.items()}
    for name, array in arrays.items():  # a call on one class applies the rules for their values
        cyops.categorical(np.zeros((*array.shape, 1)), 0, seed=0, **{name: array})
        stretched(given[name], call.rows.shape[:-1])
    batch = call.rows.shape[:-1]
    return {
        name: (np.broadcast_to(array, batch) if array.ndim else array).astype(np.float64).ravel()
        for name, array in arrays.items()
    }


def _for_rows(setting: Array, values: Tensor) -> Tensor:
    if len(setting) == 1:
        return values.new_full((len(values),), setting[0], dtype=torch.float64)
    return torch.from_numpy(setting).to(values.device)


def _checked_tops(values: Tensor, logits: bool) -> Tensor:
    """It waits for the device, to know that every row can be drawn from."""
    lows, tops = (values.amax(1),) * 2 if logits else values.aminmax(dim=1)
    sound = tops.isfinite() if logits else tops.isfinite() & (tops > 0) & (lows >= 0)
    require(sound.all())
    return tops.double()


def _read_seeds(call: Categorical) -> Tensor:
    seed = call.seed
    require(checking.is_integer(seed) or seed.dtype == torch.bool)
    require(call.keyed or not (seed.dtype.is_signed and (seed < 0).any()))
    seed = seed[..., 2] if call.keyed else seed.long()
    require(seed.ndim == 0 or (call.rows.ndim == 2 and seed.shape == call.rows.shape[:1]))
    return seed.contiguous().to(call.rows.device)


def _require_supported(call: Categorical) -> None:
    for option, given in {
        "replace=False": not call.replace,
        "return_logprobs": call.return_logprobs,
        "mask": call.mask is not None,
        f"method {call.method!r}": call.method in ("systematic", "stratified"),
    }.items():
        if given:
            raise unsupported(option)
    require(call.method == "independent" and call.rows.ndim and (call.num_samples or 0) >= 0)
    cyops.categorical(np.empty((0, call.rows.shape[-1])), 0, numpy_dtype(call.dtype), 0)


@explained
def categorical(call: Categorical) -> list[Tensor]:
    _require_supported(call)
    settings, seeds = _read_filters(call), _read_seeds(call)
    values, logits = (
        call.rows.flatten(0, -2) if call.rows.ndim > 1 else call.rows[None],
        call.logits,
    )
    values = values if values.is_floating_point() else values.double()
    count, classes = 1 if call.num_samples is None else call.num_samples, values.shape[1]
    shape = (*call.rows.shape[:-1], *([] if call.num_samples is None else [count]))
    if len(values) == 0:
        return [values.new_empty(shape, dtype=call.dtype)]
    require(classes > 0)
    tops = _checked_tops(values, logits)
    temperature = settings.get("temperature", np.ones(1))
    greedy = values.argmax(1, keepdim=True) if (temperature == 0).any() else None
    if not logits and (temperature != 1).any():
        values, logits = values.double().log(), True
        tops = values.amax(1)
    gains = _for_rows(2 / temperature.clip(1e-307), values) if logits else scale_to(tops, 0)
    laws = torch.stack([tops, gains, torch.full_like(tops, -torch.inf), torch.zeros_like(tops)], 1)
    rows = Rows(values, logits, laws)
    top_k = settings.get("top_k", np.zeros(1))
    top_k = np.where(top_k < classes, top_k, 0).clip(0)
    if top_k.any():
        filters.keep_top_k(rows, _for_rows(top_k, values).long(), int(top_k.max()))
    if (settings.get("top_p", np.ones(1)) < 1).any():
        filters.keep_top_p(rows, _for_rows(settings["top_p"], values))
    if "min_p" in settings:
        rows.least_weights.copy_(
            _for_rows(settings["min_p"], values) * (1 if logits else tops * gains)
        )

    masses, size = block_masses(rows), rows.block_size()
    cumulative = (masses * scale_to(masses.sum(1, keepdim=True), 62)).long().cumsum(1)
    out = cumulative.new_empty(len(values), count)
    launch(
        draw_classes, ceil_div(out.numel(), TILES.cells // size), out, seeds, seeds.ndim,
        cumulative, masses.shape[1], count, *rows.arguments(),
        **rows.constants(), DRAWS=TILES.cells // size, SIZE=size,
    )  # fmt: skip
    if greedy is not None:
        out = torch.where(_for_rows(temperature, values)[:, None] == 0, greedy, out)
    return [out.reshape(shape).to(call.dtype)]
