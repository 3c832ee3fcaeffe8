"""Ready-made parametrizations: orthogonal weights, and weight and spectral normalisation."""

from __future__ import annotations

import enum
from functools import partial
from typing import Any, TypeVar

import tcore
from tcore import Tensor
from tnn.modules.module import Module
from tnn.utils import _reweighting as shared
from tnn.utils.parametrize import register_parametrization

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

M = TypeVar("M", bound=Module)


class _OrthMaps(enum.Enum):
    matrix_exp = 1
    cayley = 2
    householder = 3


def _identity_like(matrix: Tensor, size: int) -> Tensor:
    return tcore.eye(size, dtype=matrix.dtype, device=matrix.device)


def _from_reflectors(tall: Tensor) -> Tensor:
    """Below the diagonal lie Householder vectors, and on it the signs of the columns."""
    vectors = tall.tril(-1)
    product = tcore.linalg.householder_product(vectors, 2 / (1 + vectors.square().sum(-2)))
    # Truncated, as PyTorch's checkpoints expect; that also keeps gradients away from the signs.
    return product * tall.diagonal(0, -2, -1).int().unsqueeze(-2)


def _from_skew(tall: Tensor, cayley: bool) -> Tensor:
    """The lower triangle fills a skew-Hermitian matrix, which either map makes a rotation."""
    rows, columns = tall.shape[-2:]
    square = tcore.cat([tall.tril(), tall.new_zeros(*tall.shape[:-1], rows - columns)], -1)
    skew = square - square.mH
    if not cayley:
        return tcore.matrix_exp(skew)[..., :columns]
    identity = _identity_like(skew, rows)
    return tcore.linalg.solve(identity - skew / 2, identity + skew / 2)[..., :columns]


def _orthonormal_basis(tall: Tensor) -> Tensor:
    """Orthonormalise the columns, and complete them at random to a square matrix."""
    rows, columns = tall.shape[-2:]
    if rows > columns:
        rest = tcore.randn(*tall.shape[:-1], rows - columns, dtype=tall.dtype, device=tall.device)
        tall = tcore.cat([tall, rest], -1)
    q, r = tcore.linalg.qr(tall)
    signs = r.diagonal(0, -2, -1).sgn()
    return q * tcore.where(signs == 0, 1, signs).unsqueeze(-2)


class _Orthogonal(Module):
    """`base` times a matrix near the identity: a dynamic trivialization (Lezcano-Casado, 2019)."""

    base: Tensor | None

    def __init__(
        self, weight: Tensor, orthogonal_map: _OrthMaps, *, use_trivialization: bool = True
    ) -> None:
        super().__init__()
        if weight.is_complex() and orthogonal_map is _OrthMaps.householder:
            raise ValueError("orthogonal: a complex weight needs the map matrix_exp or cayley")
        self.shape = weight.shape
        self.orthogonal_map = orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def _upright(self, matrix: Tensor) -> Tensor:
        return matrix.mT if self.shape[-2] < self.shape[-1] else matrix

    def forward(self, X: Tensor) -> Tensor:
        if self.orthogonal_map is _OrthMaps.householder:
            result = _from_reflectors(self._upright(X))
        else:
            result = _from_skew(self._upright(X), self.orthogonal_map is _OrthMaps.cayley)
        base = self._buffers.get("base")
        return self._upright(result if base is None else base @ result)

    def right_inverse(self, Q: Tensor) -> Tensor:
        if Q.shape != self.shape:
            raise ValueError(f"orthogonal: expected {tuple(self.shape)}, got {tuple(Q.shape)}")
        tall = self._upright(Q.detach())
        if "base" in self._buffers:
            self.base = _orthonormal_basis(tall)
            start = tcore.zeros_like(Q)
            start.diagonal(0, -2, -1).fill_(-1)  # which all three maps take to the identity
            return start
        if self.orthogonal_map is not _OrthMaps.householder:
            raise NotImplementedError(
                f"orthogonal: assigning through {self.orthogonal_map.name} needs use_trivialization"
            )
        reflectors, scales = tcore.geqrf(tall)
        # A scale of zero means no reflection, where `_from_reflectors` would negate the column.
        signs = reflectors.diagonal(0, -2, -1)
        signs.copy_(tcore.where(scales == 0, -signs.sign(), signs.sign()))
        return self._upright(reflectors)


