"""Gamma, Poisson and binomial draws, and the derivatives of gamma and beta draws."""

from __future__ import annotations

import tcore
from tcore import Generator, Tensor
from tcuda._kernel import Argument, kernel, layout
from tcuda._launchers import provides
from tcuda._philox import draw

# Four for each number that one element may take. Rejection all but never needs a hundred numbers.
_STEPS = 4 * 256


def _map(name: str, result: Tensor, operands: list[Tensor], *more: Argument) -> None:
    operands = [operand.to(result.device).expand(result.shape) for operand in operands]
    walk = layout(result.shape, [operand.stride() for operand in operands])
    kernel("samplers.cuh", name, result.dtype).for_each(
        result.numel(), result, walk, *operands, *more
    )


@provides("_standard_gamma")
def standard_gamma(input: Tensor, generator: Generator | None, result: Tensor) -> None:
    _map("gamma_draws", result, [input], draw(generator, _STEPS), tcore.finfo(result.dtype).tiny)


@provides("poisson")
def poisson(input: Tensor, generator: Generator | None, result: Tensor) -> None:
    _map("poisson_draws", result, [input], draw(generator, _STEPS))


@provides("binomial")
def binomial(count: Tensor, prob: Tensor, generator: Generator | None, result: Tensor) -> None:
    _map("binomial_draws", result, [count, prob], draw(generator, _STEPS))


@provides("_standard_gamma_grad")
def standard_gamma_grad(input: Tensor, output: Tensor, result: Tensor) -> None:
    _map("gamma_slopes", result, [input, output])


@provides("_dirichlet_grad")
def dirichlet_grad(x: Tensor, alpha: Tensor, total: Tensor, result: Tensor) -> None:
    _map("beta_slopes", result, [x, alpha, total])
