"""Calling several modules at once, each in a thread of its own."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import tcore
from tnn.parallel._nests import tensors_in
from tnn.parallel.scatter_gather import DeviceLike, as_device

__all__ = ["parallel_apply"]


def _with_this_threads_modes(
    module: Callable[..., Any], args: Any, kwargs: dict[str, Any], device: DeviceLike | None
) -> Callable[[], Any]:
    """The call, for another thread, with this one's stream, autocast and grad mode."""
    args = args if isinstance(args, (tuple, list)) else (args,)
    if device is None:
        device = next((tensor.device for tensor in tensors_in((args, kwargs))), "cpu")
    place = as_device(device)
    stream = tcore.cuda.current_stream(place) if place.type == "cuda" else None
    inference, grad = tcore.is_inference_mode_enabled(), tcore.is_grad_enabled()
    casts = {
        k: tcore.get_autocast_dtype(k) for k in ("cpu", "cuda") if tcore.is_autocast_enabled(k)
    }

    def call() -> Any:
        with contextlib.ExitStack() as modes:
            if stream is not None:
                modes.enter_context(tcore.cuda.device(place))
                modes.enter_context(tcore.cuda.stream(stream))
            for kind, dtype in casts.items():
                modes.enter_context(tcore.autocast(kind, dtype))
            modes.enter_context(tcore.inference_mode(inference))
            modes.enter_context(tcore.set_grad_enabled(grad))
            return module(*args, **kwargs)

    return call


def parallel_apply(
    modules: Sequence[Callable[..., Any]],
    inputs: Sequence[Any],
    kwargs_tup: Sequence[dict[str, Any]] | None = None,
    devices: Sequence[DeviceLike | None] | None = None,
) -> list[Any]:
    """Call each module on its arguments and keywords, with its device as the current one.

    >>> tnn.parallel.parallel_apply([tnn.ReLU(), tnn.Tanh()], [-tcore.ones(1), tcore.zeros(1)])
    [tensor([0.]), tensor([0.])]
    """
    kwargs_tup = [{}] * len(modules) if kwargs_tup is None else kwargs_tup
    devices = [None] * len(modules) if devices is None else devices
    if len({*(lengths := [len(modules), len(inputs), len(kwargs_tup), len(devices)])}) > 1:
        raise AssertionError(
            f"parallel_apply: needs as many modules, inputs, keywords and devices, got {lengths}"
        )
    calls = list(map(_with_this_threads_modes, modules, inputs, kwargs_tup, devices))
    if len(calls) < 2:
        return [call() for call in calls]
    with ThreadPoolExecutor(len(calls)) as pool:
        futures = [pool.submit(call) for call in calls]
    for index, future in enumerate(futures):
        if (error := future.exception()) is not None:
            error.add_note(f"in replica {index}")
    return [future.result() for future in futures]
