from typing import final

from numpy.typing import ArrayLike

from cyops._types import Array, DType, Ignore, Indices, Mode, Target

def scatter_add(
    target: Target,
    indices: Indices,
    updates: ArrayLike,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    gather: ArrayLike | None = None,
    scale: ArrayLike | None = None,
) -> Target: ...
def scatter_sub(
    target: Target,
    indices: Indices,
    updates: ArrayLike,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    gather: ArrayLike | None = None,
    scale: ArrayLike | None = None,
) -> Target: ...
def scatter_mul(
    target: Target,
    indices: Indices,
    updates: ArrayLike,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> Target: ...
def scatter_div(
    target: Target,
    indices: Indices,
    updates: ArrayLike,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> Target: ...
def scatter_min(
    target: Target,
    indices: Indices,
    updates: ArrayLike,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> Target: ...
def scatter_max(
    target: Target,
    indices: Indices,
    updates: ArrayLike,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> Target: ...
def scatter_update(
    target: Target,
    indices: Indices,
    updates: ArrayLike,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> Target: ...

@final
class OpRules:
    def __init__(self, code: int, name: str, **fields: object) -> None: ...

def read_updates(op: str, updates: object, dtype: DType, /) -> Array: ...

FULL_RANK: str
