"""Train a graph attention network (Veličković et al., 2018) to split Zachary's karate club.

The graph ships with networkx. Only the two leaders are labelled. The same network in plain PyTorch
must have the same losses.
"""

from collections.abc import Callable

import networkx as nx
import torch
from torch import Tensor
from torch.nn import functional

import cyops.torch as ct

HEADS, WIDTH, EPOCHS = 4, 8, 40

graph = nx.karate_club_graph().to_directed()
graph.add_edges_from([(node, node) for node in graph])
source, sink = torch.tensor(list(graph.edges)).T
sides = torch.tensor([club == "Officer" for _, club in graph.nodes(data="club")]).long()
nodes, leaders = len(graph), [0, 33]


def attend_with_torch(scores: Tensor, features: Tensor) -> Tensor:
    zeros, spread = scores.new_zeros(nodes, HEADS), sink[:, None].expand_as(scores)
    peaks = zeros.scatter_reduce(0, spread, scores.detach(), "amax", include_self=False)
    terms = (scores - peaks[sink]).exp()
    weights = terms / zeros.index_add(0, sink, terms)[sink]
    return torch.zeros_like(features).index_add(0, sink, features[source] * weights[..., None])


def attend_with_cyops(scores: Tensor, features: Tensor) -> Tensor:
    weights = ct.segment_softmax(scores, sink, nodes)
    return ct.segment_reduce(features, sink, nodes, gather=source, scale=weights[..., None])


class Layer(torch.nn.Module):
    def __init__(self, inputs: int, width: int, attend: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(inputs, HEADS * width, bias=False)
        self.attention = torch.nn.Parameter(torch.randn(2, 1, HEADS, width) / width)
        self.attend = attend

    def forward(self, x: Tensor) -> Tensor:
        features = self.linear(x).view(nodes, HEADS, -1)
        sending, receiving = (features * self.attention).sum(-1)
        return self.attend(functional.leaky_relu(sending[source] + receiving[sink], 0.2), features)


def train(attend: Callable[[Tensor, Tensor], Tensor]) -> tuple[list[float], Tensor]:
    """The loss in each epoch, and the side that each member is given at the end."""
    torch.manual_seed(0)
    first, second = Layer(nodes, WIDTH, attend), Layer(HEADS * WIDTH, 2, attend)
    optimiser = torch.optim.SGD([*first.parameters(), *second.parameters()], lr=2)
    losses = []
    for _ in range(EPOCHS):
        logits = second(functional.elu(first(torch.eye(nodes))).flatten(1)).mean(1)
        loss = functional.cross_entropy(logits[leaders], sides[leaders])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses, logits.argmax(1)


plain, _ = train(attend_with_torch)
losses, given = train(attend_with_cyops)
torch.testing.assert_close(losses, plain, rtol=1e-3, atol=1e-6)
print(f"The loss falls from {losses[0]:.3f} to {losses[-1]:.3f}, as in plain PyTorch.")
print(f"{(given == sides).sum()} of {nodes} members are put on the side that they took.")
