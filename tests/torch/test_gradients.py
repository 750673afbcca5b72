"""Gradients, against finite differences and against those of plain PyTorch."""

import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.utils.checkpoint import checkpoint

import cyops.torch as ct
from tests.torch.devices import DEVICE, INTERPRETED, ON_TRITON, cython_only, not_interpreted


def ints(items):
    return torch.tensor(items, device=DEVICE)


def randn(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, generator=generator, dtype=dtype).to(DEVICE).requires_grad_()


IDS, STRAYS = ints([2, 0, 2, 3, 2, 0]), ints([2, -1, 2, 7, 0, 2])
PICKS, OFFSETS = ints([1, 4, 1, 0, 2, 2]), ints([1, 1, 4, 5])
GRID = ints([[0], [2]]), ints([1, 1, 0])

# Each has the shapes of its inputs, and a function of them.
CASES = {
    "add": ([(4, 3), (6, 3)], lambda t, u: ct.scatter_add(t * 1, IDS, u)),
    "add, broadcast": ([(2, 4, 3), (6, 1)], lambda t, u: ct.scatter_add(t * 1, IDS, u, axis=1)),
    "add into a view": ([(4, 6), (6, 3)], lambda t, u: ct.scatter_add((t * 1)[:, ::2], IDS, u)),
    "sub, wrapped": ([(4,), (6,)], lambda t, u: ct.scatter_sub(t * 1, STRAYS, u, mode="wrap")),
    "add on a grid": ([(3, 2, 2), (2, 3, 2)], lambda t, u: ct.scatter_add(t * 1, GRID, u, scale=2)),
    "add, scaled rows": (
        [(4, 3), (6, 3), (6, 1)],
        lambda t, u, w: ct.scatter_add(t * 1, STRAYS, u, scale=w, mode="drop"),
    ),
    "add, scaled constant": ([(4, 3), (6, 1)], lambda t, w: ct.scatter_add(t * 1, IDS, 2, scale=w)),
    "add, gathered heads": (
        [(4, 2, 3), (5, 2, 3), (6, 2, 1)],
        lambda t, u, w: ct.scatter_add(t * 1, STRAYS, u, gather=PICKS, scale=w, mode="drop"),
    ),
    "sub, gathered cells": (
        [(2, 4, 3), (2, 5, 3), (1, 6, 3)],
        lambda t, u, w: ct.scatter_sub(t * 1, IDS, u, axis=1, gather=PICKS, scale=w, ignore=3),
    ),
    "update": ([(4, 3), (6, 3)], lambda t, u: ct.scatter_update(t * 1, STRAYS, u, mode="clip")),
    "update on a grid": ([(2, 3, 2), (3,)], lambda t, u: ct.scatter_update(t * 1, GRID, u, axis=1)),
    "sum": ([(6, 3)], lambda v: ct.segment_reduce(v, IDS, 5)),
    "sum, scalar scale": ([(6, 3), ()], lambda v, w: ct.segment_reduce(v, IDS, 5, scale=w)),
    "mean": (
        [(2, 6)],
        lambda v: ct.segment_reduce(v, STRAYS, 4, "mean", axis=1, mode="drop", fill_value=0),
    ),
    "mean of two keys": (
        [(2, 3, 2)],
        lambda v: ct.segment_reduce(v, GRID, (3, 2), "mean", fill_value=1),
    ),
    "bags": (
        [(5, 3), (6, 1)],
        lambda v, w: ct.segment_reduce(v, offsets=OFFSETS, gather=PICKS, scale=w),
    ),
    "several": (
        [(6, 3)],
        lambda v: ct.segment_reduce(
            v, offsets=OFFSETS, op=("max", "mean", "min", "sum"), fill_value=(0,) * 4
        ),
    ),
    "gathered max": (
        [(2, 5, 3)],
        lambda v: ct.segment_reduce(v, IDS, 5, "max", axis=1, gather=PICKS, fill_value=0),
    ),
    "softmax": ([(6, 3)], lambda v: ct.segment_softmax(v, STRAYS, 3, mode="drop")),
    "softmax by offsets": ([(2, 6)], lambda v: ct.segment_softmax(v, offsets=OFFSETS, axis=1)),
    "log softmax": ([(2, 3, 2)], lambda v: ct.segment_softmax(v, GRID, (None, 2), log=True)),
    "dots": (
        [(4, 2, 3), (5, 2, 3)],
        lambda x, y: ct.gather_dot(x, STRAYS, y, PICKS[:2, None], mode="drop"),
    ),
    "dots of one array": ([(5, 3)], lambda x: ct.gather_dot(x, IDS, x, PICKS, ignore=(None, 2))),
}


