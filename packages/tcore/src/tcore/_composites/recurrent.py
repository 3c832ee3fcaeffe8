"""Stacks of recurrent layers, and single steps, over the op that runs one layer one way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import tcore
from tcore import Tensor, ops
from tcore._composites.recurrent_steps import GRU, LSTM, RELU, TANH, run_layer
from tcore._widening import wide

_NATIVE = (tcore.float32, tcore.float64)


def _layer(
    input: Tensor,
    states: Sequence[Tensor],
    weights: Sequence[Any],
    batch_sizes: Sequence[int],
    cell: int,
    reverse: bool,
) -> Sequence[Any]:
    """The output, h and c. `weights` is w_ih, w_hh, b_ih, b_hh and w_hr."""
    w_ih, w_hh, b_ih, b_hh, w_hr = weights
    if w_ih.dim() != 2 or input.shape[-1:] != w_ih.shape[1:]:
        raise RuntimeError(
            f"an input of shape {tuple(input.shape)} does not fit a weight_ih of shape "
            f"{tuple(w_ih.shape)}: their last sizes must be equal"
        )
    gates = ops.linear(input, w_ih, b_ih)
    operands: tuple[Any, Any, Any, Any, Any, Any]
    operands = (gates, states[0], states[1] if cell == LSTM else None, w_hh, b_hh, w_hr)
    if gates.dtype in _NATIVE:
        return tuple(ops._recurrent_layer(*operands, batch_sizes, cell, reverse))[:3]
    if gates.dtype.is_complex:
        return run_layer(operands, batch_sizes, cell, reverse)[:3]
    dtypes = {operand.dtype for operand in operands if operand is not None}
    if len(dtypes) > 1 and not tcore.amp.is_active():
        raise RuntimeError(f"the input, states and weights must have one dtype, not {dtypes}")
    widened: list[Any] = [None if operand is None else wide(operand) for operand in operands]
    x, h, c, w_hh, b_hh, w_hr = widened
    results = ops._recurrent_layer(x, h, c, w_hh, b_hh, w_hr, batch_sizes, cell, reverse)[:3]
    return [None if result is None else result.to(states[0].dtype) for result in results]


def _states(cell: int, hx: Any) -> Sequence[Tensor]:
    if cell != LSTM:
        return (hx,)
    if len(hx) != 2:
        raise RuntimeError(f"hx must be the pair (h, c), but it has {len(hx)} items")
    return tuple(hx)


def _stack(
    cell: int,
    input: Tensor,
    batch_sizes: Sequence[int],
    hx: Any,
    params: Sequence[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> tuple[Tensor, ...]:
    states = _states(cell, hx)
    directions = 1 + bidirectional
    count = num_layers * directions
    if count < 1 or any(state.dim() != 3 or len(state) != count for state in states):
        raise RuntimeError(
            f"{num_layers} layers in {directions} directions need states of shape "
            f"({count}, batch, features), but got {[tuple(state.shape) for state in states]}"
        )
    projects = cell == LSTM and states[0].shape[2] != states[1].shape[2]
    each = 2 + 2 * has_biases + projects
    if len(params) != count * each:
        raise RuntimeError(f"params must have {count * each} tensors, but it has {len(params)}")

    initial = [state.unbind(0) for state in states]
    final: list[Sequence[Tensor]] = []
    for layer in range(num_layers):
        if layer and dropout and train:
            input = ops.dropout(input, dropout, True)
        outputs = []
        for i in range(layer * directions, (layer + 1) * directions):
            w = params[i * each : (i + 1) * each]
            biases = w[2:4] if has_biases else (None, None)
            weights = (w[0], w[1], *biases, w[-1] if projects else None)
            first = [state[i] for state in initial]
            output, *last = _layer(input, first, weights, batch_sizes, cell, i % directions == 1)
            outputs.append(output)
            final.append(last[: len(states)])
        input = ops.cat(outputs, -1) if bidirectional else outputs[0]
    return input, *(ops.stack(column) for column in zip(*final, strict=True))


def _padded(cell: int, input: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    *settings, batch_first = arguments
    if input.dim() != 3:
        raise RuntimeError(f"the input must have 3 dimensions, but it is {tuple(input.shape)}")
    if not batch_first:
        return _stack(cell, input, (), *settings)
    output, *states = _stack(cell, input.transpose(0, 1).contiguous(), (), *settings)
    return output.transpose(0, 1), *states


def _packed(cell: int, data: Tensor, batch_sizes: Tensor, *settings: Any) -> tuple[Tensor, ...]:
    if batch_sizes.dim() != 1 or batch_sizes.dtype != tcore.int64 or not len(batch_sizes):
        raise RuntimeError(
            "batch_sizes must be an int64 vector that is not empty, "
            f"but it is {batch_sizes.dtype} of shape {tuple(batch_sizes.shape)}"
        )
    return _stack(cell, data, batch_sizes.tolist(), *settings)


def _step(cell: int, input: Tensor, hx: Any, *weights: Tensor | None) -> Any:
    states = _states(cell, hx)
    if input.dim() != 2:
        raise RuntimeError(f"the input must be (batch, features), but it is {tuple(input.shape)}")
    _, h, c = _layer(input, states, (*weights, None), input.shape[:1], cell, False)
    return (h, c) if cell == LSTM else h


def _for_each_cell(body: Callable[..., Any]) -> list[Callable[..., Any]]:
    return [partial(body, cell) for cell in (TANH, RELU, LSTM, GRU)]


rnn_tanh, rnn_relu, lstm, gru = _for_each_cell(_padded)
rnn_tanh_packed, rnn_relu_packed, lstm_packed, gru_packed = _for_each_cell(_packed)
rnn_tanh_cell, rnn_relu_cell, lstm_cell, gru_cell = _for_each_cell(_step)
