from typing import final

@final
class Segments: ...

def check_form(
    ids: object, sizes: object, offsets: object, mode: object, ignore: object
) -> int: ...
