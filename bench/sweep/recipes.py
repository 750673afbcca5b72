"""A recipe is a kind of call, with the axes along which it varies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..inputs import Rng
from ..rivals import Call

K, M = 1_000, 1_000_000
INTEGERS = ["i8"] * 6 + ["i4"] * 3 + ["i1", "u1", "i2", "u2", "u4", "u8"]
FLOATS = ["f4"] * 4 + ["f8"] * 4 + ["f2"]
REALS = [*FLOATS * 2, "i8", "i8", "i4", "i4", "i2", "u1", "?"]
SKEWS = ["uniform"] * 3 + ["zipf", "sorted", "one-bin"]
LAYOUTS = ["C"] * 6 + ["fortran", "fortran", "strided", "reversed", "cut"]
EITHER, RARELY = [False, True], [False] * 4 + [True]


class UnfitError(Exception):
    """The choices that were drawn do not make a call, or make too large a one."""


class Size(NamedTuple):
    """A log-uniform integer. With the chance `absent`, it is None."""

    most: int
    absent: float = 0

    def draw(self, rng: Rng) -> int | None:
        return None if rng.random() < self.absent else int((self.most + 1) ** rng.random())


class Trial(NamedTuple):
    ours: Call
    numpys: Sequence[Call]  # the fastest counts
    elements: int  # the size of the work
    random: bool = False  # then only the shapes of the results are compared


@dataclass(frozen=True)
class Recipe:
    build: Callable[..., Trial]
    share: int
    axes: dict[str, Size | Sequence[object]]

    def draw(self, rng: Rng) -> dict[str, Any]:
        return {
            name: axis.draw(rng) if isinstance(axis, Size) else axis[rng.integers(len(axis))]
            for name, axis in self.axes.items()
        }


RECIPES: dict[str, Recipe] = {}


def recipe(share: int, **axes: Size | Sequence[object]) -> Callable[[Callable[..., Trial]], None]:
    """`share` weighs the recipe among all. It gets a generator, and a choice for each axis."""

    def register(build: Callable[..., Trial]) -> None:
        RECIPES[build.__name__] = Recipe(build, share, axes)

    return register


def need(condition: object) -> None:
    if not condition:
        raise UnfitError


def shape_of(*sizes: int | None, most: int = 4 * M) -> tuple[int, ...]:
    """The axes that are present."""
    shape = tuple(size for size in sizes if size is not None)
    need(prod(shape) <= most)
    return shape


def holding(dtype: str, n: int) -> str:
    """`dtype`, or int64 if it cannot hold n."""
    return dtype if n <= (2 if dtype == "?" else np.iinfo(dtype).max) else "i8"