@not_interpreted
@pytest.mark.parametrize("name", CASES)
def test_first_and_second_order(name):
    shapes, function = CASES[name]
    inputs = [randn(*shape) for shape in shapes]
    assert gradcheck(function, inputs)
    assert gradgradcheck(function, inputs)


@cython_only
@pytest.mark.parametrize(
    "name", ["add, scaled rows", "sub, gathered cells", "update", "mean", "bags"]
)
def test_complex_inputs(name):
    shapes, function = CASES[name]
    for real in range(1, len(shapes) + 1):  # each input but the first is real once
        dtypes = [torch.float64 if k == real else torch.complex128 for k in range(len(shapes))]
        assert gradcheck(
            function, [randn(*s, dtype=d) for s, d in zip(shapes, dtypes, strict=True)]
        )


def attention(softmax, aggregate, dots, x):
    return aggregate(x, softmax(dots(x))[:, None]).amax(0).sum()


def test_an_attention_layer_beside_plain_pytorch():
    x, zeros = randn(5, 20, dtype=torch.float32), torch.zeros(5, 20, device=DEVICE)
    ours = attention(
        lambda s: ct.segment_softmax(s / 9, IDS, 5),
        lambda x, w: ct.segment_reduce(x, IDS, 5, gather=PICKS, scale=w),
        lambda x: ct.gather_dot(x, IDS, x, PICKS),
        x,
    )
    plain = attention(
        lambda s: (s / 9).exp() / zeros[:, 0].index_add(0, IDS, (s / 9).exp())[IDS],
        lambda x, w: zeros.index_add(0, IDS, x[PICKS] * w),
        lambda x: (x[IDS] * x[PICKS]).sum(1),
        x,
    )
    torch.testing.assert_close(*(torch.autograd.grad(loss, x) for loss in (ours, plain)))


def test_the_first_winner_takes_the_gradient():
    values = torch.tensor([1.0, 5, 5, 5, torch.nan, 5], device=DEVICE, requires_grad=True)
    ct.segment_reduce(values, ints([0, 0, 0, 1, 1, 1]), 3, "max").backward(
        torch.ones(3, device=DEVICE)
    )
    assert values.grad.tolist() == [0, 1, 0, 0, 1, 0]


@cython_only
def test_skipna():
    values = torch.tensor([1.0, torch.nan, 3, torch.nan], requires_grad=True)
    mean, top = ct.segment_reduce(values, [0, 0, 0, 1], 2, ("mean", "max"), skipna=True)
    (mean[0] + top[0]).backward()
    assert values.grad.tolist() == [0.5, 0, 1.5, 0]


def test_a_skipped_nan_reaches_no_gradient():
    values = torch.tensor([[2.0], [torch.nan]], device=DEVICE, requires_grad=True)
    for scale in values, values[:, 0]:
        own = values if scale.ndim == 2 else scale
        total = ct.segment_reduce(own, ints([0, -1]), 1, scale=scale, mode="drop")
        assert torch.autograd.grad(total, values)[0].tolist() == [[4], [0]]


@not_interpreted
def test_a_mean_of_more_values_than_a_half_can_count():
    values = torch.ones(70_000, dtype=torch.float16, device=DEVICE, requires_grad=True)
    (ct.segment_reduce(values, offsets=[0, 70_000], op="mean") * 7).backward()
    assert values.grad[0].item() == pytest.approx(1e-4, 1e-3)


@not_interpreted
def test_gradients_repeat_bit_for_bit(force):
    x, ids = randn(300, 40, dtype=torch.float32), torch.randint(300, (2, 50_000), device=DEVICE)
    found = set()
    for threads in 1, 2, 3:
        force(threads)
        weights = ct.segment_softmax(ct.gather_dot(x, ids[0], x, ids[1]) / 9, ids[0])
        summed = ct.scatter_add(x * 1, ids[0], x, gather=ids[1], scale=weights[:, None])
        found.add(torch.autograd.grad(summed.sin().sum(), x)[0].cpu().numpy().tobytes())
    assert len(found) == 1


