"""The graph of a segment reduction, in which a chunk pays only for the segments that it holds.

The result is cut into bands of segments. Each band has its own tree over the chunks that reach it,
so it can be finished, and their memory freed, while other bands wait.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from typing import TYPE_CHECKING, Any, TypeAlias

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from cyops._core.base.ext import convert_value
from cyops.dask._chunks import Grid, key_at, lazy, stretch
from cyops.dask._partials import Chunk, Keys, Reduction, held_among, is_ranked

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cyops._types import Array

Block: TypeAlias = tuple[int, ...]

_FAN_IN = 4
_LEAF_BYTES = 2 << 20  # of small chunks that one task takes, since a task costs about a millisecond
_MOST_BANDS_A_CHUNK = 2  # on average; a chunk stays in memory until its last band has had it


def _fitting(job: Reduction, grid: Grid) -> float:
    """How many segments have states of a chunk's size."""
    states = max(job.of_nothing([1] * job.axes[0], [0], ()).cell_bytes, job.dtype.itemsize)
    entries: float = math.prod(max(grid.chunks[d]) for d in job.axes)
    return entries * job.dtype.itemsize / states


def _find_bands(
    job: Reduction, grid: Grid, keys: dict[Block, Keys | None]
) -> list[tuple[range, list[Block]]]:
    """Each band, and the blocks of entries that reach it. Its states take about a chunk's bytes."""
    count, inner = math.prod(job.sizes), math.prod(job.sizes[1:])
    longest = _fitting(job, grid)
    whole = [(range(count), list(keys))]
    if None in keys.values() or len(keys) == 1 or not (is_ranked(job.ops) or 0 < longest < count):
        return whole
    try:
        held = {block: held_among(job.numbers(cut()))[0] for block, cut in keys.items() if cut}
    except IndexError:  # for `compute` to raise, as it does with lazy ids
        return whole
    if is_ranked(job.ops):
        job.check_apart(np.concatenate(list(held.values())))
    if not 0 < longest < count or math.isnan(sum(map(sum, grid.chunks))):
        return whole
    width = inner * math.ceil(longest / inner)
    reached = {block: np.unique(numbers // width) for block, numbers in held.items()}
    most = _MOST_BANDS_A_CHUNK * len(keys)
    while sum(map(len, reached.values())) > most or count > most * width:
        width *= 2
        reached = {block: np.unique(bands // 2) for block, bands in reached.items()}
    starts = range(0, count, width)
    bands: list[tuple[range, list[Block]]] = [(range(k, min(k + width, count)), []) for k in starts]
    for block, numbers in reached.items():
        for number in numbers:
            bands[number][1].append(block)
    return bands


def _batches(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class _Graph:
    def __init__(self, job: Reduction, grid: Grid, keys: dict[Block, Keys | None], token: str):
        self.job, self.grid, self.keys, self.token = job, grid, keys, token
        self.tasks: dict[Any, Any] = {}
        largest = math.prod(map(max, grid.chunks)) * grid.arrays[0].dtype.itemsize
        self.fitting = _fitting(job, grid)
        self.small_chunks = min(_LEAF_BYTES // largest, 32) if 0 < largest < _LEAF_BYTES else 1

    def add(self, step: str, *task: Any) -> Any:
        key = f"{step}-{self.token}", len(self.tasks)
        self.tasks[key] = task
        return key

    def summaries(self, band: range, blocks: list[Block], before: Block, after: Block) -> list[Any]:
        """The keys of the last few summaries of one chunk of the result."""
        job, grid, level = self.job, self.grid, []
        # Where a band's states outweigh a chunk, it is the chunks that should wait for each other.
        heavy = len(band) / self.fitting if len(band) < math.prod(job.sizes) else 1
        for batch in _batches(blocks, max(self.small_chunks, min(round(heavy), 8))):
            places = [(*before, *block, *after) for block in batch]
            chunks = list(map(Chunk, map(grid.origin, places), map(self.keys.get, batch)))
            arrays = [[key_at(array, place) for array in grid.arrays] for place in places]
            level.append(
                self.add("summarise", functools.partial(job.summarise, band, chunks), arrays)
            )
        if not level:
            place = (*before, *[0] * len(job.axes), *after)
            shape = tuple(sizes[at] for sizes, at in zip(grid.chunks, place, strict=True))
            others = shape[: job.axes[0]], shape[job.axes[-1] + 1 :]
            return [self.add("summarise", functools.partial(job.blank, *others))]
        while len(level) > _FAN_IN:
            level = [self.add("merge", job.merge, batch) for batch in _batches(level, _FAN_IN)]
        return level


def build(
    job: Reduction,
    grid: Grid,
    keys: dict[Block, Keys | None],
    trials: Sequence[Array],
    fills: Sequence[Any],
    token: str,
) -> list[da.Array]:
    """`trials` have each op's dtype, after any axis of quantiles."""
    bands, graph = _find_bands(job, grid, keys), _Graph(job, grid, keys, token)
    before, after = grid.chunks[: job.axes[0]], grid.chunks[job.axes[-1] + 1 :]
    inner = math.prod(job.sizes[1:])
    first = tuple(len(band) // inner if inner else job.sizes[0] for band, _ in bands)
    common = [*before, first, *((size,) for size in job.sizes[1:]), *after]
    chunks = [[*((n,) for n in trial.shape[: -len(job.sizes)]), *common] for trial in trials]
    names = [f"{op}-{k}-{token}" for k, op in enumerate(job.ops)]
    picking: list[dict[Any, Any]] = [{} for _ in names]
    filling = [_cut_fill(*each) for each in zip(fills, trials, chunks, strict=True)]
    for outer, (number, (band, blocks)), trailing in itertools.product(
        np.ndindex(*map(len, before)), enumerate(bands), np.ndindex(*map(len, after))
    ):
        place = (*outer, number, *[0] * (len(job.sizes) - 1), *trailing)
        places = [(0,) * (len(each) - len(place)) + place for each in chunks]
        values = list(map(key_at, filling, places))
        parts = graph.summaries(band, blocks, outer, trailing)
        finished = graph.add("finish", functools.partial(job.finish, band), parts, values)
        for k, at in enumerate(places):
            picking[k][names[k], *at] = operator.itemgetter(k), finished
    needed = [a for a in [*grid.arrays, *filling] if a is not None]
    shared = HighLevelGraph.from_collections(f"finish-{token}", graph.tasks, needed)
    results = []
    for k, name in enumerate(names):
        layers = {**shared.layers, name: picking[k]}
        whole = HighLevelGraph(layers, {**shared.dependencies, name: {f"finish-{token}"}})
        meta = np.zeros((0,) * len(chunks[k]), trials[k].dtype)
        results.append(da.Array(whole, name, tuple(chunks[k]), meta=meta))
    return results


def _cut_fill(fill: Any, trial: Array, chunks: list[tuple[int, ...]]) -> da.Array | None:
    if fill is None:
        return None
    given = lazy(fill, "fill_value", lambda value, name: convert_value(value, trial.dtype, name))
    given = stretch(given, "fill_value", tuple(map(sum, chunks)))
    return given.rechunk({d: chunks[d] for d, n in enumerate(given.shape) if n != 1})
