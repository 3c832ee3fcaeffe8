"""Comparing a graph with the code that it was traced from."""

from __future__ import annotations

import contextlib
import difflib
import functools
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tcore
from tcore import Tensor
from tnn.jit import _effects, _structure
from tnn.jit._graph import Graph
from tnn.jit._modules import ScriptModule
from tnn.jit._primitives import GuardError
from tnn.jit._recorder import TracerWarning, warn


class TracingCheckError(Exception):
    """The traced code runs other ops for the inputs of a check than it did for the example."""


@contextlib.contextmanager
def leaving_no_mark(tensors: Iterable[Tensor], devices: Iterable[tcore.device]) -> Iterator[None]:
    """Afterwards these tensors, and the generators of these devices, are as they were."""
    kept = [(tensor.data, tensor.detach().clone()) for tensor in tensors]
    try:
        with tcore.random.fork_rng({device for device in devices if device.type == "cuda"}):
            yield
    finally:
        for tensor, before in kept:
            tensor.copy_(before)


def written_state(graph: Graph) -> list[str]:
    """The names of the state that the graph may write to."""
    targets = (value for node in graph.steps for value in _effects.written(node))
    roots = _effects.memory_roots(graph)(targets)
    return [name for name, value in graph.state.items() if value in roots]


def fresh_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().clone()


def _ops(graph: Graph) -> list[str]:
    return [f"{node.op} at {node.source}" for node in graph.steps if not node.op.is_primitive]


def _mismatch(got: Any, expected: Any, tolerance: float) -> str:
    ours: list[Any] = []
    theirs: list[Any] = []
    if _structure.flatten(got, ours).items != _structure.flatten(expected, theirs).items:
        return "they are laid out differently, or differ in a number"
    try:
        tcore.testing.assert_close(ours, theirs, rtol=tolerance, atol=1e-5, equal_nan=True)
    except AssertionError as error:
        return str(error)
    return ""


def check(
    traced: ScriptModule,
    name: str,
    original: Callable[..., Any],
    trace_again: Callable[..., Graph],
    call: tuple[tuple[Any, ...], dict[str, Any]],
    tolerance: float,
) -> None:
    """Warn if the results differ on a call, or raise if that is because the ops do."""
    graph, state = traced.method(name).graph, traced.graph_state(name)
    tensors = list(state.values())
    _structure.flatten(call, tensors)
    has_own_generator = any(node.named_args().get("generator") for node in graph.steps)
    if has_own_generator or any(tensor.is_meta for tensor in tensors):
        return
    written = [state[key] for key in written_state(graph)]

    def run(function: Callable[..., Any]) -> Any:
        args, kwargs = _structure.map_tensors(fresh_copy, call)
        with leaving_no_mark(written, (tensor.device for tensor in tensors)):
            return _structure.map_tensors(fresh_copy, function(*args, **kwargs))

    expected = run(original)
    try:
        mismatch = _mismatch(run(functools.partial(traced._call_method, name)), expected, tolerance)
    except GuardError as error:
        raise TracingCheckError(f"trace: {name} fails its check: {error}") from None
    if not mismatch:
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TracerWarning)
        lines = difflib.unified_diff(_ops(graph), _ops(run(trace_again)), n=1, lineterm="")
    if difference := "\n".join(list(lines)[2:22]):
        raise TracingCheckError(f"trace: {name} ran other ops in its check:\n{difference}")
    warn(f"trace: the graph of {name} and the original give different results: {mismatch}")
