"""Candidate sampling under TensorFlow's function names and arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cyops._core.base.ext import check_labels, check_memory, read_labels, read_size
from cyops._core.candidates.ext import accidental_hits
from cyops._core.rng.ext import entropy_of
from cyops._samplers import (
    Candidates,
    LogUniformSampler,
    UniformSampler,
    UnigramSampler,
    _read_weights,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from cyops._types import Array, Seed


class AccidentalHits(NamedTuple):
    """Where a sampled class is a true one, and what to add to those logits."""

    indices: NDArray[np.int32]
    ids: NDArray[np.int64]
    weights: NDArray[np.float32]


AccidentalHits.__module__ = "cyops"


def all_candidate_sampler(
    true_classes: ArrayLike, num_true: int, num_sampled: int, unique: bool, seed: Seed = None
) -> Candidates:
    """Give every id below `num_sampled`, with counts of 1: a sampled loss becomes the full one.

    Examples
    --------
    >>> all_candidate_sampler([[1]], 1, 3, True).sampled_candidates
    array([0, 1, 2])
    """
    labels = _read_true_classes(true_classes, num_true)
    count = read_size(num_sampled, "num_sampled")
    entropy_of(seed)  # unused, but held to the same rules as in the other samplers
    check_memory(12.0 * count, "num_sampled is {}", count)
    check_labels(labels, "true_classes", count)
    return Candidates(
        np.arange(count, dtype=np.int64),
        np.ones(labels.shape, np.float32),
        np.ones(count, np.float32),
    )


def uniform_candidate_sampler(
    true_classes: ArrayLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: Seed = None,
) -> Candidates:
    """`UniformSampler.sample`, for `true_classes` of shape ``(batch, num_true)``.

    Examples
    --------
    >>> uniform_candidate_sampler([[3]], 1, 2, True, 8).true_expected_count
    array([[0.25]], dtype=float32)
    """
    labels = _read_true_classes(true_classes, num_true)
    return UniformSampler(range_max).sample(labels, num_sampled, unique=unique, seed=seed)


def log_uniform_candidate_sampler(
    true_classes: ArrayLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: Seed = None,
) -> Candidates:
    """`LogUniformSampler.sample`, for `true_classes` of shape ``(batch, num_true)``.

    Examples
    --------
    >>> log_uniform_candidate_sampler([[0]], 1, 4, False, 3).true_expected_count
    array([[2.]], dtype=float32)
    """
    labels = _read_true_classes(true_classes, num_true)
    return LogUniformSampler(range_max).sample(labels, num_sampled, unique=unique, seed=seed)


def fixed_unigram_candidate_sampler(
    true_classes: ArrayLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    *,
    unigrams: ArrayLike,
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    seed: Seed = None,
) -> Candidates:
    """`UnigramSampler.sample`, for `true_classes` of shape ``(batch, num_true)``.

    The reserved ids are weights of 0 before `unigrams`, and `range_max` counts them. Each call
    builds a table, so in a loop keep a `UnigramSampler` instead.

    Examples
    --------
    >>> sample = fixed_unigram_candidate_sampler(
    ...     [[0]], 1, 2, False, 2, unigrams=[7], num_reserved_ids=1
    ... )
    >>> sample.sampled_candidates
    array([1, 1])
    """
    labels = _read_true_classes(true_classes, num_true)
    weights = _read_weights(unigrams, "unigrams")
    reserved = read_size(num_reserved_ids, "num_reserved_ids")
    size = read_size(range_max, "range_max")
    if weights.shape != (size - reserved,):
        raise ValueError(
            f"range_max is {size} and num_reserved_ids {reserved}, so unigrams must have shape "
            f"({size - reserved},), not {weights.shape}"
        )
    if not weights.any():
        raise ValueError("unigrams must hold a positive weight, but are empty or all zero")
    check_memory(24.0 * size, "range_max is {}", size)
    sampler = UnigramSampler(np.concatenate([np.zeros(reserved), weights]), distortion)
    return sampler.sample(labels, num_sampled, unique=unique, seed=seed)


def compute_accidental_hits(
    true_classes: ArrayLike, sampled_candidates: ArrayLike, num_true: int | None = None
) -> AccidentalHits:
    """Find the sampled classes that are true ones, so that a loss can mask their logits.

    Parameters
    ----------
    true_classes : array_like of int
        Of shape ``(batch, num_true)`` or ``(batch,)``.
    sampled_candidates : array_like of int
        Of shape ``(num_sampled,)``.
    num_true : int
        If given, it is checked against the shape.

    Returns
    -------
    AccidentalHits
        The row of each hit, its position in `sampled_candidates`, and a weight of ``-FLT_MAX``.
        Each pair is listed once, sorted by row and then by position.

    Examples
    --------
    >>> hits = compute_accidental_hits([7, 2], [2, 5, 7, 2])
    >>> hits.indices, hits.ids
    (array([0, 1, 1], dtype=int32), array([2, 0, 3]))
    """
    labels = read_labels(true_classes, "true_classes")
    if labels.ndim == 1:
        labels = labels[:, None]
    if num_true is not None or labels.ndim != 2:
        _read_true_classes(labels, 1 if num_true is None else num_true)
    sampled = read_labels(sampled_candidates, "sampled_candidates")
    if sampled.ndim != 1:
        raise ValueError(f"sampled_candidates has shape {sampled.shape}, but must have one axis")
    return AccidentalHits(*accidental_hits(labels, sampled))


def _read_true_classes(true_classes: ArrayLike, num_true: int) -> Array:
    labels = read_labels(true_classes, "true_classes")
    width = read_size(num_true, "num_true")
    if labels.ndim != 2 or labels.shape[1] != width:
        raise ValueError(
            f"true_classes has shape {labels.shape}, but must have shape (batch, num_true), with "
            f"num_true = {width}"
        )
    return labels
