"""The likeliest classes of rows of logits."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from cyops._core.categorical.ext import likeliest

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


class TopLogprobs(NamedTuple):
    """Any class's log-probability is its logit less its row's `log_total`."""

    ids: NDArray[np.int64]
    logprobs: NDArray[np.float64]
    log_total: NDArray[np.float64]


TopLogprobs.__module__ = "cyops"


def top_logprobs(logits: ArrayLike, k: int) -> TopLogprobs:
    """Give each row's `k` likeliest classes, with their log-probabilities under the softmax.

    Parameters
    ----------
    logits : array_like of real numbers
        As in `categorical`, and with the same errors.
    k : int
        From 0 to the number of classes.

    Returns
    -------
    TopLogprobs
        `ids` has the likeliest first, and the lower id on a tie. `logprobs` is right to 1e-5.
        `log_total` has the batch shape.

    Examples
    --------
    >>> top = top_logprobs(np.log([1, 6, 3]), 2)
    >>> top.ids, np.exp(top.logprobs).round(5)
    (array([1, 2]), array([0.6, 0.3]))
    """
    return TopLogprobs(*likeliest(logits, k))
