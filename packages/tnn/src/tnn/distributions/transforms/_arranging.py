"""Transforms that regroup dimensions, or apply others to parts of a tensor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import tcore
from tcore import Size, Tensor
from tnn.distributions import constraints
from tnn.distributions._bases import forwarded
from tnn.distributions.constraints import Constraint
from tnn.distributions.transforms._base import Transform
from tnn.distributions.transforms._structured import _with_event
from tnn.distributions.utils import Shape, _sum_rightmost


class IndependentTransform(Transform):
    """Another transform, with its log-determinant summed over further dimensions."""

    bijective = forwarded("base_transform", "bijective")
    sign = forwarded("base_transform", "sign")

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.base_transform, self.reinterpreted_batch_ndims = (
            base_transform,
            reinterpreted_batch_ndims,
        )
        self._pass_cache_on(cache_size)

    def _pass_cache_on(self, cache_size: int) -> None:
        self.base_transform = self.base_transform.with_cache(cache_size)

    @constraints.dependent_property(is_discrete=False)
    def domain(self) -> Constraint:
        return constraints.independent(self.base_transform.domain, self.reinterpreted_batch_ndims)

    @constraints.dependent_property(is_discrete=False)
    def codomain(self) -> Constraint:
        return constraints.independent(self.base_transform.codomain, self.reinterpreted_batch_ndims)

    def _call(self, x: Tensor) -> Tensor:
        _with_event(self, x.shape, self.domain.event_dim)
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        _with_event(self, y.shape, self.codomain.event_dim)
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return _sum_rightmost(
            self.base_transform.log_abs_det_jacobian(x, y), self.reinterpreted_batch_ndims
        )

    def forward_shape(self, shape: Shape) -> Shape:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_transform}, {self.reinterpreted_batch_ndims})"


class ReshapeTransform(Transform):
    """Reshapes the last dimensions from `in_shape` to `out_shape`."""

    bijective = True

    def __init__(self, in_shape: Shape, out_shape: Shape, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)
        if self.in_shape.numel() != self.out_shape.numel():
            raise ValueError(
                f"ReshapeTransform: cannot turn {tuple(in_shape)} into {tuple(out_shape)}"
            )

    @constraints.dependent_property
    def domain(self) -> Constraint:
        return constraints.independent(constraints.real, len(self.in_shape))

    @constraints.dependent_property
    def codomain(self) -> Constraint:
        return constraints.independent(constraints.real, len(self.out_shape))

    @staticmethod
    def _batch(shape: Shape, event: Size) -> Size:
        cut = max(len(shape) - len(event), 0)
        if tuple(shape[cut:]) != event:
            raise ValueError(f"ReshapeTransform: {tuple(shape)} does not end in {tuple(event)}")
        return Size(shape[:cut])

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(self._batch(x.shape, self.in_shape))

    def forward_shape(self, shape: Shape) -> Shape:
        return self._batch(shape, self.in_shape) + self.out_shape

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._batch(shape, self.out_shape) + self.in_shape


class _Piecewise(Transform):
    bijective = property(lambda self: all(part.bijective for part in self.transforms))

    def __init__(self, tseq: Sequence[Transform], dim: int = 0, cache_size: int = 0) -> None:
        if not all(isinstance(part, Transform) for part in tseq):
            raise AssertionError(f"{type(self).__name__}: expected transforms, got {tseq!r}")
        super().__init__(cache_size)
        self.transforms = [part.with_cache(cache_size) if cache_size else part for part in tseq]
        self.dim = dim

    def _pass_cache_on(self, cache_size: int) -> None:
        self.transforms = [part.with_cache(cache_size) for part in self.transforms]

    def _check_length(self, tensor: Tensor, length: int) -> None:
        if not -tensor.dim() <= self.dim < tensor.dim() or tensor.shape[self.dim] != length:
            raise AssertionError(
                f"{type(self).__name__}: dimension {self.dim} must have size {length}, "
                f"got shape {tuple(tensor.shape)}"
            )


class CatTransform(_Piecewise):
    """One transform for each run of `lengths[i]` positions along `dim`."""

    def __init__(
        self,
        tseq: Sequence[Transform],
        dim: int = 0,
        lengths: Sequence[int] | None = None,
        cache_size: int = 0,
    ) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = [1] * len(tseq) if lengths is None else list(lengths)
        if len(self.lengths) != len(tseq):
            raise AssertionError(
                f"CatTransform: got {len(tseq)} transforms and lengths {self.lengths}"
            )
        self.length = sum(self.lengths)

    @constraints.dependent_property
    def domain(self) -> Constraint:
        return constraints.cat([part.domain for part in self.transforms], self.dim, self.lengths)

    @constraints.dependent_property
    def codomain(self) -> Constraint:
        return constraints.cat([part.codomain for part in self.transforms], self.dim, self.lengths)

    def _pieces(self, *tensors: Tensor) -> Iterator[Any]:
        self._check_length(tensors[0], self.length)
        return zip(
            self.transforms, *(t.split(self.lengths, self.dim) for t in tensors), strict=True
        )

    def _call(self, x: Tensor) -> Tensor:
        return tcore.cat([part(piece) for part, piece in self._pieces(x)], self.dim)

    def _inverse(self, y: Tensor) -> Tensor:
        return tcore.cat([part.inv(piece) for part, piece in self._pieces(y)], self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        rank, dim = self.event_dim, self.dim % x.dim()
        terms = [
            _sum_rightmost(part.log_abs_det_jacobian(*pair), rank - part.event_dim)
            for part, *pair in self._pieces(x, y)
        ]
        return tcore.cat(terms, dim) if dim < x.dim() - rank else sum(terms[1:], terms[0])


class StackTransform(_Piecewise):
    """One transform for each position along `dim`."""

    @constraints.dependent_property
    def domain(self) -> Constraint:
        return constraints.stack([part.domain for part in self.transforms], self.dim)

    @constraints.dependent_property
    def codomain(self) -> Constraint:
        return constraints.stack([part.codomain for part in self.transforms], self.dim)

    def _pieces(self, *tensors: Tensor) -> Iterator[Any]:
        self._check_length(tensors[0], len(self.transforms))
        return zip(self.transforms, *(t.unbind(self.dim) for t in tensors), strict=True)

    def _call(self, x: Tensor) -> Tensor:
        return tcore.stack([part(piece) for part, piece in self._pieces(x)], self.dim)

    def _inverse(self, y: Tensor) -> Tensor:
        return tcore.stack([part.inv(piece) for part, piece in self._pieces(y)], self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return tcore.stack(
            [part.log_abs_det_jacobian(*pair) for part, *pair in self._pieces(x, y)], self.dim
        )
