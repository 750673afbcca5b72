"""Fixtures that force each way of running, even on tiny inputs."""

import pytest

import cyops
from cyops import _settings
from cyops._core.base.cyops_pool import tune
from cyops._loops.base.table import pin_words

SPLIT_ALL = 0.001  # a grain so small that any work is shared between threads
THREAD_COUNTS = [1, 2, 3, 8]
STRATEGIES = {
    "default": (1, {}),
    "staged": (1, {"direct": False, "backups": False}),
    "free": (2, {"grain": SPLIT_ALL, "dealt": True}),
    "planes": (3, {"grain": SPLIT_ALL, "strategy": "planes"}),
    "columns": (2, {"grain": SPLIT_ALL, "strategy": "columns", "backups": False}),
    "owners": (2, {"grain": SPLIT_ALL, "strategy": "owners", "dealt": True}),
    "owners-staged": (8, {"grain": SPLIT_ALL, "strategy": "owners", "direct": False}),
    "queues": (3, {"grain": SPLIT_ALL, "strategy": "queues", "dealt": True}),
    "copies": (3, {"grain": SPLIT_ALL, "strategy": "copies", "dealt": True}),
    "copies-staged": (8, {"grain": SPLIT_ALL, "strategy": "copies", "direct": False}),
}


@pytest.fixture
def force():
    """Set the thread count and add to the tuning, until the test ends."""
    before, settings = cyops.get_num_threads(), {}

    def apply(threads=None, **more):
        settings.update(more)
        tune(**settings)
        if threads:
            cyops.set_num_threads(threads)

    yield apply
    tune()
    cyops.set_num_threads(before)


@pytest.fixture(params=STRATEGIES)
def strategy(request, force):
    count, settings = STRATEGIES[request.param]
    force(count, **settings)
    return request.param


@pytest.fixture(params=THREAD_COUNTS)
def threads(request, force):
    force(request.param, grain=SPLIT_ALL)
    return request.param


@pytest.fixture(params=["search", "rejection", "alias"])
def method(request, force):
    force(strategy=request.param)
    return request.param


@pytest.fixture
def every_setup(force):
    def setups():
        for name in _settings.usable_instruction_sets():
            _settings.use_instruction_set(name)
            for count in THREAD_COUNTS:
                force(count, grain=SPLIT_ALL, dealt=True)
                yield f"{name}, {count} threads"

    before = _settings._in_use
    yield setups
    _settings.use_instruction_set(before)


@pytest.fixture
def random_words():
    yield pin_words
    pin_words(None)
