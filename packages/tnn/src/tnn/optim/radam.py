"""Rectified Adam (Liu et al., 2020)."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._elementwise import ElementwiseOptimizer, average_square, descend
from tnn.optim._grouped import State
from tnn.optim.optimizer import Group, ParamsT


class RAdam(ElementwiseOptimizer):
    """`Adam`, damped while its estimate of the gradient's size rests on few steps.

    The first few steps use momentum alone.

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([2.0])
    >>> tnn.optim.RAdam([p], lr=0.25).step()
    >>> round(p.item(), 4)
    0.5
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "decoupled_weight_decay": decoupled_weight_decay,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _start(self, group: Group, param: Tensor) -> State:
        return {"exp_avg": tcore.zeros_like(param), "exp_avg_sq": tcore.zeros_like(param)}

    def _advance(
        self, group: Group, param: Tensor, grad: Tensor, state: State, step: float
    ) -> None:
        beta1, beta2 = group["betas"]
        mean = state["exp_avg"].lerp_(grad, 1 - beta1)
        square = average_square(state["exp_avg_sq"], grad, beta2)
        rate, filled = group["lr"] / (1 - beta1**step), 1 - beta2**step
        # The length of the plain average that the running one is worth: in the end, and now.
        limit = 2 / (1 - beta2) - 1
        length = limit - 2 * step * beta2**step / filled
        if length <= 5:
            return descend(param, rate, mean)
        damping = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
        descend(param, rate * (damping * filled) ** 0.5, mean, square.sqrt() + group["eps"])
