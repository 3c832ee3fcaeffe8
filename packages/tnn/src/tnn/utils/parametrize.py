"""Making a module's tensor a function of other tensors, computed whenever it is read."""

from __future__ import annotations

import contextlib
import copy
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import tcore
from tcore import Parameter, Tensor
from tnn.modules.container import ModuleDict, ModuleList
from tnn.modules.module import Module

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "transfer_parametrizations_and_params",
    "type_before_parametrizations",
]

M = TypeVar("M", bound=Module)


class _Cache(threading.local):
    values: dict[tuple[Module, str], Tensor] | None = None


_cache = _Cache()


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Within the block, this thread computes each parametrized tensor only once."""
    outer = _cache.values
    _cache.values = {} if outer is None else outer
    try:
        yield
    finally:
        _cache.values = outer


def _check_alike(name: str, found: object, model: Tensor, shape: bool = True) -> None:
    if not isinstance(found, Tensor):
        raise ValueError(f"parametrize: {name} must give a tensor, not {type(found).__name__}")
    if found.dtype != model.dtype or (shape and found.shape != model.shape):
        raise ValueError(
            f"parametrize: {name} turns {model.dtype} {tuple(model.shape)} into {found.dtype} "
            f"{tuple(found.shape)}; only unsafe=True lets forward change the dtype or shape"
        )


def _initial_inverse(module: Module, value: Any) -> Any:
    """A parametrization that cannot be inverted starts from the value as it is."""
    if hasattr(module, "right_inverse"):
        with tcore.no_grad(), contextlib.suppress(NotImplementedError):
            return module.right_inverse(value)
    return value


def _hold(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


class ParametrizationList(ModuleList):
    """The chain of modules behind one tensor, with its `original` or `original0`, `original1`..."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("ParametrizationList: needs at least one module")
        super().__init__(modules)
        self.unsafe = unsafe
        model = original.detach()
        start: Any = original
        for module in reversed(list(self)):
            start = _initial_inverse(module, start)
        self.is_tensor = isinstance(start, Tensor)
        if self.is_tensor:
            _check_alike("right_inverse", start, original, shape=False)
            self.ntensors = 1
            original.data = start.detach()  # the same object, which an optimizer may hold
            _hold(self, "original", original)
        elif isinstance(start, Sequence) and all(isinstance(part, Tensor) for part in start):
            self.ntensors = len(start)
            for name, part in zip(self._original_names(), start, strict=True):
                kept = Parameter(part) if isinstance(original, Parameter) else part.detach()
                _hold(self, name, kept.requires_grad_(original.requires_grad))
        else:
            raise ValueError(
                "parametrize: right_inverse must give a tensor or a sequence of tensors, "
                f"not {type(start).__name__}"
            )
        if not unsafe:
            _check_alike("forward", self(), model)

    def _original_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    def right_inverse(self, value: Any) -> None:
        """Set the originals so that the chain gives `value`."""
        with tcore.no_grad():
            for module in reversed(list(self)):
                if not hasattr(module, "right_inverse"):
                    raise RuntimeError(
                        f"parametrize: cannot assign through {type(module).__name__}, "
                        "which has no right_inverse"
                    )
                value = module.right_inverse(value)
        parts = [value] if self.is_tensor else value
        if not isinstance(parts, Sequence) or len(parts) != self.ntensors:
            raise ValueError(f"parametrize: right_inverse must give {self.ntensors} tensors")
        originals = [getattr(self, name) for name in self._original_names()]
        for original, part in zip(originals, parts, strict=True):
            _check_alike("right_inverse", part, original, shape=False)
        for original, part in zip(originals, parts, strict=True):
            original.data = part.detach()

    def forward(self) -> Tensor:
        first, *rest = self
        value: Tensor = first(*(getattr(self, name) for name in self._original_names()))
        for module in rest:
            value = module(value)
        return value


def _computed(name: str) -> property:
    def read(module: Module) -> Tensor:
        values = {} if _cache.values is None else _cache.values
        if (module, name) not in values:
            values[module, name] = module.parametrizations[name]()
        return values[module, name]

    def write(module: Module, value: Tensor) -> None:
        module.parametrizations[name].right_inverse(value)

    return property(read, write)


