"""`export`: its arguments, and the trace of the model."""

from __future__ import annotations

import contextlib
import enum
import importlib.util
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tcore.serialization import FileLike
from tnn.jit import _checking, _passes, _structure
from tnn.jit._modules import Method
from tnn.jit._recorder import TracerWarning
from tnn.jit._trace import record
from tnn.modules.module import Module
from tnn.onnx import _axes
from tnn.onnx._program import ONNXProgram
from tnn.onnx._state import exporting
from tnn.parameter import is_lazy

OLDEST_OPSET, DEFAULT_OPSET, NEWEST_OPSET = 11, 20, 23


class TrainingMode(enum.Enum):
    """The mode that a model is exported in."""

    EVAL, PRESERVE, TRAINING = range(3)


class OperatorExportTypes(enum.Enum):
    """Only `ONNX` is implemented."""

    ONNX, ONNX_ATEN, ONNX_ATEN_FALLBACK, ONNX_FALLTHROUGH = range(4)


@contextlib.contextmanager
def _exporting(model: Any, mode: TrainingMode, shows: bool = True) -> Iterator[None]:
    """Afterwards the model's modes and buffers, and the generators, are as they were."""
    is_module = isinstance(model, Module)
    modes = [(each, each.training) for each in model.modules()] if is_module else []
    buffers = [each for each in model.buffers() if not is_lazy(each)] if is_module else []
    token = exporting.set(shows)
    try:
        if is_module and mode is not TrainingMode.PRESERVE:
            model.train(mode is TrainingMode.TRAINING)
        with _checking.leaving_no_mark(buffers, [each.device for each in buffers]), tcore.no_grad():
            yield
    finally:
        exporting.reset(token)
        for each, was_training in modes:
            each.training = was_training


def _call_of(args: Any, kwargs: Any, dynamo: bool) -> tuple[tuple[Any, ...], dict[str, Any]]:
    args = tuple(args) if isinstance(args, tuple) else (args,)
    if not dynamo and kwargs is None and args and type(args[-1]) is dict:
        return args[:-1], args[-1]
    return args, dict(kwargs or {})


def _trace(model: Any, call: Any, mode: TrainingMode) -> tuple[Method, dict[str, Tensor]]:
    from tnn.onnx._rules import has_rule

    owner = getattr(model, "__self__", model)
    module = owner if isinstance(owner, Module) else None
    args, kwargs = _structure.map_tensors(_checking.fresh_copy, call)
    with _exporting(module, mode):
        method, state = record(model, module, args, kwargs, wanted=has_rule)
    method.graph = method.graph.inlined()
    _passes.remove_dead_code(method.graph)
    if module is not None:
        state = dict([*module.named_parameters(), *module.named_buffers()]) | state
    if written := _checking.written_state(method.graph):
        message = f"export: the model writes to {', '.join(written[:5])}, but each run of an ONNX "
        message += "model starts from the values in the file; pass state in and return it instead"
        warnings.warn(message, TracerWarning, stacklevel=3)
    return method, {name: state[name] for name in method.graph.state}


def _names(given: Sequence[str] | None, defaults: list[str], what: str) -> list[str]:
    names = list(given or ())
    if isinstance(given, str) or not all(isinstance(name, str) and name for name in names):
        raise TypeError(f"export: {what}_names must be a list of names, not {given!r}")
    if len(names) > len(defaults):
        raise RuntimeError(
            f"export: {len(names)} {what}_names were given, but the model has {len(defaults)} "
            f"{what} tensors"
        )
    return names + defaults[len(names) :]


def _verify(program: ONNXProgram, model: Any, call: Any, mode: TrainingMode, named: Any) -> None:
    """`named` has the name and the value of each output."""
    args, kwargs = _structure.map_tensors(_checking.fresh_copy, call)
    got, expected = program(*args, **kwargs), list[Any]()
    with _exporting(model, mode, shows=False):
        result = model(*args, **kwargs)
    _structure.flatten(result, expected)
    pairs = zip(named, got, strict=True)
    tensors = [(name, item) for (name, value), item in pairs if value.kind == "Tensor"]
    for (name, ours), theirs in zip(tensors, expected, strict=True):
        try:
            tcore.testing.assert_close(ours, theirs.cpu(), rtol=1e-3, atol=1e-4, equal_nan=True)
        except AssertionError as error:
            warnings.warn(f"export: ONNX Runtime gives another {name}: {error}", stacklevel=3)


