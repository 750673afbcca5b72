from typing import final

from cyops._types import Array

@final
class KeyReader: ...

@final
class Nullable:
    def __init__(self, integers: Array, missing: int, codes: int = -1) -> None: ...

def check_keys(value: object, name: str) -> Array: ...
