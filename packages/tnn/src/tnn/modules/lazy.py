"""Modules that learn the shapes of their tensors from their first input."""

from __future__ import annotations

from typing import Any

import tcore
from tcore import Tensor
from tnn.modules._state_dict import own_tensors
from tnn.parameter import is_lazy

__all__ = ["LazyModuleMixin"]


class LazyModuleMixin:
    """Put it before `Module` among a class's bases, and define `initialize_parameters`.

    That method receives the arguments of the first call and materializes each uninitialized
    tensor. The module then turns into `cls_to_become`, if that is set.

    >>> class Shift(tnn.modules.lazy.LazyModuleMixin, tnn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.bias = tnn.UninitializedParameter()
    ...
    ...     def initialize_parameters(self, x):
    ...         if self.has_uninitialized_params():
    ...             self.bias.materialize(x.shape[-1:])
    ...             tnn.init.ones_(self.bias)
    ...
    ...     def forward(self, x):
    ...         return x + self.bias
    >>> Shift()(tcore.zeros(2)).tolist()
    [1.0, 1.0]
    """

    cls_to_become: type[Any] | None = None

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(
            self._infer_parameters, with_kwargs=True
        )

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Materialize and fill the module's tensors, given the arguments of `forward`."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize_parameters")

    def has_uninitialized_params(self: Any) -> bool:
        """Whether a parameter or buffer of the module itself still has no shape."""
        return any(map(is_lazy, [*self._parameters.values(), *self._buffers.values()]))

    def _save_to_state_dict(
        self: Any, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        for name, tensor in own_tensors(self).items():
            as_is = keep_vars or is_lazy(tensor)
            destination[prefix + name] = tensor if as_is else tensor.detach()

    def _lazy_load_hook(self: Any, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Give each uninitialized tensor the shape of the entry that it is about to receive."""
        for name, tensor in [*self._parameters.items(), *self._buffers.items()]:
            value = state_dict.get(prefix + name)
            if is_lazy(tensor) and isinstance(value, Tensor) and not is_lazy(value):
                with tcore.no_grad():
                    tensor.materialize(value.shape)

    def _infer_parameters(
        self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None
    ) -> None:
        module.initialize_parameters(*args, **(kwargs or {}))
        if module.has_uninitialized_params():
            raise RuntimeError(
                f"{type(module).__name__}: initialize_parameters left a tensor without a shape"
            )
        for handle in ("_initialize_hook", "_load_hook"):
            vars(module).pop(handle).remove()
        if module.cls_to_become is not None:
            module.__class__ = module.cls_to_become
