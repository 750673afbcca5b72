"""The thread count and the instruction set, and where their defaults come from."""

from __future__ import annotations

import contextlib
import importlib.util
import math
import os
import sys

import numpy as np

from cyops._cgroups import ControlGroups
from cyops._core.base import cyops_pool
from cyops._core.base.ext import limit_cache, limit_memory, read_size
from cyops._loops.base import table

__version__ = "0.2.0"

_INSTRUCTION_SETS = ("baseline", "avx2", "avx512")
_GROUPS = ControlGroups()
_in_use = "baseline"


def get_num_threads() -> int:
    """Give the most threads that one call may use.

    Examples
    --------
    >>> get_num_threads() >= 1
    True
    """
    return cyops_pool.get_limit()


def set_num_threads(n: int) -> None:
    """Set the most threads that one call may use, for the whole process. Results do not change.

    More than 256 counts as 256.

    Examples
    --------
    >>> before = get_num_threads()
    >>> set_num_threads(1)
    >>> get_num_threads()
    1
    >>> set_num_threads(before)
    """
    if read_size(n, "n") < 1:
        raise ValueError(f"n must be at least 1, not {n}")
    cyops_pool.set_limit(int(n))


def show_config() -> None:
    """Print the versions, the instruction set in use and those built, and the thread count.

    Examples
    --------
    >>> show_config()  # doctest: +ELLIPSIS
    cyops ..., NumPy ..., Python ...
    instruction set: ... (built: baseline...)
    threads: ...
    """
    print(f"cyops {__version__}, NumPy {np.__version__}, Python {sys.version.split()[0]}")
    print(f"instruction set: {_in_use} (built: {', '.join(filter(_is_built, _INSTRUCTION_SETS))})")
    print(f"threads: {get_num_threads()}")


def _is_built(name: str) -> bool:
    return importlib.util.find_spec(f"cyops._loops.{name}") is not None


def usable_instruction_sets() -> list[str]:
    return list(filter(_is_built, table.supported()))


def use_instruction_set(cap: str) -> None:
    """Load the best loops that are not above `cap`. No call may be running."""
    global _in_use
    if cap not in _INSTRUCTION_SETS:
        raise ValueError(f"CYOPS_ISA must be one of {', '.join(_INSTRUCTION_SETS)}, not {cap!r}")
    allowed = _INSTRUCTION_SETS[: _INSTRUCTION_SETS.index(cap) + 1]
    _in_use = [name for name in usable_instruction_sets() if name in allowed][-1]
    table.use(_in_use)


def _default_threads() -> int:
    ours = os.environ.get("CYOPS_NUM_THREADS", "").strip()
    if ours and not (ours.isdecimal() and int(ours)):
        raise ValueError(f"CYOPS_NUM_THREADS must be a positive integer, not {ours!r}")
    # OpenMP's setting may list a count for each level of nesting.
    chosen = ours or os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if chosen.isdecimal() and int(chosen):
        return int(chosen)
    if sys.platform == "linux":
        return math.ceil(min(len(os.sched_getaffinity(0)), _GROUPS.cpus()))
    return os.cpu_count() or 1


def _cache_bytes() -> float:
    megabytes = os.environ.get("CYOPS_CACHE_MB", "").strip() or "256"
    if not megabytes.isdecimal():
        raise ValueError(f"CYOPS_CACHE_MB must be a non-negative integer, not {megabytes!r}")
    return float(megabytes) * 2**20


def _register_with_threadpoolctl() -> None:
    from threadpoolctl import LibController, register

    class Controller(LibController):  # type: ignore[misc]
        user_api = internal_api = "cyops"
        filename_prefixes = ("cyops_pool",)

        def get_num_threads(self) -> int:
            return get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            set_num_threads(max(num_threads, 1))

        def get_version(self) -> str:
            return __version__

    register(Controller)


for _function in get_num_threads, set_num_threads, show_config:
    _function.__module__ = "cyops"  # for pickles, which must outlive the layout
use_instruction_set(os.environ.get("CYOPS_ISA") or _INSTRUCTION_SETS[-1])
set_num_threads(_default_threads())
limit_memory(_GROUPS.memory())
limit_cache(_cache_bytes())
with contextlib.suppress(ImportError):
    _register_with_threadpoolctl()
