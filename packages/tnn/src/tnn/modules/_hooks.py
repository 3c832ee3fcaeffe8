"""Calling a module that has hooks, and the hooks that apply to every module."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from tcore.hooks import RemovableHandle
from tnn.modules._backward_hooks import BackwardTaps, hook_last_op
from tnn.modules._members import RegistrationHook, registration_hooks

if TYPE_CHECKING:
    from tnn.modules.module import Module

Hook = Callable[..., Any]
HookTable = OrderedDict[int, Hook]

_global_forward_pre_hooks: HookTable = OrderedDict()
_global_forward_hooks: HookTable = OrderedDict()
_global_forward_hooks_with_kwargs: OrderedDict[int, bool] = OrderedDict()
_global_forward_hooks_always_called: OrderedDict[int, bool] = OrderedDict()
_global_backward_pre_hooks: HookTable = OrderedDict()
_global_backward_hooks: HookTable = OrderedDict()


def add_hook(
    table: OrderedDict[int, Any],
    hook: Hook,
    prepend: bool = False,
    *flags: tuple[OrderedDict[int, bool], bool],
) -> RemovableHandle:
    """Enter a hook in its table, and in each table of flags that is paired with true."""
    if not callable(hook):
        raise TypeError(f"a hook must be callable, got {type(hook).__name__}")
    handle = RemovableHandle(table, extra_dict=[marks for marks, _ in flags])
    table[handle.id] = hook
    if prepend:
        table.move_to_end(handle.id, last=False)
    for marks, wanted in flags:
        if wanted:
            marks[handle.id] = True
    return handle


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, args)` before every module's `forward`."""
    return add_hook(_global_forward_pre_hooks, hook)


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """Call `hook(module, args, output)` after every module's `forward`.

    >>> with tnn.modules.module.register_module_forward_hook(lambda m, *_: print(m)):
    ...     _ = tnn.Tanh()(tcore.ones(1))
    Tanh()
    """
    return add_hook(
        _global_forward_hooks,
        hook,
        False,
        (_global_forward_hooks_with_kwargs, with_kwargs),
        (_global_forward_hooks_always_called, always_call),
    )


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, grad_output)` when backward reaches any module."""
    return add_hook(_global_backward_pre_hooks, hook)


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, grad_input, grad_output)` when backward leaves any module."""
    return add_hook(_global_backward_hooks, hook)


class _LastOpHook:
    """Marks a global backward hook as the older kind, which sees only the last op."""

    def __init__(self, hook: Hook) -> None:
        self.hook = hook

    def __call__(self, *args: Any) -> Any:
        return self.hook(*args)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    """Like `register_module_full_backward_hook`, but sees only the last op of each `forward`."""
    return add_hook(_global_backward_hooks, _LastOpHook(hook))


def register_module_parameter_registration_hook(hook: RegistrationHook) -> RemovableHandle:
    """Call `hook(module, name, parameter)` on each new parameter; it may return another."""
    return add_hook(registration_hooks["_parameters"], hook)


def register_module_buffer_registration_hook(hook: RegistrationHook) -> RemovableHandle:
    """Call `hook(module, name, buffer)` on each new buffer; it may return another."""
    return add_hook(registration_hooks["_buffers"], hook)


def register_module_module_registration_hook(hook: RegistrationHook) -> RemovableHandle:
    """Call `hook(module, name, child)` on each new child; it may return another."""
    return add_hook(registration_hooks["_modules"], hook)


class HookedCall:
    """One call of a module: its arguments and result as the hooks have left them so far."""

    def __init__(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args, self.kwargs = module, args, kwargs
        self.result: Any = None
        self.finished: set[int] = set()

    def run(self) -> Any:
        module = self.module
        before = [*_global_backward_pre_hooks.values(), *module._backward_pre_hooks.values()]
        after: list[Hook] = []
        on_last_op: list[Hook] = []
        for hook in _global_backward_hooks.values():
            (on_last_op if isinstance(hook, _LastOpHook) else after).append(hook)
        (after if module._is_full_backward_hook else on_last_op).extend(
            module._backward_hooks.values()
        )
        taps = BackwardTaps(module, before, after) if before or after else None
        try:
            for key, hook in (_global_forward_pre_hooks | module._forward_pre_hooks).items():
                self.run_pre_hook(key, hook)
            if taps:
                self.args = taps.on_inputs(self.args)
            self.result = module.forward(*self.args, **self.kwargs)
            for key, hook in (_global_forward_hooks | module._forward_hooks).items():
                self.run_hook(key, hook)
        except Exception:
            self.run_remaining_hooks()
            raise
        for hook in on_last_op:
            hook_last_op(self.result, partial(hook, module))
        return taps.on_outputs(self.result) if taps else self.result

    def run_pre_hook(self, key: int, hook: Hook) -> None:
        if key not in self.module._forward_pre_hooks_with_kwargs:
            args = hook(self.module, self.args)
            if args is not None:
                self.args = args if isinstance(args, tuple) else (args,)
        elif (pair := hook(self.module, self.args, self.kwargs)) is not None:
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise RuntimeError(
                    "a forward pre-hook registered with_kwargs must return None or "
                    f"(args, kwargs), got {pair!r}"
                )
            self.args, self.kwargs = pair

    def run_hook(self, key: int, hook: Hook) -> None:
        self.finished.add(key)
        if (
            key in self.module._forward_hooks_with_kwargs
            or key in _global_forward_hooks_with_kwargs
        ):
            result = hook(self.module, self.args, self.kwargs, self.result)
        else:
            result = hook(self.module, self.args, self.result)
        if result is not None:
            self.result = result

    def run_remaining_hooks(self) -> None:
        """After an error, run the `always_call` hooks that have not had their turn."""
        always = _global_forward_hooks_always_called | self.module._forward_hooks_always_called
        for key, hook in (_global_forward_hooks | self.module._forward_hooks).items():
            if key in always and key not in self.finished:
                try:
                    self.run_hook(key, hook)
                except Exception as error:
                    message = f"an always_call hook raised {error!r} while handling another error"
                    warnings.warn(message, stacklevel=4)
