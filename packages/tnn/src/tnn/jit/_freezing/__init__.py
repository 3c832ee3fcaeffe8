"""`freeze`: a traced module whose weights are constants, rewritten to run fast."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Hashable, Iterable, Sequence

import tcore
from tcore import Tensor
from tnn.jit import _passes
from tnn.jit._freezing import constants, fusion, memory
from tnn.jit._freezing.program import Program
from tnn.jit._graph import Graph
from tnn.jit._modules import Method, ScriptModule
from tnn.jit._recorder import TracerWarning
from tnn.modules.module import Module
from tnn.parameter import Parameter


def _memory_of(tensor: Tensor) -> Hashable:
    has_address = tensor.layout == tcore.strided and tensor.numel() > 0
    return (tensor.device, tensor.untyped_storage().data_ptr()) if has_address else id(tensor)


def _named_tensors(module: Module) -> list[tuple[str, Tensor]]:
    return [
        *module.named_parameters(remove_duplicate=False),
        *module.named_buffers(remove_duplicate=False),
    ]


def _preserved_tensors(module: ScriptModule, names: Iterable[str]) -> list[Tensor]:
    found = []
    for name in names:
        inside = [t for key, t in _named_tensors(module) if f"{key}.".startswith(f"{name}.")]
        if not inside and name not in dict(module.named_modules(remove_duplicate=False)):
            raise RuntimeError(
                f"freeze: cannot preserve {name!r}: {module.original_name} has no traced method, "
                "parameter, buffer or submodule of that name"
            )
        found += inside
    return found


def _warn_of_functions(graphs: Iterable[Graph]) -> None:
    nodes = [node for graph in graphs for node in graph.steps]
    if names := {node.args[0].__name__ for node in nodes if node.body is not None}:
        listed = ", ".join(sorted(names))
        message = f"freeze: the result has the forward of {listed}, but not the custom backward"
        warnings.warn(message, TracerWarning, stacklevel=3)


def _optimize(program: Program, may_reround: bool) -> None:
    graph = program.graph
    constants.drop_idle_dropouts(graph)
    constants.fold(program)
    _passes.simplify(graph)
    rearranged = fusion.fuse_layers(program, may_reround)
    _passes.remove_dead_code(graph)
    memory.hide_layouts(graph, rearranged)
    memory.protect_constants(program)
    memory.reuse_buffers(graph)


class _Copier:
    """Copies that share memory wherever their originals do."""

    def __init__(self) -> None:
        self.memo: dict[int, object] = {}
        self.copies: dict[int, tuple[Tensor, Tensor, Tensor]] = {}

    def __call__(self, tensor: Tensor) -> Tensor:
        if id(tensor) not in self.copies:
            detached = tensor.detach()
            made = copy.deepcopy(detached, self.memo)
            made = Parameter(made, False) if isinstance(tensor, Parameter) else made
            self.copies[id(tensor)] = made, tensor, detached  # which keeps their ids in use
        return self.copies[id(tensor)][0]


def _shell(module: ScriptModule, variable: set[Hashable], own: _Copier) -> ScriptModule:
    """The part of the module's tree that holds variable tensors, with copies of those."""
    root = ScriptModule.like(module)
    for each in list(root.modules()):
        for table in (each._parameters, each._buffers):
            kept = {k: t for k, t in table.items() if t is not None and _memory_of(t) in variable}
            table.clear()
            table.update({key: own(tensor) for key, tensor in kept.items()})  # type: ignore[misc]
    for each in list(root.modules()):
        for name, child in list(each._modules.items()):
            if child is None or not _named_tensors(child):
                del each._modules[name]
    root.original_name = module.original_name
    return root


def freeze(
    mod: ScriptModule, preserved_attrs: Sequence[str] | None = None, optimize_numerics: bool = True
) -> ScriptModule:
    """A copy of a traced module in eval mode, with its weights as constants and packed for speed.

    The parameters, buffers and submodules in `preserved_attrs` stay variable, as does whatever the
    graph writes to. Traced methods other than `forward` are kept only if they are listed there.
    Without `optimize_numerics`, no scale is folded into a weight and no weight is transformed.

    >>> model = tnn.Sequential(tnn.Linear(2, 3), tnn.BatchNorm1d(3), tnn.ReLU()).eval()
    >>> frozen = tnn.jit.freeze(tnn.jit.trace(model, x := tcore.ones(4, 2)))
    >>> tcore.allclose(frozen(x), model(x), atol=1e-6), list(frozen.parameters())
    (True, [])
    """
    if not isinstance(mod, ScriptModule):
        raise RuntimeError(
            f"freeze: expected a traced module, got a {type(mod).__name__}; pass "
            "tnn.jit.trace(model.eval(), example_inputs)"
        )
    if mod.training:
        raise RuntimeError(
            f"freeze: {mod.original_name} is in training mode; call eval() before tracing it"
        )
    if isinstance(preserved_attrs, str):
        raise TypeError(f"freeze: preserved_attrs must be a list, as in [{preserved_attrs!r}]")
    preserved = list(preserved_attrs or ())
    names = [name for name in dict.fromkeys(["forward", *preserved]) if mod.has_method(name)]
    graphs = {name: mod.method(name).graph for name in names or ["forward"]}
    _warn_of_functions(graphs.values())
    graphs = {name: graph.inlined() for name, graph in graphs.items()}

    attributes = [name for name in preserved if not mod.has_method(name)]
    variable = set(map(_memory_of, _preserved_tensors(mod, attributes)))
    for name, graph in graphs.items():
        written = memory.ever_written(graph)
        state = mod.graph_state(name)
        variable.update(_memory_of(state[key]) for key, v in graph.state.items() if v in written)

    own = _Copier()
    with tcore.inference_mode(False), tcore.no_grad(), tcore.autocast("cpu", enabled=False):
        frozen = _shell(mod, variable, own)
        for name, graph in graphs.items():
            state = mod.graph_state(name)
            fixed = {key: t for key, t in state.items() if _memory_of(t) not in variable}
            program = Program(graph, {graph.state[key]: t.detach() for key, t in fixed.items()})
            _optimize(program, optimize_numerics)
            tensors = {key: own(t) for key, t in mod.constants(name).items() if key not in fixed}
            for key, value in graph.state.items():
                if (tensor := program.constants.get(value)) is not None:
                    tensors[key] = tensor if value in program.owned else own(tensor)
            traced = mod.method(name)
            frozen.add_method(Method(name, graph, traced.parameters, traced.result), tensors)
    return frozen


def optimize_for_inference(
    mod: ScriptModule, other_methods: Sequence[str] | None = None
) -> ScriptModule:
    """`freeze`, after putting the module in eval mode.

    >>> traced = tnn.jit.trace(tnn.ReLU(), tcore.ones(1))
    >>> tnn.jit.optimize_for_inference(traced)(tcore.tensor([-1.0, 2.0]))
    tensor([0., 2.])
    """
    return freeze(mod.eval() if isinstance(mod, ScriptModule) else mod, other_methods)
