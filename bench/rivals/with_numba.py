"""Numba: the serial, unchecked loops that a user would write."""

import numba
import numpy as np

from ..inputs import Array, Rng
from . import Spellings

VERSION = numba.__version__
jit = numba.njit(cache=True)
rng = np.random.default_rng(1)


@jit
def _add_flat(target: Array, indices: Array, updates: Array) -> None:
    for k in range(len(indices)):
        target[indices[k]] += updates[k]


@jit
def _add_rows(target: Array, indices: Array, updates: Array) -> None:
    for k in range(len(indices)):
        i = indices[k]
        for j in range(updates.shape[1]):
            target[i, j] += updates[k, j]


def scatter_add(target: Array, indices: Array, updates: Array) -> Spellings:
    loop = _add_flat if target.ndim == 1 else _add_rows
    return {"loop": lambda: loop(target, indices, updates)}


def scatter_max(target: Array, indices: Array, updates: Array) -> Spellings:
    @jit
    def loop(target: Array, indices: Array, updates: Array) -> None:
        target.fill(0)
        for k in range(len(indices)):
            i = indices[k]
            for j in range(updates.shape[1]):
                target[i, j] = np.maximum(target[i, j], updates[k, j])  # max() is slower

    return {"loop": lambda: loop(target, indices, updates)}


def scatter_update(target: Array, indices: Array, updates: Array) -> Spellings:
    @jit
    def loop(target: Array, indices: Array, updates: Array) -> None:
        for k in range(len(indices)):
            i = indices[k]
            for j in range(updates.shape[1]):
                target[i, j] = updates[k, j]

    return {"loop": lambda: loop(target, indices, updates)}


def scatter_grid(target: Array, y: Array, x: Array, updates: Array) -> Spellings:
    @jit
    def loop(target: Array, y: Array, x: Array, updates: Array) -> None:
        for k in range(len(updates)):
            target[y[k], x[k]] += updates[k]

    return {"loop": lambda: loop(target, y, x, updates)}


def scatter_graph(
    target: Array, dst: Array, src: Array, features: Array, weights: Array
) -> Spellings:
    @jit
    def loop(target: Array, dst: Array, src: Array, features: Array, weights: Array) -> None:
        for k in range(len(dst)):
            d, s, w = dst[k], src[k], weights[k]
            for j in range(features.shape[1]):
                target[d, j] += features[s, j] * w

    return {"loop": lambda: loop(target, dst, src, features, weights)}


def segment_mean(values: Array, ids: Array, n: int) -> Spellings:
    @jit
    def loop(values: Array, ids: Array, n: int) -> Array:
        sums, counts = np.zeros((n, values.shape[1]), values.dtype), np.zeros((n, 1), values.dtype)
        for k in range(len(ids)):
            i = ids[k]
            counts[i, 0] += 1
            for j in range(values.shape[1]):
                sums[i, j] += values[k, j]
        return sums / counts

    return {"loop": lambda: loop(values, ids, n)}


def bincount(x: Array, weights: Array | None, n: int) -> Spellings:
    @jit
    def count(x: Array, n: int) -> Array:
        counts = np.zeros(n or np.int64(x.max()) + 1, np.int64)
        for k in range(len(x)):
            counts[x[k]] += 1
        return counts

    @jit
    def weigh(x: Array, weights: Array, n: int) -> Array:
        sums = np.zeros(n or np.int64(x.max()) + 1)
        _add_flat(sums, x, weights)
        return sums

    return {"loop": (lambda: count(x, n)) if weights is None else (lambda: weigh(x, weights, n))}


def bincount_rows(x: Array, weights: None, n: int) -> Spellings:
    @jit
    def loop(x: Array, n: int) -> Array:
        counts = np.zeros((len(x), n or x.max() + 1), np.int64)
        for i in range(len(x)):
            for j in range(x.shape[1]):
                counts[i, x[i, j]] += 1
        return counts

    return {"loop": lambda: loop(x, n)}


@jit
def _one_hot(labels: Array, depth: int, on: float, off: float) -> Array:
    result = np.full((len(labels), depth), off, np.float32)
    for k in range(len(labels)):
        result[k, labels[k]] = on
    return result


def one_hot(labels: Array, depth: int, axis: int, dtype: object) -> Spellings:
    @jit
    def channels(labels: Array, depth: int) -> Array:
        batch, height, width = labels.shape
        result = np.zeros((batch, depth, height, width), np.float32)
        for b, y, x in np.ndindex(labels.shape):
            result[b, labels[b, y, x], y, x] = 1
        return result

    if axis == 1:
        return {"loop": lambda: channels(labels, depth)}
    return one_hot_smooth(labels, depth, 1.0, 0.0)


