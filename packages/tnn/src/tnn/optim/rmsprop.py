"""RMSprop (Tieleman and Hinton, 2012; centred as by Graves, 2013)."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._elementwise import ElementwiseOptimizer, average_square, descend
from tnn.optim._grouped import State
from tnn.optim.optimizer import Group, ParamsT


class RMSprop(ElementwiseOptimizer):
    """Divides the gradient by the root of its running mean square, which decays by `alpha`.

    `centered` uses its running standard deviation instead. `eps` is added after the root.

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([100.0])
    >>> tnn.optim.RMSprop([p], lr=0.025).step()
    >>> round(p.item(), 4)
    0.75
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not alpha >= 0:
            raise ValueError(f"RMSprop: alpha must be 0 or more, got {alpha}")
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "alpha": alpha,
            "eps": eps,
            "centered": centered,
            "weight_decay": weight_decay,
            "capturable": capturable,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _start(self, group: Group, param: Tensor) -> State:
        wanted = {
            "square_avg": True,
            "momentum_buffer": group["momentum"] > 0,
            "grad_avg": group["centered"],
        }
        return {name: tcore.zeros_like(param) for name in wanted if wanted[name]}

    def _advance(
        self, group: Group, param: Tensor, grad: Tensor, state: State, step: float
    ) -> None:
        square = average_square(state["square_avg"], grad, group["alpha"])
        if group["centered"]:
            mean = state["grad_avg"].lerp_(grad, 1 - group["alpha"])
            square = square.addcmul(mean, mean, value=-1)
        size = square.sqrt() + group["eps"]
        if group["momentum"] > 0:
            velocity = state["momentum_buffer"].mul_(group["momentum"]).addcdiv_(grad, size)
            descend(param, group["lr"], velocity)
        else:
            descend(param, group["lr"], grad, size)
