"""Stochastic gradient descent."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._elementwise import as_number, descend
from tnn.optim._grouped import GroupedOptimizer
from tnn.optim.optimizer import Group, ParamsT


class SGD(GroupedOptimizer):
    """Gradient descent, optionally with momentum.

    With g = grad + `weight_decay` p, the buffer b starts as g and then becomes
    `momentum` b + (1 - `dampening`) g. The step is -`lr` b, or with `nesterov`
    -`lr` (g + `momentum` b).

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([2.0])
    >>> tnn.optim.SGD([p], lr=0.25).step()
    >>> p.item()
    0.5
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float | Tensor = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError(
                f"SGD: nesterov needs momentum and no dampening, got {momentum=} and {dampening=}"
            )
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        if self.defaults["differentiable"]:
            for param, grad in zip(params, grads, strict=True):
                self._update_differentiably(group, param, grad)
            return
        buffers, first = [], []
        if group["momentum"] != 0:
            for index, param in enumerate(params):
                state = self.state[param]
                if (buffer := state.get("momentum_buffer")) is None:
                    buffer = state["momentum_buffer"] = tcore.zeros_like(param)
                    first.append(index)
                elif type(buffer) is not Tensor:  # an earlier gradient may have been sparse
                    buffer = state["momentum_buffer"] = buffer.to_dense()
                buffers.append(buffer)
        tcore.ops.sgd_step_(
            params,
            grads,
            buffers,
            first,
            float(group["lr"]),
            float(group["momentum"]),
            float(group["dampening"]),
            float(group["weight_decay"]),
            bool(group["nesterov"]),
            bool(group["maximize"]),
        )

    def _update_sparse(self, group: Group, param: Tensor, grad: Tensor) -> None:
        """The buffer is sparse too, and holds every row that has had a gradient."""
        grad = -grad if group["maximize"] else grad
        if group["weight_decay"] != 0:
            if param.layout is tcore.strided:
                raise RuntimeError("SGD: weight_decay is not compatible with sparse gradients")
            grad = grad + param * group["weight_decay"]
        if momentum := group["momentum"]:
            state = self.state[param]
            if (old := state.get("momentum_buffer")) is None:
                new = grad.clone()
            else:
                new = (old * momentum).add(grad, alpha=1 - group["dampening"])
            state["momentum_buffer"] = new
            grad = grad.add(new, alpha=momentum) if group["nesterov"] else new
        descend(param, as_number(group["lr"]), grad)

    def _update_differentiably(self, group: Group, param: Tensor, grad: Tensor) -> None:
        grad = (-grad if group["maximize"] else grad) + group["weight_decay"] * param.clone()
        if momentum := group["momentum"]:
            state = self.state[param]
            old = state.get("momentum_buffer")
            new = grad if old is None else momentum * old + (1 - group["dampening"]) * grad
            state["momentum_buffer"] = new
            grad = grad + momentum * new if group["nesterov"] else new
        param.sub_((group["lr"] * grad).reshape(param.shape))
