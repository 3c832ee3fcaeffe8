"""Sets of values: the domains of parameters and the supports of distributions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tnn.distributions.utils import Param


class Constraint:
    """A set of events, each of which spans the last `event_dim` dimensions of a tensor.

    >>> tnn.distributions.constraints.simplex.check(tcore.tensor([[0.5, 0.5], [1.0, 1.0]]))
    tensor([ True, False])
    """

    is_discrete = False
    event_dim = 0

    def check(self, value: Tensor) -> Tensor:
        """Whether each event is in the set."""
        raise NotImplementedError(f"{type(self).__name__} must define check")

    def _arguments(self) -> str:
        bounds = (name for name in ("lower_bound", "upper_bound") if name in vars(self))
        return ", ".join(f"{name}={vars(self)[name]}" for name in bounds)

    def __repr__(self) -> str:
        return f"{type(self).__name__.lstrip('_')}({self._arguments()})"


class _Dependent(Constraint):
    """Stands for a set that is known only once a distribution has its parameters."""

    def __init__(
        self, *, is_discrete: Any = NotImplemented, event_dim: Any = NotImplemented
    ) -> None:
        self._is_discrete, self._event_dim = is_discrete, event_dim

    def _known(self, name: str) -> Any:
        if (value := getattr(self, f"_{name}")) is NotImplemented:
            raise NotImplementedError(f"the {name} of this constraint depends on the parameters")
        return value

    is_discrete: Any = property(lambda self: self._known("is_discrete"))
    event_dim: Any = property(lambda self: self._known("event_dim"))

    def __call__(self, **known: Any) -> _Dependent:
        return _Dependent(
            **{"is_discrete": self._is_discrete, "event_dim": self._event_dim} | known
        )

    def check(self, value: Tensor) -> Tensor:
        raise ValueError("check: this constraint depends on the parameters of a distribution")


def is_dependent(constraint: object) -> bool:
    """Whether the set is known only once a distribution has its parameters."""
    return isinstance(constraint, _Dependent)


class _DependentProperty(property, _Dependent):
    """A property that is a dependent constraint when read from the class."""

    def __init__(
        self, fn: Any = None, *, is_discrete: Any = NotImplemented, event_dim: Any = NotImplemented
    ) -> None:
        property.__init__(self, fn)
        _Dependent.__init__(self, is_discrete=is_discrete, event_dim=event_dim)

    def __call__(self, fn: Callable[[Any], Constraint]) -> Any:  # type: ignore[override]
        return _DependentProperty(fn, is_discrete=self._is_discrete, event_dim=self._event_dim)


def _all_rightmost(valid: Tensor, count: int) -> Tensor:
    if valid.dim() < count:
        raise ValueError(f"check: an event needs {count} more dimensions than {tuple(valid.shape)}")
    return valid.flatten(-count).all(-1) if count else valid


class _Wrapping(Constraint):
    def __init__(self, base_constraint: Constraint) -> None:
        if not isinstance(base_constraint, Constraint):
            raise AssertionError(f"expected a constraint, got {base_constraint!r}")
        self.base_constraint = base_constraint

    is_discrete: Any = property(lambda self: self.base_constraint.is_discrete)
    event_dim: Any = property(lambda self: self.base_constraint.event_dim)

    def _arguments(self) -> str:
        return repr(self.base_constraint)


class _IndependentConstraint(_Wrapping):
    """Joins the events along further dimensions into one."""

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        super().__init__(base_constraint)
        if not isinstance(reinterpreted_batch_ndims, int) or reinterpreted_batch_ndims < 0:
            raise AssertionError(
                f"independent: expected a count, got {reinterpreted_batch_ndims!r}"
            )
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims

    event_dim: Any = property(
        lambda self: self.base_constraint.event_dim + self.reinterpreted_batch_ndims
    )

    def check(self, value: Tensor) -> Tensor:
        return _all_rightmost(self.base_constraint.check(value), self.reinterpreted_batch_ndims)

    def _arguments(self) -> str:
        return f"{self.base_constraint}, {self.reinterpreted_batch_ndims}"


def _joined(constraint: Constraint, count: int) -> Constraint:
    return _IndependentConstraint(constraint, count) if count > 0 else constraint


class MixtureSameFamilyConstraint(_Wrapping):
    """The values that every component of a mixture supports."""

    def check(self, value: Tensor) -> Tensor:
        return self.base_constraint.check(value.unsqueeze(-1 - self.event_dim)).all(-1)


class _Real(Constraint):
    def check(self, value: Tensor) -> Tensor:
        return value == value


class _Boolean(Constraint):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value == 0) | (value == 1)


class _BoundedBelow(Constraint):
    def __init__(self, lower_bound: Param) -> None:
        self.lower_bound = lower_bound


class _BoundedAbove(Constraint):
    def __init__(self, upper_bound: Param) -> None:
        self.upper_bound = upper_bound


class _Bounded(Constraint):
    def __init__(self, lower_bound: Param, upper_bound: Param) -> None:
        self.lower_bound, self.upper_bound = lower_bound, upper_bound


class _GreaterThan(_BoundedBelow):
    def check(self, value: Tensor) -> Tensor:
        return value > self.lower_bound


class _GreaterThanEq(_BoundedBelow):
    def check(self, value: Tensor) -> Tensor:
        return value >= self.lower_bound


class _LessThan(_BoundedAbove):
    def check(self, value: Tensor) -> Tensor:
        return value < self.upper_bound


class _Interval(_Bounded):
    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value <= self.upper_bound)


class _HalfOpenInterval(_Bounded):
    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value < self.upper_bound)


class _IntegerGreaterThan(_BoundedBelow):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value % 1 == 0) & (value >= self.lower_bound)


class _IntegerLessThan(_BoundedAbove):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value % 1 == 0) & (value <= self.upper_bound)


class _IntegerInterval(_Bounded):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value % 1 == 0) & (value >= self.lower_bound) & (value <= self.upper_bound)


class _OneHot(Constraint):
    is_discrete = True
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        return boolean.check(value).all(-1) & (value.sum(-1) == 1)


class _Simplex(Constraint):
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & ((value.sum(-1) - 1).abs() < 1e-6)


class _Multinomial(_BoundedAbove):
    is_discrete = True
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & (value.sum(-1) <= self.upper_bound)


class _LowerTriangular(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return _all_rightmost(value.tril() == value, 2)


class _LowerCholesky(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return lower_triangular.check(value) & (value.diagonal(0, -2, -1) > 0).all(-1)


class _CorrCholesky(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        slack = 10 * value.shape[-1] * tcore.finfo(value.dtype).eps
        lengths = tcore.linalg.vector_norm(value.detach(), dim=-1)
        return lower_cholesky.check(value) & ((lengths - 1).abs() <= slack).all(-1)


class _Square(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return value.new_full(value.shape[:-2], _is_square(value), dtype=tcore.bool)


def _is_square(value: Tensor) -> bool:
    return value.shape[-2] == value.shape[-1]


class _Symmetric(_Square):
    def check(self, value: Tensor) -> Tensor:
        if not _is_square(value):
            return super().check(value)
        value = value.detach()
        mirrored = _all_rightmost(tcore.isclose(value, value.mT, atol=1e-6), 2)
        return self._narrowed(mirrored, value)

    def _narrowed(self, valid: Tensor, value: Tensor) -> Tensor:
        return valid


class _PositiveSemidefinite(_Symmetric):
    def _narrowed(self, valid: Tensor, value: Tensor) -> Tensor:
        return valid & (tcore.linalg.eigvalsh(value.nan_to_num()) >= 0).all(-1)


class _PositiveDefinite(_Symmetric):
    def _narrowed(self, valid: Tensor, value: Tensor) -> Tensor:
        return valid & (tcore.linalg.cholesky_ex(value).info == 0)


class _Joined(Constraint):
    def __init__(self, cseq: Sequence[Constraint], dim: int = 0) -> None:
        if not all(isinstance(part, Constraint) for part in cseq):
            raise AssertionError(f"expected constraints, got {cseq!r}")
        self.cseq, self.dim = list(cseq), dim

    is_discrete: Any = property(lambda self: any(part.is_discrete for part in self.cseq))
    event_dim: Any = property(lambda self: max(part.event_dim for part in self.cseq))

    def _checks(self, pieces: Sequence[Tensor]) -> list[Tensor]:
        return [part.check(piece) for part, piece in zip(self.cseq, pieces, strict=True)]


class _Cat(_Joined):
    """One constraint for each run of `lengths[i]` positions along `dim`."""

    def __init__(
        self, cseq: Sequence[Constraint], dim: int = 0, lengths: Sequence[int] | None = None
    ) -> None:
        super().__init__(cseq, dim)
        self.lengths = [1] * len(self.cseq) if lengths is None else list(lengths)
        if len(self.lengths) != len(self.cseq):
            raise AssertionError(
                f"cat: got {len(self.cseq)} constraints and lengths {self.lengths}"
            )

    def check(self, value: Tensor) -> Tensor:
        return tcore.cat(self._checks(value.split(self.lengths, self.dim)), self.dim)


class _Stack(_Joined):
    """One constraint for each position along `dim`."""

    @property
    def event_dim(self) -> int:  # type: ignore[override]
        inner = max(part.event_dim for part in self.cseq)
        return inner + (self.dim + inner < 0)

    def check(self, value: Tensor) -> Tensor:
        return tcore.stack(self._checks(value.unbind(self.dim)), self.dim)


boolean = _Boolean()
cat = _Cat
corr_cholesky = _CorrCholesky()
dependent = _Dependent()
dependent_property = _DependentProperty
greater_than = _GreaterThan
greater_than_eq = _GreaterThanEq
half_open_interval = _HalfOpenInterval
independent = _IndependentConstraint
integer_interval = _IntegerInterval
interval = _Interval
less_than = _LessThan
lower_cholesky = _LowerCholesky()
lower_triangular = _LowerTriangular()
multinomial = _Multinomial
nonnegative = _GreaterThanEq(0.0)
nonnegative_integer = _IntegerGreaterThan(0)
one_hot = _OneHot()
positive = _GreaterThan(0.0)
positive_definite = _PositiveDefinite()
positive_integer = _IntegerGreaterThan(1)
positive_semidefinite = _PositiveSemidefinite()
real = _Real()
real_vector = _IndependentConstraint(real, 1)
simplex = _Simplex()
square = _Square()
stack = _Stack
symmetric = _Symmetric()
unit_interval = _Interval(0.0, 1.0)
