"""Trading time for memory: running a function again in backward, in place of saving its tensors."""

from __future__ import annotations

import contextlib
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

import tcore
from tautograd import _C
from tautograd.engine import backward
from tautograd.function import Function
from tautograd.graph import saved_tensors_hooks
from tcore import Tensor, transforms
from tcore.modes import TorchDispatchMode

__all__ = [
    "CheckpointError",
    "CheckpointFunction",
    "checkpoint",
    "checkpoint_sequential",
    "detach_variable",
    "get_device_states",
    "noop_context_fn",
    "set_checkpoint_debug_enabled",
    "set_checkpoint_early_stop",
    "set_device_states",
]

Context = AbstractContextManager[Any]


class CheckpointError(RuntimeError):
    """The second run of a checkpointed function did not save what the first did."""


class _Settings(threading.local):
    early_stop: bool | None = None
    debug: bool | None = None


_settings = _Settings()


@contextlib.contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    """Override `early_stop` for each call of `checkpoint` in this block."""
    before, _settings.early_stop = _settings.early_stop, enable
    try:
        yield
    finally:
        _settings.early_stop = before


@contextlib.contextmanager
def set_checkpoint_debug_enabled(enabled: bool | None) -> Iterator[None]:
    """Override `debug` for each call of `checkpoint` in this block, unless `enabled` is None."""
    before, _settings.debug = _settings.debug, enabled
    try:
        yield
    finally:
        _settings.debug = before


class _Trace(TorchDispatchMode):
    """Lists the ops of the latest run under it."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def __enter__(self) -> Self:
        self.lines.clear()
        return super().__enter__()

    def __torch_dispatch__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        tensors = [f"{x.dtype}{list(x.shape)}" for x in args if isinstance(x, Tensor)]
        self.lines.append(f"  {func}({', '.join(tensors)})")
        return func(*args, **(kwargs or {}))


def noop_context_fn() -> tuple[Context, Context]:
    """The default `context_fn`: no context for either run."""
    return contextlib.nullcontext(), contextlib.nullcontext()


def detach_variable(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Replace each tensor by a leaf over the same memory, which requires a gradient if it does."""
    if not isinstance(inputs, tuple):
        raise RuntimeError(f"detach_variable: expected a tuple, got a {type(inputs).__name__}")
    return tuple(
        x.detach().requires_grad_(x.requires_grad) if isinstance(x, Tensor) else x for x in inputs
    )


def get_device_states(*args: object) -> tuple[list[int], list[Tensor]]:
    """The GPUs that these arguments are on, and the state of each one's generator."""
    devices = [x.device for x in args if isinstance(x, Tensor)]
    gpus = sorted({device.index or 0 for device in devices if device.type == "cuda"})
    return gpus, [tcore.cuda.get_rng_state(gpu) for gpu in gpus]


def set_device_states(devices: Sequence[int], states: Sequence[Tensor]) -> None:
    """Restore what `get_device_states` returned."""
    for gpu, state in zip(devices, states, strict=True):
        tcore.cuda.set_rng_state(state, gpu)


class _Surroundings:
    """What the first run depended on besides its arguments."""

    def __init__(self, args: Iterable[object], preserve_rng_state: bool) -> None:
        self.cpu_state = tcore.get_rng_state() if preserve_rng_state else None
        self.gpus, self.gpu_states = get_device_states(*args)
        self.autocast = tcore.amp.snapshot()

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        with tcore.random.fork_rng(self.gpus, self.cpu_state is not None), tcore.enable_grad():
            if self.cpu_state is not None:
                tcore.set_rng_state(self.cpu_state)
                set_device_states(self.gpus, self.gpu_states)
            with self.autocast():
                yield


def _save_arguments(ctx: Any, args: Sequence[Any]) -> None:
    ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in args))
    ctx.others = [None if isinstance(x, Tensor) else x for x in args]


def _saved_arguments(ctx: Any) -> tuple[Any, ...]:
    pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
    return tuple(other if tensor is None else tensor for tensor, other in pairs)


