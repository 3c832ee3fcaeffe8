"""Hooks for `DistributedDataParallel.register_comm_hook`. The state is a process group, or None."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tcore
import tcore.distributed as dist
from tnn.parallel._buckets import GradBucket

__all__ = [
    "allreduce_hook",
    "bf16_compress_hook",
    "bf16_compress_wrapper",
    "fp16_compress_hook",
    "fp16_compress_wrapper",
]

CommHook = Callable[[Any, GradBucket], Any]


def allreduce_hook(process_group: Any, bucket: GradBucket) -> Any:
    """Average the bucket, as happens with no hook."""
    buffer = bucket.buffer().div_(dist.get_world_size(process_group))
    work: Any = dist.all_reduce(buffer, group=process_group, async_op=True)
    return work.get_future().then(lambda future: future.value()[0])


def _narrowed(dtype: tcore.dtype, hook: CommHook, state: Any, bucket: GradBucket) -> Any:
    full = bucket.buffer()
    if not full.is_floating_point():
        raise TypeError(f"a hook cannot compress {full.dtype} gradients to {dtype}")
    bucket.set_buffer(full.to(dtype))
    return hook(state, bucket).then(lambda future: full.copy_(future.value()))


def fp16_compress_hook(process_group: Any, bucket: GradBucket) -> Any:
    """Average in float16, which halves the traffic of float32."""
    return _narrowed(tcore.float16, allreduce_hook, process_group, bucket)


def bf16_compress_hook(process_group: Any, bucket: GradBucket) -> Any:
    """Average in bfloat16, which has float32's range."""
    return _narrowed(tcore.bfloat16, allreduce_hook, process_group, bucket)


def fp16_compress_wrapper(hook: CommHook) -> CommHook:
    """A hook that gives `hook` the bucket in float16."""
    return lambda state, bucket: _narrowed(tcore.float16, hook, state, bucket)


def bf16_compress_wrapper(hook: CommHook) -> CommHook:
    """A hook that gives `hook` the bucket in bfloat16."""
    return lambda state, bucket: _narrowed(tcore.bfloat16, hook, state, bucket)
