"""Calls large enough to choose their own paths, on 1 to 9 threads, against NumPy."""

import numpy as np
import pytest

from cyops._core.base.cyops_pool import trace
from tests.differential.cases import CASES
from tests.inputs import seeded
from tests.oracles import assert_same_bits

# Columns need rows of 1 KiB for each thread, which a quick run seldom draws.
PATHS = {"planes", "owners", "copies", "counters", "direct", "stages", "threads"}
PATHS |= {"search", "alias", "tiles", "offsets", "pieces", "lookups", "sorting", "width"}


def run_cases(numbers, most, force):
    """Returns the paths taken. A failure names the case's number, which alone decides it."""
    trace()
    for number in numbers:
        rng = seeded("differential", number, most)
        with np.errstate(all="ignore"):
            call, check, note = CASES[number % len(CASES)](rng, most)
        results = []
        for threads in rng.choice(range(1, 10), 2, replace=False):
            force(threads)
            try:
                results.append(call())
                check(results[0]) if len(results) == 1 else assert_same_bits(*results)
            except Exception as error:
                error.add_note(f"case {number} on {threads} threads: {note}")
                raise
    return trace()[0]


def test_for_seconds(force):
    assert run_cases(range(300), 1 << 19, force) >= PATHS


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "most"), [(6000, 1 << 20), (1000, 1 << 23)])
def test_for_minutes(cases, most, force):
    assert run_cases(range(cases), most, force) >= PATHS | {"columns", "queues", "rejection"}
