import dask
import pytest

from tests import inputs


@pytest.fixture(autouse=True)
def one_task_at_a_time():
    with dask.config.set(scheduler="synchronous", split_every=2):
        yield


@pytest.fixture
def rng():
    return inputs.seeded("dask")
