"""The ascending order of distinct keys, with missing ones last."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cyops._core.base.ext import is_missing

if TYPE_CHECKING:
    from cyops._types import Array

_LONGEST_PADDED = 64  # characters, to which every key may be padded for the sort
_FEWEST_SAMPLED = 512  # keys


def _sortable(keys: Array, name: str) -> Array:
    """What NumPy sorts as the keys should be."""
    if keys.dtype.kind == "V":  # bfloat16, whose NaN does not sort last
        return keys.astype(np.float32)
    if keys.dtype.kind == "b":  # any byte but 0 is True
        return np.asarray(keys.view(np.uint8) != 0)
    if keys.dtype.kind not in "OT":
        return keys
    items = keys.tolist()
    # Padded strings compare with no lock and no lookup, but padding would hide a NUL.
    if set(map(type, items)) <= {str}:
        longest = max(map(len, items), default=0)
        if longest <= _LONGEST_PADDED and "\0" not in "".join(items):
            return np.array(items, f"U{longest}")
    null = getattr(keys.dtype, "na_object", None)
    present = [key for key in items if type(key) is str or not (key is null or is_missing(key))]
    try:
        ranks = {key: rank for rank, key in enumerate(sorted(dict.fromkeys(present)))}
    except TypeError as error:
        raise TypeError(f"{name} cannot be sorted, so pass sort=False: {error}") from None
    return np.array([ranks.get(key, len(ranks)) for key in items], np.int64)


def _is_text_in_runs(keys: Array) -> bool:
    """Whether most neighbours ascend. If not, the stable sort takes a tenth longer."""
    if keys.dtype.kind not in "SU" or len(keys) < _FEWEST_SAMPLED:
        return False
    step = len(keys) // 16
    return bool(np.count_nonzero(keys[:-1:step] > keys[1::step]) <= 2)


def ascending(columns: list[Array], names: list[str]) -> Array:
    """By the first column, then the next."""
    if len(columns) == 1:
        # The stable sort is quick on text that comes in order, and by radix on narrow integers.
        stable = columns[0].dtype.char in "TbBhH" or _is_text_in_runs(columns[0])
        return _sortable(columns[0], names[0]).argsort(stable=stable)
    keys = [_sortable(*each) for each in zip(columns, names, strict=True)]
    return np.lexsort(keys[::-1])
