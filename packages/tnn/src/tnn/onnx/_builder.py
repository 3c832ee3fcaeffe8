"""An ONNX graph while it grows, with what is known of each value before it runs.

A dimension is an int where it is the same in every run, and otherwise a label. Dimensions with one
label are equal, and the labels that the user did not choose start with "?". Rules compute with
sizes, which are ints or scalar `Sym`s, by Python's operators.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import TensorProto, defs, helper, numpy_helper, shape_inference

import tcore
from tnn.jit._graph import Node

Dimension: TypeAlias = int | str
Size: TypeAlias = "int | Sym"

TYPES = {
    **{tcore.float32: TensorProto.FLOAT, tcore.float64: TensorProto.DOUBLE},
    **{tcore.float16: TensorProto.FLOAT16, tcore.bfloat16: TensorProto.BFLOAT16},
    **{tcore.int8: TensorProto.INT8, tcore.int16: TensorProto.INT16},
    **{tcore.int32: TensorProto.INT32, tcore.int64: TensorProto.INT64},
    **{tcore.uint8: TensorProto.UINT8, tcore.bool: TensorProto.BOOL},
}
_DTYPES: dict[int, tcore.dtype] = {code: dtype for dtype, code in TYPES.items()}
LAST = 2**63 - 1


class Unsupported(Exception):
    """Raised by a rule with the reason; the translator adds the op and the line."""


def type_code(dtype: tcore.dtype) -> int:
    if dtype not in TYPES:
        raise Unsupported(f"ONNX's operators do not take {dtype}")
    return TYPES[dtype]


def _operator(kind: str, reflected: bool = False) -> Any:
    def method(self: Sym, other: Any) -> Any:
        return self.g.arithmetic(kind, *((other, self) if reflected else (self, other)))

    return method


@dataclass(eq=False, repr=False)
class Sym:
    """A value of the ONNX graph. A Python number beside it in an operation takes its dtype."""

    g: Builder
    name: str
    dtype: tcore.dtype
    #: None only between the operators of one rule.
    known_shape: tuple[Dimension, ...] | None
    data: np.ndarray[Any, Any] | None = None
    #: For a scalar that cannot be negative: the label of the dimensions that have this size.
    label: str | None = None
    #: Whether the traced code saw a Python number, which does not promote dtypes as a tensor does.
    is_number: bool = False

    @property
    def shape(self) -> tuple[Dimension, ...]:
        assert self.known_shape is not None, self.name
        return self.known_shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    def axis(self, dim: Any) -> int:
        return int(fixed(dim, "dimension") % max(self.rank, 1))

    def size(self, dim: int) -> Any:
        known = self.shape[dim]
        if isinstance(known, int):
            return known
        if known not in self.g.sizes:
            size = self.g.op("Gather", self.g.op("Shape", self), self.g.const(self.axis(dim)))
            size.label, self.g.sizes[known] = known, size
        return self.g.sizes[known]

    def sizes(self) -> list[Any]:
        return [self.size(dim) for dim in range(self.rank)]

    def numel(self) -> Any:
        return math.prod(self.sizes())

    def to(self, dtype: tcore.dtype | None) -> Sym:
        if dtype in (None, self.dtype):
            return self
        return self.g.op("Cast", self, to=type_code(dtype))

    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", True)
    __lt__, __gt__ = _operator("Less"), _operator("Greater")
    __le__, __ge__ = _operator("LessOrEqual"), _operator("GreaterOrEqual")
    __and__, __rand__ = _operator("And"), _operator("And", True)
    __or__, __ror__ = _operator("Or"), _operator("Or", True)
    __matmul__ = _operator("MatMul")

    def __neg__(self) -> Sym:
        return self.g.op("Neg", self)

    def __invert__(self) -> Sym:
        return self.g.op("Not", self)

    def __bool__(self) -> bool:
        raise Unsupported("an argument that ONNX needs fixed is computed in each run")


def fixed(item: Any, what: str) -> Any:
    """A number, or a list of them, that goes into an attribute."""
    if isinstance(item, tuple | list):
        return [fixed(each, what) for each in item]
    if isinstance(item, Sym):
        if item.data is None:
            raise Unsupported(f"ONNX needs a fixed {what}, but this one is computed in each run")
        return item.data.item()
    return item


@functools.cache
def _schema(kind: str, opset: int) -> Any:
    if defs.has(kind, opset):
        return defs.get_schema(kind, opset)
    first = next(v for v in range(opset, defs.onnx_opset_version() + 1) if defs.has(kind, v))
    raise Unsupported(f"it needs opset_version={first} or later, for {kind}")


def value_type(dtype: tcore.dtype, shape: Sequence[Dimension | None] | None) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(type_code(dtype), shape)


class Builder:
    def __init__(self, opset: int, reserved: Sequence[str]) -> None:
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}
        #: The size that each label stands for, once it has been computed.
        self.sizes: dict[str, Sym] = {}
        #: What each run must meet, each with its reason, its line and whether it pins a size.
        self.conditions: dict[Sym, tuple[str, str, bool]] = {}
        #: The comparisons of an input's axis with a number, which hold at only one size.
        self.pinning: set[Sym] = set()
        #: The node of the trace that is being translated.
        self.node: Node = None  # type: ignore[assignment]
        self._products: dict[str, tuple[int, tuple[str, ...]]] = {}
        self._made: dict[Hashable, Any] = {}
        self._names, self._count = set(reserved), 0

    @property
    def dtype(self) -> tcore.dtype:
        """That of the first result of the node that is being translated."""
        return self.node.outputs[0].dtype or tcore.int64

    def fresh(self, stem: str) -> str:
        self._count += 1
        name = f"{stem}_{self._count}"
        return self.fresh(stem) if name in self._names else name

    # Constants and operators

    def const(self, item: Any, dtype: tcore.dtype = tcore.int64) -> Sym:
        """A number, a list of numbers or a `Sym`, as a `Sym` of this dtype."""
        if isinstance(item, Sym):
            return item.to(dtype)
        if isinstance(item, complex):
            raise Unsupported("ONNX's operators do not take complex numbers")
        with np.errstate(over="ignore", invalid="ignore"):
            data = np.array(item).astype(helper.tensor_dtype_to_np_dtype(type_code(dtype)))
        key = dtype, data.shape, data.tobytes()
        if key not in self._made:
            name = self.fresh("constant")
            self.constants[name] = numpy_helper.from_array(data, name)
            self._made[key] = Sym(self, name, dtype, data.shape, data)
        made: Sym = self._made[key]
        return made

    def scalar(self, item: Any, dtype: tcore.dtype = tcore.int64) -> Sym:
        """Like `const`, for what has one element."""
        made = self.const(item, dtype)
        return self.op("Reshape", made, [], shape=()) if made.rank else made

    def vector(self, items: Sequence[Any], dtype: tcore.dtype = tcore.int64) -> Sym:
        if not any(isinstance(item, Sym) for item in items):
            return self.const(list(items), dtype)
        parts = [
            self.op("Unsqueeze", self.scalar(item, dtype), axes=[0])
            if isinstance(item, Sym)
            else self.const([item], dtype)
            for item in items
        ]
        return self.op("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]

    def op(self, kind: str, *inputs: Any, shape: Sequence[Any] | None = None, **named: Any) -> Sym:
        """One operator. `shape` has what the caller knows of the result's sizes, else None."""
        [result] = self.ops(kind, 1, *inputs, **named)
        return result if shape is None else self.refine(result, shape)

    def ops(self, kind: str, count: int, *inputs: Any, **named: Any) -> list[Sym]:
        """Lists become int64 vectors. What is named is an attribute or an input, by the opset."""
        schema, given = _schema(kind, self.opset), list(inputs)
        places = [each.name for each in schema.inputs]
        attributes = {}
        for name, item in named.items():
            if name in schema.attributes:
                attributes[name] = fixed(item, name.replace("_", " "))
            elif name in places:
                given += [None] * (places.index(name) + 1 - len(given))
                given[places.index(name)] = item
            else:
                raise Unsupported(f"it needs a later opset_version, for the {name} of {kind}")
        like = next((item.dtype for item in given if isinstance(item, Sym)), tcore.int64)
        for i, item in enumerate(given):
            if item is not None and not isinstance(item, Sym):
                is_list = isinstance(item, list | tuple)
                given[i] = self.vector(item) if is_list else self.const(item, like)
        names = [item.name if item is not None else "" for item in given]
        key = kind, count, *names, repr(attributes)
        if key not in self._made or kind.startswith("Random"):
            outputs = [self.fresh(kind.lower()) for _ in range(count)]
            node = helper.make_node(kind, names, outputs, outputs[0], **attributes)
            self._made[key] = self._infer(schema, node, [s for s in given if s is not None])
            self.nodes.append(node)
        return list(self._made[key])

    def _infer(self, schema: Any, node: onnx.NodeProto, inputs: list[Sym]) -> list[Sym]:
        types = {item.name: value_type(item.dtype, item.known_shape) for item in inputs}
        data = {name: self.constants[name] for name in types if name in self.constants}
        imports = [helper.make_opsetid("", self.opset)]
        try:
            found = shape_inference.infer_node_outputs(schema, node, types, data, None, imports)
        except (onnx.checker.ValidationError, shape_inference.InferenceError) as error:
            reason = str(error).partition("\n")[0]
            raise Unsupported(f"{node.op_type} of opset {self.opset} refuses: {reason}") from None
        results = []
        for name in node.output:
            tensor = found[name].tensor_type
            dims = tuple(
                dim.dim_value if dim.HasField("dim_value") else dim.dim_param or self.fresh("?")
                for dim in tensor.shape.dim
            )
            shape = dims if tensor.HasField("shape") else None
            results.append(Sym(self, name, _DTYPES[tensor.elem_type], shape))
        return results

    def refine(self, value: Sym, shape: Sequence[Any]) -> Sym:
        """Add to what is known of its shape. An item is a size, a dimension or None."""
        known = value.known_shape or tuple(self.fresh("?") for _ in shape)
        told = [item.label if isinstance(item, Sym) else item for item in shape]
        value.known_shape = tuple(
            old if isinstance(old, int) or new is None else new
            for old, new in zip(known, told, strict=True)
        )
        return value

    # Arithmetic, which folds what is known of sizes

    def arithmetic(self, kind: str, a: Any, b: Any) -> Any:
        if not isinstance(b, Sym) and (kind, b) in (("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1)):
            return a
        if not isinstance(a, Sym) and (kind, a) in (("Add", 0), ("Mul", 1)):
            return b
        labels = [item.label if isinstance(item, Sym) else item for item in (a, b)]
        natural = all(isinstance(x, str) or (type(x) is int and x >= 0) for x in labels)
        if kind == "floordiv" and natural:
            exact = self.quotient(labels[:1], labels[1:])  # type: ignore[arg-type]
            if isinstance(exact, int) or exact in self.sizes:
                return exact if isinstance(exact, int) else self.sizes[exact]
            return self._labelled(self.op("Div", a, b), exact)
        if kind == "mod" and natural and self.quotient(labels[:1], labels[1:]) is not None:  # type: ignore[arg-type]
            return 0
        if kind in ("floordiv", "mod"):
            return self._floored(kind, a, b)
        if kind.endswith("OrEqual") and self.opset < 16:  # before that, it infers no shape
            return self.op(kind.removesuffix("OrEqual"), a, b) | self.op("Equal", a, b)
        result = self.op(kind, a, b)
        if natural and kind in ("Add", "Mul"):
            return self._labelled(result, self.quotient(labels, []) if kind == "Mul" else None)  # type: ignore[arg-type]
        return result

    def _labelled(self, size: Sym, known: Dimension | None) -> Any:
        if isinstance(known, int):
            return known
        size.label = size.label or known or self.fresh("?")
        return self.sizes.setdefault(size.label, size)

    def _floored(self, kind: str, a: Any, b: Any) -> Any:
        if (a if isinstance(a, Sym) else b).dtype.is_floating_point:
            rest = self.op("Mod", a, b, fmod=1)
            wraps = ~self.equal(rest, 0) & self.op("Xor", rest < 0, self.const(b, rest.dtype) < 0)
            if kind == "mod":
                return self.where(wraps, rest + b, rest)
            return self.op("Round", (a - rest) / b) - wraps.to(rest.dtype)
        rest = self.op("Mod", a, b)
        return rest if kind == "mod" else (a - rest) / b

    def quotient(self, above: Sequence[Dimension], below: Sequence[Dimension]) -> Dimension | None:
        """One product of dimensions over another, if that leaves no remainder at any size."""

        def product(dims: Sequence[Dimension]) -> tuple[int, list[str]]:
            parts = [
                (d, ()) if isinstance(d, int) else self._products.get(d, (1, (d,))) for d in dims
            ]
            return math.prod(part[0] for part in parts), sorted(x for _, xs in parts for x in xs)

        (count, labels), (divisor, cancelled) = product(above), product(below)
        for label in cancelled:
            if label not in labels:
                return None
            labels.remove(label)
        if divisor == 0 or count % divisor:
            return None
        count //= divisor
        if not labels or not count:
            return count
        if count == 1 and len(labels) == 1:
            return labels[0]
        label = "?" + "*".join([str(count), *labels])
        self._products[label] = count, tuple(labels)
        return label

    def equal(self, a: Any, b: Any) -> Any:
        if not isinstance(a, Sym) and not isinstance(b, Sym):
            return a == b
        if isinstance(a, Sym) and isinstance(b, Sym):
            return True if a.label and a.label == b.label else self.op("Equal", a, b)
        result = self.op("Equal", a, b)
        if isinstance(a, Sym) and a.label and not a.label.startswith("?"):
            self.pinning.add(result)
        return result

    def where(self, condition: Any, a: Any, b: Any) -> Any:
        if not isinstance(condition, Sym):
            return a if condition else b
        dtype = next((item.dtype for item in (a, b) if isinstance(item, Sym)), tcore.int64)
        a, b = self.const(a, dtype), self.const(b, dtype)
        if dtype == tcore.bool:  # ONNX Runtime has no Where for these
            return (condition & a) | (~condition & b)
        return self.op("Where", condition, a, b)

    def minimum(self, a: Any, b: Any) -> Any:
        return self.where(a < b, a, b)

    def maximum(self, a: Any, b: Any) -> Any:
        return self.where(a > b, a, b)

    def require(self, condition: Any, reason: str, pins: bool = False) -> None:
        """Make a run fail unless this holds. With `pins`, it holds at only a few sizes."""
        if isinstance(condition, Sym):
            self.conditions.setdefault(condition, (reason, self.node.source, pins))
        elif not condition:
            raise Unsupported(f"ONNX would differ at these sizes: {reason}")
