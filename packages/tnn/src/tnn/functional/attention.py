"""Attention."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = ["multi_head_attention_forward", "scaled_dot_product_attention"]

scaled_dot_product_attention = ops.scaled_dot_product_attention


def _require(holds: bool, what: str, wanted: object, got: Tensor) -> None:
    if not holds:
        raise AssertionError(f"attention: {what} must have shape {wanted}, got {tuple(got.shape)}")


def _additive(name: str, mask: Tensor, dtype: tcore.dtype) -> Tensor:
    if mask.dtype == tcore.bool:
        return tcore.zeros_like(mask, dtype=dtype).masked_fill_(mask, -math.inf)
    if not mask.is_floating_point():
        raise AssertionError(f"attention: {name} must be bool or floating, got {mask.dtype}")
    return mask


def _merge_masks(
    attn_mask: Tensor | None,
    key_padding_mask: Tensor | None,
    scores: tuple[int, int, int, int],
    dtype: tcore.dtype,
) -> Tensor | None:
    """Make one additive mask that broadcasts to `scores`: (batch, heads, queries, keys)."""
    batch, heads, queries, keys = scores
    if attn_mask is not None:
        shapes = {2: (queries, keys), 3: (batch * heads, queries, keys)}
        _require(attn_mask.dim() in shapes, "attn_mask", f"{shapes[2]} or {shapes[3]}", attn_mask)
        if attn_mask.shape != shapes[attn_mask.dim()]:
            raise RuntimeError(
                f"attention: attn_mask must have shape {shapes[attn_mask.dim()]}, "
                f"got {tuple(attn_mask.shape)}"
            )
        attn_mask = _additive("attn_mask", attn_mask, dtype)
        attn_mask = attn_mask.reshape(scores) if attn_mask.dim() == 3 else attn_mask
    if key_padding_mask is None:
        return attn_mask
    wanted = (batch, keys)
    _require(key_padding_mask.shape == wanted, "key_padding_mask", wanted, key_padding_mask)
    padding = _additive("key_padding_mask", key_padding_mask, dtype)[:, None, None]
    return padding if attn_mask is None else attn_mask + padding


def _project(
    inputs: tuple[Tensor, Tensor, Tensor],
    packed: Tensor | None,
    separate: tuple[Tensor | None, ...],
    bias: Tensor | None,
) -> list[Tensor]:
    if packed is not None and inputs[0] is inputs[1] is inputs[2]:  # one product serves all three
        return list(ops.linear(inputs[0], packed, bias).chunk(3, -1))
    weights = [w for w in separate if w is not None] if packed is None else list(packed.chunk(3))
    if len(weights) != 3:
        raise AssertionError(
            "attention: needs in_proj_weight, or with use_separate_proj_weight all of "
            "q_proj_weight, k_proj_weight and v_proj_weight"
        )
    biases = (None,) * 3 if bias is None else bias.chunk(3)
    return [ops.linear(x, w, b) for x, w, b in zip(inputs, weights, biases, strict=True)]


def _scores(queries: Tensor, keys: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        return queries @ keys
    # The product adds the mask itself, so that halves are rounded once.
    leading = queries.shape[:2]
    masks = mask.expand(*leading, *mask.shape[-2:]).to(queries.dtype)
    scores = tcore.baddbmm(*(x.flatten(0, 1) for x in (masks, queries, keys)))
    return scores.unflatten(0, leading)


@composite
def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """The computation of `tnn.MultiheadAttention`, on inputs shaped (length, [batch,] features)."""
    width = embed_dim_to_check
    fits = query.dim() in (2, 3) and query.shape[-1] == width and width % num_heads == 0
    _require(fits, f"a query for {num_heads} heads", f"(length, [batch,] {width})", query)
    _require(key.dim() == query.dim(), "key", f"of rank {query.dim()}", key)
    _require(value.shape[:-1] == key.shape[:-1], "value", f"{(*key.shape[:-1], ...)}", value)
    if is_causal and attn_mask is None:
        raise RuntimeError(
            "attention: is_causal only describes attn_mask, so pass the causal mask too"
        )
    if (bias_k is None) != (bias_v is None):
        raise AssertionError("attention: bias_k and bias_v must be given together")

    packed = None if use_separate_proj_weight else in_proj_weight
    separate = (q_proj_weight, k_proj_weight, v_proj_weight) if use_separate_proj_weight else ()
    projections = _project((query, key, value), packed, separate, in_proj_bias)
    batched = query.dim() == 3
    if not batched:
        projections = [x.unsqueeze(1) for x in projections]
        key_padding_mask = None if key_padding_mask is None else key_padding_mask.unsqueeze(0)
    length, batch, head_width = len(query), projections[0].shape[1], width // num_heads

    def split_heads(x: Tensor) -> Tensor:
        return x.reshape(len(x), batch, num_heads, head_width).permute(1, 2, 0, 3)

    def complete(projected: Tensor, static: Tensor | None, bias: Tensor | None) -> Tensor:
        """Keys or values as (batch, heads, length, head_width), with the learned and zero ones."""
        if static is None:
            parts = [split_heads(projected)]
        else:
            fits = static.dim() == 3 and static.shape[::2] == (batch * num_heads, head_width)
            wanted = f"({batch * num_heads}, length, {head_width})"
            _require(fits, "static_k and static_v", wanted, static)
            parts = [static.unflatten(0, (batch, num_heads))]
        if bias is not None:
            parts.append(split_heads(bias.expand(1, batch, width)))
        if add_zero_attn:
            parts.append(projected.new_zeros((batch, num_heads, 1, head_width)))
        return tcore.cat(parts, 2) if len(parts) > 1 else parts[0]

    q = split_heads(projections[0])
    k, v = complete(projections[1], static_k, bias_k), complete(projections[2], static_v, bias_v)
    added = (bias_k is not None) + add_zero_attn
    is_causal = is_causal and key_padding_mask is None and not need_weights
    scores = (batch, num_heads, length, k.shape[2] - added)
    mask = None if is_causal else _merge_masks(attn_mask, key_padding_mask, scores, query.dtype)
    if mask is not None and added:
        mask = ops.pad(mask, (0, added))

    dropout_p = dropout_p if training else 0.0
    weights = None
    if need_weights:
        weights = _scores(q * head_width**-0.5, k.transpose(-2, -1), mask).softmax(-1)
        weights = ops.dropout(weights, dropout_p, True)
        mixed = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
        weights = weights if batched else weights.squeeze(0)
    else:
        mixed = scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal)
    joined = mixed.permute(2, 0, 1, 3).reshape(query.shape)
    return ops.linear(joined, out_proj_weight, out_proj_bias), weights
