"""Dropout (Srivastava et al., 2014)."""

from __future__ import annotations

from tcore import Tensor
from tnn import functional as F
from tnn.functional.dropouts import check_probability
from tnn.modules._layer import settings
from tnn.modules.module import Module

__all__ = ["AlphaDropout", "Dropout", "Dropout1d", "Dropout2d", "Dropout3d", "FeatureAlphaDropout"]


class _DropoutNd(Module):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        check_probability(type(self).__name__, p)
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


class Dropout1d(_DropoutNd):
    """`Dropout` of whole channels of ([batch,] channels, length).

    >>> _ = tcore.manual_seed(0)
    >>> tnn.Dropout1d()(tcore.ones(3, 2)).tolist()
    [[0.0, 0.0], [0.0, 0.0], [2.0, 2.0]]
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout1d(input, self.p, self.training, self.inplace)


class Dropout2d(_DropoutNd):
    """`Dropout` of whole channels of (batch, channels, height, width).

    >>> _ = tcore.manual_seed(0)
    >>> tnn.Dropout2d()(tcore.ones(1, 3, 1, 2)).tolist()
    [[[[0.0, 0.0]], [[0.0, 0.0]], [[2.0, 2.0]]]]
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.inplace)


class Dropout3d(_DropoutNd):
    """`Dropout` of whole channels of ([batch,] channels, depth, height, width).

    >>> _ = tcore.manual_seed(0)
    >>> tnn.Dropout3d()(tcore.ones(3, 1, 1, 2)).tolist()
    [[[[0.0, 0.0]]], [[[0.0, 0.0]]], [[[2.0, 2.0]]]]
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout3d(input, self.p, self.training, self.inplace)


class AlphaDropout(_DropoutNd):
    """Dropout for `SELU` networks, which keeps a mean of 0 and a variance of 1.

    >>> _ = tcore.manual_seed(0)
    >>> tnn.AlphaDropout()(tcore.ones(4))
    tensor([-0.7792, -0.7792,  1.6656, -0.7792])
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.alpha_dropout(input, self.p, self.training, self.inplace)


class FeatureAlphaDropout(_DropoutNd):
    """`AlphaDropout` of whole channels (dimension 1).

    >>> _ = tcore.manual_seed(0)
    >>> tnn.FeatureAlphaDropout()(tcore.ones(1, 1, 2))
    tensor([[[-0.7792, -0.7792]]])
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.feature_alpha_dropout(input, self.p, self.training, self.inplace)
