"""Averaged stochastic gradient descent (Polyak and Juditsky, 1992)."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._elementwise import ElementwiseOptimizer, descend
from tnn.optim._grouped import State, host_number
from tnn.optim.optimizer import Group, ParamsT


class ASGD(ElementwiseOptimizer):
    """Gradient descent with a falling rate, which also averages the parameter after step `t0`.

    After t steps the rate is `lr` / (1 + `lambd` `lr` t) ** `alpha`. The average is the state "ax".

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([2.0])
    >>> tnn.optim.ASGD([p], lr=0.25).step()
    >>> round(p.item(), 4)
    0.5
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "lambd": lambd,
            "alpha": alpha,
            "t0": t0,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _start(self, group: Group, param: Tensor) -> State:
        rate = host_number(float(group["lr"]))
        return {"eta": rate, "mu": host_number(1), "ax": tcore.zeros_like(param)}

    def _advance(
        self, group: Group, param: Tensor, grad: Tensor, state: State, step: float
    ) -> None:
        lr, lambd = group["lr"], group["lambd"]
        if isinstance(lr, Tensor):
            raise NotImplementedError("ASGD: a gradient with respect to lr")
        rate, weight = state["eta"].item(), state["mu"].item()
        descend(param.mul_(1 - lambd * rate), rate, grad)
        if weight == 1:
            state["ax"].copy_(param)
        else:
            state["ax"].add_((param - state["ax"]).mul_(weight))
        state["eta"].fill_(lr / (1 + lambd * lr * step) ** group["alpha"])
        state["mu"].fill_(1 / max(1, step - group["t0"]))
