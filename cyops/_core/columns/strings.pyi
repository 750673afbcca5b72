from typing import final

from cyops._core.columns.column import StringChunk
from cyops._types import Array

@final
class StringBuffers:
    def __init__(self, name: str, layout: str, binary: bool, chunks: list[StringChunk]) -> None: ...
    @property
    def size(self) -> int: ...
    def take(self, positions: Array) -> Array: ...
