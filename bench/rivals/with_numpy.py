"""NumPy. The first spelling of each kind is the plainest, and all others are checked against it."""

from typing import Any

import numpy as np

from ..frames import Table
from ..inputs import Array
from . import ONLY_A_CHECK, Spellings

VERSION = np.__version__
rng = np.random.default_rng(1)


def scatter_add(target: Array, indices: Array, updates: Array) -> Spellings:
    def by_column() -> None:
        for column, values in zip(target.T, updates.T, strict=True):
            np.add.at(column, indices, values)

    spellings: Spellings = {"add.at": lambda: np.add.at(target, indices, updates)}
    if target.ndim == 2 and target.shape[1] <= 4:
        spellings["add.at by column"] = by_column
    return spellings


def scatter_max(target: Array, indices: Array, updates: Array) -> Spellings:
    # Every library clears the target first: a second pass would find nothing left to raise.
    def call() -> None:
        target.fill(0)
        np.maximum.at(target, indices, updates)

    return {"maximum.at": call}


def scatter_update(target: Array, indices: Array, updates: Array) -> Spellings:
    def call() -> None:
        target[indices] = updates

    return {"assignment": call}


def scatter_grid(target: Array, y: Array, x: Array, updates: Array) -> Spellings:
    return {
        "add.at": lambda: np.add.at(target, (y, x), updates),
        "flat add.at": lambda: np.add.at(target.ravel(), y * target.shape[1] + x, updates),
    }


def scatter_graph(
    target: Array, dst: Array, src: Array, features: Array, weights: Array
) -> Spellings:
    return {"add.at": lambda: np.add.at(target, dst, features[src] * weights[:, None])}


def _reduce(ufunc: np.ufunc, start: float, values: Array, ids: Array, n: int) -> Array:
    result = np.full((n, *values.shape[1:]), start, values.dtype)
    ufunc.at(result, ids, values)
    return result


def _mean(values: Array, ids: Array, n: int, empty: Array | float) -> Array:
    sums, counts = _reduce(np.add, 0, values, ids, n), np.bincount(ids, minlength=n)[:, None]
    return np.where(counts > 0, sums / np.maximum(counts, 1), empty).astype(values.dtype)


def segment_sum(values: Array, ids: Array, n: int) -> Spellings:
    dtype = values[:0].sum().dtype
    return {"add.at": lambda: _reduce(np.add, 0, values.astype(dtype, copy=False), ids, n)}


def segment_mean(values: Array, ids: Array, n: int) -> Spellings:
    def by_column() -> Array:
        sums = np.stack([np.bincount(ids, column, n) for column in values.T], axis=1)
        with np.errstate(invalid="ignore"):
            return (sums / np.bincount(ids, minlength=n)[:, None]).astype(values.dtype)

    return {"bincount by column": by_column, "add.at": lambda: _mean(values, ids, n, np.nan)}


def segment_max(values: Array, ids: Array, n: int) -> Spellings:
    return {"maximum.at": lambda: _reduce(np.maximum, -np.inf, values, ids, n)}


def bincount(x: Array, weights: Array | None, n: int) -> Spellings:
    return {"bincount": lambda: np.bincount(x, weights, n)}


def bincount_rows(x: Array, weights: None, n: int) -> Spellings:
    def offsets() -> Array:
        bins = n or int(x.max()) + 1
        flat = (x + bins * np.arange(len(x))[:, None]).ravel()
        return np.bincount(flat, minlength=len(x) * bins).reshape(-1, bins)

    def by_row() -> Array:
        bins = n or int(x.max()) + 1
        return np.stack([np.bincount(row, minlength=bins) for row in x])

    return {"offsets": offsets, "by row": by_row}


def one_hot(labels: Array, depth: int, axis: int, dtype: np.dtype[Any]) -> Spellings:
    column = np.expand_dims(labels, axis)
    shape = list(column.shape)
    shape[axis] = depth

    def put() -> Array:
        result = np.zeros(shape, dtype)
        np.put_along_axis(result, column, 1, axis)
        return result

    if axis != -1:
        each = np.arange(depth).reshape(-1, *[1] * (labels.ndim - axis))
        return {"put_along_axis": put, "compare": lambda: (column == each).astype(dtype)}
    if depth > 1024:  # the identity matrix would dwarf the result
        return {"put_along_axis": put}
    eye = np.eye(depth, dtype=dtype)
    return {"put_along_axis": put, "eye.take": lambda: eye.take(labels, 0)}


