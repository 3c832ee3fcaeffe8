"""How an op runs on all samples at once: by its kind, by its name, or else in a loop.

A rule returns results with the samples along dimension 0. It returns NotImplemented for a call
that it does not cover, and for a bad one, so that the loop reports the error as for one sample.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tautograd._transforms.kinds import kind_of, returns_alias
from tautograd._transforms.levels import map_results
from tcore import Tensor, ops
from tcore.transforms import Op


class Call:
    """An op and its arguments, which are read by name. `flags` says which have a batch."""

    def __init__(self, op: Op, size: int, values: Sequence[Any], flags: dict[int, Any]) -> None:
        self.op, self.size, self.values, self.flags = op, size, list(values), flags
        self.names = op.argument_names
        self.first = self.names[0]

    def __getitem__(self, name: str) -> Any:
        return self.values[self.names.index(name)]

    def tensors(self) -> list[str]:
        """The names of the arguments that are single tensors."""
        return [self.names[i] for i in self.op.tensors if isinstance(self.values[i], Tensor)]

    def flags_of(self, name: str) -> Any:
        return self.flags.get(self.names.index(name))

    def batched(self, name: str) -> bool:
        return self.flags_of(name) is True and isinstance(self[name], Tensor)

    def shape(self, name: str) -> tuple[int, ...]:
        """Of one sample."""
        return tuple(self[name].shape[self.batched(name) :])

    def rank(self, name: str) -> int:
        return int(self[name].ndim) - self.batched(name)

    def batch(self, name: str) -> Tensor:
        """The argument with a dimension of samples, which repeats it if it has none."""
        value: Tensor = self[name]
        return value if self.batched(name) else self.repeated(value)

    def repeated(self, value: Tensor) -> Tensor:
        return value.expand(self.size, *value.shape)

    def padded(self, name: str, rank: int) -> Tensor:
        """The argument, ready to broadcast with samples that have `rank` dimensions."""
        value: Tensor = self[name]
        return padded(value, rank) if self.batched(name) else value

    def run(self, **changes: Any) -> Any:
        pairs = zip(self.names, self.values, strict=True)
        return self.op(tuple([changes.get(name, value) for name, value in pairs]))

    def loop(self) -> Any:
        """Run the op on each sample, and stack the results."""

        def samples(value: Any, flag: Any, written: bool) -> Sequence[Any]:
            if isinstance(value, tuple) and isinstance(flag, tuple) and value:
                columns = (samples(*pair, written) for pair in zip(value, flag, strict=True))
                return list(zip(*columns, strict=True))
            if flag is not True or not isinstance(value, Tensor):
                return [value] * max(self.size, 1)
            if not self.size:  # a made-up sample gives the shapes of the results
                return [value.new_ones(value.shape[1:])]
            return [value[i] for i in range(self.size)] if written else value.unbind(0)

        columns = (
            samples(value, self.flags.get(i), i in self.op.written)
            for i, value in enumerate(self.values)
        )
        results = [self.op(row) for row in zip(*columns, strict=True)]
        return self.values[0] if self.op.written else self._stacked(results)

    def _stacked(self, results: Sequence[Any]) -> Any:
        first = results[0]
        if isinstance(first, tuple | list):
            return tuple(self._stacked(column) for column in zip(*results, strict=True))
        if first is None:
            return None
        if not isinstance(first, Tensor) or any(r.shape != first.shape for r in results):
            raise self.unbatchable()
        return ops.stack(results)[: self.size]

    def unbatchable(self) -> RuntimeError:
        return RuntimeError(
            f"vmap: {self.op.name} gives a number or a shape that depends on the values of each "
            "sample, so its results cannot be stacked: use ops of a fixed shape, such as where()"
        )


Rule = Callable[[Call], Any]
_RULES: dict[str, Rule] = {}
# Fused ops whose composite is made of ops that have rules.
DECOMPOSED = {
    "convolution_backward",
    "native_layer_norm_backward",
    "native_group_norm_backward",
    "_fused_rms_norm_backward",
    "native_batch_norm_backward",
}


def rule(names: str) -> Callable[[Rule], Rule]:
    """Register for ops given as `name` or `name.overload`."""

    def register(function: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def apply_rule(call: Call) -> Any:
    op, kind = call.op, kind_of(call.op)
    if kind.needs_data:
        raise call.unbatchable()
    found = _RULES.get(op.full_name) or _RULES.get(op.name) or _BY_FAMILY.get(kind.family)
    results = found(call) if found else NotImplemented
    if returns_alias(op):
        return _by_geometry(call) if results is NotImplemented else results
    if results is NotImplemented:
        return call.loop()
    return results if op.written else map_results(_samples_outermost, results)


def padded(batch: Tensor, rank: int) -> Tensor:
    missing = rank + 1 - batch.ndim
    return batch.view(batch.shape[0], *[1] * missing, *batch.shape[1:]) if missing > 0 else batch


def _laid_out(batch: Tensor, order: Sequence[int]) -> Tensor:
    """With the samples outermost in memory, and then their dimensions in this order."""
    order = [0, *order]
    return batch.permute(order).contiguous().permute([order.index(d) for d in range(batch.ndim)])


def _samples_outermost(batch: Tensor) -> Tensor:
    """Interleaved samples would refuse a `view` that works on the result for one sample."""
    if batch.is_contiguous() or batch.stride(0) == math.prod(batch.shape[1:]):
        return batch
    return _laid_out(batch, sorted(range(1, batch.ndim), key=lambda d: -batch.stride()[d]))


def shifted(dim: int, rank: int) -> int:
    if not -rank <= dim < rank:
        raise IndexError(
            f"vmap: dimension {dim} is out of range for samples with {rank} dimensions"
        )
    return dim % rank + 1


# Pointwise ops and copies


def _common_dtype(call: Call, names: list[str]) -> tcore.dtype:
    """What the samples promote to, where tensors with no dimensions count for less."""
    models = []
    for scalars in (False, True):
        if dtypes := [call[name].dtype for name in names if (call.rank(name) == 0) == scalars]:
            dtype = functools.reduce(tcore.promote_types, dtypes)
            models.append(tcore.empty(() if scalars else (1,), dtype=dtype))
    return tcore.result_type(models[0], models[-1])


def _pointwise(call: Call) -> Any:
    names = call.tensors()
    rank = max(map(call.rank, names))
    if call.op.written and rank > call.rank(call.first):
        return NotImplemented
    changes = {name: call.padded(name, rank) for name in names}
    numeric = [name for name in names if call[name].dtype != tcore.bool]
    if len({call[name].dtype for name in numeric}) > 1:
        for name in numeric:
            is_target = call.op.written and name == call.first
            if call.batched(name) and call.rank(name) == 0 and not is_target:
                changes[name] = changes[name].to(_common_dtype(call, names))
    return call.run(**changes)


@rule("masked_fill.Tensor masked_fill_.Tensor")
def _masked_fill(call: Call) -> Any:
    if not call.batched("value"):
        return _pointwise(call)
    rank = max(call.rank("input"), call.rank("mask"))
    if call.rank("value") or (call.op.written and rank > call.rank("input")):
        return NotImplemented
    value = call.padded("value", rank).to(call["input"].dtype)
    filled = ops.where(call.padded("mask", rank), value, call.padded("input", rank))
    return call["input"].copy_(filled) if call.op.written else filled


@rule("copy_ fill_.Tensor")
def _copy(call: Call) -> Any:
    source, rank = call.names[1], call.rank("input")
    if call.rank(source) > (rank if call.op.name == "copy_" else 0):
        return NotImplemented
    return call["input"].copy_(call.padded(source, rank))


@rule("alias detach zero_ fill_.Scalar view_as_real uniform_ normal_ exponential_ random_")
@rule("bernoulli_.float")
def _unchanged(call: Call) -> Any:
    return call.run()


@rule("bernoulli_.Tensor")
def _bernoulli(call: Call) -> Any:
    return call.run(p=call.padded("p", call.rank("input")))


@rule("clone _to_copy empty_like zeros_like ones_like full_like")
def _in_format(call: Call) -> Any:
    wanted = {tcore.channels_last: 4, tcore.channels_last_3d: 5}.get(call["memory_format"])
    if wanted is None:
        return call.run()
    if call.rank("input") != wanted:
        return NotImplemented
    return _laid_out(call.run(memory_format=None), [1, *range(3, wanted + 1), 2])


@rule("tril triu tril_ triu_ view_as_complex view.dtype constant_pad_nd")
def _on_last_dims(call: Call) -> Any:
    used = {"tri": 2, "vie": 1}.get(call.op.name[:3]) or len(call["pad"]) // 2
    same_width = call.op.name == "view" and call["dtype"].itemsize == call["input"].itemsize
    return call.run() if call.rank("input") >= used or same_width else NotImplemented


# Ops along dimensions

_DIMS = ("dim", "dims", "dim0", "dim1", "dim2", "dimension")


def along(call: Call, rank: int, **changes: Any) -> Any:
    """Run with each argument that names dimensions moved up by one."""
    if rank == 0:
        return NotImplemented
    for name in _DIMS:
        if name not in call.names:
            continue
        dims = call[name]
        if dims is None and "]? dim" in call.op.signature:
            changes[name] = list(range(1, rank + 1))
        elif dims is None or dims == ():
            return NotImplemented
        elif isinstance(dims, tuple):
            changes[name] = [shifted(dim, rank) for dim in dims]
        else:
            changes[name] = shifted(dims, rank)
    return call.run(**changes)


@rule("select slice split split_with_sizes chunk unbind squeeze.dim squeeze.dims transpose")
@rule("squeeze_.dim squeeze_.dims transpose_ diagonal unfold flip sort topk max.dim min.dim")
@rule("cumsum cumprod cummax cummin logcumsumexp var_mean std_mean select_scatter slice_scatter")
@rule("_softmax _log_softmax _softmax_backward_data _log_softmax_backward_data")
@rule("gather scatter_ scatter_add_ _scatter_fold diagonal_scatter _recurrence _floating_nansum")
@rule("kthvalue median.dim nanmedian.dim mode _fft_c2c _fft_r2c _fft_c2r")
def _along_dims(call: Call) -> Any:
    names = call.tensors()
    drops_a_dim = call.op.name in ("select_scatter", "diagonal_scatter")
    if not drops_a_dim and len(set(map(call.rank, names))) > 1:
        return NotImplemented
    return along(call, call.rank(call.first), **{name: call.batch(name) for name in names})


@rule("unsqueeze unsqueeze_")
def _unsqueeze(call: Call) -> Any:
    return along(call, call.rank("input") + 1)


@rule("select_backward slice_backward diagonal_backward unfold_backward _unreduce")
@rule("_fft_r2c_backward")
def _along_dims_of_result(call: Call) -> Any:
    shape = call.values[1]
    return along(call, len(shape), **{call.names[1]: (call.size, *shape)})


@rule("cat stack")
def _join(call: Call) -> Any:
    pairs = zip(call["tensors"], call.flags_of("tensors"), strict=True)
    batches = [value if flag else call.repeated(value) for value, flag in pairs]
    if len({batch.ndim for batch in batches}) > 1:
        return NotImplemented
    return along(call, batches[0].ndim - (call.op.name == "cat"), tensors=batches)


def _flat(call: Call) -> Tensor:
    return call.batch("input").reshape(call.size, math.prod(call.shape("input")))


_ALONG_ONE = {"sum": "sum", "mean": "mean", "prod": "prod", "max": "amax", "min": "amin"}
_ALONG_ONE |= {"any": "any", "all": "all"}


def _reduce(call: Call) -> Any:
    if len(call.op.tensors) > 1:
        return NotImplemented
    if "dim" in call.names:
        return along(call, call.rank(call.first))
    if call.op.name not in _ALONG_ONE:
        return NotImplemented
    options = {name: call[name] for name in call.names[1:]}
    return getattr(ops, _ALONG_ONE[call.op.name])(_flat(call), 1, **options)


@rule("argmax argmin")
def _position_of_extreme(call: Call) -> Any:
    if call["dim"] is not None:
        return along(call, call.rank("input"))
    found = call.run(input=_flat(call), dim=1, keepdim=False)
    return padded(found, call.rank("input")) if call["keepdim"] else found


# Views


@rule("view _unsafe_view _reshape_copy")
def _reshape(call: Call) -> Any:
    shape = list(call["size"])
    if shape.count(-1) == 1 and (known := -math.prod(shape)) > 0:  # an empty batch hides the size
        shape[shape.index(-1)] = math.prod(call.shape("input")) // known
    return call.run(size=(call.size, *shape))


@rule("expand")
def _expand(call: Call) -> Any:
    shape = call["size"]
    added = len(shape) - call.rank("input")
    if added < 0 or -1 in shape[:added]:
        return NotImplemented
    return call.run(input=call.padded("input", len(shape)), size=(call.size, *shape))


@rule("permute permute_backward")
def _permute(call: Call) -> Any:
    return call.run(dims=[0, *(shifted(dim, call.rank("input")) for dim in call["dims"])])


@rule("t t_")
def _t(call: Call) -> Any:
    rank = call.rank("input")
    return call["input"].transpose(min(rank, 1), rank) if rank <= 2 else NotImplemented


@rule("squeeze squeeze_")
def _squeeze(call: Call) -> Any:
    return call["input"].view(call.size, *(n for n in call.shape("input") if n != 1))


@rule("cat_backward")
def _cat_backward(call: Call) -> Any:
    if set(call["ranks"]) != {call.rank("input")}:
        return NotImplemented
    return along(call, call.rank("input"), ranks=[rank + 1 for rank in call["ranks"]])


def _by_geometry(call: Call) -> Any:
    """Any view: see what it makes of one sample, and give that the stride between samples."""
    batch = call.values[0]
    if call.op.name in ("resize_", "resize_as_", "set_"):
        raise NotImplementedError(f"vmap: {call.op.name} is not implemented for a batched tensor")
    room = tcore.empty(2**48, dtype=batch.dtype, device="meta")
    sample = room.as_strided(batch.shape[1:], batch.stride()[1:], batch.storage_offset())

    def of_batch(view: Tensor) -> Tensor:
        if view.dtype != batch.dtype:
            raise NotImplementedError(f"vmap: {call.op.name} has no batching rule")
        geometry = (call.size, *view.shape), (batch.stride(0), *view.stride())
        found: Tensor = batch.as_strided(*geometry, view.storage_offset())
        return found

    return map_results(of_batch, call.run(**{call.first: sample}))


_BY_FAMILY: dict[str, Rule] = {"pointwise": _pointwise, "reduce": _reduce}
