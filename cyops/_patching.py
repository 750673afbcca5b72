"""`compat.patch`: which patches are in force."""

from __future__ import annotations

import functools
import os
import threading
from typing import TYPE_CHECKING, Self

from cyops._core.compat import diverting, ext
from cyops._core.compat.routes import PATCHED
from cyops._recording import Log, record_call

if TYPE_CHECKING:
    from collections.abc import Callable

_lock = threading.RLock()
_in_force: list[Patch] = []
_undos: dict[str, Callable[[], None] | None] = {}
if hasattr(os, "register_at_fork"):  # so that no child inherits half a patch
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )


def _update() -> None:
    """Bring NumPy into line with the patches that are in force."""
    if _in_force and not _undos:
        _undos.update({name: diverting.divert(name) for name in PATCHED})
    while _undos and not _in_force:
        if undo := _undos.popitem()[1]:
            undo()
    logs = [patch._log for patch in _in_force if patch._log]
    ext.watch_with(functools.partial(record_call, logs) if logs else None)


class Patch:
    """What `patch` returns. In a ``with`` statement, it is undone at the end."""

    def __init__(self, log: Log | None) -> None:
        self._log = log
        with _lock:
            _in_force.append(self)
            _update()
            self._left_alone = [name for name, undo in _undos.items() if undo is None]

    def undo(self) -> None:
        """End this patch. Once all have ended, in any order, NumPy is as it was."""
        with _lock:
            if self in _in_force:
                _in_force.remove(self)
                _update()

    def report(self) -> str:
        """List the recorded calls by call site, longest first, and say where each ran."""
        lines = (
            self._log.lines() if self._log else ["cyops: nothing is recorded without record=True."]
        )
        for name in self._left_alone:
            shown = "ufunc.at" if name == "at" else name
            lines.append(f"np.{shown} is left alone: it cannot be patched safely under this NumPy.")
        return "\n".join(lines)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()
