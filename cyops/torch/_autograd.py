"""Ties an op to the rule for its gradients, and refuses the gradients that have no rule."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch._C import _functorch
from torch.autograd import forward_ad

from cyops.torch._ops import LIBRARY

Save = Callable[[Any, Any, Any], None]
Backward = Callable[[Any, Any], dict[str, Tensor | None]]


class _NoTangent(torch.autograd.Function):
    """An op would give forward mode a tangent of zeros. This sees one, also within torch.func."""

    generate_vmap_rule = True

    @staticmethod
    def forward(tensor: Tensor) -> Tensor:
        return tensor.new_empty(())

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> NoReturn:
        raise NotImplementedError("cyops.torch has no forward-mode gradients; use reverse mode")


def _is_tracked_within(tensor: Tensor) -> bool:
    """Each transform of torch.func wraps a tensor, and tells only of its own level."""
    while _functorch.is_functorch_wrapped_tensor(tensor) and not tensor.requires_grad:
        tensor = _functorch.get_unwrapped(tensor)
    return tensor.requires_grad


def needs_gradient(*tensors: Tensor | None) -> bool:
    needed = False
    for tensor in tensors:
        if tensor is None:
            continue
        needed |= tensor.requires_grad
        if forward_ad._current_level >= 0:
            if torch.compiler.is_compiling():  # a traced Function is never asked for its tangent
                torch._dynamo.graph_break("cyops.torch has no forward-mode gradients")
            _NoTangent.apply(tensor)  # type: ignore[no-untyped-call]
        if not torch.compiler.is_compiling() and torch._C._are_functorch_transforms_active():
            needed |= _is_tracked_within(tensor)
    return needed and torch.is_grad_enabled()


def refuse_gradient(subject: str, *tensors: Tensor | None) -> None:
    if needs_gradient(*tensors):
        raise NotImplementedError(
            f"{subject} has no rule for its gradient, but an input needs one; detach that input, "
            "or make the call under torch.no_grad()"
        )


def without_rule(op: Any, *args: Any) -> Any:
    """To find that no gradient is needed would take the op's rule a third of a small call."""
    with torch._C._AutoDispatchBelowAutograd():
        return op(*args)


def function_for(
    fields: Any, forward: Callable[..., Any], save: Save, backward: Backward, listed: bool = False
) -> Any:
    """The rule as an `autograd.Function`, which unlike an op's own rule serves `torch.func` too.

    `backward` gives the gradients by the names of the call's `fields`. A `listed` op has a list of
    results.
    """

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(*args: Any) -> Any:
            return tuple(forward(*args)) if listed else forward(*args)

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            ctx.needed = {
                name
                for name, value in zip(fields._fields, inputs, strict=True)
                if isinstance(value, Tensor) and _is_tracked_within(value)
            }
            save(ctx, fields(*inputs), output)

        @staticmethod
        def backward(ctx: Any, *gradients: Any) -> Any:
            found = backward(ctx, gradients if listed else gradients[0])
            return tuple(map(found.get, fields._fields))

    Function.__name__ = f"Cyops{fields.__name__}"
    return Function


def _no_gradient(argument: object) -> list[None] | None:
    """An op that takes a list of tensors must give a list for it, and for any empty list too."""
    if isinstance(argument, list) and all(isinstance(item, Tensor) for item in argument):
        return [None] * len(argument)
    return None


def differentiable(
    op: Any, fields: Any, save: Save, backward: Backward, listed: bool = False
) -> Callable[..., Any]:
    """Register the rule. The result calls the op on a call, given its inputs that may need one."""
    function = function_for(fields, functools.partial(without_rule, op), save, backward, listed)
    has_lists = "Tensor[]" in str(op._schema)

    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.nothing = [_no_gradient(value) if has_lists else None for value in inputs]
        function.setup_context(ctx, inputs, output)

    def op_backward(ctx: Any, gradient: Any) -> Any:
        found = backward(ctx, gradient)
        return tuple(map(found.get, fields._fields, ctx.nothing))

    torch.library.register_autograd(op, op_backward, setup_context=setup_context, lib=LIBRARY)

    def call_op(call: Any, *inputs: Tensor | None) -> Any:
        if needs_gradient(*inputs) and not torch.compiler.is_compiling():
            return function.apply(*call)
        return op(*call) if torch.compiler.is_compiling() else without_rule(op, *call)

    return call_op
