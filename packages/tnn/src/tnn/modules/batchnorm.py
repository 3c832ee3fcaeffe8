"""Batch normalisation (Ioffe and Szegedy, 2015)."""

from __future__ import annotations

from typing import Any

import tcore
from tcore import Parameter, Tensor
from tnn import functional as F
from tnn.modules._layer import Device, DType, optional_parameter, reset_affine, settings
from tnn.modules.module import Module

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d"]


class _NormBase(Module):
    _version = 2  # version 1 had no num_batches_tracked
    _input_ranks: tuple[int, ...]

    weight: Parameter | None
    bias: Parameter | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        shape = (num_features,)
        self.register_parameter("weight", optional_parameter(affine, shape, device, dtype))
        self.register_parameter("bias", optional_parameter(affine and bias, shape, device, dtype))
        statistics = {
            "running_mean": tcore.zeros(shape, device=device, dtype=dtype),
            "running_var": tcore.ones(shape, device=device, dtype=dtype),
            "num_batches_tracked": tcore.zeros((), device=device, dtype=tcore.int64),
        }
        for name, initial in statistics.items():
            self.register_buffer(name, initial if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        reset_affine(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() not in self._input_ranks:
            raise ValueError(
                f"{type(self).__name__}: expected {' or '.join(map(str, self._input_ranks))} "
                f"dimensions, got shape {tuple(input.shape)}"
            )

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
        if (local_metadata.get("version") or 1) < 2 and self.track_running_stats:
            count = self.num_batches_tracked
            if count is None or count.is_meta:
                count = tcore.zeros((), dtype=tcore.int64)
            state_dict.setdefault(f"{prefix}num_batches_tracked", count)
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, {settings(self, 'eps', 'momentum', 'affine')}, "
            f"bias={self.bias is not None}, {settings(self, 'track_running_stats')}"
        )


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance, momentum = self.running_mean, self.running_var, self.momentum
        if self.training and not self.track_running_stats:
            mean = variance = None
        elif self.training and (count := self.num_batches_tracked) is not None:
            count.add_(1)
            if momentum is None:  # the plain average of all the batches so far
                momentum = 1 / float(count)
        use_batch = self.training or (mean is None and variance is None)
        return F.batch_norm(
            input, mean, variance, self.weight, self.bias, use_batch, momentum or 0.0, self.eps
        )


class BatchNorm1d(_BatchNorm):
    """Standardises each channel of (batch, channels[, length]). See `BatchNorm2d`.

    >>> tnn.BatchNorm1d(1, affine=False)(tcore.tensor([[1.0], [5.0]])).t()
    tensor([[-1.0000,  1.0000]])
    """

    _input_ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Standardises each channel of (batch, channels, height, width), then scales and shifts it.

    Training uses the batch's statistics, and moves the running ones towards them by `momentum`
    (None gives a plain average). Evaluation uses the running ones.

    >>> norm = tnn.BatchNorm2d(1)
    >>> _ = norm(tcore.ones(2, 1, 2, 2))
    >>> norm.running_mean
    tensor([0.1000])
    """

    _input_ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Standardises each channel of (batch, channels, depth, height, width). See `BatchNorm2d`.

    >>> tuple(tnn.BatchNorm3d(2)(tcore.ones(1, 2, 2, 2, 2)).shape)
    (1, 2, 2, 2, 2)
    """

    _input_ranks = (5,)
