from cyops._types import Array

def refuse_overflow(
    lost: Array, subject: str, dtype: object, advice: str, axis: int, axes: int
) -> int: ...
