"""Sums of integers in two limbs, so that a chunk's sum may pass 64 bits where the whole fits.

An axis after those of the bins holds each sum's high part, and then its low 32 bits.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cyops._core.base.ext import convert_result, refuse_overflow

if TYPE_CHECKING:
    from collections.abc import Callable

    from cyops._types import Array, DType

_LOW = 2**32 - 1


def _split(integers: Array) -> tuple[Array, Array]:
    wide = integers.astype(np.uint64 if integers.dtype == np.uint64 else np.int64, copy=False)
    return (wide >> 32).astype(np.int64), (wide & _LOW).astype(np.int64)


def sum_in_limbs(add_up: Callable[[Array], Array], weights: Array, axis: int) -> Array:
    """`add_up` sums weights by bin. Its result gets one more axis, for the limbs."""
    try:
        return np.stack(_split(add_up(weights)), axis)
    except OverflowError:
        high, low = map(add_up, _split(weights))
        return np.stack([high + (low >> 32), low & _LOW], axis)


def overflows(limbs: Array, axis: int, dtype: DType) -> Array:
    """Which sums int64 or uint64 does not hold."""
    high = limbs.take(0, axis) + (limbs.take(1, axis) >> 32)
    lost: Array = high >> 32 != 0 if dtype == np.uint64 else high != high.astype(np.int32)
    return lost


def joined(limbs: Array, axis: int, dtype: DType) -> Array:
    """The sums modulo 2**64, as int64 or uint64."""
    sums: Array = (limbs.take(0, axis) << 32) + limbs.take(1, axis)
    return sums.view(dtype)


def finish(limbs: Array, first: int, axes: int, own: DType, dtype: DType | None) -> Array:
    """The sums of the bins on so many `axes`, in their `own` dtype or in one that was asked for."""
    axis, wanted = first + axes, own if dtype is None else dtype
    if wanted == np.uint64 and not overflows(limbs, axis, wanted).any():
        own = wanted
    lost = overflows(limbs, axis, own)
    if wanted.kind in "iu":
        advice = "; pass weights of dtype=float" if dtype is None else "; pass dtype=float"
        refuse_overflow(lost, "the sum of bin", own, advice, first, axes)
    sums = convert_result(joined(limbs, axis, own), wanted)
    if lost.any():
        rounded = limbs.take(0, axis) * 2.0**32 + limbs.take(1, axis)
        np.copyto(sums, convert_result(rounded, wanted), where=lost)
    return sums
