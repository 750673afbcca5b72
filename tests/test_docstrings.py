"""The examples of the public names, which pytest would look for in the wrong module."""

import doctest

import numpy as np
import pytest

import cyops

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


def test_every_kernel_has_an_example():
    kernels = {name for name in PUBLIC if name.islower()}
    settings = {"__version__", "compat", "get_num_threads", "set_num_threads", "show_config"}
    assert kernels - {examples.name for examples in FOUND} == settings
