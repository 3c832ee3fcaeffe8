"""Running a module or a function once, to record its graph."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tnn.jit import _effects, _passes, _structure
from tnn.jit._graph import Graph, Node
from tnn.jit._modules import Method, ScriptFunction, ScriptModule
from tnn.jit._reads import watching_reads
from tnn.jit._recorder import Recorder, active, describe, recording, warn
from tnn.jit._schema import find
from tnn.jit._sizes import is_traced
from tnn.jit._tracer import Tracer
from tnn.modules.module import Module
from tnn.parameter import is_lazy

_PLAIN = (type(None), bool, int, float, complex, str, tcore.dtype, tcore.device)


def _state_of(module: Module) -> dict[str, Tensor]:
    return dict([*module.named_parameters(), *module.named_buffers()])


def _parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    if isinstance(function, ScriptModule | ScriptFunction) and hasattr(function, "graph"):
        module = function.module if isinstance(function, ScriptFunction) else function
        return list(module.method().parameters)
    try:
        signature = inspect.signature(
            function.forward if isinstance(function, Module) else function
        )
        listed = signature.parameters.values()
        names = [p.name for p in listed if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    except (TypeError, ValueError):  # as for a builtin
        names = []
    return names + [f"input{i}" for i in range(len(names), count)]


def _copy_fresh_constants(graph: Graph, recorder: Recorder) -> None:
    """A tensor that the code made from data, and then wrote to or returned, is new in each run."""
    roots_of = _effects.memory_roots(graph, _effects.possibly_viewed)
    written = roots_of(value for node in graph.steps for value in _effects.written(node))
    exposed = written | _effects.memory_roots(graph)(graph.outputs)
    for name, value in graph.state.items():
        if name not in recorder.constants or value not in exposed:
            continue
        # What something else still refers to is the model's own state, and stays shared.
        original = weakref.ref(recorder.constants[name])
        data = recorder.unwritten.get(name, recorder.constants.pop(name).data)
        kept = original()
        recorder.constants[name] = data if kept is None else kept
        if kept is None:
            copy, clone = describe(data), find("clone")
            graph.substitute({value: copy})
            graph.steps.insert(0, Node(clone, clone.complete([value], {}), (copy,)))


def _run(
    recorder: Recorder,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> tuple[dict[str, _structure.Layout], _structure.Layout]:
    names = _parameter_names(function, len(args))
    parameters, given = {}, {}
    for name, item in (*zip(names, args, strict=False), *kwargs.items()):
        leaves: list[Tensor] = []
        layout = parameters[name] = _structure.flatten(item, leaves)
        _require_plain(layout, f"the argument {name}")
        for i, leaf_name in enumerate(_structure.leaf_names(layout, name)):
            if recorder.knows(leaves[i]):  # given twice now, but perhaps not in another call
                leaves[i] = tcore.ops.alias(leaves[i])
            recorder.graph.inputs.append(describe(leaves[i], leaf_name))
            recorder.bind(leaves[i], recorder.graph.inputs[-1])
        given[name] = _structure.rebuild(layout, iter(leaves))
    positional = [given.pop(name) for name in names[: len(args)]]
    with watching_reads(), recording(recorder):
        with Tracer(recorder):
            result = function(*positional, **given)
        outputs: list[Any] = []
        layout = _structure.flatten(result, outputs, lambda x: is_traced(x) or tcore.is_tensor(x))
        _require_plain(layout, "the result")
        recorder.graph.outputs = list(recorder.argument(outputs))
    return parameters, layout


def _require_plain(layout: _structure.Layout, what: str) -> None:
    for item in _structure.constants_in(layout):
        if not isinstance(item, _PLAIN):
            raise RuntimeError(
                f"trace: {what} has a {type(item).__name__} in it; only tensors, numbers, strings, "
                "None, and tuples, lists and dicts of them can pass into or out of a graph"
            )


def record(
    function: Callable[..., Any],
    module: Module | None,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    name: str = "forward",
) -> tuple[Method, dict[str, Tensor]]:
    """Trace one call, in which the tensors of `module` are state. Returns the constants too."""
    state = {} if module is None else _state_of(module)
    if lazy := [key for key, tensor in state.items() if is_lazy(tensor)]:
        raise RuntimeError(f"trace: {lazy[0]} has no shape yet; call the module once first")
    recorder = Recorder(state)
    try:
        parameters, result = _run(recorder, function, args, kwargs)
    finally:
        recorder.release()
    for key, tensor in ({} if module is None else _state_of(module)).items():
        if state.get(key) is not tensor:
            warn(f"trace: {key} was assigned a new tensor, which the graph will not do; use copy_")
            if key in state:
                recorder.constants[key] = state[key]
    recorder.guard_ranks()
    graph = recorder.graph
    _copy_fresh_constants(graph, recorder)
    _passes.simplify(graph)
    constants = {key: tensor for key, tensor in recorder.constants.items() if key in graph.state}
    return Method(name, graph, parameters, result), constants


def _as_call(example: Any, by_name: bool) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if by_name:
        if not isinstance(example, Mapping):
            raise TypeError(f"trace: keyword inputs must be a dict, not {type(example).__name__}")
        return (), dict(example)
    if isinstance(example, Tensor | Mapping):
        return (example,), {}
    if not isinstance(example, Iterable):
        raise TypeError(
            f"trace: example inputs must be a tensor or a tuple, not {type(example).__name__}"
        )
    return tuple(example), {}


def trace_module(
    mod: Module,
    inputs: Mapping[str, Any],
    optimize: bool | None = None,
    check_trace: bool = True,
    check_inputs: Sequence[Mapping[str, Any]] | None = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    example_inputs_is_kwarg: bool = False,
) -> ScriptModule:
    """`trace` for several methods: `inputs` has the example inputs of each, by its name.

    >>> traced = tnn.jit.trace_module(tnn.ReLU(), {"forward": tcore.ones(1)})
    >>> traced(tcore.tensor([-1.0, 2.0]))
    tensor([0., 2.])
    """
    if not isinstance(mod, Module):
        raise AttributeError(f"trace_module: expected a Module, got {type(mod).__name__}")
    if not isinstance(inputs, Mapping):
        raise AttributeError("trace_module: inputs must be a dict from method names to examples")
    recorded = []
    for name, example in inputs.items():
        function = mod if name == "forward" else getattr(mod, name)
        recorded.append(record(function, mod, *_as_call(example, example_inputs_is_kwarg), name))
    traced = ScriptModule.like(mod)
    for method, constants in recorded:
        traced.add_method(method, constants)
    return traced


def trace(
    func: Callable[..., Any],
    example_inputs: Any = None,
    optimize: bool | None = None,
    check_trace: bool = True,
    check_inputs: Sequence[Any] | None = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *,
    example_kwarg_inputs: Mapping[str, Any] | None = None,
) -> Any:
    """Record the ops that a module or a function runs on example inputs, as a graph.

    The graph runs at other sizes too, and a traced module shares the original's parameters.

    >>> traced = tnn.jit.trace(lambda x: x.view(x.size(0), -1) * 2, tcore.ones(2, 1, 1))
    >>> traced(tcore.ones(1, 2, 2))
    tensor([[2., 2., 2., 2.]])
    """
    by_name = example_kwarg_inputs is not None
    if by_name == (example_inputs is not None):
        raise RuntimeError("trace: give either example_inputs or example_kwarg_inputs")
    example = example_kwarg_inputs if by_name else example_inputs
    owner = getattr(func, "__self__", None)
    if isinstance(owner, Module) and func.__name__ != "forward":
        raise AttributeError(f"trace: use trace_module for {func.__name__}, a method of a module")
    module = owner if isinstance(owner, Module) else func
    if isinstance(module, Module):
        checks = None if check_inputs is None else [{"forward": each} for each in check_inputs]
        options = optimize, check_trace, checks, check_tolerance, strict, by_name
        return trace_module(module, {"forward": example}, *options)
    if not callable(func):
        raise TypeError(f"trace: expected a module or a function, got {type(func).__name__}")
    traced = ScriptModule(getattr(func, "__name__", type(func).__name__))
    traced.add_method(*record(func, None, *_as_call(example, by_name)))
    return ScriptFunction(traced)


def is_tracing() -> bool:
    """Whether this thread is inside `trace` or `tnn.onnx.export`.

    >>> tnn.jit.is_tracing()
    False
    """
    return active.recorder is not None
