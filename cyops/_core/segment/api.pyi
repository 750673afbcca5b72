from typing import Unpack, overload

from numpy.typing import ArrayLike

from cyops._types import (
    Array,
    Ignore,
    Indices,
    Mode,
    ReduceOptions,
    ScanOp,
    SegmentOp,
    SegmentOps,
    Sizes,
)

@overload
def segment_reduce(
    values: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    op: SegmentOp = "sum",
    **options: Unpack[ReduceOptions],
) -> Array: ...
@overload
def segment_reduce(
    values: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    op: SegmentOps = ...,
    **options: Unpack[ReduceOptions],
) -> tuple[Array, ...]: ...
def segment_softmax(
    scores: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    *,
    offsets: ArrayLike | None = None,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    log: bool = False,
) -> Array: ...
def segment_scan(
    values: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    op: ScanOp = "sum",
    *,
    offsets: ArrayLike | None = None,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    skipna: bool = False,
) -> Array: ...
def segment_sort(
    segment_ids: ArrayLike,
    num_segments: int | None = None,
    *,
    mode: Mode = "raise",
    ignore: int | None = None,
) -> tuple[Array, Array]: ...
