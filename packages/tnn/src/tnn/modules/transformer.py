"""The Transformer (Vaswani et al., 2017) and its parts."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any

import tcore
from tcore import Tensor
from tnn import functional as F
from tnn._tracing import is_tracing
from tnn.init import xavier_uniform_
from tnn.modules._layer import Device, DType
from tnn.modules.activation import GELU, ReLU
from tnn.modules.attention import MultiheadAttention
from tnn.modules.container import ModuleList
from tnn.modules.dropout import Dropout
from tnn.modules.linear import Linear
from tnn.modules.module import Module
from tnn.modules.normalization import LayerNorm

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

Activation = Callable[[Tensor], Tensor]


def _get_activation_fn(activation: str) -> Activation:
    if activation not in ("relu", "gelu"):
        raise RuntimeError(f"Transformer: {activation=} must be 'relu', 'gelu' or a function")
    return F.relu if activation == "relu" else F.gelu


def _get_clones(module: Module, N: int) -> ModuleList:
    return ModuleList([copy.deepcopy(module) for _ in range(N)])


def _is_causal(mask: Tensor | None, hint: bool | None, x: Tensor, first_layer: Any) -> bool:
    """With no hint, look: attention skips half of its work under a causal mask."""
    if hint is not None or mask is None or mask.is_meta or mask.requires_grad or is_tracing():
        return bool(hint)
    batch_first = getattr(getattr(first_layer, "self_attn", None), "batch_first", False)
    length = x.size(1 if batch_first and x.dim() == 3 else 0)
    if mask.shape != (length, length) or not (mask.is_floating_point() or mask.dtype == tcore.bool):
        return False
    return tcore.equal(
        mask, Transformer.generate_square_subsequent_mask(length, mask.device, mask.dtype)
    )


class _Layer(Module):
    """Blocks of attention and a feed-forward one, each with a norm, dropout and a shortcut."""

    _ATTENTIONS: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Activation = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        shared: dict[str, Any] = {"bias": bias, "device": device, "dtype": dtype}
        for name in self._ATTENTIONS:
            setattr(
                self,
                name,
                MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, **shared),
            )
        self.linear1 = Linear(d_model, dim_feedforward, **shared)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **shared)
        self.norm_first = norm_first
        blocks = range(1, len(self._ATTENTIONS) + 2)
        for block in blocks:
            setattr(self, f"norm{block}", LayerNorm(d_model, layer_norm_eps, **shared))
        for block in blocks:
            setattr(self, f"dropout{block}", Dropout(dropout))
        self.activation = (
            _get_activation_fn(activation) if isinstance(activation, str) else activation
        )
        is_relu = self.activation is F.relu or isinstance(self.activation, ReLU)
        is_gelu = self.activation is F.gelu or isinstance(self.activation, GELU)
        self.activation_relu_or_gelu = is_relu + 2 * is_gelu

    def _residual(
        self, x: Tensor, norm: Activation, block: Callable[..., Tensor], *args: Any
    ) -> Tensor:
        return x + block(norm(x), *args) if self.norm_first else norm(x + block(x, *args))

    def _sa_block(
        self,
        x: Tensor,
        attn_mask: Tensor | None,
        key_padding_mask: Tensor | None,
        is_causal: bool = False,
    ) -> Tensor:
        masks = {"attn_mask": attn_mask, "key_padding_mask": key_padding_mask}
        mixed = self.self_attn(x, x, x, **masks, need_weights=False, is_causal=is_causal)[0]
        result: Tensor = self.dropout1(mixed)
        return result

    def _ff_block(self, x: Tensor) -> Tensor:
        last = getattr(self, f"dropout{len(self._ATTENTIONS) + 1}")
        result: Tensor = last(self.linear2(self.dropout(self.activation(self.linear1(x)))))
        return result


class TransformerEncoderLayer(_Layer):
    """Self-attention, then a feed-forward network. Masks are those of `MultiheadAttention`.

    Each is normalised after its shortcut joins it, or before it starts with `norm_first`.

    >>> tnn.TransformerEncoderLayer(8, nhead=2, dim_feedforward=16)(tcore.ones(5, 3, 8)).shape
    tcore.Size([5, 3, 8])
    """

    _ATTENTIONS = ("self_attn",)

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        x = self._residual(
            src, self.norm1, self._sa_block, src_mask, src_key_padding_mask, is_causal
        )
        return self._residual(x, self.norm2, self._ff_block)


class TransformerDecoderLayer(_Layer):
    """`TransformerEncoderLayer` with a block in the middle that attends to `memory`.

    >>> layer = tnn.TransformerDecoderLayer(8, nhead=2, dim_feedforward=16)
    >>> layer(tcore.ones(5, 3, 8), memory=tcore.ones(7, 3, 8)).shape
    tcore.Size([5, 3, 8])
    """

    _ATTENTIONS = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        own = tgt_mask, tgt_key_padding_mask, tgt_is_causal
        other = memory, memory_mask, memory_key_padding_mask, memory_is_causal
        x = self._residual(tgt, self.norm1, self._sa_block, *own)
        x = self._residual(x, self.norm2, self._mha_block, *other)
        return self._residual(x, self.norm3, self._ff_block)

    def _mha_block(
        self,
        x: Tensor,
        mem: Tensor,
        attn_mask: Tensor | None,
        key_padding_mask: Tensor | None,
        is_causal: bool = False,
    ) -> Tensor:
        masks = {"attn_mask": attn_mask, "key_padding_mask": key_padding_mask}
        mixed = self.multihead_attn(x, mem, mem, **masks, need_weights=False, is_causal=is_causal)
        result: Tensor = self.dropout2(mixed[0])
        return result


def _would_nest(layer: Module) -> bool:
    """Whether PyTorch's inference leaves out the padding for such layers."""
    if not isinstance(layer, TransformerEncoderLayer) or layer.norm_first:
        return False
    attention = layer.self_attn
    return bool(
        isinstance(attention, MultiheadAttention)
        and attention.batch_first
        and attention.in_proj_weight is not None
        and attention.in_proj_bias is not None
        and attention.num_heads % 2 == 0
        and layer.activation_relu_or_gelu
    )


