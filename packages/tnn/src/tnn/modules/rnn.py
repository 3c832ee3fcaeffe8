"""Recurrent layers, and the cells that take one step of them."""

from __future__ import annotations

import math
import numbers
import warnings
from typing import TYPE_CHECKING, Any

import tcore
from tcore import Parameter, Tensor, ops
from tnn import init
from tnn._tracing import as_size
from tnn.modules._layer import Device, DType, empty_parameter, optional_parameter
from tnn.modules.module import Module

if TYPE_CHECKING:
    from tnn.utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

_GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}
_Shape = tuple[int, int, int]


def _reset_uniformly(layer: Module, hidden_size: int) -> None:
    bound = 1 / math.sqrt(hidden_size) if hidden_size else 0
    for weight in layer.parameters():
        init.uniform_(weight, -bound, bound)


def _describe(layer: RNNBase | RNNCellBase, **defaults: object) -> str:
    values = {name: getattr(layer, name, default) for name, default in defaults.items()}
    changed = [f"{name}={value}" for name, value in values.items() if value != defaults[name]]
    return ", ".join([str(layer.input_size), str(layer.hidden_size), *changed])


def _each(hx: Any, change: Any) -> Any:
    """Change a state, or both of an LSTM's."""
    return change(hx) if isinstance(hx, Tensor) else tuple(map(change, hx))


