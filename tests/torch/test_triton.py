"""What is particular to the Triton kernels, and to the ways in which they are checked."""

import numpy as np
import pytest
import torch

from tests import laws
from tests.inputs import seeded
from tests.processes import python
from tests.torch.devices import DEVICE, INTERPRETED, ON_TRITON, check, on_tensors, to_numpy

if not ON_TRITON:
    pytest.skip("is about the Triton kernels", allow_module_level=True)

import triton
import triton.language as tl

import cyops.torch as ct
from cyops.torch import _gpu, _ops
from cyops.torch._gpu import launching
from cyops.torch._gpu.arithmetic import exp_below
from cyops.torch._gpu.sampling import next_word

interpreted_only = pytest.mark.skipif(not INTERPRETED, reason="is about the interpreter")


@pytest.mark.real_tiles
def test_every_kernel_with_its_real_tiles():
    rng, count = seeded("real"), 600 if INTERPRETED else 3_000_000
    ids = np.where(rng.random(count) < 0.9, 1, rng.integers(count // 100, size=count))
    rows, flat = rng.standard_normal((count, 64), "f4"), rng.standard_normal(count, "f4")
    check("scatter_add", np.zeros((count // 100, 64), "f4"), ids, rows)
    check("scatter_add", np.zeros(2 * count, "f4"), ids, flat)
    check("segment_reduce", rows, ids, op=("mean", "max"), exact=False)
    check("segment_softmax", flat, ids, exact=False)
    check("gather_dot", rows, ids, rows, ids[::-1], exact=False)
    check("bincount", ids)
    check("one_hot", ids, 10)
    for classes in 1000, 5000:
        logits = rng.standard_normal(classes, "f4")
        drawn = to_numpy(on_tensors("categorical", logits, 100, seed=0, top_k=50, top_p=0.5))
        laws.assert_law(drawn, laws.filtered(logits, 1, 50, 0.5))


@triton.jit
def first_words(out):
    s0, s1 = tl.full((), 1, tl.uint64), tl.full((), 2, tl.uint64)
    for k in tl.static_range(4):
        word, s0, s1 = next_word(s0, s1)
        tl.store(out + k, word)


def test_the_generator_is_xoroshiro128_plus_plus():
    out = torch.zeros(4, dtype=torch.uint64, device=DEVICE)
    with np.errstate(all="ignore"):
        first_words[(1,)](out)
    assert out.tolist() == [393217, 669327710093319, 1732421326133921491, 11394790081659126983]


@triton.jit
def exponentials(values):
    at = values + tl.arange(0, 4096)
    tl.store(at, exp_below(tl.load(at)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_exponential(dtype):
    x = -torch.cat([torch.logspace(-9, 3, 4093), torch.tensor([0, torch.inf, torch.nan])]).to(dtype)
    got, limits = x.to(DEVICE, copy=True), torch.finfo(dtype)
    with np.errstate(all="ignore"):
        exponentials[(1,)](got, **launching.OPTIONS)
    tiniest = limits.tiny * limits.eps
    want = x.double().exp()
    torch.testing.assert_close(
        got.cpu().double(), want, rtol=2 * limits.eps, atol=tiniest, equal_nan=True
    )


def test_with_drop_and_given_sizes_nothing_waits_for_the_device(monkeypatch):
    """A meta tensor has no values, so to wait for one raises."""
    launches = []
    monkeypatch.setattr(launching, "start", lambda *launch: launches.append(launch))
    monkeypatch.setattr(_ops, "scatter_", lambda *args: _gpu.scatter(ct._calls.Scatter(*args)))
    monkeypatch.setattr(ct._gradients, "segment_reduce", lambda call, *_: _gpu.segment_reduce(call))
    monkeypatch.setattr(
        ct._gradients, "segment_softmax", lambda call, _: _gpu.segment_softmax(call)
    )
    ids, values = (
        torch.empty(99, dtype=torch.int32, device="meta"),
        torch.empty(99, 4, device="meta"),
    )
    for op in "add", "sub", "mul", "div", "min", "max", "update":
        for slots in 9, 999:
            scatter = getattr(ct, f"scatter_{op}")
            scatter(values.new_empty(slots, 4), ids, values, mode="drop", ignore=3)
            scatter(values.new_empty(slots, 4), (ids, ids), 2, mode="drop")
    ct.scatter_add(values, ids, values, scale=0.5, mode="drop")
    ct.segment_reduce(values, ids, 9, ("sum", "mean", "min", "max", "count"), mode="drop")
    ct.segment_reduce(values, ids, 9, "max", mode="drop", fill_value=0)
    ct.segment_softmax(values, ids, 9, mode="drop")
    assert len(launches) > 30
    with pytest.raises(RuntimeError, match="meta"):
        ct.scatter_add(values, ids, values)


@pytest.mark.skipif(DEVICE != "cuda", reason="needs a GPU")
def test_on_a_side_stream_without_a_wait():
    with torch.cuda.stream(torch.cuda.Stream()):
        ids = torch.arange(10**6, device=DEVICE) % 10
        torch.cuda.set_sync_debug_mode("error")
        try:
            totals = ct.scatter_add(torch.zeros(10, device=DEVICE), ids, 1, mode="drop")
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert totals.tolist() == [10**5] * 10


@triton.jit
def racing(out):
    tl.store(out, tl.program_id(0))


@triton.jit
def straying(out, offset):
    tl.store(out, tl.load(out + offset))


@interpreted_only
def test_a_planted_race_is_found(monkeypatch):
    monkeypatch.delenv("CYOPS_LAUNCHES", raising=False)
    with pytest.raises(AssertionError, match="depends on the grid's order"):
        launching.launch(racing, 2, torch.zeros(1, dtype=torch.int32))


@interpreted_only
@pytest.mark.parametrize("offset", [-1, 3])
def test_a_planted_stray_load_is_found(offset, monkeypatch):
    monkeypatch.delenv("CYOPS_LAUNCHES", raising=False)
    code = (
        f"from {__name__} import straying, torch;"
        "from tests.torch.interpreting import checked_start;"
        f"checked_start(straying, 1, [torch.zeros(3), {offset}], {{}})"
    )
    assert python("-c", code).returncode in (-11, -10)
