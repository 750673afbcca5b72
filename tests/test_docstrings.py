"""The examples of the public names, which pytest would look for in the wrong module."""

import doctest

import numpy as np
import pytest

import cyops
import cyops.dask

PUBLIC = {name: getattr(cyops, name) for name in cyops.__all__}
FOUND = [
    examples
    for name, item in PUBLIC.items()
    if callable(item)
    for examples in doctest.DocTestFinder().find(item, name, False, PUBLIC | {"np": np})
    if examples.examples
]


@pytest.mark.parametrize("examples", FOUND, ids=lambda examples: examples.name)
def test_examples(examples):
    assert not doctest.DocTestRunner().run(examples).failed


@pytest.mark.parametrize("module", [cyops, cyops.compat, cyops.dask], ids=lambda m: m.__name__)
def test_every_function_has_an_example(module):
    items = {name: getattr(module, name) for name in module.__all__ if name.islower()}
    functions = {name: f for name, f in items.items() if callable(f) and not hasattr(f, "at")}
    assert functions
    assert [name for name, function in functions.items() if ">>>" not in function.__doc__] == []
