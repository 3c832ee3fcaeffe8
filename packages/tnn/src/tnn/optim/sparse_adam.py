"""Adam for sparse gradients."""

from __future__ import annotations

import functools
import math
from typing import Any

import tcore
from tcore import Tensor
from tnn.optim._grouped import GroupedOptimizer
from tnn.optim._sparse import update_rows
from tnn.optim.optimizer import Group, ParamsT


def _advance(
    group: Group, step: int, grad: Tensor, param: Tensor, mean: Tensor, square: Tensor
) -> None:
    beta1, beta2 = map(float, group["betas"])
    mean.lerp_(-grad if group["maximize"] else grad, 1 - beta1)
    square.lerp_(grad.square(), 1 - beta2)
    rate = float(group["lr"]) * math.sqrt(1 - beta2**step) / (1 - beta1**step)
    param.addcdiv_(mean, square.sqrt().add_(group["eps"]), value=-rate)


class SparseAdam(GroupedOptimizer):
    """Adam on the rows that a sparse gradient has. Other rows keep their values and averages.

    >>> table = tnn.Embedding.from_pretrained(tcore.ones(2, 1), freeze=False, sparse=True)
    >>> table(tcore.tensor([1])).sum().backward()
    >>> tnn.optim.SparseAdam(table.parameters(), lr=0.25).step()
    >>> table.weight.detach().flatten()
    tensor([1.0000, 0.7500])
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps, "maximize": maximize})
        if not (lr > 0 and eps > 0):
            raise ValueError(f"SparseAdam: lr and eps must be above 0, got {lr} and {eps}")
        for param in (param for group in self.param_groups for param in group["params"]):
            if param.layout is not tcore.strided or param.is_complex():
                raise ValueError("SparseAdam: the parameters must be dense and real")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for saved in self.state.values():
            if "step" in saved:
                saved["step"] = int(saved["step"])

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        raise RuntimeError("SparseAdam does not support dense gradients; use Adam")

    def _update_sparse(self, group: Group, param: Tensor, grad: Tensor) -> None:
        state = self.state[param]
        if not state:
            state.update(
                step=0, exp_avg=tcore.zeros_like(param), exp_avg_sq=tcore.zeros_like(param)
            )
        state["step"] += 1
        advance = functools.partial(_advance, group, state["step"])
        update_rows(advance, grad, param, state["exp_avg"], state["exp_avg_sq"])
