"""The ops of cyops on PyTorch tensors, with gradients.

Each function has the arguments, rules and errors of its namesake in `cyops`, but takes and returns
tensors, on their device, and torch's dtypes.

>>> import torch
>>> import cyops.torch as ct
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch as _torch
from torch import Tensor as _Tensor

import cyops as _cyops
from cyops._core.categorical.ext import name_rows as _name_rows
from cyops.torch import _arguments, _autograd, _calls, _gradients, _ops

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from cyops._types import Ignore, Mode, SamplingMethod, SegmentOp, SegmentOps, Sizes

    _Input = _Tensor | ArrayLike | tuple[_Tensor | ArrayLike, ...]

__all__ = [
    "bincount",
    "categorical",
    "gather_dot",
    "one_hot",
    "scatter_add",
    "scatter_div",
    "scatter_max",
    "scatter_min",
    "scatter_mul",
    "scatter_sub",
    "scatter_update",
    "segment_reduce",
    "segment_softmax",
]


def _require_writable(value: object, name: str) -> None:
    if not isinstance(value, _Tensor):
        raise TypeError(
            f"{name} must be a torch.Tensor, not {type(value).__name__}: a copy would lose the "
            "writes"
        )
    if _torch.compiler.is_compiling():
        return
    if value.is_inference() and not _torch.is_inference_mode_enabled():
        raise ValueError(f"{name} was made in inference mode, so it is read-only outside it")


def _apart(tensor: _Tensor | None, target: _Tensor) -> _Tensor | None:
    """A copy, if the write to the target would change it."""
    if tensor is None:
        return None
    own, written = (each if each._base is None else each._base for each in (tensor, target))
    return tensor.clone() if own is written else tensor


def _scatter(
    op: str,
    target: _Tensor,
    indices: Any,
    updates: Any,
    axis: int,
    mode: str,
    ignore: Any,
    gather: Any = None,
    scale: Any = None,
) -> _Tensor:
    _require_writable(target, "target")
    device = _arguments.device_of(
        target=target, indices=indices, updates=updates, gather=gather, scale=scale
    )
    tupled = isinstance(indices, tuple)
    arrays = _arguments.index_list(indices, "indices", tupled, device)
    call = _calls.Scatter(
        target,
        arrays,
        *_arguments.updates(op, updates, target),
        None if gather is None else _arguments.labels(gather, "gather", device),
        *_arguments.tensor_or_scalar(scale, "scale", device),
        op,
        _arguments.integer(axis, "axis"),
        _arguments.mode_name(mode),
        _arguments.ignore_pairs(ignore, "indices", arrays, tupled),
        tupled,
        isinstance(updates, (list, tuple)) and _torch.compiler.is_compiling(),
    )
    inputs = target, call.updates, call.scale
    if not _autograd.needs_gradient(*inputs):
        _ops.scatter_(*call)
        return target
    if op not in ("add", "sub", "update"):
        _autograd.refuse_gradient(f"scatter_{op}", *inputs)
    if call.scale is not None:  # each of these is saved for the gradient of the other
        call = call._replace(updates=_apart(call.updates, target), scale=_apart(call.scale, target))
    # Autograd may refuse to write to a leaf or a view, but looks at a Function's write only after
    # it.
    if (
        _torch.compiler.is_compiling()
        or (target.is_leaf and target.requires_grad)
        or target._base is not None
    ):
        if any(
            [
                step == 0 and length > 1
                for step, length in zip(target.stride(), target.shape, strict=True)
            ]
        ):
            raise ValueError("target has elements that share memory, but each must have its own")
        return target.copy_(_gradients.scatter(call, *inputs))
    _gradients.InPlaceScatter.apply(*call)
    return target


def scatter_add(
    target: _Tensor,
    indices: _Input,
    updates: _Input,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    gather: _Input | None = None,
    scale: _Input | None = None,
) -> _Tensor:
    """`cyops.scatter_add`, in place. Gradients flow to `target`, `updates` and `scale`.

    Examples
    --------
    >>> updates = torch.tensor([1.0, 4.0, 8.0], requires_grad=True)
    >>> sums = ct.scatter_add(torch.zeros(3), [2, 0, 2], updates)
    >>> sums.tolist(), torch.autograd.grad(sums[2], updates)
    ([4.0, 0.0, 9.0], (tensor([1., 0., 1.]),))
    """
    return _scatter("add", target, indices, updates, axis, mode, ignore, gather, scale)


def scatter_sub(
    target: _Tensor,
    indices: _Input,
    updates: _Input,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    gather: _Input | None = None,
    scale: _Input | None = None,
) -> _Tensor:
    """`cyops.scatter_sub`, in place. Gradients flow to `target`, `updates` and `scale`.

    Examples
    --------
    >>> ct.scatter_sub(torch.zeros(2), [1, 1], torch.tensor([1.0, 2.0]))
    tensor([ 0., -3.])
    """
    return _scatter("sub", target, indices, updates, axis, mode, ignore, gather, scale)


def scatter_mul(
    target: _Tensor,
    indices: _Input,
    updates: _Input,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> _Tensor:
    """`cyops.scatter_mul`, in place. It has no gradient.

    Examples
    --------
    >>> ct.scatter_mul(torch.ones(2), [1, 1], torch.tensor([3.0, 4.0]))
    tensor([ 1., 12.])
    """
    return _scatter("mul", target, indices, updates, axis, mode, ignore)


def scatter_div(
    target: _Tensor,
    indices: _Input,
    updates: _Input,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> _Tensor:
    """`cyops.scatter_div`, in place. It has no gradient.

    Examples
    --------
    >>> ct.scatter_div(torch.ones(2), [1, 1], torch.tensor([2.0, 4.0]))
    tensor([1.0000, 0.1250])
    """
    return _scatter("div", target, indices, updates, axis, mode, ignore)


def scatter_min(
    target: _Tensor,
    indices: _Input,
    updates: _Input,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> _Tensor:
    """`cyops.scatter_min`, in place. It has no gradient.

    Examples
    --------
    >>> ct.scatter_min(torch.full([2], 5), [1, 1, 0], torch.tensor([3, 4, 9]))
    tensor([5, 3])
    """
    return _scatter("min", target, indices, updates, axis, mode, ignore)


def scatter_max(
    target: _Tensor,
    indices: _Input,
    updates: _Input,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> _Tensor:
    """`cyops.scatter_max`, in place. It has no gradient.

    Examples
    --------
    >>> ct.scatter_max(torch.full([2], 5), [1, 1, 0], torch.tensor([3, 4, 9]))
    tensor([9, 5])
    """
    return _scatter("max", target, indices, updates, axis, mode, ignore)


def scatter_update(
    target: _Tensor,
    indices: _Input,
    updates: _Input,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> _Tensor:
    """`cyops.scatter_update`, in place. Gradients flow to the cells that are not overwritten.

    Examples
    --------
    >>> ct.scatter_update(torch.zeros(2), [1, 1], torch.tensor([4.0, 6.0]))
    tensor([0., 6.])
    """
    return _scatter("update", target, indices, updates, axis, mode, ignore)


def bincount(
    x: _Input,
    weights: _Input | None = None,
    minlength: int | None = 0,
    maxlength: int | None = None,
    dtype: _torch.dtype | None = None,
    *,
    axis: int | None = None,
    binary_output: bool = False,
    ignore: int | None = None,
) -> _Tensor:
    """`cyops.bincount`. It has no gradient; for weights that need one, use `segment_reduce`.

    Examples
    --------
    >>> ct.bincount(torch.tensor([0, 2, 2]))
    tensor([1, 0, 2])
    """
    device = _arguments.device_of(x=x, weights=weights)
    values = _arguments.labels(x, "x", device)
    amounts = _arguments.optional(weights, "weights", device)
    _autograd.refuse_gradient("bincount", amounts)
    counts: _Tensor = _ops.bincount(
        values,
        amounts,
        0 if minlength is None else _arguments.integer(minlength, "minlength"),
        _arguments.optional_integer(maxlength, "maxlength"),
        _arguments.dtype_of(dtype),
        _arguments.optional_integer(axis, "axis"),
        bool(binary_output),
        _arguments.ignore_pairs(ignore, "x", [values], False),
    )
    return counts


def one_hot(
    indices: _Input,
    depth: int,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = -1,
    dtype: _torch.dtype | None = None,
    *,
    mode: Mode = "drop",
    ignore: int | None = None,
    out: _Tensor | None = None,
) -> _Tensor:
    """`cyops.one_hot`. It has no gradient.

    Examples
    --------
    >>> ct.one_hot(torch.tensor([1, -1]), 3)
    tensor([[0., 1., 0.],
            [0., 0., 0.]])
    """
    device = _arguments.device_of(indices=indices, on_value=on_value, off_value=off_value, out=out)
    labels = _arguments.labels(indices, "indices", device)
    call = _calls.OneHot(
        labels,
        out,
        _arguments.integer(depth, "depth"),
        *_arguments.tensor_or_scalar(on_value, "on_value", device),
        *_arguments.tensor_or_scalar(off_value, "off_value", device),
        -1 if axis is None else _arguments.integer(axis, "axis"),
        _arguments.dtype_of(dtype),
        _arguments.mode_name(mode),
        _arguments.ignore_pairs(ignore, "indices", [labels], False),
    )
    if out is not None:
        _require_writable(out, "out")
    _autograd.refuse_gradient("one_hot", call.on, call.off, out)
    if out is not None:
        _ops.one_hot_(*call)
        return out
    encoded: _Tensor = _ops.one_hot(*call)
    return encoded


def categorical(
    logits: _Input | None = None,
    num_samples: int | None = None,
    dtype: _torch.dtype | None = _torch.int64,
    seed: Any = None,
    *,
    probs: _Input | None = None,
    replace: bool = True,
    temperature: _Input = 1.0,
    top_k: _Input | None = None,
    top_p: _Input | None = None,
    min_p: _Input | None = None,
    return_logprobs: bool = False,
    mask: _Input | None = None,
    method: SamplingMethod = "independent",
) -> Any:
    """`cyops.categorical`. A `seed` of None follows `torch.manual_seed`.

    A `torch.Generator` is a seed too. The log-probabilities have no gradient.

    Examples
    --------
    >>> ct.categorical(torch.tensor([[0.0, 9.0], [9.0, 0.0]]), top_p=0.9)
    tensor([1, 0])
    """
    if (logits is None) == (probs is None):
        _name_rows(logits, probs)
    if not isinstance(method, str):
        _cyops.categorical([0], method=method)
    name, given = ("logits", logits) if probs is None else ("probs", probs)
    filters = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "min_p": min_p}
    device = _arguments.device_of(**{name: given}, **filters, mask=mask)
    if isinstance(temperature, (int, float)) and temperature == 1:
        filters["temperature"] = None
    inputs = [_arguments.tensor(given, name, device)]
    inputs += [_arguments.setting(value, own, device) for own, value in filters.items()]  # type: ignore[misc]
    if return_logprobs:
        _autograd.refuse_gradient("return_logprobs", *inputs)
    rows, *settings = [
        each.detach() if each is not None and each.requires_grad else each for each in inputs
    ]
    drawn = _ops.categorical(
        rows,
        probs is None,
        _arguments.optional_integer(num_samples, "num_samples"),
        _arguments.dtype_of(dtype) or _torch.int64,
        *_arguments.seed_of(seed, device),
        bool(replace),
        *settings,
        bool(return_logprobs),
        None if mask is None else _arguments.mask(mask, device),
        method,
    )
    return tuple(drawn) if return_logprobs else drawn[0]


def _with_places(call: _calls.Reduce) -> _calls.Reduce:
    """With the ops that the gradients of its own need."""
    for op in call.ops:
        if op not in ("sum", "mean", "count", "min", "max", "argmin", "argmax"):
            _autograd.refuse_gradient(f"op {op!r}", call.values, call.scale)
    if call.weights is not None:
        _autograd.refuse_gradient("a reduction with weights", call.values)
    if call.skipna and call.scale is not None:
        _autograd.refuse_gradient("skipna with a scale", call.values, call.scale)
    places = [_gradients.PLACES[op] for op in call.ops if op in _gradients.PLACES]
    return call._replace(
        ops=call.ops + places,
        fills=call.fills + [None] * len(places),
        dtypes=call.dtypes + [""] * len(places),
    )


def segment_reduce(
    values: _Input,
    segment_ids: _Input | None = None,
    num_segments: Sizes = None,
    op: SegmentOp | SegmentOps = "sum",
    *,
    offsets: _Input | None = None,
    weights: _Input | None = None,
    q: _Input | None = None,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    gather: _Input | None = None,
    scale: _Input | None = None,
    fill_value: Any = None,
    skipna: bool = False,
    ddof: int = 0,
    dtype: Any = None,
) -> Any:
    """`cyops.segment_reduce`. Gradients flow to `values` and `scale`.

    The ops that have them are sum, mean, min and max. That of a min or a max goes to its first
    winner.

    Examples
    --------
    >>> values = torch.tensor([1.0, 4.0, 8.0], requires_grad=True)
    >>> peaks = ct.segment_reduce(values, [0, 1, 0], op="max")
    >>> peaks.tolist(), torch.autograd.grad(peaks.sum(), values)
    ([8.0, 4.0], (tensor([0., 1., 1.]),))
    """
    device = _arguments.device_of(
        values=values,
        segment_ids=segment_ids,
        offsets=offsets,
        weights=weights,
        gather=gather,
        scale=scale,
        q=q,
        fill_value=tuple(fill_value) if isinstance(fill_value, list) else fill_value,
    )
    ops, fills, dtypes = _arguments.per_op(op, fill_value, dtype)
    factors, factor = _arguments.tensor_or_scalar(scale, "scale", device)
    call = _calls.Reduce(
        _arguments.tensor(values, "values", device),
        None if gather is None else _arguments.labels(gather, "gather", device),
        factors,
        factor,
        _arguments.optional(weights, "weights", device),
        _arguments.setting(q, "q", device),
        ops,
        [_arguments.setting(fill, "fill_value", device) for fill in fills],
        [_arguments.dtype_name(each) for each in dtypes],
        bool(skipna),
        _arguments.integer(ddof, "ddof"),
        *_arguments.grouping(segment_ids, num_segments, offsets, axis, mode, ignore, device),
    )
    _autograd.refuse_gradient("weights, q or fill_value", call.weights, call.q, *call.fills)
    if _autograd.needs_gradient(call.values, call.scale):
        call = _with_places(call)
    results = _gradients.segment_reduce(call, call.values, call.scale)
    return results[0] if isinstance(op, str) else tuple(results[: len(ops)])


def segment_softmax(
    scores: _Input,
    segment_ids: _Input | None = None,
    num_segments: Sizes = None,
    *,
    offsets: _Input | None = None,
    axis: int = 0,
    mode: Mode = "raise",
    ignore: Ignore = None,
    log: bool = False,
) -> _Tensor:
    """`cyops.segment_softmax`. Gradients flow to `scores`.

    Examples
    --------
    >>> ct.segment_softmax(torch.tensor([7.0, 5.0, 7.0]), [0, 1, 0])
    tensor([0.5000, 1.0000, 0.5000])
    """
    device = _arguments.device_of(scores=scores, segment_ids=segment_ids, offsets=offsets)
    call = _calls.Softmax(
        _arguments.tensor(scores, "scores", device),
        bool(log),
        *_arguments.grouping(segment_ids, num_segments, offsets, axis, mode, ignore, device),
    )
    result: _Tensor = _gradients.segment_softmax(call, call.values)
    return result


def gather_dot(
    x: _Input,
    x_indices: _Input,
    y: _Input,
    y_indices: _Input,
    *,
    mode: Mode = "raise",
    ignore: Ignore = None,
) -> _Tensor:
    """`cyops.gather_dot`. Gradients flow to `x` and `y`.

    Examples
    --------
    >>> nodes = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    >>> ct.gather_dot(nodes, [0, 0], nodes, [0, 1])
    tensor([ 5., 11.])
    """
    device = _arguments.device_of(x=x, x_indices=x_indices, y=y, y_indices=y_indices)
    i = _arguments.labels(x_indices, "x_indices", device)
    j = _arguments.labels(y_indices, "y_indices", device)
    both = ignore if ignore is None or isinstance(ignore, tuple) else (ignore, ignore)
    call = _calls.Dot(
        _arguments.tensor(x, "x", device),
        i,
        _arguments.tensor(y, "y", device),
        j,
        _arguments.mode_name(mode),
        _arguments.ignore_pairs(both, "(x_indices, y_indices)", [i, j], True),
    )
    dots: _Tensor = _gradients.gather_dot(call, call.x, call.y)
    return dots
