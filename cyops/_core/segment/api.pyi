from numpy.typing import ArrayLike, DTypeLike

from cyops._types import Array, Mode, SegmentOp

def check_cover(
    name: str, shape: tuple[float, ...], ids_shape: tuple[float, ...], axis: int, /
) -> None: ...
def check_op(op: str, scaled: bool, /) -> None: ...
def divide_sums(sums: Array, counts: Array, /) -> Array: ...
def divide_squares(squares: Array, counts: Array, ddof: int, /) -> Array: ...
def segment_reduce(
    values: ArrayLike,
    segment_ids: ArrayLike,
    num_segments: int | None,
    op: SegmentOp,
    axis: int,
    mode: Mode,
    ignore: int | None,
    gather: ArrayLike | None,
    scale: ArrayLike | None,
    fill_value: ArrayLike | None,
    skipna: bool,
    ddof: int,
    dtype: DTypeLike | None,
    /,
) -> Array: ...
def segment_moments(
    values: ArrayLike,
    segment_ids: ArrayLike,
    num_segments: int,
    *,
    axis: int,
    mode: Mode,
    ignore: int | None,
    gather: ArrayLike | None,
    skipna: bool,
) -> tuple[Array, Array, Array, Array]: ...
def segment_softmax(
    scores: ArrayLike,
    segment_ids: ArrayLike,
    num_segments: int | None,
    axis: int,
    mode: Mode,
    ignore: int | None,
    log: bool,
    /,
) -> Array: ...
