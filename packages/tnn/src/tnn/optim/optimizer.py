"""The base class of optimizers: parameter groups, state and hooks."""

from __future__ import annotations

import copy
import functools
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from tcore import Tensor, spans
from tcore.hooks import RemovableHandle
from tnn._gradients import clear_gradients
from tnn.modules._hooks import Hook, HookTable, add_hook
from tnn.optim._for_subclasses import group_by_device_and_dtype

Group = dict[str, Any]
StateDict = dict[str, Any]
ParamsT = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]

required = object()
"""As a default, means that every group must give the option."""

_HOOK_TABLES = tuple(
    f"_optimizer_{event}_{when}_hooks"
    for event in ("step", "state_dict", "load_state_dict")
    for when in ("pre", "post")
)
_global_optimizer_pre_hooks: HookTable = OrderedDict()
_global_optimizer_post_hooks: HookTable = OrderedDict()


def register_optimizer_step_pre_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(optimizer, args, kwargs)` before the step of every optimizer."""
    return add_hook(_global_optimizer_pre_hooks, hook)


def register_optimizer_step_post_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(optimizer, args, kwargs)` after the step of every optimizer."""
    return add_hook(_global_optimizer_post_hooks, hook)


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def hooked_step(*args: Any, **kwargs: Any) -> Any:
        self = args[0]
        if _global_optimizer_pre_hooks or self._optimizer_step_pre_hooks:
            for hook in (_global_optimizer_pre_hooks | self._optimizer_step_pre_hooks).values():
                if (pair := hook(self, args, kwargs)) is not None:
                    if not isinstance(pair, tuple) or len(pair) != 2:
                        raise RuntimeError(
                            f"a step pre-hook must return None or (args, kwargs), got {pair!r}"
                        )
                    args, kwargs = pair
        self._opt_called = True  # schedulers check that they are stepped second
        if spans.is_recording():
            with spans.record_function(f"Optimizer.step#{type(self).__name__}.step"):
                result = step(*args, **kwargs)
        else:
            result = step(*args, **kwargs)
        if _global_optimizer_post_hooks or self._optimizer_step_post_hooks:
            for hook in (self._optimizer_step_post_hooks | _global_optimizer_post_hooks).values():
                hook(self, args, kwargs)
        return result

    vars(hooked_step)["hooked"] = True
    return hooked_step


def _fit_state(parameter: Tensor, value: Any, key: object = None) -> Any:
    """Copy saved state to its parameter's device and dtype. A step count keeps its own."""
    if isinstance(value, Tensor):
        if key == "step":
            return value.clone()
        dtype = parameter.dtype if parameter.is_floating_point() else value.dtype
        return value.to(device=parameter.device, dtype=dtype, copy=True)
    if isinstance(value, dict):
        return {name: _fit_state(parameter, item, name) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(_fit_state(parameter, item) for item in value)
    return value


class Optimizer:
    """Holds groups of parameters with their options, and each parameter's state.

    `params` yields tensors, (name, tensor) pairs, or dictionaries that have "params" and any
    options that differ from `defaults`. A subclass defines `step`.

    >>> layer = tnn.Linear(2, 2)
    >>> groups = [{"params": layer.weight}, {"params": layer.bias, "lr": 0.5}]
    >>> [group["lr"] for group in tnn.optim.SGD(groups, lr=0.1).param_groups]
    [0.1, 0.5]
    """

    _opt_called = False
    _optimizer_step_pre_hooks: HookTable
    _optimizer_step_post_hooks: HookTable
    _optimizer_state_dict_pre_hooks: HookTable
    _optimizer_state_dict_post_hooks: HookTable
    _optimizer_load_state_dict_pre_hooks: HookTable
    _optimizer_load_state_dict_post_hooks: HookTable

    _group_tensors_by_device_and_dtype = staticmethod(group_by_device_and_dtype)

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        name = type(self).__name__
        if isinstance(params, Tensor):
            raise TypeError(
                f"{name}: params must be an iterable of tensors or groups, got a tensor"
            )
        self.defaults = defaults
        self.state: defaultdict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[Group] = []
        self._prepare_hooks()
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError(f"{name}: got no parameters to optimize")
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def _prepare_hooks(self) -> None:
        for table in _HOOK_TABLES:
            vars(self).setdefault(table, OrderedDict())
        cls: Any = type(self)
        if not getattr(cls.step, "hooked", False):
            cls.step = _with_hooks(cls.step)

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare_hooks()

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for index, group in enumerate(self.param_groups):
            lines.append(f"Parameter Group {index}")
            lines += [f"    {key}: {group[key]}" for key in sorted(group) if key != "params"]
        return "\n".join([*lines, ")"])

    def add_param_group(self, param_group: Group) -> None:
        """Start to optimize more parameters, as when unfreezing a layer."""
        op = f"{type(self).__name__}.add_param_group"
        if not isinstance(param_group, dict):
            raise TypeError(f"{op}: expected a dict, got {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError(f"{op}: params must keep its order between runs, which a set does not")
        items = [given] if isinstance(given, Tensor) else list(given)
        names = [item[0] for item in items if isinstance(item, tuple)]
        params = [item[1] if isinstance(item, tuple) else item for item in items]
        for param in params:
            if not isinstance(param, Tensor):
                raise TypeError(f"{op}: can only optimize tensors, got {type(param).__name__}")
            if not (param.is_leaf or param.retains_grad or self.defaults.get("differentiable")):
                raise ValueError(f"{op}: can only optimize leaves, got the result of an op")
        named = bool(names) or "param_names" in param_group
        if 0 < len(names) < len(params) or any(
            ("param_names" in group) != named for group in self.param_groups
        ):
            raise ValueError(f"{op}: give names to all the parameters, or to none")
        unique = set(params)
        if len(unique) < len(params):
            warnings.warn(f"{op}: a parameter is listed twice, so it moves twice", stacklevel=3)
        if any(not unique.isdisjoint(group["params"]) for group in self.param_groups):
            raise ValueError(f"{op}: a parameter is already in another group")
        param_group["params"] = params
        if names:
            param_group["param_names"] = names
        for option, default in self.defaults.items():
            if param_group.setdefault(option, default) is required:
                raise ValueError(f"{op}: the group needs a value for {option!r}")
        self.param_groups.append(param_group)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters. `closure`, if given, recomputes and returns the loss."""
        raise NotImplementedError(f"{type(self).__name__} does not define step")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the gradients, or fill them with zeros. A step skips a parameter that has none."""
        with spans.record_function(f"Optimizer.zero_grad#{type(self).__name__}.zero_grad"):
            for group in self.param_groups:
                clear_gradients(group["params"], set_to_none)

    def _through_hooks(self, hooks: HookTable, state_dict: StateDict) -> StateDict:
        for hook in hooks.values():
            replacement = hook(self, state_dict)
            state_dict = state_dict if replacement is None else replacement
        return state_dict

    def state_dict(self) -> StateDict:
        """The state and the groups, with each parameter replaced by its position.

        >>> tnn.optim.SGD(tnn.Linear(2, 2).parameters()).state_dict()["param_groups"][0]["params"]
        [0, 1]
        """
        for hook in self._optimizer_state_dict_pre_hooks.values():
            hook(self)
        positions: dict[Any, int] = {}
        for position, param in enumerate(p for group in self.param_groups for p in group["params"]):
            positions.setdefault(param, position)
        groups = [
            {key: value for key, value in group.items() if key != "params"}
            | {"params": [positions[param] for param in group["params"]]}
            for group in self.param_groups
        ]
        state = {positions.get(key, key): value for key, value in self.state.items()}
        packed = {"state": state, "param_groups": groups}
        return self._through_hooks(self._optimizer_state_dict_post_hooks, packed)

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Restore what `state_dict` gave. Parameters are matched by position."""
        state_dict = self._through_hooks(
            self._optimizer_load_state_dict_pre_hooks, dict(state_dict)
        )
        groups = copy.deepcopy(state_dict["param_groups"])
        saved, own = ([len(group["params"]) for group in gs] for gs in (groups, self.param_groups))
        if saved != own:
            raise ValueError(
                f"{type(self).__name__}.load_state_dict: the saved groups have {saved} parameters, "
                f"but the optimizer's have {own}"
            )
        params: dict[Any, Tensor] = {}
        for group, current in zip(groups, self.param_groups, strict=True):
            params.update(zip(group["params"], current["params"], strict=True))
            group["params"] = current["params"]
            if "param_names" in current:
                group.setdefault("param_names", current["param_names"])
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in state_dict["state"].items():
            state[params.get(key, key)] = _fit_state(params[key], value) if key in params else value
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._optimizer_load_state_dict_post_hooks.values():
            hook(self)

    def register_step_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` before each step; it may return new ones."""
        return add_hook(self._optimizer_step_pre_hooks, hook)

    def register_step_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after each step."""
        return add_hook(self._optimizer_step_post_hooks, hook)

    def register_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` before saving."""
        return add_hook(self._optimizer_state_dict_pre_hooks, hook, prepend)

    def register_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` after saving; it may return another."""
        return add_hook(self._optimizer_state_dict_post_hooks, hook, prepend)

    def register_load_state_dict_pre_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` before loading; it may return another."""
        return add_hook(self._optimizer_load_state_dict_pre_hooks, hook, prepend)

    def register_load_state_dict_post_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer)` after loading."""
        return add_hook(self._optimizer_load_state_dict_post_hooks, hook, prepend)
