"""What `use_deterministic_algorithms` means for kernels that add with atomics."""

from __future__ import annotations

import warnings

import tcore


def is_required() -> bool:
    return tcore.are_deterministic_algorithms_enabled()


def note_unordered_sums() -> None:
    """Raise or warn, as the user has asked, for an op that has no ordered kernel."""
    if not is_required():
        return
    message = "on a GPU this op does not have a deterministic implementation: it adds atomically"
    if not tcore.is_deterministic_algorithms_warn_only_enabled():
        raise RuntimeError(f"{message}; pass warn_only=True to use_deterministic_algorithms")
    warnings.warn(message, stacklevel=3)
