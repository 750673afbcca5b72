"""Numba again: an expert's unchecked loops over segments, threaded where the job divides."""

import numba
import numpy as np
from numba import prange

from ..inputs import Array
from . import Spellings

VERSION = numba.__version__
jit = numba.njit(cache=True, parallel=True)
THREADS = numba.get_num_threads()


@jit
def _bag_sums(table: Array, offsets: Array, picks: Array, factors: Array | None) -> Array:
    sums = np.zeros((len(offsets) - 1, table.shape[1]), table.dtype)
    for row in prange(len(sums)):
        for k in range(offsets[row], offsets[row + 1]):
            pick, factor = picks[k], np.float32(1) if factors is None else factors[k]
            for j in range(table.shape[1]):
                sums[row, j] += factor * table[pick, j]
    return sums


def sparse_product(table: Array, offsets: Array, picks: Array, factors: Array) -> Spellings:
    return {"prange": lambda: _bag_sums(table, offsets, picks, factors)}


def bag_sums(table: Array, offsets: Array, picks: Array) -> Spellings:
    return {"prange": lambda: _bag_sums(table, offsets, picks, None)}


@jit
def _ragged_sum(values: Array, offsets: Array) -> Array:
    sums = np.empty(len(offsets) - 1, values.dtype)
    for row in prange(len(sums)):
        total = 0.0
        for value in values[offsets[row] : offsets[row + 1]]:
            total += value
        sums[row] = total
    return sums


def ragged_sum(values: Array, offsets: Array) -> Spellings:
    return {"prange": lambda: _ragged_sum(values, offsets)}


@jit
def _ragged_softmax(values: Array, offsets: Array) -> Array:
    shares = np.empty_like(values)
    for row in prange(len(offsets) - 1):
        scores, terms = values[offsets[row] : offsets[row + 1]], shares[offsets[row] :]
        peak, total = np.float32(-np.inf), np.float32(0)
        for score in scores:
            peak = max(peak, score)
        for k in range(len(scores)):
            terms[k] = np.exp(scores[k] - peak)
            total += terms[k]
        for k in range(len(scores)):
            terms[k] /= total
    return shares


def ragged_softmax(values: Array, offsets: Array) -> Spellings:
    return {"prange": lambda: _ragged_softmax(values, offsets)}


@jit
def _sorted_max(values: Array, ids: Array, n: int) -> Array:
    peaks = np.full((THREADS, n), -np.inf)
    for part in prange(THREADS):
        first, end = len(ids) * part // THREADS, len(ids) * (part + 1) // THREADS
        segment, peak = ids[first], -np.inf
        for k in range(first, end):
            if ids[k] != segment:
                peaks[part, segment], segment, peak = peak, ids[k], -np.inf
            peak = max(peak, values[k])
        peaks[part, segment] = peak
    return peaks


def sorted_max(values: Array, ids: Array, n: int) -> Spellings:
    return {"prange": lambda: _sorted_max(values, ids, n).max(0)}


