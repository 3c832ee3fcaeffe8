"""Flags for the GPU's matrix products and attention. They are kept here, and tcuda reads them."""

from dataclasses import dataclass

from tcore import _plugins

__all__ = [
    "cudnn_sdp_enabled",
    "enable_cudnn_sdp",
    "enable_flash_sdp",
    "enable_math_sdp",
    "enable_mem_efficient_sdp",
    "flash_sdp_enabled",
    "is_built",
    "math_sdp_enabled",
    "matmul",
    "mem_efficient_sdp_enabled",
]


@dataclass(slots=True)
class _MatmulFlags:
    allow_tf32: bool = False
    allow_fp16_accumulation: bool = False
    allow_fp16_reduced_precision_reduction: bool = True
    allow_bf16_reduced_precision_reduction: bool = True
    _full_precision: str = "none"

    @property
    def fp32_precision(self) -> str:
        """Another spelling of `allow_tf32`: "tf32", or else "ieee" or "none"."""
        return "tf32" if self.allow_tf32 else self._full_precision

    @fp32_precision.setter
    def fp32_precision(self, precision: str) -> None:
        if precision not in ("tf32", "ieee", "none"):
            raise RuntimeError(f"fp32_precision: expected tf32, ieee or none, not {precision!r}")
        self.allow_tf32 = precision == "tf32"
        self._full_precision = "none" if precision == "none" else "ieee"


@dataclass(slots=True)
class _Switch:
    enabled: bool = True

    def get(self) -> bool:
        """Whether the GPU may use this attention kernel."""
        return self.enabled

    def set(self, enabled: bool) -> None:
        """Allow the GPU to use this attention kernel, or forbid it."""
        self.enabled = enabled


matmul = _MatmulFlags()

_cudnn, _flash, _math, _mem_efficient = _Switch(), _Switch(), _Switch(), _Switch()
cudnn_sdp_enabled, enable_cudnn_sdp = _cudnn.get, _cudnn.set
flash_sdp_enabled, enable_flash_sdp = _flash.get, _flash.set
math_sdp_enabled, enable_math_sdp = _math.get, _math.set
mem_efficient_sdp_enabled, enable_mem_efficient_sdp = _mem_efficient.get, _mem_efficient.set


def is_built() -> bool:
    """Whether tcuda is installed, whether or not the machine has a GPU."""
    return _plugins.find("tcuda") is not None
