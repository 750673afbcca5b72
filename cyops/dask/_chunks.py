"""Runs a kernel on the matching chunks of Dask arrays, and tells it where they lie."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
import uuid
from typing import TYPE_CHECKING, Any, NamedTuple

import dask.array as da
import numpy as np
from dask import is_dask_collection
from dask.base import tokenize

from cyops._core.base import errors
from cyops._core.base.ext import convert_result, read_array, refuse_foreign
from cyops._core.base.shapes import agree, broadcast_shape, check_broadcast
from cyops.dask import _limbs

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence

    from numpy.typing import DTypeLike

    from cyops._types import Array, DType


class Origin(NamedTuple):
    block: tuple[int, ...]
    starts: tuple[float, ...]  # NaN after a chunk of unknown size


@contextlib.contextmanager
def located(origin: Origin, axis: int = 0) -> Iterator[None]:
    """Move the position in an error, which starts at `axis`, from the chunk to the whole array."""
    try:
        yield
    except (IndexError, OverflowError, TypeError, ValueError) as error:
        position = errors.position_of(error)
        if position and math.isnan(sum(origin.starts)):
            error.args = (f"{error} (counted from the start of chunk {origin.block})",)
        elif position:
            errors.move(error, map(operator.add, position, origin.starts[axis:]))
        raise


def is_lazy(value: object) -> bool:
    return is_dask_collection(value) or (isinstance(value, np.memmap) and value.ndim > 0)


def _from_file(mapped: Array, read: Callable[[Array], Array]) -> da.Array:
    """Each chunk is a view, where Dask's `from_array` would copy and hash the whole file."""
    meta, name = read(mapped[:0]), f"memmap-{uuid.uuid4().hex}"
    chunks = da.core.normalize_chunks("auto", mapped.shape, dtype=meta.dtype)
    blocks = np.ndindex(*map(len, chunks))
    graph = {
        (name, *block): (read, mapped[place])
        for block, place in zip(blocks, da.core.slices_from_chunks(chunks), strict=True)
    }
    return da.Array(graph, name, chunks, meta=meta)


def token_of(value: object) -> str:
    """Dask's own token of an array omits its strides, and runs its strings together."""
    if not isinstance(value, np.ndarray):
        return str(tokenize(value))
    return uuid.uuid4().hex if value.dtype.hasobject else str(tokenize(value, value.strides))


def lazy(value: Any, name: str, read: Callable[[Any, str], Array] = read_array) -> da.Array:
    if da.Array is not da.core.Array:
        raise NotImplementedError(
            "cyops.dask builds task graphs, which Dask's arrays do not take under the setting "
            "array.query-planning; turn that off before dask.array is imported"
        )
    if is_dask_collection(value):
        array = da.asarray(value)
        refuse_foreign(value._meta if isinstance(value, da.Array) else None, name, False)
    elif is_lazy(value) and value.size:
        array = _from_file(np.asarray(value), lambda part: read(part, name))
    else:
        given = read(value, name)  # Dask cannot choose a size of chunk for what has no fixed width
        chunks = -1 if given.dtype.hasobject else "auto"
        array = da.from_array(given, chunks, name=f"array-{token_of(given)}")
    # Dask takes an axis of length 0 or 1 for one chunk when it aligns arrays, so make it one.
    if array.size == 0:
        return da.zeros(array.shape, dtype=array.dtype, chunks=-1)
    return array.rechunk({d: 1 for d, length in enumerate(array.shape) if length == 1})


def empty_like(array: da.Array | None, dtype: DTypeLike | None = None, ndim: int = 0) -> Any:
    """A stand-in on which a kernel checks its arguments, and shows the dtype of its result."""
    if array is None:
        return None
    return np.zeros((0,) * (ndim or array.ndim), array.dtype if dtype is None else dtype)


def stretch(value: object, name: str, shape: Sequence[float]) -> da.Array:
    """The value at the rank of `shape`. Axes of length 1 are left for the kernel to broadcast."""
    given = lazy(value, name)
    check_broadcast(name, given.shape, shape)
    return given[(None,) * (len(shape) - given.ndim)]


def broadcast(arrays: Sequence[da.Array], name: str) -> list[da.Array]:
    """At one shape. A chunk of unknown size cannot be stretched to."""
    shape = broadcast_shape([array.shape for array in arrays], name)
    if math.isnan(sum(shape)) and not all(agree(array.shape, shape) for array in arrays):
        raise ValueError(
            f"{name} must be broadcast, but has chunks of unknown size; call compute_chunk_sizes()"
        )
    return [a if agree(a.shape, shape) else da.broadcast_to(a, shape) for a in arrays]


