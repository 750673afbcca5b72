import dataclasses

import pytest

from tests.torch.devices import INTERPRETED, ON_TRITON

SMALL_TILES = {
    "cells": 256, "piece": 8, "ahead": 2, "chunk": 64, "counters": 64, "classes": 16,
    "held_classes": 16, "digits": 256,
}  # fmt: skip


@pytest.fixture(autouse=True)
def small_tiles(request, monkeypatch):
    """Small inputs then reach every path of the Triton kernels. A module may add its own."""
    if not ON_TRITON:
        return
    from cyops.torch._gpu import launching

    assert set(SMALL_TILES) == {field.name for field in dataclasses.fields(launching.Tiles)}
    sizes = SMALL_TILES | getattr(request.module, "TILES", {})
    for name, size in () if "real_tiles" in request.keywords else sizes.items():
        monkeypatch.setattr(launching.TILES, name, size)
    if INTERPRETED:
        from tests.torch.interpreting import checked_start

        monkeypatch.setattr(launching, "start", checked_start)
