"""Registers the reducers with `multiprocessing` whenever that is imported, without importing it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import tcore

_MODULE = "multiprocessing.reduction"


def _reduce(value: Any) -> Any:
    from tcore import _reducers

    if isinstance(value, tcore.Tensor):
        return _reducers.reduce_tensor(value)
    return _reducers.reduce_storage(value)


def register(cls: type[object]) -> None:
    """Have instances of a class and its subclasses sent by handle: the pickler matches exactly."""
    if pickler := getattr(sys.modules.get(_MODULE), "ForkingPickler", None):
        pickler.register(cls, _reduce)
        for subclass in cls.__subclasses__():
            register(subclass)


def _register_all() -> None:
    for cls in (tcore.Tensor, tcore.UntypedStorage, tcore.TypedStorage):
        register(cls)


class _Watcher:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == _MODULE else None
        if spec is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register_all()

            loader.exec_module = execute_and_register
        return spec


def install() -> None:
    if _MODULE in sys.modules:
        _register_all()
    else:
        sys.meta_path.insert(0, _Watcher())