def one_hot_smooth(labels: Array, depth: int, on: float, off: float) -> Spellings:
    def call() -> Array:
        result = np.full((len(labels), depth), off, np.float32)
        result[np.arange(len(labels)), labels] = on
        return result

    return {"full, assign": call}


def _weights(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.exp(shifted, dtype=np.promote_types(logits.dtype, np.float32))


def _softmax(logits: Array) -> Array:
    weights = _weights(logits).astype(np.float64)
    return weights / weights.sum()


def _draw_per_row(weights: Array) -> Array:
    running = weights.cumsum(axis=1)
    points = rng.random((len(weights), 1), running.dtype) * running[:, -1:]
    return (running > points).argmax(axis=1)


def _gumbel_max(logits: Array) -> Array:
    return (logits + rng.gumbel(size=logits.shape)).argmax(-1)


def sample_one(logits: Array) -> Spellings:
    return {
        "choice": lambda: rng.choice(len(logits), p=_softmax(logits)),
        "gumbel": lambda: _gumbel_max(logits),
    }


def sample_rows(logits: Array) -> Spellings:
    return {
        "cumsum": lambda: _draw_per_row(_weights(logits)),
        "gumbel": lambda: _gumbel_max(logits),
    }


def sample_many(logits: Array, draws: int) -> Spellings:
    return {"choice": lambda: rng.choice(len(logits), draws, p=_softmax(logits))}


def sample_top_p(logits: Array, p: float) -> Spellings:
    def nucleus(descending: Array) -> Array:
        running = descending.cumsum(axis=1)
        return running - descending < p * running[:, -1:]

    def by_argsort() -> Array:
        order = np.argsort(-logits)
        weights = _weights(np.take_along_axis(logits, order, 1))
        return order[np.arange(len(order)), _draw_per_row(weights * nucleus(weights))]

    def by_threshold() -> Array:
        weights = _weights(logits)
        descending = np.sort(weights)[:, ::-1]
        least = descending[np.arange(len(weights)), nucleus(descending).sum(axis=1) - 1]
        return _draw_per_row(weights * (weights >= least[:, None]))

    return {"argsort": by_argsort, "sort, threshold": by_threshold}


def sample_distinct(logits: Array, draws: int) -> Spellings:
    def by_keys() -> Array:
        keys = rng.standard_exponential(len(logits), np.float32) / _weights(logits)
        first = np.argpartition(keys, draws - 1)[:draws]
        return first[np.argsort(keys[first])]

    return {
        "choice": lambda: rng.choice(len(logits), draws, replace=False, p=_softmax(logits)),
        "exponential keys": by_keys,
    }


def uniform(true: Array, draws: int, n: int) -> Spellings:
    return {"choice": lambda: rng.choice(n, draws, replace=False)}


def log_uniform(true: Array, draws: int, n: int) -> Spellings:
    def expected_count(ids: Array, tries: int) -> Array:
        return -np.expm1(tries * np.log1p(-np.log1p(1 / (ids + 1)) / np.log1p(n)))

    def call() -> tuple[Array, Array, Array]:
        stream = first = np.empty(0, np.int64)
        while len(first) < draws:
            more = np.expm1(rng.random(2 * draws) * np.log1p(n)).astype(np.int64)
            stream = np.concatenate([stream, more])
            first = np.sort(np.unique(stream, return_index=True)[1])[:draws]
        ids, tries = stream[first], first[-1] + 1
        return ids, expected_count(true, tries), expected_count(ids, tries)

    return {"unique": lambda: call()[0]}


def unigram(weights: Array, draws: int) -> Spellings:
    running = np.cumsum(weights / weights.sum())
    return {"searchsorted": lambda: running.searchsorted(rng.random(draws))}


def hits(true: Array, sampled: Array) -> Spellings:
    def call() -> tuple[Array, Array]:
        order = np.argsort(sampled)
        nearest = order[sampled[order].searchsorted(true[:, 0]).clip(max=len(order) - 1)]
        rows = np.flatnonzero(sampled[nearest] == true[:, 0])
        return rows, nearest[rows]

    return {"searchsorted": call}


def confusion(target: Array, truth: Array, predicted: Array) -> Spellings:
    def call() -> None:
        n, keep = len(target), truth != 255
        pairs = n * truth[keep].astype(np.int64) + predicted[keep]
        target[...] += np.bincount(pairs, minlength=n * n).reshape(n, n)

    return {"mask, bincount": call}


def aggregate(features: Array, dst: Array, src: Array) -> Spellings:
    return {"add.at": lambda: _mean(features[src], dst, len(features), 0)}


def attention(scores: Array, features: Array, dst: Array, src: Array) -> Spellings:
    def call() -> Array:
        n = len(features)
        shares = np.exp(scores - _reduce(np.maximum, -np.inf, scores, dst, n)[dst])
        shares /= _reduce(np.add, 0, shares, dst, n)[dst]
        return _reduce(np.add, 0, features[src] * shares[..., None], dst, n)

    return {"maximum.at, add.at": call}


def embedding(target: Array, ids: Array, hidden: Array, gradient: Array) -> Spellings:
    def call() -> None:
        np.subtract.at(target, ids, hidden[:, None] * gradient[..., None])

    return {"subtract.at": call}


def deposit(target: Array, x: Array, y: Array, z: Array, mass: Array) -> Spellings:
    n = len(target)
    return {"add.at": lambda: np.add.at(target, (x % n, y % n, z % n), mass)}


def assembly(target: Array, dofs: Array, stiffness: Array) -> Spellings:
    return {"add.at": lambda: np.add.at(target, (dofs[:, :, None], dofs[:, None]), stiffness)}


def col2im(target: Array, k: Array, i: Array, j: Array, cols: Array) -> Spellings:
    return {"add.at": lambda: np.add.at(target, (slice(None), k, i, j), cols.transpose(2, 0, 1))}


def centres(points: Array, nearest: Array, centres: Array) -> Spellings:
    def by_cluster() -> Array:
        result = centres.copy()
        for k in range(len(centres)):
            if len(members := points[nearest == k]):
                result[k] = members.mean(axis=0)
        return result

    return {
        "add.at": lambda: _mean(points, nearest, len(centres), centres),
        "by cluster": by_cluster,
    }


def variance(values: Array, codes: Array, n: int) -> Spellings:
    def call() -> Array:
        keep = (codes >= 0) & ~np.isnan(values)
        x, groups = values[keep], codes[keep].astype(np.intp)
        counts = np.bincount(groups, minlength=n)
        means = np.bincount(groups, x, n) / counts
        return np.bincount(groups, (x - means[groups]) ** 2, n) / (counts - 1)

    return {"mask, bincount": call}


def _sums_at(values: Array, offsets: Array) -> Array:
    """`reduceat` gives an empty segment the next value, and cannot start at the end."""
    filled = offsets[:-1] < offsets[1:]
    sums = np.zeros((len(filled), *values.shape[1:]), values.dtype)
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled])
    return sums


