"""Special functions in terms of others."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import tcore
from tcore import ops
from tcore._widening import Slabs, slabbed

if TYPE_CHECKING:
    from tcore import Tensor


def polygamma_in_place(input: Tensor, n: int) -> Tensor:
    if not input.is_floating_point():
        raise RuntimeError(f"only a floating tensor can hold the result, not {input.dtype}")
    return input.copy_(ops.polygamma(n, ops.clone(input)))  # the derivative keeps the clone


@slabbed(lambda *_: Slabs(1))
def mvlgamma(input: Tensor, p: int) -> Tensor:
    if p < 1:
        raise RuntimeError(f"p must be at least 1, but it is {p}")
    if input.dtype == tcore.bool:
        raise RuntimeError("the input must hold numbers, not bools")
    dtype = tcore.result_type(input, 1.0)
    shifts = ops.arange(1 - p, 1, dtype=dtype, device=input.device) / 2
    terms = ops.lgamma(ops.unsqueeze(input, -1) + shifts)
    return terms.sum(-1) + p * (p - 1) * math.log(math.pi) / 4


def frexp(input: Tensor) -> tuple[Tensor, Tensor]:
    if not input.is_floating_point():
        raise RuntimeError(f"the input must be floating, not {input.dtype}")
    exponent = ops._binary_exponent(input)
    return ops.ldexp(input, -exponent), exponent.to(tcore.int32)
