"""`compile` and `disable`, for functions and for modules."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any

from tnn.compiler._optimized_module import OptimizedModule
from tnn.compiler._regions import BACKENDS, as_region, is_lazy_backend
from tnn.modules.module import Module

_MODES = ("default", "lite", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")


def _wrap(caller: str, lazy: bool | None, target: Any) -> Any:
    if isinstance(target, Module):
        return OptimizedModule(target, lazy)
    if not callable(target):
        raise AssertionError(f"{caller}: expected a callable, got {type(target).__name__}")
    if isinstance(target, type):  # it stays a class, and its instances are what is called
        target.__call__ = as_region(target.__call__, lazy)  # type: ignore[method-assign]
        return target
    return as_region(target, lazy)


def compile(
    model: Callable[..., Any] | None = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: str | Callable[..., Any] | None = None,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
    name: str | None = None,
    disable: bool = False,
    recompile_limit: int | None = None,
    isolate_recompiles: bool = False,
    shapes_spec: Any = None,
) -> Any:
    """Make a function or a module run each chain of pointwise ops as one pass over memory.

    Its Python runs on every call, so there are no graph breaks and no recompilations, and what
    `fullgraph`, `dynamic` and the limits on recompiling ask for always holds.

    >>> @tnn.compile
    ... def swish(x):
    ...     return x * x.sigmoid()
    >>> swish(tcore.zeros(2))
    tensor([0., 0.])
    """
    if mode is not None and options is not None:
        raise RuntimeError("compile: got both `mode` and `options`; give at most one")
    if mode is not None and mode not in _MODES:
        raise RuntimeError(f"compile: unknown mode {mode!r}; choose from {list(_MODES)}")
    if options:
        raise NotImplementedError(f"compile: there are no `options` to set, got {list(options)}")
    if shapes_spec is not None:
        raise NotImplementedError("compile: `shapes_spec` is not supported; any shapes may be used")
    lazy = is_lazy_backend("compile", "inductor" if backend is None else backend)

    def decorate(target: Any) -> Any:
        if disable:
            return target
        compiled = _wrap("compile", lazy, target)
        if name is not None and not isinstance(compiled, type | Module):
            compiled.__name__ = name
        return compiled

    return decorate if model is None else decorate(model)


def disable(
    fn: Callable[..., Any] | None = None, recursive: bool = True, *, reason: str | None = None
) -> Any:
    """Make a function or a module run eagerly, with all that it calls, even from compiled code.

    >>> tnn.compiler.disable(tcore.neg)(tcore.ones(1))
    tensor([-1.])
    """
    decorate = functools.partial(_wrap, "disable", None)
    return decorate if fn is None else decorate(fn)


def list_backends(exclude_tags: Collection[str] | None = ("debug", "experimental")) -> list[str]:
    """List what `backend` may be. The eager ones have the tag "debug".

    >>> tnn.compiler.list_backends()
    ['inductor']
    """
    return sorted(n for n, lazy in BACKENDS.items() if lazy or "debug" not in (exclude_tags or ()))
