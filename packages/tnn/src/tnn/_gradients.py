"""Resetting gradients, for modules and optimizers alike."""

from collections.abc import Iterable

from tcore import Tensor


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    if set_to_none:
        for parameter in parameters:
            parameter.grad = None
        return
    for parameter in parameters:
        grad = parameter.grad
        if grad is not None:
            if grad.requires_grad:  # left by create_graph, whose history must not grow
                grad.detach_()
            grad.zero_()
