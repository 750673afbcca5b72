"""The rules for the gradients.

Each is written in ops that have rules themselves, which gives the second order. None adds floats
atomically, so the gradients repeat bit for bit.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cyops.torch import _calls, _ops
from cyops.torch._autograd import differentiable, function_for
from cyops.torch._results import covered_axes
from cyops.torch._slots import may_skip, slots_by_offsets, slots_of

Gradients = dict[str, Tensor | None]

PLACES = {"min": "argmin", "max": "argmax"}  # the op that finds each one's first winner


def _sum(
    values: Tensor,
    slots: Tensor,
    count: int,
    axis: int,
    gather: Tensor | None = None,
    scale: Tensor | None = None,
    op: str = "sum",
) -> Tensor:
    """Sum by a vector of slots, of which -1 is skipped."""
    grouping = _calls.Grouping([slots], [count], False, None, axis, "drop", [])
    call = _calls.Reduce(
        values, gather, scale, None, None, None, [op], [None], [""], False, 0, *grouping
    )
    total: Tensor = segment_reduce(call, values, scale)[0]
    return total


def _sum_to(gradient: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The gradient of a broadcast. The bits of torch's own sum depend on its threads."""
    for axis, length in enumerate((1,) * (gradient.ndim - len(shape)) + shape):
        if gradient.shape[axis] != length:
            slots = torch.zeros(gradient.shape[axis], dtype=torch.int64, device=gradient.device)
            gradient = _sum(gradient, slots, 1, axis)
    return gradient.reshape(shape)


def _take(rows: Tensor, slots: Tensor, axis: int, skips: bool) -> Tensor:
    taken: Tensor = take(_calls.Take(rows, slots, axis, skips), rows)
    return taken


def _scattered(op: str, target: Tensor, slots: Tensor, updates: Tensor | int, axis: int) -> Tensor:
    tensor, constant = (updates, None) if isinstance(updates, Tensor) else (None, updates)
    call = _calls.Scatter(
        target, [slots], tensor, constant, None, None, None, op, axis, "drop", [], False, False
    )
    result: Tensor = scatter(call, target, call.updates)
    return result


class _Sums(NamedTuple):
    """How a result was summed from values, each of which was gathered and then scaled."""

    axis: int
    keys: int  # the result's axes that the slots stand for
    skips: bool
    values_shape: tuple[int, ...]
    real_values: bool
    constant: _calls.Scalar | None  # in place of the values
    factor: _calls.Scalar | None  # in place of the scale


class _Terms(NamedTuple):
    """The tensors of those sums. The slots, and any gather, have the shape of the entries."""

    slots: Tensor
    gather: Tensor | None
    scale: Tensor | None
    values: Tensor | None  # only where a rule reads them


def _by_slot(gradient: Tensor, sums: _Sums) -> Tensor:
    return gradient.flatten(sums.axis, sums.axis + sums.keys - 1)


def _full_shape(rows: Tensor, slots: Tensor, axis: int) -> tuple[int, ...]:
    return (*rows.shape[:axis], *slots.shape, *rows.shape[axis + 1 :])


def _by_entry(operand: Tensor, full: tuple[int, ...], axis: int, rank: int) -> Tensor:
    """An operand that broadcasts to the `full` shape, with one axis for the entries."""
    shape = (1,) * (len(full) - operand.ndim) + tuple(operand.shape)
    before, entries, after = shape[:axis], full[axis : axis + rank], shape[axis + rank :]
    return operand.expand((*before, *entries, *after)).reshape(*before, math.prod(entries), *after)


def _gathered(terms: _Terms) -> Tensor:
    """The row of the values that each entry has, or -1."""
    assert terms.gather is not None
    return torch.where(terms.slots < 0, -1, terms.gather.long()).reshape(-1)


def _only_kept(operand: Tensor, terms: _Terms, sums: _Sums, after: int) -> Tensor:
    """A skipped entry has no gradient, even beside a NaN."""
    if not sums.skips:
        return operand
    return torch.where((terms.slots >= 0).reshape(*terms.slots.shape, *[1] * after), operand, 0)


