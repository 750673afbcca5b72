"""Scatters, counts and one_hot."""

from functools import partial
from math import prod

import numpy as np

import cyops
from cyops import compat

from ..inputs import Array, Rng, arrange, labels, numbers
from .recipes import (
    EITHER,
    INTEGERS,
    LAYOUTS,
    RARELY,
    REALS,
    SKEWS,
    K,
    M,
    Size,
    Trial,
    holding,
    need,
    recipe,
    shape_of,
)

UFUNCS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "div": "divide",
    "min": "minimum", "max": "maximum",
}  # fmt: skip


@recipe(
    18, op=[*UFUNCS, "add", "add", "update", "update", "update"], entries=Size(4 * M),
    slots=Size(4 * M), before=Size(M, 0.7), after=Size(M, 0.5), dtype=[*REALS, "c8", "c16"],
    index=INTEGERS, skew=SKEWS, layout=LAYOUTS, updates=[*LAYOUTS, "scalar", "scalar", "row"],
    option=[None] * 7 + ["compat", "compat", "pair", "wrap", "clip", "ignore", "gather", "scale"],
)  # fmt: skip
def scatter(
    rng: Rng, op: str, entries: int, slots: int, before: int | None, after: int | None, dtype: str,
    index: str, skew: str, layout: str, updates: str, option: str | None,
) -> Trial:  # fmt: skip
    kind, axis = np.dtype(dtype).kind, int(before is not None)
    need(op != "div" or kind in "fc")
    need((op, kind) not in [("min", "c"), ("max", "c"), ("sub", "b")])
    need(option not in ("gather", "scale") or (op in ("add", "sub") and updates in LAYOUTS))
    need(option != "compat" or op != "update")
    sides = (slots // 8 + 1, 8) if option == "pair" else (slots,)
    shape = shape_of(before, entries, after)
    targets = [arrange(np.ones(shape_of(before, *sides, after), dtype), layout) for _ in range(2)]
    ids = [labels(rng, entries, side, skew, holding(index, side)) for side in sides]
    # Repeated products must not sink to subnormals, which are slow for everyone.
    given = np.ones(shape, dtype) if op in ("mul", "div") else numbers(rng, shape, dtype)
    if updates == "scalar":
        given = given.flat[0]
    else:
        given = arrange(given, updates) if updates in LAYOUTS else given.take([0], axis)
    picks, leading = labels(rng, entries, entries), (slice(None),) * axis
    factors = np.ones((1,) * axis + (entries,) + (1,) * (after is not None), dtype)
    ufunc = None if op == "update" else getattr(np, UFUNCS[op])

    def numpys() -> Array:
        where, values = ids, given
        if option == "wrap":
            where = [ids[0] % slots]
        elif option == "clip":
            where = [ids[0].clip(0, slots - 1)]
        elif option == "ignore":
            kept = ids[0] != 0
            where, values = [ids[0][kept]], given.compress(kept, axis) if whole else given
        elif option == "gather":
            values = given.take(picks, axis)
        else:
            values = given * factors
        return plain(where=(*leading, *where), values=values)

    def plain(target: Array = targets[1], where=(*leading, *ids), values: Array = given) -> Array:
        if ufunc:
            ufunc.at(target, where, values)
        else:
            target[where] = values
        return target

    whole = updates in LAYOUTS
    options = {
        "wrap": {"mode": "wrap"}, "clip": {"mode": "clip"}, "ignore": {"ignore": 0},
        "gather": {"gather": picks}, "scale": {"scale": factors},
    }.get(str(option), {})  # fmt: skip
    if option == "compat":
        at = partial(getattr(compat, UFUNCS[op]).at, targets[0], (*leading, *ids), given)
        return Trial(lambda: at() or targets[0], [plain], prod(shape))
    indices = tuple(ids) if option == "pair" else ids[0]
    ours = partial(getattr(cyops, f"scatter_{op}"), targets[0], indices, given, **options)
    return Trial(
        partial(ours, axis=1) if axis else ours, [numpys if options else plain], prod(shape)
    )


@recipe(
    9, entries=Size(8 * M), bins=Size(4 * M), before=Size(M, 0.8), after=Size(M, 0.9),
    index=[*INTEGERS, "?"], skew=SKEWS, layout=LAYOUTS, sized=EITHER,
    weights=[None] * len(REALS) * 2 + REALS,
    option=[None] * 6 + ["compat", "compat", "ignore", "binary_output", "dtype"],
)  # fmt: skip
def bincount(
    rng: Rng, entries: int, bins: int, before: int | None, after: int | None, index: str, skew: str,
    layout: str, sized: bool, weights: str | None, option: str | None,
) -> Trial:  # fmt: skip
    bins, axis = 2 if index == "?" else bins, int(before is not None)
    shape, result = shape_of(before, entries, after, most=8 * M), shape_of(before, bins, after)
    need(option != "compat" or len(shape) == 1)
    need(option != "binary_output" or not weights)
    x = labels(rng, shape, bins, skew).astype(holding(index, bins))
    x.flat[-1] = bins - 1
    x, w = arrange(x, layout), arrange(numbers(rng, shape, weights), layout) if weights else None
    least = bins * sized

    def numpys() -> Array:
        ids, amounts, length = x.view("i8") if x.dtype == "u8" else x, w, least
        if len(shape) > 1:
            rows = np.arange(before or 1).reshape(-1, *(1,) * (x.ndim - 1)) * bins * axis
            ids = rows + ids if after is None else (rows + ids) * after + np.arange(after)
            ids, amounts, length = ids.ravel(), w if w is None else w.ravel(), prod(result)
        counts = np.bincount(ids, amounts, length).reshape(result)
        if option == "ignore":
            counts[(slice(None),) * axis + (0,)] = 0
        if option == "binary_output":
            return np.minimum(counts, 1)
        return counts.astype("f4") if option == "dtype" else counts

    need(option != "ignore" or bins > 1)
    options = {"ignore": 0, "binary_output": True, "dtype": "f4"}
    chosen = {option: options[option]} if option in options else {}
    if len(shape) > 1:
        chosen["axis"] = axis
    is_plain = not chosen and x.dtype != "u8"
    need(option != "compat" or is_plain)
    ours = partial(compat.bincount if option == "compat" else cyops.bincount, x, w, least, **chosen)
    theirs = partial(np.bincount, x, w, least) if is_plain else numpys
    return Trial(ours, [theirs], prod(shape) + prod(result))


@recipe(
    9, entries=Size(4 * M), depth=Size(50 * K), after=Size(M, 0.6), first=RARELY,
    dtype=[*REALS, "?", "u1", "c16"], index=INTEGERS, skew=SKEWS, layout=LAYOUTS,
    option=[None] * 4 + ["values", "values", "out", "raise"],
)  # fmt: skip
def one_hot(
    rng: Rng, entries: int, depth: int, after: int | None, first: bool, dtype: str, index: str,
    skew: str, layout: str, option: str | None,
) -> Trial:  # fmt: skip
    shape, axis = shape_of(entries, after), int(not first)
    result = shape_of(*shape[:axis], depth, *shape[axis:], most=16 * M)
    x = arrange(labels(rng, shape, depth, skew, holding(index, depth)), layout)
    on, off = np.array([3, 2] if option == "values" and dtype != "?" else [1, 0]).astype(dtype)
    column = np.expand_dims(x, axis)
    classes = np.arange(depth, dtype=x.dtype).reshape(-1, *(1,) * (x.ndim - axis))
    out = np.empty(result, dtype) if option == "out" else None

    def compare() -> Array:
        hot = np.equal(column, classes, order="C", out=out, casting="unsafe")
        return np.where(hot, on, off) if off else hot.astype(dtype, copy=False)

    def put() -> Array:
        filled = np.zeros(result, dtype) if out is None else out
        if off or out is not None:
            filled.fill(off)
        np.put_along_axis(filled, column, on, axis)
        return filled

    numpys = [compare, put]
    if axis == x.ndim and depth <= K:
        table = np.where(np.eye(depth, dtype=bool), on, off)
        numpys.append(lambda: table.take(x, axis=0, out=out))
    # Spelled out, as NumPy's are: `partial` copies its keywords, which takes a quarter of a call.
    call, kind, own = cyops.one_hot, np.dtype(dtype), np.empty(result, dtype)
    ours = {
        "values": lambda: call(x, depth, on_value=on, off_value=off, axis=axis, dtype=kind),
        "out": lambda: call(x, depth, axis=axis, dtype=kind, out=own),
        "raise": lambda: call(x, depth, axis=axis, dtype=kind, mode="raise"),
    }.get(str(option), lambda: call(x, depth, axis=axis, dtype=kind))
    return Trial(ours, numpys, prod(result))
