"""Running a module or a function once, to record its graph."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tnn.jit import _checking, _effects, _functions, _passes, _structure
from tnn.jit._graph import Graph, Node
from tnn.jit._modules import Method, ScriptFunction, ScriptModule
from tnn.jit._reads import watching_reads
from tnn.jit._recorder import Recorder, active, describe, recording, warn
from tnn.jit._schema import find
from tnn.jit._script import RecursiveScriptModule
from tnn.jit._sizes import is_traced
from tnn.jit._tracer import Tracer, Watchman
from tnn.modules.module import Module
from tnn.parameter import is_lazy

_PLAIN = (type(None), bool, int, float, complex, str, tcore.dtype, tcore.device)


def _state_of(module: Module) -> dict[str, Tensor]:
    return dict([*module.named_parameters(), *module.named_buffers()])


def parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    """The names of the parameters that can be given by position: at least `count` of them."""
    module = function.module if isinstance(function, ScriptFunction) else function
    if isinstance(module, ScriptModule) and module.has_method("forward"):
        names = list(module.method().parameters)
        return names + [f"input{i}" for i in range(len(names), count)]
    if isinstance(function, RecursiveScriptModule):
        function = function._eager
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
    wanted: Callable[[str], bool] | None,
) -> tuple[dict[str, _structure.Layout], _structure.Layout]:
    names = parameter_names(function, len(args))
    if repeated := kwargs.keys() & names[: len(args)]:
        raise TypeError(f"trace: {min(repeated)} is given both by position and by name")
    named = {name: kwargs[name] for name in names if name in kwargs} | dict(kwargs)
    parameters, given = {}, {}
    for name, item in (*zip(names, args, strict=False), *named.items()):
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
        with Tracer(recorder, wanted), Watchman(recorder), _functions.recorded_by(recorder):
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
    wanted: Callable[[str], bool] | None = None,
) -> tuple[Method, dict[str, Tensor]]:
    """Trace one call, in which the tensors of `module` are state. Returns the constants too.

    Composites whose names `wanted` refuses are recorded as their parts where that helps.
    """
    state = {} if module is None else _state_of(module)
    if lazy := [key for key, tensor in state.items() if is_lazy(tensor)]:
        raise RuntimeError(f"trace: {lazy[0]} has no shape yet; call the module once first")
    if is_tracing():
        raise NotImplementedError("trace: a trace cannot start inside another")
    recorder = Recorder(state)
    try:
        parameters, result = _run(recorder, function, args, kwargs, wanted)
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


def _check(
    traced: ScriptModule,
    name: str,
    function: Callable[..., Any],
    module: Module | None,
    call: tuple[tuple[Any, ...], dict[str, Any]],
    tolerance: float,
) -> None:
    def trace_again(*args: Any, **kwargs: Any) -> Graph:
        return record(function, module, args, kwargs, name)[0].graph

    _checking.check(traced, name, function, trace_again, call, tolerance)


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
    functions = {name: mod if name == "forward" else getattr(mod, name) for name in inputs}
    calls = {name: _as_call(inputs[name], example_inputs_is_kwarg) for name in inputs}
    recorded = [record(functions[name], mod, *calls[name], name) for name in inputs]
    traced = ScriptModule.like(mod)
    for method, constants in recorded:
        traced.add_method(method, constants)
    checks = [
        (name, _as_call(example, example_inputs_is_kwarg))
        for examples in check_inputs or ()
        for name, example in examples.items()
    ]
    for name, call in (checks or calls.items()) if check_trace else ():
        _check(traced, name, functions[name], mod, call, check_tolerance)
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
    With `check_trace`, graph and original are then compared on the example or on `check_inputs`.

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
        by_method = [{"forward": each} for each in check_inputs or ()]
        options = optimize, check_trace, by_method, check_tolerance, strict, by_name
        return trace_module(module, {"forward": example}, *options)
    if not callable(func):
        raise TypeError(f"trace: expected a module or a function, got {type(func).__name__}")
    traced = ScriptModule(getattr(func, "__name__", type(func).__name__))
    call = _as_call(example, by_name)
    traced.add_method(*record(func, None, *call))
    checks = [_as_call(each, by_name) for each in check_inputs or ()]
    for each in (checks or [call]) if check_trace else ():
        _check(traced, "forward", func, None, each, check_tolerance)
    return ScriptFunction(traced)


def is_tracing() -> bool:
    """Whether this thread is inside `trace` or `tnn.onnx.export`.

    >>> tnn.jit.is_tracing()
    False
    """
    return active.recorder is not None
