"""Adds durations to times where a cell might leave their range, which the loops do not notice."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cyops._core.base.errors import about_item

if TYPE_CHECKING:
    from collections.abc import Callable

    from cyops._types import Array


def _rounded(times: Array) -> Array:
    return np.where(np.isnat(times), np.nan, times.view(np.int64))


def scatter_or_refuse(
    scatter: Callable[[Array, Array], object], target: Array, updates: Array
) -> None:
    """The call is made on a copy, and again in float64, which shows any tick that has wrapped."""
    result, rounded = target.copy(), _rounded(target)
    scatter(result, updates)
    scatter(rounded, _rounded(updates))
    wrapped = np.abs(rounded - result.view(np.int64)) >= 2.0**63
    lost = wrapped | (np.isnat(result) & ~np.isnan(rounded))
    if lost.any():
        at = tuple(map(int, np.unravel_index(lost.argmax(), lost.shape)))
        text = f"= {target[at]}, which its updates would take beyond the range of {target.dtype}"
        raise about_item(OverflowError, "target", at, text)
    target[...] = result
