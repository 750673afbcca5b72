"""Runs on the kernels those calls of `np.unique` whose results they reproduce."""

from __future__ import annotations

from typing import Any

import numpy as np

from cyops._core.compat.plain import REALS, plain
from cyops._core.keys.ext import unique_parts

_KEYS = f"{REALS}FDMmSUT"
_FEWEST_TEXTS = 500  # NumPy hashes strings too, and starts sooner
_FEWEST_INTERNED = 100  # and it sorts so few sooner


def unique(
    ar: Any, index: bool, inverse: bool, counts: bool, axis: Any, equal_nan: bool, sort: bool
) -> Any:
    """None for a call that NumPy must take."""
    keys = plain(ar, _KEYS)
    if keys is None or not (
        axis is None or (keys.ndim == 1 and type(axis) is int and -1 <= axis < 1)
    ):
        return None
    kind = keys.dtype.kind
    if kind in "SUT" and keys.size < _FEWEST_TEXTS and not (index or inverse or counts):
        return None
    if kind == "T" and (keys.size < _FEWEST_INTERNED or hasattr(keys.dtype, "na_object")):
        return None
    if (kind == "c" or (not equal_nan and kind in "fMm")) and np.isnan(keys).any():
        return None
    columns = [keys.real, keys.imag] if kind == "c" else [keys]
    parts, firsts, codes, totals = unique_parts(
        columns, sort or index or inverse or counts, index, inverse, counts
    )
    values = np.stack(parts, -1).view(keys.dtype.char)[:, 0] if kind == "c" else parts[0]
    if not keys.dtype.isnative:
        values = values.astype(keys.dtype)
    if not (index or inverse or counts):
        return values
    return (values,) + (firsts,) * bool(index) + (codes,) * bool(inverse) + (totals,) * bool(counts)
