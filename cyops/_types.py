"""Names for the type hints. Only type checkers import this module."""

from typing import Any, Literal, SupportsIndex, TypeAlias, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Target = TypeVar("Target", bound=Array)
Indices: TypeAlias = ArrayLike | tuple[ArrayLike, ...]
Ignore: TypeAlias = SupportsIndex | tuple[SupportsIndex | None, ...] | None
Mode: TypeAlias = Literal["raise", "drop", "clip", "wrap"]
SegmentOp: TypeAlias = Literal[
    "sum", "prod", "count", "mean", "var", "std", "min", "max", "argmin", "argmax", "first", "last",
    "median", "quantile", "logsumexp",
]  # fmt: skip
SegmentOps: TypeAlias = tuple[SegmentOp, ...] | list[SegmentOp]
ScanOp: TypeAlias = Literal["sum", "prod", "count", "min", "max", "last"]
SamplingMethod: TypeAlias = Literal["independent", "systematic", "stratified"]
Sizes: TypeAlias = SupportsIndex | tuple[SupportsIndex | None, ...] | None
Seed: TypeAlias = (
    int
    | np.integer[Any]
    | np.random.SeedSequence
    | np.random.Generator
    | np.random.BitGenerator
    | np.random.RandomState
    | None
)


class ReduceOptions(TypedDict, total=False):
    offsets: ArrayLike | None
    weights: ArrayLike | None
    q: ArrayLike | None
    axis: int
    mode: Mode
    ignore: Ignore
    gather: ArrayLike | None
    scale: ArrayLike | None
    fill_value: Any
    skipna: bool
    ddof: int
    dtype: Any
