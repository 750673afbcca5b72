"""Diverts NumPy's functions to their routes, and leaves each the object that it was.

To rebind `np.histogram` would make astropy register the wrong function, and ignore units. So a
function that is written in Python gets other code instead, below its dispatch to overrides.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from cyops._core.compat import ext
from cyops._core.compat.routes import PATCHED

Undo = Callable[[], None]

_BUILTINS = {"at": ext.AT, "bincount": ext.BINCOUNT}


def _takes_all_of(ours: Callable[..., Any], theirs: inspect.Signature) -> bool:
    """A later NumPy may have an option that the route knows nothing of."""
    own = [(each.name, each.kind) for each in inspect.signature(ours).parameters.values()]
    needed = [(each.name, each.kind) for each in theirs.parameters.values()]
    return needed == own[: len(needed)]


def _code_that_calls(detour: ext.Detour, like: CodeType, signature: inspect.Signature) -> CodeType:
    """It has the original's parameters and place, so `inspect` sees no change."""
    parameters = signature.parameters.values()
    bare = [inspect.Parameter(each.name, each.kind) for each in parameters]
    passed = [f"{p.name}={p.name}" if p.kind is p.KEYWORD_ONLY else p.name for p in parameters]
    source = f"def diverted{inspect.Signature(bare)}: return ....call({', '.join(passed)})"
    (code,) = (c for c in compile(source, "", "exec").co_consts if isinstance(c, CodeType))
    return code.replace(
        co_consts=tuple(detour if constant is ... else constant for constant in code.co_consts),
        co_name=like.co_name,
        co_qualname=like.co_qualname,
        co_filename=like.co_filename,
        co_firstlineno=like.co_firstlineno,
    )


def _divert_python(name: str) -> Undo | None:
    function, route = inspect.unwrap(getattr(np, name)), PATCHED[name]
    if not isinstance(function, FunctionType) or function.__closure__:
        return None
    code, signature = function.__code__, inspect.signature(function)
    is_numpys = function.__globals__.get("__name__", "").startswith("numpy.")
    if not (is_numpys and _takes_all_of(route.ours, signature)):
        return None
    detour = ext.Detour(name, route, FunctionType(code, function.__globals__))
    function.__code__ = _code_that_calls(detour, code, signature)
    return lambda: setattr(function, "__code__", code)


def divert(name: str) -> Undo | None:
    """Returns what undoes it, or None if it is not safe under this NumPy."""
    if name not in _BUILTINS:
        return _divert_python(name)
    builtin = _BUILTINS[name]
    return builtin.restore if builtin.divert(ext.Detour(name, PATCHED[name], builtin.own)) else None
