"""Reductions and softmax over the values that share a segment id."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cyops._core.segment import api as _segment

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from cyops._types import Array, Mode, SegmentOp


def segment_reduce(
    values: ArrayLike,
    segment_ids: ArrayLike,
    num_segments: int | None = None,
    op: SegmentOp = "sum",
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: int | None = None,
    gather: ArrayLike | None = None,
    scale: ArrayLike | None = None,
    fill_value: ArrayLike | None = None,
    skipna: bool = False,
    ddof: int = 0,
    dtype: DTypeLike | None = None,
) -> Array:
    """Reduce the values that share a segment id. Floats accumulate in float64.

    Parameters
    ----------
    values : array_like
    segment_ids : array_like of int or bool
        Covers the axes of `values` from `axis` on, and need not be sorted.
    num_segments : int
        The length of the axis that replaces those. By default, the largest id plus 1.
    op : str
        ======================= ================== =======================================
        op                      dtype              empty segment
        ======================= ================== =======================================
        sum, prod               as ``np.sum``      0, 1
        count                   int64              0
        mean, var, std          as ``np.mean``     NaN
        min, max                that of `values`   +inf, -inf; the extremes for integers
        argmin, argmax          int64              -1
        logsumexp               as ``np.mean``     -inf
        ======================= ================== =======================================

        argmin and argmax give a flat position in `segment_ids`: the first on a tie, or the first
        NaN. Only sum, prod, count and mean take complex values.
    axis, mode, ignore, gather, scale
        As in `scatter_add`. Only sum takes `scale`.
    fill_value : array_like
        Broadcasts to the result, and replaces that of an empty segment.
    skipna : bool
        Leave NaNs out. Otherwise they propagate.
    ddof : int
        var and std divide by the count less this, and are NaN if that is not positive.
    dtype : data-type
        The result is converted to this once, from the accumulator.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> segment_reduce([-7.0, -3.0, -5.0], [0, 0, 2], op="max")
    array([ -3., -inf,  -5.])
    >>> segment_reduce([1, 100, 4], [1, -1, 1], op="mean", ignore=-1, fill_value=0)
    array([0. , 2.5])
    """
    return _segment.segment_reduce(
        values, segment_ids, num_segments, op, axis, mode, ignore, gather, scale, fill_value,
        skipna, ddof, dtype,
    )  # fmt: skip


def segment_softmax(
    scores: ArrayLike,
    segment_ids: ArrayLike,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: int | None = None,
    log: bool = False,
) -> Array:
    """Softmax among the scores that share a segment id.

    A skipped entry or a score of -inf gets 0. NaN or +inf makes the rest of its segment NaN.

    Parameters
    ----------
    scores : array_like of real numbers
    segment_ids, num_segments, axis, mode, ignore
        As in `segment_reduce`.
    log : bool
        Give the logarithms, which do not underflow.

    Returns
    -------
    ndarray
        With the shape of `scores`, and the dtype of their ``np.mean``.

    Examples
    --------
    >>> segment_softmax([1000.0, 5.0, 1000.0], [0, 1, 0])
    array([0.5, 1. , 0.5])
    """
    return _segment.segment_softmax(scores, segment_ids, num_segments, axis, mode, ignore, log)
