from typing import final

from typing_extensions import disjoint_base

@disjoint_base
class Interner: ...

@final
class Objects(Interner): ...

@final
class Texts(Interner): ...

def is_missing(key: object) -> bool: ...
