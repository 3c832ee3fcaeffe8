"""The numbers that traced code gets for sizes, which record what is done with them.

They answer `isinstance(size, int)`, but do not derive from `int`: `range(size)`, `items[size]` and
`0.5 * size` would read a real int without calling any of its methods, and the record would be lost
unseen. Whatever does need the plain number has to ask for it, and that leaves a guard.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tnn.jit._graph import Value
from tnn.jit._primitives import PRIMITIVES

if TYPE_CHECKING:
    from tnn.jit._recorder import Recorder


def is_traced(item: object) -> bool:
    return type(item) is TracedNumber


def plain(item: Any) -> Any:
    """The item with the numbers of the example for traced ones, leaving no guard."""
    if isinstance(item, slice):
        return slice(plain(item.start), plain(item.stop), plain(item.step))
    if type(item) is dict:
        return {key: plain(each) for key, each in item.items()}
    if isinstance(item, list | tuple):
        items = [plain(each) for each in item]
        if all(map(operator.is_, items, item)):
            return item
        return items if isinstance(item, list) else tuple(items)
    return item.number if is_traced(item) else item


def _is_real(item: object) -> bool:
    return isinstance(item, int | float) or (type(item).__module__ == "numpy" and not item.shape)  # type: ignore[attr-defined]


def _builtin(item: Any) -> Any:
    return item.item() if type(item).__module__ == "numpy" else item


def _arithmetic(name: str, reflected: bool = False) -> Callable[[TracedNumber, Any], Any]:
    def method(self: TracedNumber, other: Any) -> Any:
        if _is_real(other):
            return self.compute(name, *(self, _builtin(other))[:: -1 if reflected else 1])
        if hasattr(other, "__torch_function__"):
            return NotImplemented
        operands = self.pin(f"used with a {type(other).__name__}"), other
        return getattr(operator, name)(*operands[:: -1 if reflected else 1])

    return method


def _comparison(name: str) -> Callable[[TracedNumber, Any], Any]:
    def method(self: TracedNumber, other: Any) -> Any:
        if not _is_real(other):
            if hasattr(other, "__array__") and not hasattr(other, "__torch_function__"):
                return getattr(operator, name)(self.pin("compared with an array"), other)
            return NotImplemented
        if is_traced(other) and other.value is self.value:
            return getattr(operator, name)(self.number, self.number)
        outcome = self.compute(name, self, _builtin(other))
        return outcome.pin("compared") if is_traced(outcome) else outcome

    return method


def _unary(name: str) -> Callable[[TracedNumber], Any]:
    return lambda self: self.compute(name, self)


class TracedNumber:
    """An int or a float that follows from the sizes of the inputs. Afterwards it is a constant."""

    __slots__ = ("number", "recorder", "value")

    def __init__(self, number: Any, value: Value, recorder: Recorder) -> None:
        self.number, self.value, self.recorder = number, value, recorder

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.number)

    def compute(self, name: str, *operands: Any) -> Any:
        live = [item.recorder for item in operands if is_traced(item) and item.recorder.is_active]
        if live:
            return live[0].primitive(name, *operands)
        return PRIMITIVES[f"prim::{name}"].function(*plain(operands))

    def pin(self, use: str) -> Any:
        """The plain number, which the graph will from now on insist on."""
        if self.recorder.is_active:
            self.recorder.guard(self, f"a size was {use}")
        return self.number

    __add__, __radd__ = _arithmetic("add"), _arithmetic("add", True)
    __sub__, __rsub__ = _arithmetic("sub"), _arithmetic("sub", True)
    __mul__, __rmul__ = _arithmetic("mul"), _arithmetic("mul", True)
    __truediv__, __rtruediv__ = _arithmetic("truediv"), _arithmetic("truediv", True)
    __floordiv__, __rfloordiv__ = _arithmetic("floordiv"), _arithmetic("floordiv", True)
    __mod__, __rmod__ = _arithmetic("mod"), _arithmetic("mod", True)
    __pow__, __rpow__ = _arithmetic("pow"), _arithmetic("pow", True)
    __and__, __rand__ = _arithmetic("and_"), _arithmetic("and_", True)
    __or__, __ror__ = _arithmetic("or_"), _arithmetic("or_", True)
    __xor__, __rxor__ = _arithmetic("xor"), _arithmetic("xor", True)
    __lshift__, __rlshift__ = _arithmetic("lshift"), _arithmetic("lshift", True)
    __rshift__, __rrshift__ = _arithmetic("rshift"), _arithmetic("rshift", True)
    __eq__, __ne__ = _comparison("eq"), _comparison("ne")
    __lt__, __le__ = _comparison("lt"), _comparison("le")
    __gt__, __ge__ = _comparison("gt"), _comparison("ge")
    __neg__, __abs__ = _unary("neg"), _unary("abs")
    __floor__, __ceil__, __trunc__ = _unary("floor"), _unary("ceil"), _unary("trunc")

    def __pos__(self) -> TracedNumber:
        return self

    def __invert__(self) -> Any:
        return -1 - self

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __round__(self, digits: int | None = None) -> Any:
        return self.compute("round", self) if digits is None else round(self.pin("rounded"), digits)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> int:
        return operator.index(self.pin("read as a plain int, as by range()"))

    def __int__(self) -> int:
        whole = self if isinstance(self.number, int) else self.compute("trunc", self)
        return int(whole.pin("passed to int()") if is_traced(whole) else whole)

    def __float__(self) -> float:
        return float(self.pin("read as a plain float, as by float() or math.sqrt()"))

    def __hash__(self) -> int:
        return hash(self.pin("used as a key"))

    def __getattr__(self, name: str) -> Any:
        getattr(type(self.number), name)
        return getattr(self.pin(f"asked for its {name}"), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        return numpy.array(self.pin("passed to NumPy"), dtype)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self.number), (self.pin("copied"),)

    def __repr__(self) -> str:
        return repr(self.number)

    def __format__(self, spec: str) -> str:
        return format(self.number, spec)

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        """For one that the traced code kept, and uses afterwards."""
        return function(*plain(args), **plain(kwargs or {}))
