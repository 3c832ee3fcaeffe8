"""`__torch_dispatch__`: seeing or replacing ops below autograd."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from tcore import _override_dispatch

__all__ = ["TorchDispatchMode", "set_background_mode"]


class TorchDispatchMode:
    """Sees every primitive op that this thread runs inside `with mode:`, backward ones included.

    >>> class Ops(tcore.modes.TorchDispatchMode):
    ...     def __torch_dispatch__(self, op, types, args=(), kwargs=None):
    ...         print(op)
    ...         return op(*args, **(kwargs or {}))
    >>> with Ops():
    ...     x = tcore.ones(2) + 1
    aten.ones.default
    aten.add.Tensor
    """

    def __torch_dispatch__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_dispatch__")

    def __enter__(self) -> Self:
        _override_dispatch.push_dispatch_mode(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _override_dispatch.pop_dispatch_mode()


def set_background_mode(mode: object, active: bool) -> None:
    """Switch a dispatch mode or a function mode on or off for this thread, with no `with` block.

    It goes outside every other mode, so blocks that are open still close in order.

    >>> tcore.modes.set_background_mode(tcore.modes.TorchDispatchMode(), False)
    """
    if isinstance(mode, TorchDispatchMode):
        replace = _override_dispatch.replace_outermost_dispatch_mode
    else:
        replace = _override_dispatch.replace_outermost_function_mode
    replace(mode, None)
    if active:
        replace(None, mode)
