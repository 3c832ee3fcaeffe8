"""A recurrent layer as a loop of ordinary ops, for complex numbers and higher derivatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tcore import Tensor, ops

TANH, RELU, LSTM, GRU = range(4)

# A cell maps the input's and the state's share of the gates, h and c to the new h and c, and to a
# function that takes their gradients back to those four. A gradient may be None for zero.
_Pullback = Callable[[Tensor, Any], tuple[Tensor, Tensor, Any, Any]]
_Stepped = tuple[Tensor, Any, _Pullback]


def _tanh(x: Tensor, r: Tensor, h: Tensor, c: None) -> _Stepped:
    y = (x + r).tanh()
    return y, None, lambda dh, _: (grad := dh * (1 - y * y), grad, None, None)


def _relu(x: Tensor, r: Tensor, h: Tensor, c: None) -> _Stepped:
    y = (x + r).relu()
    return y, None, lambda dh, _: (grad := dh.masked_fill(y <= 0, 0), grad, None, None)


def _lstm(x: Tensor, r: Tensor, h: Tensor, c: Tensor) -> _Stepped:
    i, f, g, o = (x + r).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    new_c = f * c + i * g
    shown = new_c.tanh()

    def pullback(dh: Tensor, dc: Tensor) -> tuple[Tensor, Tensor, None, Tensor]:
        dc = dc + dh * o * (1 - shown * shown)
        parts = dc * g * i * (1 - i), dc * c * f * (1 - f), dc * i * (1 - g * g)
        grad = ops.cat([*parts, dh * shown * o * (1 - o)], 1)
        return grad, grad, None, dc * f

    return o * shown, new_c, pullback


def _gru(x: Tensor, r: Tensor, h: Tensor, c: None) -> _Stepped:
    (x_reset, x_keep, x_fresh), (r_reset, r_keep, r_fresh) = x.chunk(3, 1), r.chunk(3, 1)
    reset, keep = (x_reset + r_reset).sigmoid(), (x_keep + r_keep).sigmoid()
    fresh = (x_fresh + reset * r_fresh).tanh()

    def pullback(dh: Tensor, _: None) -> tuple[Tensor, Tensor, Tensor, None]:
        d_fresh = dh * (1 - keep) * (1 - fresh * fresh)
        both = d_fresh * r_fresh * reset * (1 - reset), dh * (h - fresh) * keep * (1 - keep)
        return ops.cat([*both, d_fresh], 1), ops.cat([*both, d_fresh * reset], 1), dh * keep, None

    return fresh + keep * (h - fresh), None, pullback


_CELLS: Sequence[Callable[..., _Stepped]] = (_tanh, _relu, _lstm, _gru)


def _steps(rows: Tensor, batch_sizes: Sequence[int]) -> Sequence[Tensor]:
    return rows.split(list(batch_sizes)) if batch_sizes else rows.unbind(0)


def _head(state: Any, count: int) -> Any:
    return state if state is None or len(state) == count else state[:count]


def _with_head(state: Any, head: Any) -> Any:
    """Sequences that have no row in a step keep their state."""
    return head if state is None or len(head) == len(state) else ops.cat([head, state[len(head) :]])


def run_layer(
    operands: Sequence[Any], batch_sizes: Sequence[int], cell: int, reverse: bool
) -> tuple[Tensor, Tensor, Any, list[tuple[Tensor, Tensor, _Pullback]]]:
    """The output, h and c; and for each step its first h, its unprojected h and its pullback."""
    input, h, c, w_hh, b_hh, w_hr = operands
    order = -1 if reverse else 1
    outputs, tape = [], []
    for x in _steps(input, batch_sizes)[::order]:
        before = _head(h, len(x))
        y, new_c, pullback = _CELLS[cell](
            x, ops.linear(before, w_hh, b_hh), before, _head(c, len(x))
        )
        tape.append((before, y, pullback))
        outputs.append(y if w_hr is None else ops.linear(y, w_hr))
        h, c = _with_head(h, outputs[-1]), _with_head(c, new_c)
    return (ops.cat if batch_sizes else ops.stack)(outputs[::order]), h, c, tape[::order]


def layer_backward(grad_output: Tensor, dh: Tensor, dc: Any, *arguments: Any) -> tuple[Any, ...]:
    """Runs the layer again, since what it saved carries no gradient."""
    *operands, batch_sizes, cell, reverse, _, wanted = arguments
    input, _, _, w_hh, _, w_hr = operands
    tape = run_layer(operands, batch_sizes, cell, reverse)[3]
    order = 1 if reverse else -1
    steps = list(zip(_steps(grad_output, batch_sizes), tape, strict=True))
    rows = []
    for grad, (before, unprojected, pullback) in steps[::order]:
        total = grad + _head(dh, len(grad))
        dx, dr, direct, new_dc = pullback(
            total if w_hr is None else total @ w_hr, _head(dc, len(grad))
        )
        dh = _with_head(dh, dr @ w_hh if direct is None else dr @ w_hh + direct)
        dc = _with_head(dc, new_dc)
        rows.append((dx, dr, total, before, unprojected))
    dx, dr, total, before, unprojected = map(ops.cat, zip(*rows[::order], strict=True))
    formulas: list[Callable[[], Any]] = [
        lambda: dx.reshape(input.shape),
        lambda: dh,
        lambda: dc,
        lambda: dr.t() @ before,
        lambda: dr.sum(0),
        lambda: total.t() @ unprojected,
    ]
    cases = zip(formulas, wanted, operands, strict=True)
    return tuple(grad() if needed and x is not None else None for grad, needed, x in cases)
