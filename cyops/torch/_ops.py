"""The `torch.library` ops: their schemas, and their kernels for each device."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from cyops.torch import _calls, _cpu, _results, _slots

if TYPE_CHECKING:
    from collections.abc import Callable

_TYPES = {
    "Tensor": "Tensor", "Scalar": "Scalar", "Size": "SymInt", "torch.dtype": "ScalarType",
    "int": "int", "bool": "bool", "str": "str",
}  # fmt: skip
_ONLY_TRITON = os.environ.get("CYOPS_TRITON", "") not in ("", "0")
LIBRARY = torch.library.Library("cyops", "DEF")  # type: ignore[no-untyped-call]


def _schema_type(annotation: str) -> str:
    if annotation.startswith("list["):
        return _schema_type(annotation[5:-1]) + "[]"
    return _TYPES[annotation.removesuffix(" | None")] + "?" * annotation.endswith(" | None")


def _kernels(on_gpu: bool) -> Any:
    """Triton is imported only once it is needed."""
    if on_gpu or _ONLY_TRITON:
        from cyops.torch import _gpu

        return _gpu
    return _cpu


def _define(
    name: str,
    fields: Any,
    returns: str,
    kernel: Callable[[Any, Any], object],
    fake: Callable[[Any], object],
    written: str | None = None,
) -> Any:
    """The schema follows from the `fields` of the call. `kernel` gets the device's kernels too."""
    arguments = []
    for field, hint in fields.__annotations__.items():
        kind = "Tensor(a!)" if field == written else _schema_type(hint.__forward_arg__)
        # torch.compile passes these by keyword, beside a `mode` of its own.
        arguments.append(f"{kind} {'index_mode' if field == 'mode' else field}")
    schema = f"({', '.join(arguments)}) -> {returns}"
    torch.library.define(f"cyops::{name}", schema, lib=LIBRARY, tags=[torch.Tag.pt2_compliant_tag])
    LIBRARY.impl(name, lambda *args: kernel(_kernels(False), fields(*args)), "CPU")  # type: ignore[no-untyped-call]
    LIBRARY.impl(name, lambda *args: kernel(_kernels(True), fields(*args)), "CUDA")  # type: ignore[no-untyped-call]
    torch.library.register_fake(f"cyops::{name}", lambda *args: fake(fields(*args)), lib=LIBRARY)
    return getattr(torch.ops.cyops, name).default


def _define_kernel(name: str, fields: Any, returns: str) -> Any:
    """For an op that each device has a kernel of the same name for."""
    return _define(
        name, fields, returns, lambda own, call: getattr(own, name)(call), getattr(_results, name)
    )


def _scatter_in_place(kernels: Any, call: _calls.Scatter) -> None:
    kernels.scatter(call)
    torch.autograd.graph.increment_version(call.target)


def _scatter_copy(kernels: Any, call: _calls.Scatter) -> Tensor:
    copy = call.target.clone(memory_format=torch.contiguous_format)
    kernels.scatter(call._replace(target=copy))
    return copy


def _one_hot_into(kernels: Any, call: _calls.OneHot) -> None:
    torch.autograd.graph.increment_version(kernels.one_hot(call))


def _segment_totals(kernels: Any, call: _calls.Totals) -> Tensor:
    values, grouping = call.values, _calls.grouping_of(call)
    sums = _calls.Reduce(values, *[None] * 5, ["sum"], [None], [""], False, 0, *grouping)  # type: ignore[call-arg, arg-type]
    (totals,) = kernels.segment_reduce(sums)
    first, _ = _results.covered_axes(call)
    if call.offsets is not None:
        slots, skips = _slots.slots_by_offsets(call.offsets, values.shape[first]), True
    else:
        end = first + len(call.ids)
        slots = _slots.slots_of(call.ids, totals.shape[first:end], call.mode, call.ignore)
        totals, skips = totals.flatten(first, end - 1), _slots.may_skip(call.mode, call.ignore)
    return _slots.take(totals, slots.reshape(-1), first, skips).reshape(values.shape)


def _like_target(call: _calls.Scatter) -> Tensor:
    return call.target.new_empty(call.target.shape)


scatter = _define("scatter", _calls.Scatter, "Tensor", _scatter_copy, _like_target)
scatter_ = _define("scatter_", _calls.Scatter, "()", _scatter_in_place, lambda _: None, "target")
one_hot_ = _define("one_hot_", _calls.OneHot, "()", _one_hot_into, lambda _: None, "out")
one_hot = _define_kernel("one_hot", _calls.OneHot, "Tensor")
bincount = _define_kernel("bincount", _calls.Bincount, "Tensor")
categorical = _define_kernel("categorical", _calls.Categorical, "Tensor[]")
segment_reduce = _define_kernel("segment_reduce", _calls.Reduce, "Tensor[]")
segment_softmax = _define_kernel("segment_softmax", _calls.Softmax, "Tensor")
gather_dot = _define_kernel("gather_dot", _calls.Dot, "Tensor")
segment_totals = _define(
    "segment_totals", _calls.Totals, "Tensor", _segment_totals, _results.segment_totals
)
take = _define("take", _calls.Take, "Tensor", lambda _, call: _slots.take(*call), _results.take)