class TransformerEncoder(Module):
    """`num_layers` copies of a layer, and then `norm`.

    With `enable_nested_tensor`, inference gives zeros at padded positions in the cases where
    PyTorch does. With `mask_check`, that needs all the padding to be at the ends of the sequences.

    >>> encoder = tnn.TransformerEncoder(tnn.TransformerEncoderLayer(8, 2, 16), num_layers=2)
    >>> encoder(tcore.ones(5, 3, 8)).shape
    tcore.Size([5, 3, 8])
    """

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers = _get_clones(encoder_layer, num_layers)
        self.num_layers = num_layers
        self.norm = norm
        self.enable_nested_tensor = enable_nested_tensor
        self.use_nested_tensor = enable_nested_tensor and _would_nest(encoder_layer)
        self.mask_check = mask_check

    def _zeroes_padding(self, src: Tensor) -> bool:
        first = self.layers[0]
        if not self.use_nested_tensor or first.training or src.dim() != 3 or src.is_meta:
            return False
        learns = tcore.is_grad_enabled() and any(
            x.requires_grad for x in (src, *first.parameters())
        )
        return not learns and not tcore.is_autocast_enabled()

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        is_causal = _is_causal(mask, is_causal, src, self.layers[0])
        x = src
        for layer in self.layers:
            x = layer(
                x, src_mask=mask, src_key_padding_mask=src_key_padding_mask, is_causal=is_causal
            )
        if mask is None and src_key_padding_mask is not None and self._zeroes_padding(src):
            padding = src_key_padding_mask.bool()
            if self.mask_check:
                padding = padding & ~(padding[:, :-1] & ~padding[:, 1:]).any()
            x = x.masked_fill(padding.unsqueeze(2), 0)
        return x if self.norm is None else self.norm(x)


class TransformerDecoder(Module):
    """`num_layers` copies of a decoder layer, and then `norm`.

    >>> decoder = tnn.TransformerDecoder(tnn.TransformerDecoderLayer(8, 2, 16), num_layers=2)
    >>> decoder(tcore.ones(5, 3, 8), memory=tcore.ones(7, 3, 8)).shape
    tcore.Size([5, 3, 8])
    """

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers = _get_clones(decoder_layer, num_layers)
        self.num_layers = num_layers
        self.norm = norm

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        tgt_is_causal = _is_causal(tgt_mask, tgt_is_causal, tgt, self.layers[0])
        x = tgt
        for layer in self.layers:
            x = layer(
                x,
                memory,
                tgt_mask=tgt_mask,
                memory_mask=memory_mask,
                tgt_key_padding_mask=tgt_key_padding_mask,
                memory_key_padding_mask=memory_key_padding_mask,
                tgt_is_causal=tgt_is_causal,
                memory_is_causal=memory_is_causal,
            )
        return x if self.norm is None else self.norm(x)


class Transformer(Module):
    """An encoder of `src`, and a decoder of `tgt` that attends to its result.

    >>> model = tnn.Transformer(8, 2, num_encoder_layers=1, num_decoder_layers=1)
    >>> mask = model.generate_square_subsequent_mask(5)
    >>> model(tcore.ones(7, 3, 8), tcore.ones(5, 3, 8), tgt_mask=mask).shape
    tcore.Size([5, 3, 8])
    """

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Activation = F.relu,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()

        def stack(kind: Callable[..., Module], layer: type[_Layer], count: int) -> Module:
            first = layer(
                d_model,
                nhead,
                dim_feedforward,
                dropout,
                activation,
                layer_norm_eps,
                batch_first,
                norm_first,
                bias,
                device,
                dtype,
            )
            norm = LayerNorm(d_model, layer_norm_eps, bias=bias, device=device, dtype=dtype)
            return kind(first, count, norm)

        if custom_encoder is None:
            custom_encoder = stack(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
        if custom_decoder is None:
            custom_decoder = stack(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
        self.encoder = custom_encoder
        self.decoder = custom_decoder
        self._reset_parameters()
        self.d_model = d_model
        self.nhead = nhead
        self.batch_first = batch_first

    def _reset_parameters(self) -> None:
        for parameter in self.parameters():
            if parameter.dim() > 1:
                xavier_uniform_(parameter)

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: Device = None, dtype: DType = None
    ) -> Tensor:
        """The mask that hides later positions: -inf above the diagonal, and zero elsewhere.

        >>> tnn.Transformer.generate_square_subsequent_mask(2).tolist()
        [[0.0, -inf], [0.0, 0.0]]
        """
        return tcore.full((sz, sz), -math.inf, dtype=dtype, device=device).triu_(1)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        batch = 0 if self.batch_first else 1
        if (src.dim() == 3 and src.size(batch) != tgt.size(batch)) or not (
            src.size(-1) == tgt.size(-1) == self.d_model
        ):
            raise RuntimeError(
                f"Transformer: src and tgt need one batch size and d_model={self.d_model} "
                f"features, got {tuple(src.shape)} and {tuple(tgt.shape)}"
            )
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        output: Tensor = self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )
        return output
