"""How anomaly mode finds the op that makes a NaN.

A dispatch mode notes the first op whose results have a NaN that its arguments lack. Formulas and
composites often make one and then mask it, so the note becomes an error only if the NaN is still
there when the step ends. A step is a public call, which a function mode sees, or a node's backward.
"""

from __future__ import annotations

import contextlib
import functools
import linecache
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple

from tautograd import _C, anomaly_mode
from tautograd._transforms.levels import Switch, layers_of
from tcore import Tensor
from tcore.modes import TorchDispatchMode, set_background_mode
from tcore.overrides import DisableTorchFunction, TorchFunctionMode

_LIBRARIES = ("tcore", "tautograd", "tnn")
_UNINITIALISED = re.compile(r"(new_)?empty(_like|_strided|_permuted)?")
Named = list[tuple[str, Any]]


class _State(threading.local):
    def __init__(self) -> None:
        self.watching = False
        self.steps: list[_Step] = []


_state = _State()


@contextlib.contextmanager
def _unwatched() -> Iterator[None]:
    before, _state.watching = _state.watching, False
    try:
        with Switch(None, keep_gradients=False), DisableTorchFunction():
            yield
    finally:
        _state.watching = before


def _leaves(value: object) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _is_readable(value: object) -> bool:
    return isinstance(value, Tensor) and value.device.type != "meta"


def _count_nans(value: object) -> int:
    count = 0
    with _unwatched():
        for item in _leaves(value):
            if isinstance(item, float | complex):
                count += item != item
            elif _is_readable(item) and (item.is_floating_point() or item.is_complex()):
                *_, whole_batch = layers_of(item)
                count += int(whole_batch.isnan().sum())
    return count


def _describe(tensor: Tensor) -> str:
    text = f"{str(tensor.dtype).rpartition('.')[2]} {tuple(tensor.shape)}"
    if not _is_readable(tensor) or tensor.numel() == 0:
        return text
    *_, tensor = layers_of(tensor)
    with _unwatched():
        if tensor.is_complex():
            text, tensor = f"{text}, magnitudes", tensor.abs()
        else:
            text += ","
        low, high = tensor.min().item(), tensor.max().item()
        return f"{text} from {low:g} to {high:g}"


def _describe_inputs(named: Named) -> list[str]:
    lines = []
    for name, value in named:
        items = list(_leaves(value))
        for i, item in enumerate(items):
            label = f"{name}[{i}]" if len(items) > 1 else name
            if isinstance(item, Tensor):
                lines.append(f"  {label}: {_describe(item)}")
            elif isinstance(item, float | complex) or (type(item) is int and item is value):
                lines.append(f"  {label}: {item:g}")
    return lines


def _users_line() -> str:
    """The innermost line on the stack that is not one of these packages' own."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    if frame is None:
        return "an unknown line"
    file, number = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(file, number, frame.f_globals).strip()
    return f"{file}:{number}: {source}" if source else f"{file}:{number}"


class _Step:
    """A public call or a node's backward, from its start until `close`."""

    def __init__(self) -> None:
        self.suspect: tuple[str, list[str]] | None = None  # an op, and what to say of it
        _state.steps.append(self)

    def close(self) -> None:
        _state.steps.pop()

    def report(self, caller: str | None = None) -> str:
        assert self.suspect is not None
        op, (first, *rest) = self.suspect
        subject = f"{op}:" if caller in (None, op) else f"{caller}: its op {op}"
        return "\n".join([f"{subject} {first}", *rest])


class _Signature(NamedTuple):
    name: str
    arguments: list[str]
    written: list[str]
    is_view: bool


@functools.cache
def _signature(op: Any) -> _Signature:
    text = op.signatures[0]
    head, _, results = text.partition(" -> ")
    name, _, inside = head.partition("(")
    declared = re.findall(r"(\S+) (\w+)(?:=(?:\[.*?\]|[^,]*))?(?:, |\)$)", inside)
    written = [argument for kind, argument in declared if "!" in kind]
    is_view = "Tensor(" in results and not written
    return _Signature(name.partition(".")[0], [pair[1] for pair in declared], written, is_view)


def _copies(value: Any) -> Any:
    with _unwatched():
        return [x.clone() if isinstance(x, Tensor) else x for x in _leaves(value)]


class _OpWatch(TorchDispatchMode):
    def __torch_dispatch__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        signature = _signature(func)
        if not _state.watching or types or signature.is_view or signature.name == "resize_":
            return func(*args, **kwargs)
        if _UNINITIALISED.fullmatch(signature.name):  # what it held would hide or mimic a fault
            return func(*args, **kwargs).zero_()
        named = [*zip(signature.arguments, args, strict=False), *kwargs.items()]
        written = [value for name, value in named if name in signature.written]
        inputs = [
            (name, _copies(value) if name in signature.written else value)
            for name, value in named
            if not (name in kwargs and name in signature.written)  # out= is not read
        ]
        result = func(*args, **kwargs)
        made = written or result
        if (count := _count_nans(made)) and not _count_nans([value for _, value in inputs]):
            total = sum(x.numel() for x in _leaves(made) if isinstance(x, Tensor)) or 1
            lines = [f"made nan values in {count} of {total} elements", *_describe_inputs(inputs)]
            _accuse(signature.name, lines)
        return result


def _accuse(op: str, lines: list[str]) -> None:
    if not _state.steps:
        raise RuntimeError("\n".join([f"{op}: {lines[0]}", *lines[1:], f"  at {_users_line()}"]))
    step = _state.steps[-1]
    step.suspect = step.suspect or (op, lines)


class _CallWatch(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if not _state.watching or _state.steps:
            return func(*args, **(kwargs or {}))
        step = _Step()
        try:
            result = func(*args, **(kwargs or {}))
        finally:
            step.close()
        if step.suspect and (result is None or _count_nans(result)):
            name = getattr(func, "__name__", "").partition(".")[0]
            caller = None if name.startswith("__") else name or None
            raise RuntimeError(f"{step.report(caller)}\n  at {_users_line()}")
        return result


class _BackwardStep(_Step):
    """The engine calls `end` or `fail`."""

    def __init__(self, site: _Site, node: str, grads: Iterable[Tensor | None]) -> None:
        self.node = node
        self.origin = f"  during {node}, for the op at {site.line}{site.scope}"
        self.was_clean = _state.watching and not _count_nans(grads)
        super().__init__()

    def fail(self, error: BaseException) -> None:
        self.close()
        error.add_note(self.origin)

    def end(self, results: Iterable[Tensor | None]) -> None:
        self.close()
        if not (self.suspect or self.was_clean) or not _count_nans(results):
            return
        found = self.report() if self.suspect else f"{self.node}: {_FROM_ELSEWHERE}"
        raise RuntimeError(f"{found}\n{self.origin}")


_FROM_ELSEWHERE = "returned nan values that no op made: they were in a saved tensor, or other data"


class _Site:
    """Where the op of a node was called."""

    def __init__(self) -> None:
        self.line = _users_line()
        scopes = filter(None, (describe() for describe in anomaly_mode.scope_describers))
        self.scope = "".join(f"\n  in {scope}" for scope in scopes)

    def begin(self, node: str, grads: Iterable[Tensor | None]) -> _BackwardStep:
        return _BackwardStep(self, node, grads)


_MODES = _OpWatch(), _CallWatch()


def install(notes_sites: bool, watches: bool) -> None:
    _C.set_site_maker(_Site if notes_sites else None)
    _state.watching = watches
    for mode in _MODES:
        set_background_mode(mode, watches)
