"""Data parallel training, with a copy of the model in each process."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import tcore
import tcore.distributed as dist
from tcore import Tensor
from tnn.modules import Module, SyncBatchNorm
from tnn.parallel._buckets import GradBucket
from tnn.parallel._nests import map_tensors
from tnn.parallel._nests import tensors_in as _find_tensors
from tnn.parallel._reducer import Reducer
from tnn.parallel._replicas import broadcast_all, check_same, current_group, describe
from tnn.parallel.join import Join, Joinable, JoinHook
from tnn.parallel.scatter_gather import DeviceLike, as_device
from tnn.parameter import is_lazy

__all__ = ["DistributedDataParallel", "_find_tensors"]

_OP = "DistributedDataParallel"
_MEGABYTE = 1 << 20
_DEFAULT_LIMITS = (1, 25)  # a small first bucket lets the sending start early


class DistributedDataParallel(Module, Joinable):
    """Wraps each rank's copy of a model, so that backward leaves the ranks' mean gradient on all.

    Wrapping checks that the ranks have the same model, and copies the first rank's values to the
    others. Gradients travel in buckets of `bucket_cap_mb` while backward runs, and with
    `gradient_as_bucket_view` stay there. A step may leave a parameter without a gradient only with
    `find_unused_parameters` or `static_graph`. Buffers are copied from the first rank before each
    forward pass, unless `forward_sync_buffers` is false; `broadcast_buffers=False` also leaves them
    alone when wrapping. Arguments are moved to the one device in `device_ids`, if that is given.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[DeviceLike] | None = None,
        output_device: DeviceLike | None = None,
        dim: int = 0,
        broadcast_buffers: bool | None = None,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
        delay_all_reduce_named_params: Any = None,
        param_to_hook_all_reduce: Any = None,
        mixed_precision: Any = None,
        device_mesh: Any = None,
        skip_all_reduce_unused_params: bool = False,
        bucket_cap_mb_list: Sequence[float] | None = None,
        batched_grad_copy: bool = False,
        forward_sync_buffers: bool | None = None,
    ) -> None:
        super().__init__()
        unsupported = {
            "delay_all_reduce_named_params": delay_all_reduce_named_params,
            "param_to_hook_all_reduce": param_to_hook_all_reduce,
            "mixed_precision": mixed_precision,
            "device_mesh": device_mesh,
            "skip_all_reduce_unused_params": skip_all_reduce_unused_params or None,
        }
        for name, value in unsupported.items():
            if value is not None:
                raise NotImplementedError(f"{_OP}: {name} is not implemented")
        if check_reduction:
            message = f"{_OP}: check_reduction is obsolete, as every reduction is checked"
            warnings.warn(message, FutureWarning, stacklevel=2)
        if not isinstance(module, Module):
            raise TypeError(f"{_OP}: expected a Module, got {type(module).__name__}")
        limits = bucket_cap_mb_list or (
            _DEFAULT_LIMITS if bucket_cap_mb is None else [bucket_cap_mb]
        )
        if not all(limit >= 0 for limit in limits):
            raise ValueError(f"{_OP}: the size of a bucket cannot be negative, got {limits}")

        self.module = module
        self.process_group = current_group(_OP, process_group)
        self.parameters_to_ignore = set(getattr(module, "_ddp_params_and_buffers_to_ignore", ()))
        self.dim = dim
        self.find_unused_parameters = find_unused_parameters
        self.gradient_as_bucket_view = gradient_as_bucket_view
        self.static_graph = static_graph
        self.batched_grad_copy = batched_grad_copy  # a bucket is always filled in one go
        self.forward_sync_buffers = next(
            bool(flag)
            for flag in (forward_sync_buffers, broadcast_buffers, True)
            if flag is not None
        )
        self.require_backward_grad_sync = True
        self.require_forward_param_sync = True
        self._bucket_limits = [int(limit * _MEGABYTE) for limit in limits]
        self.bucket_bytes_cap = self._bucket_limits[-1]
        self._divide_by_initial_world_size = True

        named = self._named(module.named_parameters)
        if lazy := [name for name, parameter in named if is_lazy(parameter)]:
            raise RuntimeError(f"{_OP}: {lazy[0]} has no shape yet: run the model once first")
        if init_sync:
            with_buffers = broadcast_buffers is not False or self.forward_sync_buffers
            buffers = self._named(module.named_buffers) if with_buffers else []
            self._check_models(named, buffers)
        if not any(parameter.requires_grad for _, parameter in named):
            raise RuntimeError(f"{_OP}: the module has no parameter that requires a gradient")
        self._choose_devices([parameter for _, parameter in named], device_ids, output_device)
        if init_sync:
            self._copy_from(0, named + buffers)
        self._start_reducer()

    def _named(self, members: Callable[..., Iterable[tuple[str, Any]]]) -> list[tuple[str, Tensor]]:
        """The module's parameters or buffers, each once, that are not ignored under some name."""
        if not self.parameters_to_ignore:
            return list(members())
        every = members(remove_duplicate=False)
        ignored = {id(tensor) for name, tensor in every if name in self.parameters_to_ignore}
        return [(name, tensor) for name, tensor in members() if id(tensor) not in ignored]

    def _check_models(
        self, parameters: list[tuple[str, Tensor]], buffers: list[tuple[str, Tensor]]
    ) -> None:
        descriptions = [
            *(describe("parameter", *pair) for pair in parameters),
            *(describe("buffer", *pair) for pair in buffers),
            f"buckets of {self._bucket_limits} bytes",
            f"gradient_as_bucket_view={bool(self.gradient_as_bucket_view)}",
            f"forward_sync_buffers={self.forward_sync_buffers}",
        ]
        check_same(_OP, descriptions, self.process_group)

    def _choose_devices(
        self,
        parameters: list[Tensor],
        device_ids: Sequence[DeviceLike] | None,
        output_device: DeviceLike | None,
    ) -> None:
        devices = {parameter.device for parameter in parameters}
        found = sorted(map(str, devices))
        self.device = parameters[0].device
        self.device_type = self.device.type
        self.is_multi_device_module = len(devices) > 1
        if self.device_type == "meta" or any(d.type != self.device_type for d in devices):
            raise ValueError(f"{_OP}: the parameters must be on one kind of real device: {found}")
        if device_ids and len(device_ids) > 1:
            raise ValueError(f"{_OP}: each process drives one device, got device_ids={device_ids}")
        self.device_ids: list[int | None] | None = None
        self.output_device: int | None = None
        if self.device_type == "cpu" or self.is_multi_device_module:
            if device_ids or output_device:
                raise ValueError(
                    f"{_OP}: device_ids and output_device are for a module on one GPU, but this "
                    f"one is on {found}: leave them out"
                )
        elif device_ids:
            self.device_ids = [as_device(device_ids[0]).index]
            chosen = device_ids[0] if output_device is None else output_device
            self.output_device = as_device(chosen).index

    def _copy_from(self, rank: int, named: Iterable[tuple[str, Tensor]]) -> None:
        # Through `.data`, because an earlier forward pass may have saved a buffer for backward.
        broadcast_all([(rank, [tensor.data for _, tensor in named])], self.process_group)

    def _start_reducer(self) -> None:
        """Reduce the parameters that require a gradient, or that have at any time before."""
        named = self._named(self.module.named_parameters)
        previous: Reducer | None = getattr(self, "reducer", None)
        frozen = {id(p) for p in self._frozen} if previous else {id(p) for _, p in named}
        frozen -= {id(parameter) for _, parameter in named if parameter.requires_grad}
        self._frozen: list[Tensor] = [p for _, p in named if id(p) in frozen]
        # Where ranks may reach a bucket at different times, it could pass a norm's collective.
        has_norms = any(isinstance(module, SyncBatchNorm) for module in self.module.modules())
        self.reducer = Reducer(
            [(name, parameter) for name, parameter in named if id(parameter) not in frozen],
            self.process_group,
            self._bucket_limits,
            as_views=self.gradient_as_bucket_view,
            overlap=not (has_norms and self.find_unused_parameters),
        )
        if previous is not None:
            self.reducer.comm_hook = previous.comm_hook
            previous.close()

    @property
    def broadcast_buffers(self) -> bool:
        """The older name of `forward_sync_buffers`."""
        return self.forward_sync_buffers

    @broadcast_buffers.setter
    def broadcast_buffers(self, value: bool) -> None:
        self.forward_sync_buffers = value

    def will_sync_module_buffers(self) -> bool:
        """Whether the next forward pass begins by copying buffers."""
        return (
            self.require_forward_param_sync
            and self.forward_sync_buffers
            and bool(self._named(self.module.named_buffers))
        )

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        inputs, kwargs = self._pre_forward(*inputs, **kwargs)
        return self._post_forward(self._run_ddp_forward(*inputs, **kwargs))

    def _will_reduce(self) -> bool:
        return tcore.is_grad_enabled() and self.require_backward_grad_sync

    def _pre_forward(self, *inputs: Any, **kwargs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if not self.reducer.in_backward:  # or a checkpoint is repeating this call
            if tcore.is_grad_enabled():
                self.reducer.prepare_for_forward(self.find_unused_parameters or self.static_graph)
                if any(parameter.requires_grad for parameter in self._frozen):
                    self._start_reducer()
            source: int | None = 0 if self.require_forward_param_sync else None
            self.reducer.divisor = dist.get_world_size(self.process_group)
            if self._join is not None:
                Join.notify_join_context(self)
                source, _ = self._agree_on_iteration(is_training=True)
            self._sync_buffers_from(source)
        if self.device_ids:
            device = tcore.device(self.device_type, self.device_ids[0])
            inputs, kwargs = map_tensors(lambda tensor: tensor.to(device), (inputs, kwargs))
        return inputs, kwargs

    def _run_ddp_forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.module(*inputs, **kwargs)

    def _post_forward(self, output: Any) -> Any:
        self.require_forward_param_sync = self._will_reduce()
        if self._will_reduce():
            self.reducer.prepare_for_backward(_find_tensors(output))
        return output

    def _sync_buffers_from(self, rank: int | None) -> None:
        if rank is not None and self.forward_sync_buffers:
            self._copy_from(rank, self._named(self.module.named_buffers))

    def _sync_buffers(self) -> None:
        self._copy_from(0, self._named(self.module.named_buffers))

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Let the gradients of forward passes in this block add up on each rank.

        The first step outside it averages the sums.
        """
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def register_comm_hook(self, state: object, hook: Callable[[Any, GradBucket], Any]) -> None:
        """Reduce each bucket by `hook(state, bucket)`, which returns a future of the new vector.

        The hook gets this rank's gradients as they are, so it must divide as well as add.
        """
        if not callable(hook):
            raise TypeError(f"register_comm_hook: expected a function, got {type(hook).__name__}")
        if self.reducer.comm_hook is not None:
            raise RuntimeError("register_comm_hook: this model has a hook already")
        self.reducer.comm_hook = partial(hook, state)

    def _get_ddp_logging_data(self) -> dict[str, Any]:
        """Its settings, under PyTorch's keys. A static graph gains nothing, so none is advised."""
        return {
            "module_name": type(self.module).__name__,
            "rank": dist.get_rank(self.process_group),
            "world_size": dist.get_world_size(self.process_group),
            "bucket_cap_bytes": self.bucket_bytes_cap,
            "broadcast_buffers": int(self.broadcast_buffers),
            "find_unused_parameters": int(self.find_unused_parameters),
            "gradient_as_bucket_view": int(self.gradient_as_bucket_view),
            "static_graph": int(self.static_graph),
            "can_set_static_graph": 0,
        }

    def _set_static_graph(self) -> None:
        self.static_graph = True

    @staticmethod
    def _set_params_and_buffers_to_ignore_for_model(
        module: Module, params_and_buffers_to_ignore: Iterable[str]
    ) -> None:
        """Before wrapping: name the tensors that each rank keeps to itself."""
        vars(module)["_ddp_params_and_buffers_to_ignore"] = list(params_and_buffers_to_ignore)

    def join(
        self,
        divide_by_initial_world_size: bool = True,
        enable: bool = True,
        throw_on_early_termination: bool = False,
    ) -> Join:
        """A block around the training loop, in which ranks may have different numbers of batches.

        A finished rank counts as zero gradients, or not at all if `divide_by_initial_world_size`
        is false. At the end, all ranks get the model of one that trained longest.
        """
        return Join(
            [self],
            enable,
            throw_on_early_termination,
            divide_by_initial_world_size=divide_by_initial_world_size,
        )

    def join_hook(self, **kwargs: Any) -> JoinHook:
        self._divide_by_initial_world_size = kwargs.get("divide_by_initial_world_size", True)
        return _JoinHook(self)

    @property
    def join_device(self) -> tcore.device:
        return self.device

    @property
    def join_process_group(self) -> Any:
        return self.process_group

    def _ranks_with(self, *flags: bool) -> list[list[int]]:
        """For each flag, the ranks on which it is true."""
        size = dist.get_world_size(self.process_group)
        table = tcore.zeros(len(flags), size, dtype=tcore.int32, device=self.device)
        table[:, dist.get_rank(self.process_group)] = table.new_tensor(flags)
        dist.all_reduce(table, group=self.process_group)
        return [[rank for rank, flag in enumerate(row) if flag] for row in table.tolist()]

    def _agree_on_iteration(self, is_training: bool) -> tuple[int | None, bool]:
        """Under `Join`: the rank to take buffers from, if any, and whether gradients follow."""
        training, copying, reducing = self._ranks_with(
            is_training,
            is_training and self.require_forward_param_sync,
            is_training and self._will_reduce(),
        )
        if not self._divide_by_initial_world_size:
            self.reducer.divisor = len(training)
        return max(copying, default=None), bool(reducing)

    def __getstate__(self) -> dict[str, Any]:
        if self.process_group != dist.group.WORLD:
            raise RuntimeError(
                f"{_OP}: only a wrapper on the default process group can be pickled or copied: "
                "use its `module` instead"
            )
        local = ("process_group", "reducer", "_frozen", "_join")
        return {key: value for key, value in super().__getstate__().items() if key not in local}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.process_group = current_group(_OP, None)
        self._start_reducer()


class _JoinHook(JoinHook):
    def __init__(self, model: DistributedDataParallel) -> None:
        self.model = model

    def main_hook(self) -> None:
        source, reduces = self.model._agree_on_iteration(is_training=False)
        self.model._sync_buffers_from(source)
        if reduces:
            self.model.reducer.shadow()

    def post_hook(self, is_last_joiner: bool) -> None:
        model = self.model
        named = model._named(model.module.named_parameters)
        if model.forward_sync_buffers:
            named += model._named(model.module.named_buffers)
        model._copy_from(max(model._ranks_with(is_last_joiner)[0]), named)
        model.require_forward_param_sync = True  # the ranks' last steps may have left it unequal
        if not is_last_joiner:
            model.zero_grad()  # or the others' last gradients would count in its next step