def test_autograd_sees_a_write():
    for updates in 1.0, randn(6):
        x = randn(4)
        result = x.exp()
        assert ct.scatter_add(result, IDS, updates) is result
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            result.sum().backward()
    x, plain = randn(4), torch.ones(4, dtype=torch.float64, device=DEVICE)
    loss = (x * plain).sum()
    ct.scatter_add(plain, IDS, 1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_leaf_that_needs_a_gradient_is_refused_unchanged():
    leaf = randn(4, 3)
    before = leaf.tolist()
    for target in leaf, leaf[:, 0]:
        with pytest.raises(RuntimeError, match="leaf Variable that requires grad"):
            ct.scatter_add(target, IDS, 1)
    assert leaf.tolist() == before
    with torch.no_grad():
        assert ct.scatter_update(leaf, IDS, 1)[0].tolist() == [1, 1, 1]


def test_a_bad_index_leaves_the_graph_as_it_was():
    x = randn(4)
    target = x * 2
    with pytest.raises(IndexError):
        ct.scatter_update(target, STRAYS, randn(6))
    assert torch.autograd.grad(target.sum(), x)[0].tolist() == [2] * 4


WITHOUT_A_RULE = {
    "mul": lambda v: ct.scatter_mul(torch.ones_like(v), IDS, v),
    "max": lambda v: ct.scatter_max(v * 1, IDS, 0),
    "bincount": lambda v: ct.bincount(IDS, v),
    "one_hot": lambda v: ct.one_hot(IDS, 4, v[0]),
    "logprobs": lambda v: ct.categorical(v, return_logprobs=True)[1],
    "var": lambda v: ct.segment_reduce(v, IDS, op=("sum", "var"))[0],
    "weights": lambda v: ct.segment_reduce(v.detach(), IDS, weights=v.abs()),
    "weighted": lambda v: ct.segment_reduce(v, IDS, weights=v.detach().abs()),
    "fill": lambda v: ct.segment_reduce(v.detach(), IDS, fill_value=v[0]),
}


@pytest.mark.parametrize("name", WITHOUT_A_RULE)
def test_a_gradient_without_a_rule_raises(name):
    with pytest.raises(NotImplementedError, match="has no rule for its gradient"):
        WITHOUT_A_RULE[name](randn(6))
    if not ON_TRITON:
        with torch.no_grad():
            assert not WITHOUT_A_RULE[name](randn(6)).requires_grad


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is")
@pytest.mark.parametrize("name", ["add", "update", "sum", "softmax", "dots", *WITHOUT_A_RULE])
def test_forward_mode_raises(name):
    shapes, function = CASES.get(name) or ([(6,)], WITHOUT_A_RULE[name])
    inputs = tuple(randn(*shape).detach() for shape in shapes)
    if name in ("weights", "fill") or not INTERPRETED:
        with pytest.raises(NotImplementedError, match="no forward-mode gradients"):
            torch.func.jvp(function, inputs, inputs)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="no forward-mode"):
        function(*inputs[:-1], forward_ad.make_dual(inputs[-1], inputs[-1]))


@not_interpreted
@pytest.mark.filterwarnings("ignore:`torch.jit.script` is")
@pytest.mark.parametrize(
    "name", ["add", "add, gathered heads", "update", "several", "softmax", "dots"]
)
def test_torch_func(name):
    shapes, function = CASES[name]
    inputs = [randn(*shape) for shape in shapes]

    def loss(*args):
        results = function(*args)
        return sum(each.sin().sum() for each in (results if type(results) is tuple else [results]))

    got = torch.func.grad(loss, tuple(range(len(inputs))))(*inputs)
    torch.testing.assert_close(got, torch.autograd.grad(loss(*inputs), inputs))
    with pytest.raises(NotImplementedError, match="no forward-mode gradients"):
        torch.func.jvp(torch.func.grad(loss), tuple(inputs), tuple(inputs))


@not_interpreted
@pytest.mark.parametrize("name", ["add", "sum", "softmax", "dots of one array"])
def test_a_gradient_from_an_outer_transform(name):
    shapes, function = CASES[name]
    *others, last = [randn(*shape) for shape in shapes]

    def loss(last):
        return function(*[each.detach() for each in others], last).sin().nan_to_num().sum()

    one = last.new_ones(())
    got = torch.func.grad(lambda v: torch.func.grad(lambda a: a * loss(v))(one))(last)
    torch.testing.assert_close(got, torch.autograd.grad(loss(last), last)[0])


@not_interpreted
def test_vmap_drops_no_gradient():
    with pytest.raises(RuntimeError, match="vmap"):
        torch.vmap(CASES["dots of one array"][1])(randn(2, 5, 3))


@pytest.mark.parametrize("name", ["add, scaled rows", "mean", "softmax", "dots"])
def test_under_checkpointing_and_changed_in_place(name):
    shapes, function = CASES[name]
    inputs = [randn(*shape) for shape in shapes]
    want = torch.autograd.grad(function(*inputs).square().sum(), inputs)
    kept = checkpoint(function, *inputs, use_reentrant=False)
    changed = kept if name == "softmax" else kept.add_(0)  # a softmax needs its own result
    torch.testing.assert_close(torch.autograd.grad(changed.square().sum(), inputs), want)


@not_interpreted
def test_updates_that_are_the_target():
    def spread(x, weights):
        h = x * 1
        return ct.scatter_add(h, IDS, h, gather=PICKS, scale=weights)

    assert gradcheck(spread, [randn(5, 3), randn(6, 1)])
    assert gradcheck(
        lambda u, w: ct.scatter_add(u * 1, IDS[0], u, gather=IDS[1], scale=w), [randn(3), randn()]
    )
