from collections.abc import Sequence
from typing import overload

from numpy.typing import ArrayLike

from cyops._types import Array

def bucketize(x: ArrayLike, edges: ArrayLike, *, right: bool = False) -> Array: ...
@overload
def histogram(
    x: tuple[ArrayLike, ...],
    bins: ArrayLike | Sequence[ArrayLike] = 10,
    range: Sequence[ArrayLike | None] | None = None,
    weights: ArrayLike | None = None,
    *,
    axis: int | None = None,
) -> tuple[Array, tuple[Array, ...]]: ...
@overload
def histogram(
    x: ArrayLike,
    bins: ArrayLike = 10,
    range: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    axis: int | None = None,
) -> tuple[Array, Array]: ...
def count_between(arrays: list[Array], edges: list[Array], weights: Array | None, /) -> Array: ...
