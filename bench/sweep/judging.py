"""Checks one random call, times it beside NumPy and beside itself, and flags what is amiss."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np

import cyops
from cyops import _settings

from ..checks import require
from ..rivals import Call
from ..timing import best_time
from .recipes import RECIPES, Size, Trial, UnfitError

TURN_SECONDS = 0.002
RETRIES = 6  # most flags are noise, so a contest goes on while its flag stands
MARGIN, CLIFF, STEP = 1.15, 3, 1.2
THREADED_SECONDS = 3e-5  # a shorter call takes one thread under any setting
THREADS = cyops.get_num_threads()
*NARROWER, WIDEST = _settings.usable_instruction_sets()


class Verdict(NamedTuple):
    ours: float  # on one thread or on all, whichever is slower
    numpy: float
    flags: list[str]


def check(ours: Any, numpys: Any, random: bool) -> None:
    if isinstance(ours, tuple):
        for mine, theirs in zip(ours, numpys, strict=True):
            check(mine, theirs, random)
        return
    ours, numpys = np.asarray(ours), np.asarray(numpys)
    require(ours.shape == numpys.shape, f"shape {ours.shape}, not {numpys.shape}")
    if random or np.array_equal(ours, numpys):
        return
    require(bool({"f", "c"} & {ours.dtype.kind, numpys.dtype.kind}), "values differ from NumPy's")
    # NumPy's spellings round at each step, and in the values' own dtype.
    error = 0.02 if "e" in (ours.dtype.char, numpys.dtype.char) else 0.003
    close = np.allclose(ours, numpys.astype(ours.dtype), error, error, equal_nan=True)
    require(close, "values are far from NumPy's")


def turn(call: Call, threads: int = 1, instruction_set: str = WIDEST) -> float:
    cyops.set_num_threads(threads)
    _settings.use_instruction_set(instruction_set)
    return best_time(call, TURN_SECONDS)


def contest(
    first: Callable[[], float], second: Callable[[], float], limit: float, start: float = inf
) -> tuple[float, float]:
    """The best time of each. They take turns while the first is over `limit` times slower."""
    best = start if start < inf else first(), second()
    for _ in range(RETRIES):
        if best[0] > limit * best[1]:
            best = min(best[0], first()), min(best[1], second())
    return best


def neighbours(name: str, choices: dict[str, Any], rng: np.random.Generator) -> dict[str, Trial]:
    """The calls that differ by a small step, either way, in one of the sizes."""
    recipe, found = RECIPES[name], {}
    axis = rng.choice([k for k, v in recipe.axes.items() if isinstance(v, Size) and choices[k]])
    for size in int(choices[axis] / STEP), int(choices[axis] * STEP) + 1:
        if size:
            try:
                found[f"{axis}={size}"] = recipe.build(rng, **choices | {axis: size})
            except UnfitError:
                continue
    return found


def judge(trial: Trial, beside: dict[str, Trial], instruction_sets: list[str]) -> Verdict:
    cyops.set_num_threads(THREADS)
    check(trial.ours(), trial.numpys[0](), trial.random)
    alone, together = partial(turn, trial.ours), partial(turn, trial.ours, THREADS)
    rival = partial(turn, min(trial.numpys, key=turn) if trial.numpys[1:] else trial.numpys[0])
    one, numpy = contest(alone, rival, 1)
    every, flags = one, []
    if one > THREADED_SECONDS:
        every, again = contest(together, alone, MARGIN)
        if every > MARGIN * again:
            flags.append(f"threads take {every / again:.2f}x")
        if every > numpy:
            every, numpy = contest(together, rival, 1)
    if max(one, every) > MARGIN * numpy:
        flags.insert(0, "SLOWER THAN NUMPY")
    for name in instruction_sets:
        wide, narrow = contest(alone, partial(turn, trial.ours, 1, name), MARGIN)
        if wide > MARGIN * narrow:
            flags.append(f"{wide / narrow:.2f}x the time of {name}")
    for label, other in beside.items():
        pair = [partial(cost, each) for each in (trial, other)]
        here, there = contest(*pair, CLIFF, one / trial.elements)
        if there > CLIFF * here:
            there, here = contest(*pair[::-1], CLIFF)
        if max(here / there, there / here) > CLIFF:
            flags.append(f"{here / there:.2f}x the cost of an element at {label}")
    return Verdict(max(one, every), numpy, flags)


def cost(trial: Trial) -> float:
    return turn(trial.ours) / trial.elements
