"""Names for the type hints. Only type checkers import this module."""

from typing import Any, Literal, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Target = TypeVar("Target", bound=Array)
Indices: TypeAlias = ArrayLike | tuple[ArrayLike, ...]
Ignore: TypeAlias = SupportsIndex | tuple[SupportsIndex | None, ...] | None
Mode: TypeAlias = Literal["raise", "drop", "clip", "wrap"]
SegmentOp: TypeAlias = Literal[
    "sum", "prod", "count", "mean", "var", "std", "min", "max", "argmin", "argmax", "logsumexp"
]
Seed: TypeAlias = (
    int
    | np.integer[Any]
    | np.random.SeedSequence
    | np.random.Generator
    | np.random.BitGenerator
    | np.random.RandomState
    | None
)
