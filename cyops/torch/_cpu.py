"""The ops on CPU tensors: each is its NumPy function, on arrays over the same memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

import cyops
from cyops.torch._arrays import as_array, as_tensor, numpy_dtype, optional_dtype
from cyops.torch._calls import UNKNOWN, ignored, named_dtype

if TYPE_CHECKING:
    from cyops._types import Array
    from cyops.torch import _calls


class _Key(np.random.SeedSequence):
    """A seed whose key is known already."""

    def __init__(self, words: Array) -> None:
        self.words = words[:2].view(np.uint64)

    def generate_state(self, n_words: int, dtype: Any = np.uint64) -> Array:
        return self.words


def _indices(tensors: list[Tensor], tupled: bool) -> Any:
    return tuple(map(as_array, tensors)) if tupled else as_array(tensors[0])


def _ignore(tensors: list[Tensor], ignore: list[int], tupled: bool) -> Any:
    if not ignore:
        return None
    values = [
        value % 2**64 if value is not None and tensor.dtype == torch.uint64 else value
        for tensor, value in zip(tensors, ignored(tensors, ignore), strict=True)
    ]
    return tuple(values) if tupled else values[0]


def _grouping(call: _calls.Grouped) -> dict[str, Any]:
    if call.offsets is not None:
        return {"offsets": as_array(call.offsets), "axis": call.axis}
    sizes = [None if size == UNKNOWN else size for size in call.sizes]
    return {
        "segment_ids": _indices(call.ids, call.tupled),
        "num_segments": tuple(sizes) if call.tupled else sizes[0],
        "axis": call.axis,
        "mode": call.mode,
        "ignore": _ignore(call.ids, call.ignore, call.tupled),
    }


def scatter(call: _calls.Scatter) -> None:
    options = {}
    if call.op in ("add", "sub"):
        options = {"gather": as_array(call.gather), "scale": as_array(call.scale, call.factor)}
    updates = as_array(call.updates, call.constant)
    getattr(cyops, f"scatter_{call.op}")(
        as_array(call.target),
        _indices(call.indices, call.tupled),
        updates.tolist() if call.literal else updates,
        axis=call.axis,
        mode=call.mode,
        ignore=_ignore(call.indices, call.ignore, call.tupled),
        **options,
    )


def bincount(call: _calls.Bincount) -> Tensor:
    counts = cyops.bincount(
        as_array(call.x),
        as_array(call.weights),
        call.minlength,
        call.maxlength,
        optional_dtype(call.dtype),
        axis=call.axis,
        binary_output=call.binary_output,
        ignore=_ignore([call.x], call.ignore, False),
    )
    return as_tensor(counts)


def one_hot(call: _calls.OneHot) -> Tensor:
    mode: Any = call.mode
    encoded = cyops.one_hot(
        as_array(call.indices),
        call.depth,
        as_array(call.on, call.on_scalar),
        as_array(call.off, call.off_scalar),
        call.axis,
        optional_dtype(call.dtype),
        mode=mode,
        ignore=_ignore([call.indices], call.ignore, False),
        out=as_array(call.out),
    )
    return as_tensor(encoded) if call.out is None else call.out


def _seed(call: _calls.Categorical) -> Any:
    seed = as_array(call.seed)
    if call.keyed:
        return _Key(seed) if seed.ndim == 1 else [_Key(words) for words in seed]
    return seed if seed.ndim else seed[()]


def categorical(call: _calls.Categorical) -> list[Tensor]:
    options: dict[str, Any] = {"logits" if call.logits else "probs": as_array(call.rows)}
    options["method"] = call.method
    drawn = cyops.categorical(
        num_samples=call.num_samples,
        dtype=numpy_dtype(call.dtype),
        seed=_seed(call),
        replace=call.replace,
        temperature=as_array(call.temperature, 1.0),
        top_k=as_array(call.top_k),
        top_p=as_array(call.top_p),
        min_p=as_array(call.min_p),
        return_logprobs=call.return_logprobs,
        mask=as_array(call.mask),
        **options,
    )
    return [as_tensor(part) for part in (drawn if call.return_logprobs else [drawn])]


def segment_reduce(call: _calls.Reduce) -> list[Tensor]:
    ops: Any = call.ops
    results = cyops.segment_reduce(
        as_array(call.values),
        op=ops,
        weights=as_array(call.weights),
        q=as_array(call.q),
        gather=as_array(call.gather),
        scale=as_array(call.scale, call.factor),
        fill_value=[as_array(fill) for fill in call.fills],
        skipna=call.skipna,
        ddof=call.ddof,
        dtype=[optional_dtype(named_dtype(name)) for name in call.dtypes],
        **_grouping(call),
    )
    return [as_tensor(result) for result in results]


def segment_softmax(call: _calls.Softmax) -> Tensor:
    return as_tensor(cyops.segment_softmax(as_array(call.values), log=call.log, **_grouping(call)))


def gather_dot(call: _calls.Dot) -> Tensor:
    mode: Any = call.mode
    ignore = _ignore([call.x_indices, call.y_indices], call.ignore, True)
    arrays = map(as_array, (call.x, call.x_indices, call.y, call.y_indices))
    return as_tensor(cyops.gather_dot(*arrays, mode=mode, ignore=ignore))
