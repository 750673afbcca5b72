"""What the tasks of a reduction do: summarise chunks as states, merge those, and finish them."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from cyops._core.base.ext import convert_result, read_array
from cyops._core.segment.ext import Partial, segment_numbers
from cyops.dask._chunks import Origin, check_unknown, located

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cyops._types import Array, DType, Ignore, Mode, SegmentOps

Keys: TypeAlias = Callable[[], tuple["Array", ...]]  # makes the ids of one chunk

_SPLIT_SEGMENT = (
    "median and quantile need each segment within one chunk, but segment {segment} lies in several;"
    " pass values.rechunk({chunks}) and gather as one chunk, or chunks that end where segments do"
)
_UNKNOWN_CHUNK = 1 << 40  # the room in the positions for a chunk of unknown size


class Summary(NamedTuple):
    """The states of the segments that some entries belong to."""

    held: Array  # their rising numbers
    table: Array
    quantiles: Array | None
    before: tuple[int, ...]  # the chunk's other axes
    after: tuple[int, ...]


class Chunk(NamedTuple):
    origin: Origin
    keys: Keys | None  # unless they are among the chunk's arrays


def is_ranked(ops: Sequence[str]) -> bool:
    return "median" in ops or "quantile" in ops


def held_among(numbers: Array) -> tuple[Array, Array]:
    """The numbers that occur, but for negative ones, and each entry's place among them or -1."""
    high = int(numbers.max(initial=-1))
    low = int(numbers.min(initial=high, where=numbers >= 0))
    if high - low > 4 * numbers.size:
        held = np.unique(numbers[numbers >= 0])
        return held, np.where(numbers < 0, -1, held.searchsorted(numbers))
    low = max(low, 0)
    above = np.maximum(numbers - low, -1)
    present = np.zeros(high - low + 2, bool)
    present[above] = True
    held = np.flatnonzero(present[:-1])
    if len(held) <= high - low:
        above = np.append(present[:-1].cumsum() - 1, -1)[above]
    return held + low, above


