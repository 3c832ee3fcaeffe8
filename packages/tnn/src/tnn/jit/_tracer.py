"""The modes that turn each outermost call of a trace into nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tcore import Tensor, transforms
from tcore.modes import TorchDispatchMode
from tcore.overrides import TorchFunctionMode
from tnn.jit import _effects, _schema, _subscripts
from tnn.jit._graph import Node
from tnn.jit._recorder import Recorder, recording
from tnn.jit._sizes import plain

_REFLECTED = {
    **{"__rsub__": "sub.Tensor", "__rtruediv__": "div.Tensor", "__rfloordiv__": "floor_divide"},
    **{"__rmod__": "remainder.Tensor", "__rpow__": "pow.Scalar", "__rmatmul__": "matmul"},
    **{"__rlshift__": "bitwise_left_shift.Tensor", "__rrshift__": "bitwise_right_shift.Tensor"},
}
_FACTORY_OPTIONS = ("layout", "pin_memory", "requires_grad")


def _builtin(item: Any) -> Any:
    """NumPy's numbers as Python's."""
    if type(item) in (list, tuple):
        return type(item)(map(_builtin, item))
    return item.item() if type(item).__module__ == "numpy" and not item.shape else item


def _tensors_in(item: Any) -> list[Tensor]:
    if isinstance(item, list | tuple):
        return [tensor for each in item for tensor in _tensors_in(each)]
    return [item] if isinstance(item, Tensor) else []


class Watchman(TorchDispatchMode):
    """Refuses an op that went around the tracer, whose result would pass for a constant."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def __torch_dispatch__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        name = func.__name__.partition(".")[0]
        is_stray = self.recorder.is_active and name not in ("alias", "detach")  # these make twins
        if is_stray and any(map(self.recorder.is_variable, _tensors_in(args))):
            raise NotImplementedError(
                f"trace: {name} ran on a traced tensor where the trace cannot record it, as in a "
                "backward pass or with function modes turned off"
            )
        with recording(None):
            return func(*args, **(kwargs or {}))


class Tracer(TorchFunctionMode):
    """An op that `wanted` refuses is recorded as its parts, where `wanted` takes all of those."""

    def __init__(self, recorder: Recorder, wanted: Callable[[str], bool] | None = None) -> None:
        self.recorder, self.wanted = recorder, wanted

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        recorder, name, kwargs = self.recorder, getattr(func, "__name__", ""), kwargs or {}
        if not recorder.is_active:
            return func(*args, **kwargs)
        if transforms.is_transforming():
            raise NotImplementedError("trace: vmap, grad and forward mode cannot be traced")
        args, kwargs = _builtin(args), {key: _builtin(item) for key, item in kwargs.items()}
        if signatures := getattr(func, "signatures", ()):
            return self._call_op(func, signatures, args, kwargs)
        if hasattr(func, "overloadpacket") and hasattr(func, "_schema"):
            return self._call_custom(func, args, kwargs)
        if name == "__getitem__":
            return _subscripts.record_get(recorder, *args)
        if name == "__setitem__":
            return _subscripts.record_set(recorder, *args)
        if name in _REFLECTED:
            return recorder.call(_REFLECTED[name], args[1], args[0])
        if func in (tcore.tensor, tcore.as_tensor, tcore.asarray):
            return self._construct(func, args, kwargs)
        if name == "backward" or not hasattr(func, "__wrapped__"):
            raise NotImplementedError(f"trace: {name} cannot be traced")
        with self:  # a function in Python: what it calls is recorded
            return func.__wrapped__(*args, **kwargs)

    def _call_op(
        self,
        func: Callable[..., Any],
        signatures: Sequence[str],
        args: Sequence[Any],
        kwargs: dict[str, Any],
    ) -> Any:
        options = {key: kwargs[key] for key in _FACTORY_OPTIONS if key in kwargs}
        rest = {key: item for key, item in kwargs.items() if key not in options}
        with recording(None):
            found = _schema.match(signatures, args, rest, type(func) is type(Tensor.add))
            if found is None or options.get("layout") not in (None, tcore.strided):
                func(*plain(args), **plain(kwargs))
                raise NotImplementedError(f"trace: this call of {func.__name__} cannot be traced")
        result = self._in_parts(*found)
        result = self.recorder.run(*found) if result is None else result
        if options.get("requires_grad"):
            return self.recorder.call("prim::requires_grad", result)
        return result

    def _call_custom(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        with recording(None):
            positional, named = func._schema.bind(plain(args), plain(kwargs))
        op = _schema.from_library(func)
        complete = dict(zip(op.positions, (*positional, *named.values()), strict=True))
        complete.update(zip(op.positions, args, strict=False), **kwargs)
        return self.recorder.run(op, list(complete.values()))

    def _in_parts(self, op: _schema.Operator, args: Sequence[Any]) -> Any:
        """The result of a composite, recorded as what it calls; or None, with nothing recorded."""
        wanted, recorder = self.wanted, self.recorder
        if wanted is None or wanted(op.name) or op.returns in ("none", "bool"):
            return None
        whole, body = Node(op, recorder.argument(args), ()), op.dispatched.body
        if body is None or _effects.written(whole):
            return None
        with recorder.aside() as aside, self:
            try:
                result = body(*args)
            except Exception:  # the op itself then raises, under its own name
                return None
        if aside.reads_values or not all(wanted(node.op.name) for node in aside.steps):
            return None
        recorder.graph.steps += aside.steps
        return result

    def _construct(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        data = args[0] if args else kwargs.get("data", kwargs.get("obj"))
        with recording(None):
            made = func(*plain(args), **plain(kwargs))
        if isinstance(data, Tensor):
            if func is not tcore.tensor:
                with self:
                    return func.__wrapped__(*args, **kwargs)
            detached = self.recorder.call("detach", data)
            dtype, device = kwargs.get("dtype"), made.device if "device" in kwargs else None
            result = self.recorder.call("to.device", detached, device, dtype, copy=True)
        elif isinstance(data, list | tuple | int | float):
            result = _subscripts.record_data(self.recorder, data, made.dtype, made.device)
        else:
            return made
        return self.recorder.call("prim::requires_grad", result) if made.requires_grad else result
