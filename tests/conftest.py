"""Fixtures that force each way of running, even on tiny inputs."""

import pytest

import cyops
from cyops import _settings
from cyops._core.base.cyops_pool import trace, tune
from cyops._loops.base.table import pin_words

SPLIT_ALL = 0.001  # a grain so small that any work is shared between threads
THREAD_COUNTS = [1, 2, 3, 8]
STRATEGIES = {
    "default": (1, {}),
    "staged": (1, {"direct": False, "backups": False}),
    "free": (2, {"grain": SPLIT_ALL, "round_robin": True}),
    "planes": (3, {"grain": SPLIT_ALL, "strategy": "planes"}),
    "columns": (2, {"grain": SPLIT_ALL, "strategy": "columns", "backups": False}),
    "owners": (2, {"grain": SPLIT_ALL, "strategy": "owners", "round_robin": True}),
    "owners-staged": (8, {"grain": SPLIT_ALL, "strategy": "owners", "direct": False}),
    "queues": (3, {"grain": SPLIT_ALL, "strategy": "queues", "round_robin": True}),
    "copies": (3, {"grain": SPLIT_ALL, "strategy": "copies", "round_robin": True}),
    "copies-staged": (8, {"grain": SPLIT_ALL, "strategy": "copies", "direct": False}),
}
PROOFS = {
    "staged": ["stages", "counters"],
    "free": ["threads"],
    "copies": ["copies", "counters"],
    **{name: [name] for name in ("planes", "columns", "owners", "queues")},
}


def pytest_itemcollected(item):
    if "every_setup" in getattr(item, "fixturenames", ()):
        item.add_marker("every_setup")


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


@pytest.fixture
def must_take(request):
    """Name paths, of which some call of the test must take one.

    A test whose calls do not all suit a path that it forces says so with the mark `may_miss`.
    """
    demands = []
    trace()
    yield lambda *paths: demands.append(paths)
    taken, _ = trace()
    excused = {path for mark in request.node.iter_markers("may_miss") for path in mark.args}
    for paths in demands:
        assert (taken | excused).intersection(paths), f"the calls took {taken}, but none of {paths}"


@pytest.fixture(params=STRATEGIES)
def any_tuning(request, force):
    """For a rule that no tuning may break, even where the input is too small for its strategy."""
    count, settings = STRATEGIES[request.param]
    force(count, **settings)
    return request.param


@pytest.fixture
def strategy(any_tuning, must_take):
    if any_tuning != "default":
        must_take(*PROOFS[any_tuning.split("-")[0]])
    return any_tuning


@pytest.fixture(params=THREAD_COUNTS)
def threads(request, force, must_take):
    force(request.param, grain=SPLIT_ALL)
    if request.param > 1:
        must_take("threads")
    return request.param


@pytest.fixture(params=["search", "rejection", "alias"])
def method(request, force, must_take):
    force(strategy=request.param)
    must_take(request.param)
    return request.param


@pytest.fixture
def every_setup(force):
    def setups():
        for name in _settings.usable_instruction_sets():
            _settings.use_instruction_set(name)
            for count in THREAD_COUNTS:
                force(count, grain=SPLIT_ALL, round_robin=True)
                yield f"{name}, {count} threads"

    before = _settings._in_use
    yield setups
    _settings.use_instruction_set(before)


@pytest.fixture
def random_words():
    yield pin_words
    pin_words(None)
