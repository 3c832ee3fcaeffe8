"""Weight normalisation (Salimans and Kingma, 2016) by a hook. See also `parametrizations`."""

from __future__ import annotations

import warnings
from typing import TypeVar

from tcore import Parameter, Tensor
from tnn.modules.module import Module
from tnn.utils._reweighting import find_hook, norm_except, remove_hook, shaped_weight, with_norm

__all__ = ["WeightNorm", "remove_weight_norm", "weight_norm"]

M = TypeVar("M", bound=Module)


class WeightNorm:
    """The hook that sets `name` from `name_g` and `name_v` before each call."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name = name
        self.dim = -1 if dim is None else dim

    def compute_weight(self, module: Module) -> Tensor:
        direction, norm = (getattr(module, f"{self.name}_{part}") for part in "vg")
        return with_norm(direction, norm, self.dim)

    def __call__(self, module: Module, inputs: object) -> None:
        setattr(module, self.name, self.compute_weight(module))

    @staticmethod
    def apply(module: Module, name: str, dim: int | None) -> WeightNorm:
        if find_hook(module, WeightNorm, name):
            raise RuntimeError(f"weight_norm: {name!r} is normalised already")
        hook = WeightNorm(name, dim)
        weight = shaped_weight("weight_norm", module, name).detach()
        norm = norm_except(weight, hook.dim)
        del module._parameters[name]
        module.register_parameter(f"{name}_g", Parameter(norm))
        module.register_parameter(f"{name}_v", Parameter(weight))
        hook(module, ())
        module.register_forward_pre_hook(hook)
        return hook

    def remove(self, module: Module) -> None:
        weight = self.compute_weight(module)
        for suffix in ("", "_g", "_v"):
            delattr(module, self.name + suffix)
        setattr(module, self.name, Parameter(weight.detach()))


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Train a weight as a length `name_g` and a direction `name_v`, per slice along `dim`."""
    message = "weight_norm is deprecated: use tnn.utils.parametrizations.weight_norm"
    warnings.warn(message, FutureWarning, stacklevel=2)
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: M, name: str = "weight") -> M:
    """Make the weight one parameter again, with its present value."""
    remove_hook("remove_weight_norm", module, WeightNorm, name)
    return module
