"""What `trace` and `load` return: graphs, with the tensors that they read."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from tcore import Tensor
from tnn.jit import _printing, _runner, _structure
from tnn.jit._graph import Graph
from tnn.jit._structure import Layout
from tnn.modules.module import Module


@dataclass(eq=False)
class Method:
    """A graph, and how the arguments and the result of a call map to its inputs and outputs."""

    name: str
    graph: Graph
    parameters: dict[str, Layout]
    result: Layout

    @functools.cached_property
    def run(self) -> Callable[..., tuple[Any, ...]]:
        return _runner.make_runner(self.graph)

    def inputs_from(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Tensor]:
        """The graph's inputs, from the arguments of a call."""
        given = dict(zip(self.parameters, args, strict=False), **kwargs)
        if len(given) != len(args) + len(kwargs) or given.keys() != self.parameters.keys():
            raise RuntimeError(
                f"{self.name}: it was traced with the arguments ({', '.join(self.parameters)}), "
                f"but got {len(args)} by position and {list(kwargs)} by name"
            )
        inputs: list[Tensor] = []
        for name, layout in self.parameters.items():
            if layout.kind == "leaf" and isinstance(given[name], Tensor):
                inputs.append(given[name])
            else:
                _structure.gather(layout, given[name], inputs, f"{self.name}: {name}")
        return inputs

    def result_from(self, outputs: Sequence[Any]) -> Any:
        """What a call returns, from the graph's outputs."""
        return _structure.rebuild(self.result, iter(outputs))

    def __getstate__(self) -> dict[str, Any]:
        return {name: item for name, item in vars(self).items() if name != "run"}


def no_graph_error(name: str) -> RuntimeError:
    return RuntimeError(
        f"{name} has no graph: tnn.jit.script runs Python as it is, and compiles nothing. Record "
        "a graph with `traced = tnn.jit.trace(model, example_inputs)`, and use that instead"
    )


class ScriptModule(Module):
    """A module whose methods are graphs, as `trace` and `load` return.

    Its children hold the parameters and buffers under their original names. They have no graphs
    of their own.

    >>> traced = tnn.jit.trace(tnn.Sequential(tnn.Linear(2, 1)), tcore.ones(2))
    >>> list(traced.state_dict())
    ['0.weight', '0.bias']
    """

    def __init__(self, original_name: str | None = None) -> None:
        super().__init__()
        self.original_name = original_name or type(self).__name__
        self._methods: dict[str, Method] = {}
        self._constants: dict[str, Tensor] = {}
        # For each method, the table and the key at which each of its tensors is looked up.
        self._slots: dict[str, list[tuple[Mapping[str, Any], str]]] = {}

    @classmethod
    def like(cls, module: Module, made: dict[Module, ScriptModule] | None = None) -> ScriptModule:
        """A tree with the same tensors as `module`, and no methods yet."""
        made = {} if made is None else made
        if module not in made:
            shell = made[module] = ScriptModule(module._get_name())
            shell.training = module.training
            shell._parameters.update(module._parameters)
            shell._buffers.update(module._buffers)
            shell._non_persistent_buffers_set.update(module._non_persistent_buffers_set)
            for name, child in module._modules.items():
                shell._modules[name] = None if child is None else cls.like(child, made)
        return made[module]

    def add_method(self, method: Method, constants: Mapping[str, Tensor]) -> None:
        """`constants` has the tensors of its state that are not parameters or buffers."""
        slots: list[tuple[Mapping[str, Any], str]] = []
        for name in method.graph.state:
            if name in constants:
                self._constants[key := f"{method.name} {name}"] = constants[name]
                slots.append((self._constants, key))
                continue
            path, _, key = name.rpartition(".")
            owner = self.get_submodule(path)
            slots.append((owner._parameters if key in owner._parameters else owner._buffers, key))
        self._methods[method.name], self._slots[method.name] = method, slots

    def method(self, name: str = "forward") -> Method:
        if not self._methods and type(self) is not ScriptModule:
            raise no_graph_error(self.original_name)
        if name not in self._methods:
            raise RuntimeError(
                f"{self.original_name}: it has no graph for {name}. Only the module that was "
                "traced can be called, and only the methods that were traced"
            )
        return self._methods[name]

    def has_method(self, name: str) -> bool:
        return name in self._methods

    def methods(self) -> Iterator[Method]:
        return iter(self._methods.values())

    def graph_state(self, name: str = "forward") -> dict[str, Tensor]:
        """The tensor for each name in the `state` of a method's graph."""
        pairs = zip(self.method(name).graph.state, self._slots[name], strict=True)
        return {each: table[key] for each, (table, key) in pairs}

    def constants(self, name: str = "forward") -> dict[str, Tensor]:
        """The part of `graph_state` that is neither parameters nor buffers."""
        pairs = zip(self.method(name).graph.state, self._slots[name], strict=True)
        return {each: table[key] for each, (table, key) in pairs if table is self._constants}

    def _call_method(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        method = self.method(name)
        state = [table[key] for table, key in self._slots[name]]
        return method.result_from(method.run(*method.inputs_from(args, kwargs), *state))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._call_method("forward", *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_methods", ()):
            return functools.partial(self._call_method, name)
        return super().__getattr__(name)

    @property
    def graph(self) -> Graph:
        """The graph of `forward`."""
        return self.method().graph

    @property
    def inlined_graph(self) -> Graph:
        return self.graph.inlined()

    @property
    def code(self) -> str:
        """The graph of `forward`, written as Python."""
        return _printing.format_code(self.graph, "forward")

    def save(self, f: Any, _extra_files: Mapping[str, str | bytes] | None = None) -> None:
        """`tnn.jit.save` of it."""
        from tnn.jit._saving import save  # which imports this module

        save(self, f, _extra_files)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        self._constants.update({name: fn(tensor) for name, tensor in self._constants.items()})
        return super()._apply(fn, recurse)

    def extra_repr(self) -> str:
        return f"original_name={self.original_name}"


class ScriptFunction:
    """A traced function.

    >>> tnn.jit.trace(lambda x: x + 1, tcore.zeros(1))(tcore.ones(2))
    tensor([2., 2.])
    """

    def __init__(self, module: ScriptModule) -> None:
        self.module = module
        self.name = self.__name__ = module.original_name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.module._call_method("forward", *args, **kwargs)

    @property
    def graph(self) -> Graph:
        return self.module.graph

    @property
    def code(self) -> str:
        return _printing.format_code(self.graph, self.name)

    def save(self, f: Any, _extra_files: Mapping[str, str | bytes] | None = None) -> None:
        """`tnn.jit.save` of it."""
        self.module.save(f, _extra_files)
