"""`script` and its annotations. There is no compiler: annotated code runs as the Python it is."""

from __future__ import annotations

import builtins
import copy
import types
import typing
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

from tcore import Tensor
from tnn.jit._modules import ScriptFunction, ScriptModule
from tnn.modules.module import Module

_T = TypeVar("_T")


class Attribute(NamedTuple):
    """A module's attribute with a declared type. In the result of `script` it is just the value.

    >>> tnn.jit.Attribute(0.5, float).value
    0.5
    """

    value: Any
    type: Any


def _twin(module: Module, made: dict[Module, Module]) -> Module:
    """A tree of new modules over the same tensors, so that `eval()` on one leaves the other."""
    if module not in made:
        twin = made[module] = object.__new__(type(module))
        for name, item in vars(module).items():
            item = item.value if builtins.isinstance(item, Attribute) else item
            vars(twin)[name] = (
                copy.copy(item) if builtins.isinstance(item, dict | list | set) else item
            )
        for name, child in module._modules.items():
            keeps = child is None or builtins.isinstance(child, ScriptModule)
            twin._modules[name] = child if keeps else _twin(typing.cast(Module, child), made)
    return made[module]


class RecursiveScriptModule(ScriptModule):
    """What `script` makes of a module: its Python methods and its attributes, with no graph.

    >>> scripted = tnn.jit.script(tnn.Linear(2, 3))
    >>> scripted.original_name, scripted.out_features
    ('Linear', 3)
    """

    def __init__(self, module: Module) -> None:
        super().__init__(module._get_name())
        twin = _twin(module, {})
        shared = ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set")
        vars(self).update({name: vars(twin)[name] for name in shared}, _eager=twin)
        del vars(self)["training"]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._eager(*args, **kwargs)

    def train(self, mode: bool = True) -> Self:
        self._eager.train(mode)
        return self

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        self._eager._apply(fn, recurse)
        return self

    def __getattr__(self, name: str) -> Any:
        if "_eager" not in vars(self) or name.startswith("__"):
            return super().__getattr__(name)
        return getattr(self._eager, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_eager" in vars(self) and name not in vars(self):
            setattr(self._eager, name, value)
        else:
            super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self._eager)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self._eager[index]

    def __iter__(self) -> Any:
        return iter(self._eager)


def script(obj: Any, optimize: bool | None = None, *, example_inputs: Any = None) -> Any:
    """Accept code that is written for TorchScript, and run it eagerly with the same results.

    A function or a class comes back as it is. A module comes back as a `ScriptModule` that shares
    its tensors. Neither has a graph: use `trace` for what is to be saved or frozen.

    >>> @tnn.jit.script
    ... def double(x):
    ...     return x * 2
    >>> double(tcore.ones(1))
    tensor([2.])
    """
    if builtins.isinstance(obj, ScriptModule | ScriptFunction):
        return obj
    if hasattr(obj, "__prepare_scriptable__") and not builtins.isinstance(obj, type):
        obj = obj.__prepare_scriptable__()
    if builtins.isinstance(obj, Module):
        return RecursiveScriptModule(obj)
    if builtins.isinstance(obj, type) and issubclass(obj, Module):
        raise RuntimeError(f"script: pass an instance of {obj.__name__}, not the class")
    return obj


def unchanged(fn: _T) -> _T:
    """A mark for TorchScript's compiler, which leaves the function or the class as it is.

    >>> tnn.jit.export(abs) is tnn.jit.unused(abs) is abs
    True
    """
    return fn


def ignore(drop: Any = False, **kwargs: Any) -> Any:
    """Mark a function that TorchScript would leave to Python, as `@ignore` or `@ignore(...)`.

    >>> tnn.jit.ignore(abs) is tnn.jit.ignore(drop=True)(abs) is abs
    True
    """
    return unchanged if builtins.isinstance(drop, bool) else drop


def is_scripting() -> bool:
    """Always false, since annotated code runs as Python.

    >>> tnn.jit.is_scripting()
    False
    """
    return False


def annotate(the_type: Any, the_value: _T) -> _T:
    """The value, whose type TorchScript could not have inferred.

    >>> tnn.jit.annotate(list[int], [])
    []
    """
    return the_value


def isinstance(obj: Any, target_type: Any) -> bool:
    """Python's `isinstance`, which also looks inside lists, tuples, dicts and unions.

    >>> tnn.jit.isinstance({"a": [1]}, dict[str, list[int]]), tnn.jit.isinstance([1], list[str])
    (True, False)
    """
    origin, inner = typing.get_origin(target_type), typing.get_args(target_type)
    if builtins.isinstance(target_type, tuple) or origin in (typing.Union, types.UnionType):
        return any(isinstance(obj, each) for each in inner or target_type)
    if (origin or target_type) in (list, tuple, dict) and not inner:
        raise RuntimeError(f"isinstance: give the types inside {target_type}, as in list[int]")
    if origin is None:
        return target_type is Any or builtins.isinstance(obj, target_type)
    if not builtins.isinstance(obj, origin):
        return False
    if origin is dict:
        return all(isinstance(k, inner[0]) and isinstance(v, inner[1]) for k, v in obj.items())
    if origin is tuple and inner[-1] is not ...:
        return len(obj) == len(inner) and all(map(isinstance, obj, inner))
    return all(isinstance(item, inner[0]) for item in obj)
