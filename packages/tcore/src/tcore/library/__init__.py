"""Ops of your own, written in Python or wrapped around compiled code.

An op `namespace::name` is `tcore.library.ops.namespace.name`, and under compat also in `torch.ops`.
"""

from tcore.library._opcheck import OpCheckError, opcheck
from tcore.library._operators import OpOverload, OpOverloadPacket, ops
from tcore.library._registration import (
    CustomOpDef,
    Library,
    custom_op,
    define,
    get_ctx,
    impl,
    register_autocast,
    register_autograd,
    register_fake,
    register_kernel,
    register_torch_dispatch,
    register_vmap,
)
from tcore.library._schema import infer_schema

impl_abstract = register_fake

__all__ = [
    "CustomOpDef",
    "Library",
    "OpCheckError",
    "OpOverload",
    "OpOverloadPacket",
    "custom_op",
    "define",
    "get_ctx",
    "impl",
    "impl_abstract",
    "infer_schema",
    "opcheck",
    "ops",
    "register_autocast",
    "register_autograd",
    "register_fake",
    "register_kernel",
    "register_torch_dispatch",
    "register_vmap",
]
