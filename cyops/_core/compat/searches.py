"""Runs on the kernels those calls of `searchsorted`, `digitize` and `isin` that they reproduce."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cyops._core.bins.ext import count_edges_below
from cyops._core.compat.ext import OTHER_DTYPE, OWN_RULES, holds_only_str, span_of_sample
from cyops._core.compat.plain import NUMBERS, REALS, TIMES, plain, why_not_plain
from cyops._core.keys.ext import find_among

if TYPE_CHECKING:
    from cyops._types import Array, DType

_KEYS = f"{NUMBERS}{TIMES}SUTO"
_FEW_LOOKUPS = "there are few look-ups in a long table"
_FAMILIES = {"b": "i", "u": "i", "f": "i", "c": "i", "T": "U", "O": "U"}  # kinds that compare
# NumPy makes a quick pass over the elements for each member.
_FEWEST_MEMBERS, _FEWEST_TEXTS = 24, 4
_DENSE_SPAN = 6  # integers for each entry, up to which NumPy looks them up in a table of its own


def _common_dtype(first: Array, second: Array) -> DType | None:
    families = {_FAMILIES.get(each.dtype.kind, each.dtype.kind) for each in (first, second)}
    return np.result_type(first, second) if len(families) == 1 else None


def _search(table: Array, values: Array, right: bool) -> Array | str:
    """NumPy compares both in their common dtype."""
    if table.ndim != 1 or not 0 < len(table) <= values.size or values.ndim == 0:
        return _FEW_LOOKUPS
    dtype = _common_dtype(table, values)
    if dtype is None:
        return OTHER_DTYPE
    table = table.astype(dtype, copy=False)
    if not (table[:-1] <= table[1:]).all() or table[0] != table[0]:
        return "the table is not sorted, or holds NaN"
    if dtype.kind != values.dtype.kind or dtype.kind in TIMES:
        values = values.astype(dtype, copy=False)
    return count_edges_below(values, table, right)


def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Array | str:
    if sorter is not None or type(side) is not str or side not in ("left", "right"):
        return "the sorter or the side is not covered"
    if type(a) is np.ndarray and type(v) is np.ndarray and a.size > v.size:
        return _FEW_LOOKUPS
    # NumPy calls the table's own method, and gives the result the type of the values.
    if type(a) not in (np.ndarray, np.memmap, list, tuple, range) or type(v) is np.memmap:
        return OWN_RULES
    table, values = plain(a, REALS + TIMES), plain(v, REALS + TIMES)
    if table is None or values is None:
        return why_not_plain(v)
    return _search(table, values, side == "right")


def digitize(x: Any, bins: Any, right: Any = False) -> Array | str:
    values, edges = plain(x, REALS), plain(bins, REALS)
    if values is None or edges is None:
        return why_not_plain(x, bins)
    # NumPy finds their direction in float64.
    if edges.ndim != 1 or not len(edges) or float(edges[0]) <= float(edges[-1]):
        return _search(edges, values, not right)
    found = _search(edges[::-1], values, not right)
    return found if isinstance(found, str) else np.subtract(len(edges), found, out=found)


def _converts_exactly(keys: Array, dtype: DType) -> bool:
    """Where it does not, NumPy's answer depends on which of its methods it takes."""
    if keys.dtype.kind in "iu" and keys.itemsize == 8 and dtype.kind in "fc":
        return max(-int(keys.min()), int(keys.max())) <= 2**53
    if keys.dtype.kind in TIMES and keys.dtype != dtype:
        return np.array_equal(keys.astype(dtype).astype(keys.dtype), keys, equal_nan=True)
    return holds_only_str(keys) if keys.dtype.kind == "O" else not hasattr(keys.dtype, "na_object")


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: Any = False,
    invert: Any = False,
    *,
    kind: Any = None,
) -> Array | str:
    # Under `assume_unique`, repeats give answers of their own.
    if assume_unique or kind is not None or not isinstance(invert, (int, np.bool_)):
        return "the options are not covered"
    keys, members = plain(element, _KEYS), plain(test_elements, _KEYS)
    if keys is None or members is None:
        return why_not_plain(element, test_elements)
    if (
        members.size < (_FEWEST_TEXTS if keys.dtype.kind in "SUTO" else _FEWEST_MEMBERS)
        or not keys.size
    ):
        return "there are few test elements"
    members = members.ravel()
    integers = keys.dtype.kind in "biu" and members.dtype.kind in "biu"
    if integers and span_of_sample(members) <= _DENSE_SPAN * (keys.size + members.size):
        return "the integers are dense"
    dtype = _common_dtype(keys, members)
    if dtype is None or not (_converts_exactly(keys, dtype) and _converts_exactly(members, dtype)):
        return OTHER_DTYPE
    try:
        both = [each.astype(dtype, copy=False) for each in (keys, members)]
    except TypeError:  # StringDType holds no surrogate
        return OTHER_DTYPE
    found = find_among(*([each.real, each.imag] if dtype.kind == "c" else [each] for each in both))
    return np.asarray(found < 0 if invert else found >= 0)
