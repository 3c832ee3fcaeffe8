"""Causal masks that are described by their sizes, to pass as `attn_mask`."""

from __future__ import annotations

import enum
import warnings
from collections.abc import Callable
from typing import Any, Self

import tcore
from tcore import Tensor
from tnn.functional import scaled_dot_product_attention

__all__ = ["CausalBias", "CausalVariant", "causal_lower_right", "causal_upper_left"]


class CausalVariant(enum.IntEnum):
    """The corner of the (queries, keys) matrix that the mask's diagonal passes through."""

    UPPER_LEFT = 1
    LOWER_RIGHT = 2


class CausalBias(Tensor):
    """What `causal_upper_left` and `causal_lower_right` return. It holds no elements."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return tcore.empty(0).as_subclass(cls)

    def __init__(self, variant: CausalVariant, seq_len_q: int, seq_len_kv: int) -> None:
        if not isinstance(variant, CausalVariant):
            raise AssertionError(f"CausalBias: needs a CausalVariant, got {variant!r}")
        if variant == CausalVariant.LOWER_RIGHT and seq_len_q > seq_len_kv:
            message = f"CausalBias: the first {seq_len_q - seq_len_kv} queries will see no key"
            warnings.warn(message, stacklevel=2)
        self.variant = variant
        self.seq_len_q = seq_len_q
        self.seq_len_kv = seq_len_kv

    def _offset(self) -> int:
        return self.seq_len_kv - self.seq_len_q if self.variant == CausalVariant.LOWER_RIGHT else 0

    def _materialize(self, device: tcore.device | None = None) -> Tensor:
        everything = tcore.ones(self.seq_len_q, self.seq_len_kv, dtype=tcore.bool, device=device)
        return everything.tril_(self._offset())

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is scaled_dot_product_attention:
            return _attend(*args, **(kwargs or {}))
        return super().__torch_function__(func, types, args, kwargs)

    def __repr__(self) -> str:
        return repr(self._materialize())


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: CausalBias,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **options: Any,
) -> Tensor:
    if is_causal:
        raise ValueError("scaled_dot_product_attention: pass a CausalBias or is_causal, not both")
    mask = attn_mask._materialize(query.device) if attn_mask._offset() else None
    return scaled_dot_product_attention(query, key, value, mask, dropout_p, mask is None, **options)


def _causal(name: str, variant: CausalVariant, size: tuple[int, ...]) -> CausalBias:
    if len(size) != 2:
        raise AssertionError(f"{name}: needs the numbers of queries and of keys, got {size}")
    return CausalBias(variant, *size)


def causal_upper_left(*size: int) -> CausalBias:
    """The mask for (queries, keys) in which the first query sees only the first key.

    >>> tnn.attention.bias.causal_upper_left(1, 3)
    tensor([[ True, False, False]])
    """
    return _causal("causal_upper_left", CausalVariant.UPPER_LEFT, size)


def causal_lower_right(*size: int) -> CausalBias:
    """The mask in which the last query sees every key, as in decoding with a cache.

    >>> tnn.attention.bias.causal_lower_right(2, 3)
    tensor([[ True,  True, False],
            [ True,  True,  True]])
    """
    return _causal("causal_lower_right", CausalVariant.LOWER_RIGHT, size)
