"""Times in the unit of other times. NumPy's own casts overflow, and round without saying so."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from cyops._types import Array, DType

_MONTHS = {"Y": 12, "M": 1}
_SECONDS = {"W": 604_800, "D": 86_400, "h": 3600, "m": 60, "s": 1}
_ATTOSECONDS = {unit: seconds * 10**18 for unit, seconds in _SECONDS.items()}
_ATTOSECONDS |= {f"{prefix}s": 1000**power for power, prefix in enumerate("afpnum")}
_DAYS = np.dtype("M8[D]")
_MOST_TICKS = 2**63 - 1


def _cropped(ticks: Array) -> Array:
    """To billions of years, within which NumPy's calendar does not overflow."""
    cropped: Array = np.clip(ticks.view(np.int64), -(2**44), 2**44)
    return cropped.view(ticks.dtype)


def nearest_ticks(times: Array, dtype: DType, name: str) -> tuple[Array, Array]:
    """The nearest tick of `dtype` to each time, and the sign of the time less that tick.

    The times have one axis. What NaT gives is arbitrary.
    """
    (unit, count), (new_unit, new_count) = np.datetime_data(times.dtype), np.datetime_data(dtype)
    if "generic" in (unit, new_unit):
        return times.view(np.int64), np.zeros(len(times), np.int64)
    if (unit in _MONTHS) != (new_unit in _MONTHS):
        if dtype.kind == "m":
            raise TypeError(
                f"{name} has dtype {times.dtype}, which cannot be compared with {dtype}: months "
                "and years have no fixed length"
            )
        if unit in _MONTHS:
            return nearest_ticks(_cropped(times).astype(_DAYS), dtype, name)
        days, sides = nearest_ticks(times, _DAYS, name)
        days = _cropped(days)
        months = days.view(_DAYS).astype(dtype)
        return months.view(np.int64), np.where(months.astype(_DAYS) < days.view(_DAYS), 1, sides)
    lengths = _MONTHS if unit in _MONTHS else _ATTOSECONDS
    exact = times.view(np.int64).astype(object) * (lengths[unit] * count)
    tick = lengths[new_unit] * new_count
    nearest = np.clip(exact // tick, -_MOST_TICKS, _MOST_TICKS)
    return nearest.astype(np.int64), np.sign(exact - nearest * tick).astype(np.int64)