class RNNBase(Module):
    """What `RNN`, `LSTM` and `GRU` share. `mode` is "RNN_TANH", "RNN_RELU", "LSTM" or "GRU".

    The input is (steps, [batch,] input_size), or (batch, steps, input_size) with `batch_first`, or
    a `PackedSequence`. A state is (layers * directions, [batch,] features), and zero if not given.
    `dropout` acts between the layers.

    >>> tnn.RNNBase("GRU", 3, 4).weight_ih_l0.shape
    tcore.Size([12, 3])
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = float(dropout)
        self.bidirectional = bidirectional
        self.proj_size = proj_size
        self._check_settings(dropout)
        gates, state = _GATES[mode] * hidden_size, proj_size or hidden_size
        directions = ("", "_reverse") if bidirectional else ("",)
        self._all_weights: list[list[str]] = []
        for layer in range(num_layers):
            features = state * len(directions) if layer else input_size
            shapes: dict[str, tuple[int, ...]]
            shapes = {"weight_ih": (gates, features), "weight_hh": (gates, state)}
            if bias:
                shapes |= {"bias_ih": (gates,), "bias_hh": (gates,)}
            if proj_size:
                shapes["weight_hr"] = (proj_size, hidden_size)
            for suffix in directions:
                self._all_weights.append([f"{name}_l{layer}{suffix}" for name in shapes])
                for name, shape in zip(self._all_weights[-1], shapes.values(), strict=True):
                    setattr(self, name, empty_parameter(shape, device, dtype))
        self._flat_weights_names = [name for names in self._all_weights for name in names]
        self.reset_parameters()

    def _check_settings(self, dropout: object) -> None:
        layer = type(self).__name__
        is_number = isinstance(dropout, numbers.Number) and not isinstance(dropout, bool)
        if not is_number or not 0 <= self.dropout <= 1:
            raise ValueError(f"{layer}: dropout must be a number in [0, 1], got {dropout!r}")
        if dropout and self.num_layers == 1:
            message = f"{layer}: {dropout=} acts between layers, so it needs num_layers > 1"
            warnings.warn(message, stacklevel=4)
        kinds = {"bias": bool, "batch_first": bool, "input_size": int, "hidden_size": int}
        for name, kind in kinds.items():
            if not isinstance(value := getattr(self, name), kind):
                raise TypeError(f"{layer}: {name} must be {kind.__name__}, got {value!r}")
        for name in ("input_size", "hidden_size", "num_layers"):
            if (value := getattr(self, name)) <= 0:
                raise ValueError(f"{layer}: {name} must be positive, got {value}")
        if not 0 <= self.proj_size < self.hidden_size:
            raise ValueError(
                f"{layer}: proj_size must be in [0, {self.hidden_size}), got {self.proj_size}"
            )
        if self.mode not in _GATES:
            raise ValueError(f"{layer}: mode must be one of {list(_GATES)}, got {self.mode!r}")

    def reset_parameters(self) -> None:
        _reset_uniformly(self, self.hidden_size)

    def flatten_parameters(self) -> None:
        """Nothing needs doing: the kernels read each weight where it lies."""

    @property
    def all_weights(self) -> list[list[Parameter]]:
        """The weights of each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    @property
    def _flat_weights(self) -> list[Tensor]:
        # Looked up at each call, so that replaced and parametrised weights take effect.
        return [getattr(self, name) for name in self._flat_weights_names]

    def __getstate__(self) -> dict[str, Any]:
        # PyTorch needs this list in order to load the pickle.
        weights = [self._parameters.get(name) for name in self._flat_weights_names]
        return super().__getstate__() | {"_flat_weights": weights}

    def __setstate__(self, state: dict[str, Any]) -> None:
        cached = ("_flat_weights", "_flat_weight_refs")  # in PyTorch's pickles
        kept = {name: value for name, value in state.items() if name not in cached}
        super().__setstate__({"proj_size": 0} | kept)

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        layer, rank = type(self).__name__, 3 if batch_sizes is None else 2
        if input.dim() != rank or input.shape[-1] != self.input_size:
            raise RuntimeError(
                f"{layer}: the input must have {rank} dimensions and end in input_size="
                f"{self.input_size}, got {tuple(input.shape)}"
            )
        dtype = getattr(self, self._flat_weights_names[0]).dtype
        if input.dtype != dtype and not tcore.is_autocast_enabled(input.device.type):
            raise ValueError(
                f"{layer}: the input is {input.dtype} but the weights are {dtype}; convert one"
            )

    def get_expected_hidden_size(self, input: Tensor, batch_sizes: Tensor | None) -> _Shape:
        batch = (
            input.size(0 if self.batch_first else 1)
            if batch_sizes is None
            else as_size(batch_sizes[0])
        )
        return len(self._all_weights), batch, self.proj_size or self.hidden_size

    def check_hidden_size(
        self, hx: Tensor, expected_hidden_size: _Shape, msg: str = "the state must be {}, got {}"
    ) -> None:
        if hx.shape != expected_hidden_size:
            problem = msg.format(expected_hidden_size, tuple(hx.shape))
            raise RuntimeError(f"{type(self).__name__}: {problem}")

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        self.check_input(input, batch_sizes)
        self.check_hidden_size(hidden, self.get_expected_hidden_size(input, batch_sizes))

    def permute_hidden(self, hx: Any, permutation: Tensor | None) -> Any:
        return hx if permutation is None else _each(hx, lambda x: x.index_select(1, permutation))

    def _zero_state(self, input: Tensor, batch_sizes: Tensor | None) -> Any:
        return input.new_zeros(self.get_expected_hidden_size(input, batch_sizes))

    def _run(self, input: Any, hx: Any) -> tuple[Any, Any]:
        packed = None if isinstance(input, Tensor) else self._as_packed(input)
        data, batch_sizes, order, inverse = packed or (input, None, None, None)
        if packed is None and data.dim() not in (2, 3):
            raise ValueError(
                f"{type(self).__name__}: the input must have 2 or 3 dimensions, "
                f"got {tuple(data.shape)}"
            )
        unbatched, batch_dim = packed is None and data.dim() == 2, 0 if self.batch_first else 1
        data = data.unsqueeze(batch_dim) if unbatched else data
        if hx is None:
            hx, order = self._zero_state(data, batch_sizes), None
        elif unbatched:
            hx = _each(hx, self._as_batch)
        self.check_forward_args(data, hx, batch_sizes)

        op = getattr(ops, self.mode.lower())
        settings = self.bias, self.num_layers, self.dropout, self.training, bool(self.bidirectional)
        if packed is None:
            output, *states = op(data, hx, self._flat_weights, *settings, self.batch_first)
        else:
            hx = self.permute_hidden(hx, order)
            output, *states = op(data, batch_sizes, hx, self._flat_weights, *settings)
            output = type(packed)(output, *packed[1:])
        final = tuple(states) if self.mode == "LSTM" else states[0]
        if unbatched:
            return output.squeeze(batch_dim), _each(final, lambda x: x.squeeze(1))
        return output, self.permute_hidden(final, inverse)

    def _as_packed(self, input: object) -> PackedSequence:
        from tnn.utils.rnn import PackedSequence  # tnn.utils loads on first use

        if not isinstance(input, PackedSequence):
            raise TypeError(
                f"{type(self).__name__}: the input must be a Tensor or a PackedSequence, "
                f"got {type(input).__name__}"
            )
        return input

    def _as_batch(self, state: Tensor) -> Tensor:
        if state.dim() != 2:
            raise RuntimeError(
                f"{type(self).__name__}: an input with no batch needs a state with 2 dimensions, "
                f"got {tuple(state.shape)}"
            )
        return state.unsqueeze(1)

    def extra_repr(self) -> str:
        return _describe(
            self,
            proj_size=0,
            num_layers=1,
            bias=True,
            batch_first=False,
            dropout=0,
            bidirectional=False,
        )


def _refuse_projection(layer: str, kwargs: dict[str, Any]) -> None:
    if "proj_size" in kwargs:
        raise ValueError(f"{layer}: only an LSTM takes proj_size")


