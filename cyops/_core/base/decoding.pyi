from typing import final

from cyops._types import Array

@final
class Indices: ...

def check_labels(labels: Array, name: str, size: int, /) -> None: ...
