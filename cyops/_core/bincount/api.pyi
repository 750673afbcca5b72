from numpy.typing import ArrayLike, DTypeLike

from cyops._types import Array, DType

def choose_length(shortest: int, longest: int, largest: int | None) -> tuple[int, str, int]: ...
def check_bincount(
    x: Array,
    weights: object,
    minlength: int | None,
    maxlength: int | None,
    dtype: DTypeLike | None,
    axis: int | None,
    binary_output: bool,
    ignore: int | None,
    /,
) -> tuple[int, int, int | None, int | None, Array | None, DType, DType]: ...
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