def one_hot_smooth(labels: Array, depth: int, on: float, off: float) -> Spellings:
    return {"loop": lambda: _one_hot(labels, depth, on, off)}


@jit
def _accumulate(logits: Array, running: Array) -> Array:
    largest, total = logits.max(), 0.0
    for c in range(len(logits)):
        total += np.exp(logits[c] - largest)
        running[c] = total
    return running


@jit
def _search(running: Array, draws: int, rng: Rng) -> Array:
    return np.searchsorted(running, rng.random(draws) * running[-1])


def sample_many(logits: Array, draws: int = 1) -> Spellings:
    return {"loop": lambda: _search(_accumulate(logits, np.empty(len(logits))), draws, rng)}


sample_one = sample_many


def sample_rows(logits: Array) -> Spellings:
    @jit
    def loop(logits: Array, rng: Rng) -> Array:
        result, running = np.empty(len(logits), np.int64), np.empty(logits.shape[1])
        for i in range(len(logits)):
            _accumulate(logits[i], running)
            result[i] = np.searchsorted(running, rng.random() * running[-1])
        return result

    return {"loop": lambda: loop(logits, rng)}


def sample_top_p(logits: Array, p: float) -> Spellings:
    @jit
    def loop(logits: Array, p: float, rng: Rng) -> Array:
        result, running = np.empty(len(logits), np.int64), np.empty(logits.shape[1])
        for i in range(len(logits)):
            order = np.argsort(-logits[i])
            _accumulate(logits[i][order], running)
            kept = running[np.searchsorted(running, p * running[-1])]
            result[i] = order[np.searchsorted(running, rng.random() * kept)]
        return result

    return {"loop": lambda: loop(logits, p, rng)}


def sample_distinct(logits: Array, draws: int) -> Spellings:
    @jit
    def loop(logits: Array, draws: int, rng: Rng) -> Array:
        keys = rng.standard_exponential(len(logits)) * np.exp(logits.max() - logits)
        first = np.flatnonzero(keys <= np.partition(keys, draws - 1)[draws - 1])
        return first[np.argsort(keys[first])]

    return {"loop": lambda: loop(logits, draws, rng)}


@jit
def _expected_count(ids: Array, tries: int, n: int) -> Array:
    return -np.expm1(tries * np.log1p(-np.log1p(1 / (ids + 1)) / np.log1p(n)))


def log_uniform(true: Array, draws: int, n: int) -> Spellings:
    @jit
    def loop(true: Array, draws: int, n: int, rng: Rng) -> tuple[Array, Array, Array]:
        ids, seen = np.empty(draws, np.int64), np.zeros(n, np.bool_)
        found, tries, span = 0, 0, np.log1p(n)
        while found < draws:
            c = int(np.exp(rng.random() * span)) - 1
            tries += 1
            if not seen[c]:
                seen[c], ids[found] = True, c
                found += 1
        return ids, _expected_count(true, tries, n), _expected_count(ids, tries, n)

    return {"loop": lambda: loop(true, draws, n, rng)[0]}


def unigram(weights: Array, draws: int) -> Spellings:
    running = weights.cumsum()
    return {"loop": lambda: _search(running, draws, rng)}


def hits(true: Array, sampled: Array) -> Spellings:
    @jit
    def loop(true: Array, sampled: Array) -> Array:
        position = {c: k for k, c in enumerate(sampled)}
        result, found = np.empty((2, len(true)), np.int64), 0
        for row, c in enumerate(true[:, 0]):
            if c in position:
                result[0, found], result[1, found] = row, position[c]
                found += 1
        return result[:, :found]

    return {"loop": lambda: loop(true, sampled)}


def segment_sum(values: Array, ids: Array, n: int) -> Spellings:
    def call() -> Array:
        sums = np.zeros((n, *values.shape[1:]), values.dtype)
        (_add_flat if values.ndim == 1 else _add_rows)(sums, ids, values)
        return sums

    return {"loop": call}


@jit
def _peak_rows(peaks: Array, places: Array, values: Array, ids: Array) -> tuple[Array, Array]:
    for k in range(len(ids)):
        peak, place = peaks[ids[k]], places[ids[k]]
        for j in range(values.shape[1]):
            wins = values[k, j] > peak[j]
            peak[j], place[j] = values[k, j] if wins else peak[j], k if wins else place[j]
    return peaks, places


def max_argmax(values: Array, ids: Array, n: int) -> Spellings:
    shape = n, values.shape[1]
    return {
        "loop": lambda: _peak_rows(np.full(shape, -np.inf, "f4"), np.full(shape, -1), values, ids)
    }


sorted_graph = scatter_graph