class CheckpointFunction(Function):
    """The reentrant kind: one node, whose backward runs the function and a pass of its own."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], preserve_rng: bool, *args: Any) -> Any:
        ctx.function = function
        ctx.surroundings = _Surroundings(args, preserve_rng)
        _save_arguments(ctx, args)
        versions = [(x, x._version) for x in args if isinstance(x, Tensor)]
        output = function(*args)
        ctx.wrote_argument = any(x._version != version for x, version in versions)
        return output

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if _C.pass_has_inputs():
            raise RuntimeError(
                "checkpoint: use_reentrant=True works with neither grad() nor backward(inputs=...):"
                " pass use_reentrant=False"
            )
        if ctx.wrote_argument:
            raise RuntimeError(
                "checkpoint: the function modified an argument inplace, so it cannot be run again:"
                " change a clone instead"
            )
        if tcore.is_grad_enabled():
            raise RuntimeError(
                "checkpoint: use_reentrant=True has no second derivative, so it does not work with"
                " create_graph=True: pass use_reentrant=False"
            )
        args = detach_variable(_saved_arguments(ctx))
        with ctx.surroundings.restored():
            output = ctx.function(*args)
        outputs = output if isinstance(output, tuple) else (output,)
        pairs = zip(outputs, grads, strict=True)
        tracked = [(y, grad) for y, grad in pairs if isinstance(y, Tensor) and y.requires_grad]
        if not tracked:
            raise RuntimeError("checkpoint: no output of the function requires a gradient")
        backward([y for y, _ in tracked], [grad for _, grad in tracked])
        return None, None, *(x.grad if isinstance(x, Tensor) else None for x in args)


class _HoldArguments(Function):
    """A node in no graph. Saving through it brings version checks, and any enclosing hooks."""

    @staticmethod
    def forward(ctx: Any, anchor: Tensor, args: Sequence[Any]) -> Any:
        _save_arguments(ctx, args)
        return anchor.detach()


class _Enough(BaseException):
    """Ends a second run early. It is no Exception, so that the function's handlers let it pass."""


class _Slot:
    """Stands in the graph for one saved tensor. It holds that from the second run until its use."""

    __slots__ = ("__weakref__", "facts", "tensor", "version")

    def __init__(self, tensor: Tensor) -> None:
        self.facts = _facts(tensor)
        self.tensor: Tensor | None = None
        self.version = 0


def _facts(tensor: Tensor) -> tuple[object, ...]:
    return tuple(tensor.shape), tensor.dtype, tensor.device


