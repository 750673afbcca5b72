import importlib
import re

from tests.migration.rows import CELLS, COVERED, PAGE


def test_every_row_is_run_or_says_that_it_was_only_read():
    for library in "numpy", "frames", "tensorflow", "torch", "jax":
        importlib.import_module(f"tests.migration.test_{library}")
    assert set(CELLS) == COVERED
    rows = re.findall(r"^\| (?!---).*(?<!differences) \|$", PAGE, re.MULTILINE)
    assert len([row for row in rows if "Only read" not in row]) == len(CELLS)
