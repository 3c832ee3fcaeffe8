"""Carrying an exception, or the cause of a death, from a child process to its parent."""

from __future__ import annotations

import contextlib
import inspect
import pickle
import signal
import traceback
from typing import Any


class Failure:
    """An exception in a form that can always be pickled."""

    def __init__(self, error: BaseException, where: str) -> None:
        self.notes = [
            *map(str, getattr(error, "__notes__", ())),
            f"raised in {where}:\n{''.join(traceback.format_exception(error)).rstrip()}",
        ]
        self.text = traceback.format_exception_only(error)[0].rstrip()
        # The exception itself, and for when that cannot make the journey, its class and bases.
        self.candidates = []
        for candidate in (error, *type(error).__mro__):
            with contextlib.suppress(Exception):
                self.candidates.append(pickle.dumps(candidate))

    def rebuild(self) -> BaseException:
        error: BaseException = RuntimeError(self.text)
        for candidate in self.candidates:
            with contextlib.suppress(Exception):
                found: Any = pickle.loads(candidate)
                if inspect.isclass(found) and issubclass(found, Exception):
                    found = found.__new__(found)
                    found.args = (self.text,)
                if isinstance(found, Exception) and str(found) is not None:
                    error = found
                    break
        error.__notes__ = self.notes
        return error


def signal_name(exit_code: int) -> str | None:
    """The signal that ended a process, from its exit code as `multiprocessing` gives that."""
    if exit_code >= 0:
        return None
    try:
        return signal.Signals(-exit_code).name
    except ValueError:
        return f"signal {-exit_code}"


def describe_exit(exit_code: int) -> str:
    if (name := signal_name(exit_code)) is None:
        return f"exited with status {exit_code}"
    hint = ", which is how the system ends a process when memory runs out"
    return f"was killed by {name}{hint if name == 'SIGKILL' else ''}"
