from typing import Any

from numpy.typing import ArrayLike

from cyops._types import Array, Ignore, Indices, Mode, ScanOp, SegmentOp, SegmentOps, Sizes

def segment_reduce(
    values: ArrayLike,
    segment_ids: Indices | None,
    num_segments: Sizes,
    op: SegmentOp | SegmentOps,
    offsets: ArrayLike | None,
    weights: ArrayLike | None,
    q: ArrayLike | None,
    axis: int,
    mode: Mode,
    ignore: Ignore,
    gather: ArrayLike | None,
    scale: ArrayLike | None,
    fill_value: Any,
    skipna: bool,
    ddof: int,
    dtype: Any,
    /,
) -> Array | tuple[Array, ...]: ...
def segment_softmax(
    scores: ArrayLike,
    segment_ids: Indices | None,
    num_segments: Sizes,
    offsets: ArrayLike | None,
    axis: int,
    mode: Mode,
    ignore: Ignore,
    log: bool,
    /,
) -> Array: ...
def segment_scan(
    values: ArrayLike,
    segment_ids: Indices | None,
    num_segments: Sizes,
    op: ScanOp,
    offsets: ArrayLike | None,
    axis: int,
    mode: Mode,
    ignore: Ignore,
    skipna: bool,
    /,
) -> Array: ...
def segment_sort(
    segment_ids: ArrayLike, num_segments: int | None, mode: Mode, ignore: int | None, /
) -> tuple[Array, Array]: ...
