"""Reductions, softmax, scans and sorts by segment."""

from functools import partial
from math import prod
from typing import Any

import numpy as np

import cyops

from ..inputs import Array, Rng, arrange, labels, numbers
from .recipes import (
    EITHER,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    REALS,
    SKEWS,
    M,
    Size,
    Trial,
    holding,
    need,
    recipe,
    shape_of,
)

AXES = {
    "entries": Size(4 * M), "segments": Size(2 * M), "before": Size(M, 0.75), "after": Size(M, 0.6),
    "index": INTEGERS, "skew": [*SKEWS, "sorted", "offsets", "offsets"], "layout": LAYOUTS,
}  # fmt: skip
UFUNCS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
SKIPPING = {"fmin": np.fmin, "fmax": np.fmax}


class Grouping:
    """Values in segments, and the steps from which NumPy's spellings are made."""

    def __init__(
        self, rng: Rng, dtype: str, entries: int, segments: int, before: int | None,
        after: int | None, index: str, skew: str, layout: str,
    ) -> None:  # fmt: skip
        need(segments <= 4 * entries)
        self.n, self.axis, self.in_runs = (
            segments,
            int(before is not None),
            skew in ("sorted", "offsets"),
        )
        shape, self.shape = shape_of(before, entries, after), shape_of(before, segments, after)
        self.elements = prod(shape) + prod(self.shape)
        self.values = arrange(numbers(rng, shape, dtype), layout)
        law = "sorted" if self.in_runs else skew
        self.ids = labels(rng, entries, segments, law, holding(index, segments))
        self.ids = self.ids.view("i8") if index == "u8" else self.ids  # np.bincount refuses it
        self.offsets = (
            np.searchsorted(self.ids, np.arange(segments + 1)) if skew == "offsets" else None
        )
        self.is_full = len(np.unique(self.ids)) == segments
        self.leading = (slice(None),) * self.axis
        self.along = (-1,) + (1,) * (after is not None)
        self.arguments: dict[str, Any] = ({"axis": 1} if self.axis else {}) | (
            {"offsets": self.offsets}
            if skew == "offsets"
            else {"segment_ids": self.ids, "num_segments": segments}
        )

    def bounds(self) -> Array:
        if self.offsets is not None:
            return self.offsets
        if self.in_runs and self.is_full:
            changes = np.flatnonzero(self.ids[1:] != self.ids[:-1])
            return np.concatenate([[0], changes + 1, [len(self.ids)]])
        return np.concatenate([[0], np.bincount(self.ids, minlength=self.n).cumsum()])

    def counts(self) -> Array:
        flat = np.diff(self.bounds()) if self.in_runs else np.bincount(self.ids, minlength=self.n)
        return flat.reshape(self.along)

    def total(self, weights: Array) -> Array:
        if self.in_runs and self.is_full:
            return np.add.reduceat(weights, self.bounds()[:-1]).reshape(self.along)
        return np.bincount(self.ids, weights, self.n).reshape(self.along)

    def reduce(self, op: str, values: Array, empty: float = 0) -> Array:
        ufunc, adds = UFUNCS.get(op) or SKIPPING[op], op in ("sum", "prod")
        # Narrower sums would not be the answer that cyops gives.
        wide = np.promote_types(values.dtype, "f4") if values.dtype.kind in "fc" else "i8"
        dtype = wide if adds else None
        if self.in_runs and self.is_full:
            return ufunc.reduceat(values, self.bounds()[:-1], self.axis, dtype)
        if op == "sum" and values.ndim == 1 and values.dtype.kind != "c" and not self.in_runs:
            return np.bincount(self.ids, values, self.n)
        result = np.full(self.shape, empty, dtype or values.dtype)
        if self.in_runs:
            bounds = self.bounds()
            held = np.flatnonzero(bounds[:-1] < bounds[1:])
            result[*self.leading, held] = ufunc.reduceat(values, bounds[held], self.axis, dtype)
        else:
            ufunc.at(result, (*self.leading, self.ids), values.astype(result.dtype, copy=False))
        return result

    def extreme(self, op: str, values: Array) -> Array:
        kind = values.dtype.kind
        limits = np.iinfo(values.dtype) if kind in "iu" else None
        ends = (limits.min, limits.max) if limits else (0, 1) if kind == "b" else (-np.inf, np.inf)
        return self.reduce(op, values, ends[op == "min"])

    def spread(self, results: Array) -> Array:
        if self.offsets is not None:
            return results.repeat(np.diff(self.offsets), self.axis)
        return results.take(self.ids, self.axis)

    def edge(self, last: bool, values: Array) -> Array:
        empty = values.dtype.type(np.nan if values.dtype.kind == "f" else 0)
        if self.offsets is not None:
            places = self.offsets[1:] - 1 if last else self.offsets[:-1]
            edges = values.take(places, self.axis, mode="clip")
            return edges if self.is_full else np.where(self.counts() > 0, edges, empty)
        result, order = np.full(self.shape, empty), slice(None, None, 1 if last else -1)
        result[*self.leading, self.ids[order]] = values[*self.leading, order]
        return result

    def solve_skipping(self, op: str, values: Array) -> Array:
        if op in ("min", "max"):
            empty = np.inf if op == "min" else -np.inf
            return SKIPPING[f"f{op}"](self.reduce(f"f{op}", values, empty), empty)
        present = values == values
        sums = self.reduce("sum", np.where(present, values, 0))
        return sums if op == "sum" else sums / self.reduce("sum", present)

    def solve(self, op: str, values: Array) -> Array:
        match op:
            case "sum" | "prod":
                return self.reduce(op, values, op == "prod")
            case "min" | "max":
                return self.extreme(op, values)
            case "count":
                return np.broadcast_to(self.counts(), self.shape).copy()
            case "mean":
                return self.reduce("sum", values) / self.counts()
            case "var" | "std":
                variance = self.solve(
                    "mean", (values - self.spread(self.solve("mean", values))) ** 2
                )
                return variance if op == "var" else np.sqrt(variance)
            case "logsumexp":
                peaks = self.extreme("max", values)
                return np.log(self.reduce("sum", np.exp(values - self.spread(peaks)))) + peaks
            case "argmax" | "argmin":
                hits = values == self.spread(self.extreme(op[3:], values))
                size = len(self.ids)
                firsts = self.reduce(
                    "min", np.where(hits, np.arange(size).reshape(self.along), size), size
                )
                return np.where(firsts < size, firsts, -1)
            case "first" | "last":
                return self.edge(op == "last", values)
        ranked, bounds = values[np.lexsort((values, self.ids))].astype(float), self.bounds()
        sums, last = bounds[:-1] + bounds[1:], len(ranked) - 1
        middle = ranked[(sums - 1) // 2] + ranked[np.minimum(sums // 2, last)]
        return np.where(bounds[:-1] < bounds[1:], middle / 2, np.nan)


OPS = [
    *UFUNCS, "count", "mean", "var", "std", "logsumexp", "argmax", "argmin", "first", "last",
    "median",
]  # fmt: skip
OPS_WITH = {
    "skipna": ["sum", "mean", "min", "max"], "gather": ["sum", "mean"], "weights": ["sum", "mean"],
    "scale": ["sum"], "fill_value": ["mean", "min", "max"], "dtype": ["sum", "mean"],
    "ignore": ["sum"],
}  # fmt: skip


@recipe(
    18, op=[*OPS, "sum", "sum", "sum", "mean", "mean", "max", ("mean", "std", "max")],
    dtype=[*REALS, "c8", "c16", "M8[s]"], option=[None] * 8 + [*OPS_WITH], **AXES,
)  # fmt: skip
def segment_reduce(rng: Rng, op: Any, dtype: str, option: str | None, **axes: Any) -> Trial:
    groups = Grouping(rng, dtype, **axes)
    values, is_float, size = groups.values, dtype in FLOATS, len(groups.ids)
    need(op != "median" or values.ndim == 1)
    need(is_float or (op != "logsumexp" and option not in ("skipna", "scale")))
    need(option is None or (op in OPS_WITH[option] and dtype in REALS))
    need(option != "ignore" or groups.offsets is None)
    need(dtype[0] != "c" or op in ("sum", "prod", "mean"))
    need(dtype[0] != "M" or (op in ("min", "max") and groups.in_runs and groups.is_full))
    if op == "prod":
        values[...] = 1
    if option == "skipna":
        values[rng.random(values.shape) < rng.random() ** 2] = np.nan
    picks, weights = labels(rng, size, size), rng.random(size)
    factors = weights.reshape((1,) * groups.axis + groups.along)
    factors = factors.astype(dtype) if option == "scale" else factors
    options = {
        "skipna": True, "gather": picks, "weights": weights, "scale": factors, "fill_value": False,
        "dtype": "f8", "ignore": 0,
    }  # fmt: skip
    chosen = {option: options[option]} if option else {}

    def numpys() -> object:
        if not isinstance(op, str):
            return tuple(groups.solve(name, values) for name in op)
        match option:
            case "skipna":
                return groups.solve_skipping(op, values)
            case "gather":
                return groups.solve(op, values.take(picks, groups.axis))
            case "weights" | "scale":
                sums = groups.reduce("sum", values * factors)
                return sums if op == "sum" else sums / groups.total(weights)
            case "fill_value":
                return np.where(groups.counts() > 0, groups.solve(op, values), values.dtype.type(0))
        result = groups.solve(op, values)
        if option == "ignore":
            result[*groups.leading, 0] = 0
        return result.astype("f8", copy=False) if option == "dtype" else result

    if op in UFUNCS and groups.offsets is not None and groups.is_full and not option:
        wide = {"f2": "f4"}.get(dtype) if op == "sum" else None
        reduceat, offsets, axis = UFUNCS[op].reduceat, groups.offsets, groups.axis
        return Trial(  # both are spelled out, since `partial` would copy its keywords
            lambda: cyops.segment_reduce(values, op=op, offsets=offsets, axis=axis),
            [numpys, lambda: reduceat(values, offsets[:-1], axis, wide)],
            groups.elements,
        )
    ours = partial(cyops.segment_reduce, values, op=op, **groups.arguments, **chosen)
    return Trial(ours, [numpys], groups.elements)


@recipe(4, dtype=FLOATS, log=EITHER, **AXES)
def segment_softmax(rng: Rng, dtype: str, log: bool, **axes: Any) -> Trial:
    groups = Grouping(rng, dtype, **axes)

    def numpys() -> Array:
        shifted = groups.values - groups.spread(groups.extreme("max", groups.values))
        weights = np.exp(shifted)
        totals = groups.reduce("sum", weights)
        return shifted - groups.spread(np.log(totals)) if log else weights / groups.spread(totals)

    ours = partial(cyops.segment_softmax, groups.values, log=log, **groups.arguments)
    return Trial(ours, [numpys], groups.elements)


@recipe(4, dtype=[dtype for dtype in REALS if dtype != "f2"], op=["sum", "sum", "count"], **AXES)
def segment_scan(rng: Rng, dtype: str, op: str, **axes: Any) -> Trial:
    groups = Grouping(rng, dtype, **axes)
    axis, wide = groups.axis, "f8" if dtype in FLOATS else "i8"

    def numpys() -> Array:
        values = groups.values if op == "sum" else np.ones(groups.values.shape, wide)
        order = None if groups.in_runs else groups.ids.argsort(kind="stable")
        ranked = values if order is None else values.take(order, axis)
        sums, bounds = ranked.cumsum(axis, wide), groups.bounds()
        earlier = sums.take(bounds[:-1] - 1, axis) * (bounds[:-1] > 0).reshape(groups.along)
        sums -= earlier.repeat(np.diff(bounds), axis)
        if order is None:
            return sums
        result = np.empty_like(sums)
        result[*groups.leading, order] = sums
        return result

    ours = partial(cyops.segment_scan, groups.values, op=op, **groups.arguments)
    return Trial(ours, [numpys], groups.elements)


@recipe(2, entries=Size(4 * M), segments=Size(2 * M), index=INTEGERS[:-1], skew=SKEWS)
def segment_sort(rng: Rng, entries: int, segments: int, index: str, skew: str) -> Trial:
    ids = labels(rng, entries, segments, skew, holding(index, segments))

    def numpys() -> tuple[Array, Array]:
        offsets = np.zeros(segments + 1, np.int64)
        np.bincount(ids, minlength=segments).cumsum(out=offsets[1:])
        return ids.argsort(kind="stable"), offsets

    return Trial(partial(cyops.segment_sort, ids, segments), [numpys], entries + segments)
