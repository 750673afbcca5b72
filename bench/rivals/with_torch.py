"""PyTorch, eager, on tensors that share the inputs' memory."""

import warnings

import torch
from torch import Tensor

from . import Spellings

VERSION = str(torch.__version__)
convert = torch.from_numpy
torch.manual_seed(1)
warnings.filterwarnings("ignore", "index_reduce.. is in beta")
warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


def _spread(indices: Tensor, updates: Tensor) -> Tensor:
    return indices if updates.ndim == 1 else indices[:, None].expand_as(updates)


def scatter_add(target: Tensor, indices: Tensor, updates: Tensor) -> Spellings:
    spread = _spread(indices, updates)
    return {
        "index_add_": lambda: target.index_add_(0, indices, updates),
        "scatter_add_": lambda: target.scatter_add_(0, spread, updates),
    }


def scatter_max(target: Tensor, indices: Tensor, updates: Tensor) -> Spellings:
    spread = _spread(indices, updates)
    return {
        "index_reduce_": lambda: target.zero_().index_reduce_(0, indices, updates, "amax"),
        "scatter_reduce_": lambda: target.zero_().scatter_reduce_(0, spread, updates, "amax"),
    }


def scatter_update(target: Tensor, indices: Tensor, updates: Tensor) -> Spellings:
    return {
        "index_copy_": lambda: target.index_copy_(0, indices, updates),
        "index_put_": lambda: target.index_put_((indices,), updates),
    }


def scatter_grid(target: Tensor, y: Tensor, x: Tensor, updates: Tensor) -> Spellings:
    def flat() -> None:
        target.view(-1).scatter_add_(0, y * target.shape[1] + x, updates)

    return {
        "index_put_": lambda: target.index_put_((y, x), updates, accumulate=True),
        "flat scatter_add_": flat,
    }


def scatter_graph(
    target: Tensor, dst: Tensor, src: Tensor, features: Tensor, weights: Tensor
) -> Spellings:
    def by_messages() -> Tensor:
        return target.index_add_(0, dst, features.index_select(0, src).mul_(weights[:, None]))

    def by_product() -> Tensor:
        edges, shape = torch.stack([dst, src]), (len(target), len(features))
        matrix = torch.sparse_coo_tensor(edges, weights, shape, check_invariants=False)
        return target.addmm_(matrix, features)

    return {"index_add_": by_messages, "sparse addmm_": by_product}


def segment_mean(values: Tensor, ids: Tensor, n: int) -> Spellings:
    shape, spread = (n, values.shape[1]), _spread(ids, values)

    def by_sum() -> Tensor:
        return torch.zeros(shape).index_add_(0, ids, values) / ids.bincount(minlength=n)[:, None]

    def by_reduce() -> Tensor:
        means = torch.full(shape, torch.nan)
        return means.scatter_reduce_(0, spread, values, "mean", include_self=False)

    return {"index_add_": by_sum, "scatter_reduce_": by_reduce}


def bincount(x: Tensor, weights: Tensor | None, n: int) -> Spellings:
    return {"bincount": lambda: torch.bincount(x, weights, n)}


def bincount_rows(x: Tensor, weights: None, n: int) -> Spellings:
    def call() -> Tensor:
        counts = torch.zeros(len(x), n or int(x.max()) + 1, dtype=torch.int64)
        return counts.scatter_add_(1, x.long(), counts.new_ones(1).expand_as(x))

    return {"scatter_add_": call}


def one_hot(labels: Tensor, depth: int, axis: int, dtype: object) -> Spellings:
    column, eye = labels.unsqueeze(axis), torch.eye(depth)
    shape = list(column.shape)
    shape[axis] = depth
    spellings: Spellings = {"scatter_": lambda: torch.zeros(shape).scatter_(axis, column, 1.0)}
    if axis == -1:
        spellings["one_hot"] = lambda: torch.nn.functional.one_hot(labels, depth).float()
        spellings["index_select"] = lambda: eye.index_select(0, labels)
    return spellings


def one_hot_smooth(labels: Tensor, depth: int, on: float, off: float) -> Spellings:
    shape, column = (len(labels), depth), labels[:, None]
    return {"scatter_": lambda: torch.full(shape, off).scatter_(1, column, on)}


