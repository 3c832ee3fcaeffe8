"""Averaging a model's weights over training (Izmailov et al., 2018)."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tnn.modules.batchnorm import _BatchNorm
from tnn.modules.module import Module
from tnn.optim.lr_scheduler import LRScheduler
from tnn.optim.lr_scheduler._base import Rate, for_each_group
from tnn.optim.optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

Average = Callable[[Tensor, Tensor, Any], Tensor]
MultiAverage = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]


def _is_inexact(x: Tensor) -> bool:
    return x.is_floating_point() or x.is_complex()


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    """An `avg_fn` for an exponential moving average.

    >>> tnn.optim.swa_utils.get_ema_avg_fn(0.75)(tcore.zeros(1), tcore.ones(1), 1)
    tensor([0.2500])
    """
    if not 0 <= decay <= 1:
        raise ValueError(f"get_ema_avg_fn: decay must be in [0, 1], got {decay}")
    return lambda average, new, count: decay * average + (1 - decay) * new


def get_swa_avg_fn() -> Average:
    """An `avg_fn` for the plain mean."""
    return lambda average, new, count: average + (new - average) / (count + 1)


def get_ema_multi_avg_fn(decay: float = 0.999) -> MultiAverage:
    """A `multi_avg_fn` for an exponential moving average."""
    for_integers = get_ema_avg_fn(decay)

    @tcore.no_grad()
    def update(averages: Sequence[Tensor], news: Sequence[Tensor], count: Any) -> None:
        for average, new in zip(averages, news, strict=True):
            if _is_inexact(average):
                average.lerp_(new, 1 - decay)
            else:
                average.copy_(for_integers(average, new, count))

    return update


@tcore.no_grad()
def _update_means(averages: Sequence[Tensor], news: Sequence[Tensor], count: Any) -> None:
    total = int(count) + 1
    for average, new in zip(averages, news, strict=True):
        if _is_inexact(average):
            average.lerp_(new, 1 / total)
        else:
            average.copy_(average + (new - average) / total)


def get_swa_multi_avg_fn() -> MultiAverage:
    """A `multi_avg_fn` for the plain mean."""
    return _update_means


class AveragedModel(Module):
    """A copy of a model, as `module`, that holds the average of the weights shown to it.

    That is their mean, unless `avg_fn(average, new, count)` returns another, or `multi_avg_fn`
    writes another to a list of tensors. Buffers are copied, or with `use_buffers` averaged too.

    >>> model = tnn.Linear(1, 1)
    >>> averaged = tnn.optim.swa_utils.AveragedModel(model)
    >>> for value in (1.0, 3.0):
    ...     _ = tnn.init.constant_(model.weight, value)
    ...     averaged.update_parameters(model)
    >>> averaged.module.weight.item()
    2.0
    """

    n_averaged: Tensor

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: Average | None = None,
        multi_avg_fn: MultiAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn is not None and multi_avg_fn is not None:
            raise AssertionError("AveragedModel: got both avg_fn and multi_avg_fn: pass one")
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", tcore.tensor(0, device=device))
        self.avg_fn = avg_fn
        self.multi_avg_fn = multi_avg_fn
        self.use_buffers = use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    @tcore.no_grad()
    def update_parameters(self, model: Module) -> None:
        """Take the present weights of `model` into the average."""
        pairs: list[tuple[Tensor, Tensor]]
        pairs = list(zip(self.module.parameters(), model.parameters(), strict=True))
        buffers = list(zip(self.module.buffers(), model.buffers(), strict=True))
        pairs, copied = (pairs + buffers, []) if self.use_buffers else (pairs, buffers)
        if self.n_averaged == 0:
            pairs, copied = [], pairs + copied
        kinds: dict[tuple[tcore.device, tcore.dtype], tuple[list[Tensor], list[Tensor]]] = {}
        for average, new in pairs:
            averages, news = kinds.setdefault((average.device, average.dtype), ([], []))
            averages.append(average.detach())
            news.append(new.detach().to(average.device))
        for (device, _), (averages, news) in kinds.items():
            if self.avg_fn is not None:
                count = self.n_averaged.to(device)
                for average, new in zip(averages, news, strict=True):
                    average.copy_(self.avg_fn(average, new, count))
            elif self.multi_avg_fn is not None:
                self.multi_avg_fn(averages, news, self.n_averaged.to(device))
            else:
                _update_means(averages, news, self.n_averaged)
        for own, new in copied:
            own.copy_(new)
        self.n_averaged += 1


@tcore.no_grad()
def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Recompute the running statistics of every batch norm, by one pass over `loader`.

    Of a batch that is a list or a tuple, the first item is the model's input.
    """
    momenta = {norm: norm.momentum for norm in model.modules() if isinstance(norm, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    try:
        for norm in momenta:
            norm.reset_running_stats()
            norm.momentum = None
        model.train()
        for batch in loader:
            inputs = batch[0] if isinstance(batch, (list, tuple)) else batch
            model(inputs if device is None else inputs.to(device))
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
        model.train(was_training)


class SWALR(LRScheduler):
    """Moves the rate to `swa_lr` over `anneal_epochs`, along a half cosine or a line."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | Sequence[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(
                f"SWALR: anneal_strategy is 'cos' or 'linear', not {anneal_strategy!r}"
            )
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"SWALR: anneal_epochs must be an int, 0 or more, got {anneal_epochs}")
        self._attach(optimizer)
        for group, rate in for_each_group(self, "swa_lr", swa_lr):
            group["swa_lr"] = rate
        self._anneal_strategy = anneal_strategy
        self.anneal_epochs = anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _progress(self, epoch: int) -> float:
        t = max(0, min(1, epoch / max(1, self.anneal_epochs)))
        return t if self._anneal_strategy == "linear" else (1 - math.cos(math.pi * t)) / 2

    def get_lr(self) -> list[Rate]:
        epoch = max(self._step_count - 1, 0 if self.anneal_epochs else 1)
        before, now = self._progress(epoch - 1), self._progress(epoch)
        left = 0 if before == 1 else (1 - now) / (1 - before)  # of the way that was left before
        return [g["swa_lr"] + (g["lr"] - g["swa_lr"]) * left for g in self.optimizer.param_groups]