def _of_values(rows: Tensor, terms: _Terms, sums: _Sums) -> Tensor:
    """`rows` is the gradient of the sums, by slot."""
    axis, slots = sums.axis, terms.slots.reshape(-1)
    full, after = _full_shape(rows, terms.slots, axis), rows.ndim - axis - 1
    scale = None if terms.scale is None else terms.scale.conj()
    if sums.factor is not None:
        rows = rows * sums.factor.conjugate()
    if terms.gather is None:
        gradient = _take(rows, slots, axis, sums.skips).reshape(full)
        if scale is not None:
            gradient = gradient * _only_kept(scale, terms, sums, after)
    else:
        scale = None if scale is None else _by_entry(scale, full, axis, terms.slots.ndim)
        count = sums.values_shape[-1 - after]
        gradient = _sum(rows, _gathered(terms), count, axis, slots, scale)
    gradient = _sum_to(gradient, sums.values_shape)
    return gradient.real if sums.real_values else gradient


def _of_scale(rows: Tensor, terms: _Terms, sums: _Sums) -> Tensor:
    axis, slots, scale, values = sums.axis, terms.slots.reshape(-1), terms.scale, terms.values
    assert scale is not None
    full, after = _full_shape(rows, terms.slots, axis), rows.ndim - axis - 1
    if values is None:
        values = rows.new_full((), sums.constant)  # type: ignore[arg-type]
    one_for_a_row = axis == 0 and after > 0 and (scale.ndim == 0 or scale.shape[-1] == 1)
    if one_for_a_row and rows.is_floating_point() and values.is_floating_point():
        if terms.gather is None:
            values = _by_entry(values, full, 0, terms.slots.ndim)
            picks = torch.arange(slots.shape[0], device=slots.device)
        else:
            picks = _gathered(terms)
        values = values.expand(values.shape[0], *rows.shape[1:])
        dots = gather_dot(_calls.Dot(rows, slots, values, picks, "drop", []), rows, values)
        gradient: Tensor = dots.reshape(*full[:-1], 1)
    else:
        if terms.gather is not None:
            own = values.ndim - 1 - after
            shape = _full_shape(values, terms.slots, own)
            values = _take(values, _gathered(terms), own, True).reshape(shape)
        taken = _take(rows, slots, axis, sums.skips).reshape(full)
        gradient = taken * _only_kept(values.conj(), terms, sums, after)
    gradient = _sum_to(gradient, tuple(scale.shape))
    return gradient if scale.is_complex() else gradient.real


def _save_take(ctx: Any, call: _calls.Take, output: Tensor) -> None:
    ctx.save_for_backward(call.slots)
    ctx.axis, ctx.count = call.axis, call.rows.shape[call.axis]


def _take_backward(ctx: Any, gradient: Tensor) -> Gradients:
    return {"rows": _sum(gradient, ctx.saved_tensors[0], ctx.count, ctx.axis)}


def _save_scatter(ctx: Any, call: _calls.Scatter, output: Tensor) -> None:
    axis, keys, updates = call.axis % output.ndim, len(call.indices), call.updates
    slots = slots_of(call.indices, output.shape[axis : axis + keys], call.mode, call.ignore)
    shape = () if updates is None else tuple(updates.shape)
    real = updates is None or not updates.is_complex()
    skips = may_skip(call.mode, call.ignore) or call.op == "update"
    ctx.op, ctx.sums = call.op, _Sums(axis, keys, skips, shape, real, call.constant, call.factor)
    ctx.save_for_backward(
        slots, call.gather, call.scale, updates if "scale" in ctx.needed else None
    )


def _last_writers(slots: Tensor, count: int) -> Tensor:
    """The slots, with -1 for each entry that a later one overwrites."""
    flat = slots.reshape(-1)
    numbers = torch.arange(flat.shape[0], device=slots.device)
    last = _scattered("update", flat.new_full((count + 1,), -1), flat + 1, numbers, 0)
    return torch.where(last[flat + 1] == numbers, flat, -1).reshape(slots.shape)


def _scatter_backward(ctx: Any, gradient: Tensor) -> Gradients:
    terms, sums = _Terms(*ctx.saved_tensors), ctx.sums
    rows, found = _by_slot(gradient, sums), Gradients(target=gradient)
    if ctx.op == "update":
        if "target" in ctx.needed:
            found["target"] = _scattered("update", rows, terms.slots, 0, sums.axis).view_as(
                gradient
            )
        terms = terms._replace(slots=_last_writers(terms.slots, rows.shape[sums.axis]))
    elif ctx.op == "sub":
        rows = -rows
    elif ctx.op != "add":
        raise NotImplementedError(f"scatter_{ctx.op} has no rule for its gradient")
    if "updates" in ctx.needed:
        found["updates"] = _of_values(rows, terms, sums)
    if "scale" in ctx.needed:
        found["scale"] = _of_scale(rows, terms, sums)
    return found


