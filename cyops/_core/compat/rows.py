"""Gives each row or record one integer, which compares as NumPy compares those."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cyops._core.compat.ext import OTHER_DTYPE
from cyops._core.compat.plain import NUMBERS, TIMES
from cyops._core.keys.ext import unique_parts
from cyops._core.keys.ordering import packed

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cyops._types import Array

_WIDEST_PACKED = 6  # cells; repeats among wider rows are found by their bytes first
_FEWEST_ROWS = 100  # each column takes some calls of NumPy's


def _columns(matrices: list[Array]) -> Iterator[Array]:
    for matrix in matrices:
        for column in matrix.T:
            yield from (column.real, column.imag) if column.dtype.kind == "c" else (column,)


def numbered(rows: Array) -> Array | str:
    """One for each position along the first axis, or why NumPy must compare them."""
    if not (_FEWEST_ROWS <= len(rows) < 2**32 and rows.size and rows.itemsize):
        return "there are few rows"
    names = rows.dtype.names
    if names is not None and (rows.ndim > 1 or any(rows.dtype[name].ndim for name in names)):
        return OTHER_DTYPE
    matrices = [rows[name][:, None] for name in names] if names else [rows.reshape(len(rows), -1)]
    for matrix in matrices:
        if matrix.dtype.char not in f"{NUMBERS}{TIMES}SU":
            return OTHER_DTYPE
        if matrix.dtype.kind in "fcMm" and np.isnan(matrix).any():
            return "a row with NaN is not equal to itself"
    if matrices[0].shape[1] <= _WIDEST_PACKED:
        return packed(_columns(matrices))
    cells = np.ascontiguousarray(matrices[0])
    _, firsts, codes, _ = unique_parts(
        [cells.view(f"S{cells[0].nbytes}")[:, 0]], False, True, True, False
    )
    return packed(_columns([cells[firsts]]))[codes]
