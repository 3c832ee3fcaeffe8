"""A step on sparse tensors as one node of tautograd's graph."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tcore
from tcore import Tensor, _plugins


def is_tracked(*tensors: Tensor) -> bool:
    return tcore.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _forward(
    ctx: Any, run: Callable[..., Tensor], rules: tuple[Callable[..., Tensor], ...], *inputs: Tensor
) -> Tensor:
    ctx.rules = rules
    if len(inputs) > 1:
        ctx.save_for_backward(*inputs)
    return run(*inputs)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    pairs = zip(ctx.rules, ctx.needs_input_grad[2:], strict=True)
    return None, None, *(rule(grad, *ctx.saved_tensors) if used else None for rule, used in pairs)


@functools.cache
def _function(name: str) -> Any:
    base = _plugins.require("tautograd", "Differentiating a sparse tensor").Function
    methods = {"forward": staticmethod(_forward), "backward": staticmethod(_backward)}
    return type(name, (base,), methods)


def linear(
    name: str, run: Callable[..., Tensor], *steps: tuple[Tensor, Callable[..., Tensor]]
) -> Tensor:
    """`run(*inputs)`, which is linear in each. A step is an input and the rule of its gradient.

    A rule gets the result's gradient, and then the inputs if there are several.
    """
    inputs, rules = zip(*steps, strict=True)
    if not is_tracked(*inputs):
        return run(*inputs)
    result: Tensor = _function(name).apply(run, rules, *inputs)
    return result
