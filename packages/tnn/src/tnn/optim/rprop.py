"""Resilient backpropagation (Riedmiller and Braun, 1993)."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._elementwise import ElementwiseOptimizer, filled_like
from tnn.optim._grouped import State
from tnn.optim.optimizer import Group, ParamsT


class Rprop(ElementwiseOptimizer):
    """Moves each element against the sign of its gradient, by a step size of its own.

    That size starts at `lr` and stays within `step_sizes`. It is multiplied by `etas[1]` while the
    sign holds. When the sign flips it is multiplied by `etas[0]`, and the element rests.

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([100.0])
    >>> tnn.optim.Rprop([p], lr=0.25).step()
    >>> round(p.item(), 4)
    0.75
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Rprop: etas must have 0 < etas[0] < 1 < etas[1], got {etas}")
        defaults = {
            "lr": lr,
            "etas": etas,
            "step_sizes": step_sizes,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _start(self, group: Group, param: Tensor) -> State:
        return {
            "prev": tcore.zeros_like(param),
            "step_size": filled_like(param, float(group["lr"])),
        }

    def _advance(
        self, group: Group, param: Tensor, grad: Tensor, state: State, step: float
    ) -> None:
        if isinstance(group["lr"], Tensor):
            raise NotImplementedError("Rprop: a gradient with respect to lr")
        shrink, grow = group["etas"]
        agreement = grad.detach() * state["prev"].detach()
        flipped = agreement < 0
        factor = (
            tcore.ones_like(grad).masked_fill_(agreement > 0, grow).masked_fill_(flipped, shrink)
        )
        size = state["step_size"].mul_(factor).clamp_(*group["step_sizes"])
        grad = grad.masked_fill(flipped, 0)
        param.addcmul_(grad.sign(), size, value=-1)
        state["prev"].copy_(grad)
