"""Layers that trade channels for resolution."""

from __future__ import annotations

from tcore import Tensor
from tnn import functional as F
from tnn.modules._layer import settings
from tnn.modules.module import Module

__all__ = ["PixelShuffle", "PixelUnshuffle"]


class PixelShuffle(Module):
    """Turns each r * r channels into one that is r times as high and as wide.

    >>> tuple(tnn.PixelShuffle(2)(tcore.ones(12, 4, 4)).shape)
    (3, 8, 8)
    """

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)

    def extra_repr(self) -> str:
        return settings(self, "upscale_factor")


class PixelUnshuffle(Module):
    """Turns each square of r by r pixels into r * r channels.

    >>> tuple(tnn.PixelUnshuffle(2)(tcore.ones(3, 8, 8)).shape)
    (12, 4, 4)
    """

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_unshuffle(input, self.downscale_factor)

    def extra_repr(self) -> str:
        return settings(self, "downscale_factor")
