"""Edges that no one dtype holds, such as a large integer between two infinities."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from cyops._core.base.errors import about_item

if TYPE_CHECKING:
    from cyops._types import Array, DType


def nearest_numbers(edges: Array, dtype: DType, name: str) -> tuple[Array, Array]:
    """The nearest value of `dtype` to each edge, and the sign of the edge less that value."""
    items = [item.item() if isinstance(item, np.generic) else item for item in edges]
    for j, item in enumerate(items):
        if not isinstance(item, int | float):
            text = (
                f"is a {type(item).__name__}, but the edges must be all real numbers or all times"
            )
            raise about_item(TypeError, name, (j,), text)
        if item != item or (j and not items[j - 1] < item):
            text = f"= {item}, but must be a number above the edge before it"
            raise about_item(ValueError, name, (j,), text)
    if dtype.kind == "f":
        most = float(np.finfo(dtype).max)
        nearest = [float(min(max(e, -most), most)) if isinstance(e, int) else e for e in items]
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        nearest = [math.floor(min(max(edge, low), high)) for edge in items]
    sides = [(edge > near) - (edge < near) for edge, near in zip(items, nearest, strict=True)]
    return np.array(nearest, dtype), np.array(sides, np.int64)
