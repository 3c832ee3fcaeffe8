"""Adadelta (Zeiler, 2012)."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._elementwise import ElementwiseOptimizer, average_square, descend
from tnn.optim._grouped import State
from tnn.optim.optimizer import Group, ParamsT


class Adadelta(ElementwiseOptimizer):
    """Scales the gradient by the size of recent steps over the size of recent gradients.

    Both are roots of running averages of squares, which decay by `rho`.

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([0.75])
    >>> tnn.optim.Adadelta([p], eps=1.0, rho=0.0).step()
    >>> round(p.item(), 4)
    0.4
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 <= rho <= 1:
            raise ValueError(f"Adadelta: rho must be in [0, 1], got {rho}")
        defaults = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "capturable": capturable,
            "foreach": foreach,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _start(self, group: Group, param: Tensor) -> State:
        return {"square_avg": tcore.zeros_like(param), "acc_delta": tcore.zeros_like(param)}

    def _advance(
        self, group: Group, param: Tensor, grad: Tensor, state: State, step: float
    ) -> None:
        rho, eps = group["rho"], group["eps"]
        size = (average_square(state["square_avg"], grad, rho) + eps).sqrt_()
        delta = ((state["acc_delta"] + eps).sqrt_() / size).mul_(grad)
        average_square(state["acc_delta"], delta, rho)
        descend(param, group["lr"], delta)
