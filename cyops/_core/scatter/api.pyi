from numpy.typing import ArrayLike

from cyops._types import Array, DType, Ignore, Indices, Mode, Target

def check_scatter(
    name: str,
    target: Array,
    indices: object,
    updates: object,
    axis: int,
    mode: Mode,
    ignore: Ignore,
    gather: object,
    scale: object,
    verify: bool,
    /,
) -> tuple[int, list[int | None], DType, DType, *tuple[Array | None, ...]]: ...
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
