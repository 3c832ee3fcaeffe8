"""Which dimensions of a model's inputs can change, from `dynamic_axes` or `dynamic_shapes`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from tnn.jit._graph import Value
from tnn.jit._structure import Layout, leaf_names

#: The name of each dimension that can change; an empty one is for the exporter to choose.
Axes = dict[int, str]


@dataclass(frozen=True)
class Dim:
    """A dimension that can change, for `dynamic_shapes`: PyTorch's `torch.export.Dim`.

    Dimensions with one name are equal. `Dim.DYNAMIC` and `Dim.AUTO` have none. The bounds are
    checked against the example; an ONNX file has no place for them.

    >>> (2 * tnn.onnx.Dim("length") + 1).name
    '2*length + 1'
    """

    name: str
    min: int | None = None
    max: int | None = None

    AUTO: ClassVar[Dim]
    DYNAMIC: ClassVar[Dim]
    STATIC: ClassVar[None] = None

    def __call__(self, min: int | None = None, max: int | None = None) -> Dim:
        return Dim(self.name, min, max)

    def __add__(self, count: int) -> Dim:
        return Dim(self.name and f"{self.name} + {count}")

    def __sub__(self, count: int) -> Dim:
        return Dim(self.name and f"{self.name} - {count}")

    def __mul__(self, count: int) -> Dim:
        inner = self.name if self.name.isidentifier() else f"({self.name})"
        return Dim(self.name and f"{count}*{inner}")

    __radd__, __rmul__ = __add__, __mul__


Dim.AUTO = Dim.DYNAMIC = Dim("")


def _axis(axis: Any, value: Value, what: str) -> int:
    rank = len(value.shape)
    if not isinstance(axis, int) or not -rank <= axis < rank:
        raise ValueError(f"export: {what} has {rank} dimensions, and so no axis {axis!r}")
    return axis % rank


def from_dynamic_axes(spec: Mapping[str, Any], named: Mapping[str, Value]) -> dict[str, Axes]:
    """`named` has the inputs and the outputs."""
    if not isinstance(spec, Mapping):
        raise TypeError(f"export: dynamic_axes must be a dict, not {type(spec).__name__}")
    found = {}
    for name, axes in spec.items():
        if name not in named:
            message = f"export: dynamic_axes names {name!r}, which is not among {list(named)}"
            warnings.warn(message, stacklevel=4)
            continue
        if not isinstance(axes, Mapping):
            if not isinstance(axes, list | tuple):
                raise TypeError(f"export: dynamic_axes[{name!r}] must be a dict or a list of axes")
            axes = {axis: f"{name}_dynamic_axes_{i}" for i, axis in enumerate(axes, 1)}
        found[name] = {_axis(axis, named[name], name): str(label) for axis, label in axes.items()}
    return found


def _leaf_specs(layout: Layout, spec: Any, what: str) -> Iterator[Any]:
    if layout.kind == "leaf" or spec is None or layout.kind == "constant":
        yield from (spec for _ in leaf_names(layout, ""))
        return
    if layout.kind == "dict" and isinstance(spec, Mapping) and set(spec) <= set(layout.keys):
        spec = [spec.get(key) for key in layout.keys]
    if not isinstance(spec, list | tuple) or len(spec) != len(layout.items):
        keys = list(layout.keys) or f"{len(layout.items)} items"
        raise ValueError(f"export: {what} must be laid out as the arguments, which have {keys}")
    for key, item, each in zip(layout.keys or range(len(spec)), layout.items, spec, strict=True):
        yield from _leaf_specs(item, each, f"{what}[{key!r}]")


def from_dynamic_shapes(
    spec: Any, parameters: Mapping[str, Layout], inputs: Sequence[Value]
) -> list[Axes]:
    """One entry for each input."""
    arguments = Layout("dict", tuple(parameters.values()), tuple(parameters))
    found = []
    for value, dims in zip(inputs, _leaf_specs(arguments, spec, "dynamic_shapes"), strict=True):
        if not isinstance(dims, Mapping | list | tuple | None):
            raise TypeError(
                f"export: dynamic_shapes needs a dict or a list of axes for {value.name}"
            )
        axes: Axes = {}
        for axis, dim in dims.items() if isinstance(dims, Mapping) else enumerate(dims or ()):
            axis = _axis(axis, value, value.name)
            size, dim = value.shape[axis], Dim(dim) if isinstance(dim, str) else dim
            if isinstance(dim, Dim) and (dim.min or 0) <= size <= (dim.max or size):
                axes[axis] = dim.name
            elif dim is not None and dim != size:
                raise ValueError(f"export: axis {axis} of {value.name} is {size}, and not {dim!r}")
        found.append(axes)
    return found
