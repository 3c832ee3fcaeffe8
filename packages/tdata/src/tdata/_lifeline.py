"""Ending a child process when its parent has died."""

from __future__ import annotations

import fcntl
import os
import select
import threading


def signal_when_closed(descriptor: int, number: int) -> None:
    """Send this process a signal once nobody can write to the pipe that `descriptor` reads."""
    closed = select.poll()
    closed.register(descriptor, select.POLLIN)

    def watch(milliseconds: int | None) -> None:
        if closed.poll(milliseconds):
            os.kill(os.getpid(), number)

    if hasattr(fcntl, "F_SETSIG"):
        # The kernel does the watching, so this works even if the process is stuck in native code.
        fcntl.fcntl(descriptor, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, number)
        fcntl.fcntl(descriptor, fcntl.F_SETFL, fcntl.fcntl(descriptor, fcntl.F_GETFL) | os.O_ASYNC)
        watch(0)
    else:
        threading.Thread(target=watch, args=(None,), daemon=True).start()
