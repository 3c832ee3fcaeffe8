"""Signal processing."""

from tcore.signal import windows

__all__ = ["windows"]
