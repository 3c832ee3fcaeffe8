"""The chi-squared distribution."""

from __future__ import annotations

from tcore import Tensor
from tnn.distributions import constraints
from tnn.distributions.gamma import Gamma
from tnn.distributions.utils import Param


class Chi2(Gamma):
    """The sum of `df` squared standard normals.

    >>> tnn.distributions.Chi2(3.0).variance
    tensor(6.)
    """

    arg_constraints = {"df": constraints.positive}
    _batched = Gamma._batched

    def __init__(self, df: Param, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        return self.concentration * 2
