"""Builtin errors that keep their position in the input as data, for a back end to move."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

_PARTS = "_cyops_parts"


def _word(error: Exception, before: str, position: Iterable[int], after: str) -> Exception:
    position = tuple(map(int, position))
    error.args = (f"{before}{', '.join(map(str, position))}{after}",)
    setattr(error, _PARTS, (before, position, after))
    return error


def refusal(
    kind: type[Exception], before: str, position: Iterable[int] = (), after: str = ""
) -> Exception:
    """An error about the arguments, whose message has the position between two texts."""
    return _word(kind(), before, position, after)


def about_item(kind: type[Exception], name: str, position: Sequence[int], text: str) -> Exception:
    """``name[1, 2] text``, or ``name text`` for a scalar."""
    if len(position):
        return refusal(kind, f"{name}[", position, f"] {text}")
    return refusal(kind, f"{name} {text}")


def is_refusal(error: Exception) -> bool:
    """False for what a signal handler has raised during a call."""
    return hasattr(error, _PARTS)


def position_of(error: Exception) -> tuple[int, ...]:
    position: tuple[int, ...] = getattr(error, _PARTS)[1] if is_refusal(error) else ()
    return position


def move(error: Exception, position: Iterable[int]) -> None:
    before, _, after = getattr(error, _PARTS)
    _word(error, before, position, after)
