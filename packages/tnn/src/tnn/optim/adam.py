"""Adam (Kingma and Ba, 2015)."""

from __future__ import annotations

from typing import Any

import tcore
from tcore import Tensor
from tnn.optim._grouped import GroupedOptimizer, host_number
from tnn.optim.optimizer import Group, ParamsT

Betas = tuple[float, float] | tuple[Tensor, Tensor]


class Adam(GroupedOptimizer):
    """Scales each element's step by running averages of its gradient and squared gradient.

    `betas` are the decay rates of the two averages, m and v. After correcting both for their
    start at zero, the step is -`lr` m / (sqrt(v) + `eps`). `amsgrad` uses the largest v so far.
    `weight_decay` is added to the gradient, unless it is decoupled as in `AdamW`.

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([100.0])
    >>> tnn.optim.Adam([p], lr=0.25).step()
    >>> round(p.item(), 6)
    0.75
    """

    _can_be_captured = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        if foreach and any(isinstance(option, Tensor) for option in (lr, *betas)):
            name = type(self).__name__
            raise ValueError(f"{name}: with foreach=True, lr and betas must be floats, not tensors")
        defaults = {
            "lr": lr,
            "betas": tuple(betas),
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            for param in group["params"]:
                if "step" in (saved := self.state.get(param, {})):
                    saved["step"] = saved["step"].to(_counting_device(group, param))

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        states = [self.state[param] or self._start(group, param) for param in params]
        if self.defaults["differentiable"]:
            for param, grad, state in zip(params, grads, states, strict=True):
                _update_differentiably(group, param, grad, state)
            return
        beta1, beta2 = group["betas"]
        tcore.ops.adam_step_(
            params,
            grads,
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [state["max_exp_avg_sq"] for state in states] if group["amsgrad"] else [],
            [state["step"] for state in states],
            float(group["lr"]),
            float(beta1),
            float(beta2),
            float(group["eps"]),
            float(group["weight_decay"]),
            bool(group["decoupled_weight_decay"]),
            bool(group["maximize"]),
        )

    def _start(self, group: Group, param: Tensor) -> dict[str, Tensor]:
        if group["capturable"] and param.device.type == "cpu":
            raise AssertionError(
                f"{type(self).__name__}: capturable=True is for CUDA graphs, but a parameter is on "
                "the CPU"
            )
        state: dict[str, Tensor] = self.state[param]
        state["step"] = host_number(0).to(_counting_device(group, param))
        for name in ("exp_avg", "exp_avg_sq", *(["max_exp_avg_sq"] if group["amsgrad"] else [])):
            state[name] = tcore.zeros_like(param)
        return state


def _counting_device(group: Group, param: Tensor) -> tcore.device:
    """Where a step count lives. A graph's replays can only advance one on the GPU."""
    return param.device if group["capturable"] or group["fused"] else tcore.device("cpu")


def _update_differentiably(
    group: Group, param: Tensor, grad: Tensor, state: dict[str, Tensor]
) -> None:
    if param.is_complex():
        raise NotImplementedError("Adam: differentiable=True with complex parameters")
    lr, (beta1, beta2) = group["lr"], group["betas"]
    step = float(state["step"].add_(1))
    decay = group["weight_decay"] * param.clone()
    grad = -grad if group["maximize"] else grad
    if not group["decoupled_weight_decay"]:
        grad = grad + decay
    mean = state["exp_avg"] = beta1 * state["exp_avg"] + (1 - beta1) * grad
    square = state["exp_avg_sq"] = beta2 * state["exp_avg_sq"] + (1 - beta2) * grad * grad
    if group["amsgrad"]:
        square = state["max_exp_avg_sq"] = tcore.maximum(state["max_exp_avg_sq"], square)
    change = mean / (1 - beta1**step) / ((square / (1 - beta2**step)).sqrt() + group["eps"])
    if group["decoupled_weight_decay"]:
        change = change + decay
    param.sub_((lr * change).reshape(param.shape))
