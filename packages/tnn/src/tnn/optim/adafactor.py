"""Adafactor (Shazeer and Stern, 2018)."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._grouped import GroupedOptimizer, State, host_number
from tnn.optim.optimizer import Group, ParamsT


def _root_mean_square(x: Tensor) -> Tensor:
    wide = tcore.promote_types(x.dtype, tcore.float32)
    return tcore.linalg.vector_norm(x, dtype=wide).div_(x.numel() ** 0.5)


class Adafactor(GroupedOptimizer):
    """Divides by a running root mean square, of which a matrix keeps only rows and columns.

    Step t has the weight t ** `beta2_decay` in that average. The update is clipped to a root mean
    square of `d`, then scaled by min(`lr`, 1 / sqrt(t)) and by the same measure of the parameter.
    `eps` holds the floors of the gradient's size (by default the dtype's epsilon) and of the
    parameter's. Weight decay is decoupled.

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> p.grad = tcore.tensor([100.0])
    >>> tnn.optim.Adafactor([p], lr=0.25).step()
    >>> round(p.item(), 4)
    0.75
    """

    __module__ = "tnn.optim"  # where PyTorch looks for it when it loads a pickle

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        if not beta2_decay <= 0:
            raise ValueError(f"Adafactor: beta2_decay must be 0 or less, got {beta2_decay}")
        if not ((eps[0] is None or eps[0] >= 0) and eps[1] >= 0):
            raise ValueError(f"Adafactor: both of eps must be 0 or more, got {eps}")
        if not d >= 1:
            raise ValueError(f"Adafactor: d must be 1 or more, got {d}")
        defaults = {
            "lr": lr,
            "beta2_decay": beta2_decay,
            "eps": eps,
            "d": d,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
        }
        super().__init__(params, defaults)

    def _start(self, param: Tensor) -> State:
        state: State = self.state[param]
        state["step"] = host_number(0)
        if param.dim() < 2:
            state["variance"] = tcore.zeros_like(param)
        else:
            *batch, rows, columns = param.shape
            state["row_var"] = param.new_zeros(*batch, rows, 1)
            state["col_var"] = param.new_zeros(*batch, 1, columns)
        return state

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        if any(param.is_complex() for param in params):
            raise RuntimeError("Adafactor: got a complex parameter, but takes only real ones")
        lr, (given_floor, smallest_scale) = float(group["lr"]), group["eps"]
        for param, grad in zip(params, grads, strict=True):
            state = self.state[param] or self._start(param)
            step = state["step"].add_(1).item()
            floor = tcore.finfo(param.dtype).eps if given_floor is None else given_floor
            rate = _root_mean_square(param).clamp_(min=smallest_scale) * min(lr, step**-0.5)
            if group["weight_decay"] != 0:
                param.mul_(1 - lr * group["weight_decay"])
            variance = _next_variance(state, grad, step ** group["beta2_decay"], floor)
            update = variance.clamp(min=floor * floor).rsqrt_().mul_(grad)
            rate /= (_root_mean_square(update) / group["d"]).clamp_(min=1)
            param.addcmul_(update, rate, value=1 if group["maximize"] else -1)


def _next_variance(state: State, grad: Tensor, weight: float, floor: float) -> Tensor:
    if grad.dim() < 2:
        whole: Tensor = state["variance"]
        return whole.lerp_(grad * grad, weight)
    rows, columns = (
        state[name].lerp_(
            tcore.linalg.vector_norm(grad, dim=dim, keepdim=True).square_().div_(grad.size(dim)),
            weight,
        )
        for name, dim in (("row_var", -1), ("col_var", -2))
    )
    return tcore.mul(rows, columns).div_(rows.mean(-2, keepdim=True).clamp_(min=floor))
