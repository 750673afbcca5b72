"""numpy_groupies, with its Numba back end."""

import numpy_groupies
from numpy_groupies import aggregate_nb

from ..inputs import Array
from . import Spellings

VERSION = numpy_groupies.__version__


def sorted_max(values: Array, ids: Array, n: int) -> Spellings:
    return {"aggregate": lambda: aggregate_nb(ids, values, "max", n)}


def group_stats(values: Array, ids: Array, n: int) -> Spellings:
    ops = "len", "mean", "std", "min", "max"
    return {"aggregate": lambda: [aggregate_nb(ids, values, op, n) for op in ops]}


def group_argmax(values: Array, ids: Array, n: int) -> Spellings:
    return {"aggregate": lambda: aggregate_nb(ids, values, "argmax", n)}


def group_cumsum(values: Array, ids: Array, n: int) -> Spellings:
    return {"aggregate": lambda: aggregate_nb(ids, values, "cumsum", n)}
