from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from cyops._core.candidates.distributions import Sampler
from cyops._types import Array, Seed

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
