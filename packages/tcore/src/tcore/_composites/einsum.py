"""Einstein summation, as a sequence of products of two operands."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import tcore
from tcore import Tensor, ops

# A letter, or for a dimension under an ellipsis its place from the right, as in "...0".
Labels = tuple[str, ...]

_TERM = re.compile(r"([A-Za-z]*)(?:(\.\.\.)([A-Za-z]*))?")


class _Operand(NamedTuple):
    """A tensor with a distinct label for each dimension, none of size 1."""

    tensor: Tensor
    labels: Labels

    def arranged(self, labels: Sequence[str]) -> Tensor:
        """A view with the dimensions in that order, and of size 1 for labels that it lacks."""
        tensor = self.tensor.permute([self.labels.index(x) for x in labels if x in self.labels])
        for dim, label in enumerate(labels):
            if label not in self.labels:
                tensor = tensor.unsqueeze(dim)
        return tensor

    def summed_to(self, kept: Collection[str]) -> _Operand:
        dims = [dim for dim, label in enumerate(self.labels) if label not in kept]
        if not dims:
            return self
        return _Operand(self.tensor.sum(dims), tuple(x for x in self.labels if x in kept))


def _split_term(term: str) -> tuple[str, bool, str]:
    match = _TERM.fullmatch(term)
    if not match:
        raise RuntimeError(f"the subscripts {term!r} must be letters and at most one '...'")
    return match[1], bool(match[2]), match[3] or ""


def _ellipsis(count: int) -> Labels:
    return tuple(f"...{place}" for place in reversed(range(count)))


@lru_cache(maxsize=1024)
def _parse(equation: str, ranks: tuple[int, ...]) -> tuple[list[Labels], Labels]:
    """The labels of each operand, and of the result."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise RuntimeError(f"{equation!r} names {len(terms)} operands, but {len(ranks)} are given")
    inputs, widest = [], 0
    for term, rank in zip(terms, ranks, strict=True):
        before, has_ellipsis, after = _split_term(term)
        spare = rank - len(before + after)
        if spare < 0 or (spare and not has_ellipsis):
            raise RuntimeError(f"the subscripts {term!r} do not fit a tensor of {rank} dimensions")
        inputs.append((*before, *_ellipsis(spare), *after))
        widest = max(widest, spare)
    counts = Counter(filter(str.isalpha, left))
    if not arrow:
        return inputs, (*_ellipsis(widest), *sorted(x for x in counts if counts[x] == 1))
    before, has_ellipsis, after = _split_term(right)
    if len(counts.keys() & set(before + after)) < len(before + after):
        raise RuntimeError(f"the result's subscripts {right!r} must be distinct ones from {left!r}")
    return inputs, (*before, *_ellipsis(widest * has_ellipsis), *after)


def _simplified(tensor: Tensor, given: Labels, sizes: dict[str, int]) -> _Operand:
    """Take the diagonal of a repeated label, drop dimensions of size 1, and note the others."""
    labels = list(given)
    while label := next((x for x in labels if labels.count(x) > 1), None):
        first = labels.index(label)
        second = labels.index(label, first + 1)
        if tensor.shape[first] != tensor.shape[second]:
            raise RuntimeError(
                f"the subscript {label!r} is repeated in one operand, "
                f"with the sizes {tensor.shape[first]} and {tensor.shape[second]}"
            )
        tensor = tensor.diagonal(0, first, second)
        del labels[second], labels[first]
        labels.append(label)
    kept = {label: size for label, size in zip(labels, tensor.shape, strict=True) if size != 1}
    for label, size in kept.items():
        if sizes.setdefault(label, size) != size:
            raise RuntimeError(
                f"the subscript {label[:3]!r} has the sizes {sizes[label]} and {size}, "
                "which must be equal or 1"
            )
    return _Operand(tensor.squeeze() if len(kept) < len(labels) else tensor, tuple(kept))


def _product(
    left: _Operand, right: _Operand, kept: Sequence[str], sizes: Mapping[str, int]
) -> _Operand:
    """Multiply, and sum over shared labels that are not `kept`, which also gives the order."""
    summed = [label for label in left.labels if label not in kept]
    if not summed:
        return _Operand(left.arranged(kept) * right.arranged(kept), tuple(kept))
    batch = [x for x in kept if x in left.labels and x in right.labels]
    rows = [x for x in kept if x not in right.labels]
    columns = [x for x in kept if x not in left.labels]
    if rows and columns and kept.index(columns[-1]) < kept.index(rows[0]):
        left, right, rows, columns = right, left, columns, rows

    def matrices(operand: _Operand, first: list[str], second: list[str]) -> Tensor:
        shape = [math.prod([sizes[x] for x in group]) for group in (batch, first, second)]
        return operand.arranged(batch + first + second).reshape(shape)

    a, b = matrices(left, rows, summed), matrices(right, summed, columns)
    # An earlier sum has widened its integers.
    if tcore.int64 in (a.dtype, b.dtype) and tcore.result_type(a, b) == tcore.int64:
        a, b = a.long(), b.long()
    labels = (*batch, *rows, *columns)
    return _Operand(ops._unsafe_view(ops.bmm(a, b), [sizes[x] for x in labels]), labels)


def _next_pair(
    operands: Sequence[_Operand], output: Labels, sizes: Mapping[str, int]
) -> tuple[int, int, list[str]]:
    """Greedily, the two operands whose product frees most memory, and that product's labels."""
    uses = Counter([*output, *(label for operand in operands for label in operand.labels)])
    order = list(dict.fromkeys([*output, *sizes]))

    def rated(i: int, j: int) -> tuple[bool, int, int, int, list[str]]:
        both = operands[i].labels + operands[j].labels
        kept = [label for label in order if 0 < both.count(label) < uses[label]]
        growth = math.prod([sizes[label] for label in kept])
        growth -= operands[i].tensor.numel() + operands[j].tensor.numel()
        is_outer = len(set(both)) == len(both)
        return is_outer, growth, i, j, kept

    return min(rated(i, j) for i, j in combinations(range(len(operands)), 2))[2:]


def einsum(equation: str, tensors: Sequence[Tensor]) -> Tensor:
    inputs, output = _parse(equation, tuple(tensor.ndim for tensor in tensors))
    sizes: dict[str, int] = {}
    operands = [_simplified(t, labels, sizes) for t, labels in zip(tensors, inputs, strict=True)]
    uses = Counter([*output, *(label for operand in operands for label in operand.labels)])
    needed = {label for label, count in uses.items() if count > 1}
    operands = [operand.summed_to(needed) for operand in operands]
    while len(operands) > 1:
        i, j, kept = _next_pair(operands, output, sizes)
        operands[i] = _product(operands[i], operands.pop(j), kept, sizes)
    result = operands[0].arranged(output)
    # A sum makes a new tensor, even when it is over one element.
    if len(tensors) == 1 and needed >= set(sizes) and not set(output) >= set(inputs[0]):
        return result.unsqueeze(0).sum(0)
    return result
