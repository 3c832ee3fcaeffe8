"""Limited-memory BFGS (Nocedal and Wright, Numerical Optimization, section 7.2)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import tcore
from tcore import Tensor
from tnn.optim._grouped import State, check_options
from tnn.optim._line_search import Point, strong_wolfe
from tnn.optim.optimizer import Optimizer, ParamsT


def _as_real(x: Tensor) -> Tensor:
    return tcore.view_as_real(x) if x.is_complex() else x


def _largest(x: Tensor) -> float:
    return float(tcore.linalg.vector_norm(x, math.inf))


def _direction(state: State, grad: Tensor, history_size: int) -> Tensor:
    """Learn from the last move, and multiply -`grad` by the estimate of the inverse Hessian."""
    if state["n_iter"] == 1:
        state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
        return -grad
    changes, moves, inverses = history = state["old_dirs"], state["old_stps"], state["ro"]
    change, move = grad - state["prev_flat_grad"], state["d"] * state["t"]
    curvature = change.dot(move)
    if curvature > 1e-10:
        for kept, item in zip(history, (change, move, curvature.reciprocal()), strict=True):
            kept.append(item)
            del kept[: max(len(kept) - history_size, 0)]
        state["H_diag"] = curvature / change.dot(change)
    # The two-loop recursion. Its weights stay tensors, so that it never waits for the device.
    weights: list[Any] = [None] * history_size
    state["al"] = weights
    direction = -grad
    for i in reversed(range(len(moves))):
        weights[i] = moves[i].dot(direction) * inverses[i]
        direction.addcmul_(changes[i], weights[i], value=-1)
    direction *= state["H_diag"]
    for i in range(len(moves)):
        direction.addcmul_(moves[i], weights[i] - changes[i].dot(direction) * inverses[i])
    return direction


class LBFGS(Optimizer):
    """A quasi-Newton method for smooth losses. One `step` runs up to `max_iter` iterations.

    `step` needs a closure that clears the gradients, computes the loss, calls `backward` and gives
    the loss. There is one group, on one device. The history takes the memory of 2 `history_size`
    copies of the parameters. `line_search_fn` is None or "strong_wolfe".

    >>> p = tnn.Parameter(tcore.zeros(1))
    >>> optimizer = tnn.optim.LBFGS([p])
    >>> def closure():
    ...     optimizer.zero_grad()
    ...     loss = (p - 3).square().sum()
    ...     loss.backward()
    ...     return loss
    >>> optimizer.step(closure).item(), p.item()
    (9.0, 3.0)
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        check_options("LBFGS", defaults)
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError(f"LBFGS: takes one group of parameters, got {len(self.param_groups)}")

    @property
    def _params(self) -> list[Tensor]:
        return list(self.param_groups[0]["params"])

    def _gather_flat_grad(self) -> Tensor:
        grads = (tcore.zeros_like(p) if p.grad is None else p.grad for p in self._params)
        return tcore.cat([_as_real(grad.to_dense()).reshape(-1) for grad in grads])

    def _move(self, direction: Tensor, t: float) -> None:
        params = [_as_real(param) for param in self._params]
        for param, part in zip(params, direction.split([p.numel() for p in params]), strict=True):
            param.add_(part.view_as(param), alpha=t)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Iterate until a tolerance or a limit is reached, and return the loss at the start."""
        if closure is None:
            raise TypeError("LBFGS.step: needs a closure that recomputes the loss")
        if len(self.param_groups) != 1:
            raise AssertionError(f"LBFGS.step: takes one group, got {len(self.param_groups)}")
        state = self.state[self._params[0]]
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        losses: list[Any] = []

        def evaluate() -> tuple[float, Tensor]:
            with tcore.enable_grad():
                loss = closure()
            if not losses:
                losses.append(loss)
            state["func_evals"] += 1
            return float(loss), self._gather_flat_grad()

        with tcore.no_grad():
            self._iterate(state, evaluate)
        return losses[0]

    def _iterate(self, state: State, evaluate: Callable[[], tuple[float, Tensor]]) -> None:
        group = self.param_groups[0]
        tolerance, last_eval = group["tolerance_change"], state["func_evals"] + group["max_eval"]
        loss, grad = evaluate()
        for iteration in range(1, group["max_iter"] + 1):
            if _largest(grad) <= group["tolerance_grad"]:
                return
            state["n_iter"] += 1
            direction = _direction(state, grad, group["history_size"])
            t = float(group["lr"])
            if state["n_iter"] == 1:
                t *= min(1.0, float(grad.abs().sum().reciprocal()))
            state.update(d=direction, t=t, prev_flat_grad=grad, prev_loss=loss)
            start = Point(0.0, loss, float(grad.dot(direction)), grad)
            if start.slope > -tolerance:
                return
            if group["line_search_fn"] is not None:
                retries = last_eval - state["func_evals"]
                t, loss, _, grad = self._search(evaluate, start, direction, t, retries)
                state["t"] = t
            self._move(direction, t)
            if iteration == group["max_iter"]:
                return
            if group["line_search_fn"] is None:
                loss, grad = evaluate()
            stalled = (
                _largest(direction) * abs(t) <= tolerance or abs(loss - start.loss) < tolerance
            )
            if stalled or state["func_evals"] >= last_eval:
                return

    def _search(
        self,
        evaluate: Callable[[], tuple[float, Tensor]],
        start: Point,
        direction: Tensor,
        guess: float,
        retries: int,
    ) -> Point:
        if (name := self.param_groups[0]["line_search_fn"]) != "strong_wolfe":
            raise RuntimeError(
                f"LBFGS: line_search_fn must be None or 'strong_wolfe', got {name!r}"
            )
        origin = [param.clone() for param in self._params]

        def probe(t: float) -> Point:
            self._move(direction, t)
            try:
                loss, grad = evaluate()
            finally:
                for param, value in zip(self._params, origin, strict=True):
                    param.copy_(value)
            return Point(t, loss, float(grad.dot(direction)), grad)

        return strong_wolfe(probe, start, guess, 1e-9 / (_largest(direction) or 1), retries)
