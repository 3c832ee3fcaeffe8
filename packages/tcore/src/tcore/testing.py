"""Comparing results and making inputs, for tests."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import tcore
from tcore import Tensor

__all__ = ["assert_allclose", "assert_close", "make_tensor"]

_RTOL_AND_ATOL = {
    tcore.float16: (1e-3, 1e-5),
    tcore.bfloat16: (1.6e-2, 1e-5),
    tcore.float32: (1.3e-6, 1e-5),
    tcore.float64: (1e-7, 1e-7),
    tcore.complex32: (1e-3, 1e-5),
    tcore.complex64: (1.3e-6, 1e-5),
    tcore.complex128: (1e-7, 1e-7),
}
_OLDER_RTOL_AND_ATOL = {
    tcore.float16: (1e-3, 1e-3),
    tcore.float32: (1e-4, 1e-5),
    tcore.float64: (1e-5, 1e-8),
}


class _Mismatch(Exception):
    pass


def _pairs(actual: Any, expected: Any, path: str = "") -> Iterator[tuple[Any, Any, str]]:
    """The leaves of two nests of sequences and mappings, with the subscripts that reach them."""
    both = actual, expected
    keys: Any
    if all(isinstance(x, Sequence) and not isinstance(x, str) for x in both):
        keys = range(len(actual))
        if len(actual) != len(expected):
            raise _Mismatch(
                f"The lengths differ: {len(actual)}, but expected {len(expected)}.", path
            )
    elif all(isinstance(x, Mapping) for x in both):
        keys = list(actual)
        missing, extra = (
            [k for k in expected if k not in actual],
            [k for k in keys if k not in expected],
        )
        if missing or extra:
            raise _Mismatch(f"The keys differ: {missing} are missing, and {extra} are extra.", path)
    else:
        yield actual, expected, path
        return
    for key in keys:
        yield from _pairs(actual[key], expected[key], f"{path}[{key!r}]")


def _wide(tensor: Tensor) -> Any:
    """As an array in which differences neither round nor wrap."""
    tensor = tensor.detach().cpu()
    if tensor.is_complex() or tensor.is_floating_point():
        return tensor.to(tcore.complex128 if tensor.is_complex() else tcore.float64).numpy()
    return tensor.numpy() if tensor.dtype is tcore.uint64 else tensor.to(tcore.int64).numpy()


@dataclass
class _Comparison:
    allow_subclasses: bool
    tolerances: tuple[float, float] | None
    equal_nan: bool
    attributes: list[str]

    def leaves(self, actual: Any, expected: Any) -> str | None:
        """What is wrong, if anything."""
        if actual is None or expected is None:
            return None if actual is expected else f"Got {actual!r}, but expected {expected!r}."
        a, b = (x.item() if isinstance(x, np.generic) else x for x in (actual, expected))
        if isinstance(a, bool) and isinstance(b, bool):
            return None if a == b else f"Got {a}, but expected {b}."
        if isinstance(a, int | float | complex) and isinstance(b, int | float | complex):
            return self.numbers(a, b)
        related = isinstance(actual, type(expected)) or isinstance(expected, type(actual))
        if related and (self.allow_subclasses or type(actual) is type(expected)):
            if isinstance(actual, np.ndarray):
                return self.tensors(*(tcore.as_tensor(x.copy("K")) for x in (actual, expected)))
            if isinstance(actual, Tensor):
                return self.tensors(actual, expected)
        raise TypeError(
            f"assert_close: cannot compare a {type(actual).__name__} with a"
            f" {type(expected).__name__}: pass two tensors, two arrays or two numbers"
        )

    def numbers(self, actual: complex, expected: complex) -> str | None:
        if "dtype" in self.attributes and type(actual) is not type(expected):
            return f"The types differ: {type(actual)}, but expected {type(expected)}."
        exact = isinstance(actual, int) and isinstance(expected, int)
        rtol, atol = self.tolerances or ((0, 0) if exact else _RTOL_AND_ATOL[tcore.float64])
        if actual == expected or (self.equal_nan and actual != actual and expected != expected):
            return None
        error = abs(actual - expected)
        if error < math.inf and error <= atol + (rtol and rtol * abs(expected)):
            return None
        return f"Got {actual}, but expected {expected}, within rtol={rtol} and atol={atol}."

    def tensors(self, actual: Tensor, expected: Tensor) -> str | None:
        for name in self.attributes:
            a, b = (
                x.stride() if name == "stride" else getattr(x, name) for x in (actual, expected)
            )
            if a != b:
                return f"The {name}s differ: {a}, but expected {b}."
        if "meta" in (actual.device.type, expected.device.type):
            return None
        defaults = [_RTOL_AND_ATOL.get(x.dtype, (0, 0)) for x in (actual, expected)]
        rtol, atol = self.tolerances or max(defaults)
        got, wanted = _wide(actual).ravel(), _wide(expected).ravel()
        with np.errstate(all="ignore"):
            if got.dtype == wanted.dtype and got.dtype.kind in "iu":
                error = (np.maximum(got, wanted) - np.minimum(got, wanted)).view(np.uint64)
            else:
                error = np.abs(got - wanted)
            scale = np.abs(wanted * 1.0)
            close = (got == wanted) | (np.isfinite(error) & (error <= atol + rtol * scale))
            if self.equal_nan:
                close |= np.isnan(got) & np.isnan(wanted)
            (wrong,) = np.nonzero(~close)
            if not len(wrong):
                return None
            lines = [
                f"{len(wrong)} of {len(got)} elements are not within rtol={rtol} and atol={atol}."
            ]
            for kind, sizes in (("absolute", error[wrong]), ("relative", (error / scale)[wrong])):
                worst = wrong[sizes.argmax()]
                index = tuple(map(int, np.unravel_index(worst, tuple(actual.shape))))
                lines.append(
                    f"The largest {kind} difference is {sizes.max():.6g}, at {index}:"
                    f" got {got[worst]}, but expected {wanted[worst]}."
                )
        return "\n".join(lines)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise `AssertionError` unless `|actual - expected| <= atol + rtol * |expected|` everywhere.

    The two are tensors, NumPy arrays, numbers or None, or sequences and mappings of those. Give
    both tolerances, or neither for those of the less precise dtype. `msg` replaces the message,
    or is a function of it.

    >>> tcore.testing.assert_close({"x": tcore.tensor([1.0])}, {"x": tcore.tensor([1.000001])})
    >>> tcore.testing.assert_close(tcore.tensor([1, 2]), tcore.tensor([1, 3]))
    Traceback (most recent call last):
    AssertionError: 1 of 2 elements are not within rtol=0 and atol=0.
    ...
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    tolerances = None if rtol is None or atol is None else (rtol, atol)
    if (rtol is None) != (atol is None) or (tolerances and not all(t >= 0 for t in tolerances)):
        raise ValueError(
            f"assert_close: give both tolerances, at least 0, or neither; got {rtol=} and {atol=}"
        )
    checks = {"layout": check_layout, "stride": check_stride, "device": check_device}
    attributes = [
        name for name, on in ({"shape": True} | checks | {"dtype": check_dtype}).items() if on
    ]
    comparison = _Comparison(allow_subclasses, tolerances, equal_nan, attributes)
    try:
        for a, b, path in _pairs(actual, expected):
            if problem := comparison.leaves(a, b):
                raise _Mismatch(problem, path)
    except _Mismatch as mismatch:
        problem, path = mismatch.args
        text = f"{problem}\nThis is the item {path}." if path else str(problem)
        raise AssertionError(text if msg is None else msg(text) if callable(msg) else msg) from None


def assert_allclose(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    msg: str = "",
) -> None:
    """The older `assert_close`: it converts both to tensors, and has looser default tolerances.

    >>> tcore.testing.assert_allclose([1.0], tcore.tensor([1.00005]))
    """
    __tracebackhide__ = True
    actual = tcore.as_tensor(actual)
    if not isinstance(expected, Tensor):
        expected = tcore.as_tensor(expected, dtype=actual.dtype)
    if rtol is None and atol is None:
        rtol, atol = max(_OLDER_RTOL_AND_ATOL.get(x.dtype, (0, 0)) for x in (actual, expected))
    assert_close(
        actual,
        expected,
        rtol=rtol,
        atol=atol,
        equal_nan=equal_nan,
        check_dtype=False,
        msg=msg or None,
    )


def _bounds(dtype: tcore.dtype, low: float | None, high: float | None) -> tuple[float, float]:
    """The half-open interval to draw from, cut to what the dtype holds."""
    inexact = dtype.is_floating_point or dtype.is_complex
    least: float
    most: float
    if inexact:
        least, most = tcore.finfo(dtype).min, tcore.finfo(dtype).max
    elif dtype is tcore.bool:
        least, most = 0, 2
    else:
        least, most = tcore.iinfo(dtype).min, min(tcore.iinfo(dtype).max + 1, 2**63 - 1)
    low = max(-9, least) if low is None else low
    high = min(9 if inexact else 10, most) if high is None else high
    if not (low < high or (inexact and low == high)) or high < least or low >= most:
        raise ValueError(f"make_tensor: {dtype} has no value from {low=} up to {high=}")
    low, high = max(low, least), min(high, most)
    return (low, high) if inexact else (math.ceil(low), math.ceil(high))


def make_tensor(
    *shape: Any,
    dtype: tcore.dtype,
    device: str | tcore.device,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: tcore.memory_format | None = None,
) -> Tensor:
    """Return a tensor of uniform random values from `low` (-9) up to `high` (9; 10 for integers).

    With `noncontiguous` there is a gap after each element. With `exclude_zero`, zeros become 1 or
    the smallest normal number.

    >>> tcore.testing.make_tensor(3, dtype=tcore.int8, device="cpu", low=4, high=5)
    tensor([4, 4, 4], dtype=tcore.int8)
    """
    inexact = dtype.is_floating_point or dtype.is_complex
    if noncontiguous and memory_format is not None:
        raise ValueError("make_tensor: pass noncontiguous or memory_format, not both")
    if requires_grad and not inexact:
        raise ValueError(
            f"make_tensor: requires_grad needs a floating or complex dtype, not {dtype}"
        )
    sizes = list(shape[0] if len(shape) == 1 and isinstance(shape[0], Sequence) else shape)
    has_gaps = noncontiguous and math.prod(sizes) > 1
    if has_gaps:
        sizes[-1] *= 2
    low, high = _bounds(dtype, low, high)
    if inexact:
        drawn = tcore.float32 if dtype.itemsize == 1 else dtype
        result = tcore.empty(sizes, dtype=drawn, device=device)
        parts = tcore.view_as_real(result) if dtype.is_complex else result
        if high - low >= tcore.finfo(dtype).max:
            parts.uniform_(low / 2, high / 2).mul_(2)
        else:
            parts.uniform_(low, high)
    else:
        drawn = tcore.int64 if dtype.itemsize > 1 and not dtype.is_signed else dtype
        result = tcore.randint(int(low), int(high), sizes, dtype=drawn, device=device)
    result = result.to(dtype)
    if has_gaps:
        result = result[..., 1::2]
    elif memory_format is not None:
        result = result.clone(memory_format=memory_format)
    if exclude_zero:
        result.masked_fill_(result == 0, tcore.finfo(dtype).tiny if inexact else 1)
    return result.requires_grad_(requires_grad)
