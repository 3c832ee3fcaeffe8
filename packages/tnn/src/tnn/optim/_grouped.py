"""What the optimizers that step group by group share: checks, the loop and old checkpoints."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tcore
from tcore import Tensor
from tnn.optim.optimizer import Group, Optimizer, ParamsT

State = dict[str, Any]

_NOT_NEGATIVE = (
    "lr",
    "momentum",
    "eps",
    "weight_decay",
    "lr_decay",
    "initial_accumulator_value",
    "momentum_decay",
)
# Older checkpoints lack these options.
_NEWER_FLAGS = (
    "amsgrad",
    "capturable",
    "centered",
    "decoupled_weight_decay",
    "differentiable",
    "maximize",
    "nesterov",
)
_HOST_NUMBERS = ("step", "eta", "mu", "mu_product")


def host_number(value: float) -> Tensor:
    """A number of an optimizer's state. It stays on the CPU, so reading it waits for nothing."""
    wide = tcore.get_default_dtype() == tcore.float64
    return tcore.tensor(value, dtype=tcore.float64 if wide else tcore.float32, device="cpu")


def check_options(name: str, options: dict[str, Any]) -> None:
    for option in _NOT_NEGATIVE:
        value = options.get(option, 0)
        if isinstance(value, (tuple, list)):  # Adafactor's eps
            continue
        if (isinstance(value, Tensor) and value.numel() != 1) or not value >= 0:
            raise ValueError(f"{name}: {option} must be one number, 0 or more, got {value}")
    betas = options.get("betas", (0, 0))
    tensors = [beta for beta in betas if isinstance(beta, Tensor)]
    if (
        len(betas) != 2
        or len(tensors) == 1
        or any(beta.numel() != 1 for beta in tensors)
        or not all(0 <= beta < 1 for beta in betas)
    ):
        raise ValueError(
            f"{name}: betas must be two floats or two scalar tensors in [0, 1), got {betas}"
        )
    for option in ("foreach", "differentiable"):
        if options.get("fused") and options[option]:
            raise RuntimeError(f"{name}: fused=True cannot be combined with {option}=True")


class GroupedOptimizer(Optimizer):
    """An optimizer whose step updates each group from its gradients.

    PyTorch's `foreach` and `fused` choose among implementations of the same update. Here every
    choice runs the same one.
    """

    _can_be_captured = False

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if defaults.get("capturable") and not self._can_be_captured:
            raise NotImplementedError(
                f"{type(self).__name__}: capturable=True; SGD, Adam and AdamW work in a CUDA graph"
            )
        check_options(type(self).__name__, defaults)
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            for option in self.defaults.keys() & {*_NEWER_FLAGS, "foreach", "fused"}:
                group.setdefault(option, False if option in _NEWER_FLAGS else None)
        for saved in self.state.values():
            for name in saved.keys() & _HOST_NUMBERS if isinstance(saved, dict) else ():
                number = saved[name]
                saved[name] = number.cpu() if isinstance(number, Tensor) else host_number(number)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        raise NotImplementedError

    def _update_sparse(self, group: Group, param: Tensor, grad: Tensor) -> None:
        raise RuntimeError(
            f"{type(self).__name__} does not support sparse gradients; SGD, Adagrad and"
            " SparseAdam do"
        )

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient, after calling `closure` for the loss."""
        loss = None
        if closure is not None:
            with tcore.enable_grad():
                loss = closure()
        with tcore.set_grad_enabled(self.defaults.get("differentiable", False)):
            for group in self.param_groups:
                params: list[Tensor] = []
                grads: list[Tensor] = []
                device = None
                for param in group["params"]:
                    if (grad := param.grad) is not None:
                        if type(grad) is not Tensor and grad.layout is not tcore.strided:
                            self._update_sparse(group, param, grad)
                            continue
                        if param.device is not device:  # an update is for one device
                            if params:
                                self._update(group, params, grads)
                            params, grads, device = [], [], param.device
                        params.append(param)
                        grads.append(grad)
                if params:
                    self._update(group, params, grads)
        return loss
