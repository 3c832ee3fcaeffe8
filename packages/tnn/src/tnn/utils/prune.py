"""Pruning: `name` becomes `name_orig * name_mask`, computed by a hook before each call.

An `amount` is a fraction if it is a float and a count if it is an integer. It refers to what
earlier pruning has left.
"""

from __future__ import annotations

import abc
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

import tcore
from tcore import Tensor
from tnn.modules.module import Module
from tnn.utils._reweighting import find_hook, remove_hook

M = TypeVar("M", bound=Module)


def _checked_amount(amount: float) -> float:
    if not isinstance(amount, numbers.Real):
        raise TypeError(f"prune: amount must be an int or a float, got {amount!r}")
    if not (amount >= 0 and (isinstance(amount, numbers.Integral) or amount <= 1)):
        raise ValueError(f"prune: amount must be a count or a fraction in [0, 1], got {amount}")
    return amount


def _count(amount: float, available: int) -> int:
    count = int(amount) if isinstance(amount, numbers.Integral) else round(amount * available)
    if count > available:
        raise ValueError(f"prune: cannot remove {count} of {available}")
    return count


def _check_shape(what: str, given: Tensor, tensor: Tensor) -> None:
    if given.shape != tensor.shape:
        raise AssertionError(
            f"prune: {what} has shape {tuple(given.shape)}, and the tensor {tuple(tensor.shape)}"
        )


def _slices(tensor: Tensor, dim: int) -> Tensor:
    """A row for each slice along `dim`."""
    if tensor.dim() < 2:
        raise ValueError(
            f"prune: structured pruning needs 2 or more dimensions, got {tuple(tensor.shape)}"
        )
    return tensor.movedim(dim, 0).flatten(1)


def _without_elements(mask: Tensor, scores: Tensor, count: int, largest: bool) -> Tensor:
    chosen = scores.reshape(-1).topk(count, largest=largest).indices
    return mask.reshape(-1).index_fill(0, chosen, 0).view(mask.shape)


