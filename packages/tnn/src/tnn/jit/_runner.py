"""Running a graph, as a Python function with one line for each node.

The function's text holds only numbered names and keywords of the schema. Operators and constants
reach it through its globals, so no text from a graph, or from a graph's file, is ever compiled.
"""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tnn.jit._graph import Graph, Node, Value, values_in
from tnn.jit._primitives import SIGNS, GuardError
from tnn.jit._printing import is_default
from tnn.jit._schema import Operator

FILE_NAME = "<traced graph>"

# Python's operators take a number for a tensor where the functions behind them may not.
_OPERATORS = {
    **{
        f"{name}.Tensor": name for name in ("add", "sub", "mul", "eq", "ne", "lt", "le", "gt", "ge")
    },
    **{"div.Tensor": "truediv", "floor_divide": "floordiv", "remainder.Tensor": "mod"},
    **{"bitwise_and.Tensor": "and_", "bitwise_or.Tensor": "or_", "bitwise_xor.Tensor": "xor"},
    **{"bitwise_left_shift.Tensor": "lshift", "bitwise_right_shift.Tensor": "rshift"},
}
_SPELLINGS = {
    "prim::size": "{}.size({})",
    "prim::dim": "{}.dim()",
    "prim::numel": "{}.numel()",
    **{f"prim::{name}": f"{{}} {sign} {{}}" for name, sign in SIGNS.items()},
}


def _is_tensor(item: Any) -> bool:
    return isinstance(item, Tensor) or (isinstance(item, Value) and item.kind == "Tensor")


def _as_operator(op: Operator, args: Sequence[Any]) -> str | None:
    """The function of the module `operator` that makes this call, if one does."""
    name = _OPERATORS.get(op.full_name.replace("_.", ".").removesuffix("_"))
    if name is None or not any(map(_is_tensor, args[:2])):
        return None
    if not all(map(is_default, op.arguments[2:], args[2:])):
        return None
    return f"i{name.removesuffix('_')}" if op.name.endswith("_") and name in SIGNS else name


def call(op: Operator, args: Sequence[Any]) -> Any:
    """Run an operator on all its arguments, which hold tensors and numbers in place of values."""
    if hasattr(operator, name := _as_operator(op, args) or ""):
        return getattr(operator, name)(*args[:2])
    named = {a.name: given for a, given in zip(op.arguments, args, strict=True) if a.keyword_only}
    return op.function(*args[: len(args) - len(named)], **named)


@contextlib.contextmanager
def modes_of(node: Node) -> Iterator[None]:
    """The gradient and autocast modes that the traced code set around a node."""
    with contextlib.ExitStack() as stack:
        if node.no_grad:
            stack.enter_context(tcore.no_grad())
        for device, dtype in node.autocast:
            stack.enter_context(tcore.autocast(device, dtype, enabled=dtype is not None))
        yield


def _wrong_count(got: int, expected: int) -> None:
    raise GuardError(
        f"the graph holds only for inputs like its example: an op gave {expected} tensors, and "
        f"now gives {got}. Trace again with these sizes"
    )


class _Writer:
    def __init__(self, given: Sequence[Value]) -> None:
        self.names = {value: f"v{i}" for i, value in enumerate(given)}
        # Native ops import on first use, through the builtins of the frame that calls them.
        self.globals: dict[str, Any] = {"__builtins__": {"len": len, "__import__": __import__}}

    def constant(self, item: Any) -> str:
        name = f"c{len(self.globals)}"
        self.globals[name] = item
        return name

    def text(self, item: Any) -> str:
        if isinstance(item, Value):
            return self.names[item]
        if next(values_in(item), None) is None:
            return self.constant(item)
        return f"({', '.join(map(self.text, item))},)"

    def expression(self, node: Node) -> str:
        op, args = node.op, node.args
        if op.name in _SPELLINGS:
            return _SPELLINGS[op.name].format(*map(self.text, args))
        if (name := _as_operator(op, args)) in SIGNS:
            return f" {SIGNS[name]} ".join(map(self.text, args[:2]))
        if hasattr(operator, name or ""):
            function = self.constant(getattr(operator, name or ""))
            return f"{function}({self.text(args[0])}, {self.text(args[1])})"
        pairs = list(zip(op.arguments, args, strict=True))
        positional = [pair for pair in pairs if not pair[0].keyword_only]
        while positional and is_default(*positional[-1]):
            positional.pop()
        parts = [self.text(given) for _, given in positional] + [
            f"{argument.name}={self.text(given)}"
            for argument, given in pairs
            if argument.keyword_only and not is_default(argument, given)
        ]
        return f"{self.constant(op.function)}({', '.join(parts)})"

    def statements(self, node: Node) -> Iterator[str]:
        text = self.expression(node)
        for value in node.outputs:
            self.names[value] = f"v{len(self.names)}"
        targets = "".join(f"{self.names[value]}, " for value in node.outputs)
        mode = f"with {self.constant(modes_of)}({self.constant(node)}): "
        mode *= bool(node.no_grad or node.autocast)
        if node.op.name == "prim::guard":
            yield f"if {self.text(node.args[0])} != {self.text(node.args[1])}: {text}"
        elif node.op.returns == "list":
            count = len(node.outputs)
            yield f"{mode}r = {text}"
            yield f"if len(r) != {count}: {self.constant(_wrong_count)}(len(r), {count})"
            yield f"[{targets}] = r; del r"
        elif node.op.returns == "tuple":
            yield f"{mode}[{targets}] = {text}"
        else:
            yield mode + (f"{targets[:-2]} = {text}" if targets else text)


def _explain(error: Exception, nodes: Sequence[Node | None]) -> None:
    """Add the traced line of the node that raised."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code.co_filename != FILE_NAME:
        traceback = traceback.tb_next
    node = nodes[traceback.tb_lineno - 1] if traceback else None
    if node is not None and node.source:
        line = f"  traced at {node.source}"
        if type(error).__str__ is BaseException.__str__ and len(error.args) == 1:
            error.args = (f"{error.args[0]}\n{line}",)
        else:
            error.add_note(line)


def make_runner(graph: Graph) -> Callable[..., tuple[Any, ...]]:
    """A function of the inputs and then the state, in order, that returns the tuple of outputs."""
    given = [*graph.inputs, *graph.state.values()]
    writer = _Writer(given)
    last_use = {v: node for node in graph.steps for v in (*node.outputs, *values_in(node.args))}
    for value in (*given, *graph.outputs):
        last_use.pop(value, None)
    lines = [f"def run({', '.join(writer.names.values())}):"]
    nodes: list[Node | None] = [None]
    for node in graph.steps:
        statements = list(writer.statements(node))
        used = dict.fromkeys((*values_in(node.args), *node.outputs))
        if dead := [v for v in used if v.kind == "Tensor" and last_use.get(v) is node]:
            statements.append(f"del {', '.join(writer.names[value] for value in dead)}")
        lines += [f" {statement}" for statement in statements]
        nodes += [node] * len(statements)
    lines.append(f" return {writer.text(tuple(graph.outputs))}")
    nodes.append(None)
    exec(compile("\n".join(lines), FILE_NAME, "exec"), writer.globals)
    function = writer.globals.pop("run")

    def run(*tensors: Any) -> tuple[Any, ...]:
        try:
            results: tuple[Any, ...] = function(*tensors)
        except Exception as error:
            _explain(error, nodes)
            raise
        return results

    return run
