"""Decides whether a result is right, so that no wrong answer gets a time.

A kind of workload listed in `LAWS` is random, and is checked against its distribution. Any other
must match NumPy's first spelling.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from .inputs import Array

# Wide enough for a long sum that is rounded at each step, in any order.
TOLERANCE = {16: 5e-2, 32: 1e-3, 64: 1e-9}
SIGMAS = 5


class WrongResultError(Exception):
    """A contender's result failed its check."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise WrongResultError(message)


def check_equal(result: Array, expected: Array) -> None:
    require(result.shape == expected.shape, f"shape {result.shape}, not {expected.shape}")
    if np.array_equal(result, expected):
        return
    require(expected.dtype.kind in "fc", "integers differ from NumPy's")
    rtol = TOLERANCE[np.finfo(expected.dtype).bits]
    # A sum that cancels keeps the error of its terms.
    atol = rtol / 100 * np.abs(expected[np.isfinite(expected)]).mean(dtype=np.float64)
    close = np.allclose(result, expected, rtol=rtol, atol=max(atol, rtol / 1000), equal_nan=True)
    require(close, "values differ from NumPy's")


def check_draws(draws: Array, quantiles: Array, per_row: int, distinct: bool) -> None:
    """Test the draws' number, their support, and the mean of their `mid_quantiles`."""
    table = np.atleast_2d(quantiles)
    rows, classes = table.shape
    require(draws.size == rows * per_row, f"{draws.size} draws, not {rows * per_row}")
    require(draws.min() >= 0 and draws.max() < classes, "a draw is out of range")
    require(not distinct or np.unique(draws).size == draws.size, "a draw is repeated")
    mean = np.take_along_axis(table, draws.reshape(rows, per_row), axis=1).mean()
    require(not np.isnan(mean), "a draw has no chance under the law")
    require(abs(mean - 0.5) < SIGMAS / np.sqrt(12 * draws.size), "the draws follow another law")


def mid_quantiles(weights: Array) -> Array:
    """For each class, the mass of likelier ones plus half its own; NaN if it has none.

    Under the law this has mean 1/2 and variance at most 1/12, and it moves as soon as a sampler
    is too greedy or too flat.
    """
    chances = weights / weights.sum(axis=-1, keepdims=True)
    return np.where(chances > 0, _mass_ahead(chances) + chances / 2, np.nan)


def _mass_ahead(chances: Array) -> Array:
    order = np.argsort(-chances)
    running = np.empty_like(chances)
    np.put_along_axis(running, order, np.take_along_axis(chances, order, -1).cumsum(-1), -1)
    return running - chances


def _softmax(logits: Array, **_: object) -> Array:
    weights = np.exp(logits, dtype=np.float64)
    return weights / weights.sum(axis=-1, keepdims=True)


def _nucleus(logits: Array, p: float) -> Array:
    chances = _softmax(logits)
    # The slack allows for peers that keep their running sums in float32.
    return chances * (_mass_ahead(chances) < p + 1e-3)


def _inclusion(chances: Array, draws: int) -> Array:
    """Each class's chance to be among `draws` distinct ones, by Rosén's approximation."""
    tries = float(draws)
    while (included := -np.expm1(-tries * chances)).sum() < 0.999 * draws:
        tries *= draws / included.sum()
    return included


def _log_uniform(n: int) -> Array:
    return np.log1p(1 / np.arange(1, n + 1)) / np.log1p(n)


# Each class's weight among the draws, from the workload's inputs.
LAWS: dict[str, Callable[..., Array]] = {
    "sample_one": _softmax,
    "sample_rows": _softmax,
    "sample_many": _softmax,
    "sample_top_p": _nucleus,
    "sample_distinct": lambda logits, draws: _inclusion(_softmax(logits), draws),
    "uniform": lambda true, draws, n: np.ones(n),
    "log_uniform": lambda true, draws, n: _inclusion(_log_uniform(n), draws),
    "unigram": lambda weights, draws: weights,
}
DISTINCT = {"sample_distinct", "uniform", "log_uniform"}


def _by_key(columns: Iterable[ArrayLike]) -> Array:
    """The last column, in the order of the keys before it."""
    *keys, last = map(np.asarray, columns)
    return last[np.lexsort(keys)]


def _by_first_appearance(codes: ArrayLike) -> Array:
    _, firsts, dense = np.unique(codes, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[dense]


# Libraries list their groups in different orders, which is mended outside the timing.
IN_ORDER: dict[str, Callable[..., Array]] = {
    "key_counts": _by_key,
    "two_key_mean": _by_key,
    "key_codes": _by_first_appearance,
}
