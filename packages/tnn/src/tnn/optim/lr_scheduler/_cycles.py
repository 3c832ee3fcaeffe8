"""Schedules that rise and fall."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from tnn.optim.lr_scheduler._base import (
    LRScheduler,
    Rate,
    for_each_group,
    set_rate,
    state_of_callable,
)
from tnn.optim.optimizer import Group, Optimizer

PerGroup = float | Sequence[float]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Half cosines down to `eta_min` (Loshchilov and Hutter, 2017).

    The first lasts `T_0` epochs, and each other `T_mult` times as long as the one before.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        name = type(self).__name__
        if not all(isinstance(n, int) and n >= 1 for n in (T_0, T_mult)):
            raise ValueError(f"{name}: T_0 and T_mult must be positive ints, got {T_0}, {T_mult}")
        if not isinstance(eta_min, (int, float)):
            raise ValueError(f"{name}: eta_min must be a number, got {eta_min!r}")
        self.T_0 = self.T_i = T_0
        self.T_mult = T_mult
        self.eta_min = eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Rate]:
        self._warn_outside_step()
        height = (1 + math.cos(math.pi * self.T_cur / self.T_i)) / 2
        return [self.eta_min + (rate - self.eta_min) * height for rate in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Advance by one, or go to `epoch`, which may be fractional."""
        if epoch is None and self.last_epoch >= 0:
            self.last_epoch += 1
            self.T_cur += 1
            if self.T_cur >= self.T_i:
                self.T_cur %= self.T_i
                self.T_i *= self.T_mult
        else:
            self._go_to(epoch or 0)
        self._set_rates(self._call_get_lr())

    def _go_to(self, epoch: float) -> None:
        if epoch < 0:
            raise ValueError(f"{type(self).__name__}.step: epoch must be 0 or more, got {epoch}")
        self.last_epoch, self.T_i = math.floor(epoch), self.T_0
        self.T_cur = epoch % self.T_0 if self.T_mult == 1 else epoch
        while self.T_cur >= self.T_i:
            self.T_cur -= self.T_i
            self.T_i *= self.T_mult


class _WithMomentum(LRScheduler):
    """Can move the momentum, or Adam's first beta, against the rate."""

    def _prepare_momentum(self, cycle: bool, base: PerGroup, peak: PerGroup, fresh: bool) -> None:
        self.cycle_momentum = cycle
        if not cycle:
            return
        if not self.optimizer.defaults.keys() & {"momentum", "betas"}:
            raise ValueError(
                f"{type(self).__name__}: {type(self.optimizer).__name__} has neither momentum nor "
                "betas: pass cycle_momentum=False"
            )
        self.use_beta1 = "betas" in self.optimizer.defaults
        for name, given in (("max_momentum", peak), ("base_momentum", base)):
            for group, value in for_each_group(self, name, given):
                if fresh:
                    group[name] = value

    def _set_momentum(self, group: Group, value: float) -> None:
        if self.use_beta1:
            group["betas"] = (value, *group["betas"][1:])
        else:
            group["momentum"] = value