@dataclasses.dataclass(frozen=True)
class Reduction:
    """What all the tasks of one call share."""

    ops: SegmentOps
    sizes: tuple[int, ...]
    several: bool  # the keys are a tuple
    axes: tuple[int, ...]  # that the keys cover
    entries: tuple[float, ...]  # their shape
    mode: Mode
    ignore: Ignore
    dtype: DType
    factor: str | None  # "scale" or "weights"
    factor_dtype: DType | None
    unchecked: list[tuple[int, int]]  # as in Grid
    options: dict[str, Any]

    def numbers(self, keys: Sequence[Array]) -> Array:
        return segment_numbers(*self._keyed(keys, self.sizes), self.mode, self.ignore)

    def _keyed(self, keys: Sequence[Array], sizes: tuple[int, ...]) -> tuple[Any, Any]:
        return (tuple(keys), sizes) if self.several else (keys[0], sizes[0])

    def _partial(self, values: Array, ids: Any, sizes: Any, factors: Any, **more: Any) -> Partial:
        given = {name: factors if name == self.factor else None for name in ("scale", "weights")}
        more |= given | self.options
        return Partial(values, ids, sizes, self.ops, axis=self.axes[0], **more)

    def of_nothing(
        self, before: Sequence[int], sizes: Sequence[int], after: Sequence[int]
    ) -> Partial:
        shape, keys = (*before, 0, *after), (np.zeros(0, int),) * len(sizes)
        factors = np.zeros(shape, self.factor_dtype)
        return self._partial(np.zeros(shape, self.dtype), keys, tuple(sizes), factors)

    def summarise(self, band: range, chunks: Sequence[Chunk], arrays: Sequence[Any]) -> Summary:
        """Of the segments in the band."""
        parts = map(functools.partial(self._summarise, band), chunks, arrays)
        return functools.reduce(lambda a, b: self.merge([a, b], own=True), parts)

    def _summarise(self, band: range, chunk: Chunk, arrays: Sequence[Any]) -> Summary:
        check_unknown(arrays, self.unchecked)
        values, gather, factors, *keys = arrays
        own = tuple(slice(None) if d in self.axes else 0 for d in range(values.ndim))
        keys = list(chunk.keys()) if chunk.keys else [key[own] for key in keys]
        before, after = values.shape[: self.axes[0]], values.shape[self.axes[-1] + 1 :]
        if gather is not None:
            values, gather = values.squeeze(self.axes[1:]), gather[own]
        # A chunk of another dtype than its array declares would get other states.
        values = convert_result(read_array(values, "values"), self.dtype)
        factors = None if self.factor_dtype is None else convert_result(factors, self.factor_dtype)
        with located(chunk.origin, self.axes[0]):
            if len(band) == math.prod(self.sizes) <= keys[0].size // 4 and not is_ranked(self.ops):
                held, (ids, sizes) = np.arange(len(band)), self._keyed(keys, self.sizes)
                rules = {"mode": self.mode, "ignore": self.ignore}
            else:
                numbers = self.numbers(keys)
                numbers[(numbers < band.start) | (numbers >= band.stop)] = -1
                held, ids = held_among(numbers)
                sizes, rules = len(held), {}
            partial = self._partial(values, ids, sizes, factors, gather=gather, **rules)
            table, quantiles = partial.summarise(), partial.quantiles()
        for positions in partial.positions(table) if partial.placed else ():
            found = positions >= 0
            positions[found] = self._in_whole(positions[found], keys[0].shape, chunk.origin)
        return Summary(held, table, quantiles, before, after)

    def _in_whole(self, positions: Array, shape: tuple[int, ...], origin: Origin) -> Any:
        if math.isnan(sum(self.entries)):  # only their order matters
            return positions + origin.block[self.axes[0]] * _UNKNOWN_CHUNK
        starts = [int(origin.starts[d]) for d in self.axes]
        places = tuple(map(np.add, np.unravel_index(positions, shape), starts))
        return np.ravel_multi_index(places, tuple(map(int, self.entries)))

    def merge(self, parts: Sequence[Summary], own: bool = False, held: Any = None) -> Summary:
        """With `own`, the first part may be overwritten. `held` has at least all their segments."""
        first = parts[0]
        numbers = np.concatenate([part.held for part in parts])
        if held is None:
            same = all(np.array_equal(part.held, first.held) for part in parts[1:])
            held = first.held if same else np.unique(numbers)
        partial = self.of_nothing(first.before, [len(held)], first.after)
        quantiles = partial.quantiles()
        if quantiles is not None:
            self.check_apart(numbers)
            for part in parts:
                at = (slice(None),) * (self.axes[0] + 1) + (held.searchsorted(part.held),)
                quantiles[at] = part.quantiles
        if len(first.held) == len(held):
            table, parts = first.table if own else first.table.copy(), parts[1:]
        else:
            table = partial.summarise()
        for part in parts:
            partial.merge(table, part.table, held.searchsorted(part.held))
        return first._replace(held=held, table=table, quantiles=quantiles)

    def check_apart(self, numbers: Array) -> None:
        """Each chunk has named its segments once."""
        numbers = np.sort(numbers)
        for segment in numbers[1:][numbers[1:] == numbers[:-1]]:
            chunks = dict.fromkeys(self.axes, -1)
            raise ValueError(_SPLIT_SEGMENT.format(segment=segment, chunks=chunks))

    def blank(self, before: tuple[int, ...], after: tuple[int, ...]) -> Summary:
        partial = self.of_nothing(before, [0], after)
        return Summary(np.zeros(0, int), partial.summarise(), partial.quantiles(), before, after)

    def finish(self, band: range, parts: Sequence[Summary], fills: Sequence[Any]) -> list[Array]:
        """The result of each op for the band, which is a stretch of the first key."""
        whole = parts[0]
        if len(parts) > 1 or len(whole.held) < len(band):
            whole = self.merge(parts, held=np.arange(band.start, band.stop))
        inner = math.prod(self.sizes[1:])
        sizes = (len(band) // inner if inner else self.sizes[0], *self.sizes[1:])
        partial = self.of_nothing(whole.before, sizes, whole.after)
        arrays, quantiles = partial.finish(whole.table), whole.quantiles
        if quantiles is not None:
            quantiles = quantiles.reshape(
                len(quantiles), *whole.before, *sizes, *whole.after
            ).copy()
        with located(Origin((), (band.start // max(inner, 1), *[0] * len(sizes)))):
            return [partial.deliver(k, arrays, quantiles, fill) for k, fill in enumerate(fills)]
