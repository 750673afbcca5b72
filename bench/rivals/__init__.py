"""How each library does each kind of workload: one module a library, one function a kind.

The function takes the workload's inputs, after the module's `convert` if it has one, and returns
its spellings by name. Only those calls are timed. One that works in place may return None.
"""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType

Call = Callable[[], object]
Spellings = dict[str, Call]

ONLY_A_CHECK = "the right answer"  # a spelling of this name is never timed

LIBRARIES = {
    "cyops": "cyops",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "torch": "PyTorch",
    "tensorflow": "TensorFlow",
    "jax": "JAX",
    "numba": "Numba",
    "threads": "expert Numba",
    "pandas": "pandas",
    "polars": "polars",
    "arrow": "Arrow",
    "duckdb": "DuckDB",
    "numbagg": "numbagg",
    "groupies": "numpy_groupies",
    "fast_histogram": "fast-histogram",
    "boost": "boost-histogram",
    "opencv": "OpenCV",
    "ihist": "ihist",
}


def load(library: str) -> ModuleType:
    return import_module(f".with_{library}", __name__)


def thread_settings(library: str) -> list[bool]:
    """The values of `one_thread` to measure: peers keep their default thread count."""
    return [True, False] if library == "cyops" else [False]


def use_threads(library: str, one_thread: bool) -> None:
    if library == "cyops":
        load(library).use_threads(one_thread)
