"""An optimizer whose state is divided among the ranks (ZeRO stage 1: Rajbhandari et al., 2020)."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import tcore
import tcore.distributed as dist
from tcore import Tensor
from tnn import optim
from tnn.optim.optimizer import Group, Optimizer, ParamsT, StateDict
from tnn.parallel._nests import map_tensors
from tnn.parallel._replicas import broadcast_all, check_same, current_group, describe
from tnn.parallel.join import Join, Joinable, JoinHook

__all__ = ["ZeroRedundancyOptimizer"]

_OP = "ZeroRedundancyOptimizer"
# These update a part of a tensor as they would the whole. A subclass might not.
_ELEMENTWISE = (
    *(optim.SGD, optim.ASGD, optim.RMSprop, optim.Rprop, optim.Adadelta, optim.Adagrad),
    *(optim.Adam, optim.AdamW, optim.Adamax, optim.NAdam, optim.RAdam),
)
_ROWS_PER_RANK = 16  # with this many, cutting between rows, which keeps parts dense, is even enough


class _Shard(NamedTuple):
    """A parameter, or with `span` = (dimension, start, length) a part of it, and its rank."""

    parameter: Tensor
    rank: int
    span: tuple[int, int, int] | None = None

    def of(self, whole: Tensor) -> Tensor:
        return whole if self.span is None else whole.narrow(*self.span)


def _deal_whole(parameters: list[Tensor], loads: list[int]) -> Iterator[_Shard]:
    """Largest first, each to the rank with the fewest bytes, which `loads` counts."""
    for parameter in sorted(parameters, key=lambda p: -p.nbytes):
        rank = loads.index(min(loads))
        loads[rank] += parameter.nbytes
        yield _Shard(parameter, rank)


def _deal_evenly(parameters: list[Tensor], loads: list[int]) -> Iterator[_Shard]:
    """Fill one rank after another to the mean, cutting the parameter that crosses it."""
    mean = (sum(loads) + sum(parameter.nbytes for parameter in parameters)) / len(loads)
    rank, last = 0, len(loads) - 1
    for parameter in parameters:
        shape = list(parameter.shape) if parameter.numel() > 1 else [1]
        dim = 0 if shape[0] >= _ROWS_PER_RANK * len(loads) else shape.index(max(shape))
        start, row_bytes = 0, parameter.nbytes // shape[dim]
        while left := shape[dim] - start:
            room = round((mean * (rank + 1) - sum(loads[: rank + 1])) / max(row_bytes, 1))
            length = left if rank == last else min(left, max(room, 0))
            if length:
                yield _Shard(parameter, rank, (dim, start, length) if length < shape[dim] else None)
            loads[rank] += length * row_bytes
            start += length
            rank += length < left


def _options(group: Group) -> Group:
    return {key: value for key, value in group.items() if key not in ("params", "param_names")}


def _is_per_element(value: object) -> bool:
    """In the state of a parameter that was cut, all else is a count that the parts share."""
    return isinstance(value, Tensor) and value.dim() > 0


class ZeroRedundancyOptimizer(Optimizer, Joinable):
    """Runs `optimizer_class(params, **defaults)` with an equal share of its state on each rank.

    Each rank updates its share of the parameters, with the optimizer in `optim`, and sends it to
    the others. The ranks must have the same gradients, as `DistributedDataParallel` leaves them.
    To save, call `consolidate_state_dict` on all ranks, and then `state_dict` on the one it names.
    """

    def __init__(
        self,
        params: ParamsT,
        optimizer_class: Callable[..., Optimizer],
        process_group: Any = None,
        parameters_as_bucket_view: bool = False,
        overlap_with_ddp: bool = False,
        **defaults: Any,
    ) -> None:
        if overlap_with_ddp:
            raise NotImplementedError(f"{_OP}: overlap_with_ddp is not implemented")
        make = optimizer_class
        if isinstance(optimizer_class, type) and issubclass(optimizer_class, optim.LBFGS):
            raise ValueError(f"{_OP}: LBFGS needs all the parameters at once, so cannot be sharded")
        self.process_group = current_group(_OP, process_group)
        self.world_size = dist.get_world_size(self.process_group)
        self.rank = dist.get_rank(self.process_group)
        self.global_rank = dist.get_rank()
        self.parameters_as_bucket_view = parameters_as_bucket_view  # they always travel in bulk
        self._deal = _deal_evenly if optimizer_class in _ELEMENTWISE else _deal_whole
        # Frozen parameters have no state yet, so they are balanced among themselves.
        self._loads = {trained: [0] * self.world_size for trained in (True, False)}
        self._shards: list[_Shard] = []
        self._own: list[tuple[_Shard, Tensor]] = []  # with what `optim` knows each by
        self._consolidated: dict[Tensor, Any] | None = None
        self.initialized = False
        super().__init__(params, defaults)
        self.optim: Optimizer = make([self._share(g) for g in self.param_groups], **defaults)
        self.defaults = self.optim.defaults | defaults
        self._copy_options(self.optim, self)
        self.initialized = True

    def _share(self, group: Group) -> Group:
        """Divide a new group among the ranks, and return this rank's part."""
        parameters: list[Tensor] = group["params"]
        descriptions = [describe("parameter", str(i), p) for i, p in enumerate(parameters)]
        check_same(_OP, descriptions, self.process_group)
        first = len(self._own)
        for trained, loads in self._loads.items():
            for shard in self._deal([p for p in parameters if p.requires_grad == trained], loads):
                self._shards.append(shard)
                if shard.rank == self.rank:
                    whole = shard.parameter
                    self._own.append((shard, shard.of(whole.detach()) if shard.span else whole))
        return _options(group) | {"params": [local for _, local in self._own[first:]]}

    def add_param_group(self, param_group: Group) -> None:
        """Start to optimize more parameters. Call it on every rank."""
        super().add_param_group(param_group)
        if self.initialized:
            self.optim.add_param_group(self._share(self.param_groups[-1]))
            self._consolidated = None

    @staticmethod
    def _copy_options(source: Optimizer, target: Optimizer) -> None:
        for given, group in zip(source.param_groups, target.param_groups, strict=True):
            group.update(_options(given))

    def step(self, closure: Callable[[], Any] | None = None, **kwargs: Any) -> Any:
        """Update this rank's share, and exchange the shares. Call it on every rank."""
        loss = None
        if closure is not None:
            with tcore.enable_grad():
                loss = closure()
        Join.notify_join_context(self)
        self._consolidated = None
        parts = [(shard, local) for shard, local in self._own if shard.span]
        for shard, local in parts:
            local.data = shard.of(shard.parameter.detach())  # the model may have been converted
            if (grad := shard.parameter.grad) is not None:
                local.grad = shard.of((grad.to_dense() if grad.is_sparse else grad).detach())
        self._copy_options(self, self.optim)
        try:
            self.optim.step(**kwargs)
        finally:
            for _, local in parts:
                local.grad = None
        self._copy_options(self.optim, self)
        shares: dict[int, list[Tensor]] = defaultdict(list)
        for shard in self._shards:
            if shard.parameter.requires_grad or shard.parameter.grad is not None:
                shares[shard.rank].append(shard.of(shard.parameter.detach()))
        broadcast_all(shares.items(), self.process_group)
        return loss

    def consolidate_state_dict(self, to: int = 0) -> None:
        """Collect the whole state, on the CPU, on rank `to` of the group. Call it on every rank."""
        if not 0 <= to < self.world_size:
            raise ValueError(
                f"consolidate_state_dict: to must be from 0 to {self.world_size - 1}, got {to}"
            )
        states = [self.optim.state.get(local) for _, local in self._own]
        states = map_tensors(lambda tensor: tensor.detach().to("cpu", copy=True), states)
        gathered: Any = [None] * self.world_size if self.rank == to else None
        destination = dist.get_global_rank(self.process_group, to)
        dist.gather_object(states, gathered, destination, self.process_group)
        if gathered is None:
            return
        sources = [iter(theirs) for theirs in gathered]
        self._consolidated = whole = dict[Tensor, Any]()
        for shard in self._shards:
            if not (state := next(sources[shard.rank])):
                continue
            so_far = whole.setdefault(shard.parameter, state)
            if shard.span and so_far is not state:
                for key, value in state.items():
                    if _is_per_element(value):
                        so_far[key] = tcore.cat([so_far[key], value], shard.span[0])

    def state_dict(self) -> StateDict:
        """What the unsharded optimizer would give, after `consolidate_state_dict`."""
        if self._consolidated is None:
            raise RuntimeError(
                f"{_OP}.state_dict: rank {self.rank} does not have the state of the last step: "
                f"first call consolidate_state_dict(to={self.rank}) on every rank"
            )
        self.state.update(self._consolidated)
        try:
            return super().state_dict()
        finally:
            self.state.clear()

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Take this rank's share of a whole state, saved from any number of ranks or from one."""
        hooks = self._optimizer_load_state_dict_pre_hooks
        state_dict = self._through_hooks(hooks, dict(state_dict))
        groups = state_dict["param_groups"]
        saved, own = ([len(group["params"]) for group in gs] for gs in (groups, self.param_groups))
        if saved != own:
            raise ValueError(
                f"{_OP}.load_state_dict: the saved groups have {saved} parameters, "
                f"but the optimizer's have {own}"
            )
        states = {
            parameter: state_dict["state"].get(key, {})
            for group, current in zip(groups, self.param_groups, strict=True)
            for key, parameter in zip(group["params"], current["params"], strict=True)
        }
        for shard in (shard for shard in self._shards if shard.span):
            for key, value in states[shard.parameter].items():
                if _is_per_element(value) and value.shape != shard.parameter.shape:
                    raise ValueError(
                        f"{_OP}.load_state_dict: the saved {key} has shape {tuple(value.shape)}, "
                        f"but its parameter has shape {tuple(shard.parameter.shape)}"
                    )
        local = self.optim.state_dict()
        local["state"] = {
            position: {k: shard.of(v) if _is_per_element(v) else v for k, v in state.items()}
            for position, (shard, _) in enumerate(self._own)
            if (state := states[shard.parameter])
        }
        for group, part in zip(groups, local["param_groups"], strict=True):
            part.update(copy.deepcopy(_options(group)))
        self.optim.load_state_dict(local)
        self._copy_options(self.optim, self)
        self._consolidated = None
        for hook in self._optimizer_load_state_dict_post_hooks.values():
            hook(self)

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError(
            f"{_OP}: a rank has only a share, so it cannot be pickled: call "
            "consolidate_state_dict, and save the state_dict"
        )

    def join_hook(self, **kwargs: Any) -> JoinHook:
        return _JoinHook(self)

    @property
    def join_device(self) -> tcore.device:
        return self._shards[0].parameter.device

    @property
    def join_process_group(self) -> Any:
        return self.process_group


class _JoinHook(JoinHook):
    def __init__(self, optimizer: ZeroRedundancyOptimizer) -> None:
        self.optimizer = optimizer

    def main_hook(self) -> None:
        self.optimizer.step()
