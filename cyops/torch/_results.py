"""The shape and the dtype of each op's result, without its data.

`torch.compile` traces with these, and the GPU's host code allocates by them. The dtypes, and the
errors about dtypes and options, come from the NumPy functions, which are called on empty arrays.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.lib.array_utils import normalize_axis_index
from torch import Tensor

import cyops
from cyops.torch._arrays import numpy_dtype, optional_dtype, stand_in, torch_dtype
from cyops.torch._calls import UNKNOWN, named_dtype

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cyops._types import Array
    from cyops.torch import _calls


def _new_size() -> Any:
    return torch.library.get_ctx().new_dynamic_size()


def _concrete(scalar: Any) -> Any:
    """A number that gives the dtypes that a symbolic one would."""
    if isinstance(scalar, torch.SymInt):
        return 1 if -(2**31) <= scalar < 2**31 else 2**31
    return 1.0 if isinstance(scalar, torch.SymFloat) else scalar


def entries_shape(indices: list[Tensor]) -> tuple[int, ...]:
    if len(indices) == 1:
        return tuple(indices[0].shape)
    return tuple(torch.broadcast_shapes(*(index.shape for index in indices)))  # type: ignore[no-untyped-call]


def covered_axes(call: _calls.Grouped, gathers: bool = False) -> tuple[int, int]:
    """The first of the values' axes that the segments replace, and the end of them."""
    count = 1 if gathers or call.offsets is not None else max(ids.ndim for ids in call.ids)
    axis = normalize_axis_index(call.axis, call.values.ndim + (count == 0))
    return axis, axis + count


def reduced_shape(call: _calls.Reduce, sizes: Sequence[int]) -> tuple[int, ...]:
    first, end = covered_axes(call, call.gather is not None)
    return (*call.values.shape[:first], *sizes, *call.values.shape[end:])


def reduced_dtypes(call: _calls.Reduce) -> list[torch.dtype]:
    ops: Any = call.ops
    results = cyops.segment_reduce(
        stand_in(call.values),
        [],
        0,
        ops,
        weights=stand_in(call.weights),
        q=None if call.q is None else 0.5,
        scale=stand_in(call.scale, _concrete(call.factor)),
        fill_value=[stand_in(fill) for fill in call.fills],
        ddof=call.ddof,
        dtype=[optional_dtype(named_dtype(name)) for name in call.dtypes],
    )
    return [torch_dtype(result.dtype) for result in results]


def segment_reduce(call: _calls.Reduce) -> list[Tensor]:
    sizes = [_new_size() if size == UNKNOWN else size for size in call.sizes]
    shape = reduced_shape(call, sizes if call.offsets is None else [call.offsets.shape[0] - 1])
    levels = () if call.q is None else call.q.shape
    return [
        call.values.new_empty((*levels, *shape) if op == "quantile" else shape, dtype=dtype)
        for op, dtype in zip(call.ops, reduced_dtypes(call), strict=True)
    ]


def segment_softmax(call: _calls.Softmax) -> Tensor:
    dtype = cyops.segment_softmax(stand_in(call.values), []).dtype
    return call.values.new_empty(call.values.shape, dtype=torch_dtype(dtype))


def segment_totals(call: _calls.Totals) -> Tensor:
    return call.values.new_empty(call.values.shape)


def take(call: _calls.Take) -> Tensor:
    shape = call.rows.shape
    return call.rows.new_empty(*shape[: call.axis], call.slots.shape[0], *shape[call.axis + 1 :])


def counted_dtype(call: _calls.Bincount) -> torch.dtype:
    counts = cyops.bincount(
        stand_in(call.x),
        stand_in(call.weights),
        dtype=optional_dtype(call.dtype),
        binary_output=call.binary_output,
    )
    return torch_dtype(counts.dtype)


def counted_shape(call: _calls.Bincount, length: int) -> tuple[int, ...]:
    if call.axis is None:
        return (length,)
    axis = normalize_axis_index(call.axis, call.x.ndim)
    return (*call.x.shape[:axis], length, *call.x.shape[axis + 1 :])


def bincount(call: _calls.Bincount) -> Tensor:
    length = call.minlength if call.minlength == call.maxlength else _new_size()
    return call.x.new_empty(counted_shape(call, length), dtype=counted_dtype(call))


def on_and_off(call: _calls.OneHot, on: object, off: object) -> Array:
    """The two values, in the dtype of the result."""
    out = None if call.out is None else np.empty(2, numpy_dtype(call.out.dtype))
    return cyops.one_hot(0, 2, on, off, dtype=optional_dtype(call.dtype), out=out)


def encoded_shape(call: _calls.OneHot) -> tuple[int, ...]:
    axis = normalize_axis_index(call.axis, call.indices.ndim + 1)
    return (*call.indices.shape[:axis], call.depth, *call.indices.shape[axis:])


def one_hot(call: _calls.OneHot) -> Tensor:
    on, off = (
        _concrete(scalar) if value is None else np.zeros((), numpy_dtype(value.dtype))
        for value, scalar in ((call.on, call.on_scalar), (call.off, call.off_scalar))
    )
    dtype = torch_dtype(on_and_off(call, on, off).dtype)
    return call.indices.new_empty(encoded_shape(call), dtype=dtype)


def categorical(call: _calls.Categorical) -> list[Tensor]:
    shape = (*call.rows.shape[:-1], *(() if call.num_samples is None else (call.num_samples,)))
    dtypes = [call.dtype, torch.float64] if call.return_logprobs else [call.dtype]
    return [call.rows.new_empty(shape, dtype=dtype) for dtype in dtypes]


def gather_dot(call: _calls.Dot) -> Tensor:
    x, y = stand_in(call.x, ndim=2), stand_in(call.y, ndim=2)
    dtype = cyops.gather_dot(x, stand_in(call.x_indices), y, stand_in(call.y_indices)).dtype
    shape = (*entries_shape([call.x_indices, call.y_indices]), *call.x.shape[1:-1])
    return call.x.new_empty(shape, dtype=torch_dtype(dtype))