def key_at(array: da.Array | None, block: Sequence[int]) -> Any:
    """The key of a chunk in the graph. An axis of one chunk broadcasts."""
    if array is None:
        return None
    return array.name, *(at if n > 1 else 0 for at, n in zip(block, array.numblocks, strict=True))


def check_unknown(blocks: Sequence[Array], unchecked: Sequence[tuple[int, int]]) -> None:
    if any(blocks[number].shape[d] != blocks[0].shape[d] for number, d in unchecked):
        raise ValueError("the arrays have chunks of unknown size, which do not match")


def _origin(starts: Sequence[Array], block: tuple[int, ...]) -> Origin:
    return Origin(block, tuple(start[at] for start, at in zip(starts, block, strict=True)))


class Grid:
    """Arrays of one rank, cut into matching chunks. The first stays whole on the axes `whole`."""

    def __init__(self, arrays: Sequence[da.Array | None], whole: Sequence[int] = ()) -> None:
        first: da.Array = arrays[0]
        axes = tuple(range(first.ndim))
        first = first.rechunk({d: -1 for d in whole if first.numblocks[d] > 1})
        pairs = [first, tuple(~d if d in whole else d for d in axes)]
        for array in arrays[1:]:
            pairs += [array, None if array is None else axes]
        sizes, self.arrays = da.core.unify_chunks(*pairs, warn=False)
        self.chunks = [sizes.get(d) or sizes[~d] for d in axes]
        starts = [np.cumsum([0.0, *sizes]) for sizes in self.chunks]
        self.origin = functools.partial(_origin, starts)
        # Where a length is unknown, a chunk of one must not pass for a broadcast.
        self.unchecked = [
            (number, d)
            for number, array in enumerate(self.arrays)
            for d in axes
            if array is not None and math.isnan(array.shape[d]) and d not in whole
        ]

    def map(
        self,
        kernel: Callable[..., Array],
        dtype: DTypeLike,
        resized: Mapping[int, int],
        new_axis: int = 0,
        new_lengths: Sequence[int] = (),
    ) -> da.Array:
        """``kernel(origin, *chunks)``, whose result has other lengths on the `resized` axes."""
        chunks = [(resized[d],) * len(c) if d in resized else c for d, c in enumerate(self.chunks)]
        chunks[new_axis:new_axis] = [(length,) for length in new_lengths]
        new = list(range(new_axis, new_axis + len(new_lengths)))
        unchecked, origin = self.unchecked, self.origin

        def task(*blocks: Any, block_id: tuple[int, ...]) -> Array:
            check_unknown(blocks, unchecked)
            block = tuple(at for d, at in enumerate(block_id) if d not in new)
            return kernel(origin(block), *blocks)

        meta = np.zeros((0,) * len(chunks), dtype)
        return da.map_blocks(
            task,
            *self.arrays,
            chunks=chunks,
            new_axis=new or None,
            meta=meta,
            token=kernel.__name__,
        )

    def total(
        self,
        kernel: Callable[..., Array],
        dtype: DTypeLike,
        axes: tuple[int, ...],
        lengths: Sequence[int],
    ) -> da.Array:
        """The sum over the chunks, for a kernel that replaces consecutive `axes` by `lengths`."""

        def reduce_chunk(origin: Origin, *blocks: Array | None) -> Array:
            return np.expand_dims(kernel(origin, *blocks), axes)

        parts = self.map(reduce_chunk, dtype, dict.fromkeys(axes, 1), axes[-1] + 1, lengths)
        return da.reduction(parts, _quiet_sum, _quiet_sum, axes, dtype=dtype, name="sum")

    def count(
        self,
        kernel: Callable[..., Array],
        own: DType,
        dtype: DType | None,
        axes: tuple[int, ...],
        lengths: Sequence[int],
    ) -> da.Array:
        """As `total`, for a kernel whose last array is any weights. No sum of integers wraps."""
        wanted = own if dtype is None else dtype
        if self.arrays[-1] is None or own.kind not in "iu":
            totals = self.total(kernel, own, axes, lengths)
            return totals.map_blocks(convert_result, wanted, meta=empty_like(totals, wanted))
        first, axis = axes[0], axes[0] + len(lengths)

        def in_limbs(origin: Origin, *blocks: Any) -> Array:
            add_up = functools.partial(kernel, origin, *blocks[:-1])
            return _limbs.sum_in_limbs(add_up, blocks[-1], axis)

        limbs = self.total(in_limbs, np.int64, axes, [*lengths, 2])
        meta = empty_like(limbs, wanted, limbs.ndim - 1)
        return limbs.map_blocks(
            _limbs.finish, first, len(lengths), own, dtype, drop_axis=axis, meta=meta
        )


def _quiet_sum(parts: Array, axis: tuple[int, ...], keepdims: bool) -> Any:
    with np.errstate(all="ignore"):
        return np.sum(parts, axis, keepdims=keepdims)