def export(
    model: Callable[..., Any],
    args: Any = (),
    f: FileLike | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    verbose: bool | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamo: bool = True,
    external_data: bool | None = None,
    dynamic_shapes: Any = None,
    custom_translation_table: Mapping[Any, Any] | None = None,
    report: bool = False,
    optimize: bool = True,
    verify: bool = False,
    profile: bool = False,
    dump_exported_program: bool = False,
    artifacts_dir: Any = ".",
    export_params: bool = True,
    keep_initializers_as_inputs: bool | None = False,
    dynamic_axes: Mapping[str, Mapping[int, str] | Sequence[int]] | None = None,
    training: TrainingMode = TrainingMode.EVAL,
    operator_export_type: OperatorExportTypes = OperatorExportTypes.ONNX,
    do_constant_folding: bool = True,
    custom_opsets: Mapping[str, int] | None = None,
    export_modules_as_functions: Any = False,
    autograd_inlining: bool = True,
) -> ONNXProgram | None:
    """Trace a module or a function on `args`, and write it as ONNX to a path or a binary file.

    Inputs have the sizes of the example, except along `dynamic_axes` or `dynamic_shapes`. Weights
    go into a second file if `external_data` is true, and by default only past ONNX's limit of 2 GB.
    Returns the `ONNXProgram`, or None with `dynamo=False`, as PyTorch does. See docs/onnx.md.

    >>> program = tnn.onnx.export(tnn.ReLU(), tcore.ones(1), dynamic_shapes=[{0: "batch"}])
    >>> program(tcore.tensor([-1.0, 2.0]))
    (tensor([0., 2.]),)
    """
    refused = {
        "custom_translation_table": custom_translation_table,
        **{"report": report, "profile": profile, "dump_exported_program": dump_exported_program},
        "operator_export_type": operator_export_type is not OperatorExportTypes.ONNX,
        **{"custom_opsets": custom_opsets, "autograd_inlining=False": not autograd_inlining},
        "export_modules_as_functions": export_modules_as_functions,
    }
    if asked := [name for name, given in refused.items() if given]:
        raise NotImplementedError(f"export: {asked[0]} is not implemented")
    opset = DEFAULT_OPSET if opset_version is None else opset_version
    if not isinstance(opset, int) or not OLDEST_OPSET <= opset <= NEWEST_OPSET:
        raise ValueError(
            f"export: opset_version must be from {OLDEST_OPSET} to {NEWEST_OPSET}, not {opset!r}"
        )
    if not callable(model):
        raise TypeError(f"export: expected a module or a function, got {type(model).__name__}")
    if not isinstance(training, TrainingMode):
        raise TypeError(f"export: training must be a TrainingMode, not {training!r}")
    if f is None and not dynamo:
        raise ValueError("export: with dynamo=False nothing is returned, so give the file f")
    if importlib.util.find_spec("onnx") is None:
        raise ModuleNotFoundError("export needs the package onnx: pip install onnx", name="onnx")
    from tnn.onnx._assembly import assemble

    call = _call_of(args, kwargs, dynamo)
    method, state = _trace(model, call, training)
    graph = method.graph
    inputs = _names(input_names, [value.name for value in graph.inputs], "input")
    defaults = list(_structure.leaf_names(method.result, "output"))
    outputs = _names(output_names, defaults, "output")
    named = dict(zip([*inputs, *outputs], [*graph.inputs, *graph.outputs], strict=True))
    if len(named) != len(inputs) + len(outputs):
        raise ValueError(f"export: a name appears twice among {inputs} and {outputs}")
    axes = _axes.from_dynamic_axes(dynamic_axes or {}, named)
    if dynamic_shapes is not None:
        shapes = _axes.from_dynamic_shapes(dynamic_shapes, method.parameters, graph.inputs)
        axes.update(zip(inputs, shapes, strict=True))
    skeleton, weights = assemble(graph, state, inputs, outputs, axes, opset)
    program = ONNXProgram(skeleton, weights, method)
    if verbose:
        print(program)
    if verify:
        _verify(program, model, call, training, zip(outputs, graph.outputs, strict=True))
    if f is not None:
        program.save(
            f,
            include_initializers=export_params,
            keep_initializers_as_inputs=bool(keep_initializers_as_inputs),
            external_data=external_data,
        )
    return program if dynamo else None
