"""Decides whether a result is right, so that no wrong answer gets a time.

A kind of workload listed in `LAWS` is random, and is checked against its distribution. Any other
must match NumPy's first spelling, unless `RULES` has a check of its own for it.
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
    "sample_masked": lambda logits, mask: _softmax(logits) * mask,
    "sample_packed": lambda logits, mask: _softmax(logits) * mask,
    "replay": lambda weights, draws: weights,
    "uniform": lambda true, draws, n: np.ones(n),
    "log_uniform": lambda true, draws, n: _inclusion(_log_uniform(n), draws),
    "unigram": lambda weights, draws: weights,
}
DISTINCT = {"sample_distinct", "uniform", "log_uniform"}


def _by_key(columns: Iterable[ArrayLike]) -> Array:
    """The last column, in the order of the keys before it."""
    *keys, last = map(np.asarray, columns)
    return last[np.lexsort(keys)]


def _as_words(column: ArrayLike) -> Array:
    """Each key as a row of integers, whichever library holds it."""
    keys = np.asarray(column)
    if keys.dtype.kind in "UO" and isinstance(keys[0], str):
        return keys.astype("S24").view(np.uint64).reshape(len(keys), -1)
    if keys.dtype.kind == "O":
        keys = np.array([time.to_datetime64() for time in keys])
    return keys.astype("M8[s]" if keys.dtype.kind == "M" else int).view(np.uint64)[:, None]


def _by_hashed_key(columns: Iterable[ArrayLike]) -> Array:
    """As `_by_key`, in the order of a hash, since millions of strings take long to sort."""
    *keys, last = columns
    hashes = np.zeros(len(last), np.uint64)
    for word in np.hstack([_as_words(key) for key in keys]).T:
        hashes = (hashes ^ hashes >> 29 ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(last)[hashes.argsort()]


def _by_first_appearance(codes: ArrayLike) -> Array:
    _, firsts, dense = np.unique(codes, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[dense]


# Libraries list their groups in different orders, which is mended outside the timing.
IN_ORDER: dict[str, Callable[..., Array]] = {
    "key_counts": _by_key,
    "two_key_mean": _by_key,
    "frame_groups": _by_hashed_key,
    "key_codes": _by_first_appearance,
    "max_argmax": lambda pair: np.stack(pair, dtype=np.float64),
}


def _require_uniform(quantiles: Array) -> None:
    spread = SIGMAS / np.sqrt(12 * quantiles.size)
    require(abs(quantiles.mean() - 0.5) < spread, "the draws follow another law")


def _check_neighbours(drawn: Array, weights: Array, offsets: Array) -> None:
    starts, ends = offsets[:-1], offsets[1:]
    held = starts < ends
    require(np.array_equal(drawn != -1, held), "only an empty segment gives -1")
    drawn, starts, ends = drawn[held], starts[held], ends[held]
    require(((starts <= drawn) & (drawn < ends)).all(), "a draw is outside its segment")
    order = np.lexsort((weights, np.repeat(starts, ends - starts)))
    sums, ranks = np.r_[0, weights[order].cumsum(dtype=float)], order.argsort()[drawn]
    _require_uniform(
        (sums[ranks] + weights[drawn] / 2 - sums[starts]) / (sums[ends] - sums[starts])
    )


def _check_distinct_neighbours(drawn: Array, weights: Array, offsets: Array) -> None:
    _check_neighbours(drawn[:, 0], weights, offsets)
    rows, _ = np.nonzero(drawn >= 0)
    made = drawn[drawn >= 0]
    require(len(np.unique(made)) == len(made), "a draw repeats")
    require(np.array_equal(offsets.searchsorted(made, "right") - 1, rows), "a draw strays")


def _check_unseen(drawn: Array, seen: Array, offsets: Array, n: int, draws: int) -> None:
    users = np.arange(len(offsets) - 1)
    require(drawn.shape == (len(users), draws), f"shape {drawn.shape}")
    taken = np.repeat(users, np.diff(offsets)) * n + seen
    require(not np.isin(users[:, None] * n + drawn, taken).any(), "a draw is in its history")
    _require_uniform((drawn + 0.5) / n)


def _check_resampled(drawn: Array, weights: Array) -> None:
    expected = weights * (len(weights) / weights.sum())
    error = np.abs(np.bincount(drawn, minlength=len(weights)) - expected)
    require(error.max() < 1.001, "a count is neither the floor nor the ceiling of its share")


# Each takes the result and the workload's inputs.
RULES: dict[str, Callable[..., None]] = {
    "neighbours": _check_neighbours,
    "distinct_neighbours": _check_distinct_neighbours,
    "unseen": _check_unseen,
    "resample": _check_resampled,
}
