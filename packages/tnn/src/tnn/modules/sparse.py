"""Layers whose input is indices."""

from __future__ import annotations

from typing import Self

import tcore
from tcore import Parameter, Tensor
from tnn import functional as F
from tnn import init
from tnn.functional.lookup import padding_row
from tnn.modules._layer import Device, DType, settings
from tnn.modules.module import Module

__all__ = ["Embedding", "EmbeddingBag"]

_DEFAULTS = {
    "padding_idx": None,
    "max_norm": None,
    "norm_type": 2,
    "scale_grad_by_freq": False,
    "sparse": False,
}


def _sizes(layer: str, embeddings: Tensor) -> tuple[int, int]:
    if embeddings.dim() != 2:
        raise AssertionError(f"{layer}: expected a matrix, got {tuple(embeddings.shape)}")
    return embeddings.shape[0], embeddings.shape[1]


class _Table(Module):
    """A learned vector for each index."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None,
        max_norm: float | None,
        norm_type: float,
        scale_grad_by_freq: bool,
        sparse: bool,
        _weight: Tensor | None,
        device: Device,
        dtype: DType,
    ) -> None:
        super().__init__()
        layer = type(self).__name__
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        if padding_idx is not None:
            padding_idx = padding_row(layer, padding_idx, num_embeddings)
        self.padding_idx = padding_idx
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.sparse = sparse
        shape = (num_embeddings, embedding_dim)
        table = tcore.empty(shape, device=device, dtype=dtype) if _weight is None else _weight
        if table.shape != shape:
            raise AssertionError(f"{layer}: expected a {shape} weight, got {tuple(table.shape)}")
        self.weight = Parameter(table, requires_grad=False)
        if _weight is None:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            with tcore.no_grad():
                self.weight[self.padding_idx].zero_()

    def _described(self, *names: str) -> list[str]:
        """The sizes, and those of these settings that are not the default."""
        changed = [settings(self, name) for name in names if getattr(self, name) != _DEFAULTS[name]]
        return [str(self.num_embeddings), str(self.embedding_dim), *changed]


class Embedding(_Table):
    """A table of learned vectors, looked up by index. See `tnn.functional.embedding`.

    >>> tnn.Embedding(10, 2, padding_idx=0)(tcore.tensor([0])).tolist()
    [[0.0, 0.0]]
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(
            num_embeddings,
            embedding_dim,
            padding_idx,
            max_norm,
            norm_type,
            scale_grad_by_freq,
            sparse,
            _weight,
            device,
            dtype,
        )
        self.weight.requires_grad_(not _freeze)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """Wrap a table of vectors, without copying it.

        >>> tnn.Embedding.from_pretrained(tcore.eye(2))(tcore.tensor(1))
        tensor([0., 1.])
        """
        rows, width = _sizes(cls.__name__, embeddings)
        return cls(
            num_embeddings=rows,
            embedding_dim=width,
            padding_idx=padding_idx,
            max_norm=max_norm,
            norm_type=norm_type,
            scale_grad_by_freq=scale_grad_by_freq,
            sparse=sparse,
            _weight=embeddings,
            _freeze=freeze,
        )

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )

    def extra_repr(self) -> str:
        return ", ".join(self._described(*_DEFAULTS))


class EmbeddingBag(_Table):
    """Sums, means or maxima of embeddings. See `tnn.functional.embedding_bag`.

    >>> tnn.EmbeddingBag(10, 3)(tcore.tensor([4, 2, 7]), offsets=tcore.tensor([0, 2])).shape
    tcore.Size([2, 3])
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(
            num_embeddings,
            embedding_dim,
            padding_idx,
            max_norm,
            norm_type,
            scale_grad_by_freq,
            sparse,
            _weight,
            device,
            dtype,
        )
        self.weight.requires_grad_()
        self.mode = mode
        self.include_last_offset = include_last_offset

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """Wrap a table of vectors, without copying it.

        >>> tnn.EmbeddingBag.from_pretrained(tcore.eye(2))(tcore.tensor([[0, 1]]))
        tensor([[0.5000, 0.5000]])
        """
        bag = cls(
            *_sizes(cls.__name__, embeddings),
            max_norm=max_norm,
            norm_type=norm_type,
            scale_grad_by_freq=scale_grad_by_freq,
            mode=mode,
            sparse=sparse,
            _weight=embeddings,
            include_last_offset=include_last_offset,
            padding_idx=padding_idx,
        )
        bag.weight.requires_grad_(not freeze)
        return bag

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )

    def extra_repr(self) -> str:
        parts = [
            *self._described("max_norm", "norm_type", "scale_grad_by_freq"),
            f"mode={self.mode!r}",
        ]
        return ", ".join(parts + self._described("padding_idx")[2:])
