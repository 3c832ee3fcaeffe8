"""Spectral normalisation (Miyato et al., 2018) by a hook. See also `parametrizations`."""

from __future__ import annotations

from typing import Any, TypeVar

import tcore
from tcore import Parameter, Tensor
from tnn.modules.module import Module
from tnn.utils import _reweighting as shared

__all__ = [
    "SpectralNorm",
    "SpectralNormLoadStateDictPreHook",
    "SpectralNormStateDictHook",
    "remove_spectral_norm",
    "spectral_norm",
]

M = TypeVar("M", bound=Module)


class SpectralNorm:
    """The hook that sets `name` to `name_orig` over its largest singular value."""

    _version = 1

    def __init__(
        self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        shared.check_iterations(n_power_iterations)
        self.name, self.dim, self.n_power_iterations, self.eps = name, dim, n_power_iterations, eps

    def reshape_weight_to_matrix(self, weight: Tensor) -> Tensor:
        return shared.as_matrix(weight, self.dim)

    def compute_weight(self, module: Module, do_power_iteration: bool) -> Tensor:
        weight: Tensor = getattr(module, f"{self.name}_orig")
        u, v = (getattr(module, f"{self.name}_{part}") for part in "uv")
        matrix = self.reshape_weight_to_matrix(weight)
        if do_power_iteration:
            shared.power_iterate(matrix.mH, v, u, self.n_power_iterations, self.eps)
        return weight / shared.singular_value(matrix, u, v)

    def __call__(self, module: Module, inputs: object) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))

    @staticmethod
    def apply(
        module: Module, name: str, n_power_iterations: int, dim: int, eps: float
    ) -> SpectralNorm:
        if shared.find_hook(module, SpectralNorm, name):
            raise RuntimeError(f"spectral_norm: {name!r} is normalised already")
        hook = SpectralNorm(name, n_power_iterations, dim, eps)
        weight = shared.shaped_weight("spectral_norm", module, name)
        u, v = shared.starting_vectors(hook.reshape_weight_to_matrix(weight), eps)
        module.register_parameter(f"{name}_orig", module._parameters.pop(name))
        # Initialisers that write to `name` before the first call reach the parameter.
        setattr(module, name, weight.detach())
        module.register_buffer(f"{name}_u", u)
        module.register_buffer(f"{name}_v", v)
        module.register_forward_pre_hook(hook)
        module._register_state_dict_hook(SpectralNormStateDictHook(hook))
        module._register_load_state_dict_pre_hook(SpectralNormLoadStateDictPreHook(hook))
        return hook

    def remove(self, module: Module) -> None:
        weight = self.compute_weight(module, False)
        for suffix in ("", "_u", "_v", "_orig"):
            delattr(module, self.name + suffix)
        module.register_parameter(self.name, Parameter(weight.detach()))
        for table in (module._state_dict_hooks, module._load_state_dict_pre_hooks):
            for key, entry in list(table.items()):
                if getattr(getattr(entry, "hook", entry), "fn", None) is self:
                    del table[key]


class SpectralNormStateDictHook:
    """Notes the layout's version in a state dict's metadata."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, module: Module, state: object, prefix: str, metadata: Any) -> None:
        metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = self.fn._version


class SpectralNormLoadStateDictPreHook:
    """Reads the oldest layout, which stored the normalised weight in place of `v`."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, state: dict[str, Tensor], prefix: str, *rest: object) -> None:
        key = prefix + self.fn.name
        if f"{key}_v" in state or not all(key + part in state for part in ("", "_orig", "_u")):
            return
        with tcore.no_grad():
            weight, u = state[f"{key}_orig"], state[f"{key}_u"]
            sigma = weight.norm() / state.pop(key).norm()
            matrix = self.fn.reshape_weight_to_matrix(weight)
            v = tcore.mv(tcore.linalg.pinv(matrix), u)
            state[f"{key}_v"] = v * (sigma / shared.singular_value(matrix, u, v))


def spectral_norm(
    module: M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> M:
    """Divide a weight by its largest singular value, which each training call estimates anew.

    >>> list(tnn.utils.spectral_norm(tnn.Linear(2, 2, bias=False)).state_dict())
    ['weight_orig', 'weight_u', 'weight_v']
    """
    dim = shared.output_dim(module) if dim is None else dim
    SpectralNorm.apply(module, name, n_power_iterations, dim, eps)
    return module


def remove_spectral_norm(module: M, name: str = "weight") -> M:
    """Make the weight a plain parameter again, with its normalised value."""
    shared.remove_hook("remove_spectral_norm", module, SpectralNorm, name)
    return module
