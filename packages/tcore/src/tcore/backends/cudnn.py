"""Flags for convolutions on the GPU. They are kept here, and tcuda reads them.

>>> with tcore.backends.cudnn.flags(enabled=True, deterministic=True):
...     tcore.backends.cudnn.deterministic
True
"""

import contextlib
from collections.abc import Iterator

from tcore import _plugins

enabled = True
benchmark = False
benchmark_limit: int | None = None
deterministic = False
allow_tf32 = True
fp32_precision = "none"


def version() -> int | None:
    """The version of cuDNN, or None if it is not installed."""
    backend = _plugins.find("tcuda")
    return None if backend is None else backend.cudnn_version()


def is_available() -> bool:
    """Whether cuDNN is installed."""
    return version() is not None


@contextlib.contextmanager
def flags(
    enabled: bool = False,
    benchmark: bool = False,
    benchmark_limit: int = 10,
    deterministic: bool = False,
    allow_tf32: bool = True,
    fp32_precision: str = "none",
) -> Iterator[None]:
    """Set every flag inside a ``with`` block."""
    wanted = dict(locals())
    previous = {name: globals()[name] for name in wanted}
    globals().update(wanted)
    try:
        yield
    finally:
        globals().update(previous)
