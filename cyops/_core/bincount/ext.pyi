from numpy.typing import ArrayLike, DTypeLike

from cyops._types import Array

def bincount(
    x: ArrayLike,
    weights: ArrayLike | None = None,
    minlength: int | None = 0,
    maxlength: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    axis: int | None = None,
    binary_output: bool = False,
    ignore: int | None = None,
) -> Array: ...
