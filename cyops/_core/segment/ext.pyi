from typing import Any, Unpack, final, overload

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

def checked_offsets(offsets: Array, entries: int) -> Array: ...
def check_form(
    ids: object, sizes: object, offsets: object, mode: object, ignore: object
) -> int: ...
def one_for_each(value: object, name: str, op: object) -> tuple[Any, ...]: ...
def check_fill_units(values: object, op: object, fills: tuple[Any, ...]) -> int: ...
def segment_numbers(
    segment_ids: Indices, num_segments: Sizes, mode: Mode, ignore: Ignore, /
) -> Array: ...

@final
class Partial:
    def __init__(
        self,
        values: Array,
        segment_ids: Indices,
        num_segments: Sizes,
        op: SegmentOps,
        *,
        weights: Array | None,
        q: ArrayLike | None,
        axis: int,
        mode: Mode = "drop",
        ignore: Ignore = None,
        gather: Array | None = None,
        scale: Array | None,
        fill_value: tuple[Any, ...],
        skipna: bool,
        ddof: int,
        dtype: Any,
    ) -> None: ...
    @property
    def cell_bytes(self) -> int: ...
    @property
    def placed(self) -> bool: ...
    def summarise(self) -> Array: ...
    def quantiles(self) -> Array | None: ...
    def positions(self, table: Array) -> list[Array]: ...
    def merge(self, table: Array, other: Array, picks: Array) -> None: ...
    def finish(self, table: Array) -> list[Array]: ...
    def deliver(
        self, number: int, arrays: list[Array], quantiles: Array | None, fill_value: object
    ) -> Array: ...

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
