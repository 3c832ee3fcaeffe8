"""The Wishart distribution."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping

import tcore
from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import normal_noise
from tnn.distributions._covariance import Covariance, half_log_det
from tnn.distributions._validation import all_true, require
from tnn.distributions.chi2 import Chi2
from tnn.distributions.constraints import Constraint
from tnn.distributions.exp_family import ExponentialFamily
from tnn.distributions.utils import Param, Shape, vec_to_tril_matrix


class Wishart(Covariance, ExponentialFamily):
    """The sum of the outer products of `df` Gaussian vectors with the given covariance.

    >>> tnn.distributions.Wishart(3.0, tcore.eye(2)).mean.tolist()
    [[3.0, 0.0], [0.0, 3.0]]
    """

    support = constraints.positive_definite
    has_rsample = True
    _batched = ("df", *Covariance._forms)
    _mean_carrier_measure = 0

    def __init__(
        self,
        df: Param,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = self._given_form(
            AssertionError, covariance_matrix, precision_matrix, scale_tril
        )
        df = df if isinstance(df, Tensor) else matrix.new_tensor(df)
        self.df = df.expand(tcore.broadcast_shapes(df.shape, matrix.shape[:-2]))
        setattr(self, name, matrix.expand(*self.df.shape, -1, -1))
        super().__init__(self.df.shape, matrix.shape[-2:], validate_args)
        if not self._validate_args:
            require(self, "df", df, self.arg_constraints["df"])
        self._factorise(name, matrix)

    @property
    def arg_constraints(self) -> Mapping[str, Constraint]:
        return {**self._forms, "df": constraints.greater_than(self.event_shape[0] - 1)}

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        excess = self.df - self.event_shape[0] - 1
        return tcore.where(excess > 0, excess, math.nan)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        diagonal = self.covariance_matrix.diagonal(0, -2, -1)
        products = diagonal.unsqueeze(-1) * diagonal.unsqueeze(-2)
        return self.df[..., None, None] * (self.covariance_matrix.square() + products)

    def _row_dfs(self) -> Tensor:
        return self.df.unsqueeze(-1) - tcore.arange(self.event_shape[0], device=self.df.device)

    def _draw(self, sample_shape: Shape) -> Tensor:
        """Bartlett's decomposition: a Cholesky factor has independent entries."""
        size, tril = self.event_shape[0], self._unbroadcasted_scale_tril
        diagonal = Chi2(self._row_dfs(), False).rsample(sample_shape).sqrt()
        below = normal_noise((*diagonal.shape[:-1], size * (size - 1) // 2), tril)
        diagonal = diagonal.clamp(min=tcore.finfo(diagonal.dtype).eps)
        factor = tril @ (vec_to_tril_matrix(below, -1) + diagonal.diag_embed())
        return factor @ factor.mT

    def rsample(self, sample_shape: Shape = (), max_try_correction: int | None = None) -> Tensor:
        """Matrices that rounding makes singular are drawn again, by default up to 10 times."""
        draws = self._draw(sample_shape)
        # PyTorch replaces the first draw whatever it is; doing so too keeps the seeds in step.
        keep = tcore.zeros((), dtype=tcore.bool, device=draws.device)
        for _ in range(10 if max_try_correction is None else max_try_correction):
            draws = tcore.where(keep[..., None, None], draws, self._draw(sample_shape))
            if all_true(keep := self.support.check(draws)):
                return draws
        if not all_true(self.support.check(draws)):
            warnings.warn(
                "Wishart: a sample is singular; df is too low for the dtype", stacklevel=2
            )
        return draws

    def _half_log_det(self) -> Tensor:
        """Of twice the covariance."""
        return half_log_det(self._unbroadcasted_scale_tril) + self.event_shape[0] * math.log(2) / 2

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        size = self.event_shape[0]
        trace = (
            tcore.cholesky_solve(value, self._unbroadcasted_scale_tril).diagonal(0, -2, -1).sum(-1)
        )
        shape = ((self.df - size - 1) * tcore.linalg.slogdet(value).logabsdet - trace) / 2
        return shape - self.df * self._half_log_det() - (self.df / 2).mvlgamma(size)

    def entropy(self) -> Tensor:
        size, half = self.event_shape[0], self.df / 2
        digammas = (self._row_dfs() / 2).digamma().sum(-1)
        return (
            (size + 1) * self._half_log_det()
            + half.mvlgamma(size)
            - (half - (size + 1) / 2) * digammas
            + half * size
        )

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return -self.precision_matrix / 2, (self.df - self.event_shape[0] - 1) / 2

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        size = self.event_shape[0]
        half_df = y + (size + 1) / 2
        return half_df.mvlgamma(size) - half_df * tcore.linalg.slogdet(-x).logabsdet
