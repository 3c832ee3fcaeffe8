"""Instance normalisation (Ulyanov et al., 2016)."""

from __future__ import annotations

import warnings
from typing import Any

from tcore import Tensor
from tnn import functional as F
from tnn.modules._layer import Device, DType
from tnn.modules.batchnorm import _LazyNormBase, _NormBase

__all__ = [
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
]


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def _get_no_batch_dim(self) -> int:
        return self._input_ranks[0]

    def _channel_dim(self, input: Tensor) -> int:
        return input.dim() - self._get_no_batch_dim()

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        # Checkpoints without a version may be from when running statistics were the default.
        keys = [
            key for key in (f"{prefix}running_mean", f"{prefix}running_var") if key in state_dict
        ]
        if keys and local_metadata.get("version") is None and not self.track_running_stats:
            error_msgs.append(
                f"{' and '.join(keys)} would go unused: remove them from the state dict, or "
                f"give {type(self).__name__} track_running_stats=True"
            )
            for key in keys:
                del state_dict[key]
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        batched = self._channel_dim(input) == 1
        batch = input if batched else input.unsqueeze(0)
        if batch.shape[1] != self.num_features:
            message = (
                f"{type(self).__name__}: expected {self.num_features} channels, "
                f"got shape {tuple(input.shape)}"
            )
            if self.affine:
                raise ValueError(message)
            warnings.warn(message, stacklevel=2)
        own_statistics = self.training or not self.track_running_stats
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        output = F.instance_norm(batch, *tensors, own_statistics, self.momentum or 0.0, self.eps)
        return output if batched else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Standardises each channel of each sample of ([batch,] channels, length).

    >>> tnn.InstanceNorm1d(1)(tcore.tensor([[1.0, 5.0]]))
    tensor([[-1.0000,  1.0000]])
    """

    _input_ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Standardises each channel of each sample of ([batch,] channels, height, width).

    >>> tnn.InstanceNorm2d(1)(tcore.tensor([[[1.0, 5.0]]]))
    tensor([[[-1.0000,  1.0000]]])
    """

    _input_ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Standardises each channel of each sample of ([batch,] channels, depth, height, width).

    >>> tnn.InstanceNorm3d(1)(tcore.tensor([[[[1.0, 5.0]]]]))
    tensor([[[[-1.0000,  1.0000]]]])
    """

    _input_ranks = (4, 5)


class LazyInstanceNorm1d(_LazyNormBase, _InstanceNorm):
    """An `InstanceNorm1d` that takes `num_features` from its first input.

    >>> norm = tnn.LazyInstanceNorm1d()
    >>> _ = norm(tcore.ones(2, 3, 4))
    >>> norm.num_features
    3
    """

    cls_to_become = InstanceNorm1d
    _input_ranks = (2, 3)


class LazyInstanceNorm2d(_LazyNormBase, _InstanceNorm):
    """An `InstanceNorm2d` that takes `num_features` from its first input.

    >>> norm = tnn.LazyInstanceNorm2d()
    >>> _ = norm(tcore.ones(2, 3, 4, 4))
    >>> norm.num_features
    3
    """

    cls_to_become = InstanceNorm2d
    _input_ranks = (3, 4)


class LazyInstanceNorm3d(_LazyNormBase, _InstanceNorm):
    """An `InstanceNorm3d` that takes `num_features` from its first input.

    >>> norm = tnn.LazyInstanceNorm3d()
    >>> _ = norm(tcore.ones(2, 3, 4, 4, 4))
    >>> norm.num_features
    3
    """

    cls_to_become = InstanceNorm3d
    _input_ranks = (4, 5)
