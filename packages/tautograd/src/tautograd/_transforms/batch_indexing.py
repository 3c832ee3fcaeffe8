"""Batching rules for indexing and embeddings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tcore
from tautograd._transforms.batch_rules import Call, along, padded, rule, shifted
from tcore import Tensor, ops

_MASKS = (tcore.bool, tcore.uint8)


@dataclass
class _Indices:
    """Integer indices, one or None for each dimension of a sample, that broadcast as a batch."""

    items: list[Tensor | None]
    rank: int  # of their common shape, for one sample
    place: int  # where that shape goes among the dimensions of a sample's result

    def of_batch(self, call: Call) -> list[Tensor | None]:
        """With one more in front for the samples. It draws the common shape to the front too."""
        samples = tcore.arange(call.size, device=call["input"].device)
        return [padded(samples, self.rank), *self.items]

    def moves(self) -> tuple[list[int], list[int]]:
        """Where the common shape is in a batch indexed by `of_batch`, and where it belongs."""
        found = list(range(1, self.rank + 1))
        return found, [self.place + dim for dim in found]


def _integer_indices(call: Call) -> _Indices | None:
    shape = call.shape("input")
    pairs: list[tuple[Tensor | None, bool]] = []
    for index, batched in zip(call["indices"], call.flags_of("indices"), strict=True):
        if index is None or index.dtype not in _MASKS:
            pairs.append((index, bool(batched)))
        elif batched or not index.ndim or index.shape != shape[len(pairs) :][: index.ndim]:
            return None
        else:
            pairs += [(column, False) for column in index.nonzero().unbind(1)]
    used = [dim for dim, (index, _) in enumerate(pairs) if index is not None]
    if not used or len(pairs) > len(shape):
        return None
    rank = max(index.ndim - batched for index, batched in pairs if index is not None)
    items = [
        padded(index, rank) if batched and index is not None else index for index, batched in pairs
    ]
    return _Indices(items, rank, used[0] if used[-1] - used[0] == len(used) - 1 else 0)


def _has_batched_mask(call: Call) -> bool:
    pairs = zip(call["indices"], call.flags_of("indices"), strict=True)
    return any(batched and index.dtype in _MASKS for index, batched in pairs)


@rule("index.Tensor")
def _index(call: Call) -> Any:
    if _has_batched_mask(call):
        raise call.unbatchable()
    indices = _integer_indices(call)
    if indices is None:
        return NotImplemented
    if not call.batched("input"):
        return call.run(indices=indices.items).movedim(indices.place, 0)
    return call.run(indices=indices.of_batch(call)).movedim(*indices.moves())


@rule("index_put_")
def _index_put(call: Call) -> Any:
    target, shape = call["input"], call.shape("input")
    if _has_batched_mask(call):
        mask, *others = call["indices"]
        if (
            others
            or call.rank("values")
            or call["accumulate"]
            or call["values"].dtype != target.dtype
        ):
            return NotImplemented
        if mask.shape[1:] != shape[: mask.ndim - 1]:
            return NotImplemented
        mask = mask.bool().view(*mask.shape, *[1] * (target.ndim - mask.ndim))
        return target.copy_(ops.where(mask, call.padded("values", len(shape)), target))
    indices = _integer_indices(call)
    if indices is None:
        return NotImplemented
    rank = len(shape) + indices.rank - sum(index is not None for index in indices.items)
    if call.rank("values") > rank:
        return NotImplemented
    values = padded(call.batch("values"), rank).movedim(*reversed(indices.moves()))
    return call.run(indices=indices.of_batch(call), values=values)


@rule("index_select")
def _index_select(call: Call) -> Any:
    if not call.batched("index"):
        return along(call, call.rank("input"))
    index = call["index"]
    if not call.rank("input") or call.rank("index") != 1:
        return NotImplemented
    dim = shifted(call["dim"], call.rank("input"))
    if not call.batched("input"):
        picked = call.run(index=index.reshape(-1))
        return picked.unflatten(dim - 1, index.shape).movedim(dim - 1, 0)
    return ops.gather(call["input"], dim, _spread(index, dim, call["input"].shape))


def _spread(index: Tensor, dim: int, shape: tuple[int, ...]) -> Tensor:
    """A batch of index vectors, repeated over the dimensions of `shape` other than `dim`."""
    sizes = [index.shape[0], *[1] * (len(shape) - 1)]
    sizes[dim] = index.shape[1]
    return index.reshape(sizes).expand(*shape[:dim], -1, *shape[dim + 1 :])


@rule("index_add_ index_copy_ index_fill_")
def _write_at_indices(call: Call) -> Any:
    rank = call.rank("input")
    if "value" in call.names and call.batched("value"):
        return NotImplemented
    if "source" in call.names and call.rank("source") != rank:
        return NotImplemented
    changes = {"source": call.batch("source")} if "source" in call.names else {}
    return NotImplemented if call.batched("index") else along(call, rank, **changes)


@rule("embedding")
def _embedding(call: Call) -> Any:
    # Counting repeats across samples would change the gradient.
    if call.batched("weight") or call["scale_grad_by_freq"]:
        return NotImplemented
    return call.run()


@rule("embedding_dense_backward")
def _embedding_backward(call: Call) -> Any:
    """Each sample gets its own range of rows in one long table."""
    rows, grad, indices = call["num_weights"], call.batch("grad_output"), call.batch("indices")
    if call["padding_idx"] >= 0:
        grad = grad.masked_fill((indices == call["padding_idx"]).unsqueeze(-1), 0)
    starts = padded(tcore.arange(call.size, device=indices.device) * rows, indices.ndim - 1)
    table = call.run(
        grad_output=grad, indices=indices + starts, num_weights=call.size * rows, padding_idx=-1
    )
    return table.unflatten(0, (call.size, rows))
