from collections.abc import Sequence

from cyops._types import Array, DType

BFLOAT16: DType

def array_at(
    address: int, shape: Sequence[int], steps: Sequence[int], dtype: DType, owner: object, /
) -> Array: ...
