from typing import final

from cyops._types import Array, Mode

@final
class Indices: ...

def check_labels(
    labels: Array, name: str, size: int, mode: Mode = "raise", ignore: int | None = None, /
) -> None: ...
