"""Adagrad (Duchi, Hazan and Singer, 2011)."""

from __future__ import annotations

from tcore import Tensor
from tnn.optim._elementwise import ElementwiseOptimizer, as_number, as_real, descend, filled_like
from tnn.optim._grouped import State
from tnn.optim._sparse import update_rows
from tnn.optim.optimizer import Group, ParamsT


class Adagrad(ElementwiseOptimizer):
    """Divides the gradient by the root of the sum of all its squares so far.

    At step t the rate is `lr` / (1 + (t - 1) `lr_decay`).

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([100.0])
    >>> tnn.optim.Adagrad([p], lr=0.25).step()
    >>> round(p.item(), 4)
    0.75
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)
        for group in self.param_groups:  # at once, so that it can be shared before a fork
            for param in group["params"]:
                self._state_of(group, param)

    def share_memory(self) -> None:
        """Move the sums to shared memory, for processes that train together."""
        for state in self.state.values():
            state["sum"].share_memory_()

    def _start(self, group: Group, param: Tensor) -> State:
        return {"sum": filled_like(param, group["initial_accumulator_value"])}

    def _update_sparse(self, group: Group, param: Tensor, grad: Tensor) -> None:
        if group["weight_decay"] != 0:
            raise RuntimeError("Adagrad: weight_decay is not compatible with sparse gradients")
        group = {name: as_number(value) for name, value in group.items()}
        state = self._state_of(group, param)
        step = state["step"].add_(1).item()

        def advance(*rows: Tensor) -> None:
            values, part, total = map(as_real, rows)
            values = -values if group["maximize"] else values
            self._advance(group, part, values, {"sum": total}, step)

        update_rows(advance, grad, param, state["sum"])

    def _advance(
        self, group: Group, param: Tensor, grad: Tensor, state: State, step: float
    ) -> None:
        rate = group["lr"] / (1 + (step - 1) * group["lr_decay"])
        descend(param, rate, grad, state["sum"].addcmul_(grad, grad).sqrt() + group["eps"])
