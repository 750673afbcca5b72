"""Seeded inputs. Each public function returns the keyword arguments of one kind of workload."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Inputs = dict[str, Any]
Shape = int | tuple[int, ...]
Rng = np.random.Generator


def labels(rng: Rng, shape: Shape, n: int, skew: str = "uniform", dtype: DTypeLike = "i8") -> Array:
    """Integers in [0, n) under the named distribution."""
    match skew:
        case "uniform":
            return rng.integers(n, size=shape, dtype=np.dtype(dtype))
        case "sorted":
            return np.sort(labels(rng, shape, n, dtype=dtype))
        case "log-uniform":
            return np.expm1(rng.random(shape) * np.log1p(n)).astype(dtype)
        case "zipf":
            return rng.permutation(n).astype(dtype)[labels(rng, shape, n, "log-uniform")]
        case "one-bin":
            result = labels(rng, shape, n, dtype=dtype)
            result[rng.random(shape, np.float32) < 0.9] = n // 2
            return result
        case "bell":
            spread = rng.standard_normal(shape, np.float32) * (n / 8)
            return (n / 2 + spread).clip(0, n - 1).astype(dtype)
        case "distinct":
            return rng.choice(n, shape, replace=False).astype(dtype)
    raise ValueError(f"unknown skew {skew!r}")


def numbers(rng: Rng, shape: Shape, dtype: DTypeLike = "f4") -> Array:
    """Non-negative values: their sums do not cancel, so a relative tolerance can check them."""
    if np.dtype(dtype).kind in "biuM":
        return rng.integers(4, size=shape, dtype=np.uint8).astype(dtype)
    return rng.random(shape, np.float32).astype(dtype, copy=False)


def arrange(array: Array, layout: str) -> Array:
    """The same values in another memory layout."""
    match layout:
        case "C":
            return array
        case "fortran":
            return np.asfortranarray(array)
        case "strided":
            return np.repeat(array, 2, axis=-1)[..., ::2]
        case "cut":  # some columns of a wider array
            return np.concatenate([array, array[..., :5]], -1)[..., : array.shape[-1]]
        case "reversed":
            return array[::-1].copy()[::-1]
    raise ValueError(f"unknown layout {layout!r}")


def scatter(
    rng: Rng,
    entries: int,
    slots: int,
    width: int | None = None,
    dtype: DTypeLike = "f4",
    skew: str = "uniform",
    index: DTypeLike = "i8",
    layout: str = "C",
) -> Inputs:
    row = () if width is None else (width,)
    return {
        "target": arrange(np.zeros((slots, *row), dtype), layout),
        "indices": arrange(labels(rng, entries, slots, skew, index), layout),
        "updates": arrange(numbers(rng, (entries, *row), dtype), layout),
    }


def grid(rng: Rng, entries: int, side: int) -> Inputs:
    return {
        "target": np.zeros((side, side)),
        "y": labels(rng, entries, side),
        "x": labels(rng, entries, side),
        "updates": rng.random(entries),
    }


def graph(rng: Rng, edges: int, nodes: int, width: int, skew: str = "uniform") -> Inputs:
    return {
        "target": np.zeros((nodes, width), np.float32),
        "dst": labels(rng, edges, nodes, skew),
        "src": labels(rng, edges, nodes),
        "features": numbers(rng, (nodes, width)),
        "weights": numbers(rng, edges),
    }


def segments(rng: Rng, slots: int, **options: Any) -> Inputs:
    made = scatter(rng, slots=slots, **options)
    return {"values": made["updates"], "ids": made["indices"], "n": slots}


def per_row(rng: Rng, rows: int, entries: int) -> Inputs:
    shape = rows, entries
    return {"indices": labels(rng, shape, entries), "updates": numbers(rng, shape)}


def counts(
    rng: Rng,
    entries: Shape,
    bins: int,
    index: DTypeLike = "i8",
    skew: str = "uniform",
    weights: DTypeLike | None = None,
    sized: bool = True,
    layout: str = "C",
) -> Inputs:
    """`n` is the number of bins, or 0 where the call must find it."""
    return {
        "x": arrange(labels(rng, entries, bins, skew, index), layout),
        "weights": None if weights is None else arrange(numbers(rng, entries, weights), layout),
        "n": bins if sized else 0,
    }


def classes(
    rng: Rng,
    entries: Shape,
    depth: int,
    axis: int = -1,
    dtype: DTypeLike = "f4",
    skew: str = "uniform",
    index: DTypeLike = "i8",
    layout: str = "C",
) -> Inputs:
    made = arrange(labels(rng, entries, depth, skew, index), layout)
    return {"labels": made, "depth": depth, "axis": axis, "dtype": np.dtype(dtype)}


def smoothed(rng: Rng, entries: int, depth: int, on: float, off: float) -> Inputs:
    return {"labels": labels(rng, entries, depth), "depth": depth, "on": on, "off": off}


def logits(
    rng: Rng,
    classes: int,
    rows: int | None = None,
    sd: float = 1.0,
    dtype: DTypeLike = "f4",
    layout: str = "C",
    **arguments: float,
) -> Inputs:
    values = sd * rng.standard_normal(classes if rows is None else (rows, classes), np.float32)
    return {"logits": arrange(values.astype(dtype), layout), **arguments}


def candidates(rng: Rng, batch: int, draws: int, n: int) -> Inputs:
    return {"true": labels(rng, (batch, 1), n, "log-uniform"), "draws": draws, "n": n}


def unigrams(rng: Rng, n: int, draws: int) -> Inputs:
    return {"weights": (1.0 + rng.permutation(n)) ** -0.75, "draws": draws}


def hits(rng: Rng, batch: int, draws: int, n: int) -> Inputs:
    # Distinct, because TensorFlow reports only one position of a repeated candidate.
    pool = np.unique(labels(rng, 4 * draws, n, "log-uniform"))
    sampled = rng.choice(pool, min(draws, pool.size), replace=False)
    return {"true": labels(rng, (batch, 1), n, "log-uniform"), "sampled": sampled}


def masks(rng: Rng, shape: tuple[int, int, int], n: int) -> Inputs:
    """Segmentation masks: runs of one label, some void (255), predicted 90% right."""
    runs = labels(rng, (*shape[:2], shape[2] // 32), n, "zipf", "u1")
    truth = np.repeat(runs, 32, axis=-1)
    predicted = np.where(numbers(rng, shape) < 0.9, truth, labels(rng, shape, n, dtype="u1"))
    truth[np.repeat(rng.random(runs.shape) < 0.05, 32, axis=-1)] = 255
    return {"target": np.zeros((n, n), np.int64), "truth": truth, "predicted": predicted}


def messages(rng: Rng, edges: int, nodes: int, row: tuple[int, ...]) -> Inputs:
    return {
        "features": numbers(rng, (nodes, *row)),
        "dst": labels(rng, edges, nodes),
        "src": labels(rng, edges, nodes),
    }


def attention(rng: Rng, edges: int, nodes: int, heads: int, width: int) -> Inputs:
    scores = rng.standard_normal((edges, heads), np.float32)
    return {"scores": scores, **messages(rng, edges, nodes, (heads, width))}


def embedding(rng: Rng, words: int, width: int, batch: int, per_example: int) -> Inputs:
    return {
        "target": numbers(rng, (words, width)),
        "ids": labels(rng, (batch, per_example), words, "zipf"),
        "hidden": numbers(rng, (batch, width)),
        "gradient": numbers(rng, (batch, per_example)) / 100,
    }


def particles(rng: Rng, n: int, side: int) -> Inputs:
    """Cloud in cell: each particle shares its mass among the 8 corners of its cell."""
    cell, offset = np.divmod(rng.random((3, n)) * side, 1)
    x, y, z = cell.astype(np.int64)[..., None] + [0, 1]
    shares = np.stack([1 - offset, offset], axis=-1)
    return {
        "target": np.zeros((side, side, side)),
        "x": x[:, :, None, None],
        "y": y[:, None, :, None],
        "z": z[:, None, None, :],
        "mass": np.einsum("pi,pj,pk->pijk", *shares, order="C"),
    }


def mesh(rng: Rng, side: int) -> Inputs:
    """A cube of 8-node bricks with 3 degrees of freedom a node."""
    nodes = np.arange((side + 1) ** 3).reshape((side + 1,) * 3)
    corners = np.lib.stride_tricks.sliding_window_view(nodes, (2, 2, 2)).reshape(-1, 8)
    dofs = (3 * corners[..., None] + np.arange(3)).reshape(-1, 24)
    target = np.zeros((3 * nodes.size, 3 * nodes.size))
    return {"target": target, "dofs": dofs, "stiffness": rng.random((len(dofs), 24, 24))}


def columns(rng: Rng, batch: int, channels: int, side: int) -> Inputs:
    """The columns of a padded 3 x 3 convolution, with the batch innermost."""
    k, di, dj = np.indices((channels, 3, 3)).reshape(3, -1, 1)
    i, j = np.indices((side, side)).reshape(2, 1, -1)
    return {
        "target": np.zeros((batch, channels, side + 2, side + 2), np.float32),
        "k": k,
        "i": i + di,
        "j": j + dj,
        "cols": numbers(rng, (k.size, i.size, batch)),
    }


def clusters(rng: Rng, points: int, width: int, k: int) -> Inputs:
    return {
        "points": numbers(rng, (points, width)),
        "nearest": labels(rng, points, k - 2),  # two clusters stay empty
        "centres": numbers(rng, (k, width)),
    }


def column(rng: Rng, rows: int, n: int) -> Inputs:
    """A pandas column with missing values, and the int8 codes of a categorical (-1: missing)."""
    values = rng.normal(100, 15, rows)
    values[rng.random(rows) < 0.02] = np.nan
    return {"values": values, "codes": labels(rng, rows, n + 1, dtype="i1") - 1, "n": n}


def cuts(rng: Rng, entries: int, segments: int, dtype: DTypeLike = "i8") -> Array:
    """Offsets at uniform places, so the lengths are roughly exponential."""
    inner = np.sort(rng.integers(entries, size=segments - 1))
    return np.concatenate([[0], inner, [entries]]).astype(dtype)


def ragged(rng: Rng, entries: int, segments: int) -> Inputs:
    return {"values": rng.standard_normal(entries, "f4"), "offsets": cuts(rng, entries, segments)}


def bags(rng: Rng, entries: int, segments: int, rows: int, width: int) -> Inputs:
    return {
        "table": rng.standard_normal((rows, width), "f4"),
        "offsets": cuts(rng, entries, segments),
        "picks": labels(rng, entries, rows, "zipf"),
    }


def sparse_rows(rng: Rng, entries: int, nodes: int, width: int) -> Inputs:
    return {
        "table": rng.standard_normal((nodes, width), "f4"),
        "offsets": cuts(rng, entries, nodes, "i4"),
        "picks": labels(rng, entries, nodes, dtype="i4"),
        "factors": rng.standard_normal(entries, "f4"),
    }


def groups(
    rng: Rng, entries: int, n: int, skew: str = "uniform", index: DTypeLike = "i8"
) -> Inputs:
    ids = labels(rng, entries, n, skew, index)
    return {"values": rng.standard_normal(entries), "ids": ids, "n": n}


def daily_grids(rng: Rng, days: int, cells: int, missing: float) -> Inputs:
    values = rng.standard_normal((days, cells), "f4")
    values[rng.random(values.shape, "f4") < missing] = np.nan
    months = np.arange(days).astype("M8[D]").astype("M8[M]").astype(np.int64) % 12
    return {"values": values, "ids": months, "n": 12}


def sparse_keys(rng: Rng, entries: int, n: int, skew: str = "uniform") -> Inputs:
    return {"keys": rng.integers(2**62, size=n)[labels(rng, entries, n, skew)]}


def dense_keys(rng: Rng, entries: Shape, n: int, skew: str = "uniform") -> Inputs:
    return {"keys": labels(rng, entries, n, skew)}


def sequences(rng: Rng, entries: int, segments: int, width: int) -> Inputs:
    """None is empty."""
    offsets = cuts(rng, entries - segments, segments) + np.arange(segments + 1)
    return {"values": numbers(rng, (entries, width)), "offsets": offsets}


def across(rng: Rng, rows: int, entries: int, n: int) -> Inputs:
    """The ids are for the second axis."""
    return {"values": numbers(rng, (rows, entries), "f8"), "ids": np.arange(entries) % n, "n": n}


def keyed_years(rng: Rng, entries: int, n: int) -> Inputs:
    years, values = 1925 + labels(rng, entries, n), rng.standard_normal(entries)
    return sparse_keys(rng, entries, n) | {"years": years, "values": values}


def words(rng: Rng, entries: int, n: int, longest: int) -> Inputs:
    letters = rng.integers(ord("a"), ord("z") + 1, (n, longest), np.uint32)
    letters[np.arange(longest) >= rng.integers(4, longest + 1, (n, 1))] = 0
    return {"keys": letters.view(f"U{longest}")[labels(rng, entries, n, "zipf"), 0]}


def measurements(rng: Rng, entries: int, n: int) -> Inputs:
    return {"x": rng.standard_normal(entries), "n": n, "ends": (-4.0, 4.0)}


def skewed_measurements(rng: Rng, entries: int, n: int) -> Inputs:
    edges = np.sort(rng.lognormal(sigma=1.5, size=n + 1))
    return {"x": rng.lognormal(size=entries), "edges": edges}


def weighted_points(rng: Rng, entries: int, n: int) -> Inputs:
    y, weights = rng.standard_normal(entries), rng.random(entries)
    return measurements(rng, entries, n) | {"y": y, "weights": weights}


def image(rng: Rng, side: int, bits: int) -> Inputs:
    return {"pixels": labels(rng, (side, side), 1 << bits, "bell", "u2"), "bits": bits}


def weighted_edges(rng: Rng, entries: int, segments: int) -> Inputs:
    return {"weights": numbers(rng, entries), "offsets": cuts(rng, entries, segments)}


def histories(rng: Rng, users: int, length: int, n: int, draws: int) -> Inputs:
    seen, offsets = labels(rng, users * length, n), cuts(rng, users * length, users)
    return {"seen": seen, "offsets": offsets, "n": n, "draws": draws}


def particle_weights(rng: Rng, n: int) -> Inputs:
    return {"weights": rng.lognormal(size=n)}


def priorities(rng: Rng, n: int, draws: int) -> Inputs:
    return {"weights": rng.random(n) ** 4, "draws": draws}


def masked_logits(rng: Rng, rows: int, classes: int) -> Inputs:
    return logits(rng, rows=rows, classes=classes, sd=3) | {
        "mask": rng.random((rows, classes)) < 0.5
    }
