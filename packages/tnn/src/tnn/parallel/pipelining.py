"""A model whose stages are on different ranks, kept busy with micro-batches."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tautograd
import tcore
import tcore.distributed as dist
from tcore import Tensor
from tnn.modules import Module
from tnn.parallel._links import Link, Message
from tnn.parallel._nests import map_tensors, merged, tensors_in
from tnn.parallel._replicas import current_group
from tnn.parallel.distributed import DistributedDataParallel

__all__ = ["PipelineStage", "Schedule1F1B", "ScheduleGPipe", "TensorChunkSpec"]


@dataclass(frozen=True)
class TensorChunkSpec:
    """The dimension along which a tensor is cut into micro-batches.

    >>> tnn.parallel.TensorChunkSpec.from_tuple((0, 1))[1].split_dim
    1
    """

    split_dim: int

    @staticmethod
    def from_tuple(chunk_dims: Sequence[int]) -> tuple[TensorChunkSpec, ...]:
        return tuple(map(TensorChunkSpec, chunk_dims))

    @staticmethod
    def from_dict(chunk_dims: Mapping[str, int]) -> dict[str, TensorChunkSpec]:
        return {name: TensorChunkSpec(dim) for name, dim in chunk_dims.items()}


_ROWS = TensorChunkSpec(0)
Spec = TensorChunkSpec | None


class PipelineStage:
    """This rank's part of a model. Stage k runs on rank k of the group.

    All but the last return a tensor or a tuple of them, which become the next stage's arguments.
    Shapes may change from call to call, so `input_args` and `output_args` are needless.
    """

    def __init__(
        self,
        submodule: Module,
        stage_index: int,
        num_stages: int,
        device: tcore.device | str,
        input_args: Any = None,
        output_args: Any = None,
        output_grads: Any = None,
        input_grads: Any = None,
        group: Any = None,
        dw_builder: Any = None,
        get_mesh: Any = None,
    ) -> None:
        for name, value in (("dw_builder", dw_builder), ("get_mesh", get_mesh)):
            if value is not None:
                raise NotImplementedError(f"PipelineStage: {name} is not implemented")
        self.group = current_group("PipelineStage", group)
        self.group_rank, self.group_size = (
            dist.get_rank(self.group),
            dist.get_world_size(self.group),
        )
        if (stage_index, num_stages) != (self.group_rank, self.group_size):
            raise ValueError(
                f"PipelineStage: each rank runs the stage of its number; rank {self.group_rank} "
                f"of {self.group_size} got stage {stage_index} of {num_stages}"
            )
        self.submod = submodule
        self.stage_index, self.num_stages = stage_index, num_stages
        self.device = tcore.device(device)
        self._before = Link(self.group, stage_index - 1, self.device)
        self._after = Link(self.group, stage_index + 1, self.device)

    @property
    def is_first(self) -> bool:
        return self.stage_index == 0

    @property
    def is_last(self) -> bool:
        return self.stage_index == self.num_stages - 1


def _sizes(nest: Any, spec: Spec) -> list[int]:
    return [] if spec is None else [x.size(spec.split_dim) for x in tensors_in(nest) if x.dim()]


def _chunk(nest: Any, spec: Spec, index: int, count: int) -> Any:
    if spec is None:
        return nest
    dim = spec.split_dim
    return map_tensors(lambda x: x.tensor_split(count, dim)[index] if x.dim() else x, nest)


class _Step:
    """One rank's work on one batch: the micro-batches go forward, and then back, in order."""

    def __init__(
        self,
        schedule: _Schedule,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        target: Any,
        loss_kwargs: dict[str, Any],
        keep_outputs: bool,
    ) -> None:
        self.schedule, self.stage = schedule, schedule._stage
        specs = schedule._args_chunk_spec or [_ROWS] * len(args)
        if self.stage.is_first and len(specs) != len(args):
            raise ValueError(f"step: args_chunk_spec has {len(specs)} items for {len(args)} inputs")
        self.args = list(zip(args, specs, strict=True)) if self.stage.is_first else []
        self.kwargs = {k: (v, schedule._kwargs_chunk_spec.get(k, _ROWS)) for k, v in kwargs.items()}
        self.target, self.loss_kwargs, self.keep_outputs = target, loss_kwargs, keep_outputs
        self.outputs: list[Any] = []
        self.losses: list[Tensor] = []
        self.done = 0
        self.pending: deque[tuple[Message, Message]] = deque()  # inputs and what to go back from
        self._agree()

    def _agree(self) -> None:
        """Only the first stage knows the size of the batch, and only the last needs a loss."""
        sizes = [n for pair in (*self.args, *self.kwargs.values()) for n in _sizes(*pair)]
        asked = self.schedule._n_microbatches
        has_loss = self.stage.is_last and self.schedule._loss_fn is not None
        rows = sizes[0] if sizes and self.stage.is_first else 0
        warm_ups = self.schedule._warm_ups(asked, 0)
        facts = [rows, has_loss, asked, -asked, warm_ups, -warm_ups]
        largest = tcore.tensor(facts, dtype=tcore.int64, device=self.stage.device)
        dist.all_reduce(largest, dist.ReduceOp.MAX, self.stage.group)
        self.rows, has_loss, most, least, longest, shortest = largest.tolist()
        if most != -least or longest != -shortest:
            raise ValueError(
                "step: every rank must use the same kind of schedule and n_microbatches, got "
                f"{type(self.schedule).__name__} and {asked} on this one"
            )
        if not self.rows:
            raise ValueError("step: the first stage needs a tensor with at least one sample")
        self.count = min(asked, self.rows)
        self.trains = bool(has_loss) and tcore.is_grad_enabled()

    def forward(self, inputs: Message) -> Message:
        index, module = self.done, self.stage.submod
        self.done += 1
        args = [_chunk(*pair, index, self.count) for pair in self.args]
        # A stage may begin by writing its input, which a leaf does not allow.
        args += [x.clone() if x is not None and x.requires_grad else x for x in inputs]
        kwargs = {name: _chunk(*pair, index, self.count) for name, pair in self.kwargs.items()}
        defers = isinstance(module, DistributedDataParallel) and self.done < self.count
        with module.no_sync() if defers else contextlib.nullcontext():
            output = module(*args, **kwargs)
        results = self._conclude(output, index) if self.stage.is_last else _as_message(output)
        if self.trains:
            self.pending.append((inputs, results))
        return results

    def _conclude(self, output: Any, index: int) -> Message:
        if self.keep_outputs:
            self.outputs.append(map_tensors(Tensor.detach, output))
        if self.schedule._loss_fn is None or (self.target is None and not self.trains):
            return []
        target = _chunk(self.target, _ROWS, index, self.count)
        loss = self.schedule._loss_fn(output, target, **self.loss_kwargs)
        self.losses.append(loss.detach())
        rows = self.rows // self.count + (index < self.rows % self.count)
        return [loss * (rows / self.rows) if self.schedule.scale_grads else loss]

    def backward(self, grads: Message) -> Message:
        inputs, results = self.pending.popleft()
        roots, seeds = [], []
        for result, seed in zip(results, grads or [None] * len(results), strict=True):
            if result is not None and (seed is not None or self.stage.is_last):
                roots.append(result)
                seeds.append(seed)
        if roots:  # the graph behind the first stage's inputs serves every micro-batch
            shared = any(x.grad_fn is not None for x in tensors_in([self.args, self.kwargs]))
            tautograd.backward(roots, seeds, retain_graph=shared)
        return [None if x is None else x.grad for x in inputs]


