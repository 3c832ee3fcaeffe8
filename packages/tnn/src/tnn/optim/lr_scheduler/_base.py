"""The base class of schedulers."""

from __future__ import annotations

import types
import warnings
from collections.abc import Iterable
from typing import Any

from tcore import Tensor
from tnn.optim.optimizer import Group, Optimizer

Rate = Any  # a float, or a tensor with one element


def copy_of(rate: Rate) -> Rate:
    return rate.clone() if isinstance(rate, Tensor) else rate


def set_rate(group: Group, rate: Rate) -> None:
    """A rate that is a tensor is written in place, for those who hold it."""
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(rate.reshape(()) if isinstance(rate, Tensor) else rate)
    else:
        group["lr"] = rate


def for_each_group(scheduler: LRScheduler, name: str, given: Any) -> list[tuple[Group, Any]]:
    """Pair each group with its item of a list, or with the one value."""
    groups = scheduler.optimizer.param_groups
    if not isinstance(given, (list, tuple)):
        return [(group, copy_of(given)) for group in groups]
    if len(given) != len(groups):
        raise ValueError(
            f"{type(scheduler).__name__}: {name} needs one value, or one for each of the "
            f"{len(groups)} groups, got {len(given)}"
        )
    return list(zip(groups, map(copy_of, given), strict=True))


def state_of_callable(function: object) -> dict[str, Any] | None:
    """A callable object's attributes are saved. A plain function is left to the program."""
    is_plain = isinstance(function, types.FunctionType) or not hasattr(function, "__dict__")
    return None if is_plain else dict(vars(function))


class LRScheduler:
    """Sets each group's "lr" at every `step`, to what a subclass's `get_lr` returns.

    `last_epoch` counts the steps, and `base_lrs` has the rates at the start. Passing `last_epoch`
    resumes a schedule on an optimizer whose groups already have "initial_lr".

    >>> optimizer = tnn.optim.SGD(tnn.Linear(1, 1).parameters(), lr=1.0)
    >>> scheduler = tnn.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    >>> optimizer.step()
    >>> scheduler.step()
    >>> scheduler.get_last_lr()
    [0.5]
    """

    optimizer: Optimizer
    last_epoch: int
    _last_lr: list[Rate]
    _get_lr_called_within_step = False
    _is_initial = False  # in the step that the constructor takes

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self._attach(optimizer)
        for index, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", copy_of(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"{type(self).__name__}: resuming needs 'initial_lr', which group {index} "
                    "lacks: load the optimizer's state first, or pass last_epoch=-1"
                )
        self.base_lrs = [copy_of(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def _attach(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(
                f"{type(self).__name__}: needs an Optimizer, got {type(optimizer).__name__}"
            )
        self.optimizer = optimizer

    def _initial_step(self) -> None:
        self._step_count = 0
        self._is_initial = True
        try:
            self.step()
        finally:
            self._is_initial = False

    def _rates(self) -> list[Rate]:
        return [copy_of(group["lr"]) for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Iterable[Rate]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            set_rate(group, rate)
        self._last_lr = self._rates()

    def _call_get_lr(self) -> list[Rate]:
        self._get_lr_called_within_step = True
        try:
            return self.get_lr()
        finally:
            self._get_lr_called_within_step = False

    def _warn_outside_step(self) -> None:
        if not self._get_lr_called_within_step:
            warnings.warn(
                "get_lr computes a step: get_last_lr gives the rates in use", stacklevel=3
            )

    def state_dict(self) -> dict[str, Any]:
        """Every attribute but the optimizer."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore what `state_dict` gave. The rates in use are part of the optimizer's state."""
        vars(self).update(state_dict)

    def get_last_lr(self) -> list[Rate]:
        """The rate that each group got from the last step."""
        return self._last_lr

    def get_lr(self) -> list[Rate]:
        """Compute each group's rate for `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr")

    def step(self, epoch: int | None = None) -> None:
        """Advance by one. The deprecated `epoch` jumps there instead."""
        if self._step_count == 1 and not getattr(self.optimizer, "_opt_called", False):
            warnings.warn(
                "lr_scheduler.step() was called before optimizer.step(), so the first rate of the "
                "schedule is never used: call it after",
                stacklevel=2,
            )
        if epoch is not None:
            warnings.warn("the epoch of scheduler.step() is deprecated: leave it out", stacklevel=2)
        self._step_count += 1
        self._update_lr(epoch)

    def _update_lr(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if epoch is not None and hasattr(self, "_get_closed_form_lr"):
            self._set_rates(self._get_closed_form_lr())
        else:
            self._set_rates(self._call_get_lr())
