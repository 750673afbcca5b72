"""numbagg, whose grouped reductions are compiled by Numba."""

import numbagg

from ..inputs import Array
from . import Spellings

VERSION = numbagg.__version__


def sorted_max(values: Array, ids: Array, n: int) -> Spellings:
    return {"group_nanmax": lambda: numbagg.group_nanmax(values, ids, num_labels=n)}


def group_argmax(values: Array, ids: Array, n: int) -> Spellings:
    return {"group_nanargmax": lambda: numbagg.group_nanargmax(values, ids, num_labels=n)}


def group_nanmean(values: Array, ids: Array, n: int) -> Spellings:
    return {"group_nanmean": lambda: numbagg.group_nanmean(values, ids, axis=0, num_labels=n).T}
