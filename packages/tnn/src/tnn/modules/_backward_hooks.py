"""A module's backward hooks: identity functions around its `forward` that watch the gradients."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import tautograd
import tcore
from tcore import Tensor

if TYPE_CHECKING:
    from tnn.modules.module import Module

Gradients = tuple[Tensor | None, ...]


class BackwardHookFunction(tautograd.Function):
    """The identity, whose gradients pass through `watch`."""

    @staticmethod
    def forward(ctx: Any, watch: Callable[[Gradients], Gradients], *tensors: Tensor) -> Any:
        ctx.watch = watch
        ctx.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        return None, *ctx.watch(grads)


def _tap(values: tuple[Any, ...], watch: Callable[[Gradients], Gradients]) -> tuple[Any, ...]:
    """Make `watch` see one gradient per value, None where there is none.

    Returns `values` itself when nothing in it is tracked.
    """
    tracked = [i for i, v in enumerate(values) if isinstance(v, Tensor) and v.requires_grad]
    if not tracked or not tcore.is_grad_enabled():
        return values
    watch_tracked = partial(_watch_positions, watch, tracked, len(values))
    tapped = BackwardHookFunction.apply(watch_tracked, *(values[i] for i in tracked))
    replaced = dict(zip(tracked, tapped, strict=True))
    items = [replaced.get(i, value) for i, value in enumerate(values)]
    return type(values)(*items) if hasattr(values, "_fields") else type(values)(items)


def _watch_positions(
    watch: Callable[[Gradients], Gradients], positions: list[int], count: int, grads: Gradients
) -> Gradients:
    given = dict(zip(positions, grads, strict=True))
    results = watch(tuple(given.get(i) for i in range(count)))
    return tuple(results[i] for i in positions)


class BackwardTaps:
    """The full backward hooks of one call of a module."""

    def __init__(
        self,
        module: Module,
        pre_hooks: Sequence[Callable[..., Any]],
        hooks: Sequence[Callable[..., Any]],
    ) -> None:
        self.module, self.pre_hooks, self.hooks = module, pre_hooks, hooks
        self.input_count = 0
        self.inputs_tracked = False
        self.grad_output: Gradients | None = None

    def on_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        tapped = _tap(args, self.leave)
        self.input_count, self.inputs_tracked = len(args), tapped is not args
        return tapped

    def on_outputs(self, result: Any) -> Any:
        if isinstance(result, tuple):
            return _tap(result, self.enter)
        if not isinstance(result, Tensor):
            warnings.warn(
                f"the backward hooks of {type(self.module).__name__} will not run: it returned a "
                f"{type(result).__name__}, and they need a tensor or a tuple of tensors",
                stacklevel=4,
            )
        return _tap((result,), self.enter)[0]

    def enter(self, grads: Gradients) -> Gradients:
        for hook in self.pre_hooks:
            grads = _replace(grads, hook(self.module, grads))
        self.grad_output = grads
        if not self.inputs_tracked:  # backward will never reach the inputs' tap
            returned = self.leave((None,) * self.input_count)
            if any(grad is not None for grad in returned):
                raise RuntimeError(
                    "a backward hook returned a gradient, but no input of "
                    f"{type(self.module).__name__} requires one"
                )
        return grads

    def leave(self, grads: Gradients) -> Gradients:
        grad_output, self.grad_output = self.grad_output, None
        if grad_output is not None:  # a second derivative can reach the inputs alone
            for hook in self.hooks:
                grads = _replace(grads, hook(self.module, grads, grad_output))
        return grads


def _replace(grads: Gradients, returned: Sequence[Tensor | None] | None) -> Gradients:
    if returned is None:
        return grads
    if len(returned) != len(grads):
        raise RuntimeError(
            f"a backward hook returned {len(returned)} gradients, but it was given {len(grads)}"
        )
    return tuple(returned)


def hook_last_op(result: Any, hook: Callable[..., Any]) -> None:
    """Attach a hook of the older kind to the op that made the first tensor in `result`."""
    while isinstance(result, (Mapping, tuple, list)) and result:
        result = next(iter(result.values() if isinstance(result, Mapping) else result))
    if isinstance(result, Tensor) and result.grad_fn is not None:
        result.grad_fn.register_hook(hook)
