"""The graph of a trace while it grows, and which of its values each tensor is."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tcore
from tcore import Tensor
from tnn.jit import _effects, _runner
from tnn.jit._graph import Graph, Node, Value, values_in
from tnn.jit._schema import Operator, find
from tnn.jit._sizes import TracedNumber, is_traced, plain

_OURS = ("tcore", "tautograd", "tnn", "contextlib")
# The rank of any other result follows from the ranks of the arguments.
_RANK_BY_SIZES = {"squeeze", "squeeze_", "squeeze_copy"}


class TracerWarning(Warning):
    """The trace may not hold for other inputs."""


class _Active(threading.local):
    #: None also while an op that is being recorded runs.
    recorder: Recorder | None = None


active = _Active()


@contextlib.contextmanager
def recording(recorder: Recorder | None) -> Iterator[None]:
    before, active.recorder = active.recorder, recorder
    try:
        yield
    finally:
        active.recorder = before


def user_line() -> tuple[str, int]:
    """The innermost line outside the framework; for a model of stock layers, the layer's line."""
    frame, layer = sys._getframe(1), None
    while frame.f_back and frame.f_globals.get("__name__") != "tnn.jit._trace":
        module, code = frame.f_globals.get("__name__", "tnn"), frame.f_code
        if module.partition(".")[0] not in _OURS:
            return code.co_filename, frame.f_lineno
        if layer is None and code.co_name == "forward":
            layer = code.co_filename, frame.f_lineno
        frame = frame.f_back
    while layer is None and frame.f_back:
        if frame.f_globals.get("__name__", "tnn").partition(".")[0] not in _OURS:
            break
        frame = frame.f_back
    return layer or (frame.f_code.co_filename, frame.f_lineno)


def warn(message: str) -> None:
    warnings.warn_explicit(message, TracerWarning, *user_line())


def describe(item: Any, name: str = "") -> Value:
    """A new value that is like a result of the example run."""
    with recording(None):
        if isinstance(item, Tensor):
            return Value("Tensor", item.dtype, tuple(item.shape), name=name)
    return Value("None" if item is None else type(item).__name__, number=item)


def _autocast_state() -> dict[str, tcore.dtype | None]:
    return {
        device: tcore.get_autocast_dtype(device) if tcore.is_autocast_enabled(device) else None
        for device in ("cpu", "cuda")
    }


