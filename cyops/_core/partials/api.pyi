from typing import Any, final

from numpy.typing import ArrayLike

from cyops._types import Array, Ignore, Indices, Mode, SegmentOps, Sizes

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
