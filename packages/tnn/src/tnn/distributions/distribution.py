"""The base class of probability distributions."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self, cast

import tcore
from tcore import Size, Tensor
from tnn.distributions import constraints
from tnn.distributions._validation import require
from tnn.distributions.constraints import Constraint
from tnn.distributions.utils import Shape, lazy_property


class Distribution:
    """A batch of distributions. A sample's shape is `sample_shape + batch_shape + event_shape`.

    Parameters, and the values given to `log_prob`, are checked unless `validate_args` is false.

    >>> normal = tnn.distributions.Normal(tcore.zeros(3), 1.0)
    >>> tuple(normal.sample((5,)).shape)
    (5, 3)
    """

    has_rsample = False
    has_enumerate_support = False
    _validate_args = __debug__
    # The tensors and distributions that `expand` broadcasts; their shapes start with the batch's.
    _batched: ClassVar[tuple[str, ...]]

    def __init__(
        self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            for name, constraint in (self._declared("arg_constraints") or {}).items():
                derived = name not in vars(self) and self._is_lazy(name)
                if not derived and not constraints.is_dependent(constraint):
                    require(self, name, getattr(self, name), constraint)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Switch checking on or off for distributions that are not given `validate_args`."""
        if value not in (True, False):
            raise ValueError(f"set_default_validate_args: expected a bool, got {value!r}")
        Distribution._validate_args = value

    def _is_lazy(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), lazy_property)

    def _declared(self, name: str) -> Any:
        try:
            return getattr(self, name)
        except NotImplementedError:
            message = (
                f"{type(self).__name__} has no {name} to check: define it, "
                "or pass validate_args=False"
            )
            warnings.warn(message, stacklevel=3)
            return None

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not implement {name}")

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        """The same distribution with its parameters broadcast, not copied, to a larger batch."""
        owner = next((cls for cls in type(self).__mro__ if "_batched" in vars(cls)), None)
        if owner is None:
            raise self._lacks("expand")
        new, rank = self._get_checked_instance(owner, _instance), len(self._batch_shape)
        new._batch_shape = Size(batch_shape)
        for name, value in vars(self).items():
            if name in self._batched:
                own = value.shape if isinstance(value, Tensor) else value.batch_shape
                vars(new)[name] = value.expand(new._batch_shape + own[rank:])
            elif not self._is_lazy(name):
                vars(new).setdefault(name, value)
        return new

    def _get_checked_instance(self, cls: type[Any], _instance: Any = None) -> Self:
        if _instance is not None:
            return cast(Self, _instance)
        if type(self).__init__ is not cls.__init__:
            raise NotImplementedError(
                f"{type(self).__name__} overrides the __init__ of {cls.__name__}, "
                "so it must define expand too"
            )
        return object.__new__(type(self))

    @property
    def batch_shape(self) -> Size:
        """The shape of the batch of independent distributions."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw from one of them."""
        return self._event_shape

    @property
    def arg_constraints(self) -> Mapping[str, Constraint]:
        """What each parameter must satisfy."""
        raise self._lacks("arg_constraints")

    @property
    def support(self) -> Constraint:
        """The set that samples lie in."""
        raise self._lacks("support")

    @property
    def mean(self) -> Tensor:
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Draw values that carry no gradient."""
        with tcore.no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        """Draw values that are differentiable functions of the parameters."""
        raise self._lacks("rsample")

    def sample_n(self, n: int) -> Tensor:
        """The old spelling of `sample((n,))`."""
        warnings.warn("sample_n(n) is deprecated: use sample((n,))", FutureWarning, stacklevel=2)
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density, or of the probability, of each event."""
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a draw at or below `value`."""
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of `cdf`."""
        raise self._lacks("icdf")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every event, along a new first dimension; `expand` repeats them over the batch."""
        raise self._lacks("enumerate_support")

    def entropy(self) -> Tensor:
        """The mean of `-log_prob`, in nats."""
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """The exponential of the entropy."""
        return self.entropy().exp()

    def _extended_shape(self, sample_shape: Shape = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _validate_sample(self, value: Tensor) -> None:
        name, own = type(self).__name__, self._extended_shape()
        if not isinstance(value, Tensor):
            raise ValueError(f"{name}: the value must be a tensor, got {type(value).__name__}")
        pairs = zip(reversed(value.shape), reversed(own), strict=False)
        if value.shape[value.dim() - len(self._event_shape) :] != self._event_shape or any(
            a != b and 1 not in (a, b) for a, b in pairs
        ):
            raise ValueError(
                f"{name}: a value of shape {tuple(value.shape)} does not fit the batch shape "
                f"{tuple(self._batch_shape)} and event shape {tuple(self._event_shape)}"
            )
        if (support := self._declared("support")) is not None:
            require(self, "the value", value, support)

    def _check(self, value: Tensor) -> None:
        if self._validate_args:
            self._validate_sample(value)

    def _enumerated(self, events: Tensor, expand: bool) -> Tensor:
        events = events.view(-1, *(1,) * len(self._batch_shape), *self._event_shape)
        return events.expand(self._extended_shape((-1,))) if expand else events

    def __repr__(self) -> str:
        given = ((name, vars(self)[name]) for name in self.arg_constraints if name in vars(self))
        shown = (f"{name}: {value if value.numel() == 1 else value.shape}" for name, value in given)
        return f"{type(self).__name__}({', '.join(shown)})"
