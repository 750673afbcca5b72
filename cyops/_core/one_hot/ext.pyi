from numpy.typing import ArrayLike, DTypeLike

from cyops._types import Array, Mode

def one_hot(
    indices: ArrayLike,
    depth: int,
    on_value: object = None,
    off_value: object = None,
    axis: int | None = -1,
    dtype: DTypeLike | None = None,
    *,
    mode: Mode = "drop",
    ignore: int | None = None,
    out: Array | None = None,
) -> Array: ...
