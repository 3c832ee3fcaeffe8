"""Copying a module tree's tensors to and from a flat dictionary."""

from __future__ import annotations

import warnings
import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import tcore
from tcore import Parameter, Tensor
from tnn.parameter import is_lazy

if TYPE_CHECKING:
    from tnn.modules.module import Module

_EXTRA_STATE_KEY_SUFFIX = "_extra_state"


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return (
            f"_IncompatibleKeys(missing_keys={self.missing_keys}, "
            f"unexpected_keys={self.unexpected_keys})"
        )


class _WrappedHook:
    """A hook that is given its module first. It holds the module weakly, and follows a copy."""

    def __init__(self, hook: Callable[..., Any], module: object = None) -> None:
        self.__setstate__({"hook": hook, "with_module": module is not None, "module": module})

    def __call__(self, *args: Any) -> Any:
        return self.hook(self.module(), *args) if self.with_module else self.hook(*args)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"module": self.module()} if self.with_module else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.hook: Callable[..., Any] = state["hook"]
        self.with_module: bool = state["with_module"]
        if self.with_module:
            self.module: weakref.ref[Module] = weakref.ref(state["module"])


def own_tensors(module: Module) -> dict[str, Tensor]:
    """The parameters and persistent buffers of a module, without those of its children."""
    transient = module._non_persistent_buffers_set
    members = [*module._parameters.items(), *module._buffers.items()]
    return {name: value for name, value in members if value is not None and name not in transient}


def save_tree(module: Module, destination: Any, prefix: str, keep_vars: bool) -> dict[str, Any]:
    if destination is None:
        destination = OrderedDict()
        vars(destination)["_metadata"] = OrderedDict()
    metadata = {"version": module._version}
    if hasattr(destination, "_metadata"):
        destination._metadata[prefix[:-1]] = metadata
    for hook in module._state_dict_pre_hooks.values():
        hook(module, prefix, keep_vars)
    module._save_to_state_dict(destination, prefix, keep_vars)
    for name, child in module._modules.items():
        if child is not None:
            child.state_dict(
                destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars
            )
    result: dict[str, Any] = destination
    for hook in module._state_dict_hooks.values():
        replacement = hook(module, result, prefix, metadata)
        if replacement is not None:
            result = replacement
    return result


def edit_in_place(hook: Callable[..., Any], *args: Any) -> None:
    """Run a hook that must make its changes in its arguments."""
    if (result := hook(*args)) is not None:
        raise RuntimeError(
            f"a state dict hook must work in place and return None, got {type(result).__name__}"
        )


def load_tree(
    root: Module, state_dict: Mapping[str, Any], strict: bool, assign: bool
) -> _IncompatibleKeys:
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"load_state_dict: expected a mapping, got {type(state_dict).__name__}")
    keys = _IncompatibleKeys([], [])
    errors: list[str] = []
    metadata = getattr(state_dict, "_metadata", None) or {}

    def load(module: Module, entries: dict[str, Any], prefix: str) -> None:
        local = dict(metadata.get(prefix[:-1], {}))
        if assign:
            local["assign_to_params_buffers"] = True
        module._load_from_state_dict(entries, prefix, local, True, *keys, errors)
        for name, child in module._modules.items():
            if child is not None:
                inner = f"{prefix}{name}."
                load(child, {k: v for k, v in entries.items() if k.startswith(inner)}, inner)
        for hook in module._load_state_dict_post_hooks.values():
            edit_in_place(hook, module, keys)

    load(root, OrderedDict(state_dict), "")  # a copy, since hooks may edit it
    if strict:
        labelled = zip(("Missing", "Unexpected"), keys, strict=True)
        errors[:0] = [
            f"{label} key(s): {', '.join(map(repr, names))}" for label, names in labelled if names
        ]
    if errors:
        heading = f"load_state_dict: the state dict does not fit {type(root).__name__}:"
        raise RuntimeError("\n  ".join([heading, *errors]))
    return keys


def load_own(
    module: Module,
    entries: Mapping[str, Any],
    prefix: str,
    assign: bool,
    has_extra_state: bool,
    errors: list[str],
) -> _IncompatibleKeys:
    """Load what belongs to a module itself, and find the keys that none of its children owns."""
    tensors = own_tensors(module)
    names = dict.fromkeys([*tensors, _EXTRA_STATE_KEY_SUFFIX] if has_extra_state else tensors)
    keys = _IncompatibleKeys([], [])
    for name in names:
        key = prefix + name
        if key not in entries:
            keys.missing_keys.append(key)
        elif name not in tensors:
            module.set_extra_state(entries[key])
        elif problem := _load_tensor(module, name, key, tensors[name], entries[key], assign):
            errors.append(problem)
    for key in entries:
        if key.startswith(prefix):
            head, dot, _ = key.removeprefix(prefix).partition(".")
            if not (module._modules.get(head) is not None if dot else head in names):
                keys.unexpected_keys.append(key)
    return keys


def _load_tensor(
    module: Module, name: str, key: str, target: Tensor, value: object, assign: bool
) -> str | None:
    """Load one parameter or buffer. Returns what went wrong, if anything."""
    if not isinstance(value, Tensor):
        return f"{key}: expected a tensor, got {type(value).__name__}"
    if is_lazy(target) and is_lazy(value):
        return None
    if is_lazy(target) or is_lazy(value):
        side = "the state dict" if is_lazy(value) else "the module"
        return f"size mismatch for {key}: in {side} it is uninitialized and has no shape"
    if target.dim() == 0 and value.shape == (1,):  # old checkpoints had no 0-d tensors
        value = value[0]
    if value.shape != target.shape:
        return (
            f"size mismatch for {key}: the state dict has {tuple(value.shape)} "
            f"and the module has {tuple(target.shape)}"
        )
    if target.is_meta and not value.is_meta and not assign:
        message = f"load_state_dict: {key} is on meta and stays empty; assign=True would replace it"
        warnings.warn(message, stacklevel=2)
    try:
        with tcore.no_grad():
            if not assign:
                target.copy_(value)
            elif not isinstance(target, Parameter):
                setattr(module, name, value)
            elif isinstance(value, Parameter):
                setattr(module, name, value.requires_grad_(target.requires_grad))
            else:
                setattr(module, name, Parameter(value, requires_grad=target.requires_grad))
    except Exception as error:
        return f"{key}: {error}"
    return None
