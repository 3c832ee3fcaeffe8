"""Checking values against constraints, also inside `vmap`."""

from __future__ import annotations

import contextlib
from typing import Any

from tautograd import Function
from tcore import Tensor
from tnn.distributions.constraints import Constraint


class _AllSamples(Function):
    """`all`, over the samples of every enclosing `vmap` too, so that Python can branch on it."""

    @staticmethod
    def forward(valid: Tensor) -> Tensor:
        return valid.all()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.mark_non_differentiable(output)

    @staticmethod
    def vmap(info: Any, in_dims: Any, valid: Tensor) -> tuple[Tensor, None]:
        return _AllSamples.apply(valid), None


def all_true(valid: Tensor) -> bool:
    if valid.is_meta:
        return True
    try:
        return bool(valid.all())
    except RuntimeError:  # a batched tensor has no single truth value
        return bool(_AllSamples.apply(valid))


def require(owner: object, name: str, value: Tensor, constraint: Constraint) -> None:
    if all_true(constraint.check(value)):
        return
    message = f"{type(owner).__name__}: {name} must satisfy {constraint}"
    message += f", but a tensor of shape {tuple(value.shape)} has invalid values"
    with contextlib.suppress(RuntimeError):  # a batched tensor cannot be printed
        message += f":\n{value}"
    raise ValueError(message)
