"""Filling parameters in place. For a given seed, each function gives PyTorch's values.

Layers call these as `init.<name>`, so that a library can patch one to skip initialisation.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import tcore
from tcore import Generator, Tensor
from tcore.overrides import composite

_GAINS = {
    "linear": 1.0,
    **{f"conv{kind}{rank}d": 1.0 for kind in ("", "_transpose") for rank in (1, 2, 3)},
    "sigmoid": 1.0,
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a layer's standard deviation that offsets the activation after it.

    >>> tnn.init.calculate_gain("leaky_relu", 1.0)
    1.0
    """
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        if isinstance(slope, bool) or not isinstance(slope, (int, float)):
            raise ValueError(f"calculate_gain: the slope must be a number, got {slope!r}")
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        known = ", ".join([*_GAINS, "leaky_relu"])
        raise ValueError(f"calculate_gain: expected one of {known}, got {nonlinearity!r}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    if tensor.dim() < 2:
        raise ValueError(f"init: a fan needs 2 or more dimensions, got shape {tuple(tensor.shape)}")
    window = math.prod(tensor.shape[2:])
    return tensor.shape[1] * window, tensor.shape[0] * window


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"init: mode must be 'fan_in' or 'fan_out', got {mode!r}")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


def _check_rank(op: str, tensor: Tensor, *ranks: int) -> None:
    if tensor.dim() not in ranks:
        allowed = " or ".join(map(str, ranks))
        raise ValueError(f"{op}: expected {allowed} dimensions, got shape {tuple(tensor.shape)}")


# The public functions share these, and not each other, so that patching one changes only that one.


def _no_grad_uniform_(
    tensor: Tensor, a: float, b: float, generator: Generator | None = None
) -> Tensor:
    with tcore.no_grad():
        return tensor.uniform_(a, b, generator=generator)


def _no_grad_normal_(
    tensor: Tensor, mean: float, std: float, generator: Generator | None = None
) -> Tensor:
    with tcore.no_grad():
        return tensor.normal_(mean, std, generator=generator)


def _no_grad_fill_(tensor: Tensor, val: float) -> Tensor:
    with tcore.no_grad():
        return tensor.fill_(val)


def _no_grad_zero_(tensor: Tensor) -> Tensor:
    return _no_grad_fill_(tensor, 0)


@composite
def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw uniformly from [a, b).

    >>> bool((tnn.init.uniform_(tcore.empty(9), 2, 3) >= 2).all())
    True
    """
    return _no_grad_uniform_(tensor, a, b, generator)


@composite
def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw from a normal distribution."""
    return _no_grad_normal_(tensor, mean, std, generator)


