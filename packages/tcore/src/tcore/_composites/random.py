"""Random ops that are a fill and some arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable

import tcore
from tcore import Generator, Tensor
from tcore._slabs import fill_by_slabs, is_large_plain

# A draw overwrites a tensor made from the arguments, and so joins their graph with a zero gradient.


def normal_around(mean: Tensor, std: float, generator: Generator | None) -> Tensor:
    result = mean.clone(memory_format=tcore.contiguous_format)
    return result.normal_(0, std, generator=generator).add_(mean.detach())


def normal_of_tensors(mean: Tensor | float, std: Tensor, generator: Generator | None) -> Tensor:
    if std.is_complex():
        raise RuntimeError(f"std must be real, not {std.dtype}")
    if not std.is_meta and not (std >= 0).all():
        raise RuntimeError(f"every std must be 0 or more, but one is {std.min().item()}")
    dtype, centre = (mean.dtype, mean.detach()) if isinstance(mean, Tensor) else (std.dtype, mean)
    result = (std + mean).to(dtype).contiguous()
    return result.normal_(generator=generator).mul_(std.detach()).add_(centre)


def _fill_from_doubles(input: Tensor, draw: Callable[[Tensor], Tensor]) -> Tensor:
    """`draw` fills a float64 tensor. Elements are drawn in row-major order, whatever the layout."""

    def drawn(part: Tensor) -> Tensor:
        return draw(part.new_empty(part.shape, dtype=tcore.float64))

    if not is_large_plain(input) or 0 in input.stride():
        return input.copy_(drawn(input))
    target = input.view(-1) if input.is_contiguous() else input.squeeze()
    fill_by_slabs(target, 0, lambda start, length: drawn(target.narrow(0, start, length)))
    return input


def _require_floating(input: Tensor) -> None:
    if not input.is_floating_point():
        raise NotImplementedError(f"it fills floating tensors, not {input.dtype}")


def cauchy(input: Tensor, median: float, sigma: float, generator: Generator | None) -> Tensor:
    if not sigma > 0:
        raise RuntimeError(f"sigma must be positive, but it is {sigma}")
    _require_floating(input)

    def draw(doubles: Tensor) -> Tensor:
        angles = doubles.uniform_(generator=generator).sub_(0.5).mul_(tcore.pi)
        return angles.tan_().mul_(sigma).add_(median)

    return _fill_from_doubles(input, draw)


def geometric(input: Tensor, p: float, generator: Generator | None) -> Tensor:
    if not 0 < p < 1:
        raise RuntimeError(f"p must be between 0 and 1, but it is {p}")
    return _fill_from_doubles(
        input, lambda x: x.uniform_(generator=generator).log_().div_(math.log1p(-p)).ceil_()
    )


def log_normal(input: Tensor, mean: float, std: float, generator: Generator | None) -> Tensor:
    if not std > 0:
        raise RuntimeError(f"std must be positive, but it is {std}")
    _require_floating(input)
    return _fill_from_doubles(input, lambda x: x.normal_(mean, std, generator=generator).exp_())


def dirichlet(input: Tensor, generator: Generator | None) -> Tensor:
    if not input.is_floating_point():
        raise NotImplementedError(f"it takes a floating dtype, not {input.dtype}")
    # In float64, because the draws for a small concentration underflow float32.
    draws = tcore._standard_gamma(input.double(), generator)
    limits = tcore.finfo(input.dtype)
    shares = (draws / draws.sum(-1, keepdim=True)).to(input.dtype)
    return shares.clamp_(limits.tiny, 1 - limits.eps / 2)


def second_derivative(grad: Tensor) -> Tensor:
    raise NotImplementedError("gamma and Dirichlet draws can be differentiated only once")