def orthogonal(
    module: M,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> M:
    """Keep the rows or the columns of a matrix, or a batch of them, orthonormal.

    >>> weight = tnn.utils.parametrizations.orthogonal(tnn.Linear(5, 2)).weight
    >>> tcore.allclose(weight @ weight.T, tcore.eye(2), atol=1e-6)
    True
    """
    weight = shared.shaped_weight("orthogonal", module, name)
    if weight.dim() < 2:
        raise ValueError(f"orthogonal: needs a matrix, got shape {tuple(weight.shape)}")
    if orthogonal_map is None:
        square = weight.shape[-2] == weight.shape[-1]
        orthogonal_map = "matrix_exp" if square or weight.is_complex() else "householder"
    if orthogonal_map not in _OrthMaps.__members__:
        known = ", ".join(_OrthMaps.__members__)
        raise ValueError(f"orthogonal: the map must be one of {known}, got {orthogonal_map!r}")
    layer = _Orthogonal(weight, _OrthMaps[orthogonal_map], use_trivialization=use_trivialization)
    return register_parametrization(module, name, layer, unsafe=True)


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return shared.with_norm(weight_v, weight_g, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return shared.norm_except(weight, self.dim), weight


def _rename_hook_style_keys(name: str, state: dict[str, Any], prefix: str, *rest: object) -> None:
    keys = [f"{prefix}{name}_{part}" for part in "gv"]
    if all(key in state for key in keys):
        for index, key in enumerate(keys):
            state[f"{prefix}parametrizations.{name}.original{index}"] = state.pop(key)


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Train a weight as a length and a direction, per slice along `dim`.

    State dicts from `tnn.utils.weight_norm` load too.

    >>> layer = tnn.utils.parametrizations.weight_norm(tnn.Linear(5, 2))
    >>> tuple(layer.parametrizations.weight.original0.shape)
    (2, 1)
    """
    shared.shaped_weight("weight_norm", module, name)
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(partial(_rename_hook_style_keys, name))
    return module


class _SpectralNorm(Module):
    def __init__(
        self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        super().__init__()
        weight.size(dim)  # raises if there is no such dimension
        shared.check_iterations(n_power_iterations)
        self.dim, self.eps = dim % weight.dim(), eps
        if weight.dim() > 1:
            self.n_power_iterations = n_power_iterations
            matrix = shared.as_matrix(weight, dim)
            u, v = shared.starting_vectors(matrix, eps)
            self.register_buffer("_u", u)
            self.register_buffer("_v", v)
            shared.power_iterate(matrix, u, v, 15, eps)  # a fair estimate from the first call on

    def forward(self, weight: Tensor) -> Tensor:
        if weight.dim() == 1:
            return shared.unit(weight, self.eps)
        matrix = shared.as_matrix(weight, self.dim)
        if self.training:
            shared.power_iterate(matrix, self._u, self._v, self.n_power_iterations, self.eps)
        return weight / shared.singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> M:
    """Divide a weight by its largest singular value, which each read in training estimates anew.

    >>> weight = tnn.utils.parametrizations.spectral_norm(tnn.Linear(5, 1)).weight
    >>> round(weight.norm().item(), 4)
    1.0
    """
    weight = shared.shaped_weight("spectral_norm", module, name)
    dim = shared.output_dim(module) if dim is None else dim
    layer = _SpectralNorm(weight, n_power_iterations, dim, eps)
    return register_parametrization(module, name, layer)
