"""The categorical distribution."""

from __future__ import annotations

import math

import tcore
from tcore import Size, Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import Odds, forwarded, given_odds
from tnn.distributions.constraints import Constraint
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import Shape


class Categorical(Odds, Distribution):
    """An index along the last dimension of `probs` or `logits`, which need not be normalised.

    >>> tnn.distributions.Categorical(tcore.tensor([1.0, 3.0])).probs
    tensor([0.2500, 0.7500])
    """

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    has_enumerate_support = True
    _batched = ("probs", "logits")
    _is_binary = False

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._given, odds = given_odds(self, probs, logits)
        if odds.dim() < 1:
            raise ValueError(f"Categorical: {self._given} must have at least one dimension")
        if logits is None:
            self.probs = odds / odds.sum(-1, keepdim=True)
        else:
            self.logits = odds - odds.logsumexp(-1, keepdim=True)
        self._num_events: int = odds.shape[-1]
        super().__init__(odds.shape[:-1], validate_args=validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> Constraint:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        """NaN, since the indices are only labels."""
        return self._param.new_full(self.batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    @property
    def variance(self) -> Tensor:
        return self.mean

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        shape, rows = (
            self._extended_shape(sample_shape),
            self.probs.detach().reshape(-1, self._num_events),
        )
        if 0 in shape:
            return rows.new_empty(shape, dtype=tcore.int64)
        return tcore.multinomial(rows, math.prod(sample_shape), True).T.reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        index, logits = tcore.broadcast_tensors(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, index[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=tcore.finfo(self.logits.dtype).min)
        return -(self.probs * finite).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(tcore.arange(self._num_events, device=self._param.device), expand)


class _OverCategories(Distribution):
    """A distribution of vectors that is built from a categorical one."""

    arg_constraints = Categorical.arg_constraints
    probs: Tensor = forwarded("_categorical", "probs")
    logits: Tensor = forwarded("_categorical", "logits")
    param_shape: Size = forwarded("_categorical", "param_shape")
    _param: Tensor = forwarded("_categorical", "_param")
    _batched = ("_categorical",)

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._categorical = Categorical(probs, logits, validate_args)
        super().__init__(self.param_shape[:-1], self.param_shape[-1:], validate_args)

    def _is_lazy(self, name: str) -> bool:
        return name in ("probs", "logits") or super()._is_lazy(name)  # checked by the categorical
