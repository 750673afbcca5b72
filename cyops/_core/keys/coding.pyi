from typing import final

from cyops._types import Array

@final
class Coder: ...

@final
class StringCoder: ...

def renumber(codes: Array, numbers: Array) -> int: ...
