"""Whole Jacobians: `vmap` of a product over the rows of an identity matrix."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tautograd._transforms.nests import leaves_of, refilled
from tautograd.func._derivatives import Argnums, Selection, pull_back, push_forward, tensor_leaves
from tautograd.func._mapping import check_chunk_size, vmap
from tcore import Tensor


def _check_real(caller: str, what: str, tensors: Sequence[Tensor]) -> None:
    if not tensors:
        raise RuntimeError(f"{caller}: the {what} hold no tensor")
    if any(tensor.is_complex() for tensor in tensors):
        raise RuntimeError(f"{caller}: the {what} must be real: use view_as_real")


def _basis(tensors: Sequence[Tensor], start: int, stop: int) -> list[Tensor]:
    """Those rows of the identity on all the tensors' elements, cut into the tensors' shapes."""
    blocks, first = [], 0
    for tensor in tensors:
        block = tensor.new_zeros(stop - start, tensor.numel())
        block.diagonal(start - first).fill_(1)
        blocks.append(block.view(stop - start, *tensor.shape))
        first += tensor.numel()
    return blocks


def _blocks(batch: Tensor, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return tuple(batch.split([tensor.numel() for tensor in tensors]))


def jacrev(
    func: Callable[..., Any],
    argnums: Argnums = 0,
    *,
    has_aux: bool = False,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """The function that gives the Jacobian of `func`, by reverse mode: best for few outputs.

    Each block has the shape of an output and then of an input. `chunk_size` bounds the rows that
    are computed at once.

    >>> jacrev(lambda x: x * x)(tcore.tensor([1.0, 2.0]))
    tensor([[2., 0.],
            [0., 4.]])
    """
    check_chunk_size("jacrev", chunk_size)

    @functools.wraps(func, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        chosen = Selection("jacrev", argnums, args)
        run = pull_back("jacrev", func, chosen, kwargs, has_aux)
        _check_real("jacrev", "inputs", run.inputs)
        _check_real("jacrev", "outputs", run.outputs)
        total = sum(output.numel() for output in run.outputs)
        step = chunk_size or total or 1

        def rows_from(start: int) -> Any:
            basis = _basis(run.outputs, start, min(start + step, total))
            if chunk_size == 1 and total:  # with no vmap, backward may read values
                return [grad[None] for grad in run.pull([block[0] for block in basis])]
            return vmap(run.pull)(basis)

        chunks = zip(*map(rows_from, range(0, total or 1, step)), strict=True)
        columns = [_blocks(c[0] if len(c) == 1 else tcore.cat(c), run.outputs) for c in chunks]

        def for_output(o: int) -> Any:
            shape = run.outputs[o].shape
            blocks = (column[o].reshape((*shape, *column[o].shape[1:])) for column in columns)
            return chosen.result(refilled(run.primals, blocks))

        found = refilled(run.output, map(for_output, range(len(run.outputs))))
        return (found, run.aux) if has_aux else found

    return jacobian


def jacfwd(
    func: Callable[..., Any],
    argnums: Argnums = 0,
    has_aux: bool = False,
    *,
    randomness: str = "error",
) -> Callable[..., Any]:
    """Like `jacrev`, by forward mode: best for few inputs. `randomness` is as for `vmap`.

    >>> jacfwd(lambda x: x * tcore.arange(3))(tcore.tensor(5.0))
    tensor([0., 1., 2.])
    """

    @functools.wraps(func, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        chosen = Selection("jacfwd", argnums, args)
        inputs = tensor_leaves("jacfwd", "inputs", chosen.primals)
        _check_real("jacfwd", "inputs", inputs)
        extras: list[Any] = []

        def call(*primals: Any) -> Any:
            return func(*chosen.with_primals(primals), **kwargs)

        def column(tangents: list[Tensor]) -> Any:
            _, found, aux = push_forward("jacfwd", call, chosen.primals, tangents, False, has_aux)
            extras.append(aux)
            return found, [leaf for leaf in leaves_of(aux) if isinstance(leaf, Tensor)]

        basis = _basis(inputs, 0, sum(tensor.numel() for tensor in inputs))
        columns, repeated = vmap(column, randomness=randomness)(basis)
        _check_real("jacfwd", "outputs", leaves_of(columns))

        def for_output(batch: Tensor) -> Any:
            pairs = zip(_blocks(batch, inputs), inputs, strict=True)
            blocks = (b.movedim(0, -1).reshape((*b.shape[1:], *x.shape)) for b, x in pairs)
            return chosen.result(refilled(chosen.primals, blocks))

        found = refilled(columns, map(for_output, leaves_of(columns)))
        if not has_aux:
            return found
        firsts = (batch[0] for batch in repeated)
        kept = (next(firsts) if isinstance(x, Tensor) else x for x in leaves_of(extras[0]))
        return found, refilled(extras[0], kept)

    return jacobian


def hessian(func: Callable[..., Any], argnums: Argnums = 0) -> Callable[..., Any]:
    """The function that gives the second derivatives of `func`: `jacfwd` of `jacrev`.

    >>> hessian(lambda x: x[0] * x[1])(tcore.ones(2))
    tensor([[0., 1.],
            [1., 0.]])
    """
    return jacfwd(jacrev(func, argnums), argnums)
