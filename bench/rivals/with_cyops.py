"""cyops: the public calls, with all their checks."""

from typing import Any

import numpy as np

import cyops
from cyops import compat

from ..frames import Table
from ..inputs import Array
from . import Call, Spellings

VERSION = cyops.__version__
ALL_THREADS = cyops.get_num_threads()
rng = np.random.default_rng(1)


def use_threads(one_thread: bool) -> None:
    cyops.set_num_threads(1 if one_thread else ALL_THREADS)


def _only(call: Call) -> Spellings:
    return {"public call": call}


def scatter_add(target: Array, indices: Array, updates: Array) -> Spellings:
    return _only(lambda: cyops.scatter_add(target, indices, updates))


def scatter_max(target: Array, indices: Array, updates: Array) -> Spellings:
    def call() -> Array:
        target.fill(0)
        return cyops.scatter_max(target, indices, updates)

    return _only(call)


def scatter_update(target: Array, indices: Array, updates: Array) -> Spellings:
    return _only(lambda: cyops.scatter_update(target, indices, updates))


def scatter_grid(target: Array, y: Array, x: Array, updates: Array) -> Spellings:
    return _only(lambda: cyops.scatter_add(target, (y, x), updates))


def scatter_graph(
    target: Array, dst: Array, src: Array, features: Array, weights: Array
) -> Spellings:
    scale = weights[:, None]
    return _only(lambda: cyops.scatter_add(target, dst, features, gather=src, scale=scale))


def segment_sum(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, ids, n))


def segment_mean(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, ids, n, "mean"))


def segment_max(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, ids, n, "max"))


def bincount(x: Array, weights: Array | None, n: int) -> Spellings:
    # Equal bounds fix the length.
    most = n or None
    return _only(lambda: cyops.bincount(x, weights, n, most))


def bincount_rows(x: Array, weights: None, n: int) -> Spellings:
    return _only(lambda: cyops.bincount(x, weights, n, n or None, axis=-1))


def one_hot(labels: Array, depth: int, axis: int, dtype: np.dtype[Any]) -> Spellings:
    if axis == -1 and dtype == np.float32:
        return _only(lambda: cyops.one_hot(labels, depth))
    return _only(lambda: cyops.one_hot(labels, depth, axis=axis, dtype=dtype))


def one_hot_smooth(labels: Array, depth: int, on: float, off: float) -> Spellings:
    return _only(lambda: cyops.one_hot(labels, depth, on, off))


def sample_rows(logits: Array) -> Spellings:
    return _only(lambda: cyops.categorical(logits, seed=rng))


sample_one = sample_rows


def sample_many(logits: Array, draws: int) -> Spellings:
    return _only(lambda: cyops.categorical(logits, draws, seed=rng))


def sample_top_p(logits: Array, p: float) -> Spellings:
    return _only(lambda: cyops.categorical(logits, seed=rng, top_p=p))


def sample_distinct(logits: Array, draws: int) -> Spellings:
    return _only(lambda: cyops.categorical(logits, draws, seed=rng, replace=False))


def uniform(true: Array, draws: int, n: int) -> Spellings:
    sampler = cyops.UniformSampler(n)
    return _only(lambda: sampler.draw(draws, unique=True, seed=rng))


def log_uniform(true: Array, draws: int, n: int) -> Spellings:
    return _only(lambda: cyops.log_uniform_candidate_sampler(true, 1, draws, True, n, rng)[0])


def unigram(weights: Array, draws: int) -> Spellings:
    sampler = cyops.UnigramSampler(weights)
    return _only(lambda: sampler.draw(draws, seed=rng))


def hits(true: Array, sampled: Array) -> Spellings:
    return _only(lambda: cyops.compute_accidental_hits(true, sampled)[:2])


def confusion(target: Array, truth: Array, predicted: Array) -> Spellings:
    return _only(lambda: cyops.scatter_add(target, (truth, predicted), 1, ignore=(255, None)))


