"""Recurrent layers, as ONNX's own, and their cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tcore
from tnn.onnx import _layout
from tnn.onnx._builder import Builder, Sym, Unsupported, fixed
from tnn.onnx._layout import arange, cat, cut, pieces, stack, transpose, unsqueeze
from tnn.onnx._rules.products import linear
from tnn.onnx._rules.table import rule

# ONNX's operator, and which of our gates comes in each of its places.
_KINDS = {"lstm": ("LSTM", (0, 3, 1, 2)), "gru": ("GRU", (1, 0, 2))}


def _layers(
    g: Builder, x: Sym, lengths: Sym | None, hx: Any, params: Sequence[Sym], *options: Any
) -> list[Sym]:
    has_biases, count, dropout, train, bidirectional = options
    name, sides, states = g.node.op.name, 1 + bidirectional, hx if isinstance(hx, tuple) else [hx]
    kind, order = _KINDS.get(name, ("RNN", (0,)))
    each = 4 if has_biases else 2
    if len(params) != each * sides * count:
        raise Unsupported("ONNX's LSTM has no proj_size")
    if train and dropout and count > 1:
        raise Unsupported("dropout between layers is exported only in evaluation mode")
    width = fixed(params[1].size(1), "hidden size")
    named: dict[str, Any] = {"direction": "bidirectional" if bidirectional else "forward"}
    if kind != "LSTM":
        activations = {"activations": [name.removeprefix("rnn_").title()] * sides}
        named |= {"linear_before_reset": 1} if kind == "GRU" else activations

    def joined(layer: int, which: int) -> Sym:
        tensors = [params[(layer * sides + side) * each + which] for side in range(sides)]
        gates = [pieces(tensor, 0, len(order)) for tensor in tensors]
        return stack([cat([parts[i] for i in order], 0) for parts in gates], 0)

    finals, (steps, batch, _) = [], x.shape
    for layer in range(count):
        bias = cat([joined(layer, 2), joined(layer, 3)], 1) if has_biases else None
        starts = [cut(state, 0, layer * sides, (layer + 1) * sides) for state in states]
        given = x, joined(layer, 0), joined(layer, 1), bias, lengths, *starts
        output, *last = g.ops(kind, 1 + len(states), *given, hidden_size=width, **named)
        output = g.refine(output, [steps, sides, batch, width])
        x = (
            _layout.flatten(transpose(output, 1, 2), 2)
            if sides == 2
            else _layout.squeeze(output, 1)
        )
        finals.append([g.refine(state, [sides, batch, width]) for state in last])
    return [x, *(cat(parts, 0) for parts in zip(*finals, strict=True))]


@rule("lstm gru rnn_tanh rnn_relu")
def _recurrent(g: Builder, x: Sym, hx: Any, params: Any, *options: Any) -> list[Sym]:
    batch_first = options[-1]
    x = transpose(x, 0, 1) if batch_first else x
    output, *states = _layers(g, x, None, hx, params, *options[:-1])
    return [transpose(output, 0, 1) if batch_first else output, *states]


@rule("lstm.data gru.data rnn_tanh.data rnn_relu.data")
def _packed(g: Builder, data: Sym, batch_sizes: Sym, hx: Any, *rest: Any) -> list[Sym]:
    batch = (hx[0] if isinstance(hx, tuple) else hx).size(1)
    present = arange(g, batch) < unsqueeze(batch_sizes, 1)
    places = transpose(_layout.nonzero(present))
    empty = _layout.full(g, [batch_sizes.size(0), batch, data.size(1)], 0, data.dtype)
    lengths = _layout.reduce("ReduceSum", present.to(tcore.int32), 0)
    output, *states = _layers(g, g.op("ScatterND", empty, places, data), lengths, hx, *rest)
    return [g.refine(g.op("GatherND", output, places), [data.shape[0], None]), *states]


@rule("lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell")
def _cell(g: Builder, x: Sym, hx: Any, w_ih: Sym, w_hh: Sym, b_ih: Any, b_hh: Any) -> Any:
    name = g.node.op.name
    new, old = linear(g, x, w_ih, b_ih), linear(g, hx[0] if name == "lstm_cell" else hx, w_hh, b_hh)
    if name == "lstm_cell":
        take, keep, candidate, show = pieces(new + old, -1, 4)
        cell = g.op("Sigmoid", keep) * hx[1] + g.op("Sigmoid", take) * g.op("Tanh", candidate)
        return g.op("Sigmoid", show) * g.op("Tanh", cell), cell
    if name == "gru_cell":
        news, olds = pieces(new, -1, 3), pieces(old, -1, 3)
        reset, keep = (g.op("Sigmoid", news[i] + olds[i]) for i in (0, 1))
        candidate = g.op("Tanh", news[2] + reset * olds[2])
        return candidate + keep * (hx - candidate)
    return g.op("Tanh" if "tanh" in name else "Relu", new + old)