def sample_one(logits: Tensor) -> Spellings:
    return {"multinomial": lambda: torch.multinomial(logits.softmax(-1), 1)}


def sample_rows(logits: Tensor) -> Spellings:
    def by_search() -> Tensor:
        running = logits.softmax(-1).cumsum(-1)
        return torch.searchsorted(running, torch.rand(len(logits), 1) * running[:, -1:])

    return sample_one(logits) | {"searchsorted": by_search}


def sample_many(logits: Tensor, draws: int) -> Spellings:
    return {"multinomial": lambda: torch.multinomial(logits.softmax(-1), draws, True)}


def sample_top_p(logits: Tensor, p: float) -> Spellings:
    def call() -> Tensor:
        chances, order = logits.softmax(-1).sort(descending=True)
        chances[chances.cumsum(-1) - chances >= p] = 0
        return order.gather(1, torch.multinomial(chances, 1))

    return {"sort, multinomial": call}


def sample_distinct(logits: Tensor, draws: int) -> Spellings:
    return {
        "multinomial": lambda: torch.multinomial(logits.softmax(-1), draws),
        "gumbel topk": lambda: (logits - (-torch.rand_like(logits).log()).log()).topk(draws)[1],
    }


def unigram(weights: Tensor, draws: int) -> Spellings:
    return {"multinomial": lambda: torch.multinomial(weights, draws, True)}


def hits(true: Tensor, sampled: Tensor) -> Spellings:
    return {"compare": lambda: (true == sampled).nonzero().T}


def sparse_product(
    table: Tensor, offsets: Tensor, picks: Tensor, factors: Tensor | None
) -> Spellings:
    options = {"mode": "sum", "per_sample_weights": factors, "include_last_offset": True}
    data = torch.ones(len(picks)) if factors is None else factors
    shape = len(offsets) - 1, len(table)
    matrix = torch.sparse_csr_tensor(offsets, picks, data, shape, check_invariants=False)
    return {
        "embedding_bag": lambda: torch.nn.functional.embedding_bag(
            picks, table, offsets, **options
        ),
        "CSR product": lambda: matrix @ table,
    }


def bag_sums(table: Tensor, offsets: Tensor, picks: Tensor) -> Spellings:
    return sparse_product(table, offsets, picks, None)


def ragged_sum(values: Tensor, offsets: Tensor) -> Spellings:
    return {"segment_reduce": lambda: torch.segment_reduce(values, "sum", offsets=offsets)}


def sample_masked(logits: Tensor, mask: Tensor) -> Spellings:
    def call() -> Tensor:
        return torch.multinomial(logits.masked_fill(~mask, -torch.inf).softmax(-1), 1)

    return {"masked_fill, multinomial": call}


def top_logprobs(logits: Tensor) -> Spellings:
    return {"log_softmax, topk": lambda: logits.log_softmax(-1).topk(5).values}


def gather_dot(features: Tensor, dst: Tensor, src: Tensor) -> Spellings:
    def call() -> Tensor:
        return features.index_select(0, dst).mul_(features.index_select(0, src)).sum(1)

    return {"index_select": call}


def scatter_per_row(indices: Tensor, updates: Tensor) -> Spellings:
    return {"scatter_add_": lambda: torch.zeros_like(updates).scatter_add_(1, indices, updates)}


def multi_hot(x: Tensor, weights: None, n: int) -> Spellings:
    return {"scatter_": lambda: torch.zeros(len(x), n).scatter_(1, x, 1.0)}


def segment_sum(values: Tensor, ids: Tensor, n: int) -> Spellings:
    shape, spread = (n, *values.shape[1:]), _spread(ids, values)
    return {
        "index_add_": lambda: values.new_zeros(shape).index_add_(0, ids, values),
        "scatter_add_": lambda: values.new_zeros(shape).scatter_add_(0, spread, values),
    }


def sorted_graph(
    target: Tensor, dst: Tensor, src: Tensor, features: Tensor, weights: Tensor
) -> Spellings:
    """It is given the offsets, and adds nothing to what a target holds."""
    offsets = torch.searchsorted(dst, torch.arange(len(target) + 1))
    return sparse_product(features, offsets, src, weights)
