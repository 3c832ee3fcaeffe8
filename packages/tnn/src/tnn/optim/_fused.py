"""What the optimizers with a fused kernel share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tcore
from tcore import Tensor
from tnn.optim.optimizer import Group, Optimizer, ParamsT


class FusedOptimizer(Optimizer):
    """An optimizer whose step is one kernel call per group.

    PyTorch's `foreach` and `fused` choose among implementations of the same update. Here every
    choice is the fused one. Only `differentiable` runs op by op, so that autograd can record it.
    """

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        name = type(self).__name__
        for option in ("lr", "momentum", "eps", "weight_decay"):
            value = defaults.get(option, 0)
            if (isinstance(value, Tensor) and value.numel() != 1) or not value >= 0:
                raise ValueError(f"{name}: {option} must be one number, 0 or more, got {value}")
        for option in ("foreach", "differentiable"):
            if defaults["fused"] and defaults[option]:
                raise RuntimeError(f"{name}: fused=True cannot be combined with {option}=True")
        super().__init__(params, defaults)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        raise NotImplementedError

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient, after calling `closure` for the loss."""
        loss = None
        if closure is not None:
            with tcore.enable_grad():
                loss = closure()
        with tcore.set_grad_enabled(self.defaults["differentiable"]):
            for group in self.param_groups:
                params, grads = [], []
                for param in group["params"]:
                    if (grad := param.grad) is not None:
                        params.append(param)
                        grads.append(grad)
                if params:
                    self._update(group, params, grads)
        return loss
