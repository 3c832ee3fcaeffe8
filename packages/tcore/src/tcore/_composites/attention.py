"""Attention: the choice of method, and the plain formula for what the tiled kernel cannot do."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import zip_longest

import tcore
from tcore import _C, Tensor, ops
from tcore._composites.attention_dropout import attend
from tcore._widening import wide
from tcore.backends import cuda as switches


def _check_operands(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> None:
    if not (query.dtype == key.dtype == value.dtype and query.dtype.is_floating_point):
        raise RuntimeError(
            "query, key and value must have one floating dtype, "
            f"but they have {query.dtype}, {key.dtype} and {value.dtype}"
        )
    q, k, v = query.shape, key.shape, value.shape
    if min(len(q), len(k), len(v)) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise RuntimeError(
            "query, key and value must be (..., L, E), (..., S, E) and (..., S, Ev), "
            f"but their shapes are {tuple(q)}, {tuple(k)} and {tuple(v)}"
        )
    if mask is not None and mask.dtype not in (tcore.bool, tcore.float32, query.dtype):
        raise RuntimeError(
            f"attn_mask must be bool, float32 or {query.dtype} as the query is, not {mask.dtype}"
        )


def _check_groups(query: Tensor, key: Tensor, value: Tensor) -> None:
    heads, *shared = (x.size(-3) for x in (query, key, value))
    if any(count != heads and (count == 0 or heads % count) for count in shared):
        raise RuntimeError(
            f"the numbers of heads of key and value, {shared[0]} and {shared[1]}, "
            f"must divide that of query, {heads}"
        )


def _repeat_heads(x: Tensor, heads: int) -> Tensor:
    *batch, count, length, width = x.shape
    if count == heads:
        return x
    return x.unsqueeze(-3).expand(*batch, count, heads // count, length, width).flatten(-4, -3)


def _weights(query: Tensor, key: Tensor, mask: Tensor | None, causal: bool, scale: float) -> Tensor:
    scores = (query * scale) @ key.transpose(-2, -1)
    if mask is None and not causal:
        return scores.softmax(-1)
    if mask is not None:
        mask = mask.expand(scores.shape)
        scores = scores.where(mask, -math.inf) if mask.dtype == tcore.bool else scores + mask
    if causal:
        seen = scores.new_ones(scores.shape[-2:], dtype=tcore.bool).tril()
        scores = scores.where(seen, -math.inf)
    # Zeroing a blind query's scores first keeps NaN out of the gradient as well as the result.
    blind = (scores == -math.inf).all(-1, keepdim=True)
    return scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)


def _as_heads(x: Tensor, batch: Sequence[int], heads: int, matrix: Sequence[int]) -> Tensor:
    return x.expand(*batch, heads, *matrix).reshape(math.prod(batch), heads, *matrix)


def _tiled(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
    p: float,
) -> Tensor:
    """Brings any leading dimensions to the kernel's (batch, head)."""
    aligned = zip_longest(*(x.shape[:-2][::-1] for x in (query, key, value)), fillvalue=1)
    leading = [max(sizes) if all(sizes) else 0 for sizes in aligned][::-1]
    *batch, heads = leading or (1,)
    if mask is not None:
        mask.expand(*leading, query.shape[-2], key.shape[-2])  # raises unless it fits
        # Its last two dimensions stay as they are, so that no copy spells out a broadcast.
        mask = _as_heads(mask, batch, heads, (1, 1, *mask.shape)[-2:])
    q, k, v = (_as_heads(x, batch, heads, x.shape[-2:]) for x in (query, key, value))
    output = attend(q, k, v, mask, causal, scale, p)
    return output.reshape(*leading, *output.shape[-2:]).contiguous()


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    _check_operands(query, key, value, attn_mask)
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"dropout_p must be between 0 and 1, but it is {dropout_p}")
    if enable_gqa:
        _check_groups(query, key, value)
    q, k, v = query.shape, key.shape, value.shape
    if scale is None:
        scale = 1 / math.sqrt(q[-1] or 1)
    learns_mask = attn_mask is not None and (
        (attn_mask.requires_grad and tcore.is_grad_enabled()) or _C.is_differentiated(attn_mask)
    )
    tiles = not learns_mask and (
        switches.flash_sdp_enabled()
        or switches.mem_efficient_sdp_enabled()
        or switches.cudnn_sdp_enabled()
    )
    if not tiles and not switches.math_sdp_enabled():
        raise RuntimeError(
            "no enabled backend can take these arguments; allow SDPBackend.MATH in sdpa_kernel"
        )

    batched = len(q) == len(k) == len(v) == 4 and q[0] == k[0] == v[0]
    direct = tiles and batched and k[1] == v[1] and (enable_gqa or q[1] == k[1])
    if direct and not dropout_p:
        return attend(query, key, value, attn_mask, is_causal, scale, 0.0)
    if is_causal and attn_mask is not None:
        raise RuntimeError(
            "attn_mask and is_causal can be combined only for 4-d operands of one batch size, with "
            "no dropout and no gradient for the mask; put the causal pattern in attn_mask instead"
        )
    if direct:
        return attend(query, key, value, attn_mask, is_causal, scale, dropout_p).contiguous()
    if enable_gqa:
        key, value = _repeat_heads(key, q[-3]), _repeat_heads(value, q[-3])
    if tiles:
        operands = wide(query), wide(key), wide(value)
        return _tiled(*operands, attn_mask, is_causal, scale, dropout_p).to(query.dtype)
    weights = _weights(wide(query), wide(key), attn_mask, is_causal, scale)
    if dropout_p:
        weights = ops.dropout(weights, dropout_p, True)
    return (weights @ wide(value)).to(query.dtype)


def tiled_backward(
    grad_output: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    is_causal: bool,
    scale: float,
    output: Tensor,
    statistics: Tensor,
    kept: Tensor | None,
    kept_scale: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """Computes the weights again, since the saved statistics carry no gradient."""
    heads, shared = query.shape[1], key.shape[1]

    def over_groups(grad: Tensor) -> Tensor:
        summed = grad if heads == shared else grad.unflatten(1, (shared, -1)).sum(2)
        return summed.to(key.dtype)

    grad, q = wide(grad_output), wide(query)
    k, v = _repeat_heads(wide(key), heads), _repeat_heads(wide(value), heads)
    weights = _weights(q, k, attn_mask, is_causal, scale)
    grad_weights = grad @ v.transpose(-2, -1)
    used = weights
    if kept is not None:
        used, grad_weights = weights * kept * kept_scale, grad_weights * kept * kept_scale
    grad_scores = weights * (grad_weights - (grad_weights * weights).sum(-1, keepdim=True)) * scale
    return (
        (grad_scores @ k).to(query.dtype),
        over_groups(grad_scores.transpose(-2, -1) @ q),
        over_groups(used.transpose(-2, -1) @ grad),
    )
