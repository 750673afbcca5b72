from typing import final

from cyops._types import Array

@final
class Segments: ...

def check_form(
    ids: object, sizes: object, offsets: object, mode: object, ignore: object
) -> int: ...
def check_weight_values(weights: Array) -> Array: ...
