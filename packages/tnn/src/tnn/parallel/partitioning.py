"""Cutting a sequence of layers into the stages of a pipeline."""

from __future__ import annotations

import functools
import math
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

import tcore
from tnn.modules import Module, Sequential

__all__ = ["build_stage", "partition"]


def _bounds(op: str, layers: Sequence[Module], num_stages: int) -> list[int]:
    """Where the stages begin, and the end, such that the largest has the fewest bytes."""
    if not 1 <= num_stages <= len(layers):
        raise ValueError(f"{op}: cannot make {num_stages} stages of {len(layers)} layers")
    first_user: dict[int, int] = {}
    sizes, uncut = [0] * len(layers), set[int]()
    for index, layer in enumerate(layers):
        for tensor in (*layer.parameters(), *layer.buffers()):
            if id(tensor) not in first_user and isinstance(tensor, tcore.Parameter):
                sizes[index] += tensor.nbytes
            uncut.update(range(first_user.setdefault(id(tensor), index) + 1, index + 1))
    totals = [0, *accumulate(sizes)]

    @functools.cache
    def best(end: int, stages: int) -> tuple[float, float, tuple[int, ...]]:
        """For layers[:end]: the largest stage, the sum of squares that breaks ties, the starts."""
        if stages == 1:
            return totals[end], totals[end] ** 2, (0,)
        found: tuple[float, float, tuple[int, ...]] = math.inf, math.inf, ()
        for start in reversed(range(stages - 1, end)):  # an activation stays with its layer
            if start not in uncut:
                largest, squares, starts = best(start, stages - 1)
                size = totals[end] - totals[start]
                if (cost := (max(largest, size), squares + size**2)) < found[:2]:
                    found = *cost, (*starts, start)
        return found

    largest, _, starts = best(len(layers), num_stages)
    if largest == math.inf:
        raise ValueError(
            f"{op}: layers that share a tensor must be in one stage, which leaves fewer than "
            f"{num_stages} stages"
        )
    return [*starts, len(layers)]


def partition(layers: Iterable[Module], num_stages: int) -> list[Sequential]:
    """Cut a `Sequential`, or a list of layers, into stages with about equal parameters.

    The stages share the layers and keep their names, so their states add up to the model's.

    >>> model = tnn.Sequential(tnn.Linear(2, 8), tnn.Linear(8, 2), tnn.ReLU(), tnn.Linear(2, 12))
    >>> [list(stage.state_dict()) for stage in tnn.parallel.partition(model, 2)]
    [['0.weight', '0.bias', '1.weight', '1.bias'], ['3.weight', '3.bias']]
    """
    if isinstance(layers, Module) and not isinstance(layers, Iterable):
        raise TypeError(f"partition: expected a sequence of layers, got a {type(layers).__name__}")
    model = layers if isinstance(layers, Sequential) else Sequential(*layers)
    named = list(zip(model._modules, model, strict=True))
    bounds = _bounds("partition", list(model), num_stages)
    return [Sequential(OrderedDict(named[start:end])) for start, end in pairwise(bounds)]


def build_stage(
    layers: Sequence[Callable[[], Module]], stage_index: int, num_stages: int
) -> Sequential:
    """Build one stage of `partition`, from a function for each layer, and allocate no other.

    Each layer is drawn from a seed of its own, so after the same `manual_seed` the model is the
    same however many stages it has.

    >>> layers = [lambda: tnn.Linear(4, 4)] * 6
    >>> [name for name, _ in tnn.parallel.build_stage(layers, 2, 3).named_children()]
    ['4', '5']
    """
    if not 0 <= stage_index < num_stages:
        raise ValueError(f"build_stage: there is no stage {stage_index} among {num_stages}")
    if any(isinstance(layer, Module) for layer in layers):
        raise TypeError("build_stage: expected functions that make layers: partition takes layers")
    seeds = tcore.randint(1 << 31, (len(layers),), device="cpu").tolist()
    stage = Sequential()
    with tcore.random.fork_rng(devices=[]):
        with tcore.device("meta"):
            bounds = _bounds("build_stage", [make() for make in layers], num_stages)
        for index in range(*bounds[stage_index : stage_index + 2]):
            tcore.default_generator.manual_seed(seeds[index])
            stage.add_module(str(index), layers[index]())
    return stage