def _as_message(output: Any) -> Message:
    message = output if isinstance(output, (tuple, list)) else [output]
    if not message or not all(item is None or isinstance(item, Tensor) for item in message):
        raise TypeError(
            "PipelineStage: a stage before the last must return a tensor or a tuple of tensors, "
            f"got {[type(item).__name__ for item in message]}"
        )
    return message


class _Schedule:
    def __init__(
        self,
        stage: PipelineStage,
        n_microbatches: int,
        loss_fn: Callable[..., Tensor] | None = None,
        args_chunk_spec: Sequence[Spec] | None = None,
        kwargs_chunk_spec: Mapping[str, Spec] | None = None,
        output_merge_spec: TensorChunkSpec | Sequence[TensorChunkSpec] | None = None,
        scale_grads: bool = True,
    ) -> None:
        name = type(self).__name__
        if not isinstance(stage, PipelineStage):
            raise TypeError(f"{name}: expected a PipelineStage, got {type(stage).__name__}")
        if not isinstance(n_microbatches, int) or n_microbatches < 1:
            raise ValueError(f"{name}: n_microbatches must be 1 or more, got {n_microbatches!r}")
        self._stage, self._n_microbatches, self._loss_fn = stage, n_microbatches, loss_fn
        self._args_chunk_spec = args_chunk_spec
        self._kwargs_chunk_spec = kwargs_chunk_spec or {}
        self._output_merge_spec = output_merge_spec or _ROWS
        self.scale_grads = scale_grads

    def _warm_ups(self, count: int, stage_index: int) -> int:
        """How many micro-batches go forward before the stage starts to alternate."""
        raise NotImplementedError

    def step(
        self,
        *args: Any,
        target: Any = None,
        losses: list[Tensor] | None = None,
        return_outputs: bool = True,
        loss_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> Any:
        """Run a batch through the pipeline and add its gradients to `.grad`, on every rank.

        The first stage takes `args` and the last `target`; keywords go to this rank's stage. The
        last stage returns the outputs, and fills `losses` with each micro-batch's. With
        `scale_grads`, the gradients are those of the losses' mean, weighted by samples.
        """
        step = _Step(self, args, kwargs, target, loss_kwargs or {}, return_outputs)
        before, after = self._stage._before, self._stage._after
        count = step.count
        warm_ups = self._warm_ups(count, self._stage.stage_index) if step.trains else count
        with tcore.set_grad_enabled(step.trains):
            for _ in range(warm_ups):
                after.exchange(step.forward(before.exchange(receive=True)))
            inputs = before.exchange(receive=warm_ups < count)
            for index in range(warm_ups, count):
                grads = after.exchange(step.forward(inputs), receive=True)
                inputs = before.exchange(step.backward(grads), receive=index + 1 < count)
            while step.pending:
                before.exchange(step.backward(after.exchange(receive=True)))
        if losses is not None and self._stage.is_last:
            losses[:] = step.losses
        return _joined(step.outputs, self._output_merge_spec) if step.outputs else None

    def eval(
        self, *args: Any, target: Any = None, losses: list[Tensor] | None = None, **kwargs: Any
    ) -> Any:
        """`step` with no gradients. Call it on every rank."""
        with tcore.no_grad():
            return self.step(*args, target=target, losses=losses, **kwargs)


def _joined(outputs: list[Any], spec: TensorChunkSpec | Sequence[TensorChunkSpec]) -> Any:
    if not isinstance(spec, TensorChunkSpec):
        return tuple(_joined([output[i] for output in outputs], s) for i, s in enumerate(spec))

    def join(parts: Sequence[Tensor]) -> Tensor:
        return (
            tcore.cat(list(parts), spec.split_dim) if parts[0].dim() else tcore.stack(list(parts))
        )

    return merged("step", join, outputs)


class ScheduleGPipe(_Schedule):
    """Runs every micro-batch forward, and then every one backward (Huang et al., 2019).

    `loss_fn(output, target)` gives a micro-batch's mean loss; without it nothing goes backward.
    """

    def _warm_ups(self, count: int, stage_index: int) -> int:
        return count


class Schedule1F1B(_Schedule):
    """Alternates forward and backward once the pipeline is full (Narayanan et al., 2021).

    A stage then keeps the activations of at most as many micro-batches as there are stages.
    """

    def _warm_ups(self, count: int, stage_index: int) -> int:
        return min(count, self._stage.num_stages - stage_index - 1)
