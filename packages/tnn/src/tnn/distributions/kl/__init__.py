"""Kullback-Leibler divergences in closed form."""

from tnn.distributions.kl import _cross_entropy, _same_family  # noqa: F401 (they register formulas)
from tnn.distributions.kl._registry import _KL_REGISTRY as _KL_REGISTRY
from tnn.distributions.kl._registry import kl_divergence, register_kl

__all__ = ["kl_divergence", "register_kl"]
