"""Adamax (Kingma and Ba, 2015)."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._elementwise import ElementwiseOptimizer, descend
from tnn.optim._grouped import State
from tnn.optim.optimizer import Group, ParamsT


class Adamax(ElementwiseOptimizer):
    """`Adam`, with a decaying maximum of the gradient's size in place of its root mean square.

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([100.0])
    >>> tnn.optim.Adamax([p], lr=0.25).step()
    >>> round(p.item(), 4)
    0.75
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _start(self, group: Group, param: Tensor) -> State:
        return {"exp_avg": tcore.zeros_like(param), "exp_inf": tcore.zeros_like(param)}

    def _advance(
        self, group: Group, param: Tensor, grad: Tensor, state: State, step: float
    ) -> None:
        beta1, beta2 = group["betas"]
        mean = state["exp_avg"].lerp_(grad, 1 - beta1)
        peak = state["exp_inf"]
        peak.copy_(tcore.maximum(peak * beta2, grad.abs().add_(group["eps"])))
        descend(param, group["lr"] / (1 - beta1**step), mean, peak)
