"""boost-histogram, on one thread and on all."""

from functools import partial

import boost_histogram as bh

from ..inputs import Array
from . import Spellings

VERSION = bh.__version__


def _filled(
    axes: list[bh.axis.Axis], *coordinates: Array, weight: Array | None = None
) -> Spellings:
    def call(threads: int | None) -> Array:
        return bh.Histogram(*axes).fill(*coordinates, weight=weight, threads=threads).values()

    return {"fill": partial(call, None), "fill, on threads": partial(call, 0)}


def even_bins(x: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return _filled([bh.axis.Regular(n, *ends)], x)


def uneven_bins(x: Array, edges: Array) -> Spellings:
    return _filled([bh.axis.Variable(edges)], x)


def grid_bins(x: Array, y: Array, weights: Array, n: int, ends: tuple[float, float]) -> Spellings:
    return _filled([bh.axis.Regular(n, *ends)] * 2, x, y, weight=weights)
