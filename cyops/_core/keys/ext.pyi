from typing import final, overload

from numpy.typing import ArrayLike

from cyops._core.columns.ext import StringBuffers
from cyops._types import Array, DType

@final
class Nullable:
    def __init__(self, integers: Array, missing: int, codes: int = -1) -> None: ...

def check_keys(value: object, name: str) -> Array: ...
def renumber(codes: Array, numbers: Array) -> int: ...
def find_distinct(
    entries: list[Array | Nullable | StringBuffers],
    names: list[str],
    dropna: bool,
    codes: Array | None,
    totals: DType | None,
    weights: object,
    /,
) -> tuple[list[tuple[Array, Array | None]], Array | None, Array]: ...
def take_objects(objects: Array, picks: Array, /) -> Array: ...
@overload
def factorize(
    keys: tuple[ArrayLike, ...],
    *,
    sort: bool = False,
    dropna: bool = True,
    categories: tuple[ArrayLike, ...] | None = None,
) -> tuple[Array, tuple[Array, ...]]: ...
@overload
def factorize(
    keys: ArrayLike, *, sort: bool = False, dropna: bool = True, categories: ArrayLike | None = None
) -> tuple[Array, Array]: ...
@overload
def value_counts(
    keys: tuple[ArrayLike, ...],
    weights: ArrayLike | None = None,
    *,
    sort: bool = False,
    dropna: bool = True,
) -> tuple[tuple[Array, ...], Array]: ...
@overload
def value_counts(
    keys: ArrayLike, weights: ArrayLike | None = None, *, sort: bool = False, dropna: bool = True
) -> tuple[Array, Array]: ...
def unique_parts(
    arrays: list[Array], sort: bool, index: bool, inverse: bool, counts: bool, /
) -> tuple[list[Array], Array, Array, Array]: ...
def find_among(keys: list[Array], members: list[Array], /) -> Array: ...

class CollisionError(Exception): ...
