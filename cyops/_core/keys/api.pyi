from typing import overload

from numpy.typing import ArrayLike

from cyops._types import Array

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
