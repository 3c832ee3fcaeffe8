"""`vmap`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tcore
from tautograd._transforms.batching import BatchLevel
from tautograd._transforms.levels import current
from tautograd._transforms.nests import aligned, describe, leaves_of, refilled
from tcore import Tensor


def check_chunk_size(caller: str, chunk_size: int | None) -> None:
    if chunk_size is not None and (not isinstance(chunk_size, int) or chunk_size <= 0):
        raise ValueError(f"{caller}: chunk_size must be None or above 0, not {chunk_size!r}")


def _dims_for(name: str, dims: Any, nest: Any) -> list[int | None]:
    found = aligned(dims, nest, spread=True)
    if found is None:
        raise ValueError(
            f"vmap: {name} has the structure {describe(dims)}, which does not fit {describe(nest)}"
        )
    for dim, leaf in zip(found, leaves_of(nest), strict=True):
        if dim is not None and not isinstance(dim, int):
            raise ValueError(f"vmap: {name} must hold ints and None, not {dim!r}")
        if dim is not None and not isinstance(leaf, Tensor):
            raise ValueError(
                f"vmap: {name} gives dimension {dim} for a {type(leaf).__name__}: only a tensor "
                "can be mapped, so give None"
            )
    return found


def _batches(args: tuple[Any, ...], in_dims: Any) -> dict[int, Tensor]:
    """The leaves that are mapped, by position, with their samples along dimension 0."""
    if not isinstance(in_dims, int | tuple | list):
        raise ValueError(f"vmap: in_dims must be an int or a tuple, not {type(in_dims).__name__}")
    batches = {}
    dims = _dims_for("in_dims", in_dims, args)
    for i, (leaf, dim) in enumerate(zip(leaves_of(args), dims, strict=True)):
        if dim is None:
            continue
        if not -leaf.ndim <= dim < leaf.ndim:
            raise ValueError(
                f"vmap: in_dims gives dimension {dim} for a tensor of shape {tuple(leaf.shape)}"
            )
        batches[i] = current(leaf.movedim(dim, 0) if dim else leaf)
    sizes = [batch.shape[0] for batch in batches.values()]
    if len(set(sizes)) != 1:
        raise ValueError(
            f"vmap: it needs positional inputs with one number of samples, but they have {sizes}"
        )
    return batches


def _restored(level: BatchLevel, leaf: Any, dim: int | None) -> Any:
    """An output, with the samples along `dim`. The level is aside."""
    if not isinstance(leaf, Tensor):
        return leaf
    leaf = current(leaf)
    value, batched = level.unwrap(leaf), level.is_batched(leaf)
    if dim is None:
        if batched:
            raise ValueError("vmap: out_dims gives None for an output that differs between samples")
        return value
    if not -leaf.ndim - 1 <= dim <= leaf.ndim:
        raise IndexError(
            f"vmap: out_dims gives dimension {dim} for an output of shape {tuple(leaf.shape)}"
        )
    batch = value if batched else value.expand(level.size, *value.shape)
    return batch.movedim(0, dim) if dim else batch


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Turn a function of one sample into a function of a batch.

    `in_dims` and `out_dims` say where the samples lie in each positional input and each output, or
    are None for what all samples share. Random ops need `randomness`, "same" or "different".
    `chunk_size` bounds the samples that run at once.

    >>> vmap(tcore.dot, in_dims=(0, None))(tcore.eye(2), tcore.tensor([3.0, 4.0]))
    tensor([3., 4.])
    """
    if randomness not in ("error", "same", "different"):
        raise RuntimeError(
            f"vmap: randomness must be 'error', 'same' or 'different', not {randomness!r}"
        )
    check_chunk_size("vmap", chunk_size)

    def run(args: Any, kwargs: Any, batches: dict[int, Tensor]) -> tuple[Any, list[int | None]]:
        with BatchLevel(len(next(iter(batches.values()))), randomness) as level:
            leaves = enumerate(leaves_of(args))
            samples = (level.wrap(batches[i], True) if i in batches else x for i, x in leaves)
            output = func(*refilled(args, samples), **kwargs)
            is_lone = isinstance(output, Tensor) and isinstance(out_dims, tuple)
            dims = _dims_for("out_dims", out_dims, (output,) if is_lone else output)
            with level.aside():
                restore = functools.partial(_restored, level)
                return refilled(output, map(restore, leaves_of(output), dims)), dims

    @functools.wraps(func, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        batches = _batches(args, in_dims)
        size = len(next(iter(batches.values())))
        if chunk_size is None or chunk_size >= size:
            return run(args, kwargs, batches)[0]
        generator = tcore.get_rng_state() if randomness == "same" else None
        chunks = []
        for start in range(0, size, chunk_size):
            if generator is not None:
                tcore.set_rng_state(generator)
            part = {i: batch[start : start + chunk_size] for i, batch in batches.items()}
            output, dims = run(args, kwargs, part)
            chunks.append(leaves_of(output))
        columns = zip(dims, *chunks, strict=True)
        return refilled(output, (c[0] if d is None else tcore.cat(c, d) for d, *c in columns))

    return mapped
