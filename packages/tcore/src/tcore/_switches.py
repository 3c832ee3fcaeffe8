"""Settings of the whole process that programs choose at their start."""

from __future__ import annotations

import operator
import warnings

import tcore
from tcore import _C

_DEBUG_MODES = ("default", "warn", "error")
_PRECISIONS = ("highest", "high", "medium")


class _State:
    deterministic: bool = False
    warn_only: bool = False
    warn_always: bool = False
    reduced_precision: str = "high"  # in force while `allow_tf32` is
    interop_threads: int | None = None


_state = _State()


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Ask that a sample's result have the same bits in a batch of any size.

    That covers linear layers, convolution, layer norm and attention on the CPU, and slows products
    with very few rows. From one run to the next, CPU ops give the same bits either way.

    >>> tcore.use_deterministic_algorithms(False)
    >>> tcore.are_deterministic_algorithms_enabled()
    False
    """
    if not (isinstance(mode, bool) and isinstance(warn_only, bool)):
        raise TypeError(
            f"use_deterministic_algorithms: expected bools, not {mode=} and {warn_only=}"
        )
    _state.deterministic, _state.warn_only = mode, warn_only
    _C.set_batch_invariant(mode)


def are_deterministic_algorithms_enabled() -> bool:
    """The `mode` last given to `use_deterministic_algorithms`."""
    return _state.deterministic


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The `warn_only` last given to `use_deterministic_algorithms`."""
    return _state.warn_only


def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """`use_deterministic_algorithms` as a level: "default" or 0, "warn" or 1, "error" or 2."""
    if not isinstance(debug_mode, int | str):
        raise TypeError(f"set_deterministic_debug_mode: expected an int or str, not {debug_mode!r}")
    level = _DEBUG_MODES.index(debug_mode) if debug_mode in _DEBUG_MODES else debug_mode
    if level not in (0, 1, 2):
        raise RuntimeError(
            f"set_deterministic_debug_mode: expected 0, 1, 2 or one of {_DEBUG_MODES},"
            f" not {debug_mode!r}"
        )
    use_deterministic_algorithms(level != 0, warn_only=level == 1)


def get_deterministic_debug_mode() -> int:
    """The level that `set_deterministic_debug_mode` sets."""
    return (1 if _state.warn_only else 2) if _state.deterministic else 0


def set_float32_matmul_precision(precision: str) -> None:
    """Let a GPU multiply float32 matrices in fewer bits, unless `precision` is "highest".

    The CPU always uses float32.

    >>> tcore.set_float32_matmul_precision("highest")
    >>> tcore.backends.cuda.matmul.allow_tf32
    False
    """
    if not isinstance(precision, str):
        raise RuntimeError(f"set_float32_matmul_precision: expected a str, not {precision!r}")
    if precision not in _PRECISIONS:
        message = f"set_float32_matmul_precision: ignored {precision!r}; choose from {_PRECISIONS}"
        warnings.warn(message, stacklevel=2)
        return
    tcore.backends.cuda.matmul.allow_tf32 = precision != "highest"
    _state.reduced_precision = "medium" if precision == "medium" else "high"


def get_float32_matmul_precision() -> str:
    """One of "highest", "high" and "medium"."""
    return _state.reduced_precision if tcore.backends.cuda.matmul.allow_tf32 else "highest"


def set_num_interop_threads(count: int, /) -> None:
    """Limit the threads that run separate ops at once. tcore starts none, so any limit holds."""
    if operator.index(count) < 1:
        raise RuntimeError(f"set_num_interop_threads: the count must be positive, not {count}")
    _state.interop_threads = operator.index(count)


def get_num_interop_threads() -> int:
    """What `set_num_interop_threads` set, or else `get_num_threads()`."""
    return _state.interop_threads or tcore.get_num_threads()


def set_warn_always(b: bool, /) -> None:
    """Ask that no warning be given only once. tcore leaves that to Python's filters either way."""
    if not isinstance(b, bool):
        raise RuntimeError(f"set_warn_always: expected a bool, not {b!r}")
    _state.warn_always = b


def is_warn_always_enabled() -> bool:
    """What `set_warn_always` set."""
    return _state.warn_always