class _Region:
    """One call of the non-reentrant kind. Its graph is the ordinary one, with slots for tensors."""

    def __init__(
        self,
        run: Callable[..., object],
        args: Sequence[Any],
        surroundings: _Surroundings,
        checks_facts: bool,
        early_stop: bool,
    ) -> None:
        self.run = run
        self.arguments = _HoldArguments.apply(tcore.empty(0, requires_grad=True), args).grad_fn
        self.surroundings = surroundings
        self.checks_facts = checks_facts
        self.early_stop = early_stop
        self.traces: dict[str, _Trace] = {}
        self.finished = False
        self.slots: list[weakref.ref[_Slot] | None] = []
        self.lock = threading.RLock()

    def pack(self, tensor: Tensor) -> Tensor | _Slot:
        # A parameter is alive anyway, and kept as itself it still has its version checked.
        if tensor.requires_grad:
            self.slots.append(None)
            return tensor
        slot = _Slot(tensor)
        self.slots.append(weakref.ref(slot))
        return slot

    def unpack(self, slot: Tensor | _Slot) -> Tensor:
        if isinstance(slot, Tensor):
            return slot
        with self.lock:
            if slot.tensor is None:
                self.recompute()
            tensor, slot.tensor = slot.tensor, None
        assert tensor is not None
        if tensor._version != slot.version:
            raise RuntimeError(
                f"checkpoint: a tensor of shape {tuple(tensor.shape)} that backward needs has been"
                " modified by an inplace operation: use the out-of-place op, or change a clone"
            )
        return tensor

    def mismatch(self, message: str) -> CheckpointError:
        lines = [message]
        for which, trace in self.traces.items():
            lines += [f"The ops of the {which} run:", *trace.lines]
        return CheckpointError("\n".join(lines))

    def recompute(self) -> None:
        slots = [None if ref is None else ref() for ref in self.slots]
        stops = self.early_stop or not self.finished
        while stops and slots[-1] is None:
            slots.pop()
        found: list[tuple[Tensor, int]] = []

        def collect(tensor: Tensor) -> Tensor:
            found.append((tensor, tensor._version))
            if stops and len(found) >= len(slots):
                raise _Enough
            return tensor

        args = _saved_arguments(self.arguments)
        hooks = saved_tensors_hooks(collect, lambda tensor: tensor)
        with self.surroundings.restored(), hooks, contextlib.suppress(_Enough):
            self.run(*args)
        if len(found) < len(slots) or (len(found) > len(slots) and not stops):
            raise self.mismatch(
                f"checkpoint: the function saved {len(self.slots)} tensors when it first ran, and"
                f" {len(found)} when it ran again: it must do the same both times"
            )
        for i, (slot, (tensor, _)) in enumerate(zip(slots, found, strict=False)):
            if slot is not None and self.checks_facts and _facts(tensor) != slot.facts:
                raise self.mismatch(
                    f"checkpoint: saved tensor {i} was {slot.facts} when the function first ran,"
                    f" and {_facts(tensor)} when it ran again: it must do the same both times"
                )
        for slot, pair in zip(slots, found, strict=False):
            if slot is not None:
                slot.tensor, slot.version = pair
        found.clear()


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], tuple[Context, Context]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Return `function(*args, **kwargs)`, saving only the arguments; backward runs it again.

    Pass `use_reentrant=False`. The older kind, which is the default, takes no keyword arguments,
    works only with a plain `backward()`, and needs an argument that requires a gradient.

    With `preserve_rng_state` the second run draws the same random numbers, and with `early_stop`
    it ends at the last tensor that is needed. `context_fn` returns a context for each run.
    Unless `determinism_check` is "none", both must save the same shapes, dtypes and devices.
    If they do not, `debug` lists the ops of both runs in the error.

    >>> from tautograd.checkpoint import checkpoint
    >>> x = tcore.zeros(2, requires_grad=True)
    >>> y = checkpoint(lambda x: x.sin().exp(), x, use_reentrant=False)
    >>> tautograd.grad(y.sum(), x)
    (tensor([1., 1.]),)
    """
    if transforms.is_transforming():
        raise NotImplementedError(
            "checkpoint: it does not work inside a transform or a dual level: put it around one"
        )
    if use_reentrant is None:
        warnings.warn(
            "checkpoint: pass use_reentrant. It defaults to True, but False is the better choice.",
            stacklevel=2,
        )
    if use_reentrant or use_reentrant is None:
        refused = [*kwargs, *["debug"] * debug]
        refused += ["context_fn"] * (context_fn is not noop_context_fn)
        if refused:
            raise ValueError(
                f"checkpoint: {', '.join(refused)} can only go with use_reentrant=False"
            )
        if not any(isinstance(x, Tensor) and x.requires_grad for x in args):
            warnings.warn(
                "checkpoint: no argument requires a gradient, so with use_reentrant=True nothing"
                " inside the function gets one.",
                stacklevel=2,
            )
        return CheckpointFunction.apply(function, preserve_rng_state, *args)

    debug = debug if _settings.debug is None else _settings.debug
    if debug and context_fn is not noop_context_fn:
        raise ValueError("checkpoint: debug=True cannot go with a context_fn")
    if determinism_check not in ("default", "none"):
        raise ValueError(
            f"checkpoint: determinism_check must be 'default' or 'none', got {determinism_check!r}"
        )
    traces = {"first": _Trace(), "second": _Trace()} if debug else {}
    first, second = traces.values() or context_fn()
    if not tcore.is_grad_enabled():
        with first:
            return function(*args, **kwargs)

    def run_again(*args: Any) -> None:
        with second:
            function(*args, **kwargs)

    surroundings = _Surroundings((*args, *kwargs.values()), preserve_rng_state)
    stops = early_stop if _settings.early_stop is None else _settings.early_stop
    region = _Region(run_again, args, surroundings, determinism_check == "default", stops)
    region.traces = traces
    with saved_tensors_hooks(region.pack, region.unpack), first:
        output = function(*args, **kwargs)
    region.finished = True
    return output


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Apply `functions` in turn, as `segments` runs of which all but the last are checkpointed.

    >>> from tautograd.checkpoint import checkpoint_sequential
    >>> x = tcore.zeros(1, requires_grad=True)
    >>> y = checkpoint_sequential([tcore.sin, tcore.tanh, tcore.exp], 3, x, use_reentrant=False)
    >>> tautograd.grad(y, x)
    (tensor([1.]),)
    """
    steps = list(functions)
    if not 1 <= segments <= len(steps):
        raise ValueError(
            f"checkpoint_sequential: segments must be from 1 to {len(steps)}, got {segments}"
        )

    def chain(value: Any, start: int, end: int) -> Any:
        for step in steps[start:end]:
            value = step(value)
        return value

    size = len(steps) // segments
    last = size * (segments - 1)
    for start in range(0, last, size):
        input = checkpoint(
            chain,
            *(input, start, start + size),
            use_reentrant=use_reentrant,
            preserve_rng_state=preserve_rng_state,
        )
    return chain(input, last, len(steps))
