"""The Concrete or Gumbel-softmax distribution (Maddison et al., 2017; Jang et al., 2017)."""

from __future__ import annotations

import math

from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import forwarded, uniform_noise
from tnn.distributions.categorical import Categorical, _OverCategories
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import ExpTransform
from tnn.distributions.utils import Param, Shape, clamp_probs


class ExpRelaxedCategorical(_OverCategories):
    """The logarithm of `RelaxedOneHotCategorical`, which does not underflow."""

    support = constraints.real_vector
    has_rsample = True
    _batched = ("_categorical",)

    def __init__(
        self,
        temperature: Param,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(probs, logits, validate_args)
        self.temperature = (
            temperature if isinstance(temperature, Tensor) else self._param.new_tensor(temperature)
        )

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = clamp_probs(uniform_noise(self._extended_shape(sample_shape), self._param))
        return ((self.logits - (-noise.log()).log()) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        count = self.event_shape[0]
        scores = (self.logits - value * self.temperature).log_softmax(-1).sum(-1)
        return scores + (count - 1) * self.temperature.log() + math.lgamma(count)


class RelaxedOneHotCategorical(TransformedDistribution):
    """A differentiable point of the simplex that tends to one-hot as the temperature falls.

    >>> tuple(tnn.distributions.RelaxedOneHotCategorical(0.5, tcore.ones(3)).rsample().shape)
    (3,)
    """

    arg_constraints = Categorical.arg_constraints
    support = constraints.simplex
    has_rsample = True
    temperature: Tensor = forwarded("base_dist", "temperature")
    probs: Tensor = forwarded("base_dist", "probs")
    logits: Tensor = forwarded("base_dist", "logits")
    _batched = ("base_dist",)

    def __init__(
        self,
        temperature: Param,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = ExpRelaxedCategorical(temperature, probs, logits, validate_args)
        super().__init__(base, ExpTransform(), validate_args)
