def get_limit() -> int: ...
def set_limit(threads: int) -> None: ...
def tune(
    *,
    grain: float = ...,
    strategy: str | None = None,
    direct: bool = True,
    backups: bool = True,
    dealt: bool = False,
) -> None: ...
