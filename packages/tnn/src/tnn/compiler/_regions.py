"""Running a callable as a lazy or an eager region, and the stance that overrides the choice."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from tcore import fusion

P = ParamSpec("P")
R = TypeVar("R")

# Whether each lets compiled code be lazy. The others say when to compile again, which is never.
_STANCES = {
    "default": True,
    "force_eager": False,
    "eager_on_recompile": True,
    "fail_on_recompile": True,
    "eager_then_compile": True,
    "aot_eager_then_compile": True,
}
# Whether each is lazy.
BACKENDS = {"inductor": True, "eager": False, "aot_eager": False}

_forced: bool | None = None  # what the stance makes of every compiled call


def is_lazy_backend(caller: str, backend: object) -> bool:
    if callable(backend):
        raise NotImplementedError(
            f"{caller}: a function as `backend` needs an FX graph, and none is made here"
        )
    if not isinstance(backend, str) or backend not in BACKENDS:
        raise RuntimeError(f"{caller}: unknown backend {backend!r}; choose from {list(BACKENDS)}")
    return BACKENDS[backend]


def as_region(function: Callable[P, R], lazy: bool | None) -> Callable[P, R]:
    """Wrap a callable. With None it is eager whatever the stance."""

    @functools.wraps(function, updated=("__dict__",) if hasattr(function, "__code__") else ())
    def region(*args: P.args, **kwargs: P.kwargs) -> R:
        choice = lazy is not None and (lazy if _forced is None else _forced)
        return fusion.run(choice, function, *args, **kwargs)

    return region


class set_stance:
    """Choose how compiled code runs in every thread: from now on, in a block, or in a function.

    "force_eager" runs it as if it had not been compiled.

    >>> with tnn.compiler.set_stance("force_eager"):
    ...     tnn.compile(tcore.neg)(tcore.ones(1))
    tensor([-1.])
    """

    def __init__(
        self,
        stance: str = "default",
        *,
        skip_guard_eval_unsafe: bool = False,
        force_backend: str | Callable[..., Any] | None = None,
    ) -> None:
        if stance not in _STANCES:
            raise RuntimeError(f"set_stance: unknown stance {stance!r}; choose from {[*_STANCES]}")
        self._choice = None if _STANCES[stance] else False
        if force_backend is not None:
            if stance != "default":
                raise RuntimeError(f"set_stance: force_backend needs 'default', not {stance!r}")
            self._choice = is_lazy_backend("set_stance", force_backend)
        self._before = _force(self._choice)

    def __enter__(self) -> None:
        _force(self._choice)

    def __exit__(self, *exception: object) -> None:
        _force(self._before)

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        _force(self._before)

        @functools.wraps(function)
        def with_stance(*args: P.args, **kwargs: P.kwargs) -> R:
            before = _force(self._choice)
            try:
                return function(*args, **kwargs)
            finally:
                _force(before)

        return with_stance


def _force(choice: bool | None) -> bool | None:
    global _forced
    before, _forced = _forced, choice
    return before


def reset() -> None:
    """Forget what was compiled. No result depends on an earlier call, so none changes."""
