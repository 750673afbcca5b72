"""cyops.torch: the public calls on tensors, which `bench.gpu` times."""

from torch import Tensor

import cyops.torch as ct

from . import Call, Spellings


def _only(call: Call) -> Spellings:
    return {"public call": call}


def scatter_add(target: Tensor, indices: Tensor, updates: Tensor) -> Spellings:
    return _only(lambda: ct.scatter_add(target, indices, updates))


def scatter_max(target: Tensor, indices: Tensor, updates: Tensor) -> Spellings:
    return _only(lambda: ct.scatter_max(target.zero_(), indices, updates))


def scatter_update(target: Tensor, indices: Tensor, updates: Tensor) -> Spellings:
    return _only(lambda: ct.scatter_update(target, indices, updates))


def scatter_grid(target: Tensor, y: Tensor, x: Tensor, updates: Tensor) -> Spellings:
    return _only(lambda: ct.scatter_add(target, (y, x), updates))


def scatter_graph(
    target: Tensor, dst: Tensor, src: Tensor, features: Tensor, weights: Tensor
) -> Spellings:
    scale = weights[:, None]
    return _only(lambda: ct.scatter_add(target, dst, features, gather=src, scale=scale))


def segment_mean(values: Tensor, ids: Tensor, n: int) -> Spellings:
    return _only(lambda: ct.segment_reduce(values, ids, n, "mean"))


def gather_dot(features: Tensor, dst: Tensor, src: Tensor) -> Spellings:
    return _only(lambda: ct.gather_dot(features, dst, features, src))


def bincount(x: Tensor, weights: Tensor | None, n: int) -> Spellings:
    return _only(lambda: ct.bincount(x, weights, n, n))


def bincount_rows(x: Tensor, weights: None, n: int) -> Spellings:
    return _only(lambda: ct.bincount(x, weights, n, n, axis=-1))


def one_hot(labels: Tensor, depth: int, axis: int, dtype: object) -> Spellings:
    return _only(lambda: ct.one_hot(labels, depth, axis=axis))


def sample_rows(logits: Tensor) -> Spellings:
    return _only(lambda: ct.categorical(logits))


def sample_many(logits: Tensor, draws: int) -> Spellings:
    return _only(lambda: ct.categorical(logits, draws))


def sample_top_p(logits: Tensor, p: float) -> Spellings:
    return _only(lambda: ct.categorical(logits, top_p=p))
