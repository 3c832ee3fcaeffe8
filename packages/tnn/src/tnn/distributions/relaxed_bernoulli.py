"""The binary Concrete distribution (Maddison, Mnih and Teh, 2017)."""

from __future__ import annotations

from tcore import Tensor
from tnn import functional as F
from tnn.distributions import constraints
from tnn.distributions._bases import Odds, forwarded, uniform_noise
from tnn.distributions.distribution import Distribution
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import SigmoidTransform
from tnn.distributions.utils import Param, Shape, probs_to_logits


class LogitRelaxedBernoulli(Odds, Distribution):
    """The logit of `RelaxedBernoulli`: logistic noise plus `logits`, over the temperature."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.real
    _batched = ("probs", "logits")

    def __init__(
        self,
        temperature: Param,
        probs: Param | None = None,
        logits: Param | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._hold_odds(probs, logits)
        self.temperature = (
            temperature if isinstance(temperature, Tensor) else self._param.new_tensor(temperature)
        )
        super().__init__(self.param_shape, validate_args=validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = uniform_noise(self._extended_shape(sample_shape), self._param)
        return (probs_to_logits(noise, True) + self.logits) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        noise = value * self.temperature - self.logits
        return self.temperature.log() + F.logsigmoid(noise) + F.logsigmoid(-noise)


class RelaxedBernoulli(TransformedDistribution):
    """A differentiable draw in (0, 1) that tends to `Bernoulli` as the temperature falls.

    >>> bool(tnn.distributions.RelaxedBernoulli(0.5, 0.3).rsample() < 1)
    True
    """

    arg_constraints = LogitRelaxedBernoulli.arg_constraints
    support = constraints.unit_interval
    has_rsample = True
    temperature: Tensor = forwarded("base_dist", "temperature")
    probs: Tensor = forwarded("base_dist", "probs")
    logits: Tensor = forwarded("base_dist", "logits")
    _batched = ("base_dist",)

    def __init__(
        self,
        temperature: Param,
        probs: Param | None = None,
        logits: Param | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args)
        super().__init__(base, SigmoidTransform(), validate_args)
