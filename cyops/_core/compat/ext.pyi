from typing import Any

from numpy import ufunc
from numpy.typing import ArrayLike

from cyops._types import Array

def at(ufunc: ufunc, a: Array, indices: Any, b: tuple[Any, ...], /) -> None: ...
def bincount(x: ArrayLike, weights: ArrayLike | None, minlength: int, /) -> Array: ...
