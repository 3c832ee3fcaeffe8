"""Compare gradients with finite differences.

A complex tensor counts as its real and imaginary parts, so every Jacobian here is a real matrix,
with a row for each part of the outputs and a column for each part of one input.
"""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import tautograd
import tcore
from tautograd.engine import grad
from tcore import Tensor

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]

if TYPE_CHECKING:
    import numpy as np

    Array = np.ndarray[Any, np.dtype[np.float64]]
else:

    class _NumPyOnFirstUse:
        def __getattr__(self, name):
            return getattr(importlib.import_module("numpy"), name)

    np = _NumPyOnFirstUse()


class GradcheckError(RuntimeError):
    """A gradient failed a check."""


def _as_tuple(items: Any) -> tuple[Any, ...]:
    return tuple(items) if isinstance(items, tuple | list) else (items,)


def _is_inexact(item: object) -> bool:
    return isinstance(item, Tensor) and (item.is_floating_point() or item.is_complex())


def _parts(tensor: Tensor) -> Array:
    wide = tensor.detach().to("cpu", tcore.complex128 if tensor.is_complex() else tcore.float64)
    return np.array(wide.numpy(), order="C").reshape(-1).view(np.float64)


def _from_parts(parts: Array, model: Tensor) -> Tensor:
    values = parts.view(np.complex128) if model.is_complex() else parts
    return tcore.from_numpy(values.copy()).reshape(model.shape).to(model.device, model.dtype)


def _size(tensor: Tensor) -> int:
    return tensor.numel() * (1 + tensor.is_complex())


@dataclass
class _Check:
    func: Callable[..., Any]
    inputs: tuple[Any, ...]
    eps: float
    atol: float
    rtol: float
    nondet_tol: float
    random: np.random.Generator | None  # projects the Jacobians when given

    def outputs(self) -> list[Tensor]:
        return [item for item in _as_tuple(self.func(*self.inputs)) if _is_inexact(item)]

    def directions(self, size: int) -> Array:
        """The vectors, as rows, that a Jacobian is multiplied by."""
        if self.random is None or size == 0:
            return np.eye(size)
        vector = self.random.uniform(0.1, 1, (1, size))
        return vector / float(np.linalg.norm(vector))

    def differences(self, tensor: Tensor, direction: Array) -> list[Array]:
        """Central differences of each output. The input moves in place, as closures may hold it."""
        data, step = tensor.data, _from_parts(self.eps * direction, tensor)
        original = data.clone()
        sides = []
        try:
            for moved in (original + step, original - step):
                data.copy_(moved)
                sides.append([_parts(output) for output in self.outputs()])
        finally:
            data.copy_(original)
        return [(high - low) / (2 * self.eps) for high, low in zip(*sides, strict=True)]

    def products(self, output: Tensor, tensors: list[Tensor], direction: Array) -> list[Array]:
        """The vector times the Jacobian of each input, by backward."""
        if not output.requires_grad:
            return [np.zeros(_size(tensor)) for tensor in tensors]
        seed = _from_parts(direction, output)
        first, second = (
            [_parts(g) for g in grad(output, tensors, seed, True, materialize_grads=True)]
            for _ in range(2)
        )
        for a, b in zip(first, second, strict=True):
            if (np.abs(a - b) > self.nondet_tol).any():
                raise GradcheckError(
                    "backward gave different gradients when it was run twice: raise nondet_tol "
                    f"(now {self.nondet_tol}) if it is not meant to be deterministic"
                )
        return first

    def pushed(self, position: int, tangent: Tensor) -> list[Tensor]:
        """The Jacobian of each output times the tangent of one input, by forward mode."""

        def moved(tensor: Tensor) -> list[Tensor]:
            inputs = [tensor if item is self.inputs[position] else item for item in self.inputs]
            return replace(self, inputs=tuple(inputs)).outputs()

        found: list[Tensor] = tautograd.func.jvp(moved, (self.inputs[position],), (tangent,))[1]
        return found

    def require_close(
        self, o: int, position: int, numerical: Array, found: Array, how: str
    ) -> None:
        if not np.allclose(found, numerical, self.rtol, self.atol):
            raise GradcheckError(
                f"Jacobian mismatch for output {o} with respect to input {position}\n"
                f"by finite differences:\n{numerical}\nby {how}:\n{found}"
            )

    def compare_forward(self, tracked: dict[int, Tensor]) -> None:
        for position, tensor in tracked.items():
            for direction in self.directions(_size(tensor)) if self.outputs() else ():
                tangents = self.pushed(position, _from_parts(direction, tensor))
                for o, numerical in enumerate(self.differences(tensor, direction)):
                    self.require_close(o, position, numerical, _parts(tangents[o]), "forward mode")

    def compare_batched(self, product: Callable[[Tensor], Sequence[Tensor]], model: Tensor) -> None:
        """Under `vmap`, a product with a Jacobian must give what it gives in a loop."""
        vectors = np.random.default_rng(0).uniform(-1, 1, (2, _size(model)))
        samples = [_from_parts(vector, model) for vector in vectors]
        try:
            batches = tautograd.func.vmap(product)(tcore.stack(samples))
        except RuntimeError as error:
            raise GradcheckError("the derivative failed under vmap") from error
        for batch, *looped in zip(batches, *map(product, samples), strict=True):
            if not np.allclose(_parts(batch), _parts(tcore.stack(looped)), self.rtol, self.atol):
                raise GradcheckError("the derivative under vmap differs from that in a loop")

    def compare(self, tracked: dict[int, Tensor]) -> None:
        tensors = list(tracked.values())
        columns = [self.directions(_size(tensor)) for tensor in tensors]
        differences = [
            [self.differences(tensor, direction) for direction in directions]
            for tensor, directions in zip(tensors, columns, strict=True)
        ]
        for o, output in enumerate(self.outputs()):
            rows = self.directions(_size(output))
            products = [self.products(output, tensors, direction) for direction in rows]
            for i, position in enumerate(tracked):
                if not (len(rows) and len(columns[i])):
                    continue
                numerical = rows @ np.stack([found[o] for found in differences[i]], axis=1)
                analytical = np.stack([found[i] for found in products]) @ columns[i].T
                self.require_close(o, position, numerical, analytical, "backward")

    def check_missing_gradients(self, tensors: list[Tensor]) -> None:
        """Backward must treat a gradient of None as zeros."""
        outputs = [output.clone() for output in self.outputs() if output.requires_grad]
        if not outputs:
            return
        for output in outputs:
            assert output.grad_fn is not None
            output.grad_fn.register_prehook(lambda grads: (None,))
        try:
            found = grad(outputs, tensors, map(tcore.zeros_like, outputs), True, allow_unused=True)
        except Exception as error:
            raise GradcheckError("backward failed when its gradients were None") from error
        if any(item is not None and _parts(item).any() for item in found):
            raise GradcheckError("backward gave more than zeros when its gradients were None")


