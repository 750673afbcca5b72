"""Reductions, scans and softmax over segments, which are given as ids or as offsets."""

from __future__ import annotations

from typing import TYPE_CHECKING, overload

from cyops._core.segment import api as _segment

if TYPE_CHECKING:
    from typing import Any, Unpack

    from numpy.typing import ArrayLike

    from cyops._types import (
        Array,
        Ignore,
        Indices,
        Mode,
        ReduceOptions,
        ScanOp,
        SegmentOp,
        SegmentOps,
        Sizes,
    )


@overload
def segment_reduce(
    values: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    op: SegmentOp = "sum",
    **options: Unpack[ReduceOptions],
) -> Array: ...
@overload
def segment_reduce(
    values: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    op: SegmentOps = ...,
    **options: Unpack[ReduceOptions],
) -> tuple[Array, ...]: ...
def segment_reduce(
    values: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    op: SegmentOp | SegmentOps = "sum",
    *,
    offsets: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    q: ArrayLike | None = None,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    gather: ArrayLike | None = None,
    scale: ArrayLike | None = None,
    fill_value: Any = None,
    skipna: bool = False,
    ddof: int = 0,
    dtype: Any = None,
) -> Array | tuple[Array, ...]:
    """Reduce the values of each segment. Floats accumulate in float64.

    Parameters
    ----------
    values : array_like
    segment_ids : array_like of int or bool, or a tuple of them
        Covers the axes of `values` from `axis` on, and need not be sorted. With a tuple as
        `num_segments`, it is a tuple of keys that broadcast together.
    num_segments : int, or a tuple of int
        The length of the axis that replaces those, or of one axis for each key. By default, the
        largest id plus 1.
    op : str, or a tuple of str
        A tuple gives a tuple of results, from one pass over the values.

        ======================= ================== =======================================
        op                      dtype              empty segment
        ======================= ================== =======================================
        sum, prod               as ``np.sum``      0, 1
        count                   int64              0
        mean, var, std          as ``np.mean``     NaN
        min, max                that of `values`   +inf, -inf; the extremes for integers
        argmin, argmax          int64              -1
        first, last             that of `values`   NaN; 0 for integers
        median, quantile        as ``np.mean``     NaN
        logsumexp               as ``np.mean``     -inf
        ======================= ================== =======================================

        argmin and argmax give a flat position among the entries: the first on a tie, or the first
        NaN. Only sum, prod, count and mean take complex values. Times take all but prod, var, std
        and logsumexp, and datetime64 has no sum. NaT acts as NaN, and stands in an empty segment.
    offsets : array_like of int
        In place of `segment_ids`: segment j is ``offsets[j]:offsets[j + 1]`` along `axis`, or
        along `gather`. They never decrease. Entries outside them are skipped.
    weights : array_like
        For sum, count, mean, var and std: each value counts that many times, and not at all for
        0. They are finite and non-negative: one for each entry, or of the values' full rank.
        The count is then float64, and so are the results of integers.
    q : float, or a vector of them
        For quantile, from 0 to 1, with NumPy's linear rule. A vector adds a first axis.
    axis, mode, ignore, gather, scale
        As in `scatter_add`. `mode` and `ignore` go only with ids, and `scale` only with sum.
    fill_value : array_like
        Broadcasts to the result, and replaces that of an empty segment.
    skipna : bool
        Leave NaN and NaT out. Otherwise they propagate.
    ddof : int
        var and std divide by the count less this, and are NaN if that is not positive.
    dtype : data-type
        The result is converted to this once, from the accumulator. With several ops, it and
        `fill_value` are each None, or a tuple with an item or None for each op.

    Returns
    -------
    ndarray, or a tuple of them

    Examples
    --------
    >>> segment_reduce([-7.0, -3.0, -5.0], [0, 0, 2], op="max")
    array([ -3., -inf,  -5.])
    >>> segment_reduce([1, 100, 4], [1, -1, 1], op="mean", ignore=-1, fill_value=0)
    array([0. , 2.5])
    >>> segment_reduce([4, 5, 9, 6], offsets=[0, 3, 4], op=("count", "median"))
    (array([3, 1]), array([5., 6.]))
    """
    return _segment.segment_reduce(
        values, segment_ids, num_segments, op, offsets, weights, q, axis, mode, ignore, gather,
        scale, fill_value, skipna, ddof, dtype,
    )  # fmt: skip


def segment_softmax(
    scores: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    *,
    offsets: ArrayLike | None = None,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    log: bool = False,
) -> Array:
    """Softmax among the scores of each segment.

    A skipped entry or a score of -inf gets 0. NaN or +inf makes the rest of its segment NaN.

    Parameters
    ----------
    scores : array_like of real numbers
    segment_ids, num_segments, offsets, axis, mode, ignore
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
    return _segment.segment_softmax(
        scores, segment_ids, num_segments, offsets, axis, mode, ignore, log
    )


def segment_scan(
    values: ArrayLike,
    segment_ids: Indices | None = None,
    num_segments: Sizes = None,
    op: ScanOp = "sum",
    *,
    offsets: ArrayLike | None = None,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    skipna: bool = False,
) -> Array:
    """Give each entry the reduction of its segment's entries up to itself, in input order.

    A skipped entry, or one with nothing so far, gets the result of an empty segment.

    Parameters
    ----------
    values : array_like
    segment_ids, num_segments, offsets, axis, mode, ignore
        As in `segment_reduce`.
    op : {"sum", "prod", "count", "min", "max", "last"}
        With the dtypes and the accumulators of `segment_reduce`.
    skipna : bool
        NaN and NaT add nothing, and get the result so far. So last fills forward.

    Returns
    -------
    ndarray
        With the shape of `values`.

    Examples
    --------
    >>> segment_scan([1, 10, 2, 20], [0, 1, 0, 1])
    array([ 1, 10,  3, 30])
    >>> segment_scan([7, np.nan, np.nan, 8], offsets=[0, 2, 4], op="last", skipna=True)
    array([ 7.,  7., nan,  8.])
    """
    return _segment.segment_scan(
        values, segment_ids, num_segments, op, offsets, axis, mode, ignore, skipna
    )


def segment_sort(
    segment_ids: ArrayLike,
    num_segments: int | None = None,
    *,
    mode: Mode = "raise",
    ignore: int | None = None,
) -> tuple[Array, Array]:
    """Sort the positions of a vector of ids by segment, stably and in linear time.

    Parameters
    ----------
    segment_ids, num_segments, mode, ignore
        As in `segment_reduce`. Skipped entries are left out.

    Returns
    -------
    order, offsets : ndarray of int64
        ``order[offsets[j]:offsets[j + 1]]`` lists the positions of segment j in input order.

    Examples
    --------
    >>> segment_sort([2, 0, 2, -1, 0], ignore=-1)
    (array([1, 4, 0, 2]), array([0, 2, 2, 4]))
    """
    return _segment.segment_sort(segment_ids, num_segments, mode, ignore)
