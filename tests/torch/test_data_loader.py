"""The manual's recipe for the workers of a DataLoader, run as the page has it."""

import re

import numpy as np
import pytest
import torch

import cyops
from tests.processes import ROOT

PAGE = (ROOT / "docs/torch.md").read_text(encoding="utf-8")
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


def from_the_page():
    [code] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    names = {"np": np, "cyops": cyops, "torch": torch}
    exec(code, names)
    return names["start_worker"]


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
    loader = torch.utils.data.DataLoader(Draws(), num_workers=2, multiprocessing_context="fork")
    (first, threads), (second, _) = loader
    assert (first, threads) == (second, 3)
    loader.worker_init_fn = from_the_page()
    batches = [*loader, *loader]
    assert len({drawn.item() for drawn, _ in batches}) == 4
    assert all(threads == 1 for _, threads in batches)
