"""The ascending order of distinct keys, with missing ones last."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import numpy as np

from cyops._core.base.ext import is_missing

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cyops._types import Array

_LONGEST_PADDED = 64  # characters, to which every key may be padded for the sort
_FEWEST_SAMPLED = 512  # keys
_FEWEST_PACKED = 2048  # keys; fewer are compared in the time that it takes to pack them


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


def lies_in_runs(keys: Array) -> bool:
    """Whether a sample finds them nearly sorted, either way. The stable sort is quick on those."""
    if keys.size < _FEWEST_SAMPLED:
        return False
    # Each pair lies some way apart, so that disorder among close neighbours does not show.
    step = keys.size // 33
    flat = keys if keys.ndim == 1 else keys.squeeze().flat
    before, after = flat[: 32 * step : step], flat[min(step, 64) :: step][:32]
    return bool(min(np.count_nonzero(before > after), np.count_nonzero(before < after)) <= 7)


def _as_words(text: Array) -> list[Array]:
    """Columns of integers that sort as these strings do."""
    if not text.itemsize:
        return [np.zeros(len(text), np.uint64)]
    units = np.ascontiguousarray(text, text.dtype.newbyteorder("=")).view(
        "u4" if text.dtype.kind == "U" else "u1"
    )
    octets = units.astype(np.min_scalar_type(units.max()).newbyteorder(">"), copy=False).view("u1")
    width = len(octets) // len(text)
    padded = np.zeros((len(text), -(-width // 8) * 8), np.uint8)
    padded[:, :width] = octets.reshape(-1, width)
    return list(padded.view(">u8").T)


def _ranks(column: Array) -> tuple[Array, int]:
    """Each value's place among the distinct ones, and the number of those."""
    from cyops._core.keys.ext import factorize  # that module imports this one

    codes, uniques = factorize(column, sort=True, dropna=False)
    return codes.view(np.uint64), len(uniques)


def _digits(column: Array) -> tuple[Array, int]:
    """Integers from 0 that sort as the column does, and a bound on them."""
    if column.dtype.kind not in "biu":
        return _ranks(column)
    digits = column.astype(np.int64 if column.dtype.kind == "i" else np.uint64)
    digits -= digits.min()  # it may wrap, and is then right as uint64
    digits = digits.view(np.uint64)
    used = int(np.bitwise_or.reduce(digits)) or 1
    if used % 2 == 0:  # as after the padding of a string
        digits >>= (used & -used).bit_length() - 1
    return digits, int(digits.max()) + 1


def packed(columns: Iterable[Array]) -> Array:
    """One integer for each row, which sorts and repeats as the rows do. There are under 2**32.

    The columns become its digits. Before it overflows, the number so far is replaced by its rank.
    """
    parts = (_as_words(each) if each.dtype.kind in "SU" else [each] for each in columns)
    number, bound = np.zeros(1, np.uint64), 1
    for column in itertools.chain.from_iterable(parts):
        digits, base = _digits(column)
        if bound * base >= 2**64 and bound > len(number):
            number, bound = _ranks(number)
            if bound == len(number):  # no ties are left
                break
        if bound * base >= 2**64 and bound > 1:
            digits, base = _ranks(digits)
        if bound > 1:
            number *= base
            digits += number
        number, bound = digits, bound * base
        if column.dtype.kind not in "biu" and base == len(number):  # its own ranks have no ties
            break
    return number


def ascending(columns: list[Array], names: list[str]) -> Array:
    """By the first column, then the next."""
    keys = [_sortable(*each) for each in zip(columns, names, strict=True)]
    text = keys[0].dtype.kind in "SU"
    if len(keys) == 1 and (not text or lies_in_runs(keys[0])):
        # The stable sort is quick on text that comes in order, and by radix on narrow integers.
        return keys[0].argsort(stable=text or keys[0].itemsize <= 2)
    if not _FEWEST_PACKED <= len(keys[0]) < 2**32:
        return np.lexsort(keys[::-1])
    return packed(keys).argsort()
