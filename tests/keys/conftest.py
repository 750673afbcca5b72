import pytest

from tests.conftest import SPLIT_ALL

WAYS = {
    "plain": (1, {}),
    "lookups": (1, {"strategy": "lookups"}),
    "threads": (3, {"strategy": "lookups", "grain": SPLIT_ALL, "round_robin": True}),
    "colliding": (8, {"strategy": "colliding", "grain": SPLIT_ALL}),
}


@pytest.fixture(params=WAYS)
def way(request, force, must_take):
    """Only wide keys can collide, so the tests of those ask for the proof."""
    count, settings = WAYS[request.param]
    force(count, **settings)
    if request.param in ("lookups", "threads"):
        must_take(request.param)
    return request.param
