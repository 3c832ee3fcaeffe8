"""Recognising layers with constant weights, and what can follow them inside one kernel."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import tcore
from tcore import Tensor
from tnn.jit._freezing import packing
from tnn.jit._freezing.program import Program, node_like, plain_name
from tnn.jit._graph import Node, Value, values_in

_CONVOLUTIONS = {"convolution", *(f"conv{t}{n}d" for t in ("", "_transpose") for n in (1, 2, 3))}
_PLAIN_ACTIVATIONS = {"silu", "hardswish", "hardsigmoid", "sigmoid", "tanh"}
_LARGEST = tcore.finfo(tcore.float32).max


@dataclass
class Layer:
    """A product of `input` with a constant weight, plus a bias."""

    node: Node
    input: Value
    name: str
    weight: Tensor
    bias: Tensor

    @property
    def dims(self) -> int:
        """How many dimensions of the result follow the channels."""
        return self.weight.dim() - 2

    @property
    def groups(self) -> int:
        return int(self.node.named_args().get("groups", 1))

    @property
    def is_transposed(self) -> bool:
        return bool(self.node.named_args().get("transposed", "transpose" in self.node.op.name))

    def rescale(self, scale: Tensor, shift: Tensor) -> bool:
        """Give `result * scale + shift` from now on, unless that would overflow."""
        weight = self.weight.unflatten(0, (self.groups, -1))
        shape = (self.groups, 1, -1) if self.is_transposed else (self.groups, -1, 1)
        scaled = weight.double() * scale.reshape(*shape, *(1,) * self.dims)
        weight = scaled.flatten(0, 1).to(weight.dtype)
        bias = (self.bias.double() * scale + shift).to(weight.dtype)
        if not (weight.isfinite().all() and bias.isfinite().all()):
            return False
        self.weight, self.bias = weight, bias
        return True

    def can_be_packed(self) -> bool:
        if self.weight.dtype != tcore.float32 or self.weight.device.type != "cpu":
            return False
        if self.dims == 0:
            return True
        settings = tuple(map(self.node.argument, ("stride", "padding", "dilation")))
        is_fixed = next(values_in(settings), None) is None
        return is_fixed and not self.is_transposed and bool(self.weight.isfinite().all())

    def plain(self, program: Program, result: Value) -> Node:
        """Its ordinary op, on the present weights."""
        weight = program.add_constant(self.weight, f"{self.name}_folded")
        args = self.input, weight, program.add_constant(self.bias, f"{self.name}_bias")
        if self.dims == 0:
            return node_like(self.node, "linear", result, *args)
        return node_like(self.node, self.node.op.full_name, result, *args, *self.node.args[3:])

    def packed(
        self, program: Program, result: Value, epilogue: dict[str, Any], may_transform: bool
    ) -> list[Node]:
        def own(tensor: Tensor, role: str) -> Value:
            return program.add_constant(tensor, f"{self.name}_{role}", is_owned=True)

        node, input, size = self.node, self.input, tuple(self.weight.shape)
        weight = own(packing.pack(self.weight, self.groups), "packed")
        bias = own(self.bias.clone(memory_format=tcore.contiguous_format), "bias")
        if self.dims == 0:
            return [node_like(node, "_packed_linear", result, input, weight, bias, **epilogue)]
        stride, padding, dilation = map(node.argument, ("stride", "padding", "dilation"))
        nodes = []
        if isinstance(padding, str):
            steps = dilation * self.dims if len(dilation) == 1 else dilation
            spans = [(n - 1) * step for n, step in zip(size[2:], steps, strict=True)]
            totals = spans if padding == "same" else [0] * self.dims
            padding, extra = tuple(n // 2 for n in totals), [n % 2 for n in reversed(totals)]
            if any(extra):
                grown = [n + more for n, more in zip(input.shape[::-1], extra, strict=False)]
                shape = (*input.shape[: -self.dims], *grown[::-1])
                input = dataclasses.replace(input, shape=shape, name="")
                amounts = tuple(n for more in extra for n in (0, more))
                nodes.append(node_like(node, "constant_pad_nd", input, self.input, amounts))
        transformed = None
        if may_transform and size[2:] == (3, 3) and {*stride, *dilation, self.groups} == {1}:
            kernels = packing.transform(self.weight, result.shape)
            transformed = None if kernels is None else own(kernels, "transformed")
        args = input, weight, transformed, bias, size, stride, padding, dilation, self.groups
        return [*nodes, node_like(node, "_packed_convolution", result, *args, **epilogue)]


def recognise(node: Node, program: Program) -> Layer | None:
    name = node.op.full_name
    if name == "linear" or node.op.name in _CONVOLUTIONS:
        input, weight, bias = node.args[:3]
    elif name in ("matmul", "mm"):
        input, weight, bias = *node.args, None
    elif name == "addmm" and node.args[3:] == (1, 1):
        bias, input, weight = node.args[:3]
    else:
        return None
    matrix, shift, named = program.constant(weight), program.constant(bias), node.named_args()
    if matrix is None or (shift is None and bias is not None) or matrix.numel() == 0:
        return None
    if matrix.layout != tcore.strided or matrix.is_meta or not matrix.is_floating_point():
        return None
    if any(dtype for _, dtype in node.autocast) or isinstance(named.get("groups"), Value):
        return None
    if node.op.name not in _CONVOLUTIONS and matrix.dim() != 2:
        return None
    matrix = matrix.t() if name in ("matmul", "mm", "addmm") else matrix
    channels = node.outputs[0].shape[1 - matrix.dim()]
    shift = matrix.new_zeros(channels) if shift is None else shift
    return Layer(node, input, weight.name, matrix, shift) if shift.shape == (channels,) else None


def _per_channel(item: Any, layer: Layer, program: Program) -> Tensor | None:
    """A number, or a constant that varies only along the channels, as a float64 for each one."""
    ones = tcore.ones_like(layer.bias, dtype=tcore.float64)
    if isinstance(item, int | float):
        return ones * item
    tensor = program.constant(item)
    if tensor is None or tensor.layout != tcore.strided:
        return None
    channels = tensor.shape[-1 - layer.dims] if tensor.dim() > layer.dims else 1
    fits = tensor.numel() == channels and channels in (1, len(ones))
    return ones * tensor.reshape(-1).to(ones) if fits else None


def affine_map(
    node: Node, value: Value, layer: Layer, program: Program
) -> tuple[Tensor, Tensor, bool] | None:
    """The scale and shift of each channel by which a node changes the layer's result `value`.

    The flag says that this holds only at the rank that `value` had in the example.
    """
    if len(node.outputs) != 1:
        return None
    if (node.outputs[0].shape, node.outputs[0].dtype) != (value.shape, value.dtype):
        return None
    named, name = node.named_args(), plain_name(node)
    if name == "batch_norm":
        if node.args[0] is not value or named["training"] or len(value.shape) != layer.dims + 2:
            return None
        absent = tcore.zeros_like(layer.bias)
        gain = absent + 1 if named["weight"] is None else program.constant(named["weight"])
        offset = absent if named["bias"] is None else program.constant(named["bias"])
        mean, variance = (program.constant(named[f"running_{x}"]) for x in ("mean", "var"))
        if gain is None or offset is None or mean is None or variance is None:
            return None
        if isinstance(named["eps"], Value):
            return None
        scale = gain.double() / (variance.double() + named["eps"]).sqrt()
        return scale, offset.double() - mean.double() * scale, True
    if name not in ("add", "sub", "mul", "div") or node.args[2:] not in ((), (1,)):
        return None
    is_first = node.args[0] is value
    other = node.args[1] if is_first else node.args[0]
    operand = _per_channel(other, layer, program)
    if operand is None or not (is_first or node.op.name in ("add", "mul")):
        return None
    scale = {"mul": operand, "div": 1 / operand}.get(name, tcore.ones_like(operand))
    shift = {"add": operand, "sub": -operand}.get(name, tcore.zeros_like(operand))
    return scale, shift, isinstance(other, Value) and len(other.shape) > layer.dims + 1


def residual_of(node: Node, value: Value) -> Value | None:
    """The tensor of the same kind that a node adds to `value`."""
    if node.op.full_name not in ("add.Tensor", "add_.Tensor") or node.args[2] != 1:
        return None
    if node.args[0] is not value and node.op.name == "add_":
        return None
    other = node.args[1] if node.args[0] is value else node.args[0]
    if not isinstance(other, Value) or other is value:
        return None
    return other if (other.dtype, other.shape) == (value.dtype, value.shape) else None


def activation_of(node: Node, value: Value) -> dict[str, Any] | None:
    """The arguments by which a packed op does what a node does to `value`."""
    if list(values_in(node.args)) != [value] or node.args[0] is not value:
        return None
    bounds: tuple[Any, Any]
    match plain_name(node), *node.args[1:]:
        case [name] if name in _PLAIN_ACTIVATIONS:
            return {"activation": name}
        case "gelu", approximate:
            return {"activation": "gelu" if approximate == "none" else "gelu_tanh"}
        case "leaky_relu", slope:
            return {"activation": "leaky_relu", "low": float(slope)}
        case ["relu"]:
            bounds = 0, None
        case ["relu6"]:
            bounds = 0, 6
        case "clamp_min", low:
            bounds = low, None
        case (("clamp" | "hardtanh"), low, high):
            bounds = low, high
        case _:
            return None
    if not all(bound is None or abs(bound) <= _LARGEST for bound in bounds):
        return None
    low = -math.inf if bounds[0] is None else float(bounds[0])
    high = math.inf if bounds[1] is None else float(bounds[1])
    return {"activation": "clamp", "low": low, "high": high} if low <= high else None