def _memory_of(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout == tcore.strided else 0


def _window(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset()


@dataclass
class Aside:
    """Nodes that are not yet part of the graph."""

    steps: list[Node] = field(default_factory=list)
    #: Whether Python read a value, so that they hold only for the example.
    reads_values: bool = False


class Recorder:
    """Holds on to every tensor that it has seen, so that no id and no address is used twice."""

    def __init__(self, state: Mapping[str, Tensor]) -> None:
        self.graph = Graph()
        self.constants: dict[str, Tensor] = {}
        #: What the constants that the code writes to held before.
        self.unwritten: dict[str, Tensor] = {}
        self.reads_ranks = False
        self.in_function = False
        self._state = {id(tensor): (name, tensor) for name, tensor in reversed(list(state.items()))}
        self._values: dict[int, tuple[Tensor, Value]] = {}
        self._tensors: dict[Value, Tensor] = {}
        self._sharers: dict[int, list[Tensor]] = {}
        self._grad_enabled = tcore.is_grad_enabled()
        self._autocast = _autocast_state()
        self._constant_values: set[Value] = set()
        self._sizes: dict[tuple[Any, ...], Any] = {}
        self._aside: Aside | None = None

    @property
    def is_active(self) -> bool:
        return active.recorder is self

    def release(self) -> None:
        for table in (self._state, self._values, self._tensors, self._sharers, self._sizes):
            table.clear()

    @contextlib.contextmanager
    def aside(self) -> Iterator[Aside]:
        """Record a block apart, for the caller to keep or to drop."""
        before, aside = (self.graph.steps, self._sizes, self._aside), Aside()
        self.graph.steps, self._sizes, self._aside = aside.steps, dict(self._sizes), aside
        try:
            yield aside
        finally:
            self.graph.steps, self._sizes, self._aside = before

    # Tensors and their values

    def rebind(self, earlier: Mapping[Value, Value]) -> None:
        """Let tensors go back to the values that they had before some writes."""
        for key, (tensor, value) in self._values.items():
            while value in earlier:
                value = earlier[value]
            self._values[key] = tensor, value

    def bind(self, tensor: Tensor, value: Value) -> None:
        self._values[id(tensor)], self._tensors[value] = (tensor, value), tensor
        with recording(None):
            self._sharers.setdefault(_memory_of(tensor), []).append(tensor)

    def knows(self, tensor: Tensor) -> bool:
        return id(tensor) in self._values or id(tensor) in self._state

    def is_variable(self, tensor: Tensor) -> bool:
        """Whether it is part of the trace, and can differ in another run."""
        return self.knows(tensor) and not self.is_constant(tensor)

    def has_fixed_shape(self, tensor: Tensor) -> bool:
        """Whether it is a parameter, a buffer or a constant."""
        value = self.value_of(tensor)
        return self.graph.state.get(value.name) is value

    def is_constant(self, tensor: Tensor) -> bool:
        """Whether it follows from constants alone, and so is the same in every run."""
        return self.value_of(tensor) in self._constant_values

    def value_of(self, tensor: Tensor) -> Value:
        if id(tensor) in self._values:
            return self._values[id(tensor)][1]
        if id(tensor) not in self._state and self._follow_twin(tensor):
            return self._values[id(tensor)][1]
        name, _ = self._state.get(id(tensor), (f"#{len(self.constants)}", None))
        value = self.graph.state[name] = describe(tensor, name)
        if id(tensor) not in self._state:
            self.constants[name] = tensor
            self._constant_values.add(value)
        self.bind(tensor, value)
        return value

    def _follow_twin(self, tensor: Tensor) -> bool:
        """Connect a tensor that no op made, as by `Parameter(x)` or `x.as_subclass(...)`."""
        with recording(None):
            memory = _memory_of(tensor)
            sharers = self._sharers.get(memory, []) if memory else []
            twins = [other for other in sharers if _window(other) == _window(tensor)]
        computed = [other for other in twins or sharers if not self.has_fixed_shape(other)]
        if not computed:
            return False
        if not twins:
            raise NotImplementedError(
                "trace: a tensor shows the memory of a traced one, but no op made it; views "
                "through storages, NumPy or function transforms cannot be traced"
            )
        value = describe(tensor)
        is_cut = tensor.is_leaf and (tensor.requires_grad or computed[-1].requires_grad)
        self.append(find("detach" if is_cut else "alias"), (computed[-1],), (value,))
        self.bind(tensor, value)
        return True

    def argument(self, item: Any) -> Any:
        """What a node holds for an argument."""
        if isinstance(item, list | tuple):
            return tuple(map(self.argument, item))
        if is_traced(item):
            return item.value if item.recorder is self else item.number
        return self.value_of(item) if isinstance(item, Tensor) else item

    # Nodes

    def append(self, op: Operator, args: Sequence[Any], outputs: tuple[Value, ...] = ()) -> Node:
        file, line = user_line()
        node = Node(op, self.argument(args), outputs, f"{os.fspath(file)}:{line}")
        if not op.is_primitive or op.name == "prim::function":
            node.no_grad = self._grad_enabled and not (tcore.is_grad_enabled() or self.in_function)
            chosen = _autocast_state().items()
            node.autocast = tuple((d, dtype) for d, dtype in chosen if dtype or self._autocast[d])
        self.graph.steps.append(node)
        return node

    def primitive(self, name: str, *args: Any) -> Any:
        """Record and compute a number."""
        op = find(f"prim::{name}")
        key = (op, *((item, type(item)) for item in self.argument(args)))
        if key not in self._sizes:
            with recording(None):
                number = op.function(*plain(args))
            node = self.append(op, args, (describe(number),))
            self._sizes[key] = TracedNumber(number, node.outputs[0], self)
        return self._sizes[key]

    def guard(self, traced: TracedNumber, reason: str) -> None:
        self.append(find("prim::guard"), (traced, traced.number, reason))

    def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        op = find(name)
        return self.run(op, op.complete(args, kwargs))

    def run(self, op: Operator, args: Sequence[Any]) -> Any:
        """Run an op, and record it. The function mode must be off."""
        node = self.append(op, args)
        try:
            with recording(None):
                self._keep_unwritten(node)
                result = _runner.call(op, plain(args))
        except BaseException:
            self.graph.steps.remove(node)  # the traced code may catch the error
            raise
        if op.returns == "bool":
            self.graph.steps.remove(node)
            self.note_read(op.name, *(item for item in args if isinstance(item, Tensor)))
            return result
        if op.returns != "none":
            result = self._take_results(node, result)
        self._note_constants(node, self._sharing_with(set(_effects.written(node))))
        return result

    def _take_results(self, node: Node, result: Any) -> Any:
        given = [result] if node.op.returns == "one" else list(result)
        if any(isinstance(item, list | tuple) for item in given):
            raise NotImplementedError(f"trace: {node.op.name} gives nested results")
        writes = not node.op.is_custom and any(a.written for a in node.op.arguments)
        items = given
        if not writes and node.op.name != "prim::requires_grad":
            # `x.contiguous()` may be `x` now and a copy in another run.
            with recording(None):
                known = [item is not None and self.knows(item) for item in given]
                items = [tcore.ops.alias(t) if k else t for t, k in zip(given, known, strict=True)]
        node.outputs = tuple(map(describe, items))
        for i, (item, value) in enumerate(zip(items, node.outputs, strict=True)):
            if item is not None:
                self.bind(item, value)
                value.view_of = self._shown_argument(node, item, i)
        if node.op.returns == "one":
            return items[0]
        return result if all(a is b for a, b in zip(items, given, strict=True)) else tuple(items)

    def _shown_argument(self, node: Node, result: Tensor, place: int) -> int | None:
        tensors = {i: self._tensors.get(value) for i, value in enumerate(values_in(node.args))}
        with recording(None):
            memory = _memory_of(result)
            same = [i for i, t in tensors.items() if t is not None and _memory_of(t) == memory]
        if not same or not (memory or _effects.viewed(node)):  # empty tensors have no address
            return None
        return place if place in same else same[0]

    def _note_constants(self, node: Node, shown: list[Tensor]) -> None:
        """`shown` has the tensors through which its writes show."""
        # A tensor from outside that is written to may be the model's own state.
        is_kept = any(tensor is kept for tensor in shown for kept in self.constants.values())
        varies = is_kept or _effects.is_random(node)
        if not varies and self._constant_values.issuperset(values_in(node.args)):
            self._constant_values.update(node.outputs)
        else:
            self._constant_values -= set(map(self.value_of, shown))

    def _sharing_with(self, values: set[Value]) -> list[Tensor]:
        with recording(None):
            memory = {_memory_of(self._tensors[value]) for value in values}
        return [tensor for address in memory for tensor in self._sharers.get(address, ())]

    def _keep_unwritten(self, node: Node) -> None:
        targets = set(_effects.written(node))
        if not targets or not self.constants:
            return
        memory = {_memory_of(self._tensors[value]) for value in targets}
        for name, tensor in self.constants.items():
            if name not in self.unwritten and _memory_of(tensor) in memory:
                self.unwritten[name] = tensor.detach().clone()

    def note_read(self, action: str, *tensors: Tensor) -> None:
        if all(map(self.is_constant, tensors)):
            return
        if self._aside is not None:
            self._aside.reads_values = True
        else:
            warn(
                f"{action}: the value of a tensor passes into Python, where the trace cannot "
                "follow it. The graph keeps what it was for the example, and may be wrong for "
                "other inputs; compute with tensors instead, as with tcore.where"
            )

    def guard_ranks(self) -> None:
        """If the code has read any rank, insist on those from which all others follow."""
        if not self.reads_ranks:
            return

        def checks(value: Value, source: str, reason: str) -> list[Node]:
            rank = Value("int", number=len(value.shape))
            return [
                Node(find("prim::dim"), (value,), (rank,), source),
                Node(find("prim::guard"), (rank, rank.number, reason), (), source),
            ]

        steps = []
        for value in self.graph.inputs:
            steps += checks(value, "", f"the code read the number of dimensions of {value.name}")
        for node in self.graph.steps:
            steps.append(node)
            if node.op.name in _RANK_BY_SIZES:
                reason = "the code read the number of dimensions left by squeeze"
                steps += checks(node.outputs[0], node.source, reason)
        self.graph.steps = steps
