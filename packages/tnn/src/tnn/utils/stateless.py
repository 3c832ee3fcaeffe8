"""Modules as pure functions of their tensors, for `grad` and `vmap`."""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

import tcore
from tcore import Tensor
from tnn.modules.batchnorm import _BatchNorm
from tnn.modules.module import Module

__all__ = ["functional_call", "replace_all_batch_norm_modules_", "stack_module_state"]

M = TypeVar("M", bound=Module)
_ABSENT: Any = object()


def _named_tensors(module: Module) -> Iterator[tuple[str, Tensor]]:
    return chain(
        module.named_parameters(remove_duplicate=False),
        module.named_buffers(remove_duplicate=False),
    )


def _with_ties(module: Module, given: Mapping[str, Any]) -> dict[str, Any]:
    """Extend each replacement to the other names of the tensor that it replaces."""
    groups = defaultdict(list)
    for name, tensor in _named_tensors(module):
        groups[id(tensor)].append(name)
    result = dict(given)
    for names in groups.values():
        if len(names) > 1 and (values := [given[name] for name in names if name in given]):
            if any(value is not values[0] for value in values):
                raise ValueError(
                    f"functional_call: {names} are tied but got different tensors; "
                    "give one, or pass tie_weights=False"
                )
            result |= dict.fromkeys(names, values[0])
    return result


def _check_complete(module: Module, given: Mapping[str, Any]) -> None:
    own = {name for name, _ in _named_tensors(module)}
    groups = {"Missing": own - given.keys(), "Unexpected": given.keys() - own}
    problems = [f"{label} key(s): {sorted(names)}" for label, names in groups.items() if names]
    if problems:
        raise RuntimeError(f"functional_call: {'; '.join(problems)}")


def _table_of(owner: Module, name: str) -> dict[str, Any]:
    for table in (owner._parameters, owner._buffers):
        if name in table:
            return table
    if not isinstance(getattr(owner, name, None), Tensor | None):
        raise TypeError(f"functional_call: {name!r} of {owner._get_name()} is not a tensor")
    if isinstance(getattr(type(owner), name, None), property):
        raise TypeError(
            f"functional_call: {name!r} of {owner._get_name()} is computed; "
            "replace the tensors that it is computed from"
        )
    return vars(owner)


@contextlib.contextmanager
def _reparametrize_module(
    module: Module,
    parameters_and_buffers: dict[str, Any],
    tie_weights: bool = False,
    strict: bool = False,
) -> Iterator[None]:
    """Lend tensors to a module. Those that it rebinds meanwhile are written to the dictionary."""
    given = parameters_and_buffers
    replacements = _with_ties(module, given) if tie_weights else dict(given)
    if strict:
        _check_complete(module, replacements)
    swapped: list[tuple[str, dict[str, Any], str, Any]] = []
    try:
        for key, value in replacements.items():
            if not isinstance(value, Tensor | None):
                raise TypeError(f"functional_call: {key!r} must be a tensor, got {value!r}")
            path, _, name = key.rpartition(".")
            table = _table_of(module.get_submodule(path), name)
            swapped.append((key, table, name, table.get(name, _ABSENT)))
            table[name] = value
        yield
    finally:
        # Backwards, since a module that is in the tree twice was swapped twice.
        for key, table, name, original in reversed(swapped):
            if key in given and (current := table.get(name)) is not given[key]:
                given[key] = current
            if original is _ABSENT:
                table.pop(name, None)
            else:
                table[name] = original


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: dict[str, Tensor] | Sequence[dict[str, Tensor]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call a module with the named tensors in place of its own, which are put back afterwards.

    >>> tensors = {"weight": tcore.ones(1, 2), "bias": tcore.zeros(1)}
    >>> tnn.utils.functional_call(tnn.Linear(2, 1), tensors, tcore.ones(2))
    tensor([2.])
    """
    dicts = parameter_and_buffer_dicts
    if isinstance(dicts, dict):
        tensors = dicts
    elif isinstance(dicts, Sequence) and all(isinstance(part, dict) for part in dicts):
        if twice := [name for name, count in Counter(chain(*dicts)).items() if count > 1]:
            raise ValueError(f"functional_call: {sorted(twice)} are in more than one dictionary")
        tensors = {name: tensor for part in dicts for name, tensor in part.items()}
    else:
        raise ValueError(
            f"functional_call: expected a dict or a sequence of dicts, got {type(dicts).__name__}"
        )
    if not isinstance(args, tuple):
        args = () if args is None else (args,)
    with _reparametrize_module(module, tensors, tie_weights, strict):
        return module(*args, **(kwargs or {}))


def _stacked(groups: list[dict[str, Any]]) -> dict[str, Tensor]:
    if any(group.keys() != groups[0].keys() for group in groups):
        raise RuntimeError("stack_module_state: the models' tensors have different names")
    result = {}
    for name in groups[0]:
        tensors = [group[name] for group in groups]
        if len({tensor.requires_grad for tensor in tensors}) > 1:
            raise RuntimeError(f"stack_module_state: {name!r} is frozen in only some models")
        result[name] = tcore.stack(tensors).detach().requires_grad_(tensors[0].requires_grad)
    return result


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Stack the parameters, and the buffers, of like models into new leaves for `vmap`.

    >>> parameters, _ = tnn.utils.stack_module_state([tnn.Linear(2, 1) for _ in range(3)])
    >>> tuple(parameters["weight"].shape)
    (3, 1, 2)
    """
    kinds = {(type(model).__name__, model.training) for model in models}
    if len(kinds) != 1:
        raise RuntimeError(
            "stack_module_state: needs one or more models of one class and mode, "
            f"got (class, training) = {sorted(kinds)}"
        )
    return (
        _stacked([dict(model.named_parameters()) for model in models]),
        _stacked([dict(model.named_buffers()) for model in models]),
    )


def replace_all_batch_norm_modules_(root: M) -> M:
    """Drop the running statistics of every batch norm, which `vmap` could not update."""
    for module in root.modules():
        if isinstance(module, _BatchNorm):
            module.track_running_stats = False
            for name in ("running_mean", "running_var", "num_batches_tracked"):
                setattr(module, name, None)
    return root
