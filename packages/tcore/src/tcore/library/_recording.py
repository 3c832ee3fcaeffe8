"""A custom op as one node of tautograd's graph, and as one step of a function transform."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tcore import Tensor, _plugins
from tcore.library._nests import Outline, tensors_of

if TYPE_CHECKING:
    from tcore.library._operators import OpOverload


class _Call:
    """A `Function` takes and returns flat tensors. This holds all else about one call."""

    def __init__(self, op: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.op, self.inputs, self.kwargs = op, Outline(args), kwargs
        self.outputs = Outline(None)

    def flatten(self, result: Any) -> tuple[Tensor, ...]:
        self.outputs = Outline(result)
        return tuple(tensors_of(result))

    def with_user_flags(self, ctx: Any, run: Callable[[], Any]) -> Any:
        """Run with a `needs_input_grad` that has the form of the op's own arguments."""
        flat = ctx.needs_input_grad
        nested = self.inputs.fill(flat[1:], blank=True)
        ctx.needs_input_grad = tuple(False if flag is None else flag for flag in nested)
        try:
            return run()
        finally:
            ctx.needs_input_grad = flat


def _forward(call: _Call, *tensors: Tensor) -> tuple[Tensor, ...]:
    return call.flatten(call.op.below_autograd(call.inputs.fill(tensors), call.kwargs))


def _setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    call = ctx._custom_call = inputs[0]
    if setup := call.op.rules.get("setup_context"):
        given = {"inputs": call.inputs.fill(inputs[1:]), "output": call.outputs.fill(output)}
        if call.kwargs:
            given["keyword_only_inputs"] = call.kwargs
        call.with_user_flags(ctx, lambda: setup(ctx, **given))


def _backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
    call: _Call = ctx._custom_call
    name, backward = call.op.name(), call.op.rules.get("backward")
    if backward is None:
        raise RuntimeError(f"{name}: it has no gradient; give it one with register_autograd")
    nested = call.outputs.fill(grads, blank=True)
    given = nested if isinstance(nested, tuple) else (nested,)
    found = call.with_user_flags(ctx, lambda: backward(ctx, *given))
    found = found if isinstance(found, tuple) else (found,)
    # A backward written for calls that leave the last defaults out gives fewer gradients.
    arguments = [each for each in call.op._schema.arguments if not each.kwarg_only]
    missing = arguments[len(found) :]
    if all(each.has_default_value() for each in missing):
        found += (None,) * len(missing)
    try:
        return (None, *call.inputs.pick(found))
    except ValueError:
        raise RuntimeError(
            f"{name}: its backward must return a gradient or None for each of its"
            f" {len(arguments)} positional arguments, and a list for a list of tensors"
        ) from None


def _vmap(info: Any, in_dims: tuple[Any, ...], call: _Call, *tensors: Tensor) -> Any:
    dims, args = call.inputs.fill(in_dims[1:], blank=True), call.inputs.fill(tensors)
    result, out_dims = call.op.rules["vmap"](info, dims, *args, **call.kwargs)
    return call.flatten(result), tuple(call.outputs.pick(out_dims))


def record(op: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if tensors_of(kwargs):
        raise NotImplementedError(f"{op.name()}: a keyword-only tensor cannot be differentiated")
    if op.function_class is None:
        methods = {"forward": _forward, "setup_context": _setup_context, "backward": _backward}
        if "vmap" in op.rules:
            methods["vmap"] = _vmap
        base = _plugins.require("tautograd", f"Differentiating {op.name()}").Function
        namespace: dict[str, Any] = {name: staticmethod(each) for name, each in methods.items()}  # type: ignore[arg-type]
        op.function_class = type(op.name(), (base,), namespace)
    call = _Call(op, args, kwargs)
    outputs = op.function_class.apply(call, *tensors_of(args))
    return call.outputs.fill(outputs)
