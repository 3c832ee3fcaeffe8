"""The older spelling of `tcore.autocast("cpu")`."""

import warnings

from tcore import _dtype, amp

__all__ = ["autocast"]


class autocast(amp.autocast):
    """`tcore.autocast("cpu")`."""

    def __init__(
        self,
        enabled: bool = True,
        dtype: _dtype.dtype = _dtype.bfloat16,
        cache_enabled: bool = True,
    ) -> None:
        warnings.warn("cpu.amp.autocast is deprecated: use autocast('cpu')", FutureWarning, 2)
        super().__init__("cpu", dtype, enabled, cache_enabled)