def aggregate(features: Array, dst: Array, src: Array) -> Spellings:
    n = len(features)
    return _only(lambda: cyops.segment_reduce(features, dst, n, "mean", gather=src, fill_value=0))


def attention(scores: Array, features: Array, dst: Array, src: Array) -> Spellings:
    def call() -> Array:
        shares = cyops.segment_softmax(scores, dst, len(features))[..., None]
        return cyops.segment_reduce(features, dst, len(features), gather=src, scale=shares)

    return _only(call)


def embedding(target: Array, ids: Array, hidden: Array, gradient: Array) -> Spellings:
    return _only(lambda: cyops.scatter_sub(target, ids, hidden[:, None], scale=gradient[..., None]))


def deposit(target: Array, x: Array, y: Array, z: Array, mass: Array) -> Spellings:
    return _only(lambda: cyops.scatter_add(target, (x, y, z), mass, mode="wrap"))


def assembly(target: Array, dofs: Array, stiffness: Array) -> Spellings:
    return _only(lambda: cyops.scatter_add(target, (dofs[:, :, None], dofs[:, None]), stiffness))


def col2im(target: Array, k: Array, i: Array, j: Array, cols: Array) -> Spellings:
    return _only(lambda: compat.add.at(target, (slice(None), k, i, j), cols.transpose(2, 0, 1)))


def centres(points: Array, nearest: Array, centres: Array) -> Spellings:
    k = len(centres)
    return _only(lambda: cyops.segment_reduce(points, nearest, k, "mean", fill_value=centres))


def variance(values: Array, codes: Array, n: int) -> Spellings:
    return _only(
        lambda: cyops.segment_reduce(values, codes, n, "var", ignore=-1, skipna=True, ddof=1)
    )


def sparse_product(table: Array, offsets: Array, picks: Array, factors: Array) -> Spellings:
    scale = factors[:, None]
    return _only(lambda: cyops.segment_reduce(table, offsets=offsets, gather=picks, scale=scale))


def bag_sums(table: Array, offsets: Array, picks: Array) -> Spellings:
    return _only(lambda: cyops.segment_reduce(table, offsets=offsets, gather=picks))


def ragged_sum(values: Array, offsets: Array) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, offsets=offsets))


def ragged_softmax(values: Array, offsets: Array) -> Spellings:
    return _only(lambda: cyops.segment_softmax(values, offsets=offsets))


def sorted_max(values: Array, ids: Array, n: int) -> Spellings:
    return segment_max(values, ids, n)


def group_stats(values: Array, ids: Array, n: int) -> Spellings:
    ops = "count", "mean", "std", "min", "max"
    return _only(lambda: cyops.segment_reduce(values, ids, n, ops))


def group_argmax(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, ids, n, "argmax"))


def group_median(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, ids, n, "median"))


def group_cumsum(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.segment_scan(values, ids, n))


def group_nanmean(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, ids, n, "mean", skipna=True))


def key_counts(keys: Array) -> Spellings:
    return _only(lambda: cyops.value_counts(keys))


def key_codes(keys: Array) -> Spellings:
    return _only(lambda: cyops.factorize(keys)[0])


def two_key_mean(keys: Array, years: Array, values: Array) -> Spellings:
    def call() -> tuple[Array, ...]:
        codes, groups = cyops.factorize((keys, years))
        return *groups, cyops.segment_reduce(values, codes, len(groups[0]), "mean")

    return _only(call)


def frame_groups(table: Table, holder: str, op: str) -> Spellings:
    try:
        frame = getattr(table, f"as_{holder}")()
    except ImportError:  # without the peers, nothing holds the table
        return {}

    def call() -> tuple[Array, ...]:
        codes, groups = cyops.factorize(tuple(frame[name] for name in table.keys))
        return *groups, cyops.segment_reduce(frame["value"], codes, len(groups[0]), op, skipna=True)

    return _only(call)


