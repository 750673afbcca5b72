"""The option --sample, and the names that the examples in the docstrings take for granted."""

import gc

import numpy as np
import pytest

import cyops
from tests.sampling import sample_of


def pytest_addoption(parser):
    parser.addoption("--sample", metavar="SEED", help="run each value of each parameter only once")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("sample"):
        items[:] = sample_of(items, config.getoption("sample"))
    gc.freeze()  # or each collection of garbage walks through every test


@pytest.fixture(autouse=True, scope="session")
def doctest_names(doctest_namespace):
    doctest_namespace.update({name: getattr(cyops, name) for name in cyops.__all__})
    doctest_namespace.update(np=np, cyops=cyops)
