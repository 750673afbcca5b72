from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike
from typing_extensions import disjoint_base

from cyops._types import Array, Seed

@disjoint_base
class Distribution: ...

@disjoint_base
class Sampler:
    def __init__(self, family: str, size: int, weights: Array | float | None = None) -> None: ...
    @property
    def size(self) -> int: ...
    def describe(self) -> tuple[Any, ...]: ...
    @property
    def total(self) -> float: ...

def add_weights(sampler: Sampler, ids: ArrayLike, weights: ArrayLike | None, /) -> None: ...
def set_weights(sampler: Sampler, ids: ArrayLike, weights: ArrayLike, /) -> None: ...
def accidental_hits(labels: Array, sampled: Array, /) -> tuple[Array, Array, Array]: ...
def draw(
    sampler: Sampler,
    size: int | Sequence[int] | None,
    unique: bool,
    exclude: ArrayLike | None,
    offsets: ArrayLike | None,
    rows: ArrayLike | None,
    seed: Seed,
    /,
) -> Any: ...
def weigh(sampler: Sampler, ids: ArrayLike, as_chances: bool, /) -> Array: ...
def sample(
    sampler: Sampler, true_classes: ArrayLike, num_sampled: int, unique: bool, seed: Seed, /
) -> tuple[Array, Array, Array]: ...