def _refuse(caller: str, **options: object) -> None:
    for name, value in options.items():
        if value:
            raise NotImplementedError(f"{caller}: {name} is not implemented")


def gradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Check the gradients of `func(*inputs)` for each input that requires one.

    Use float64 or complex128. `fast_mode` compares one random projection of each Jacobian.
    `check_forward_ad` checks forward mode too, and the `batched` options each mode under `vmap`.
    `check_grad_dtypes` always holds, since the engine casts every gradient.

    >>> x = tcore.tensor([0.5, 2.0], dtype=tcore.float64, requires_grad=True)
    >>> gradcheck(tcore.tanh, x)
    True
    """
    _refuse("gradcheck", masked=masked)
    if not (check_backward_ad or check_forward_ad):
        raise AssertionError("gradcheck: check_backward_ad or check_forward_ad must be True")
    if check_batched_grad > check_backward_ad or check_batched_forward_grad > check_forward_ad:
        raise AssertionError("gradcheck: a batched check needs the check of its mode to be True")
    arguments = _as_tuple(inputs)
    tracked = {i: a for i, a in enumerate(arguments) if isinstance(a, Tensor) and a.requires_grad}
    if not tracked:
        raise ValueError("gradcheck: no input requires grad, so there is nothing to check")
    for i, tensor in tracked.items():
        if tensor.dtype not in (tcore.float64, tcore.complex128):
            message = f"gradcheck: input {i} is {tensor.dtype}, too coarse for finite differences"
            warnings.warn(message, stacklevel=2)
    random = np.random.default_rng(0) if fast_mode else None
    check = _Check(func, arguments, eps, atol, rtol, nondet_tol, random)
    try:
        tensors = list(tracked.values())
        if check_backward_ad:
            check.compare(tracked)
        if check_backward_ad and check_undefined_grad:
            check.check_missing_gradients(tensors)
        if check_forward_ad:
            check.compare_forward(tracked)
        for output in check.outputs() if check_batched_grad else ():
            if output.requires_grad:
                pull = partial(grad, output, tensors, retain_graph=True, materialize_grads=True)
                check.compare_batched(pull, output)
        for position, tensor in tracked.items() if check_batched_forward_grad else ():
            check.compare_batched(partial(check.pushed, position), tensor)
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    grad_outputs: Tensor | Sequence[Tensor] | None = None,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    gen_non_contig_grad_outputs: bool = False,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    fast_mode: bool = False,
    masked: bool = False,
) -> bool:
    """Run `gradcheck` on the backward pass of `func`. `grad_outputs` are random unless given.

    >>> x = tcore.tensor([0.5, 2.0], dtype=tcore.float64, requires_grad=True)
    >>> gradgradcheck(tcore.tanh, x)
    True
    """
    arguments = _as_tuple(inputs)
    tracked = [i for i, a in enumerate(arguments) if isinstance(a, Tensor) and a.requires_grad]
    random = np.random.default_rng(0)

    def outputs(*given: Any) -> list[Tensor]:
        return [o for o in _as_tuple(func(*given)) if isinstance(o, Tensor) and o.requires_grad]

    def seed_for(output: Tensor) -> Tensor:
        seed = _from_parts(random.uniform(-1, 1, _size(output)), output)
        if gen_non_contig_grad_outputs:
            seed = tcore.stack([seed, seed], -1)[..., 0]
        return seed.detach().requires_grad_()

    def gradients(*given: Any) -> tuple[Any, ...]:
        roots, seeds = outputs(*given[: len(arguments)]), given[len(arguments) :]
        inputs = [given[i] for i in tracked]
        return grad(roots, inputs, seeds, create_graph=True, materialize_grads=True)

    seeds = map(seed_for, outputs(*arguments)) if grad_outputs is None else _as_tuple(grad_outputs)
    return gradcheck(
        gradients,
        (*arguments, *seeds),
        eps=eps,
        atol=atol,
        rtol=rtol,
        raise_exception=raise_exception,
        nondet_tol=nondet_tol,
        check_undefined_grad=check_undefined_grad,
        check_grad_dtypes=check_grad_dtypes,
        check_batched_grad=check_batched_grad,
        check_forward_ad=check_fwd_over_rev,
        check_backward_ad=check_rev_over_rev,
        fast_mode=fast_mode,
        masked=masked,
    )
