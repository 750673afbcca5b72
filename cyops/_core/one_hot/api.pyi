from numpy.typing import ArrayLike, DTypeLike

from cyops._types import Array, Mode

def check_one_hot(
    indices: Array,
    depth: int,
    on_value: object,
    off_value: object,
    axis: int | None,
    dtype: DTypeLike | None,
    mode: Mode,
    ignore: int | None,
    out: Array | None,
    /,
) -> tuple[tuple[int, ...], int, int | None, Array, Array]: ...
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
