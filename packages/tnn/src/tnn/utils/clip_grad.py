"""Limiting the size of gradients."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

import tcore
from tcore import Tensor

__all__ = [
    "clip_grad_norm",
    "clip_grad_norm_",
    "clip_grad_value_",
    "clip_grads_with_norm_",
    "get_total_norm",
]

Tensors = Tensor | Iterable[Tensor]


def _listed(tensors: Tensors) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _gradients(parameters: Tensors) -> list[Tensor]:
    return [grad for parameter in _listed(parameters) if (grad := parameter.grad) is not None]


def get_total_norm(
    tensors: Tensors,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm of the tensors' norms. Every choice of `foreach` gives the same result.

    >>> tnn.utils.get_total_norm([tcore.tensor([3.0]), tcore.tensor([[4.0]])])
    tensor(5.)
    """
    order = float(norm_type)
    with tcore.no_grad():
        norms = [tcore.linalg.vector_norm(tensor, order) for tensor in _listed(tensors)]
        if not norms:
            return tcore.tensor(0.0)
        device = norms[0].device
        total = tcore.linalg.vector_norm(tcore.stack([norm.to(device) for norm in norms]), order)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(
            f"get_total_norm: the norm of order {order} is non-finite ({total.item()}); "
            "pass error_if_nonfinite=False to go on with it"
        )
    return total


def clip_grads_with_norm_(
    parameters: Tensors, max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scale the gradients by `max_norm / total_norm` where that shrinks them."""
    with tcore.no_grad():
        factor = (float(max_norm) / (total_norm + 1e-6)).clamp(max=1.0)
        # Reading the factor is free on the CPU, and most steps need no pass over the gradients.
        if factor.device.type == "cpu" and factor.numel() == 1 and factor.item() == 1:
            return
        for grad in _gradients(parameters):
            grad.mul_(factor.to(grad.device))


def clip_grad_norm_(
    parameters: Tensors,
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients so that their joint norm is at most `max_norm`; return the old norm.

    >>> weight = tnn.Parameter(tcore.zeros(2))
    >>> weight.grad = tcore.tensor([3.0, 4.0])
    >>> tnn.utils.clip_grad_norm_(weight, 1.0), weight.grad
    (tensor(5.), tensor([0.6000, 0.8000]))
    """
    listed = _listed(parameters)
    if not listed and iter(parameters) is parameters:
        warnings.warn("clip_grad_norm_: the iterator of parameters is empty", stacklevel=2)
    total = get_total_norm(_gradients(listed), norm_type, error_if_nonfinite, foreach)
    clip_grads_with_norm_(listed, max_norm, total, foreach)
    return total


def clip_grad_norm(
    parameters: Tensors,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The old name of `clip_grad_norm_`."""
    warnings.warn("clip_grad_norm is deprecated: use clip_grad_norm_", FutureWarning, stacklevel=2)
    return clip_grad_norm_(parameters, max_norm, norm_type, error_if_nonfinite, foreach)


def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    """Clamp each element of the gradients to [-clip_value, clip_value]."""
    with tcore.no_grad():
        for grad in _gradients(parameters):
            grad.clamp_(-float(clip_value), float(clip_value))