def _class_with(base: type[Module], names: Iterable[str]) -> type[Module]:
    """A subclass with those tensors as properties. It never changes, so copies may share it."""
    properties = {name: _computed(name) for name in names}
    if not properties:
        return base

    def reduce(module: Module, protocol: int) -> tuple[Any, ...]:
        return _blank_module, (base, tuple(properties)), module.__getstate__()

    members = {"__module__": __name__, "__reduce_ex__": reduce, **properties}
    return type(f"Parametrized{base.__name__}", (base,), members)


def _blank_module(base: type[Module], names: Iterable[str]) -> Module:
    return object.__new__(_class_with(base, names))


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether that tensor is parametrized, or with no name whether any is."""
    chains = getattr(module, "parametrizations", None)
    if not isinstance(chains, ModuleDict):
        return False
    return len(chains) > 0 if tensor_name is None else tensor_name in chains


def type_before_parametrizations(module: Module) -> type[Module]:
    """The class that the module had before it was parametrized."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def _install(module: Module, name: str, chain: ParametrizationList) -> None:
    base = type_before_parametrizations(module)
    if name in module._parameters or name in module._buffers:
        delattr(module, name)
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module.parametrizations[name] = chain
    module.__class__ = _class_with(base, module.parametrizations)


def register_parametrization(
    module: M, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> M:
    """Make reading a parameter or buffer give `parametrization(original)`.

    With a method `right_inverse`, the tensor keeps its value and can be assigned to.

    >>> layer = tnn.utils.parametrize.register_parametrization(tnn.Linear(9, 9), "bias", tnn.ReLU())
    >>> bool((layer.bias >= 0).all())
    True
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        chain = module.parametrizations[tensor_name]
        if not unsafe:
            value = getattr(module, tensor_name)
            result = parametrization(value)
            _check_alike("forward", result, value)
            _check_alike("right_inverse", _initial_inverse(parametrization, result), value)
        chain.append(parametrization)
        chain.unsafe |= unsafe
    elif (original := (module._parameters | module._buffers).get(tensor_name)) is not None:
        _install(module, tensor_name, ParametrizationList([parametrization], original, unsafe))
    else:
        raise ValueError(
            f"register_parametrization: {module._get_name()} has no parameter or buffer "
            f"{tensor_name!r}"
        )
    return module


def remove_parametrizations(module: M, tensor_name: str, leave_parametrized: bool = True) -> M:
    """Make it a plain tensor again: the computed value, or else the original."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"remove_parametrizations: {tensor_name!r} is not parametrized")
    chain = module.parametrizations[tensor_name]
    if chain.is_tensor:
        tensor = chain.original
        if leave_parametrized:
            tensor.data = getattr(module, tensor_name).detach()
    elif leave_parametrized:
        tensor = getattr(module, tensor_name).detach()
        if isinstance(chain.original0, Parameter):
            tensor = Parameter(tensor, chain.original0.requires_grad)
    else:
        raise ValueError(
            f"remove_parametrizations: {tensor_name!r} has {chain.ntensors} originals, "
            "so leave_parametrized must be True"
        )
    base = type_before_parametrizations(module)
    del module.parametrizations[tensor_name]
    module.__class__ = _class_with(base, module.parametrizations)  # type: ignore[assignment]
    if not module.parametrizations:
        del module.parametrizations
    _hold(module, tensor_name, tensor)
    return module


def transfer_parametrizations_and_params(
    from_module: Module, to_module: M, tensor_name: str | None = None
) -> M:
    """Let `to_module` share the parametrizations and originals of one tensor, or of all."""
    if not is_parametrized(from_module):
        return to_module
    for name in list(from_module.parametrizations) if tensor_name is None else [tensor_name]:
        shared = copy.copy(from_module.parametrizations[name])
        for table in ("_parameters", "_buffers", "_modules"):
            vars(shared)[table] = vars(shared)[table].copy()
        _install(to_module, name, shared)
    return to_module
