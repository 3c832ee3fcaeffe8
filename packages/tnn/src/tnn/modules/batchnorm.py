"""Batch normalisation (Ioffe and Szegedy, 2015)."""

from __future__ import annotations

import sys
from typing import Any

import tcore
from tcore import Parameter, Tensor
from tnn import functional as F
from tnn.modules._layer import (
    Device,
    DType,
    materialize,
    optional_parameter,
    reset_affine,
    settings,
)
from tnn.modules.lazy import LazyModuleMixin
from tnn.modules.module import Module
from tnn.parameter import UninitializedBuffer, UninitializedParameter

__all__ = [
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "LazyBatchNorm1d",
    "LazyBatchNorm2d",
    "LazyBatchNorm3d",
    "SyncBatchNorm",
]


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

    def _channel_dim(self, input: Tensor) -> int:
        return 1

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
        return self._normalize(input, mean, variance, use_batch, momentum or 0.0)

    def _normalize(
        self, input: Tensor, mean: Tensor | None, var: Tensor | None, use_batch: bool, rate: float
    ) -> Tensor:
        return F.batch_norm(input, mean, var, self.weight, self.bias, use_batch, rate, self.eps)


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


class _LazyNormBase(LazyModuleMixin, _NormBase):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, False, False, device, dtype)
        self.affine = affine
        self.track_running_stats = track_running_stats
        if affine:
            self.weight = UninitializedParameter(device=device, dtype=dtype)
        if affine and bias:
            self.bias = UninitializedParameter(device=device, dtype=dtype)
        if track_running_stats:
            self.running_mean = UninitializedBuffer(device=device, dtype=dtype)
            self.running_var = UninitializedBuffer(device=device, dtype=dtype)
            self.num_batches_tracked = tcore.zeros((), device=device, dtype=tcore.int64)

    def reset_parameters(self) -> None:
        if self.num_features and not self.has_uninitialized_params():
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor) -> None:
        self._check_input_dim(input)
        tensors = [self.weight, self.bias, self.running_mean, self.running_var]
        if self.has_uninitialized_params():
            self.num_features = input.shape[self._channel_dim(input)]
            for tensor in tensors:
                materialize(tensor, (self.num_features,))
            self.reset_parameters()
        else:  # they were loaded, or there are none
            sizes = (len(tensor) for tensor in tensors if tensor is not None)
            self.num_features = next(sizes, input.shape[self._channel_dim(input)])


class LazyBatchNorm1d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm1d` that takes `num_features` from its first input.

    >>> norm = tnn.LazyBatchNorm1d()
    >>> _ = norm(tcore.ones(2, 3, 4))
    >>> norm.num_features
    3
    """

    cls_to_become = BatchNorm1d
    _input_ranks = (2, 3)


class LazyBatchNorm2d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm2d` that takes `num_features` from its first input.

    >>> norm = tnn.LazyBatchNorm2d()
    >>> _ = norm(tcore.ones(2, 3, 4, 4))
    >>> norm.num_features
    3
    """

    cls_to_become = BatchNorm2d
    _input_ranks = (4,)


class LazyBatchNorm3d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm3d` that takes `num_features` from its first input.

    >>> norm = tnn.LazyBatchNorm3d()
    >>> _ = norm(tcore.ones(2, 3, 4, 4, 4))
    >>> norm.num_features
    3
    """

    cls_to_become = BatchNorm3d
    _input_ranks = (5,)


class SyncBatchNorm(_BatchNorm):
    """Batch normalisation of (batch, channels, ...), over the batches of a group of processes.

    In training, every rank of the group must call it, with a batch of any size, even an empty one.
    In evaluation, and in a single process, it is plain batch normalisation.

    >>> tnn.SyncBatchNorm(1, affine=False)(tcore.tensor([[1.0], [5.0]])).t()
    tensor([[-1.0000,  1.0000]])
    """

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() < 2 or input.shape[1] == 0:
            raise ValueError(
                "SyncBatchNorm: expected (batch, channels, ...) with at least one channel, "
                f"got shape {tuple(input.shape)}"
            )

    def _world_size(self) -> int:
        distributed = sys.modules.get("tcore.distributed")  # no group exists before its import
        if distributed is None or not distributed.is_initialized():
            return 1
        return int(distributed.get_world_size(self.process_group))

    def _normalize(
        self, input: Tensor, mean: Tensor | None, var: Tensor | None, use_batch: bool, rate: float
    ) -> Tensor:
        if not self.training or self._world_size() <= 1:
            return super()._normalize(input, mean, var, use_batch, rate)
        from tnn.parallel._batch_norm import batch_norm_across

        group = self.process_group
        return batch_norm_across(group, input, mean, var, self.weight, self.bias, rate, self.eps)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """`module` with each batch normalisation replaced by one of these, sharing its tensors.

        >>> model = tnn.SyncBatchNorm.convert_sync_batchnorm(tnn.Sequential(tnn.BatchNorm2d(3)))
        >>> type(model[0]).__name__
        'SyncBatchNorm'
        """
        converted = module
        if isinstance(module, _BatchNorm):
            options = module.eps, module.momentum, module.affine, module.track_running_stats
            converted = SyncBatchNorm(module.num_features, *options, process_group)
            for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
                setattr(converted, name, getattr(module, name))
            converted.training = module.training
        for name, child in module.named_children():
            converted.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return converted
