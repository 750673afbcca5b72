from numpy.typing import ArrayLike

from cyops._types import Array

def read_offsets(offsets: ArrayLike) -> Array: ...