def sparse_product(table: Array, offsets: Array, picks: Array, factors: Array) -> Spellings:
    return {"reduceat": lambda: _sums_at(table[picks] * factors[:, None], offsets)}


def bag_sums(table: Array, offsets: Array, picks: Array) -> Spellings:
    return {"reduceat": lambda: _sums_at(table[picks], offsets)}


def ragged_sum(values: Array, offsets: Array) -> Spellings:
    return {"reduceat": lambda: _sums_at(values, offsets)}


def ragged_softmax(values: Array, offsets: Array) -> Spellings:
    def call() -> Array:
        lengths = np.diff(offsets)
        starts, lengths = offsets[:-1][lengths > 0], lengths[lengths > 0]
        terms = np.exp(values - np.maximum.reduceat(values, starts).repeat(lengths))
        return terms / np.add.reduceat(terms, starts).repeat(lengths)

    return {"reduceat": call}


def sorted_max(values: Array, ids: Array, n: int) -> Spellings:
    def starts() -> Array:
        return np.flatnonzero(np.concatenate([[True], ids[1:] != ids[:-1]]))

    return {"reduceat": lambda: np.maximum.reduceat(values, starts())}


def _extremes(ufunc: np.ufunc, start: float, values: Array, ids: Array, n: int) -> Array:
    extremes = np.full(n, start, values.dtype)
    ufunc.at(extremes, ids, values)
    return extremes


