"""The base class of layers and models."""

from __future__ import annotations

import builtins
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar

from tautograd.anomaly_mode import scope_describers
from tcore import Buffer, Parameter, Tensor
from tnn._gradients import clear_gradients
from tnn.modules import _members, _state_dict
from tnn.modules._conversion import ConversionMethods
from tnn.modules._error_path import add_module_path, running_module_path
from tnn.modules._hook_methods import HOOK_TABLES, HookMethods
from tnn.modules._hooks import (
    HookedCall,
    _global_backward_hooks,
    _global_backward_pre_hooks,
    _global_forward_hooks,
    _global_forward_pre_hooks,
    register_module_backward_hook,
    register_module_buffer_registration_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from tnn.modules._state_dict import _EXTRA_STATE_KEY_SUFFIX, _IncompatibleKeys
from tnn.modules._state_dict import _WrappedHook as _WrappedHook

__all__ = [
    "Module",
    "register_module_backward_hook",
    "register_module_buffer_registration_hook",
    "register_module_forward_hook",
    "register_module_forward_pre_hook",
    "register_module_full_backward_hook",
    "register_module_full_backward_pre_hook",
    "register_module_module_registration_hook",
    "register_module_parameter_registration_hook",
]

T = TypeVar("T")


def _empty_state() -> dict[str, Any]:
    return {
        "training": True,
        "_non_persistent_buffers_set": set(),
        "_is_full_backward_hook": None,
        **{table: {} for table in _members.TABLES},
        **{table: OrderedDict() for table in HOOK_TABLES},
    }


def _forward_unimplemented(self: Module, *args: Any, **kwargs: Any) -> Any:
    raise NotImplementedError(
        f"{type(self).__name__} cannot be called: it defines no forward method"
    )


def _uncompile(state: dict[str, Any]) -> None:
    """Put back the `forward` that `Module.compile` covered, unless another has replaced it."""
    compiled, covered = state.pop("_compiled_forward", (None, None))
    if compiled is not None and state.get("forward") is compiled:
        del state["forward"]
        if covered is not None:
            state["forward"] = covered


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Module(ConversionMethods, HookMethods):
    """A function with state: a tree of parameters, buffers and child modules.

    Assigning a `Parameter`, a `Buffer` or another module to an attribute registers it. Subclasses
    define `forward`; calling the module runs it with its hooks.

    >>> class Scale(tnn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.factor = tnn.Parameter(tcore.tensor(2.0))
    ...
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> Scale()(tcore.ones(2)).tolist()
    [2.0, 2.0]
    >>> list(Scale().state_dict())
    ['factor']
    """

    _version: int = 1
    call_super_init: bool = False
    dump_patches: bool = False
    T_destination = TypeVar("T_destination", bound=dict[str, Any])
    forward: Callable[..., Any] = _forward_unimplemented

    training: bool
    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Module | None]
    _non_persistent_buffers_set: set[str]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if (args or kwargs) and not self.call_super_init:
            given = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
            raise TypeError(f"{type(self).__name__}: takes no arguments, got {', '.join(given)}")
        self.__dict__.update(_empty_state())
        if self.call_super_init:
            super().__init__(*args, **kwargs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            state = self.__dict__
            if (
                state["_forward_hooks"]
                or state["_forward_pre_hooks"]
                or state["_backward_hooks"]
                or state["_backward_pre_hooks"]
                or _global_forward_hooks
                or _global_forward_pre_hooks
                or _global_backward_hooks
                or _global_backward_pre_hooks
            ):
                return HookedCall(self, args, kwargs).run()
            # Python runs a call with plain arguments inline, and one with `*args` through C.
            if len(args) == 1 and not kwargs:
                return self.forward(args[0])
            return self.forward(*args, **kwargs)
        except Exception as error:
            _members.check_initialised(self, "be called")
            add_module_path(error)
            raise

    _call_impl = _wrapped_call_impl = __call__

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Compile `forward` in place, with the arguments of `tnn.compile`. Copies are eager.

        >>> layer = tnn.Linear(2, 3)
        >>> layer.compile()
        >>> list(layer.state_dict())
        ['weight', 'bias']
        """
        from tnn.compiler import compile

        state = self.__dict__
        _uncompile(state)
        compiled = compile(self.forward, *args, **kwargs)
        state["_compiled_forward"] = compiled, state.get("forward")
        state["forward"] = compiled

    # Members

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter, or with None reserve its name."""
        _members.check_name("register_parameter", self, "_parameters", name)
        _members.check_kind("register_parameter", name, param, Parameter)
        if param is not None and param.grad_fn is not None:
            raise ValueError(f"register_parameter: {name!r} must be a leaf, but an op produced it")
        _members.store(self, "_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that moves with the module but is not trained; saved if `persistent`."""
        _members.check_name("register_buffer", self, "_buffers", name)
        _members.check_kind("register_buffer", name, tensor, Tensor)
        _members.store(self, "_buffers", name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a child."""
        _members.check_kind("add_module", name, module, Module)
        _members.check_name("add_module", self, "_modules", name)
        _members.store(self, "_modules", name, module)

    def register_module(self, name: str, module: Module | None) -> None:
        """Another name for `add_module`."""
        self.add_module(name, module)

    def __getattr__(self, name: str) -> Any:
        state, cls = self.__dict__, type(self)
        for table in _members.TABLES:
            if table in state and name in state[table]:
                if cls.__getattr__ is _plain_getattr and cls is not Module:
                    _members.add_shortcut(cls, table, name)
                return state[table][name]
        raise AttributeError(f"{cls.__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        state = self.__dict__
        if isinstance(value, Parameter):
            _members.move_to_table(self, "_parameters", name)
            self.register_parameter(name, value)
        elif name in state.get("_parameters", ()):
            self.register_parameter(name, value)
        elif isinstance(value, Module) or name in state.get("_modules", ()):
            _members.check_kind("setattr", name, value, Module)
            _members.move_to_table(self, "_modules", name)
            _members.store(self, "_modules", name, value)
        elif isinstance(value, Buffer):
            _members.move_to_table(self, "_buffers", name)
            self.register_buffer(name, value, value.persistent)
        elif name in state.get("_buffers", ()):
            self.register_buffer(name, value, name not in self._non_persistent_buffers_set)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        for table in _members.TABLES:
            if name in self.__dict__.get(table, ()):
                del self.__dict__[table][name]
                self._non_persistent_buffers_set.discard(name)
                return
        super().__delattr__(name)

    def __dir__(self) -> list[str]:
        names = {name for name in dir(type(self)) if hasattr(type(self), name)}
        names.update(self.__dict__, self._parameters, self._buffers, self._modules)
        return sorted(name for name in names if not name[:1].isdigit())

    def __getstate__(self) -> dict[str, Any]:
        state = self.__dict__.copy()
        _uncompile(state)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(_empty_state() | self.__dict__ | state)

    def _find(self, target: str, kind: builtins.type[T]) -> T:
        path, _, name = target.rpartition(".")
        found = getattr(self.get_submodule(path), name)
        if not isinstance(found, kind):
            raise AttributeError(f"{target!r} is a {type(found).__name__}, not a {kind.__name__}")
        return found

    def get_submodule(self, target: str) -> Module:
        """Find a descendant by its dotted path.

        >>> tnn.Sequential(tnn.Sequential(tnn.Tanh())).get_submodule("0.0")
        Tanh()
        """
        return self._find(target, Module) if target else self

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put a module at a dotted path. With `strict`, one must be there already."""
        if not target or not isinstance(module, Module):
            raise ValueError(
                f"set_submodule: needs a path and a Module, got {target!r} and "
                f"{type(module).__name__}"
            )
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """Find a parameter by its dotted path."""
        return self._find(target, Parameter)

    def get_buffer(self, target: str) -> Tensor | None:
        """Find a buffer by its dotted path."""
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        if name not in owner._buffers:
            raise AttributeError(f"get_buffer: {type(owner).__name__} has no buffer {name!r}")
        return owner._buffers[name]

    # Walking the tree

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """Yield this module and all its descendants with their paths, parents first."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, _joined(prefix, name), remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """Yield this module and all its descendants."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Yield each direct child once, with its name."""
        return self._named_members(lambda module: module._modules.items(), recurse=False)

    def children(self) -> Iterator[Module]:
        """Yield each direct child once."""
        return (child for _, child in self.named_children())

    def _named_members(
        self,
        get_members_fn: Callable[[Module], Iterable[tuple[str, T | None]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, T]]:
        seen: dict[int, T] = {}  # holds each member, or a replaced one's id could be reused
        owners: Iterable[tuple[str, Module]] = [(prefix, self)]
        if recurse:
            owners = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate)
        for path, owner in owners:
            for name, member in get_members_fn(owner):
                if member is not None and not (remove_duplicate and id(member) in seen):
                    seen[id(member)] = member
                    yield _joined(path, name), member

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Yield the parameters with their paths; a shared one comes once.

        >>> [name for name, _ in tnn.Sequential(tnn.Linear(2, 2)).named_parameters()]
        ['0.weight', '0.bias']
        """
        return self._named_members(
            lambda module: module._parameters.items(), prefix, recurse, remove_duplicate
        )

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Yield the parameters, as an optimizer wants them."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Yield the buffers with their paths."""
        return self._named_members(
            lambda module: module._buffers.items(), prefix, recurse, remove_duplicate
        )

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Yield the buffers."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every module of the tree, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Switch the tree to training behaviour: dropout drops and batch norm updates."""
        if not isinstance(mode, bool):
            raise ValueError(f"train: mode must be a bool, got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """The same as `train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze all the parameters."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the parameters' gradients, or fill them with zeros."""
        clear_gradients(self.parameters(), set_to_none)

    # State

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep any picklable object in the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not override get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        """Receives what `get_extra_state` gave."""
        raise RuntimeError(f"{type(self).__name__} does not override set_extra_state")

    def state_dict(
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """Map each path to its parameter or persistent buffer, detached but not copied.

        >>> list(tnn.BatchNorm1d(2, affine=False).state_dict())
        ['running_mean', 'running_var', 'num_batches_tracked']
        """
        return _state_dict.save_tree(self, destination, prefix, keep_vars)

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        for name, tensor in _state_dict.own_tensors(self).items():
            destination[prefix + name] = tensor if keep_vars else tensor.detach()
        if type(self).get_extra_state is not Module.get_extra_state:
            destination[prefix + _EXTRA_STATE_KEY_SUFFIX] = self.get_extra_state()

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copy a state dict into the tree, or with `assign` adopt its tensors.

        One error lists every wrong shape and, if `strict`, every missing and unexpected key.

        >>> tnn.Linear(2, 2).load_state_dict({"bias": tcore.ones(2)}, strict=False).missing_keys
        ['weight']
        """
        return _state_dict.load_tree(self, state_dict, strict, assign)

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        reports = (missing_keys, unexpected_keys, error_msgs)
        for hook in self._load_state_dict_pre_hooks.values():
            hook(state_dict, prefix, local_metadata, strict, *reports)
        assign = local_metadata.get("assign_to_params_buffers", False)
        has_extra = type(self).set_extra_state is not Module.set_extra_state
        missing, unexpected = _state_dict.load_own(
            self, state_dict, prefix, assign, has_extra, error_msgs
        )
        if strict:
            missing_keys += missing
            unexpected_keys += unexpected

    # Printing

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """Override this to show a module's settings when it is printed."""
        return ""

    def _child_reprs(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr(), self._child_reprs()
        if not children and "\n" not in extra:
            return f"{self._get_name()}({extra})"
        body = "\n".join([extra, *children] if extra else children).replace("\n", "\n  ")
        return f"{self._get_name()}(\n  {body}\n)"


_plain_getattr = Module.__getattr__


scope_describers.append(lambda: running_module_path(Module.__call__.__code__))