@composite
def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill with one value.

    >>> tnn.init.constant_(tcore.empty(2), 3)
    tensor([3., 3.])
    """
    return _no_grad_fill_(tensor, val)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with ones."""
    return _no_grad_fill_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with zeros."""
    return _no_grad_zero_(tensor)


def eye_(tensor: Tensor) -> Tensor:
    """Make a matrix the identity.

    >>> tnn.init.eye_(tcore.empty(2, 3)).tolist()
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]
    """
    _check_rank("eye_", tensor, 2)
    with tcore.no_grad():
        tensor.zero_().diagonal().fill_(1)
    return tensor


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Make a convolution's weight pass on as many channels of each group as it can."""
    _check_rank("dirac_", tensor, 3, 4, 5)
    if tensor.shape[0] % groups:
        raise ValueError(f"dirac_: cannot split {tensor.shape[0]} channels into {groups} groups")
    with tcore.no_grad():
        centres = tensor.zero_()[(..., *(size // 2 for size in tensor.shape[2:]))]
        centres.unflatten(0, (groups, -1)).diagonal(0, 1, 2).fill_(1)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw uniformly, with variance 2 gain² / (fan_in + fan_out) (Glorot and Bengio, 2010)."""
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Draw normally, with the variance of `xavier_uniform_`."""
    return _no_grad_normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    fan = _calculate_correct_fan(tensor, mode)
    return calculate_gain(nonlinearity, a) / math.sqrt(fan) if fan else 0.0


@composite
def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draw uniformly, with variance gain² / fan (He et al., 2015). `a` is the leaky slope.

    >>> bool(tnn.init.kaiming_uniform_(tcore.empty(50, 6)).abs().max() <= 1)
    True
    """
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draw normally, with the variance of `kaiming_uniform_`."""
    return _no_grad_normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Draw from the part of a normal distribution that lies in [a, b], by rejection.

    >>> bool(tnn.init.trunc_normal_(tcore.empty(100), std=5).abs().max() <= 2)
    True
    """
    return _no_grad_trunc_normal_(tensor, mean, std, a, b, generator)


def _no_grad_trunc_normal_(
    tensor: Tensor, mean: float, std: float, a: float, b: float, generator: Generator | None = None
) -> Tensor:
    if tensor.is_meta:
        return tensor
    if not (std > 0 and a <= b):
        raise ValueError(f"trunc_normal_: needs std > 0 and a <= b, got {std=}, {a=} and {b=}")
    if not a - 2 * std <= mean <= b + 2 * std:
        message = f"trunc_normal_: [{a}, {b}] is far in the tail of a normal with {mean=}, {std=}"
        warnings.warn(message, stacklevel=3)
    low, high = ((bound - mean) / std for bound in (a, b))
    mass = (math.erf(high / math.sqrt(2)) - math.erf(low / math.sqrt(2))) / 2

    def propose() -> tuple[Tensor, Tensor]:
        """Draw a candidate for every element, and say which are rejected."""
        drawn = tcore.empty_like(tensor)
        if mass > 0.3:
            drawn.normal_(mean, std, generator=generator)
            return drawn, (drawn < a) | (drawn > b)
        # Few normal draws would land in the interval. Draw uniformly within it instead, and
        # keep each draw in proportion to the density there.
        drawn.uniform_(a, b, generator=generator)
        peak = min(max(0.0, low), high)
        log_density = ((drawn - mean) / std) ** 2 * -0.5 + peak**2 / 2
        return drawn, tcore.empty_like(tensor).uniform_(generator=generator).log() > log_density

    with tcore.no_grad():
        values, pending = propose()
        while pending.any():
            drawn, rejected = propose()
            values, pending = tcore.where(pending, drawn, values), pending & rejected
        return tensor.copy_(values)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Make the rows or the columns orthonormal, times `gain` (Saxe et al., 2013).

    >>> weight = tnn.init.orthogonal_(tcore.empty(2, 5))
    >>> tcore.allclose(weight @ weight.t(), tcore.eye(2), atol=1e-6)
    True
    """
    if tensor.dim() < 2:
        raise ValueError(f"orthogonal_: needs 2 or more dimensions, got {tuple(tensor.shape)}")
    if tensor.numel() == 0 or tensor.is_meta:
        return tensor
    rows, columns = tensor.shape[0], math.prod(tensor.shape[1:])
    drawn = tensor.new_empty((rows, columns)).normal_(generator=generator)
    q, r = tcore.linalg.qr(drawn.T if rows < columns else drawn)
    q = q * r.diagonal().sign()  # uniform over such matrices (Mezzadri, 2007)
    with tcore.no_grad():
        matrix = q.T if rows < columns else q
        return tensor.copy_(matrix.reshape(tensor.shape)).mul_(gain)


def sparse_(
    tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None
) -> Tensor:
    """Draw a normal matrix, and zero the fraction `sparsity` of each column."""
    _check_rank("sparse_", tensor, 2)
    rows, columns = tensor.shape
    with tcore.no_grad():
        tensor.normal_(0, std, generator=generator)
        for column in range(columns):
            tensor[tcore.randperm(rows)[: math.ceil(sparsity * rows)], column] = 0
    return tensor


def _old_spelling(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    name = function.__name__

    def warn_and_call(*args: Any, **kwargs: Any) -> Tensor:
        warnings.warn(f"init.{name[:-1]} is deprecated: use init.{name}", FutureWarning, 2)
        return function(*args, **kwargs)

    return warn_and_call


uniform = _old_spelling(uniform_)
normal = _old_spelling(normal_)
constant = _old_spelling(constant_)
eye = _old_spelling(eye_)
dirac = _old_spelling(dirac_)
xavier_uniform = _old_spelling(xavier_uniform_)
xavier_normal = _old_spelling(xavier_normal_)
kaiming_uniform = _old_spelling(kaiming_uniform_)
kaiming_normal = _old_spelling(kaiming_normal_)
orthogonal = _old_spelling(orthogonal_)
sparse = _old_spelling(sparse_)
