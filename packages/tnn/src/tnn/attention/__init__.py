"""Choosing how `scaled_dot_product_attention` is computed."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator, Sequence

from tcore.backends import cuda as _switches
from tnn.attention import bias as bias

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(enum.Enum):
    """`MATH` is the plain formula. The flash, efficient and cuDNN names all mean the tiled kernel.

    >>> tnn.attention.SDPBackend.MATH.value
    0
    """

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4

    def __int__(self) -> int:
        return self.value


_SWITCHES = {
    SDPBackend.MATH: (_switches.math_sdp_enabled, _switches.enable_math_sdp),
    SDPBackend.FLASH_ATTENTION: (_switches.flash_sdp_enabled, _switches.enable_flash_sdp),
    SDPBackend.EFFICIENT_ATTENTION: (
        _switches.mem_efficient_sdp_enabled,
        _switches.enable_mem_efficient_sdp,
    ),
    SDPBackend.CUDNN_ATTENTION: (_switches.cudnn_sdp_enabled, _switches.enable_cudnn_sdp),
}


def _enable_only(backends: Sequence[SDPBackend]) -> None:
    for backend, (_, enable) in _SWITCHES.items():
        enable(backend in backends)


@contextlib.contextmanager
def sdpa_kernel(
    backends: list[SDPBackend] | SDPBackend, set_priority: bool = False
) -> Iterator[None]:
    """Allow only these backends, in every thread. With `set_priority`, earlier ones are preferred.

    >>> with tnn.attention.sdpa_kernel(tnn.attention.SDPBackend.MATH):
    ...     tcore.backends.cuda.flash_sdp_enabled()
    False
    """
    allowed = [backends] if isinstance(backends, SDPBackend) else backends
    if not isinstance(allowed, list) or not all(isinstance(x, SDPBackend) for x in allowed):
        raise AssertionError(
            f"sdpa_kernel: needs an SDPBackend or a list of them, got {backends!r}"
        )
    if set_priority and SDPBackend.MATH in allowed:  # it takes every case, so leaves none over
        allowed = allowed[: allowed.index(SDPBackend.MATH) + 1]
    before = [backend for backend, (is_enabled, _) in _SWITCHES.items() if is_enabled()]
    _enable_only(allowed)
    try:
        yield
    finally:
        _enable_only(before)
