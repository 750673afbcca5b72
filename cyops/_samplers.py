"""Candidate samplers as objects: built once, then drawn from many times."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cyops._core.base.ext import check_weight_values, read_reals, read_size
from cyops._core.candidates import ext as candidates
from cyops._core.candidates.ext import Sampler, add_weights, set_weights
from cyops._core.categorical.ext import read_doubles

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike, NDArray

    from cyops._types import Array, Seed

_LARGEST_RANGE = 2**53
_PICKLE_FORMAT = 1


class Candidates(NamedTuple):
    """One sample of negatives, with the expected counts that correct a sampled loss."""

    sampled_candidates: NDArray[np.int64]
    true_expected_count: NDArray[np.float32]
    sampled_expected_count: NDArray[np.float32]


Candidates.__module__ = "cyops"


class CandidateSampler:
    """Base class of the samplers over ids ``0 .. range_max - 1``.

    Samplers can be pickled, and shared between threads.
    """

    __module__ = "cyops"  # pickles name the class by this, so it must outlive the file's name
    _sampler: Sampler

    def __init__(self) -> None:
        raise TypeError("CandidateSampler is a base class; use one of its subclasses")

    @property
    def range_max(self) -> int:
        """The number of ids."""
        return self._sampler.size

    def probability(self, ids: ArrayLike) -> NDArray[np.float64]:
        """Give the chance of each id in one draw.

        Examples
        --------
        >>> UnigramSampler([1, 0, 3]).probability([2, 1])
        array([0.75, 0.  ])
        """
        return candidates.weigh(self._sampler, ids, True)

    def draw(
        self,
        size: int | Sequence[int] | None = None,
        *,
        unique: bool = False,
        exclude: ArrayLike | None = None,
        offsets: ArrayLike | None = None,
        rows: ArrayLike | None = None,
        seed: Seed = None,
    ) -> Any:
        """Draw int64 ids.

        Parameters
        ----------
        size : int or tuple of int
            The result's shape. By default one id, as a scalar.
        unique : bool
            Draw without replacement along the last axis.
        exclude : array_like of int
            Ids that a row must not get, of shape ``size[:-1]`` or that and one more axis. A
            scalar, or an axis of length 1, serves every row. Ids out of range are padding. So
            ``draw(B, exclude=positives)`` is one row, which keeps every positive from every draw.
            To keep each example from its own positive, call ``draw((B, 1), exclude=positives)``.
        offsets : array_like of int
            Cuts a 1-D `exclude` into histories, sorted or not. Row r must not get
            ``exclude[offsets[rows[r]]:offsets[rows[r] + 1]]``.
        rows : array_like of int
            The history of each row, of shape ``size[:-1]``. By default each one in turn.
        seed : None, int, SeedSequence, Generator, BitGenerator or RandomState

        Examples
        --------
        >>> UniformSampler(2).draw((2, 3), exclude=[0, 1])
        array([[1, 1, 1],
               [0, 0, 0]])
        >>> UniformSampler(3).draw((2, 1), exclude=[2, 0, 1, 0], offsets=[0, 2, 4], rows=[1, 0])
        array([[2],
               [1]])
        """
        return candidates.draw(self._sampler, size, unique, exclude, offsets, rows, seed)

    def sample(
        self, true_classes: ArrayLike, num_sampled: int, *, unique: bool = True, seed: Seed = None
    ) -> Candidates:
        """Draw one set of negatives for a whole batch. It may contain true classes.

        Parameters
        ----------
        true_classes : array_like of int
            The ids, of any shape, whose expected counts are wanted too.
        num_sampled : int
        unique : bool
            If true, draw without replacement; the counts are then unbiased estimates of each
            id's chance to be in the sample. If false, they are ``num_sampled * probability``.
        seed : None, int, SeedSequence, Generator, BitGenerator or RandomState

        Examples
        --------
        >>> LogUniformSampler(6).sample([0, 3], 10, unique=False).true_expected_count.round(4)
        array([3.5621, 1.1467], dtype=float32)
        """
        return Candidates(
            *candidates.sample(self._sampler, true_classes, num_sampled, unique, seed)
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} over {self.range_max} ids>"

    def __getstate__(self) -> dict[str, Any]:
        attributes = {name: value for name, value in vars(self).items() if name != "_sampler"}
        return {"format": _PICKLE_FORMAT, "law": self._sampler.describe(), "attributes": attributes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _PICKLE_FORMAT:
            raise ValueError(f"this sampler has format {state['format']}, from a newer cyops")
        vars(self).update(state["attributes"], _sampler=Sampler(*state["law"]))


class UniformSampler(CandidateSampler):
    """Every id equally likely. `range_max` is 1 to 2**53, and costs no memory.

    Examples
    --------
    >>> UniformSampler(4).probability([0, 3])
    array([0.25, 0.25])
    """

    __module__ = "cyops"

    def __init__(self, range_max: int) -> None:
        self._sampler = Sampler("uniform", _read_range(range_max))


class LogUniformSampler(CandidateSampler):
    """Zipf's law for ids sorted by frequency: ``P(c) = ln((c + 2) / (c + 1)) / ln(range_max + 1)``.

    `range_max` is 1 to 2**53, and costs no memory.

    Examples
    --------
    >>> LogUniformSampler(3).probability([0, 1, 2]).round(2)
    array([0.5 , 0.29, 0.21])
    """

    __module__ = "cyops"

    def __init__(self, range_max: int) -> None:
        self._sampler = Sampler("log-uniform", _read_range(range_max))


class UnigramSampler(CandidateSampler):
    """``P(c)`` in proportion to ``weights[c] ** distortion``, at a constant cost for each draw.

    The weights are finite, non-negative and not all zero. A weight of 0 stays 0.

    Examples
    --------
    >>> UnigramSampler([1, 0, 9], distortion=0.5).probability([0, 1, 2])
    array([0.25, 0.  , 0.75])
    """

    __module__ = "cyops"

    def __init__(self, weights: ArrayLike, distortion: float = 1.0) -> None:
        given = _read_vector(weights)
        if not given.any():
            raise ValueError("weights must hold a positive weight, but are empty or all zero")
        self._sampler = Sampler("fixed", given.size, _distort(given, distortion))


class LearnedUnigramSampler(CandidateSampler):
    """``P(c)`` in proportion to a count that starts at 1, and that `update` adds to."""

    __module__ = "cyops"

    def __init__(self, range_max: int) -> None:
        self._sampler = Sampler("learned", _read_range(range_max), 1.0)

    def update(self, ids: ArrayLike, weights: ArrayLike | None = None) -> None:
        """Add 1, or non-negative weights that broadcast to `ids`, to the counts of `ids`.

        Examples
        --------
        >>> sampler = LearnedUnigramSampler(2)
        >>> sampler.update([1, 1])
        >>> sampler.probability([0, 1])
        array([0.25, 0.75])
        """
        add_weights(self._sampler, ids, weights)


class PrioritySampler(CandidateSampler):
    """``P(c)`` in proportion to a weight that `set` replaces, for prioritised replay.

    The weights are finite and non-negative, and so must their sum be. They may all be 0 until a
    draw or a probability is asked for. The chances depend on the present weights alone.

    Examples
    --------
    >>> sampler = PrioritySampler(np.zeros(3))
    >>> sampler.set([0, 2, 0], [5.0, 3.0, 1.0])
    >>> sampler.weights([0, 1, 2]), sampler.total
    (array([1., 0., 3.]), 4.0)
    """

    __module__ = "cyops"

    def __init__(self, weights: ArrayLike) -> None:
        given = _read_vector(weights)
        if not given.size:
            raise ValueError("weights is empty, but must have one for each id")
        self._sampler = Sampler("priority", given.size, given)

    @property
    def total(self) -> float:
        """The sum of the weights."""
        return self._sampler.total

    def weights(self, ids: ArrayLike) -> NDArray[np.float64]:
        """Give the weight of each id."""
        return candidates.weigh(self._sampler, ids, False)

    def set(self, ids: ArrayLike, weights: ArrayLike) -> None:
        """Replace the weights of `ids`, in O(log n) each. If an id is repeated, the last wins.

        The weights broadcast to `ids`. To other threads the change is one step.
        """
        set_weights(self._sampler, ids, weights)


def _read_vector(weights: ArrayLike) -> Array:
    given = _read_weights(weights, "weights")
    if given.ndim != 1:
        raise ValueError(f"weights has shape {given.shape}, but must have one axis")
    return given


def _read_range(range_max: int) -> int:
    size = read_size(range_max, "range_max")
    if not 1 <= size <= _LARGEST_RANGE:
        raise ValueError(f"range_max must be from 1 to 2**53, not {size}")
    return size


def _read_weights(weights: ArrayLike, name: str) -> Array:
    return check_weight_values(read_doubles(weights, name), name)


def _distort(weights: Array, distortion: float) -> Array:
    """The powers, scaled so that their sum cannot overflow and no positive one vanishes."""
    exponent = read_reals(distortion, "distortion")
    if exponent.ndim:
        raise ValueError(f"distortion must be a scalar, but has shape {exponent.shape}")
    power = float(exponent)
    if not np.isfinite(power):
        raise ValueError(f"distortion must be finite, not {power}")
    positive = weights > 0
    with np.errstate(all="ignore"):
        powers = np.where(positive, weights, 1) ** power
        if power != 1 and not 1e-300 < powers.min() <= powers.max() < np.inf:
            logs = np.log(weights)
            heaviest = logs[positive].max() if power > 0 else logs[positive].min()
            powers = np.exp(power * (logs - heaviest) + 600)
        powers[~positive] = 0
        # Scaling up lifts subnormals to full precision. Scale down no more than the sum needs.
        top = int(np.frexp(powers.max())[1])
        scaled = np.ldexp(powers, min(max(top, 900), 1020 - powers.size.bit_length()) - top)
    floored: Array = np.maximum(scaled, 5e-324, out=scaled, where=positive)
    return floored