def _scatter_in_place(*args: Any) -> Tensor:
    _ops.scatter_(*args)
    return _calls.Scatter(*args).target


def _save_in_place(ctx: Any, call: _calls.Scatter, output: Tensor) -> None:
    ctx.mark_dirty(call.target)
    _save_scatter(ctx, call, output)


def _save_reduce(ctx: Any, call: _calls.Reduce, outputs: list[Tensor]) -> None:
    values, (axis, _) = call.values, covered_axes(call, call.gather is not None)
    keys, skips = max(len(call.ids), 1), may_skip(call.mode, call.ignore)
    if call.offsets is not None:
        entries = values.shape[axis] if call.gather is None else call.gather.shape[0]
        slots, skips = slots_by_offsets(call.offsets, entries), True
    else:
        slots = slots_of(call.ids, outputs[0].shape[axis : axis + keys], call.mode, call.ignore)
    shape, real = tuple(values.shape), not values.is_complex()
    ctx.sums = _Sums(axis, keys, skips, shape, real, None, call.factor)
    ctx.ops, ctx.skipna = call.ops, call.skipna
    ctx.set_materialize_grads(False)
    places = [outputs[call.ops.index(PLACES[op])] if op in PLACES else None for op in call.ops]
    read = values if call.skipna or "scale" in ctx.needed else None
    ctx.save_for_backward(slots, call.gather, call.scale, read, *places)


def _per_value(rows: Tensor, terms: _Terms, sums: _Sums, skipna: bool) -> Tensor:
    """The gradient of a mean, as that of the sum that it divides."""
    slots, count = terms.slots.reshape(-1), rows.shape[sums.axis]
    if skipna and terms.values is not None:
        present, gather = ~terms.values.isnan(), None
        if terms.gather is None:
            present = _by_entry(present, present.shape, sums.axis, terms.slots.ndim)
        else:
            gather = terms.gather.reshape(-1)
        counts = _sum(present, slots, count, sums.axis, gather)
    else:
        counts = _sum(slots, slots, count, 0, op="count")
        counts = counts.reshape(count, *[1] * (rows.ndim - sums.axis - 1))
    wide = torch.promote_types(rows.real.dtype, torch.float32)  # a count may not fit a half
    return (rows / counts.clamp(min=1).to(wide)).to(rows.dtype)


def _of_winners(rows: Tensor, places: Tensor, terms: _Terms, sums: _Sums) -> Tensor:
    """Each cell's gradient goes to the entry at its place. An empty segment has no place."""
    axis, places = sums.axis, _by_slot(places, sums)
    before, after = rows.shape[:axis], rows.shape[axis + 1 :]
    if terms.gather is None:  # no entry wins twice, so nothing is added
        entries = terms.slots.numel()
        places = torch.where(places < 0, entries, places)
        padded = rows.new_zeros(*before, entries + 1, *after).scatter_(axis, places, rows)
        return padded.narrow(axis, 0, entries).reshape(sums.values_shape)
    picks = torch.cat([places.new_full((1,), -1), terms.gather.reshape(-1).long()])[places + 1]
    count, width = sums.values_shape[axis], math.prod(after)
    planes = torch.arange(math.prod(before), device=rows.device).reshape(
        *before, 1, *[1] * len(after)
    )
    columns = torch.arange(width, device=rows.device).reshape(after)
    cells = torch.where(picks < 0, -1, (planes * count + picks) * width + columns)
    total = _sum(rows.reshape(-1), cells.reshape(-1), math.prod(sums.values_shape), 0)
    return total.reshape(sums.values_shape)


