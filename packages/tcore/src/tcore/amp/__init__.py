"""Automatic mixed precision. The scaler of gradients is `tnn.optim.GradScaler`."""

from tcore.amp._casting import is_active, suspended
from tcore.amp.autocast_mode import autocast, custom_bwd, custom_fwd, snapshot
from tcore.amp.state import is_autocast_available

__all__ = [
    "autocast",
    "custom_bwd",
    "custom_fwd",
    "is_active",
    "is_autocast_available",
    "snapshot",
    "suspended",
]
