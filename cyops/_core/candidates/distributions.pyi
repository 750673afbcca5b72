from typing import Any

from typing_extensions import disjoint_base

from cyops._types import Array

@disjoint_base
class Distribution: ...

@disjoint_base
class Sampler:
    def __init__(self, family: str, size: int, weights: Array | float | None = None) -> None: ...
    @property
    def size(self) -> int: ...
    def describe(self) -> tuple[Any, ...]: ...
    @property
    def total(self) -> float: ...
