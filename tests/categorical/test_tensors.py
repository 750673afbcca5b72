"""Tensors that NumPy cannot read as they are: of bfloat16, or requiring grad."""

import dataclasses
import sys
import types

import numpy as np
import pytest

import cyops
from tests.inputs import BFLOAT16, seeded
from tests.oracles import assert_same_bits


@dataclasses.dataclass
class StandIn:
    """What cyops uses of a torch tensor, for where torch is not installed."""

    array: np.ndarray
    requires_grad: bool

    dtype = property(lambda self: self.array.dtype)

    def detach(self):
        return StandIn(self.array, False)

    def view(self, dtype):
        return StandIn(self.array.view(dtype), self.requires_grad)

    def __array__(self, dtype=None, copy=None):
        assert not self.requires_grad and self.dtype != BFLOAT16
        return self.array


@pytest.fixture(params=["stand-in", "torch"])
def tensor_of(request, monkeypatch):
    if request.param == "torch":
        torch = pytest.importorskip("torch")

        def convert(array):
            dtype = torch.bfloat16 if array.dtype == BFLOAT16 else torch.float32
            return torch.from_numpy(array.astype("f4")).to(dtype).requires_grad_()

        return convert
    module = types.SimpleNamespace(Tensor=StandIn, bfloat16=BFLOAT16, int16=np.int16)
    monkeypatch.setitem(sys.modules, "torch", module)
    return lambda array: StandIn(array, True)


@pytest.mark.parametrize("dtype", [BFLOAT16, "f4"], ids=str)
@pytest.mark.parametrize("classes", [9, 900])
def test_the_results_of_the_array(dtype, classes, tensor_of):
    values = seeded().random((classes, 5)).astype(dtype).T
    for call in (
        lambda x: cyops.categorical(x, 3, seed=1),
        lambda x: cyops.categorical(probs=x, top_p=0.5, seed=1),
        lambda x: cyops.top_logprobs(x, 2).logprobs,
    ):
        assert_same_bits(call(tensor_of(values)), call(values))
    drawn = [
        cyops.segment_sample([0, 4, classes], probs=x, seed=1)
        for x in (values[0], tensor_of(values[0]))
    ]
    assert_same_bits(*drawn)


def test_an_error_shows_the_value(tensor_of):
    values = tensor_of(np.array([1, -2.5], BFLOAT16))
    with pytest.raises(ValueError, match=r"holds -2\.5 at class 1"):
        cyops.categorical(probs=values)
    with pytest.raises(ValueError, match=r"probs\[1\] = -2\.5"):
        cyops.segment_sample([0, 2], probs=values)


@pytest.mark.parametrize("dtype", [BFLOAT16, "f4"], ids=str)
def test_priorities(dtype, tensor_of):
    sampler = cyops.PrioritySampler(tensor_of(np.array([1, 2], dtype)))
    sampler.set(0, tensor_of(np.array(0.5, dtype)))
    assert sampler.total == 2.5
