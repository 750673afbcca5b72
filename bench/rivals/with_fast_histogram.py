"""fast-histogram, which has only equal bins."""

import fast_histogram

from ..inputs import Array
from . import Spellings

VERSION = fast_histogram.__version__


def even_bins(x: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return {"histogram1d": lambda: fast_histogram.histogram1d(x, n, ends)}


def grid_bins(x: Array, y: Array, weights: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return {"histogram2d": lambda: fast_histogram.histogram2d(x, y, n, (ends, ends), weights)}
