"""What the optimizers share that update each element by itself, with ordinary ops."""

from __future__ import annotations

from typing import Any

import tcore
from tcore import Tensor
from tnn.optim._grouped import GroupedOptimizer, State, host_number
from tnn.optim.optimizer import Group


def filled_like(param: Tensor, value: float) -> Tensor:
    """For a complex parameter, both parts get the value."""
    return tcore.full_like(param, complex(value, value) if param.is_complex() else value)


def descend(param: Tensor, rate: Any, direction: Tensor, scale: Tensor | None = None) -> None:
    """Subtract `rate` * `direction` / `scale`. The rate is a tensor if it needs a gradient."""
    if isinstance(rate, Tensor):
        rate, direction = 1, rate * direction
    if scale is None:
        param.sub_(direction, alpha=rate)
    else:
        param.addcdiv_(direction, scale, value=-rate)


def average_square(average: Tensor, grad: Tensor, decay: float) -> Tensor:
    return average.mul_(decay).addcmul_(grad, grad, value=1 - decay)


def as_number(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(as_number, value))
    if not isinstance(value, Tensor):
        return value
    return value.reshape(()) if value.requires_grad and tcore.is_grad_enabled() else value.item()


def as_real(value: Tensor) -> Tensor:
    return tcore.view_as_real(value) if value.is_complex() else value


class ElementwiseOptimizer(GroupedOptimizer):
    """Handles the count of steps, `maximize`, weight decay and complex numbers for a subclass."""

    def _start(self, group: Group, param: Tensor) -> State:
        """The first state of a parameter, besides its count of steps."""
        raise NotImplementedError

    def _advance(
        self, group: Group, param: Tensor, grad: Tensor, state: State, step: float
    ) -> None:
        """Update real tensors in place. `grad` must not be written."""
        raise NotImplementedError

    def _state_of(self, group: Group, param: Tensor) -> State:
        state: State = self.state[param]
        if not state:
            state.update(step=host_number(0), **self._start(group, param))
        return state

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        recorded = tcore.is_grad_enabled()
        group = {name: as_number(value) for name, value in group.items()}
        decay = group.get("weight_decay", 0)
        for param, grad in zip(params, grads, strict=True):
            state = self._state_of(group, param)
            if recorded:  # the graph has saved the old values
                state.update({name: value.clone() for name, value in state.items()})
            step = state["step"].add_(1).item()
            if group["maximize"]:
                grad = -grad
            if isinstance(decay, Tensor) or decay != 0:
                if group.get("decoupled_weight_decay"):
                    param.mul_(1 - group["lr"] * decay)
                elif recorded:
                    grad = grad + decay * param.clone()
                else:
                    grad = grad.add(param, alpha=decay)
            if param.is_complex():
                param, grad = as_real(param), as_real(grad)
                state = {name: as_real(value) for name, value in state.items()}
            self._advance(group, param, grad, state, step)
