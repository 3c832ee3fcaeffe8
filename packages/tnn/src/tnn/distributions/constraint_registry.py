"""Transforms from unconstrained numbers onto each constraint."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions.constraints import Constraint
from tnn.distributions.transforms import (
    AffineTransform,
    CatTransform,
    ComposeTransform,
    CorrCholeskyTransform,
    ExpTransform,
    IndependentTransform,
    LowerCholeskyTransform,
    PositiveDefiniteTransform,
    SigmoidTransform,
    SoftmaxTransform,
    StackTransform,
    StickBreakingTransform,
    Transform,
    identity_transform,
)
from tnn.distributions.utils import Param

Factory = Callable[[Any], Transform]


class ConstraintRegistry:
    """Finds a transform onto a constraint, by the constraint's class.

    >>> tnn.distributions.transform_to(tnn.distributions.constraints.positive)(tcore.zeros(1))
    tensor([1.])
    """

    def __init__(self) -> None:
        self._registry: dict[type[Constraint], Factory] = {}

    def register(self, constraint: Any, factory: Factory | None = None) -> Any:
        """Add a function from constraints of one class to transforms; also a decorator."""
        if factory is None:
            return functools.partial(self.register, constraint)
        kind = type(constraint) if isinstance(constraint, Constraint) else constraint
        if not (isinstance(kind, type) and issubclass(kind, Constraint)):
            raise TypeError(f"register: expected a constraint or its class, got {constraint!r}")
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: Constraint) -> Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"no transform is registered for {type(constraint).__name__}")
        return self._registry[type(constraint)](constraint)


def _onto_interval(constraint: Any) -> Transform:
    low, high = constraint.lower_bound, constraint.upper_bound
    if not isinstance(low, Tensor) and not isinstance(high, Tensor) and (low, high) == (0, 1):
        return SigmoidTransform()
    return ComposeTransform([SigmoidTransform(), AffineTransform(low, high - low)])


def _onto_ray(start: Param, direction: int) -> Transform:
    return ComposeTransform([ExpTransform(), AffineTransform(start, direction)])


def _standard_registry() -> ConstraintRegistry:
    onto = ConstraintRegistry()
    factories: dict[object, Factory] = {
        constraints.real: lambda c: identity_transform,
        constraints.greater_than: lambda c: _onto_ray(c.lower_bound, 1),
        constraints.greater_than_eq: lambda c: _onto_ray(c.lower_bound, 1),
        constraints.less_than: lambda c: _onto_ray(c.upper_bound, -1),
        constraints.interval: _onto_interval,
        constraints.half_open_interval: _onto_interval,
        constraints.corr_cholesky: lambda c: CorrCholeskyTransform(),
        constraints.independent: lambda c: IndependentTransform(
            onto(c.base_constraint), c.reinterpreted_batch_ndims
        ),
        constraints.cat: lambda c: CatTransform(list(map(onto, c.cseq)), c.dim, c.lengths),
        constraints.stack: lambda c: StackTransform(list(map(onto, c.cseq)), c.dim),
    }
    for constraint, factory in factories.items():
        onto.register(constraint, factory)
    return onto


# Bijections, with a Jacobian: for samplers that work in the unconstrained space.
biject_to = _standard_registry()
biject_to.register(constraints.simplex, lambda c: StickBreakingTransform())

# Maps that may be many-to-one: for optimising a constrained parameter.
transform_to = _standard_registry()
transform_to.register(constraints.simplex, lambda c: SoftmaxTransform())
transform_to.register(constraints.lower_cholesky, lambda c: LowerCholeskyTransform())
transform_to.register(constraints.positive_definite, lambda c: PositiveDefiniteTransform())
transform_to.register(constraints.positive_semidefinite, lambda c: PositiveDefiniteTransform())
