"""Schedules that follow one curve. All but `LambdaLR` change the rate in use, so they chain."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tnn.optim.lr_scheduler._base import LRScheduler, Rate, for_each_group, state_of_callable
from tnn.optim.optimizer import Optimizer

Factors = Callable[[int], float] | Sequence[Callable[[int], float]]


class _ByFunction(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: Factors, last_epoch: int = -1) -> None:
        self._attach(optimizer)
        self.lr_lambdas = [factor for _, factor in for_each_group(self, "lr_lambda", lr_lambda)]
        if not all(map(callable, self.lr_lambdas)):
            raise TypeError(f"{type(self).__name__}: lr_lambda must be callable, got {lr_lambda!r}")
        super().__init__(optimizer, last_epoch)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"lr_lambdas": list(map(state_of_callable, self.lr_lambdas))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})
        for function, saved in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=False):
            if saved is not None:
                vars(function).update(saved)

    def _times_factors(self, rates: list[Rate]) -> list[Rate]:
        pairs = zip(rates, self.lr_lambdas, strict=False)
        return [rate * factor(self.last_epoch) for rate, factor in pairs]


class LambdaLR(_ByFunction):
    """The first rate times `lr_lambda(epoch)`.

    >>> optimizer = tnn.optim.SGD(tnn.Linear(1, 1).parameters(), lr=1.0)
    >>> tnn.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: (epoch + 1) / 4).get_last_lr()
    [0.25]
    """

    def get_lr(self) -> list[Rate]:
        self._warn_outside_step()
        return self._times_factors(self.base_lrs)


class MultiplicativeLR(_ByFunction):
    """The last rate times `lr_lambda(epoch)`."""

    def get_lr(self) -> list[Rate]:
        self._warn_outside_step()
        return self._rates() if self._is_initial else self._times_factors(self._rates())


class _ByFactor(LRScheduler):
    """A schedule that is the first rate times a function of the epoch."""

    def _factor(self) -> float:
        raise NotImplementedError

    def _change(self) -> float:
        """The factor of this epoch over that of the one before."""
        raise NotImplementedError

    def get_lr(self) -> list[Rate]:
        self._warn_outside_step()
        change = self._change()
        return [rate * change for rate in self._rates()]

    def _get_closed_form_lr(self) -> list[Rate]:
        return [rate * self._factor() for rate in self.base_lrs]


class StepLR(_ByFactor):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        return self.gamma ** (self.last_epoch // self.step_size)

    def _change(self) -> float:
        return self.gamma if self.last_epoch and self.last_epoch % self.step_size == 0 else 1


class MultiStepLR(_ByFactor):
    """Multiplies the rate by `gamma` at each of the epochs in `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones = Counter(milestones)
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        return self.gamma ** sum(n for at, n in self.milestones.items() if at <= self.last_epoch)

    def _change(self) -> float:
        return self.gamma ** self.milestones.get(self.last_epoch, 0)


class ConstantLR(_ByFactor):
    """The rate times `factor` for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"ConstantLR: factor must be in [0, 1], got {factor}")
        self.factor = factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        return self.factor if self.last_epoch < self.total_iters else 1

    def _change(self) -> float:
        if self.last_epoch == 0:
            return self.factor
        return 1 / self.factor if self.last_epoch == self.total_iters else 1


class LinearLR(_ByFactor):
    """A factor that goes from `start_factor` to `end_factor` over `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError(
                "LinearLR: start_factor must be in (0, 1] and end_factor in [0, 1], "
                f"got {start_factor} and {end_factor}"
            )
        self.start_factor = start_factor
        self.end_factor = end_factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        rise = self.end_factor - self.start_factor
        return self.start_factor + rise * min(self.last_epoch, self.total_iters) / self.total_iters

    def _change(self) -> float:
        if self.last_epoch == 0:
            return self.start_factor
        if self._is_initial or self.last_epoch > self.total_iters:
            return 1
        rise = self.end_factor - self.start_factor
        return 1 + rise / (self.total_iters * self.start_factor + (self.last_epoch - 1) * rise)


class ExponentialLR(_ByFactor):
    """Multiplies the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        return self.gamma**self.last_epoch

    def _change(self) -> float:
        return 1 if self._is_initial else self.gamma


class PolynomialLR(_ByFactor):
    """The rate times (1 - epoch / `total_iters`) ** `power`, and then zero."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters = total_iters
        self.power = power
        super().__init__(optimizer, last_epoch)

    def _left(self, epoch: int) -> float:
        return 1 - min(epoch, self.total_iters) / self.total_iters

    def _factor(self) -> float:
        return math.pow(self._left(self.last_epoch), self.power)

    def _change(self) -> float:
        if self._is_initial or self.last_epoch > self.total_iters:
            return 1
        return math.pow(self._left(self.last_epoch) / self._left(self.last_epoch - 1), self.power)


class CosineAnnealingLR(LRScheduler):
    """A half cosine down to `eta_min` at epoch `T_max`. After that the cosine rises again."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max = T_max
        self.eta_min = eta_min
        super().__init__(optimizer, last_epoch)

    def _height(self, epoch: int) -> float:
        return (1 + math.cos(math.pi * epoch / self.T_max)) / 2

    def _get_closed_form_lr(self) -> list[Rate]:
        height = self._height(self.last_epoch)
        return [self.eta_min + (rate - self.eta_min) * height for rate in self.base_lrs]

    def get_lr(self) -> list[Rate]:
        self._warn_outside_step()
        epoch, floor = self.last_epoch, self.eta_min
        if self._is_initial:
            return self._rates()
        if self._step_count == 1 and epoch > 0:
            return self._get_closed_form_lr()
        if (epoch - 1) % (2 * self.T_max) == self.T_max:  # no ratio leads up from the floor
            pairs = zip(self._rates(), self.base_lrs, strict=False)
            return [rate + (base - floor) * (1 - self._height(1)) for rate, base in pairs]
        change = self._height(epoch) / self._height(epoch - 1)
        return [floor + (rate - floor) * change for rate in self._rates()]
