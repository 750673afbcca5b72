"""SciPy: sparse products and the alias urn. Building a matrix from the indices is timed."""

import numpy as np
import scipy
from scipy import sparse, special
from scipy.stats.sampling import DiscreteAliasUrn

from ..inputs import Array
from . import Spellings

VERSION = scipy.__version__
rng = np.random.default_rng(1)


def _summing_matrix(ids: Array, n: int, like: Array) -> sparse.csc_array:
    """One column an entry, which needs no sort."""
    ones, starts = np.ones(len(ids), like.dtype), np.arange(len(ids) + 1)
    return sparse.csc_array((ones, ids, starts), shape=(n, len(ids)))


def scatter_add(target: Array, indices: Array, updates: Array) -> Spellings:
    def call() -> None:
        target[...] += _summing_matrix(indices, len(target), updates) @ updates

    return {"CSC product": call}


def scatter_grid(target: Array, y: Array, x: Array, updates: Array) -> Spellings:
    def call() -> None:
        target[...] += sparse.coo_array((updates, (y, x)), shape=target.shape).toarray()

    return {"COO toarray": call}


def scatter_graph(
    target: Array, dst: Array, src: Array, features: Array, weights: Array
) -> Spellings:
    def product(matrix: type) -> None:
        target[...] += matrix((weights, (dst, src)), shape=(len(target), len(features))) @ features

    return {
        "COO product": lambda: product(sparse.coo_array),
        "CSR product": lambda: product(sparse.csr_array),
    }


def segment_mean(values: Array, ids: Array, n: int) -> Spellings:
    def call() -> Array:
        counts = np.bincount(ids, minlength=n).astype(values.dtype)
        return _summing_matrix(ids, n, values) @ values / counts[:, None]

    return {"CSC product": call}


def bincount_rows(x: Array, weights: None, n: int) -> Spellings:
    def call() -> Array:
        ones, starts = np.ones(x.size, x.dtype), np.arange(0, x.size + 1, x.shape[1], x.dtype)
        shape = (len(x), n) if n else None
        return sparse.csr_array((ones, x.ravel(), starts), shape=shape).toarray()

    return {"CSR toarray": call}


def sample_many(logits: Array, draws: int) -> Spellings:
    def call() -> Array:
        return DiscreteAliasUrn(special.softmax(logits), random_state=rng).rvs(draws)

    return {"alias urn": call}


def unigram(weights: Array, draws: int) -> Spellings:
    urn = DiscreteAliasUrn(weights, random_state=rng)
    return {"alias urn": lambda: urn.rvs(draws)}


def sparse_product(table: Array, offsets: Array, picks: Array, factors: Array) -> Spellings:
    """A user who has offsets has the matrix already."""
    matrix = sparse.csr_array((factors, picks, offsets), shape=(len(offsets) - 1, len(table)))
    return {"CSR product": lambda: matrix @ table}


def bag_sums(table: Array, offsets: Array, picks: Array) -> Spellings:
    return sparse_product(table, offsets, picks, np.ones(len(picks), table.dtype))
