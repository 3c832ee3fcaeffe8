"""Muon (Jordan et al., 2024)."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.optim._grouped import GroupedOptimizer
from tnn.optim.optimizer import Group, ParamsT


def _orthogonalized(matrix: Tensor, group: Group) -> Tensor:
    """Push the singular values towards 1, by X <- a X + (b G + c G G) X with G = X X'."""
    if len(group["ns_coefficients"]) != 3 or group["ns_steps"] >= 100:
        raise ValueError(
            "Muon: needs three ns_coefficients and under 100 ns_steps, "
            f"got {group['ns_coefficients']} and {group['ns_steps']}"
        )
    a, b, c = group["ns_coefficients"]
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix).bfloat16()
    x = x / tcore.linalg.vector_norm(x).clamp_(min=group["eps"])
    for _ in range(group["ns_steps"]):
        gram = x @ x.T
        x = tcore.addmm(x, tcore.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.T if tall else x


class Muon(GroupedOptimizer):
    """For matrices only: momentum, made nearly orthogonal by Newton-Schulz steps in bfloat16.

    For an A by B matrix the rate is `lr` sqrt(max(1, A / B)), or with `adjust_lr_fn` set to
    "match_rms_adamw", 0.2 `lr` sqrt(max(A, B)). Weight decay is decoupled.

    >>> p = tnn.Parameter(tcore.zeros(1, 1))
    >>> p.grad = tcore.tensor([[100.0]])
    >>> tnn.optim.Muon([p], lr=1.0).step()
    >>> round(p.item(), 1)
    -0.7
    """

    __module__ = "tnn.optim"  # where PyTorch looks for it when it loads a pickle

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        if adjust_lr_fn not in (None, "original", "match_rms_adamw"):
            raise ValueError(
                f"Muon: adjust_lr_fn must be 'original' or 'match_rms_adamw', got {adjust_lr_fn!r}"
            )
        defaults = {
            "lr": lr,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "nesterov": nesterov,
            "ns_coefficients": ns_coefficients,
            "eps": eps,
            "ns_steps": ns_steps,
            "adjust_lr_fn": adjust_lr_fn,
        }
        super().__init__(params, defaults)

    def add_param_group(self, param_group: Group) -> None:
        """Start to optimize more matrices."""
        super().add_param_group(param_group)
        for param in param_group["params"]:
            if param.dim() != 2:
                self.param_groups.pop()
                raise ValueError(
                    f"Muon: takes only matrices, got shape {tuple(param.shape)}: "
                    "give the other parameters to a second optimizer"
                )

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        if any(param.is_complex() for param in params):
            raise RuntimeError("Muon: got a complex parameter, but takes only real ones")
        lr, momentum = float(group["lr"]), group["momentum"]
        for param, grad in zip(params, grads, strict=True):
            state = self.state[param]
            if "momentum_buffer" not in state:
                state["momentum_buffer"] = tcore.zeros_like(grad)
            mean = state["momentum_buffer"].lerp_(grad, 1 - momentum)
            with tcore.amp.suspended():
                update = _orthogonalized(
                    grad.lerp(mean, momentum) if group["nesterov"] else mean, group
                )
            rows, columns = param.shape
            if group["adjust_lr_fn"] == "match_rms_adamw":
                factor = 0.2 * max(rows, columns) ** 0.5
            else:
                factor = max(1, rows / max(columns, 1)) ** 0.5
            param.mul_(1 - lr * group["weight_decay"]).sub_(update, alpha=lr * factor)
