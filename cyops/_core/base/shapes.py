"""Checks that need only shapes. A length may be NaN, which is how Dask says that it is unknown."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

from cyops._core.base.errors import refusal

Shape: TypeAlias = Sequence[float]

BROADCAST = "broadcast to"
FULL_RANK = "be a scalar, or broadcast at full rank to"
SEVERAL_KEYS = "; several keys need a tuple as num_segments, or a tuple and no list in factorize"


def agree(shape: Shape, needed: Shape) -> bool:
    """Whether two shapes are equal, as far as their lengths are known."""
    return len(shape) == len(needed) and not any(
        a < b or a > b for a, b in zip(shape, needed, strict=True)
    )


def refuse_shape(name: str, shape: Shape, demand: str, needed: Shape) -> NoReturn:
    text = f"{name} has shape {tuple(shape)}, but must {demand} {tuple(needed)}"
    if (name, demand) == ("weights", BROADCAST) and len(shape) > len(needed):
        text += "; to sum a row of values for each entry, use cyops.segment_reduce(values, ids)"
    raise refusal(ValueError, text)


def check_broadcast(name: str, shape: Shape, needed: Shape, demand: str = BROADCAST) -> None:
    last = needed[max(len(needed) - len(shape), 0) :]
    stretched = [b if a == 1 else a for a, b in zip(shape, last, strict=False)]
    if len(shape) > len(needed) or not agree(stretched, last):
        refuse_shape(name, shape, demand, needed)


def check_scale(shape: Shape, needed: Shape) -> None:
    if len(shape) not in (0, len(needed)):
        refuse_shape("scale", shape, FULL_RANK, needed)
    check_broadcast("scale", shape, needed, FULL_RANK)


def check_gather(shape: Shape, indices_name: str, indices_shape: Shape) -> None:
    if not agree(shape, indices_shape):
        refuse_shape("gather", shape, f"have the shape of {indices_name},", indices_shape)


def check_gathered_vector(shape: Shape) -> None:
    if len(shape) != 1:
        raise ValueError(f"gather has shape {shape}, but with offsets it must have one axis")


def check_cover(name: str, shape: Shape, ids_shape: Shape, axis: int) -> None:
    if not agree(shape[axis : axis + len(ids_shape)], ids_shape):
        raise ValueError(
            f"segment_ids has shape {ids_shape}, but must match the axes of {name}, of shape "
            f"{shape}, from axis {axis}" + (SEVERAL_KEYS if ids_shape[1:] == shape else "")
        )


def refuse_dotted(x: Shape, y: Shape) -> NoReturn:
    for name, shape in ("x", x), ("y", y):
        if len(shape) < 2:
            raise ValueError(f"{name} has shape {tuple(shape)}, but must have at least two axes")
    refuse_shape("y", y, "after its first axis have the shape of x's rows,", x[1:])


def check_weights(shape: Shape, before: Shape, entries: Shape, after: Shape) -> tuple[Any, ...]:
    """Returns the index that gives the weights the full rank."""
    full = (*before, *entries, *after)
    if agree(shape, entries):
        return (*[None] * len(before), ..., *[None] * len(after))
    demand = f"have one for each entry, {tuple(entries)}, or broadcast at full rank to"
    if len(shape) != len(full):
        refuse_shape("weights", shape, demand, full)
    check_broadcast("weights", shape, full, demand)
    return (...,)


def broadcast_shape(shapes: Sequence[Shape], name: str) -> tuple[Any, ...]:
    """NumPy's own function takes only 32 axes, and no unknown length."""
    backward = []
    for lengths in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        longer = [length for length in lengths if length != 1] or [1]
        if not all(agree([length], longer[:1]) for length in longer):
            listed = ", ".join(str(tuple(shape)) for shape in shapes)
            raise refusal(ValueError, f"{name} has shapes {listed}, which must broadcast")
        backward.append(longer[0])
    return tuple(backward[::-1])
