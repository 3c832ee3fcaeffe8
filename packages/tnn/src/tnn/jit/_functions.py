"""Custom autograd Functions in a trace: one node that keeps their `backward`, with a body."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tcore
from tautograd.function import interceptor
from tcore import Tensor
from tnn.jit import _effects
from tnn.jit._graph import Graph, Node, Value, values_in
from tnn.jit._recorder import Recorder, describe, recording, warn
from tnn.jit._schema import find
from tnn.jit._sizes import is_traced


def _is_closed(recorder: Recorder, body: Graph) -> bool:
    """Whether it reads nothing of the trace but its arguments and the state."""
    known = {*body.inputs, *recorder.graph.state.values()}
    known.update(value for node in body.steps for value in node.outputs)
    read = (*(node.args for node in body.steps), *body.outputs)
    return all(value in known for value in values_in(read) if value.kind == "Tensor")


def _before_writes(steps: Sequence[Node]) -> dict[Value, Value]:
    return {
        after: before
        for node in steps
        if not node.op.is_custom and any(argument.written for argument in node.op.arguments)
        for after, before in zip(node.outputs, _effects.written(node), strict=False)
    }


def _record(recorder: Recorder, function: Any, args: Sequence[Any], run: Callable[[], Any]) -> Any:
    if not recorder.is_active:
        return run()
    node = recorder.append(find("prim::function"), (function, args))
    was_inside, recorder.in_function = recorder.in_function, True
    try:
        with recorder.aside() as aside:
            result = run()
            items = list(result) if isinstance(result, tuple) else [result]
            outputs = [recorder.value_of(item) for item in items if isinstance(item, Tensor)]
    except BaseException:
        recorder.graph.steps.remove(node)
        raise
    finally:
        recorder.in_function = was_inside
    body = Graph(list(values_in(node.args)), {}, aside.steps, outputs)
    if not _is_closed(recorder, body) or any(map(is_traced, items)):
        warn(
            f"{function.__name__} reads or returns parts of the trace other than its tensor "
            "arguments and results, so the graph has the ops of its forward, and not its backward"
        )
        recorder.graph.steps[-1:] = aside.steps
        return result
    recorder.rebind(_before_writes(aside.steps))
    node.body, node.outputs = None if aside.reads_values else body, tuple(map(describe, items))
    for i, (item, value) in enumerate(zip(items, node.outputs, strict=True)):
        if isinstance(item, Tensor):
            with recording(None):  # an argument that comes back keeps its own value too
                items[i] = tcore.ops.alias(item) if any(item is arg for arg in args) else item
            recorder.bind(items[i], value)
    if not isinstance(result, tuple):
        return items[0]
    return getattr(result, "_make", tuple)(items)


@contextlib.contextmanager
def recorded_by(recorder: Recorder) -> Iterator[None]:
    token = interceptor.set(functools.partial(_record, recorder))
    try:
        yield
    finally:
        interceptor.reset(token)
