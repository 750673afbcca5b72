"""Keys and bins."""

from functools import partial
from math import prod

import numpy as np

import cyops
from cyops import compat

from ..inputs import Array, Rng, arrange, labels, numbers
from .recipes import (
    EITHER,
    FLOATS,
    LAYOUTS,
    RARELY,
    SKEWS,
    K,
    M,
    Size,
    Trial,
    need,
    recipe,
    shape_of,
)

KEYS = ["i8"] * 5 + [
    "i4",
    "i4",
    "i2",
    "u1",
    "?",
    "f8",
    "f8",
    "f4",
    "M8[s]",
    "U4",
    "U15",
    "S8",
    "T",
    "O",
]
FLAGS = [(), (), ("return_counts",), ("return_inverse",), ("return_index", "return_counts")]


def some_keys(rng: Rng, entries: int, distinct: int, dtype: str, skew: str, layout: str) -> Array:
    is_text = dtype[0] in "USTO"
    need(distinct <= 4 * entries and (entries <= 300 * K or not is_text))
    pool = np.sort(rng.integers(2 if dtype == "?" else 2**30, size=distinct))
    pool = pool.astype("U12").astype(dtype) if is_text else pool.astype(dtype)
    return arrange(pool[labels(rng, entries, distinct, skew)], layout)


AXES = {
    "entries": Size(2 * M), "distinct": Size(2 * M), "dtype": KEYS, "skew": SKEWS, "layout": LAYOUTS
}  # fmt: skip


@recipe(5, counts=EITHER, sort=EITHER, **AXES)
def keys(rng: Rng, counts: bool, sort: bool, entries: int, **axes) -> Trial:
    given = some_keys(rng, entries, **axes)
    if counts:
        ours, numpys = cyops.value_counts, partial(np.unique, given, return_counts=True)
    else:
        ours, numpys = cyops.factorize, lambda: np.unique(given, return_inverse=True)[::-1]
    return Trial(partial(ours, given, sort=sort), [numpys], entries, random=not sort)


@recipe(3, flags=FLAGS, **AXES)
def unique(rng: Rng, flags: tuple[str, ...], entries: int, **axes) -> Trial:
    given, options = some_keys(rng, entries, **axes), dict.fromkeys(flags, True)
    ours, numpys = (partial(module.unique, given, **options) for module in (compat, np))
    return Trial(ours, [numpys], entries)


@recipe(
    7, call=["bucketize", "histogram", "histogram", "compat"], entries=Size(4 * M),
    bins=Size(100 * K), rule=["number", "range", "range", "edges", "edges"],
    dimensions=[1] * 5 + [2, 2, 3], dtype=[*FLOATS[:-1], "i8", "i4", "u2", "u1"],
    skew=["uniform", "bell", "sorted", "one-bin"], layout=LAYOUTS, weighted=RARELY,
)  # fmt: skip
def bins(
    rng: Rng, call: str, entries: int, bins: int, rule: str, dimensions: int, dtype: str, skew: str,
    layout: str, weighted: bool,
) -> Trial:  # fmt: skip
    cells = prod(shape_of(*[bins] * dimensions, most=M))
    need(call != "bucketize" or (rule, dimensions, weighted) == ("edges", 1, False))
    need(dtype != "f4" or rule != "number" or bins < 10 * entries)  # or NumPy may refuse it
    top = 256 if dtype == "u1" else 2**16
    columns = [labels(rng, entries, 2**20, skew) * (top / 2**20) for _ in range(dimensions)]
    x = tuple(arrange(column.astype(dtype), layout) for column in columns)
    edges = np.unique(np.r_[0, top * rng.random(bins - 1) ** 2, top])
    if call == "bucketize":
        ours = partial(cyops.bucketize, x[0], edges)
        return Trial(ours, [lambda: np.digitize(x[0], edges) - 1], entries + bins)
    options = {
        "bins": edges if rule == "edges" else bins,
        "range": (0, top) if rule == "range" else None,
    }
    if dimensions > 1:
        options = {name: [value] * dimensions for name, value in options.items()}
    if rule != "range":
        del options["range"]
    options["weights"] = numbers(rng, entries, "f8") if weighted else None
    name, sample = ("histogram", x[0]) if dimensions == 1 else ("histogramdd", x)
    ours = partial(
        getattr(compat, name) if call == "compat" else cyops.histogram, sample, **options
    )
    numpys = partial(getattr(np, name), sample, **options)
    # NumPy rounds the edges for float32 values, and then counts otherwise.
    differs = call != "compat" and dtype == "f4" and rule != "edges"
    return Trial(lambda: ours()[0], [lambda: numpys()[0]], entries * dimensions + cells, differs)
