"""A table of a model's layers, from one call of a copy that holds no data."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import tcore
from tcore import Parameter, Tensor
from tnn.modules.module import Module
from tnn.parameter import is_lazy


@dataclass
class LayerSummary:
    """One module. A tensor that several modules share is counted for the first of them."""

    path: str
    kind: str
    parameters: int = 0
    trainable: int = 0
    state_bytes: int = 0  # of its own parameters and buffers
    output_bytes: int = 0  # over all its calls; without inputs or children's outputs passed on
    output_shapes: list[list[tuple[int, ...]]] = field(default_factory=list)  # for each call


@dataclass(repr=False)
class Summary:
    """The layers in the order of `named_modules`, and their totals. It prints as a table."""

    layers: list[LayerSummary]

    @property
    def parameters(self) -> int:
        return sum(layer.parameters for layer in self.layers)

    @property
    def trainable(self) -> int:
        return sum(layer.trainable for layer in self.layers)

    @property
    def state_bytes(self) -> int:
        return sum(layer.state_bytes for layer in self.layers)

    @property
    def output_bytes(self) -> int:
        return sum(layer.output_bytes for layer in self.layers)

    def __repr__(self) -> str:
        head = ("layer", "output shape", "parameters", "state", "outputs")
        body = [(_label(layer), _shapes(layer), *_figures(layer)) for layer in self.layers]
        total = (f"total ({self.trainable:,} trainable)", "", *_figures(self))
        widths = [max(map(len, column)) for column in zip(head, *body, total, strict=True)]
        rule = tuple("-" * width for width in widths)
        line = "{:<{}}  {:<{}}  {:>{}}  {:>{}}  {:>{}}"
        return "\n".join(
            line.format(*(x for pair in zip(row, widths, strict=True) for x in pair)).rstrip()
            for row in (head, rule, *body, rule, total)
        )


def _label(layer: LayerSummary) -> str:
    steps = layer.path.split(".")
    return f"{'  ' * len(steps)}{steps[-1]} ({layer.kind})" if layer.path else layer.kind


def _shapes(layer: LayerSummary) -> str:
    calls = layer.output_shapes
    text = ", ".join(map(str, calls[0])) if calls else ""
    return f"{text} [{len(calls)} calls]" if len(calls) > 1 else text


def _figures(part: LayerSummary | Summary) -> tuple[str, str, str]:
    count = f"{part.parameters:,}" if part.parameters else ""
    return count, _in_units(part.state_bytes), _in_units(part.output_bytes)


def _in_units(size: int) -> str:
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size >> power:
            return f"{size / (1 << power):.1f} {unit}"
    return f"{size} B" if size else ""


def _tensors_in(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors_in(item)
    elif hasattr(type(value), "__dataclass_fields__"):
        yield from _tensors_in(getattr(value, "__dict__", None))


def _stand_in(tensor: Tensor) -> Tensor:
    if is_lazy(tensor):
        lazy: Any = type(tensor)
        blank: Tensor = lazy(tensor.requires_grad, "meta", tensor.dtype)
    else:
        blank = tcore.empty_like(tensor.detach(), device="meta")
        blank = Parameter(blank, tensor.requires_grad) if isinstance(tensor, Parameter) else blank
    vars(blank).update(vars(tensor))
    return blank


def _bytes(tensor: Tensor) -> int:
    return tensor.numel() * tensor.element_size()


def _unseen_memory(tensors: list[Tensor], seen: dict[int, Any]) -> Iterator[Tensor]:
    """Yield the tensors that are not views of, or the same as, one met before."""
    for tensor in tensors:
        storage = tensor.untyped_storage()
        if storage._cdata not in seen:
            seen[storage._cdata] = storage  # held, so that the key stays unique
            yield tensor


def summary(model: Module, /, *inputs: Any, **kwargs: Any) -> Summary:
    """List a model's layers with their output shapes, parameters and memory.

    It calls a copy of the model on the `meta` device, so it computes nothing, allocates no data
    and changes neither the model nor the random state.

    >>> tnn.summary(tnn.Linear(1000, 10), tcore.empty(32, 1000)).parameters
    10010
    """
    if not isinstance(model, Module):
        raise TypeError(f"summary: expected a Module, got {type(model).__name__}")
    held = _tensors_in([inputs, kwargs, *map(vars, model.modules())])
    memo = {id(tensor): _stand_in(tensor) for tensor in held}
    seen: dict[int, Any] = {}
    list(_unseen_memory([blank for blank in memo.values() if not is_lazy(blank)], seen))
    twin, inputs, kwargs = copy.deepcopy((model, inputs, kwargs), memo)

    def record(layer: LayerSummary, module: Module, args: object, output: object) -> None:
        tensors = list(_tensors_in(output))
        layer.output_shapes.append([tuple(tensor.shape) for tensor in tensors])
        layer.output_bytes += sum(map(_bytes, _unseen_memory(tensors, seen)))

    layers = {module: LayerSummary(path, "") for path, module in twin.named_modules()}
    for module, layer in layers.items():
        module.register_forward_hook(partial(record, layer))
    with tcore.no_grad(), tcore.device("meta"):
        twin(*inputs, **kwargs)

    counted: set[int] = set()
    for module, layer in layers.items():  # only now do lazy modules have their classes and shapes
        layer.kind = module._get_name()
        for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False)):
            if id(tensor) not in counted and not is_lazy(tensor):
                counted.add(id(tensor))
                layer.state_bytes += _bytes(tensor)
                if isinstance(tensor, Parameter):
                    layer.parameters += tensor.numel()
                    layer.trainable += tensor.numel() * tensor.requires_grad
    return Summary(list(layers.values()))
