"""The ops as torch sees them: `opcheck`, and `torch.compile` without a break."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import cyops.torch as ct
from tests.processes import ROOT, output_of, python
from tests.torch.devices import DEVICE, cython_only, not_interpreted
from tests.torch.test_gradients import CASES, IDS, OFFSETS, STRAYS, randn

pytestmark = [not_interpreted, pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")]

WITHOUT_GRADIENTS = {
    "mul": lambda v: ct.scatter_mul(v[:4] * 1, IDS, v),
    "max": lambda v: ct.scatter_max(v * 1, (IDS, STRAYS), 0.5, mode="drop", ignore=(3, None)),
    "bincount": lambda v: ct.bincount(STRAYS, v[:, 0], 4, 4, ignore=-1),
    "counts": lambda v: ct.bincount(v > 0, None, 2, 2, torch.float32, axis=1),
    "one_hot": lambda v: ct.one_hot(STRAYS, 4, 0.9, 0.1, axis=0, dtype=torch.bfloat16),
    "one_hot into": lambda v: ct.one_hot(IDS, 3, out=v * 1),
    "categorical": lambda v: ct.categorical(v, 4, seed=1, top_k=2, temperature=0.5),
    "reduce": lambda v: ct.segment_reduce(v, offsets=OFFSETS, op=("count", "argmax")),
}
CALLS = CASES | {name: ([(6, 3)], function) for name, function in WITHOUT_GRADIENTS.items()}


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "cyops":
            self.calls.append((op, args))
        return op(*args, **kwargs or {})


def inputs_for(name):
    return [randn(*shape).requires_grad_(name in CASES) for shape in CALLS[name][0]]


def with_gradients(function, inputs):
    results = function(*inputs)
    results = list(results) if isinstance(results, tuple) else [results]
    if inputs[0].requires_grad:
        results += torch.autograd.grad(sum(each.sin().sum() for each in results), inputs)
    return results


@pytest.mark.parametrize(
    "name", ["add", "add, gathered heads", "several", "softmax", "dots", *WITHOUT_GRADIENTS]
)
def test_opcheck(name):
    with Recorder() as recorder:
        with_gradients(CALLS[name][1], inputs_for(name))
    assert recorder.calls
    for op, args in dict(recorder.calls).items():
        has_rule = name in CASES and not op._schema.is_mutable
        fresh = [
            each.detach().clone().requires_grad_(has_rule and each.is_floating_point())
            if torch.is_tensor(each)
            else each
            for each in args
        ]
        torch.library.opcheck(op, fresh)


@pytest.mark.parametrize("name", CALLS)
def test_a_whole_graph(name):
    function = CALLS[name][1]
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    got, want = (with_gradients(each, inputs_for(name)) for each in (compiled, function))
    torch.testing.assert_close(got, want, rtol=0, atol=1e-14)


def test_inductor_with_sizes_that_change():
    def layer(x, source, target):
        weights = ct.segment_softmax(ct.gather_dot(x, target, x, source), target)
        summed = ct.scatter_add(x * 2, target, x, gather=source, scale=weights[:, None])
        counts = ct.scatter_add(x.new_ones(len(x)), target, 1)
        top = ct.segment_reduce(x, target, len(x), "max", gather=source, fill_value=0)
        return summed / counts[:, None] + top, ct.categorical(x)

    compiled = torch.compile(layer, fullgraph=True, dynamic=True)
    for nodes, edges in (5, 30), (9, 11):
        x, pairs = randn(nodes, 4), torch.randint(nodes, (2, edges), device=DEVICE)
        got, want = (
            with_gradients(lambda x, f=f, p=pairs: f(x, *p)[0], [x]) for f in (compiled, layer)
        )
        torch.testing.assert_close(got, want)
    draws = {tuple(compiled(x, *pairs)[1].tolist()) for _ in range(9)}
    assert len(draws) > 1


def test_a_compiled_call_writes_in_place_and_raises():
    target = torch.zeros(4, device=DEVICE)
    compiled = torch.compile(
        lambda t, i: ct.scatter_add(t, i, 1), backend="aot_eager", fullgraph=True
    )
    compiled(target, IDS)
    with pytest.raises(IndexError, match=r"indices\[1\] = -1 is not in \[0, 4\)"):
        compiled(target, STRAYS)
    assert target.tolist() == [2, 0, 3, 1]


def test_the_cpu_needs_neither_triton_nor_ml_dtypes():
    code = """
import sys, cyops
assert "torch" not in sys.modules
sys.modules["ml_dtypes"] = sys.modules["triton"] = None
import torch, cyops.torch
print(cyops.torch.segment_reduce(torch.ones(3000, dtype=torch.bfloat16), offsets=[0, 2048]))
"""
    assert output_of(code) == "tensor([2048.], dtype=torch.bfloat16)"


@cython_only
def test_the_example():
    done = python("examples/graph_attention.py", PYTHONPATH=str(ROOT))
    assert (done.returncode, done.stderr) == (0, "")
    assert "as in plain PyTorch" in done.stdout


def test_scalars_that_change_between_compiled_calls():
    def function(v, number):
        sums = ct.segment_reduce(v, IDS, 4, scale=number, dtype=float)
        return sums, ct.one_hot(IDS, 4, 1 - number, number)

    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    for number in 0.5, 0.25, 2, 3:
        torch.testing.assert_close(compiled(randn(6), number), function(randn(6), number))


def test_a_compiled_call_keeps_the_rules_for_lists_and_for_forward_mode():
    compiled = torch.compile(lambda t: ct.scatter_add(t, [0, 1], [300, 1]), backend="aot_eager")
    with pytest.raises(ValueError, match="300"):
        compiled(torch.zeros(2, dtype=torch.uint8, device=DEVICE))
    tangent = torch.compile(
        lambda v: torch.func.jvp(CASES["sum"][1], (v,), (v,)), backend="aot_eager"
    )
    with pytest.raises(NotImplementedError, match="no forward-mode gradients"):
        tangent(randn(6, 3).detach())