def _reduce_backward(ctx: Any, gradients: list[Tensor | None]) -> Gradients:
    saved, sums = ctx.saved_tensors, ctx.sums
    terms, of_sums, parts = _Terms(*saved[:4]), [], []
    for op, gradient, places in zip(ctx.ops, gradients, saved[4:], strict=True):
        if gradient is None or op in ("count", *PLACES.values()):
            continue
        rows = _by_slot(gradient, sums)
        if op in PLACES:
            parts.append(_of_winners(rows, places, terms, sums))
        elif op in ("sum", "mean"):
            of_sums.append(rows if op == "sum" else _per_value(rows, terms, sums, ctx.skipna))
        else:
            raise NotImplementedError(f"op {op!r} has no rule for its gradient")
    found = Gradients()
    if of_sums:
        rows = sum(of_sums[1:], of_sums[0])
        if "values" in ctx.needed:
            parts.append(_of_values(rows, terms, sums))
        if "scale" in ctx.needed:
            found["scale"] = _of_scale(rows, terms, sums)
    if parts:
        total = sum(parts[1:], parts[0])
        found["values"] = torch.where(saved[3].isnan(), 0, total) if ctx.skipna else total
    return found


def _save_grouping(ctx: Any, call: _calls.Grouped, output: Tensor | None) -> None:
    ctx.save_for_backward(output, call.offsets, *call.ids)
    ctx.grouping = _calls.grouping_of(call)._replace(ids=[], offsets=None)


def _totals(ctx: Any, saved: tuple[Any, ...], values: Tensor) -> Tensor:
    """Under activation checkpointing, the `saved` tensors can be read only once."""
    _, offsets, *ids = saved
    grouping = ctx.grouping._replace(ids=ids, offsets=offsets)
    totals: Tensor = segment_totals(_calls.Totals(values, *grouping), values)
    return totals


def _save_softmax(ctx: Any, call: _calls.Softmax, output: Tensor) -> None:
    _save_grouping(ctx, call, output)
    ctx.log, ctx.skips = call.log, call.offsets is not None or may_skip(call.mode, call.ignore)


def _softmax_backward(ctx: Any, gradient: Tensor) -> Gradients:
    saved = ctx.saved_tensors
    output = saved[0]
    if ctx.log:
        gradient = torch.where(output == -math.inf, 0, gradient)  # such a result is a constant
        return {
            "values": torch.addcmul(gradient, output.exp(), _totals(ctx, saved, gradient), value=-1)
        }
    weighted = (torch.where(output == 0, 0, gradient) if ctx.skips else gradient) * output
    return {"values": torch.addcmul(weighted, output, _totals(ctx, saved, weighted), value=-1)}


def _save_dot(ctx: Any, call: _calls.Dot, output: Tensor) -> None:
    ctx.save_for_backward(call.x, call.x_indices, call.y, call.y_indices)
    ctx.mode, ctx.ignore = call.mode, call.ignore


def _dot_backward(ctx: Any, gradient: Tensor) -> Gradients:
    x, x_indices, y, y_indices = ctx.saved_tensors
    ignores = [[] if k is None else [0, k] for k in _calls.ignored([x, y], ctx.ignore)]
    i = slots_of([x_indices], x.shape[:1], ctx.mode, ignores[0])
    j = slots_of([y_indices], y.shape[:1], ctx.mode, ignores[1])
    if may_skip(ctx.mode, ctx.ignore):
        i, j = torch.where(j < 0, -1, i), torch.where(i < 0, -1, j)
    i, j = (slots.reshape(-1) for slots in torch.broadcast_tensors(i, j))  # type: ignore[no-untyped-call]
    scale = gradient.reshape(i.shape[0], *x.shape[1:-1], 1)
    return {
        "x": _sum(y, i, x.shape[0], 0, j, scale) if "x" in ctx.needed else None,
        "y": _sum(x, j, y.shape[0], 0, i, scale) if "y" in ctx.needed else None,
    }


take = differentiable(_ops.take, _calls.Take, _save_take, _take_backward)
scatter = differentiable(_ops.scatter, _calls.Scatter, _save_scatter, _scatter_backward)
InPlaceScatter = function_for(_calls.Scatter, _scatter_in_place, _save_in_place, _scatter_backward)
segment_reduce = differentiable(
    _ops.segment_reduce, _calls.Reduce, _save_reduce, _reduce_backward, listed=True
)
segment_softmax = differentiable(
    _ops.segment_softmax, _calls.Softmax, _save_softmax, _softmax_backward
)
segment_totals = differentiable(  # it is its own adjoint
    _ops.segment_totals,
    _calls.Totals,
    lambda ctx, call, output: _save_grouping(ctx, call, None),
    lambda ctx, gradient: {"values": _totals(ctx, ctx.saved_tensors, gradient)},
)
gather_dot = differentiable(_ops.gather_dot, _calls.Dot, _save_dot, _dot_backward)
