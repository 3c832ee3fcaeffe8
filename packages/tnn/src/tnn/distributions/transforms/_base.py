"""Transforms, their inverses and their compositions."""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Sequence
from typing import Any, cast

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import forwarded
from tnn.distributions.constraints import Constraint, _joined
from tnn.distributions.utils import Shape, _sum_rightmost


class Transform:
    """A map with an inverse and, if it is bijective, the determinant of its Jacobian.

    Subclasses define `_call`, `_inverse`, `log_abs_det_jacobian`, `domain` and `codomain`. With
    `cache_size=1` it remembers its last pair, so that inverting its own result is exact.

    >>> tnn.distributions.AffineTransform(1.0, 2.0).inv(tcore.tensor(5.0))
    tensor(2.)
    """

    bijective: Any = False
    domain: Any
    codomain: Any

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"{type(self).__name__}: cache_size must be 0 or 1, got {cache_size}")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = (None, None)
        self._inv: weakref.ref[Transform] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_inv": None}

    @property
    def event_dim(self) -> int:
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError("event_dim differs between this transform's domain and codomain")
        return int(self.domain.event_dim)

    @property
    def inv(self) -> Transform:
        """The inverse, whose own inverse is this object."""
        inverse = self._inv() if self._inv else None
        if inverse is None:
            inverse = self._make_inverse()
            self._inv = weakref.ref(inverse)
        return inverse

    def _make_inverse(self) -> Transform:
        return _InverseTransform(self)

    @property
    def sign(self) -> Tensor | int:
        """1 where a map of numbers rises, and -1 where it falls."""
        raise NotImplementedError(f"{type(self).__name__} has no sign")

    def with_cache(self, cache_size: int = 1) -> Transform:
        """This transform, or a copy of it, with that cache size."""
        if cache_size == self._cache_size:
            return self
        result = copy.copy(self)
        Transform.__init__(result, cache_size)
        result._pass_cache_on(cache_size)
        return result

    def _pass_cache_on(self, cache_size: int) -> None:
        """Give the transforms that this one is made of that cache size."""

    def _identity(self) -> tuple[Any, ...] | None:
        """The arguments that decide equality, or None to be equal only to itself."""
        return None

    def __eq__(self, other: object) -> bool:
        own = self._identity()
        if own is None or type(other) is not type(self):
            return self is other
        return all(map(_same, own, other._identity() or ()))

    def __hash__(self) -> int:
        return id(self) if self._identity() is None else hash(type(self))

    def __call__(self, x: Tensor) -> Tensor:
        if not self._cache_size:
            return self._call(x)
        if x is not self._cached_x_y[0]:
            self._cached_x_y = x, self._call(x)
        return cast(Tensor, self._cached_x_y[1])

    def _inv_call(self, y: Tensor) -> Tensor:
        if not self._cache_size:
            return self._inverse(y)
        if y is not self._cached_x_y[1]:
            self._cached_x_y = self._inverse(y), y
        return cast(Tensor, self._cached_x_y[0])

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """`log |det dy/dx|` for each event, given `y = self(x)`."""
        raise NotImplementedError(f"{type(self).__name__} has no log_abs_det_jacobian")

    def forward_shape(self, shape: Shape) -> Shape:
        """The shape of the result for an input of that shape."""
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        """The shape of the input for a result of that shape."""
        return shape

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def _same(a: object, b: object) -> bool:
    equal = a == b
    return bool(equal.all() if isinstance(equal, Tensor) else equal)


class _InverseTransform(Transform):
    domain = constraints.dependent_property(lambda self: self._forward.codomain, is_discrete=False)
    codomain = constraints.dependent_property(lambda self: self._forward.domain, is_discrete=False)
    bijective = forwarded("_forward", "bijective")
    sign = forwarded("_forward", "sign")

    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._forward = transform

    @property
    def inv(self) -> Transform:
        return self._forward

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._forward.with_cache(cache_size).inv

    def _identity(self) -> tuple[Any, ...]:
        return (self._forward,)

    def __call__(self, x: Tensor) -> Tensor:
        return self._forward._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._forward.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Shape) -> Shape:
        return self._forward.inverse_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._forward.forward_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._forward})"


def _widest(sides: Sequence[tuple[Constraint, Constraint]]) -> Constraint:
    """The first set of a chain of (from, to) sets, with events as wide as any link needs."""
    rank = 0
    for source, target in reversed(sides):
        rank = source.event_dim + max(rank - target.event_dim, 0)
    first = sides[0][0] if sides else constraints.real
    return _joined(first, rank - first.event_dim)


class ComposeTransform(Transform):
    """Applies `parts` from first to last.

    >>> from tnn.distributions import AffineTransform, ComposeTransform, ExpTransform
    >>> ComposeTransform([ExpTransform(), AffineTransform(1.0, 2.0)])(tcore.tensor(0.0))
    tensor(3.)
    """

    bijective = property(lambda self: all(part.bijective for part in self.parts))

    def __init__(self, parts: Sequence[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = [part.with_cache(cache_size) if cache_size else part for part in parts]

    def _pass_cache_on(self, cache_size: int) -> None:
        self.parts = [part.with_cache(cache_size) for part in self.parts]

    def _identity(self) -> tuple[Any, ...]:
        return (self.parts,)

    def _make_inverse(self) -> Transform:
        inverse = ComposeTransform([part.inv for part in reversed(self.parts)])
        inverse._inv = weakref.ref(self)
        return inverse

    @constraints.dependent_property(is_discrete=False)
    def domain(self) -> Constraint:
        return _widest([(part.domain, part.codomain) for part in self.parts])

    @constraints.dependent_property(is_discrete=False)
    def codomain(self) -> Constraint:
        return _widest([(part.codomain, part.domain) for part in reversed(self.parts)])

    @property
    def sign(self) -> Tensor | int:
        return cast(Any, math.prod)(part.sign for part in self.parts)  # type: ignore[no-any-return]

    def __call__(self, x: Tensor) -> Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms, rank = [], self.domain.event_dim
        for index, part in enumerate(self.parts, 1):
            image = y if index == len(self.parts) else part(x)
            spare = rank - part.domain.event_dim
            terms.append(_sum_rightmost(part.log_abs_det_jacobian(x, image), spare))
            x, rank = image, spare + part.codomain.event_dim
        return sum(terms[1:], terms[0]) if terms else tcore.zeros_like(x)

    def forward_shape(self, shape: Shape) -> Shape:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.inv.forward_shape(shape)

    def __repr__(self) -> str:
        return "{}(\n    {}\n)".format(type(self).__name__, ",\n    ".join(map(repr, self.parts)))


identity_transform = ComposeTransform([])


class _Fixed(Transform):
    """A transform without arguments, which equals every other of its class."""

    def _identity(self) -> tuple[Any, ...]:
        return ()