def group_stats(values: Array, ids: Array, n: int) -> Spellings:
    def call() -> tuple[Array, ...]:
        counts = np.bincount(ids, minlength=n)
        means = np.bincount(ids, values, n) / counts
        deviations = np.sqrt(np.bincount(ids, (values - means[ids]) ** 2, n) / counts)
        least = _extremes(np.minimum, np.inf, values, ids, n)
        return counts, means, deviations, least, _extremes(np.maximum, -np.inf, values, ids, n)

    return {"bincount, at": call}


def group_argmax(values: Array, ids: Array, n: int) -> Spellings:
    def call() -> Array:
        hits = np.flatnonzero(values == _extremes(np.maximum, -np.inf, values, ids, n)[ids])
        return _extremes(np.minimum, len(ids), hits, ids[hits], n)

    return {"maximum.at": call}


def _members(ids: Array, n: int) -> list[Array]:
    order = np.argsort(ids.astype(np.min_scalar_type(n)), kind="stable")
    return np.split(order, np.bincount(ids, minlength=n).cumsum()[:-1])


def group_median(values: Array, ids: Array, n: int) -> Spellings:
    return {"argsort": lambda: np.array([np.median(values[at]) for at in _members(ids, n)])}


def group_cumsum(values: Array, ids: Array, n: int) -> Spellings:
    def call() -> Array:
        sums = np.empty_like(values)
        for at in _members(ids, n):
            sums[at] = values[at].cumsum()
        return sums

    return {"argsort": call}


def group_nanmean(values: Array, ids: Array, n: int) -> Spellings:
    return {"nanmean": lambda: np.array([np.nanmean(values[ids == k], 0) for k in range(n)])}


def key_counts(keys: Array) -> Spellings:
    return {"unique": lambda: np.unique(keys, return_counts=True)}


def key_codes(keys: Array) -> Spellings:
    return {"unique": lambda: np.unique(keys, return_inverse=True)[1]}


