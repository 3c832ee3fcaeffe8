"""The CPU, with the queries of `tcore.cuda` that device-independent code makes."""

from tcore.cpu import amp

__all__ = ["amp", "current_device", "device_count", "is_available", "set_device", "synchronize"]


def is_available() -> bool:
    """Always true."""
    return True


def device_count() -> int:
    """All the cores count as one device."""
    return 1


def current_device() -> str:
    """Always "cpu"."""
    return "cpu"


def set_device(device: object) -> None:
    """There is only one to choose."""


def synchronize(device: object = None) -> None:
    """Return at once: an op on the CPU has finished when its call returns."""
