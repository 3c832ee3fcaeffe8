"""Changing the memory format of convolutions' weights and of nothing else."""

from __future__ import annotations

from typing import TypeVar

import tcore
from tnn.modules.conv import _ConvNd
from tnn.modules.module import Module

__all__ = ["convert_conv2d_weight_memory_format", "convert_conv3d_weight_memory_format"]

M = TypeVar("M", bound=Module)


def _convert(module: M, rank: int, memory_format: tcore.memory_format) -> M:
    for layer in module.modules():
        if isinstance(layer, _ConvNd) and len(layer.kernel_size) == rank:
            layer.weight.data = layer.weight.detach().clone(memory_format=memory_format)
    return module


def convert_conv2d_weight_memory_format(module: M, memory_format: tcore.memory_format) -> M:
    """Lay out the weight of each 2-d convolution in the tree, transposed ones included.

    >>> layer = tnn.Conv2d(3, 4, 2)
    >>> tnn.utils.convert_conv2d_weight_memory_format(layer, tcore.channels_last).weight.stride()
    (12, 1, 6, 3)
    """
    return _convert(module, 2, memory_format)


def convert_conv3d_weight_memory_format(module: M, memory_format: tcore.memory_format) -> M:
    """The same for 3-d convolutions."""
    return _convert(module, 3, memory_format)
