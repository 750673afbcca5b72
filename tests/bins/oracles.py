"""Bins by Python's own comparisons, which are exact between any int and any float."""

import bisect

import numpy as np

from tests import inputs, oracles


def exact(array):
    array = np.asarray(array).ravel()
    return (array.astype(float) if array.dtype in inputs.FLOATS else array).tolist()


def bucketize(x, edges, right=False):
    edges = exact(edges)

    def place(value):
        if not edges[0] <= value <= edges[-1]:
            return -1
        found = (bisect.bisect_left if right else bisect.bisect_right)(edges, value) - 1
        return min(max(found, 0), len(edges) - 2)

    return np.array(list(map(place, exact(x))), np.int64).reshape(np.shape(x))


def histogram(coordinates, edges, weights=None, axis=None):
    ids = np.broadcast_arrays(*map(bucketize, coordinates, edges))
    sizes = [len(each) - 1 for each in edges]
    cells = np.where(np.min(ids, 0) < 0, -1, np.ravel_multi_index(ids, sizes, "clip"))
    length = int(np.prod(sizes))
    flat = oracles.bincount(cells, weights, length, length, axis=axis, ignore=-1)
    at = 0 if axis is None else axis % cells.ndim
    return flat.reshape(*flat.shape[:at], *sizes, *flat.shape[at + 1 :])


def around(edges, dtype):
    """The values of this dtype that lie on each edge and beside it, and its extremes."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        near = [
            int(edge) + step for edge in exact(edges) if abs(edge) < 2**65 for step in (-1, 0, 1)
        ]
        return np.array(
            [v for v in [*near, info.min, info.max] if info.min <= v <= info.max], dtype
        )
    with np.errstate(all="ignore"):
        cast = np.array([*exact(edges), 0.0, -0.0, np.inf, -np.inf], float).astype(dtype)
    bits = cast.view(f"u{dtype.itemsize}")
    return np.concatenate([bits - 1, bits, bits + 1]).view(dtype)
