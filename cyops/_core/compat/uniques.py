"""Runs on the kernels those calls of `np.unique` whose results they reproduce."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cyops._core.compat.ext import OTHER_DTYPE, holds_only_str
from cyops._core.compat.plain import NUMBERS, TIMES, overrides_nothing, plain, why_not_plain
from cyops._core.compat.rows import numbered
from cyops._core.keys.ext import unique_parts
from cyops._core.keys.ordering import lies_in_runs

if TYPE_CHECKING:
    from cyops._types import Array

_KEYS = f"{NUMBERS}{TIMES}SUTOV"
_NAN = "NaN is not equal to itself here"
_HASHED_BY_NUMPY = "iucMmSUT"  # the kinds whose order `sorted=False` leaves to its table
_TABLE_START = 1024  # entries, from which that table starts with the same size
_OLDEST_INVERSE = np.__version__ == "2.0.0"  # it has an axis for each of the input's
HAS_SORTED = "sorted" in inspect.signature(np.unique).parameters


class _Found(NamedTuple):
    values: Array
    firsts: Array
    inverse: Array
    counts: Array


class _ForNumPy(np.ndarray[Any, Any]):
    """It overrides a method, so NumPy's own code gets it under a patch too."""

    sort = np.ndarray.sort


def _is_integer(value: object) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def _has_long_runs(keys: Array) -> bool:
    flat, step = keys if keys.ndim == 1 else keys.squeeze().flat, keys.size // 33
    return bool(np.count_nonzero(flat[: 32 * step : step] != flat[1::step][:32]) <= 2)


def _of_items(keys: Array, flags: list[bool], equal_nan: bool, sort: bool) -> _Found | str:
    kind = keys.dtype.kind
    if hasattr(keys.dtype, "na_object") or (kind == "O" and not holds_only_str(keys)):
        return OTHER_DTYPE
    if (kind == "c" or (not equal_nan and kind in "fMm")) and np.isnan(keys).any():
        return _NAN
    if flags[0] and kind not in "cO" and lies_in_runs(keys) and not _has_long_runs(keys):
        return "the keys are nearly in order"  # and so NumPy's stable sort has little to do
    columns = [keys.real, keys.imag] if kind == "c" else [keys]
    parts, *others = unique_parts(columns, sort, *flags)
    values = np.stack(parts, -1).view(keys.dtype.char)[:, 0] if kind == "c" else parts[0]
    intact = keys.dtype.isnative and not keys.dtype.metadata
    return _Found(values if intact else values.astype(keys.dtype), *others)


def _of_rows(rows: Array, flags: list[bool]) -> _Found | str:
    numbers = numbered(rows)
    if isinstance(numbers, str):
        return numbers
    _, index, inverse, counts = unique_parts([numbers], True, True, *flags[1:])
    return _Found(rows.take(index, 0), index, inverse, counts)


def _of_plain(
    keys: Array, flags: list[bool], axis: Any, equal_nan: bool, sort: bool
) -> _Found | str:
    kind = keys.dtype.kind
    if axis is not None and not (_is_integer(axis) and -keys.ndim <= axis < keys.ndim):
        return "the axis is not covered"
    if axis is not None and (kind in "TO" or (_OLDEST_INVERSE and flags[1])):
        return OTHER_DTYPE
    unordered = not (sort or any(flags)) and HAS_SORTED
    if axis is not None and keys.ndim > 1:
        found = _of_rows(np.moveaxis(keys, axis, 0), flags)
        if isinstance(found, str):
            return found
        return found._replace(values=np.moveaxis(found.values, 0, axis))
    if kind == "V" and keys.dtype.names is None:  # NumPy compares their bytes
        if keys.dtype.char != "V" or not keys.itemsize:
            return OTHER_DTYPE
        found = _of_items(keys.view(f"S{keys.itemsize}"), flags, True, True)
        return (
            found
            if isinstance(found, str)
            else found._replace(values=found.values.view(keys.dtype))
        )
    if kind == "V":
        found = _of_rows(keys.ravel(), flags)
        if isinstance(found, str) or not flags[1]:
            return found
        return found._replace(inverse=found.inverse.reshape(keys.shape))
    # Along an axis, older NumPy takes a vector as records, and never merges NaN.
    merged, hashed = equal_nan and axis is None, unordered and kind in _HASHED_BY_NUMPY
    found = _of_items(keys, flags, merged, not hashed)
    if isinstance(found, str) or not hashed:
        return found
    # That order follows from the order in which the keys first appear.
    firsts, fewest = found.values, min(keys.size, _TABLE_START)
    firsts = firsts if len(firsts) >= fewest else firsts[np.arange(fewest) % len(firsts)]
    options: dict[str, Any] = {"equal_nan": equal_nan, "sorted": False}
    return found._replace(values=np.asarray(np.unique(firsts.view(_ForNumPy), **options)))


def unique(
    ar: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    *,
    equal_nan: Any = True,
    sorted: Any = True,
) -> Any:
    cls: type = type(ar)
    flags = [bool(return_index), bool(return_inverse), bool(return_counts)]
    wrapped = (
        cls is not np.ndarray
        and isinstance(ar, np.ndarray)
        and ((cls is np.recarray and ar.dtype.names) or overrides_nothing(cls))
    )
    keys = plain(np.asarray(ar) if wrapped else ar, _KEYS)
    if keys is None:
        return why_not_plain(ar)
    if wrapped and axis is not None and keys.ndim == 1:
        return "the type of the result depends on NumPy's version"
    found = _of_plain(keys, flags, axis, equal_nan, sorted)
    if isinstance(found, str):
        return found
    if wrapped and axis is None:  # NumPy's sort keeps the subclass
        found = found._replace(values=ar.__array_wrap__(found.values))
        if return_index and cls is not np.recarray:
            found = found._replace(firsts=ar.__array_wrap__(found.firsts))
    extras = [part for part, wanted in zip(found[1:], flags, strict=True) if wanted]
    return (found.values, *extras) if extras else found.values


def unique_values(x: Any) -> Any:
    return unique(x, equal_nan=False, sorted=False)


def _named(result: type, found: Any) -> Any:
    return found if isinstance(found, str) else result(*found)


def unique_counts(x: Any) -> Any:
    return _named(_COUNTS, unique(x, False, False, True, equal_nan=False))


def unique_inverse(x: Any) -> Any:
    return _named(_INVERSE, unique(x, False, True, equal_nan=False))


def unique_all(x: Any) -> Any:
    return _named(_ALL, unique(x, True, True, True, equal_nan=False))


# NumPy exports no names for these tuples.
_COUNTS, _INVERSE, _ALL = (type(f(0)) for f in (np.unique_counts, np.unique_inverse, np.unique_all))
