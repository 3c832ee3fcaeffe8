"""Categorical draws as one-hot vectors."""

from __future__ import annotations

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions.categorical import _OverCategories
from tnn.distributions.utils import Shape


class OneHotCategorical(_OverCategories):
    """A vector with a single 1, at an index drawn from `Categorical`.

    >>> tnn.distributions.OneHotCategorical(tcore.tensor([0.0, 1.0])).sample()
    tensor([0., 1.])
    """

    support = constraints.one_hot
    has_enumerate_support = True

    def _encoded(self, index: Tensor) -> Tensor:
        classes = tcore.arange(self.event_shape[0], device=index.device)
        return (index.unsqueeze(-1) == classes).to(self._param.dtype)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._encoded(self._categorical.mode)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self._encoded(self._categorical.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return self._categorical.log_prob(value.max(-1).indices)

    def entropy(self) -> Tensor:
        return self._categorical.entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(self._encoded(self._categorical.enumerate_support(False)), expand)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """Its draws take the gradient of `probs` (Bengio, Léonard and Courville, 2013)."""

    has_rsample = True

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())
