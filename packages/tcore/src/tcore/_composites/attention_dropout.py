"""Attention with dropout, in memory that is linear in the length.

One bool is drawn for each weight, in the order in which `dropout` would draw for the whole matrix.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

import tcore
from tcore import Generator, Tensor, ops

_BLOCK = 1 << 22  # weights whose draws are held at once
_FEW_KEYS = 512  # so few that a query's draws take about as much room as its features


_Operands = tuple[Tensor, Tensor, Tensor, Tensor | None, bool]


def kept_scale(p: float) -> float:
    return 1 / (1 - p) if p < 1 else 0.0


def _draw(query: Tensor, keys: int, p: float, generator: Generator | None = None) -> Tensor:
    kept = query.new_empty((*query.shape[:3], keys), dtype=tcore.bool)
    return kept.zero_() if p == 1 else kept.bernoulli_(1 - p, generator=generator)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
    p: float,
) -> Tensor:
    """`_tiled_attention` with dropout of probability `p`."""
    operands = query, key, value, mask, causal, scale
    keys = key.shape[2]
    output: Tensor
    if not p:
        output = ops._tiled_attention(*operands)[0]
    elif keys > _FEW_KEYS and query.shape[:3].numel() * keys > _BLOCK and query.is_cpu:
        output = ops._redrawn_attention(*operands, p)[0]
    else:
        output = ops._tiled_attention(*operands, _draw(query, keys, p), kept_scale(p))[0]
    return output


def _blocks(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    p: float,
    generator: Generator,
) -> Iterator[tuple[Any, Any, _Operands, Tensor]]:
    """Each block's index in the queries and in the keys, its operands and its draws."""
    batches, heads, queries = query.shape[:3]
    keys, group = key.shape[2], heads // key.shape[1]
    height = max(1, _BLOCK // keys)
    mask = None if mask is None else mask.expand(batches, heads, queries, keys)
    for batch, head, first in product(range(batches), range(heads), range(0, queries, height)):
        last = min(first + height, queries)
        reach = min(last, keys) if causal else keys
        rows = slice(batch, batch + 1), slice(head, head + 1), slice(first, last)
        shared = rows[0], slice(head // group, head // group + 1), slice(reach)
        seen = None if mask is None else mask[rows]
        if causal and first:  # the kernel's own pattern starts at query 0
            seen = query.new_ones((last - first, reach), dtype=tcore.bool).tril_(first)
        operands = query[rows], key[shared], value[shared], seen, causal and not first
        yield rows, shared, operands, _draw(operands[0], keys, p, generator)[..., :reach]


def _resumed(state: Tensor) -> Generator:
    generator = Generator()
    generator.set_state(state)
    return generator


def redrawn(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
    p: float,
) -> tuple[Tensor, Tensor, Tensor]:
    # A private generator, so that no other thread's draws fall between the blocks.
    state = tcore.get_rng_state()
    generator = _resumed(state)
    output = query.new_empty((*query.shape[:3], value.shape[3]))
    statistics = query.new_empty(
        (*query.shape[:3], 2), dtype=tcore.promote_types(query.dtype, tcore.float32)
    )
    for rows, _, operands, kept in _blocks(query, key, value, mask, causal, p, generator):
        output[rows], statistics[rows] = ops._tiled_attention(*operands, scale, kept, kept_scale(p))
    tcore.set_rng_state(generator.get_state())
    return output, statistics, state


def redrawn_backward(
    grad_output: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
    p: float,
    output: Tensor,
    statistics: Tensor,
    state: Tensor,
) -> tuple[Tensor, ...]:
    totals = [grad_output.new_zeros(x.shape, dtype=statistics.dtype) for x in (query, key, value)]
    for rows, shared, operands, kept in _blocks(
        query, key, value, mask, causal, p, _resumed(state)
    ):
        grads = ops._tiled_attention_backward(
            grad_output[rows], *operands, scale, output[rows], statistics[rows], kept, kept_scale(p)
        )
        for total, index, grad in zip(totals, (rows, shared, shared), grads, strict=True):
            total[index].add_(grad)
    return tuple(total.to(query.dtype) for total in totals)
