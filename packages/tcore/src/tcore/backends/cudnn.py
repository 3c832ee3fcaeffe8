"""Flags for convolutions on the GPU. They are kept here, and tcuda reads them.

>>> with tcore.backends.cudnn.flags(enabled=True, deterministic=True):
...     tcore.backends.cudnn.deterministic
True
"""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace

from tcore import _plugins

enabled = True
benchmark = False
benchmark_limit: int | None = None
deterministic = False
allow_tf32 = True
# "ieee" or "tf32" overrides `allow_tf32`, and that of `conv` overrides both.
fp32_precision = "none"
conv = SimpleNamespace(fp32_precision="none")

# In the order of cuDNN's enumerations.
_ALGORITHMS = {
    "forward": "implicit_gemm implicit_precomp_gemm gemm direct fft fft_tiling winograd"
    " winograd_nonfused",
    "backward_data": "0 1 fft fft_tiling winograd winograd_nonfused",
    "backward_filter": "0 1 fft 3 winograd winograd_nonfused fft_tiling",
}
_pinned = 0  # a byte for each pass: zero, or one more than the number of its algorithm


def version() -> int | None:
    """The version of cuDNN, or None if it is not installed."""
    backend = _plugins.find("tcuda")
    return None if backend is None else backend.cudnn_version()


def is_available() -> bool:
    """Whether cuDNN is installed."""
    return version() is not None


@contextlib.contextmanager
def _changed(wanted: dict[str, object]) -> Iterator[None]:
    previous = {name: globals()[name] for name in wanted}
    globals().update(wanted)
    try:
        yield
    finally:
        globals().update(previous)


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
    with _changed(dict(locals())):
        yield


@contextlib.contextmanager
def algorithms(
    forward: str | None = None, backward_data: str | None = None, backward_filter: str | None = None
) -> Iterator[None]:
    """Pin cuDNN's algorithm for some passes inside a ``with`` block, in every thread.

    The names are the ends of cuDNN's own, in lower case. A transposed convolution runs as
    ``backward_data``. A convolution on a GPU raises if it cannot use the pinned algorithm.

    >>> with tcore.backends.cudnn.algorithms(forward="implicit_gemm", backward_filter="1"):
    ...     pass
    """
    pinned = bytearray(_pinned.to_bytes(3, "little"))
    chosen = (forward, backward_data, backward_filter)
    for place, ((which, known), name) in enumerate(zip(_ALGORITHMS.items(), chosen, strict=True)):
        if name is None:
            continue
        if name not in known.split():
            raise ValueError(f"algorithms: {which} is {name!r}, but must be one of {known.split()}")
        pinned[place] = known.split().index(name) + 1
    with _changed({"_pinned": int.from_bytes(pinned, "little")}):
        yield