@jit
def _tables(values: Array, ids: Array, n: int) -> Array:
    """Each thread's counts, sums, squares, minima and maxima."""
    tables = np.zeros((THREADS, n, 5))
    tables[..., 3], tables[..., 4] = np.inf, -np.inf
    for part in prange(THREADS):
        table = tables[part]
        for k in range(len(ids) * part // THREADS, len(ids) * (part + 1) // THREADS):
            group, value = ids[k], values[k]
            table[group, 0] += 1
            table[group, 1] += value
            table[group, 2] += value * value
            table[group, 3] = min(table[group, 3], value)
            table[group, 4] = max(table[group, 4], value)
    return tables


def group_stats(values: Array, ids: Array, n: int) -> Spellings:
    def call() -> tuple[Array, ...]:
        tables = _tables(values, ids, n)
        counts, sums, squares = tables[..., :3].sum(0).T
        deviations = np.sqrt(squares / counts - (sums / counts) ** 2)
        return counts, sums / counts, deviations, tables[..., 3].min(0), tables[..., 4].max(0)

    return {"prange": call}


@jit
def _peaks(values: Array, ids: Array, n: int) -> tuple[Array, Array]:
    peaks, places = np.full((THREADS, n), -np.inf), np.full((THREADS, n), -1)
    for part in prange(THREADS):
        peak, place = peaks[part], places[part]
        for k in range(len(ids) * part // THREADS, len(ids) * (part + 1) // THREADS):
            if values[k] > peak[ids[k]]:
                peak[ids[k]], place[ids[k]] = values[k], k
    return peaks, places


def group_argmax(values: Array, ids: Array, n: int) -> Spellings:
    def call() -> Array:
        peaks, places = _peaks(values, ids, n)
        return places[peaks.argmax(0), np.arange(n)]

    return {"prange": call}


@numba.njit(cache=True)
def _cumsum(values: Array, ids: Array, n: int) -> Array:
    totals, sums = np.zeros(n), np.empty_like(values)
    for k in range(len(ids)):
        totals[ids[k]] += values[k]
        sums[k] = totals[ids[k]]
    return sums


def group_cumsum(values: Array, ids: Array, n: int) -> Spellings:
    return {"one thread": lambda: _cumsum(values, ids, n)}


@jit
def _nanmean(values: Array, ids: Array, n: int) -> Array:
    width = values.shape[1]
    sums, counts = np.zeros((n, width)), np.zeros((n, width), np.int32)
    for part in prange(THREADS):
        own = slice(width * part // THREADS, width * (part + 1) // THREADS)
        for k in range(len(ids)):
            row, total, count = values[k, own], sums[ids[k], own], counts[ids[k], own]
            for j in range(len(row)):
                present = row[j] == row[j]
                total[j] += row[j] if present else np.float32(0)
                count[j] += present
    return (sums / counts).astype(values.dtype)


def group_nanmean(values: Array, ids: Array, n: int) -> Spellings:
    return {"prange": lambda: _nanmean(values, ids, n)}


@jit
def _even_bins(x: Array, n: int, low: float, high: float) -> Array:
    counts, scale = np.zeros((THREADS, n + 16), np.int64), n / (high - low)
    for part in prange(THREADS):
        own = counts[part]
        for value in x[len(x) * part // THREADS : len(x) * (part + 1) // THREADS]:
            if low <= value < high:
                own[np.uint64((value - low) * scale)] += 1
    return counts.sum(0)[:n]


def even_bins(x: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return {"prange": lambda: _even_bins(x, n, *ends)}


@jit
def _grid_bins(x: Array, y: Array, weights: Array, n: int, low: float, high: float) -> Array:
    sums, scale = np.zeros((THREADS, n, n)), n / (high - low)
    for part in prange(THREADS):
        own = sums[part]
        for k in range(len(x) * part // THREADS, len(x) * (part + 1) // THREADS):
            if low <= x[k] < high and low <= y[k] < high:
                own[np.uint64((x[k] - low) * scale), np.uint64((y[k] - low) * scale)] += weights[k]
    return sums.sum(0)


def grid_bins(x: Array, y: Array, weights: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return {"prange": lambda: _grid_bins(x, y, weights, n, *ends)}


@jit
def _neighbours(weights: Array, offsets: Array) -> Array:
    drawn = np.empty(len(offsets) - 1, np.int64)
    for row in prange(len(drawn)):
        k, last, total = offsets[row], offsets[row + 1] - 1, 0.0
        for j in range(k, last + 1):
            total += weights[j]
        goal = np.random.random() * total
        while k < last and goal >= weights[k]:
            goal -= weights[k]
            k += 1
        drawn[row] = k if total > 0 else -1
    return drawn


def neighbours(weights: Array, offsets: Array) -> Spellings:
    return {"prange": lambda: _neighbours(weights, offsets)}


@jit
def _unseen(seen: Array, offsets: Array, n: int, draws: int, ordered: bool) -> Array:
    drawn = np.empty((len(offsets) - 1, draws), np.int64)
    for row in prange(len(drawn)):
        history, done = seen[offsets[row] : offsets[row + 1]], 0
        while done < draws:
            item, found = np.random.randint(n), False
            if ordered:
                at = np.searchsorted(history, item)
                found = at < len(history) and history[at] == item
            else:
                for j in range(len(history)):
                    found |= history[j] == item
            drawn[row, done] = item
            done += not found
    return drawn


def unseen(seen: Array, offsets: Array, n: int, draws: int) -> Spellings:
    in_order = seen[np.lexsort((seen, np.repeat(offsets[:-1], np.diff(offsets))))]
    return {
        "scan": lambda: _unseen(seen, offsets, n, draws, False),
        "search of sorted histories": lambda: _unseen(in_order, offsets, n, draws, True),
    }


@numba.njit(cache=True)
def _resample(weights: Array) -> Array:
    n, k, total = len(weights), 0, weights[0]
    drawn, step, start = np.empty(n, np.int64), weights.sum() / n, np.random.random()
    for i in range(n):
        while total <= (i + start) * step and k < n - 1:
            k += 1
            total += weights[k]
        drawn[i] = k
    return drawn


def resample(weights: Array) -> Spellings:
    return {"one thread": lambda: _resample(weights)}


@numba.njit(cache=True)
def _set(tree: Array, ids: Array, weights: Array) -> None:
    for k in range(len(ids)):
        node = len(tree) // 2 + ids[k]
        tree[node] = weights[k]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@numba.njit(cache=True)
def _descend(tree: Array, draws: int) -> Array:
    drawn = np.empty(draws, np.int64)
    for k in range(draws):
        node, goal = 1, np.random.random() * tree[1]
        while node < len(tree) // 2:
            node *= 2
            if goal >= tree[node]:
                goal -= tree[node]
                node += 1
        drawn[k] = node - len(tree) // 2
    return drawn


def replay(weights: Array, draws: int) -> Spellings:
    tree, errors = np.zeros(2 << (len(weights) - 1).bit_length()), weights[:draws]
    _set(tree, np.arange(len(weights)), weights)

    def call() -> Array:
        drawn = _descend(tree, draws)
        _set(tree, drawn, errors)
        return drawn

    return {"sum tree": call}


@numba.njit(cache=True, parallel=True, fastmath=True)
def _dots(features: Array, dst: Array, src: Array) -> Array:
    dots = np.empty(len(dst), features.dtype)
    for k in prange(len(dst)):
        left, right, total = features[dst[k]], features[src[k]], np.float32(0)
        for j in range(len(left)):
            total += left[j] * right[j]
        dots[k] = total
    return dots


def gather_dot(features: Array, dst: Array, src: Array) -> Spellings:
    return {"prange": lambda: _dots(features, dst, src)}


@jit
def _add_per_row(sums: Array, indices: Array, updates: Array) -> Array:
    for row in prange(len(indices)):
        for k in range(indices.shape[1]):
            sums[row, indices[row, k]] += updates[row, k]
    return sums


def scatter_per_row(indices: Array, updates: Array) -> Spellings:
    return {"prange": lambda: _add_per_row(np.zeros(updates.shape, "f4"), indices, updates)}


@jit
def _mark(result: Array, x: Array) -> Array:
    for row in prange(len(x)):
        for label in x[row]:
            result[row, label] = 1
    return result


def multi_hot(x: Array, weights: None, n: int) -> Spellings:
    return {"prange": lambda: _mark(np.zeros((len(x), n), np.float32), x)}
