"""Runs on the kernels those calls of NumPy's histograms whose results they reproduce.

Each function says why, in place of a result, if NumPy must take the call. It takes every bad one.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cyops._core.bins.ext import count_between
from cyops._core.compat.plain import INTEGERS, REALS, plain, why_not_plain

if TYPE_CHECKING:
    from cyops._types import Array

_MOST_SPARE_BINS = 4096  # beyond the entries; to index more edges takes longer than NumPy's count
_NUMPYS_BLOCK = 65536  # entries, whose weights it sums before it adds them to the equal bins
_OTHER_BINS = "the bins are not covered"
_OTHER_SHAPES = "the shapes are not covered"


def _are_edges(edges: Array) -> bool:
    return edges.dtype.char in REALS and len(edges) > 1 and bool((edges[:-1] <= edges[1:]).all())


def _are_wide(edges: Array) -> bool:
    """NumPy finds an equal bin by arithmetic, which goes astray where its width rounds badly."""
    limits, low, high = np.finfo(edges.dtype), float(edges[0]), float(edges[-1])
    least = max(8 * float(limits.eps) * max(-low, high), float(limits.tiny))
    return least * (len(edges) - 1) < high - low < float(limits.max)


def _is_sequence(value: object) -> bool:
    """NumPy takes its items by subscript, which for other types may differ from their order."""
    return isinstance(value, (list, tuple, np.ndarray))


def _as_compared(values: Array, edges: Array) -> tuple[Array, Array]:
    """NumPy compares an integer of 64 bits with another kind of number as float64."""
    if values.dtype.kind == edges.dtype.kind or np.result_type(values, edges).kind != "f":
        return values, edges
    if edges.dtype.kind != "f":
        edges = edges.astype(np.float64)
    if values.dtype.kind != "f" and values.itemsize == 8:
        sizes = np.abs(edges, dtype=np.float64)
        if ((sizes >= 2.0**53) & (sizes < np.inf)).any():
            values = values.astype(np.float64)
    return values, edges


def _sums_by_blocks(values: Array, edges: Array, weights: Array) -> Array:
    """With the roundings that NumPy makes for equal bins."""
    sums, values, weights = np.zeros(len(edges) - 1, weights.dtype), values.ravel(), weights.ravel()
    for start in range(0, len(values), _NUMPYS_BLOCK):
        block = slice(start, start + _NUMPYS_BLOCK)
        amounts = weights[block].astype(float, copy=False)
        sums += count_between([values[block]], [edges], amounts, True).astype(sums.dtype)
    return sums


def _histogram(
    a: Any, bins: Any, ends: Any, density: Any, weights: Any, same_bits: bool
) -> tuple[Array, Array] | str:
    values = plain(a, REALS)
    amounts = None if weights is None else plain(weights, f"{INTEGERS}efd{'FD' * (not same_bits)}")
    if values is None or (amounts is None) != (weights is None):
        return why_not_plain(a, weights)
    if not (ends is None or _is_sequence(ends)):
        return _OTHER_BINS
    if type(bins) is int and bins > values.size + _MOST_SPARE_BINS:
        return "there are more bins than values"
    if type(bins) is not int and not isinstance(bins, str) and plain(bins, REALS) is None:
        return _OTHER_BINS
    equal = type(bins) is int or np.ndim(bins) != 1
    if equal:
        edges = np.histogram_bin_edges(values, bins, ends, amounts)
        if edges.dtype.char not in REALS or not _are_wide(edges):
            return _OTHER_BINS
        compared = _as_compared(values, edges)
        if compared[0] is not values and ends is not None:  # NumPy crops before it rounds
            compared[0][(values < ends[0]) | (values > ends[1])] = np.nan
    else:
        edges = np.asarray(bins)
        mismatched = amounts is not None and amounts.shape != values.shape
        if mismatched or values.dtype == bool or not _are_edges(edges):
            return _OTHER_BINS
        if same_bits and amounts is not None and amounts.dtype.kind == "f":
            return "between edges, NumPy's weighted sums round in their own way"
        compared = _as_compared(values, edges)
    if same_bits and equal and amounts is not None:
        counts = _sums_by_blocks(*compared, amounts)
    else:
        counts = count_between([compared[0]], [compared[1]], amounts, False)
        if amounts is not None:
            counts = counts.astype(amounts.dtype.newbyteorder("="), copy=False)
    return counts / np.diff(edges).astype(float) / counts.sum() if density else counts, edges


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array] | str:
    return _histogram(a, bins, range, density, weights, False)


def histogram_with_same_bits(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array] | str:
    """For a patch, under which not even the rounding of a sum may change."""
    return _histogram(a, bins, range, density, weights, True)


def _edges_of(values: Array, bins: Any, ends: Any) -> Array | None:
    if np.ndim(bins):
        edges = plain(bins, REALS)
        return edges if edges is not None and edges.ndim == 1 else None
    if not isinstance(bins, int | np.integer) or bins < 1:
        return None
    if ends is None:
        ends = (values.min(), values.max()) if len(values) else (0, 1)
    low, high = ends
    if not (low <= high and np.isfinite(low) and np.isfinite(high)):
        return None
    if low == high:
        low, high = low - 0.5, high + 0.5
    even: Array = np.linspace(low, high, operator.index(bins) + 1)
    return even


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, list[Array]] | str:
    if hasattr(sample, "shape"):
        points = plain(sample, REALS) if isinstance(sample, np.ndarray) else None
        sample = [] if points is None else list(points.T) if points.ndim == 2 else [points]
    elif not isinstance(sample, list | tuple):
        return why_not_plain(sample)
    elif sample and np.isscalar(sample[0]):
        sample = [sample]
    columns: list[Any] = [plain(column, REALS) for column in sample]
    amounts = None if weights is None else plain(weights, REALS)
    arrays: list[Any] = columns if weights is None else [*columns, amounts]
    if not columns or any(array is None for array in arrays):
        return why_not_plain(*sample, weights)
    if len(columns) >= 64 or any(each.ndim != 1 or len(each) != len(arrays[0]) for each in arrays):
        return _OTHER_SHAPES
    common = np.result_type(*columns)  # NumPy stacks them
    columns = [column.astype(common, copy=False) for column in columns]
    bins = bins if np.iterable(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else range
    if not (
        _is_sequence(bins) and _is_sequence(ranges) and len(bins) == len(ranges) == len(columns)
    ):
        return _OTHER_SHAPES
    edges: list[Any] = list(map(_edges_of, columns, bins, ranges))
    if not all(each is not None and each.dtype != bool and _are_edges(each) for each in edges):
        return _OTHER_BINS
    values, bounds = zip(*map(_as_compared, columns, edges), strict=True)
    if amounts is not None and amounts.dtype.kind != "f":
        amounts = amounts.astype(float)  # so that no sum wraps
    counts = count_between(list(values), list(bounds), amounts, True).astype(float, copy=False)
    if density:
        total = counts.sum()
        for d, each in enumerate(edges):
            counts /= np.diff(each).reshape(-1, *[1] * (len(edges) - 1 - d))
        counts /= total
    return counts, edges


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array, Array] | str:
    if np.iterable(bins) and len(list(bins)) not in (1, 2):
        bins = [plain(bins, REALS)] * 2
    found = _OTHER_SHAPES if np.isscalar(x) else histogramdd([x, y], bins, range, density, weights)
    return found if isinstance(found, str) else (found[0], found[1][0], found[1][1])
