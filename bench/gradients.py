"""Time cyops.torch on the CPU, forward and backward, beside torch's own fastest spelling."""

import argparse
import time
from collections.abc import Callable

import torch
from torch import Tensor

import cyops.torch as ct

from .timing import format_time

EDGES, NODES, WIDTH = 1_000_000, 100_000, 64
Layer = Callable[[], Tensor]

torch.manual_seed(0)
source, sink = torch.randint(NODES, (2, EDGES))
spread = sink[:, None].expand(EDGES, WIDTH)
messages = torch.randn(EDGES, WIDTH, requires_grad=True)
features = torch.randn(NODES, WIDTH, requires_grad=True)
weights = torch.rand(EDGES, 1, requires_grad=True)


def by_index_add(values: Tensor) -> Tensor:
    return torch.zeros(NODES, WIDTH).index_add_(0, sink, values)


def by_scatter_add(values: Tensor) -> Tensor:
    return torch.zeros(NODES, WIDTH).scatter_add_(0, spread, values)


def by_scatter_reduce(values: Tensor, op: str) -> Tensor:
    return torch.zeros(NODES, WIDTH).scatter_reduce_(0, spread, values, op, include_self=False)


def counts() -> Tensor:
    return sink.bincount(minlength=NODES).clamp(min=1)[:, None]


def softmax(add: Callable[[Tensor], Tensor]) -> Tensor:
    peaks = by_scatter_reduce(messages.detach(), "amax")
    terms = (messages - peaks.index_select(0, sink)).exp()
    return terms / add(terms).index_select(0, sink)


SUMS = by_index_add, by_scatter_add
# The inputs that get a gradient, our layer, and torch's spellings of it.
JOBS: dict[str, tuple[list[Tensor], Layer, list[Layer]]] = {
    "sum": (
        [messages],
        lambda: ct.segment_reduce(messages, sink, NODES),
        [lambda add=add: add(messages) for add in SUMS],
    ),
    "mean": (
        [messages],
        lambda: ct.segment_reduce(messages, sink, NODES, "mean", fill_value=0),
        [lambda add=add: add(messages) / counts() for add in SUMS],
    ),
    "max": (
        [messages],
        lambda: ct.segment_reduce(messages, sink, NODES, "max", fill_value=0),
        [lambda: by_scatter_reduce(messages, "amax")],
    ),
    "softmax": (
        [messages],
        lambda: ct.segment_softmax(messages, sink, NODES),
        [lambda add=add: softmax(add) for add in SUMS],
    ),
    "weighted gather and sum": (
        [features, weights],
        lambda: ct.segment_reduce(features, sink, NODES, gather=source, scale=weights),
        [lambda add=add: add(features.index_select(0, source) * weights) for add in SUMS],
    ),
}


def step(layer: Layer, inputs: list[Tensor], upstream: Tensor) -> list[Tensor]:
    result = layer()
    return [result.detach(), *torch.autograd.grad(result, inputs, upstream)]


def require_close(ours: list[Tensor], theirs: list[Tensor]) -> None:
    """torch divides the gradient of a max between ties, which a few in a million cells have."""
    for got, wanted in zip(ours, theirs, strict=True):
        if (~got.isclose(wanted, rtol=1e-3, atol=1e-4)).sum() > 1e-6 * got.numel():
            raise SystemExit("cyops.torch and PyTorch differ")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gradients", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    rounds = parser.parse_args().rounds
    print(f"{'1M x 64 into 100k':26}{'cyops':>10}{'PyTorch':>10}{'ratio':>7}")
    for name, (inputs, ours, spellings) in JOBS.items():
        upstream = torch.randn_like(ours())
        for layer in spellings:
            require_close(step(ours, inputs, upstream), step(layer, inputs, upstream))
        best = dict.fromkeys([ours, *spellings], float("inf"))
        for layer in [*best] * rounds:
            start = time.perf_counter()
            step(layer, inputs, upstream)
            best[layer] = min(best[layer], time.perf_counter() - start)
        own, theirs = best.pop(ours), min(best.values())
        print(f"{name:26}{format_time(own):>10}{format_time(theirs):>10}{theirs / own:7.2f}")


if __name__ == "__main__":
    main()
