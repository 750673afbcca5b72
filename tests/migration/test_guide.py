"""The guide's recipes for other frameworks, run as the page has them."""

import re

import numpy as np
import pytest
import torch

import cyops
from tests.processes import ROOT

GUIDE = (ROOT / "docs/guide.md").read_text(encoding="utf-8")
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


def recipe(word, **names):
    [code] = [code for code in re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL) if word in code]
    names |= {"np": np, "cyops": cyops, "torch": torch}
    exec(code, names)
    return names


class Draws(torch.utils.data.Dataset):
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return cyops.UniformSampler(2**40).draw(seed=self.rng), cyops.get_num_threads()


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_workers_get_one_thread_and_their_own_draws(force):
    force(3)
    plain = torch.utils.data.DataLoader(Draws(), num_workers=2, multiprocessing_context="fork")
    (first, threads), (second, _) = plain
    assert (first, threads) == (second, 3)
    loader = recipe("DataLoader", dataset=Draws())["loader"]
    loader.multiprocessing_context = "fork"
    batches = [*loader, *loader]
    assert len({drawn.item() for drawn, _ in batches}) == 4
    assert all(threads == 1 for _, threads in batches)


def test_numba_draws_the_stream_of_numpy():
    names = recipe("numba")
    twin = np.random.Generator(cyops.Xoroshiro128(7))
    assert names["end"] == pytest.approx(twin.normal(size=1000).sum())
    assert names["rng"].random() == twin.random()
