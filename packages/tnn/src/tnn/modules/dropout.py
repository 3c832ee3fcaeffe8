"""Dropout (Srivastava et al., 2014)."""

from __future__ import annotations

from tcore import Tensor
from tnn import functional as F
from tnn.modules._layer import settings
from tnn.modules.module import Module

__all__ = ["Dropout"]


class _DropoutNd(Module):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"{type(self).__name__}: p must be in [0, 1], got {p}")
        self.p = p
        self.inplace = inplace

    def extra_repr(self) -> str:
        return settings(self, "p", "inplace")


class Dropout(_DropoutNd):
    """While training, zeroes each element with probability `p` and divides the rest by 1 - `p`.

    >>> tnn.Dropout(0.9).eval()(tcore.ones(3))
    tensor([1., 1., 1.])
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)