class CyclicLR(_WithMomentum):
    """Triangles from `base_lr` up to `max_lr` (Smith, 2017). Step it after every batch.

    Their height is constant ("triangular"), halves each cycle ("triangular2"), or is multiplied by
    `gamma` each step ("exp_range"). `scale_fn` gives it instead, from the number of the cycle or,
    if `scale_mode` is "iterations", of the step.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: PerGroup,
        max_lr: PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.8,
        max_momentum: PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        if scale_fn is None:
            if mode not in ("triangular", "triangular2", "exp_range"):
                raise ValueError(
                    f"CyclicLR: mode is 'triangular', 'triangular2' or 'exp_range', not {mode!r}"
                )
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        bases = for_each_group(self, "base_lr", base_lr)
        self.max_lrs = [rate for _, rate in for_each_group(self, "max_lr", max_lr)]
        falling = step_size_up if step_size_down is None else step_size_down
        self.total_size = float(step_size_up + falling)
        self.step_ratio = step_size_up / self.total_size
        self.mode = mode
        self.gamma = gamma
        self.scale_mode = scale_mode
        self._scale_fn_custom = scale_fn
        self._prepare_momentum(cycle_momentum, base_momentum, max_momentum, last_epoch == -1)
        if cycle_momentum:
            self.base_momentums = [m for _, m in for_each_group(self, "momentum", base_momentum)]
            self.max_momentums = [m for _, m in for_each_group(self, "momentum", max_momentum)]
        for group, rate in bases if last_epoch == -1 else ():
            set_rate(group, rate)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = [rate for _, rate in bases]

    def scale_fn(self, x: float) -> float:
        """The height of a triangle, from 0 to 1."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return math.pow(self.gamma, x)
        return math.pow(0.5, x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[Rate]:
        self._warn_outside_step()
        cycle = math.floor(1 + self.last_epoch / self.total_size)
        x, top = 1 + self.last_epoch / self.total_size - cycle, self.step_ratio
        height = x / top if x <= top else (x - 1) / (top - 1)
        height *= self.scale_fn(cycle if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            groups = self.optimizer.param_groups
            for group, low, high in zip(
                groups, self.base_momentums, self.max_momentums, strict=False
            ):
                self._set_momentum(group, high - (high - low) * height)
        bounds = zip(self.base_lrs, self.max_lrs, strict=False)
        return [low + (high - low) * height for low, high in bounds]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_scale_fn_custom": state_of_callable(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})
        if (saved := state_dict["_scale_fn_custom"]) is not None:
            vars(self._scale_fn_custom).update(saved)


def _phase(end: float, rates: tuple[str, str], momenta: tuple[str, str]) -> dict[str, Any]:
    names = ("end_step", "start_lr", "end_lr", "start_momentum", "end_momentum")
    return dict(zip(names, (end, *rates, *momenta), strict=True))


class OneCycleLR(_WithMomentum):
    """One rise to `max_lr` and one fall (Smith and Topin, 2019). Step it after every batch.

    It starts at `max_lr` / `div_factor`, rises for the fraction `pct_start` of the steps, and ends
    `final_div_factor` times below its start. With `three_phase` it first falls as fast as it rose.

    >>> optimizer = tnn.optim.SGD(tnn.Linear(1, 1).parameters())
    >>> scheduler = tnn.optim.lr_scheduler.OneCycleLR(optimizer, 25.0, total_steps=100)
    >>> scheduler.get_last_lr(), optimizer.param_groups[0]["momentum"]
    ([1.0], 0.95)
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.85,
        max_momentum: PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        counts: list[Any] = [epochs, steps_per_epoch] if total_steps is None else [total_steps]
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError(
                "OneCycleLR: needs total_steps, or epochs and steps_per_epoch, as positive ints, "
                f"got {total_steps=}, {epochs=} and {steps_per_epoch=}"
            )
        if not isinstance(pct_start, float) or not 0 <= pct_start <= 1:
            raise ValueError(f"OneCycleLR: pct_start must be a float in [0, 1], got {pct_start}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(
                f"OneCycleLR: anneal_strategy is 'cos' or 'linear', not {anneal_strategy!r}"
            )
        self.total_steps = math.prod(counts)
        top, end = pct_start * self.total_steps - 1, self.total_steps - 1
        low, high = "base_momentum", "max_momentum"
        phases = self._schedule_phases = [_phase(top, ("initial_lr", "max_lr"), (high, low))]
        if three_phase:
            phases.append(_phase(2 * top, ("max_lr", "initial_lr"), (low, high)))
            phases.append(_phase(end, ("initial_lr", "min_lr"), (high, high)))
        else:
            phases.append(_phase(end, ("max_lr", "min_lr"), (low, high)))
        self._anneal_func_type = anneal_strategy
        for group, peak in for_each_group(self, "max_lr", max_lr):
            if last_epoch == -1:
                first = peak / div_factor
                group.update(initial_lr=first, max_lr=peak, min_lr=first / final_div_factor)
        self._prepare_momentum(cycle_momentum, base_momentum, max_momentum, last_epoch == -1)
        super().__init__(optimizer, last_epoch)

    def _anneal_func(self, start: Rate, end: Rate, fraction: float) -> Rate:
        if self._anneal_func_type == "linear":
            return start + (end - start) * fraction
        return end + (start - end) / 2 * (1 + math.cos(math.pi * fraction))

    def get_lr(self) -> list[Rate]:
        self._warn_outside_step()
        if self.last_epoch > self.total_steps:
            raise ValueError(
                f"OneCycleLR: Tried to step {self.last_epoch} times, "
                f"but total_steps is {self.total_steps}"
            )
        start = 0.0
        for phase in self._schedule_phases:
            if self.last_epoch <= phase["end_step"] or phase is self._schedule_phases[-1]:
                break
            start = phase["end_step"]
        fraction = (self.last_epoch - start) / (phase["end_step"] - start)

        def now(group: Group, what: str) -> Rate:
            ends = (group[phase[f"{end}_{what}"]] for end in ("start", "end"))
            return self._anneal_func(next(ends), next(ends), fraction)

        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            self._set_momentum(group, now(group, "momentum"))
        return [now(group, "lr") for group in self.optimizer.param_groups]
