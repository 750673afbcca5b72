from numpy.typing import ArrayLike

from cyops._types import Array, Ignore, Mode

def gather_dot(
    x: ArrayLike,
    x_indices: ArrayLike,
    y: ArrayLike,
    y_indices: ArrayLike,
    *,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> Array: ...
