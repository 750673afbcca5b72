"""Times the calls under a patch, compares them with NumPy's own, and words the report."""

from __future__ import annotations

import collections
import dataclasses
import os
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from types import FrameType

    from cyops._core.compat.ext import Detour


class Site(NamedTuple):
    file: str
    line: int
    function: str
    handed_over: str  # why, or "" for the kernels


@dataclasses.dataclass
class Totals:
    calls: int = 0
    seconds: float = 0
    numpy_seconds: float = 0
    differing: int = 0

    def add(self, other: Totals) -> None:
        self.calls += other.calls
        self.seconds += other.seconds
        self.numpy_seconds += other.numpy_seconds
        self.differing += other.differing


class _State(threading.local):
    inside = False  # a recorded call; those that NumPy makes for it are part of its time
    comparing = False  # then those go to NumPy too


_state = _State()


def _shortened(file: str) -> str:
    """Without the folder that it was imported from."""
    folders = [os.path.join(each, "") for each in sys.path if isinstance(each, str) and each]
    return file[max((len(each) for each in folders if file.startswith(each)), default=0) :]


def _calls(count: int) -> str:
    return "1 call" if count == 1 else f"{count} calls"


class Log:
    def __init__(self, compares: bool = False) -> None:
        self.compares = compares
        # Each thread has totals of its own, so none waits for a lock.
        self.totals: dict[tuple[int, Site], Totals] = collections.defaultdict(Totals)

    def _by_site(self) -> list[tuple[Site, Totals]]:
        merged: dict[Site, Totals] = collections.defaultdict(Totals)
        for (_, site), totals in self.totals.copy().items():
            merged[site].add(totals)
        return sorted(merged.items(), key=lambda item: -item[1].seconds)

    def lines(self) -> list[str]:
        sites, whole = self._by_site(), Totals()
        for _, totals in sites:
            whole.add(totals)
        summary = f"cyops: {_calls(whole.calls)} took {whole.seconds:.3f} s"
        if self.compares:
            summary += f", and in NumPy alone {whole.numpy_seconds:.3f} s"
        rows = [["seconds", "NumPy's", "calls", "function", "call site", "ran on"]]
        for site, totals in sites:
            ran = f"NumPy: {site.handed_over}" if site.handed_over else "kernels"
            ran += f"; the result DIFFERS in {_calls(totals.differing)}" if totals.differing else ""
            times = f"{totals.seconds:.4f}", f"{totals.numpy_seconds:.4f}"
            place = f"{_shortened(site.file)}:{site.line}"
            rows.append([*times, str(totals.calls), site.function, place, ran])
        return [f"{summary}.", *(self._table(rows) if sites else [])]

    def _table(self, rows: list[list[str]]) -> list[str]:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        shown = [k for k in range(len(widths)) if self.compares or k != 1]
        return [
            "  ".join(f"{row[k]:{'>' if k < 3 else '<'}{widths[k]}}" for k in shown).rstrip()
            for row in rows
        ]


def _call_site() -> tuple[str, int]:
    """The nearest line that is neither NumPy's nor ours."""
    frame: FrameType = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).split(".")[0] in ("numpy", "cyops"):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _are_equal(ours: Any, theirs: Any) -> bool:
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, (tuple, list)):
        return len(ours) == len(theirs) and all(map(_are_equal, ours, theirs))
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    return ours.dtype == theirs.dtype and np.array_equal(ours, theirs, ours.dtype.kind in "fcMm")


def _compare(
    detour: Detour, args: tuple[Any, ...], kwargs: dict[str, Any], ours: Any, totals: Totals
) -> None:
    _state.comparing = True
    try:
        with np.errstate(all="ignore"):
            start = time.perf_counter()
            theirs = detour.numpys(*args, **kwargs)
            totals.numpy_seconds = time.perf_counter() - start
        totals.differing = not _are_equal(ours, args[1] if detour.name == "at" else theirs)
    except Exception:  # the kernels gave a result, so that differs too
        totals.differing = 1
    finally:
        _state.comparing = False


def record_call(
    logs: list[Log], detour: Detour, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if _state.comparing:
        return detour.numpys(*args, **kwargs)
    if _state.inside:
        return detour.run(args, kwargs)
    in_place, compares = detour.name == "at", any(log.compares for log in logs)
    again = args
    if compares and in_place and len(args) > 1 and isinstance(args[1], np.ndarray):
        again = (args[0], args[1].copy("K"), *args[2:])
    totals, reason, _state.inside = Totals(1), "", True
    start = time.perf_counter()
    try:
        found = detour.route.attempt(args, kwargs)
        if type(found) is str:
            reason = found
            found = detour.numpys(*args, **kwargs)
        totals.seconds = totals.numpy_seconds = time.perf_counter() - start
        if compares and not reason:
            _compare(detour, again, kwargs, args[1] if in_place else found, totals)
        return found
    finally:
        _state.inside = False
        name = f"{args[0].__name__}.at" if in_place else detour.name
        site = Site(*_call_site(), name, reason)
        for log in logs:
            log.totals[threading.get_ident(), site].add(totals)
