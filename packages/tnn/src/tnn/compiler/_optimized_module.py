"""What `compile` makes of a module."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, cast

from tnn.compiler._regions import as_region
from tnn.modules.module import Module


class OptimizedModule(Module):
    """Calls the module `_orig_mod` as a region, and shares its attributes.

    >>> fast = tnn.compile(tnn.Linear(2, 3))
    >>> fast.out_features, list(fast.state_dict())
    (3, ['_orig_mod.weight', '_orig_mod.bias'])
    """

    _orig_mod: Module

    def __init__(self, mod: Module, lazy: bool | None = True) -> None:
        super().__init__()
        del self.__dict__["training"]
        self._modules["_orig_mod"] = mod
        self.__dict__["_lazy"] = lazy
        self._bind()

    def _bind(self) -> None:
        self.__dict__["forward"] = as_region(self._orig_mod.__call__, self._lazy)

    def _is_own(self, name: str) -> bool:
        return name in self.__dict__ or name == "_orig_mod" or hasattr(type(self), name)

    def __getattr__(self, name: str) -> Any:
        inner = self.__dict__.get("_modules", {}).get("_orig_mod")
        # `copy` looks for `__deepcopy__` on the instance, and the inner one would drop the wrapper.
        if inner is None or name == "__deepcopy__":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return inner if name == "_orig_mod" else getattr(inner, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not self._is_own(name):
            setattr(self._orig_mod, name, value)
            return
        super().__setattr__(name, value)
        if name == "_orig_mod":
            self._bind()

    def __delattr__(self, name: str) -> None:
        if self._is_own(name):
            super().__delattr__(name)
        else:
            delattr(self._orig_mod, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self._orig_mod)})

    def __len__(self) -> int:
        return len(cast(Sized, self._orig_mod))

    def __bool__(self) -> bool:
        return bool(self._orig_mod)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "forward"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._bind()
