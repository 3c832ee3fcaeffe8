"""Adam with Nesterov's momentum (Dozat, 2016)."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._elementwise import ElementwiseOptimizer, average_square, descend
from tnn.optim._grouped import State, host_number
from tnn.optim.optimizer import Group, ParamsT


class NAdam(ElementwiseOptimizer):
    """`Adam`, looking one step ahead along its momentum.

    The momentum of step t is `betas[0]` (1 - 0.96 ** (t `momentum_decay`) / 2).

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([100.0])
    >>> tnn.optim.NAdam([p], lr=0.25).step()
    >>> round(p.item(), 4)
    0.7359
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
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
            "momentum_decay": momentum_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _start(self, group: Group, param: Tensor) -> State:
        averages = {name: tcore.zeros_like(param) for name in ("exp_avg", "exp_avg_sq")}
        return {"mu_product": host_number(1), **averages}

    def _advance(
        self, group: Group, param: Tensor, grad: Tensor, state: State, step: float
    ) -> None:
        lr, (beta1, beta2) = group["lr"], group["betas"]
        now, ahead = (
            beta1 * (1 - 0.96 ** (t * group["momentum_decay"]) / 2) for t in (step, step + 1)
        )
        product = state["mu_product"].mul_(now).item()
        mean = state["exp_avg"].lerp_(grad, 1 - beta1)
        square = average_square(state["exp_avg_sq"], grad, beta2)
        size = (square / (1 - beta2**step)).sqrt_() + group["eps"]
        descend(param, lr * (1 - now) / (1 - product), grad, size)
        descend(param, lr * ahead / (1 - product * ahead), mean, size)