def two_key_mean(keys: Array, years: Array, values: Array) -> Spellings:
    def call() -> tuple[Array, ...]:
        (a, rows), (b, columns) = (np.unique(each, return_inverse=True) for each in (keys, years))
        cells = rows * len(b) + columns
        held = np.flatnonzero(counts := np.bincount(cells))
        return a[held // len(b)], b[held % len(b)], np.bincount(cells, values)[held] / counts[held]

    return {"unique, bincount": call}


def frame_groups(table: Table, holder: str, op: str) -> Spellings:
    """NumPy holds no such table. It starts from the ids, so this is the check and no contender."""

    def call() -> list[Array]:
        keys = table.keys.values()
        cells = np.ravel_multi_index([k.ids for k in keys], [len(k.distinct) for k in keys])
        _, firsts, codes = np.unique(cells, return_index=True, return_inverse=True)
        kept = slice(None) if table.nulls is None else ~table.nulls
        sums = np.bincount(codes[kept], table.values[kept])
        results = sums if op == "sum" else sums / np.bincount(codes[kept])
        return [*(k.distinct[k.ids[firsts]] for k in keys), results]

    return {ONLY_A_CHECK: call}


def even_bins(x: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return {"histogram": lambda: np.histogram(x, n, ends)[0]}


def uneven_bins(x: Array, edges: Array) -> Spellings:
    return {"histogram": lambda: np.histogram(x, edges)[0]}


def grid_bins(x: Array, y: Array, weights: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return {"histogram2d": lambda: np.histogram2d(x, y, n, (ends, ends), weights=weights)[0]}


def image_bins(pixels: Array, bits: int) -> Spellings:
    return {"bincount": lambda: np.bincount(pixels.ravel(), minlength=1 << bits)}


def neighbours(weights: Array, offsets: Array) -> Spellings:
    def call() -> Array:
        sums = np.r_[0, weights.cumsum(dtype=float)]
        low, high = sums[offsets[:-1]], sums[offsets[1:]]
        drawn = sums.searchsorted(low + rng.random(len(low)) * (high - low), "right") - 1
        return np.where(low < high, drawn, -1)

    return {"cumsum, searchsorted": call}


def resample(weights: Array) -> Spellings:
    def call() -> Array:
        sums, n = weights.cumsum(), len(weights)
        return sums.searchsorted((np.arange(n) + rng.random()) * (sums[-1] / n))

    return {"cumsum, searchsorted": call}


def top_logprobs(logits: Array) -> Spellings:
    def call() -> Array:
        top = np.sort(np.partition(logits, -5)[:, -5:])[:, ::-1]
        return top - top[:, :1] - np.log(np.exp(logits - top[:, :1]).sum(1, keepdims=True))

    return {"partition": call}


def sorted_counts(keys: Array) -> Spellings:
    return {"unique": lambda: np.unique(keys, return_counts=True)[1]}


def ragged_last(values: Array, offsets: Array) -> Spellings:
    return {"take": lambda: values[offsets[1:] - 1]}


def ragged_max(values: Array, offsets: Array) -> Spellings:
    return {"reduceat": lambda: np.maximum.reduceat(values, offsets[:-1])}


def means_across(values: Array, ids: Array, n: int) -> Spellings:
    return {"mean": lambda: np.stack([values[:, ids == k].mean(1) for k in range(n)], 1)}


def add_across(values: Array, ids: Array, n: int) -> Spellings:
    def call() -> Array:
        totals = np.zeros((len(values), n))
        for column, k in zip(values.T, ids, strict=True):
            totals[:, k] += column
        return totals

    return {"loop over columns": call}


def distinct_neighbours(weights: Array, offsets: Array) -> Spellings:
    def call() -> Array:
        rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        with np.errstate(divide="ignore"):
            order = np.lexsort((rng.exponential(size=len(weights)) / weights, rows))
        places = offsets[:-1, None] + np.arange(5)
        return np.where(places < offsets[1:, None], order.take(places, mode="clip"), -1)

    return {"lexsort of keys": call}


def gather_dot(features: Array, dst: Array, src: Array) -> Spellings:
    return {"einsum": lambda: np.einsum("ij,ij->i", features.take(dst, 0), features.take(src, 0))}


def scatter_per_row(indices: Array, updates: Array) -> Spellings:
    starts = np.arange(len(indices))[:, None] * indices.shape[1]

    def call() -> Array:
        sums = np.zeros(updates.shape, "f4")
        np.add.at(sums.ravel(), (indices + starts).ravel(), updates.ravel())
        return sums

    return {"flat add.at": call}


def multi_hot(x: Array, weights: None, n: int) -> Spellings:
    def call() -> Array:
        result = np.zeros((len(x), n), np.float32)
        np.put_along_axis(result, x, 1, -1)
        return result

    return {"put_along_axis": call}


def max_argmax(values: Array, ids: Array, n: int) -> Spellings:
    def call() -> tuple[Array, Array]:
        peaks = _reduce(np.maximum, -np.inf, values, ids, n)
        entries, columns = np.nonzero(values == peaks[ids])
        places = np.full(peaks.shape, -1)
        places[ids[entries[::-1]], columns[::-1]] = entries[::-1]
        return peaks, places

    return {"maximum.at": call}


sorted_graph = scatter_graph


def unique_rows(keys: Array) -> Spellings:
    return {"unique": lambda: np.unique(keys, return_inverse=True, axis=0)[1]}


def unique_objects(keys: Array) -> Spellings:
    objects = keys.astype(object)
    return {"unique": lambda: np.unique(objects, return_counts=True)[1]}


def digitize(x: Array, edges: Array) -> Spellings:
    return {"digitize": lambda: np.digitize(x, edges)}


def isin(keys: Array) -> Spellings:
    return {"isin": lambda: np.isin(keys, keys[:10_000])}
