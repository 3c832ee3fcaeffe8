"""Custom ops and their namespaces. A call takes the same steps as one of a built-in op."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import tcore
from tcore import _C, Tensor, _override_dispatch
from tcore.amp import suspended
from tcore.library._nests import tensors_of
from tcore.library._recording import record
from tcore.library._schema import Schema
from tcore.overrides import DisableTorchFunction


class OpOverload:
    """One overload of a custom op: `ops.<namespace>.<name>.<overload>`.

    `rules` holds all that is registered for it. Kernels are under the type of their device, or
    "default". The other keys are "composite", "fake", "backward", "setup_context", "vmap",
    "autograd", "autograd <device>", "autocast <device>", and classes with `__torch_dispatch__`.
    """

    _schema: Schema

    def __init__(self, packet: OpOverloadPacket, overload: str) -> None:
        self.overloadpacket, self._overloadname = packet, overload
        self.namespace = packet.namespace
        self.__name__ = f"{packet.__name__}.{overload}"
        self.rules: dict[Any, Callable[..., Any]] = {}
        self.tags: list[object] = []
        self.is_opaque = False  # made by `custom_op`: autograd never looks inside its kernels
        self.function_class: Any = None

    def name(self) -> str:
        return f"{self.namespace}::{self.__name__.removesuffix('.default')}"

    def __repr__(self) -> str:
        return f"{self.namespace}.{self.__name__}"

    def __reduce__(self) -> tuple[Any, ...]:
        return find_overload, (self.name(),)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if _C.is_overridden((*args, *kwargs.values())):
            return _override_dispatch.call_function(self, args, kwargs)
        return self.run(*self._schema.bind(args, kwargs))

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors = tensors_of((args, kwargs))
        device, rules = self._device_type(tensors, args, kwargs), self.rules
        if (casting := rules.get(f"autocast {device}")) and tcore.is_autocast_enabled(device):
            with suspended():
                return casting(*args, **kwargs)
        if "composite" in rules and not rules.keys() & {device, "backward"}:
            return rules["composite"](*args, **kwargs)
        needs_grad = _C.is_grad_enabled() and any(x.requires_grad for x in tensors)
        if needs_grad and (own := rules.get(f"autograd {device}", rules.get("autograd"))):
            return own(*args, **kwargs)
        if needs_grad and any(x.requires_grad for x in self.written(args, kwargs)):
            raise RuntimeError(
                f"{self.name()}: it writes to a tensor that requires a gradient; call it under"
                " no_grad, or have it return a new tensor"
            )
        if self.is_opaque or rules.keys() & {"backward", "vmap"}:
            if needs_grad or _C.is_transforming() or any(map(_C.is_marked, tensors)):
                return record(self, args, kwargs)
            with tcore.no_grad():
                return self.below_autograd(args, kwargs)
        return self.below_autograd(args, kwargs)

    def below_autograd(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors, modes = tensors_of((args, kwargs)), _override_dispatch.stacks.dispatch_modes
        plain = _override_dispatch.disabled_override
        dense = (x for x in tensors if x.layout is tcore.strided)
        handlers = [x for x in dense if type(x).__torch_dispatch__ is not plain]
        if not (modes or handlers):
            return self._execute(tensors, args, kwargs)
        first = modes[-1] if modes else handlers[0]
        with DisableTorchFunction():
            if (rule := self.rules.get(type(first))) is None:
                return _override_dispatch.call_op(self, args, kwargs)
            classes = tuple(map(type, handlers))
            if not modes:
                return rule(type(first), self, classes, args, kwargs)
            _override_dispatch.pop_dispatch_mode()
            try:
                return rule(first, self, classes, args, kwargs)
            finally:
                _override_dispatch.push_dispatch_mode(first)

    def written(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
        if not self._schema.is_mutable:
            return []
        pairs = zip(self._schema.arguments, (*args, *kwargs.values()), strict=True)
        return tensors_of([value for argument, value in pairs if argument.is_write])

    def _execute(self, tensors: list[Tensor], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        device = self._device_type(tensors, args, kwargs)
        keys = [device, "fake"] if device == "meta" else [device]
        if device != "meta" or not self.is_opaque:
            keys += ["default", "composite"]
        kernel = next((self.rules[key] for key in keys if key in self.rules), None)
        if kernel is None and device == "meta" and not self._schema.returns:
            return None
        if kernel is None:
            how = "register_fake" if device == "meta" else "register_kernel"
            raise NotImplementedError(f"{self.name()}: it has no kernel for {device}; use {how}")
        result = self._schema.check_result(kernel(*args, **kwargs))
        for tensor in self.written(args, kwargs):
            # A kernel that writes through a pointer counts no version; a write of nothing does.
            if tensor.layout is tcore.strided:
                tensor.detach().as_strided((0,), (1,)).zero_()
        if self.is_opaque and device != "meta" and shares_memory(tensors_of(result), tensors):
            raise RuntimeError(
                f"{self.name()}: a result shares memory with an argument or with another result;"
                " return a clone"
            )
        return result

    @staticmethod
    def _device_type(tensors: list[Tensor], args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        given = [x for x in (*args, *kwargs.values()) if isinstance(x, tcore.device)]
        kinds = {device.type for device in [x.device for x in tensors] or given}
        return "meta" if "meta" in kinds else "cuda" if "cuda" in kinds else "cpu"


def shares_memory(results: list[Tensor], arguments: list[Tensor]) -> bool:
    def storages(tensors: list[Tensor]) -> list[int]:
        filled = (x for x in tensors if x.layout is tcore.strided and x.numel())
        return [x.untyped_storage()._cdata for x in filled]

    fresh = storages(results)
    return len(set(fresh) - set(storages(arguments))) < len(fresh)


class OpOverloadPacket:
    """The overloads of one name. A call goes to the first whose schema fits."""

    def __init__(self, namespace: str, name: str) -> None:
        self.namespace, self.__name__ = namespace, name
        self._qualified_op_name = f"{namespace}::{name}"
        self._all: dict[str, OpOverload] = {}  # rules can be registered before the schema

    def overloads(self) -> list[str]:
        return [name for name, op in self._all.items() if hasattr(op, "_schema")]

    def __getattr__(self, name: str) -> OpOverload:
        if name.startswith("__") or name not in self.overloads():
            raise AttributeError(f"the op {self} has no overload {name!r}")
        return self._all[name]

    def __repr__(self) -> str:
        return f"{self.namespace}.{self.__name__}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _find_packet, (self.namespace, self.__name__)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if _C.is_overridden((*args, *kwargs.values())):
            return _override_dispatch.call_function(self, args, kwargs)
        causes = []
        for name in self.overloads():
            try:
                bound = self._all[name]._schema.bind(args, kwargs)
            except RuntimeError as error:
                causes.append(str(error))
            else:
                return self._all[name].run(*bound)
        raise RuntimeError("\n".join(causes) or f"{self}: its library has been destroyed")


_packets: dict[tuple[str, str], OpOverloadPacket] = {}


def _find_packet(namespace: str, name: str) -> OpOverloadPacket:
    return _packets.setdefault((namespace, name), OpOverloadPacket(namespace, name))


def find_overload(qualname: str) -> OpOverload:
    """The op `namespace::name.overload`, which need not be defined yet."""
    if not (match := re.fullmatch(r"(\w+)::(\w+)(?:\.(\w+))?", qualname)):
        raise ValueError(f"library: an op is named 'namespace::name', not {qualname!r}")
    if match[1] == "aten":
        raise NotImplementedError(f"library: {qualname} is built in and cannot be changed")
    packet, overload = _find_packet(match[1], match[2]), match[3] or "default"
    return packet._all.setdefault(overload, OpOverload(packet, overload))


class Namespace:
    """The ops that are defined under one name."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> OpOverloadPacket:
        namespace = vars(self).get("__name__", "")
        if (packet := _packets.get((namespace, name))) is None or not packet.overloads():
            raise AttributeError(f"no op {namespace}::{name} is defined")
        return packet

    def __dir__(self) -> list[str]:
        own = (name for space, name in _packets if space == self.__name__)
        return [name for name in own if hasattr(self, name)]


class Namespaces:
    """`ops.<namespace>`, for any name."""

    def __getattr__(self, name: str) -> Namespace:
        if name.startswith("__"):
            raise AttributeError(f"{name!r} is not a namespace of ops")
        found: Namespace = vars(self).setdefault(name, Namespace(name))
        return found


ops = Namespaces()