class BasePruningMethod(abc.ABC):
    """Subclasses define `compute_mask` and `PRUNING_TYPE`: unstructured, structured or global."""

    PRUNING_TYPE: str
    _tensor_name: str

    @abc.abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask` with further zeros, chosen from the scores `t`."""

    def apply_mask(self, module: Module) -> Tensor:
        """The pruned tensor."""
        original: Tensor = getattr(module, f"{self._tensor_name}_orig")
        mask: Tensor = getattr(module, f"{self._tensor_name}_mask")
        return original * mask.to(original.dtype)

    def __call__(self, module: Module, inputs: object) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @classmethod
    def apply(
        cls,
        module: Module,
        name: str,
        *args: Any,
        importance_scores: Tensor | None = None,
        **kwargs: Any,
    ) -> BasePruningMethod:
        """Prune a parameter with `cls(*args, **kwargs)`. On an error the module is unchanged."""
        method = cls(*args, **kwargs)
        method._tensor_name = name
        tensor = getattr(module, name)
        scores = tensor if importance_scores is None else importance_scores
        _check_shape("importance_scores", scores, tensor)
        if found := find_hook(module, BasePruningMethod, name):  # type: ignore[type-abstract]
            key, earlier = found
            methods = earlier if isinstance(earlier, PruningContainer) else [earlier]
            method = PruningContainer(*methods, method)
            mask = method.compute_mask(scores, getattr(module, f"{name}_mask").detach().clone())
            del module._forward_pre_hooks[key]
        elif name in module._parameters:
            mask = method.compute_mask(scores, tcore.ones_like(tensor))
            module.register_parameter(f"{name}_orig", module._parameters.pop(name))
        else:
            raise TypeError(f"prune: {name!r} is not a parameter of {module._get_name()}")
        module.register_buffer(f"{name}_mask", mask)
        method(module, ())
        module.register_forward_pre_hook(method)
        return method

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """A pruned copy of a tensor that belongs to no module."""
        scores = t if importance_scores is None else importance_scores
        _check_shape("importance_scores", scores, t)
        mask = tcore.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(scores, mask)

    def remove(self, module: Module) -> None:
        """Write the zeros into the parameter, and give it back its name."""
        name = self._tensor_name
        parameter = getattr(module, f"{name}_orig")
        parameter.data = self.apply_mask(module).detach()
        for suffix in ("", "_orig", "_mask"):
            delattr(module, name + suffix)
        setattr(module, name, parameter)


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, in order."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"prune: expected a pruning method, got {type(method).__name__}")
        if vars(self).setdefault("_tensor_name", method._tensor_name) != method._tensor_name:
            raise ValueError(
                f"prune: the container is for {self._tensor_name!r}, not {method._tensor_name!r}"
            )
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Run the newest method on the part of the tensor that is still alive."""
        method: Any = self[-1]
        mask = default_mask.to(t.dtype, copy=True)
        alive: Any
        if method.PRUNING_TYPE == "unstructured":
            alive = mask == 1
        elif method.PRUNING_TYPE == "structured":
            kept = _slices(mask, method.dim).ne(0).any(1)
            alive = (*[slice(None)] * (method.dim % t.dim()), kept)
        elif method.PRUNING_TYPE == "global":
            alive = ...
        else:
            raise ValueError(
                "prune: PRUNING_TYPE must be unstructured, structured or global, "
                f"got {method.PRUNING_TYPE!r}"
            )
        mask[alive] = method.compute_mask(t[alive], default_mask=mask[alive]).to(mask.dtype)
        return mask


class Identity(BasePruningMethod):
    """Adds a mask and removes nothing."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class RandomUnstructured(BasePruningMethod):
    """Removes elements at random."""

    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = _checked_amount(amount)

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        count = _count(self.amount, t.numel())
        return _without_elements(default_mask, tcore.rand_like(t) if count else t, count, True)


class L1Unstructured(BasePruningMethod):
    """Removes the elements of least magnitude."""

    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = _checked_amount(amount)

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return _without_elements(default_mask, t.abs(), _count(self.amount, t.numel()), False)


class RandomStructured(BasePruningMethod):
    """Removes slices along `dim` at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        self.amount, self.dim = _checked_amount(amount), dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        size = len(_slices(t, self.dim))
        if not (count := _count(self.amount, size)):
            return default_mask
        chosen = tcore.rand(size).topk(count, largest=False).indices
        return default_mask.index_fill(self.dim, chosen.to(t.device), 0)


class LnStructured(BasePruningMethod):
    """Removes the slices along `dim` whose norm of order `n` is least."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: float | str, dim: int = -1) -> None:
        self.amount, self.n, self.dim = _checked_amount(amount), n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        rows = _slices(t, self.dim)
        if self.n == "nuc":
            norms = tcore.linalg.matrix_norm(t.movedim(self.dim, 0), "nuc")
        else:
            norms = tcore.linalg.vector_norm(rows, 2 if self.n == "fro" else float(self.n), 1)
        chosen = norms.topk(_count(self.amount, len(rows)), largest=False).indices
        return default_mask.index_fill(self.dim, chosen, 0)


class CustomFromMask(BasePruningMethod):
    """Removes the elements where `mask` is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        _check_shape("the mask", self.mask, default_mask)
        return default_mask * self.mask.to(default_mask.dtype)


def identity(module: M, name: str) -> M:
    """Give a parameter a mask of ones."""
    Identity.apply(module, name)
    return module


def random_unstructured(module: M, name: str, amount: float) -> M:
    """Prune elements at random."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(
    module: M, name: str, amount: float, importance_scores: Tensor | None = None
) -> M:
    """Prune the elements of least magnitude, or of least importance.

    >>> from tnn.utils import prune
    >>> int(prune.l1_unstructured(tnn.Linear(4, 2), "weight", 0.25).weight_mask.sum())
    6
    """
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: M, name: str, amount: float, dim: int) -> M:
    """Prune slices along `dim` at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: M,
    name: str,
    amount: float,
    n: float | str,
    dim: int,
    importance_scores: Tensor | None = None,
) -> M:
    """Prune the slices along `dim` whose norm of order `n` is least."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: M, name: str, mask: Tensor) -> M:
    """Prune the elements where `mask` is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: Mapping[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune several parameters, given as (module, name), as if they were one vector."""
    method = pruning_method(**kwargs)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global_unstructured: {pruning_method.__name__} is not unstructured")
    if not isinstance(importance_scores, Mapping | None):
        raise TypeError("global_unstructured: importance_scores must map (module, name) to tensors")
    method._tensor_name = "global"
    tensors = {(module, name): getattr(module, name) for module, name in parameters}
    scores = [(importance_scores or {}).get(key, tensor) for key, tensor in tensors.items()]
    masks = [getattr(m, f"{name}_mask", tcore.ones_like(t)) for (m, name), t in tensors.items()]
    joined = (tcore.cat([part.reshape(-1) for part in parts]) for parts in (scores, masks))
    pieces = PruningContainer(method).compute_mask(*joined).split([m.numel() for m in masks])
    for ((module, name), tensor), piece in zip(tensors.items(), pieces, strict=True):
        custom_from_mask(module, name, piece.view_as(tensor))


def remove(module: M, name: str) -> M:
    """Make the pruning of a parameter permanent."""
    remove_hook("prune.remove", module, BasePruningMethod, name)
    return module


def is_pruned(module: Module) -> bool:
    """Whether any parameter in the tree has a mask."""
    hooks = (hook for layer in module.modules() for hook in layer._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
