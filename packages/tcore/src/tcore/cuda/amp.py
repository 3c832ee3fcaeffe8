"""The older spellings of `tcore.amp` for CUDA."""

import warnings
from collections.abc import Callable
from typing import Any

from tcore import _dtype, amp

__all__ = ["autocast", "custom_bwd", "custom_fwd"]


def _deprecated(name: str) -> None:
    message = f"cuda.amp.{name} is deprecated: use amp.{name} with device_type='cuda'"
    warnings.warn(message, FutureWarning, stacklevel=3)


class autocast(amp.autocast):
    """`tcore.autocast("cuda")`."""

    def __init__(
        self, enabled: bool = True, dtype: _dtype.dtype = _dtype.float16, cache_enabled: bool = True
    ) -> None:
        _deprecated("autocast")
        super().__init__("cuda", dtype, enabled, cache_enabled)


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, cast_inputs: _dtype.dtype | None = None
) -> Any:
    """`tcore.amp.custom_fwd` for CUDA."""
    _deprecated("custom_fwd")
    return amp.custom_fwd(fwd, device_type="cuda", cast_inputs=cast_inputs)


def custom_bwd(bwd: Callable[..., Any]) -> Any:
    """`tcore.amp.custom_bwd` for CUDA."""
    _deprecated("custom_bwd")
    return amp.custom_bwd(bwd, device_type="cuda")
