"""Transforms that take a function and return its derivative, or its version for batches.

They nest in any order.

>>> vmap(grad(tcore.sin))(tcore.zeros(3))
tensor([1., 1., 1.])
"""

from tautograd.func._derivatives import grad, grad_and_value, jvp, vjp
from tautograd.func._jacobians import hessian, jacfwd, jacrev
from tautograd.func._mapping import vmap

__all__ = ["grad", "grad_and_value", "hessian", "jacfwd", "jacrev", "jvp", "vjp", "vmap"]