def even_bins(x: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return _only(lambda: cyops.histogram(x, n, ends)[0])


def uneven_bins(x: Array, edges: Array) -> Spellings:
    return _only(lambda: cyops.histogram(x, edges)[0])


def grid_bins(x: Array, y: Array, weights: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return _only(lambda: cyops.histogram((x, y), n, (ends, ends), weights)[0])


def image_bins(pixels: Array, bits: int) -> Spellings:
    return _only(lambda: cyops.histogram(pixels, 1 << bits, (0, 1 << bits))[0])


def neighbours(weights: Array, offsets: Array) -> Spellings:
    return _only(lambda: cyops.segment_sample(offsets, probs=weights, seed=rng))


def unseen(seen: Array, offsets: Array, n: int, draws: int) -> Spellings:
    sampler, size = cyops.UniformSampler(n), (len(offsets) - 1, draws)
    return _only(lambda: sampler.draw(size, exclude=seen, offsets=offsets, seed=rng))


def resample(weights: Array) -> Spellings:
    options = {"num_samples": len(weights), "method": "systematic", "seed": rng}
    return _only(lambda: cyops.categorical(probs=weights, **options))


def replay(weights: Array, draws: int) -> Spellings:
    sampler, errors = cyops.PrioritySampler(weights), weights[:draws]

    def call() -> Array:
        drawn = sampler.draw(draws, seed=rng)
        sampler.set(drawn, errors)
        return drawn

    return _only(call)


def sample_masked(logits: Array, mask: Array) -> Spellings:
    return _only(lambda: cyops.categorical(logits, mask=mask, seed=rng))


def sample_packed(logits: Array, mask: Array) -> Spellings:
    return sample_masked(logits, np.packbits(mask, -1, "little").view("<i4"))


def top_logprobs(logits: Array) -> Spellings:
    return _only(lambda: cyops.top_logprobs(logits, 5).logprobs.astype(logits.dtype))


def sorted_counts(keys: Array) -> Spellings:
    return _only(lambda: cyops.value_counts(keys, sort=True)[1])


def ragged_last(values: Array, offsets: Array) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, offsets=offsets, op="last"))


def ragged_max(values: Array, offsets: Array) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, offsets=offsets, op="max"))


def means_across(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, ids, n, "mean", axis=1))


def add_across(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.scatter_add(np.zeros((len(values), n)), ids, values, axis=1))


def distinct_neighbours(weights: Array, offsets: Array) -> Spellings:
    return _only(lambda: cyops.segment_sample(offsets, 5, probs=weights, replace=False, seed=rng))


def gather_dot(features: Array, dst: Array, src: Array) -> Spellings:
    return _only(lambda: cyops.gather_dot(features, dst, features, src))


def scatter_per_row(indices: Array, updates: Array) -> Spellings:
    rows = np.arange(len(indices))[:, None]
    return _only(lambda: cyops.scatter_add(np.zeros(updates.shape, "f4"), (rows, indices), updates))


def multi_hot(x: Array, weights: None, n: int) -> Spellings:
    return _only(lambda: cyops.bincount(x, None, n, n, np.float32, axis=-1, binary_output=True))


def max_argmax(values: Array, ids: Array, n: int) -> Spellings:
    return _only(lambda: cyops.segment_reduce(values, ids, n, ("max", "argmax")))


sorted_graph = scatter_graph


def unique_rows(keys: Array) -> Spellings:
    return _only(lambda: compat.unique(keys, return_inverse=True, axis=0)[1])


def unique_objects(keys: Array) -> Spellings:
    objects = keys.astype(object)
    return _only(lambda: compat.unique(objects, return_counts=True)[1])


def digitize(x: Array, edges: Array) -> Spellings:
    return _only(lambda: compat.digitize(x, edges))


def isin(keys: Array) -> Spellings:
    return _only(lambda: compat.isin(keys, keys[:10_000]))
