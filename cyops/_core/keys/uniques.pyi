from cyops._core.columns.strings import StringBuffers
from cyops._core.keys.reading import Nullable
from cyops._types import Array, DType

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
