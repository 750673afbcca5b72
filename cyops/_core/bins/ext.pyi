from collections.abc import Callable, Sequence
from typing import Any, final, overload

from numpy.typing import ArrayLike

from cyops._types import Array

@final
class Coordinates:
    @property
    def arrays(self) -> list[Any]: ...
    @property
    def bins(self) -> list[Any]: ...
    @property
    def ranges(self) -> list[Any]: ...
    @property
    def suffixes(self) -> list[str]: ...
    @property
    def several(self) -> bool: ...
    @property
    def flagged(self) -> bool: ...
    def result(self, counts: Any, edges: Sequence[Array], axis: int | None) -> tuple[Any, Any]: ...

def read_coordinates(
    x: object, bins: object, ranges: object, is_lazy: Callable[[object], bool] | None
) -> Coordinates: ...
def read_measured(
    x: object, edges: object, is_lazy: Callable[[object], bool] | None
) -> tuple[Any, Array | None, Array]: ...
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
def count_between(
    arrays: list[Array], edges: list[Array], weights: Array | None, ordered: bool, /
) -> Array: ...
def count_edges_below(x: Array, edges: Array, or_equal: bool, /) -> Array: ...
