"""How a tensor prints: the same text as in PyTorch."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import tcore
from tcore import _C
from tcore.overrides import DisableTorchFunction

__all__ = ["format_tensor", "set_printoptions"]

_SKIPPED = " ..."  # in a row, in the place of the elements that a summary leaves out


@dataclass(frozen=True)
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=math.inf),
}
_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Choose how tensors print.

    A tensor of more than `threshold` elements shows only `edgeitems` at both ends of each
    dimension. `profile` is "default", "short" or "full", and the other arguments adjust it. Every
    call sets `sci_mode`, where None lets the values decide on scientific notation.

    >>> tcore.set_printoptions(precision=2)
    >>> tcore.tensor([1.2345])
    tensor([1.23])
    >>> tcore.set_printoptions(profile="default")
    """
    global _options
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"set_printoptions: expected one of {list(_PROFILES)}, got {profile!r}")
    counts = {"precision": precision, "edgeitems": edgeitems}
    for name, count in counts.items():
        if count is not None and count < 0:
            raise ValueError(f"set_printoptions: {name} must be at least 0, got {count}")
    given: dict[str, Any] = {**counts, "threshold": threshold, "linewidth": linewidth}
    changes = {name: value for name, value in given.items() if value is not None}
    start = _options if profile is None else _PROFILES[profile]
    _options = replace(start, sci_mode=sci_mode, **changes)


@contextlib.contextmanager
def printoptions(**options: Any) -> Iterator[None]:
    """`set_printoptions`, until the end of a block."""
    global _options
    before = _options
    set_printoptions(**options)
    try:
        yield
    finally:
        _options = before


class _Column:
    """One notation and one width for a set of real numbers, so that they line up."""

    def __init__(self, values: list[Any]) -> None:
        self.spell: Callable[[Any], str] = str
        if values and isinstance(values[0], float):
            # Zeros, infinities and NaNs have no say in the notation or the width.
            values = [value for value in values if value and math.isfinite(value)]
            self.spell = _float_notation([abs(value) for value in values])
        self.width = max((len(self.spell(value)) for value in values), default=1)

    def __call__(self, value: Any) -> str:
        return self.spell(value).rjust(self.width)


def _float_notation(magnitudes: list[float]) -> Callable[[float], str]:
    scientific = False
    if magnitudes:
        low, high = min(magnitudes), max(magnitudes)
        hard_to_read = high / low > 1000 or high > 1e8 or low < 1e-4
        scientific = hard_to_read if _options.sci_mode is None else _options.sci_mode
    if not scientific and all(magnitude.is_integer() for magnitude in magnitudes):
        return "{:#.0f}".format
    return f"{{:.{_options.precision}{'e' if scientific else 'f'}}}".format


class _ComplexColumn:
    """The real and imaginary parts each have their own notation."""

    def __init__(self, values: list[complex]) -> None:
        self.real = _Column([value.real for value in values])
        self.imag = _Column([value.imag for value in values])
        self.width = self.real.width + self.imag.width + len("j")

    def __call__(self, value: complex) -> str:
        imag = self.imag.spell(value.imag)
        return f"{self.real(value.real)}{'' if imag.startswith('-') else '+'}{imag}j"


def _summary(tensor: tcore.Tensor) -> Any:
    """Fetch only the edges, as nested lists with `...` for the rest."""
    size, edge = tensor.shape[0], _options.edgeitems
    if size <= 2 * edge:
        places: list[int | None] = [*range(size)]
    else:
        places = [*range(edge), None, *range(size - edge, size)]
    fetch = _summary if tensor.dim() > 1 else tcore.Tensor.tolist
    return [... if place is None else fetch(tensor[place]) for place in places]


def _flatten(nest: Any) -> Iterator[Any]:
    if isinstance(nest, list):
        for item in nest:
            yield from _flatten(item)
    elif nest is not ...:
        yield nest


def _lay_out(nest: Any, rank: int, indent: int, column: _Column | _ComplexColumn) -> str:
    if rank == 0:
        return column(nest)
    if nest == [...]:
        return "[...]"
    if rank == 1:
        cells = [_SKIPPED if value is ... else column(value) for value in nest]
        count = max(1, int((_options.linewidth - indent) // (column.width + len(", "))))
        parts = [", ".join(cells[start : start + count]) for start in range(0, len(cells), count)]
    else:
        parts = [
            "..." if row is ... else _lay_out(row, rank - 1, indent + 1, column) for row in nest
        ]
    separator = "," + "\n" * max(1, rank - 1) + " " * (indent + 1)
    return f"[{separator.join(parts)}]"


def _contents(tensor: tcore.Tensor, indent: int) -> str:
    if tensor.device.type == "meta":
        return "..."
    if tensor.numel() == 0:
        return "[]"
    summarise = tensor.dim() > 0 and tensor.numel() > _options.threshold
    nest = _summary(tensor) if summarise else tensor.tolist()
    column = (_ComplexColumn if tensor.dtype.is_complex else _Column)(list(_flatten(nest)))
    return _lay_out(nest, tensor.dim(), indent, column)


def _notes(tensor: tcore.Tensor) -> Iterator[str]:
    """Yield what the contents do not tell."""
    default = tcore.get_default_dtype()
    is_meta, is_empty = tensor.device.type == "meta", tensor.numel() == 0
    if tensor.device.type != "cpu":
        yield f"device='{tensor.device}'"
    if is_meta or (tensor.dim() != 1 if is_empty else _options.edgeitems == 0):
        yield f"size={tuple(tensor.shape)}"
    implied = [default]
    if not (is_meta or is_empty):
        default_complex = tcore.complex128 if default == tcore.float64 else tcore.complex64
        implied += [default_complex, tcore.int64, tcore.bool]
    if tensor.dtype not in implied:
        yield f"dtype={tensor.dtype}"
    try:
        node = tensor.grad_fn
    except RuntimeError:  # a view made without gradients, whose base was then written in place
        yield "grad_fn=<Invalid>"
        return
    if node is not None:
        yield f"grad_fn=<{type(node).__name__}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def with_notes(text: str, notes: Iterable[str], indent: int, new_line: bool = False) -> str:
    used = math.inf if new_line else len(text) - text.rfind("\n") + 1
    for note in notes:
        if used + len(f", {note}") > _options.linewidth:
            text, used = f"{text},\n{' ' * indent}{note}", indent + len(note)
        else:
            text, used = f"{text}, {note}", used + len(f", {note}")
    return f"{text})"


def format_tensor(tensor: tcore.Tensor, contents: str | None = None) -> str:
    """Return a tensor's ``repr``, with `contents` in place of its values if that is given."""
    kind = type(tensor)
    is_plain = kind is tcore.Tensor or kind is tcore.Parameter
    text = "tensor(" if is_plain else f"{kind.__name__}("
    indent = len(text)
    if contents is None and _C.is_batched(tensor):
        contents = f"<batched>, size={tuple(tensor.shape)}"
    with DisableTorchFunction():  # a mode or a subclass that logs calls may be printing this
        text += (
            _contents(_C.make_subclass(tcore.Tensor, tensor, False), indent)
            if contents is None
            else contents
        )
    text = with_notes(text, _notes(tensor), indent)
    return f"Parameter({text})" if not is_plain and isinstance(tensor, tcore.Parameter) else text