class RNN(RNNBase):
    """h' = f(w_ih x + b_ih + w_hh h + b_hh), where `nonlinearity` names f: "tanh" or "relu".

    `RNNBase` has the other arguments and the shapes.

    >>> output, h = tnn.RNN(3, 4, num_layers=2)(tcore.ones(5, 1, 3))
    >>> tuple(output.shape), tuple(h.shape)
    ((5, 1, 4), (2, 1, 4))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        _refuse_projection("RNN", kwargs)
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(f"RNN: {nonlinearity=} must be 'tanh' or 'relu'")
        self.nonlinearity = nonlinearity
        mode = f"RNN_{nonlinearity.upper()}"
        super().__init__(mode, input_size, hidden_size, num_layers, *args, **kwargs)

    def forward(
        self, input: Tensor | PackedSequence, hx: Tensor | None = None
    ) -> tuple[Any, Tensor]:
        return self._run(input, hx)


class LSTM(RNNBase):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997). Its state is the pair (h, c).

    The weights' rows are the gates i, f, g and o: c' = f c + i g and h' = o tanh(c'), which
    `weight_hr` then projects to `proj_size` if that is given. `RNNBase` has the arguments.

    >>> output, (h, c) = tnn.LSTM(3, 4, proj_size=2, bidirectional=True)(tcore.ones(5, 1, 3))
    >>> tuple(output.shape), tuple(h.shape), tuple(c.shape)
    ((5, 1, 4), (2, 1, 2), (2, 1, 4))
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)

    def get_expected_cell_size(self, input: Tensor, batch_sizes: Tensor | None) -> _Shape:
        return *self.get_expected_hidden_size(input, batch_sizes)[:2], self.hidden_size

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        if isinstance(hidden, Tensor) or len(hidden) != 2:
            raise RuntimeError("LSTM: the state must be a pair of tensors, (h, c)")
        super().check_forward_args(input, hidden[0], batch_sizes)
        expected = self.get_expected_cell_size(input, batch_sizes)
        self.check_hidden_size(hidden[1], expected, "the cell state must be {}, got {}")

    def _zero_state(self, input: Tensor, batch_sizes: Tensor | None) -> tuple[Tensor, Tensor]:
        c = input.new_zeros(self.get_expected_cell_size(input, batch_sizes))
        return super()._zero_state(input, batch_sizes), c

    def forward(
        self, input: Tensor | PackedSequence, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Any, tuple[Tensor, Tensor]]:
        return self._run(input, hx)


class GRU(RNNBase):
    """Gated recurrent units (Cho et al., 2014).

    The weights' rows are the gates r, z and n: n = tanh(w_in x + b_in + r (w_hn h + b_hn)) and
    h' = (1 - z) n + z h. `RNNBase` has the arguments.

    >>> output, h = tnn.GRU(3, 4, batch_first=True)(tcore.ones(1, 5, 3))
    >>> tuple(output.shape), tuple(h.shape)
    ((1, 5, 4), (1, 1, 4))
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        _refuse_projection("GRU", kwargs)
        super().__init__("GRU", *args, **kwargs)

    def forward(
        self, input: Tensor | PackedSequence, hx: Tensor | None = None
    ) -> tuple[Any, Tensor]:
        return self._run(input, hx)


class RNNCellBase(Module):
    """The weights of a cell with `num_chunks` gates. Inputs and states are ([batch,] features).

    >>> tnn.RNNCellBase(3, 4, bias=True, num_chunks=2).weight_hh.shape
    tcore.Size([8, 4])
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        gates = num_chunks * hidden_size
        self.weight_ih = empty_parameter((gates, input_size), device, dtype)
        self.weight_hh = empty_parameter((gates, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, optional_parameter(bias, (gates,), device, dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset_uniformly(self, self.hidden_size)

    def _zeros(self, input: Tensor) -> Tensor:
        return input.new_zeros((*input.shape[:-1], self.hidden_size))

    def _step(self, op: Any, input: Tensor, hx: Any) -> Any:
        for x in (input, hx) if isinstance(hx, Tensor) else (input, *hx):
            if x.dim() not in (1, 2):
                raise ValueError(
                    f"{type(self).__name__}: the input and the state must have 1 or 2 dimensions, "
                    f"got {tuple(x.shape)}"
                )
        weights = self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        if input.dim() == 2:
            return op(input, hx, *weights)
        stepped = op(input.unsqueeze(0), _each(hx, lambda x: x.unsqueeze(0)), *weights)
        return _each(stepped, lambda x: x.squeeze(0))

    def extra_repr(self) -> str:
        return _describe(self, bias=True, nonlinearity="tanh")


class RNNCell(RNNCellBase):
    """One step of `RNN`.

    >>> tnn.RNNCell(3, 4)(tcore.ones(2, 3)).shape
    tcore.Size([2, 4])
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in ("tanh", "relu"):
            raise RuntimeError(
                f"RNNCell: nonlinearity must be 'tanh' or 'relu', got {self.nonlinearity!r}"
            )
        op = ops.rnn_tanh_cell if self.nonlinearity == "tanh" else ops.rnn_relu_cell
        h: Tensor = self._step(op, input, self._zeros(input) if hx is None else hx)
        return h


class LSTMCell(RNNCellBase):
    """One step of `LSTM`.

    >>> h, c = tnn.LSTMCell(3, 4)(tcore.ones(2, 3))
    >>> h.shape
    tcore.Size([2, 4])
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(
        self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        h, c = self._step(ops.lstm_cell, input, (self._zeros(input),) * 2 if hx is None else hx)
        return h, c


class GRUCell(RNNCellBase):
    """One step of `GRU`.

    >>> tnn.GRUCell(3, 4)(tcore.ones(3)).shape
    tcore.Size([4])
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        h: Tensor = self._step(ops.gru_cell, input, self._zeros(input) if hx is None else hx)
        return h
