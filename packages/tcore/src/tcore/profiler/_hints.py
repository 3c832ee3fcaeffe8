"""The lines under a table, which say how much time went to what a program can often avoid."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from tcore.profiler._events import FunctionEvent
from tcore.profiler._recording import Record

_COPIES = {f"aten::{name}" for name in ("copy_", "_to_copy", "_reshape_copy", "clone")}
_WAITS = {f"cuda{what}Synchronize" for what in ("Device", "Stream", "Event")}

_ADVICE = {
    "Loader": "Use more workers, or prepare the samples ahead of time.",
    "Device waits": "Call item(), cpu() and synchronize() less often.",
    "Copies": "Keep tensors on one device, and in one dtype and layout.",
    "Outside ops": "That is Python's time; larger batches spread it.",
}
_WORTH_ADVICE = 0.05  # of the recorded time


def _kind_of(event: FunctionEvent) -> str | None:
    if event.name.startswith("enumerate(DataLoader)"):
        return "Loader"
    if event.waits or event.name in _WAITS:
        return "Device waits"
    return "Copies" if event.name in _COPIES else None


def _is_work(event: FunctionEvent) -> bool:
    """Whether the event is the framework's own, as a user's label is not."""
    return not event.is_user_annotation or event.name.startswith(
        ("autograd::", "fused::", "Optimizer.")
    )


def _outermost_op(event: FunctionEvent) -> str:
    """The op that the user, or a step of backward, called."""
    while event.cpu_parent and not event.cpu_parent.is_user_annotation:
        event = event.cpu_parent
    return event.name


def hints(record: Record, as_time: Callable[[float], str]) -> list[str]:
    """Each moment counts once: a copy inside the loader is the loader's."""
    lost: dict[str, dict[str, float]] = {kind: defaultdict(float) for kind in _ADVICE}
    blamed: set[FunctionEvent | None] = set()
    working: set[FunctionEvent | None] = set()
    outside = record.duration
    for event in record.events:
        kind = _kind_of(event)
        if kind and event.cpu_parent not in blamed:
            lost[kind][_outermost_op(event)] += event.cpu_time_total
        if kind or event.cpu_parent in blamed:
            blamed.add(event)
        if event.cpu_parent in working:
            working.add(event)
        elif kind or _is_work(event):
            working.add(event)
            outside -= event.cpu_time_total
    lines = [f"Hints, as shares of the {as_time(record.duration)} recorded:"]
    for kind in ("Copies", "Device waits", "Loader", "Outside ops"):
        time = max(outside, 0) if kind == "Outside ops" else sum(lost[kind].values())
        share = time / record.duration if time else 0
        line = f"  {kind}: " + (f"{as_time(time)} ({share:.1%})" if time else "none")
        if time and kind in ("Copies", "Device waits"):
            line += f", most in {max(lost[kind], key=lost[kind].__getitem__)}"
        lines.append(f"{line}. {_ADVICE[kind]}" if share >= _WORTH_ADVICE else f"{line}.")
    return lines
